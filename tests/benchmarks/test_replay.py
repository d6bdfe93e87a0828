"""The history replay, whose count of wrong reuses is only worth something if it can find one."""

import json
import sys

import pytest
from harness import PROJECT

pytestmark = pytest.mark.slow


def replay(repo, command, *options):
    """Return the script's result and its figures, for a check whose only input is app.txt."""
    policy, figures = repo.path.parent / "policy.toml", repo.path.parent / "figures.json"
    policy.write_text(f'[checks.tests]\nrun = "{command}"\ninputs = ["app.txt"]\nisolate = true\n')
    script = PROJECT / "tests/benchmarks/replay.py"
    result = repo.call(sys.executable, script, ".", policy, "--json", figures, *options)
    assert figures.exists(), result
    return result, json.loads(figures.read_text())["summary"]


def test_a_commit_that_changes_only_prose_needs_no_run(plain):
    plain.commit(files={"README.md": "one\n"})
    plain.commit(files={"README.md": "two\n"})
    plain.commit(files={"README.md": "three\n", "app.txt": "two\n"})
    result, summary = replay(plain, "cat app.txt", "-n", "2", "--group", "*.md")
    assert result.code == 0 and "changed (in the group): M README.md\n" in result.stdout
    assert (summary["commits"], summary["commits_with_no_run"]) == (2, 1)
    assert (summary["group"], summary["group_with_no_run"]) == (1, 1)
    assert summary["receipts"] == 2  # the control left none among them
    assert 0 < summary["seconds_spent"] < summary["seconds_for_everything"]


def test_the_control_finds_a_wrong_reuse(plain):
    plain.commit(files={"data.txt": "one\n"})
    plain.commit(files={"data.txt": ""})
    result, summary = replay(plain, "test -s data.txt", "-n", "1")  # a file's size is not observed
    assert result.code == 1 and "wrong reuse: tests  fail" in result.stdout
    assert summary["wrong_reuses"] == 1


def test_a_failing_check_runs_on_each_commit(plain):
    plain.commit()
    result, summary = replay(plain, "false")
    assert result.code == 0 and summary["results"] == {"fail": 2} and summary["reuses"] == 0


def test_the_given_clone_is_left_as_it_was(plain):
    def files():
        return {path: path.read_bytes() for path in plain.path.rglob("*") if path.is_file()}

    before = files()
    replay(plain, "true")
    assert files() == before
