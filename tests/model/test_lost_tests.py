"""Which tests count as lost, and which passes supersede a failure."""

import pytest

from git_evidence.model.cases import parse_cases
from git_evidence.model.lost_tests import Context, lost_failures, lost_tests
from git_evidence.model.records import Receipt
from git_evidence.model.superseding import unresolved_by


def cases(text):
    """Parses "a, !b, ?c, +d": tests that passed, failed and were skipped, and a suite."""
    outcomes = {"!": "failure", "?": "skipped", "+": "suite"}
    lines = (f"{outcomes.get(n[0], 'passed')} {n.lstrip('!?+')}\n" for n in text.split(", "))
    return parse_cases("".join(lines).encode())


SOURCES = {
    "test_helper": "import os\n",
    "test_torch": 'import pytest\npytest.importorskip("torch")\ndef test_a(): pass\n',
    "tests.test_m": "def test_a(): pass\n",
    "ex.com/plain": "",
    "ex.com/b": "func TestNew(t *testing.T) {}\n",
    "/app/a.test.js": 'test("adds", () => {})',
    "b.test.js": "it('saves', async () => {})",
}
KNOWN = Context(SOURCES.get)


def supersedes(before, after, has_names=True, rerun=None):
    failed, passed = cases(before), cases(after)
    failing = [case.name for case in failed if case.has_failed]
    counts = {"tests": len(failed), "failed": len(failing), "failing": failing[:10]}
    failure = Receipt.from_json({"result": "fail", "tests": counts | {"legacy_executed": 1}})
    failure.line = b"{}"
    executed = sum(case.outcome == "passed" for case in passed)
    context = KNOWN._replace(reruns=lambda: [rerun and cases(rerun)])
    return not unresolved_by(failure, failed if has_names else None, executed, passed, context)


HONEST = [
    ("t.test_a, !t.test_b", "t.test_a, t.test_b"),
    ("!tests.test_m", "tests.test_m.test_a, tests.test_n.test_b"),
    ("!a.test.ts.a.test.ts", "a.test.ts.adds"),
    ("!a.test.ts.sums", "a.test.ts.sums > adds"),
    ("!test./app/a.test.js", "test.adds"),
    ("!unittest.loader._FailedTest.test_m", "test_m.Case.test_a"),
    ('adds, !"after all" hook for "adds"', "adds"),
    ("pkg.TestAdd, !pkg.TestMain", "pkg.TestAdd"),
    ("ex.com/m.TestAdd, !TestMain", "ex.com/m.TestAdd"),  # as earlier releases stored it
    ("m.TestAdd, !ex.com/b.TestMain", "m.TestAdd, ex.com/b.TestNew"),
    ("m.TestAdd, !ex.com/plain.TestMain", "m.TestAdd"),
    ('!db."before each" hook: open for "saves"', "db rows.saves"),
    ('!"before all" hook in "{root}"', "adds"),
    ("test.adds, !test./app/a.test.js", "test.adds"),
    ("!test./app/unknown.js", "test.adds"),
    ("!Test suite failed to run.b.test.js", "db saves.db saves"),
    ("!test.parent", "test.child, +test.parent"),
    ("a.test.js.s > a, !a.test.js.s, !a.test.js.a.test.js", "a.test.js.s > a"),
    ("!setUpClass (m.Case)", "m.Case.test_a"),
    ("!app.CartTest.initializationError", "app.CartTest$Empty.sums"),
    ("!test_helper", "t.test_a"),
    ("!test_torch", "?test_torch, t.test_a"),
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
    ("!m.TestBad", "m.TestGood"),
    ("!t.T.testBad", "t.T.testGood"),
    ("!t.test_parse[empty]", "t.test_parse[plain]"),
    ("!t.test_issue[10231]", "t.test_issue[10877]"),
    ("!t.test_issue_10231000", "t.test_issue_10877000"),
    ("!t.test_a[sha1]", "t.test_a[sha256]"),
    ("m.TestAdd, !ex.com/b.TestMain", "m.TestAdd, m.TestTrivial"),
    ('ok.good, !db."before each" hook for "saves"', "ok.good, ok.saves"),
    ("good, !reports an Unhandled error", "good"),
    ("good, !classMethod is bound", "good"),
    ("test.good, !test./app/a.test.js", "test.good, test.trivial"),
    ("test.good, !test./app/unknown.js", "test.good"),
    ("a.a, !Test suite failed to run.b.test.js", "a.a, trivial.trivial"),
    ("!unittest.loader._FailedTest.test_m", "test_n.Case.test_a"),
    ("!setUpClass (m.Case)", "m.Other.test_a"),
    ("!tests.test_m", "?tests.test_m, t.test_a"),
    ("!test_torch", "t.test_a"),
]


