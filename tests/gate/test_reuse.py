"""A record of a check with `inputs` counts for another tree only if its reads are the same."""

import json

import pytest
from harness import template

READS_RATES = 'grep -q ok data/rates.csv && test ! -e "$SWITCH"'
#: Nothing is read from `flags` unless the file is there, so a pass does not show that it matters.
PROBES = "! { test -e flags/off && cat flags/off; }"
BETTER_DOCS = {"docs/guide.md": "better\n"}


def policy(repo, run=READS_RATES, gate=None, **keys):
    repo.policy(gate, tests={"run": run, "inputs": ["src"], "isolate": True, **keys})


@pytest.fixture
@template
def project(repo):
    files = {"src/a.txt": "a\n", "data/rates.csv": "ok\n", "data/other.csv": "", "flags/on": ""}
    repo.commit(files={**files, "docs/guide.md": "guide\n"})
    policy(repo)
    return repo


def rewrite_receipts(repo, change):
    """Replace all notes with the receipts of HEAD, changed, on their subjects."""
    receipts = repo.show()["receipts"]
    repo.git("update-ref", "-d", "refs/notes/evidence")
    for receipt in receipts:
        del receipt["id"]
        change(receipt)
        repo.add_note(json.dumps(receipt), on=receipt["subject"])


def test_a_file_that_the_inputs_omit_refuses_the_push_and_is_named(project, enforcer):
    project.passes()
    project.commit(files={**BETTER_DOCS, "docs/new.md": "", "data/other.csv": "1"})
    assert enforcer(project).admitted
    project.commit(files={"data/rates.csv": "bad\n"})
    push = enforcer(project)
    assert push.refused and "read data/rates.csv, which changed" in push.stderr
    assert "guide.md" not in push.stderr and project.evidence("run").code == 1


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("touch data/new.csv", "looked in data/, which gained new.csv"),
        ("mkdir lib; touch lib/a lib/b", "looked in the root, which gained lib"),
        ("rm data/other.csv", "looked in data/, which lost other.csv"),
        ("chmod +x data/other.csv", "looked in data/, which has another mode for other.csv"),
        ("rm data/rates.csv", "read data/rates.csv, which is gone"),
    ],
)
def test_other_names_in_a_folder_that_leads_to_a_read_make_it_stale(project, change, cause):
    project.passes()
    project.must("sh", "-c", change)
    project.commit(files=BETTER_DOCS)
    (check,) = project.show()["checks"]
    assert (check["state"], check["read_causes"]) == ("stale", [cause])
    assert cause in project.evidence("status").stdout and "stale" in project.evidence("log").stdout


def test_show_lists_the_reads_or_says_that_they_were_not_observed(project):
    project.passes()
    shown = project.evidence("show").stdout
    assert "read outside its inputs: data/rates.csv" in shown and "names in ./, data/" in shown
    policy(project, f"{READS_RATES} && true", isolate=False)
    project.passes()
    assert "not observed, since it ran in the worktree" in project.evidence("show").stdout
    project.commit(files={"data/rates.csv": "bad\n"})
    assert project.states() == {"tests": "pass"}


def test_a_failure_counts_only_while_what_it_read_is_the_same(project):
    project.commit(files={"data/rates.csv": "bad\n"})
    assert project.evidence("run").code == 1
    project.commit(files=BETTER_DOCS)
    assert project.states() == {"tests": "fail"}
    project.commit(files={"data/rates.csv": "ok again\n"})
    assert project.states() == {"tests": "stale"}
    project.passes()
    project.commit(files={"docs/guide.md": "best\n"})
    assert project.states() == {"tests": "pass"} and project.states("HEAD~2") == {"tests": "fail"}


@pytest.mark.slow
def test_only_a_pass_on_the_failed_tree_admits_it_and_lets_passes_be_reused(project, switch):
    switch.touch()
    assert project.evidence("run").code == 1
    switch.unlink()
    project.commit(files=BETTER_DOCS)
    project.passes()
    project.commit(files={"docs/guide.md": "best\n"})
    assert [project.states(f"HEAD~{n}")["tests"] for n in (2, 1, 0)] == ["fail", "flaky", "fail"]
    project.passes("--commit", "HEAD~2")
    assert [project.states(f"HEAD~{n}")["tests"] for n in (2, 1, 0)] == ["flaky"] * 3
    assert project.evidence("log", "--flaky", "--json").json["flaky"]


@pytest.mark.slow
def test_a_failure_after_a_change_to_a_read_file_casts_no_doubt_on_the_earlier_pass(project):
    project.passes()
    project.commit(files=BETTER_DOCS)
    project.commit(files={"data/rates.csv": "bad\n"})
    assert project.evidence("export", "HEAD", "--format", "in-toto").code == 2
    project.evidence("run")
    assert project.evidence("log", "--flaky", "--json").json["flaky"] == []
    statement = project.evidence("export", "HEAD~", "--format", "in-toto").json
    assert statement["predicate"]["result"] == "PASSED"


