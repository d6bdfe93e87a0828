"""`show`, `status` and `verify`, and how output reaches a terminal."""

import json
import os

import pytest
from harness import on_a_terminal, report, writes
from hypothesis import given
from hypothesis import strategies as st

from git_evidence.explain import documents, status_text
from git_evidence.explain.status import explain_commit
from git_evidence.git.repository import Repository

ESCAPE = "\x1b]0;title\x07"


def test_show_and_verify_judge_a_commit_and_status_the_worktree(plain):
    def codes():
        return [plain.evidence(command).code for command in ("show", "verify", "status")]

    plain.policy(tests=["true"])
    assert codes() == [0, 1, 1]
    plain.passes()
    assert codes() == [0, 0, 0] and len(plain.evidence("verify").stdout.splitlines()) == 1
    plain.write("app.txt", "two\n")
    assert codes() == [0, 0, 1]
    status = plain.evidence("status")
    assert "stale" in status.stdout and "app.txt" in status.stdout
    plain.follow(status)
    assert codes() == [0, 0, 0]
    assert "on another tree, with changes to app.txt" in plain.evidence("show").stdout


@pytest.mark.slow_variants
@pytest.mark.parametrize("command", ["show", "status", "verify"])
def test_json_is_one_document_with_the_agreed_fields(plain, command):
    commit = plain.policy(tests=["true"], lint=["false"])
    receipt = plain.receipt("tests")
    document = plain.evidence(command, "--json").json
    assert (document["commit"], document["tree"]) == (commit, receipt["tree"])
    assert (document["admitted"], document["receipts"]) == (False, [receipt])
    states = [(check["name"], check["state"], check["receipt"]) for check in document["checks"]]
    assert states == [("tests", "pass", receipt["id"]), ("lint", "missing", None)]


def test_status_leaves_the_claims_to_show_and_to_its_json(plain):
    plain.policy(tests=["true"])
    plain.passes()
    assert len(plain.evidence("status").stdout.splitlines()) == 3
    assert plain.evidence("status", "--json").json["claims"]["ran_once"]
    assert "what may be claimed for tests" in plain.evidence("show").stdout


def test_a_commit_is_judged_by_its_own_policy(plain):
    plain.policy(old=["true"])
    plain.passes()
    plain.policy(new=["true", "new"])
    plain.write(".evidence.toml", "broken on disk")
    assert (plain.states("HEAD~"), plain.states()) == ({"old": "pass"}, {"new": "missing"})


@pytest.mark.slow_variants
@pytest.mark.parametrize("revision", ["nonsense", "HEAD:app.txt", "HEAD~5", "main..main", ""])
def test_what_is_no_commit_is_exit_2(plain, revision):
    result = plain.evidence("verify", revision)
    assert result.code == 2 and "does not name a commit" in result.stderr


def test_status_passes_over_the_report_of_the_last_ad_hoc_command(plain):
    plain.passes("--junit", "r.xml", "--", *writes("r.xml", report("")))
    assert plain.evidence("status").code == 0


@pytest.mark.slow
def test_a_long_list_of_differing_files_is_cut_short(plain):
    plain.passes("--", "true")
    plain.commit(files={f"file{number}": "" for number in range(25)})
    assert "and 15 more" in plain.evidence("show").stdout
    assert len(plain.show()["checks"][0]["differs"]) == 25


def test_a_tested_tree_that_is_gone_is_still_stale(plain):
    plain.write("draft", "")
    plain.passes("--", "true")
    plain.git("update-ref", "-d", "refs/evidence/snapshots")
    plain.git("gc", "-q", "--prune=now")
    assert "that tree is not in this repository" in plain.evidence("show").stdout


def test_colour_appears_only_on_a_terminal_and_obeys_no_color(plain):
    assert "\x1b[31mrefused" in on_a_terminal(plain, "show")
    assert "\x1b" not in on_a_terminal(plain, "show", NO_COLOR="1") + plain.evidence("show").output


def test_titles_paths_reasons_and_logs_stay_text(repo):
    receipt = repo.receipt("--", "echo", ESCAPE)
    repo.commit(ESCAPE + "x", {ESCAPE: "", os.fsdecode(b"\xff"): ""})
    shown = repo.push().stderr + repo.evidence("show").output
    repo.evidence("waive", "--reason", ESCAPE + "\nhint: forged")
    shown += repo.push().stderr + on_a_terminal(repo, "cat", receipt["id"])
    assert "\x1b" not in shown and "\x07" not in shown and "\nhint: forged" not in shown
    assert "\\x1b]0;title" in shown


@pytest.mark.slow
def test_no_value_in_any_field_of_a_record_breaks_looking(plain, monkeypatch):
    receipt = plain.receipt("--junit", "r", "--", *writes("r", report("failure")))
    plain.commit(files={"app.txt": "two\n"})
    monkeypatch.chdir(plain.path)
    scalars = st.none() | st.booleans() | st.integers() | st.text() | st.just(10**400)
    keys = st.sampled_from(["name", "class", "run", "dir", "tests", "failing", "junit"])
    values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))

    @given(st.dictionaries(st.sampled_from(sorted(receipt)), values, max_size=4))
    def looks(changes):
        line = json.dumps(receipt | changes).encode()
        plain.git("notes", "--ref=evidence", "add", "-f", "-F", "-", "HEAD~", stdin=line)
        for revision in ("HEAD", "HEAD~"):
            with Repository() as repo:
                explained = explain_commit(repo, revision)
            assert (
                status_text.verdict_lines(explained)
                and documents.verdict_json(explained)["admitted"] is False
            )

    looks()
