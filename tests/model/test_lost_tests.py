"""Which tests count as lost, and which passes supersede a failure."""

import pytest

from git_evidence.model.cases import parse_cases
from git_evidence.model.lost_tests import lost_failures
from git_evidence.model.records import Receipt
from git_evidence.model.superseding import unresolved_by


def cases(text):
    """Parses "a, !b, ?c": a test that passed, one that failed and one that was skipped."""
    outcomes = {"!": "failure", "?": "skipped"}
    lines = (f"{outcomes.get(n[0], 'passed')} {n.lstrip('!?')}\n" for n in text.split(", "))
    return parse_cases("".join(lines).encode())


def supersedes(before, after, has_names=True):
    failed, passed = cases(before), cases(after)
    failing = [case.name for case in failed if case.has_failed]
    counts = {"tests": len(failed), "failed": len(failing), "failing": failing[:10]}
    failure = Receipt.from_json({"result": "fail", "tests": counts | {"legacy_executed": 1}})
    failure.line = b"{}"
    executed = sum(case.outcome != "skipped" for case in passed)
    return not unresolved_by(failure, failed if has_names else None, executed, passed)


HONEST = [
    ("t.test_a, !t.test_b", "t.test_a, t.test_b"),
    ("!tests.test_m", "tests.test_m.test_a, tests.test_n.test_b"),
    ("!a.test.ts.a.test.ts", "a.test.ts.adds"),
    ("!a.test.ts.sums", "a.test.ts.sums > adds"),
    ("!test./app/a.test.js", "test.adds"),
    ("!unittest.loader._FailedTest.test_m", "test_m.Case.test_a"),
    ('adds, !"after all" hook for "adds"', "adds"),
    ("pkg.TestAdd, !pkg.TestMain", "pkg.TestAdd"),
    ("!t.test_a[0.81723612]", "t.test_a[0.1299871]"),
    ("!t.test_a[<Job at 0x7f3a2c>]", "t.test_a[<Job at 0x7fffe0>]"),
    ("!t.test_a[/tmp/tmpab_cd/x]", "t.test_a[/tmp/tmpzyxwv/x]"),
    ("!runs at 2031-05-01T10:00:00", "runs at 2031-05-02T11:12:13"),
    ("!id 123e4567-e89b-12d3-a456-426614174000", "id deadbeef-aaaa-4bbb-8ccc-0123456789ab"),
]
LEFT_OUT = [
    ("t.test_a, !t.test_b", "t.test_a"),
    ("t.test_a, !t.test_b", "t.test_a, ?t.test_b, t.test_c"),
    ("!t.test_a", "t.test_b, t.test_c"),  # the failure stopped early
    ("!tests.test_m", "tests.test_n.test_b"),
    ("!tests.test_m", "?tests.test_m.test_a, tests.test_n.test_b"),
    ("t.test_a[0.5551234], !t.test_a[0.81723612]", "t.test_a[0.1299871]"),
    ("twin, !twin", "twin"),
    ("adds, !parses", "adds"),
]


@pytest.mark.parametrize(("before", "after"), HONEST)
def test_an_honest_pass_loses_nothing_and_supersedes_with_or_without_the_names(before, after):
    assert lost_failures(cases(before), cases(after))[:2] == ([], [])
    assert supersedes(before, after) and supersedes(before, after, has_names=False)


@pytest.mark.parametrize(("before", "after"), LEFT_OUT)
def test_a_pass_that_leaves_a_failed_test_out_has_lost_it_and_supersedes_nothing(before, after):
    assert any(lost_failures(cases(before), cases(after))[:2])
    assert not supersedes(before, after) and not supersedes(before, after, has_names=False)


@pytest.mark.parametrize(
    ("before", "after"), [("!t.test_a[7]", "t.test_a[red]"), ("!adds apples", "adds pears")]
)
def test_another_name_is_a_generated_one_on_the_same_tree_and_a_loss_on_another(before, after):
    assert supersedes(before, after)
    assert lost_failures(cases(before), cases(after)).vanished


def test_without_the_failures_names_it_takes_as_many_tests():
    assert supersedes("a, !b", "b") and not supersedes("a, !b", "b", has_names=False)