@pytest.mark.slow
def test_a_fix_that_the_failure_could_not_see_is_not_flaky(project):
    policy(project, "cat flags/needed", gate={"flaky": "refuse"})
    assert project.evidence("run").code == 1
    project.commit(files={"flags/needed": ""})
    project.passes()
    assert project.states() == {"tests": "pass"} and project.states("HEAD~") == {"tests": "fail"}


@pytest.mark.slow_variants
@pytest.mark.parametrize("first", ["pass", "failure"])
def test_a_pass_is_not_reused_once_the_check_failed_where_it_counted(project, first):
    policy(project, PROBES)
    tested = project.git("rev-parse", "HEAD")
    if first == "pass":
        project.passes()
    project.write("flags/off", "uncommitted, so no other clone has this tree")
    assert project.evidence("run", "--force").code == 1
    project.passes("--commit", tested, *["--fresh"] * (first == "failure"))
    project.commit(files={"flags/off": "other"})
    project.push_ungated()
    project.sync()
    other = project.clone()
    other.sync()
    for clone in (project, other):
        assert clone.states(tested) == {"tests": "pass"} and clone.states() == {"tests": "stale"}
        assert "failed on a tree that it covered" in clone.evidence("show").stdout


@pytest.mark.slow
def test_a_waiver_counts_where_the_waived_failure_does(project):
    project.commit(files={"data/rates.csv": "bad\n"})
    project.evidence("run")
    project.must("git", "evidence", "waive", "tests", "--reason", "Known")
    project.commit(files=BETTER_DOCS)
    assert project.states() == {"tests": "waived"}
    project.commit(files={"data/rates.csv": "worse\n"})
    assert project.states() == {"tests": "stale"}


@pytest.mark.slow_variants
@pytest.mark.parametrize(("isolate", "state"), [(True, "missing"), (False, "waived")])
def test_a_waiver_with_no_failure_counts_for_its_own_tree_if_isolated(project, isolate, state):
    policy(project, isolate=isolate)
    project.must("git", "evidence", "waive", "tests", "--reason", "No time")
    project.commit(files=BETTER_DOCS)
    assert project.states("HEAD~") == {"tests": "waived"} and project.states() == {"tests": state}


def test_a_receipt_of_an_earlier_release_counts_for_its_whole_subject(project):
    project.passes()
    rewrite_receipts(project, lambda receipt: receipt.pop("reads"))
    project.commit(files={"data/rates.csv": "ok, but changed\n"})
    assert project.states() == {"tests": "pass"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        "no object",
        {"files": []},
        {"digest": 7},
        {"files": ["\ud800", "../x", "", "a\0"]},
        {"subtrees": ["."] * 2000},
        {"digest": None, "unobserved": "\x1b[2J"},
    ],
)
def test_a_pass_with_damaged_reads_counts_for_its_own_tree_only(project, damage):
    project.passes()

    def change(receipt):
        receipt["reads"] = receipt["reads"] | damage if isinstance(damage, dict) else damage

    rewrite_receipts(project, change)
    project.commit(files=BETTER_DOCS)
    assert project.states("HEAD~") == {"tests": "pass"} and project.states() == {"tests": "stale"}
    assert "\x1b" not in project.evidence("show").output


def three_commits_with_one_subject(repo):
    repo.push_ungated()
    repo.git("switch", "-qc", "topic")
    repo.commit(files=BETTER_DOCS)
    repo.commit(files={"data/rates.csv": "ok, but changed\n"})
    repo.commit(files={"docs/guide.md": "best\n"})


@pytest.mark.slow_variants
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_range_shares_a_run_only_between_commits_with_the_same_reads(project, jobs):
    three_commits_with_one_subject(project)
    project.commit(files={"data/rates.csv": "bad\n"})
    checks = project.evidence("run", "--range", "main..", "-j", jobs, "--json").json["checks"]
    assert [check["result"] for check in checks] == ["pass", "pass", "pass", "fail"]
    assert len({check["receipt"] for check in checks}) == 3


@pytest.mark.slow
def test_push_runs_each_commit_whose_reads_differ(project):
    policy(project, gate={"commits": "all"})
    three_commits_with_one_subject(project)
    project.must("git", "evidence", "push", "origin", "topic")
    receipts = {project.show(f"HEAD~{n}")["checks"][0]["receipt"] for n in range(3)}
    assert len(receipts) == 2


@pytest.mark.slow
def test_watch_runs_each_commit_whose_reads_differ(project, background):
    policy(project, gate={"commits": "all"})
    three_commits_with_one_subject(project)
    watch = background(project, "watch")
    watch.wait_for(f"{project.git('rev-parse', '--short=7', 'HEAD~2')} tests  pass")
    watch.stop()
    assert project.push().admitted


@pytest.mark.slow
def test_the_hint_for_an_uncommitted_file_that_the_run_read_is_to_commit_it(project):
    project.write("data/rates.csv", "ok, but changed\n")
    project.passes()
    push = project.push()
    assert push.refused and "read data/rates.csv, which changed" in push.stderr
    project.follow(push)
    assert project.push().admitted