@pytest.mark.parametrize(("before", "after"), HONEST)
def test_an_honest_pass_loses_nothing_and_supersedes_with_or_without_the_names(before, after):
    assert lost_failures(cases(before), cases(after), KNOWN)[:2] == ([], [])
    assert supersedes(before, after) and supersedes(before, after, has_names=False)


@pytest.mark.parametrize(("before", "after"), LEFT_OUT)
def test_a_pass_that_leaves_a_failed_test_out_has_lost_it_and_supersedes_nothing(before, after):
    assert any(lost_failures(cases(before), cases(after), KNOWN)[:2])
    assert not supersedes(before, after) and not supersedes(before, after, has_names=False)


@pytest.mark.parametrize(
    ("before", "first", "second"),
    [
        ("!t.test_a[7]", "t.test_a[red]", "t.test_a[12]"),
        ("!t.test_mnohhp", "t.test_gikjml", "t.test_giponh"),
        ("!a.js.s > user m8uk, !a.js.s", "a.js.s > user x1", "a.js.s > user kq"),
        ('!db."before each" hook for "user ab"', "db.user cd", "db.user ef"),
        ('db.user ab, !db."after each" hook for "user ab"', "db.user cd", "db.user ef"),
    ],
)
def test_a_second_pass_shows_that_a_name_is_generated(before, first, second):
    assert not supersedes(before, first) and not supersedes(before, first, rerun=first)
    assert supersedes(before, second, rerun=first)


def test_a_second_pass_lifts_a_generated_name_without_the_failures_other_names():
    assert supersedes("!a.js.s > n1, !a.js.s", "a.js.s > n3", False, rerun="a.js.s > n2")


@pytest.mark.parametrize(
    ("first", "second"), [("t.test_a", "t.test_a, t.test_b"), ("t.test_a[x]", "t.test_a[y]")]
)
def test_other_differences_between_two_passes_do_not_stand_for_the_failed_test(first, second):
    assert not supersedes("!t.test_bad", second, rerun=first)


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ("t[args0-A], t[args1-B]", "t[args0-A], t[args1-new], t[args2-B]", []),
        ("t[args0-A], t[args1-B], t[args2-C]", "t[args0-B], t[args1-C]", ["t[args0-A]"]),
        ("t[A], t[B]", "t[A0], t[A1], t[B]", []),
        ("T.[1] a, T.[2] b", "T.[1] a, T.[2] new, T.[3] b", []),
        ("t[v1], t[v2]", "t[v2], t[v3]", ["t[v1]"]),
        ("test_issue_10231", "test_issue_10877", ["test_issue_10231"]),
        ("test.a, +test.old", "test.a, +test.renamed", []),
    ],
)
def test_a_case_that_is_only_renumbered_is_not_lost(before, after, lost):
    assert lost_tests(cases(before), cases(after)).vanished == lost


def test_no_case_is_renumbered_on_the_same_tree():
    assert not supersedes("!t[args0]", "t[args1], t[args2]")


def test_without_the_failures_names_it_takes_as_many_tests():
    assert supersedes("a, !b", "b") and not supersedes("a, !b", "b", has_names=False)
