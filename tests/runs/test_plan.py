"""`run` says why each check runs or is reused, and `--dry-run` says so without running any."""

import pytest
from harness import template

from git_evidence.model.phrases import MANY_CHECKS


@pytest.fixture
@template
def project(repo):
    repo.commit(files={"src/a.txt": "a\n", "data/rates.csv": "ok\n", "docs/guide.md": "g\n"})
    run = 'cat data/rates.csv && test ! -e "$SWITCH"'
    tests = {"run": run, "inputs": ["src"], "isolate": True}
    repo.policy(lint={"run": "true", "inputs": ["docs"]}, tests=tests)
    return repo


def plan(repo, *args):
    checks = repo.passes("--dry-run", "--json", *args).json["checks"]
    return [(check["name"], "reuse" if check["skipped"] else check["why"]) for check in checks]


def test_the_plan_and_the_run_give_the_same_reasons(project):
    assert plan(project) == [("lint", "it has no earlier run"), ("tests", "it has no earlier run")]
    assert project.lines() == set()
    project.passes()
    project.commit(files={"data/rates.csv": "other\n"})
    why = "its last pass read data/rates.csv, which changed"
    notes = project.lines()
    assert plan(project) == [("lint", "reuse"), ("tests", why)] and project.lines() == notes
    assert f"tests  run    {why}" in project.passes("--dry-run").stdout
    run = project.passes("--json")
    assert f"tests runs: {why}" in run.stderr and run.json["checks"][1]["why"] == why
    project.commit(files={"docs/guide.md": "better\n"})
    said = project.passes().stderr
    assert "lint runs: docs/guide.md changed" in said and "nothing else that it read has" in said


@pytest.mark.slow
def test_each_cause_of_a_run_has_its_own_reason(project, switch):
    switch.touch()
    project.evidence("run")
    assert plan(project, "tests") == [("tests", "it has failed")]
    assert plan(project, "lint", "--force") == [("lint", "you asked for a new run")]
    assert plan(project, "lint", "--staged") == [("lint", "it has passed, but not in a copy")]
    assert plan(project, "--", "false") == [(None, "you asked for it")]
    project.policy(lint={"run": "true && true", "inputs": ["docs"]})
    assert plan(project) == [("lint", "its definition has changed")]


@pytest.mark.slow
@pytest.mark.parametrize("isolate", [False, True])
def test_a_dry_run_plans_the_needs_and_restores_no_output(repo, isolate):
    build = {"run": "echo built > out", "outputs": ["out"], "required": False}
    repo.policy(build=build, tests={"run": "cat out", "needs": ["build"], "isolate": isolate})
    assert plan(repo)[0] == ("build", "another check needs its files")
    repo.passes()
    (repo.path / "out").unlink(missing_ok=True)
    assert plan(repo, "--force") == [("build", "reuse"), ("tests", "you asked for a new run")]
    assert not (repo.path / "out").exists()


@pytest.mark.slow
def test_the_plan_of_a_range_has_each_commit(project):
    project.commit(files={"docs/guide.md": "better\n"})
    lines = project.passes("tests", "--dry-run", "--range", "HEAD~2..").stdout.splitlines()
    assert lines[0].startswith(project.git("rev-parse", "--short=7", "HEAD~")) and "run" in lines[0]
    assert "shares the run" in lines[1] and lines[2] == "2 checks: 1 to run, 1 to reuse"


@pytest.mark.slow_variants
@pytest.mark.parametrize("isolate", [False, True])
def test_many_checks_show_their_progress_and_are_summed_up(repo, isolate):
    count = MANY_CHECKS + 2
    repo.commit(files={f"packages/{n:02}/state": "ok" for n in range(count)})
    repo.policy(tests={"each": "packages/*", "run": "grep -q ok state", "isolate": isolate})
    first = repo.passes().stderr
    assert f"[2/{count}] tests:packages/01 runs" in first
    assert ("add isolate = true to checks.tests" in first) != isolate
    repo.commit(files={"packages/07/state": "bad"})
    lines = repo.evidence("run").stderr.splitlines()
    assert lines[0] == "evidence: [1/1] tests:packages/07 runs: packages/07/state changed"
    assert lines[2].startswith(f"evidence: {count - 1} checks  pass  skipped")
    assert lines[3].endswith(f"1 ran, {count - 1} reused; no pass for tests:packages/07")


@pytest.mark.slow
def test_checks_that_change_nothing_share_one_snapshot(repo, tmp_path):
    repo.policy(a="true", b="true 2", c="touch left", d="true 4")
    run = repo.passes("--json", env={"GIT_TRACE": str(tmp_path / "trace")})
    assert [receipt["dirty"] for receipt in run.json["receipts"]] == [False, False, False, True]
    assert (tmp_path / "trace").read_text().count("git ls-files -vsz") == 2
