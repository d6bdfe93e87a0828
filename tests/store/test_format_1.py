"""Stores that were frozen in format 1 still open."""

import hashlib
import json

import pytest
from harness import PROJECT, Repo, need_program

FIXTURES = PROJECT / "tests/fixtures"


def test_the_frozen_store_of_format_1_opens_whole(each_git, tmp_path):
    repo = Repo.create(tmp_path / "repo")
    repo.git("fetch", "--update-head-ok", FIXTURES / "store-v1.bundle", "+refs/*:refs/*")
    assert repo.states("main") == {"tests": "flaky", "lint": "waived", "docs": "void"}
    shown = repo.show("main")
    assert shown["admitted"] and shown["unreadable_lines"] == 0
    assert repo.states("main~") == {None: "pass"}
    lines = [line for line in repo.note("main").splitlines() if json.loads(line)["kind"] == "run"]
    ids = [hashlib.sha256(line.encode()).hexdigest() for line in lines]
    assert [receipt["id"] for receipt in shown["receipts"]] == ids
    assert repo.git("show", f"{shown['receipts'][-1]['tree']}:app.txt") == "two"
    assert repo.evidence("cat", ids[1]).stdout == "testing\n"
    assert "<testcase" in repo.evidence("cat", ids[1], "report.xml").stdout


@pytest.mark.external
def test_the_frozen_signatures_and_approval_of_format_1_still_count(each_git, tmp_path):
    need_program("ssh-keygen")
    repo = Repo.create(tmp_path / "repo")
    repo.git("fetch", "--update-head-ok", FIXTURES / "team-v1.bundle", "+refs/*:refs/*")
    verdict = repo.must("git-evidence", "verify", "topic", "--base", "main", "--json").json
    assert [check["state"] for check in verdict["checks"]] == ["pass", "waived"]
    assert verdict["checks"][1]["signed_by"] == ["lead@example.com"]
    assert verdict["policy_change"]["approval"]["kind"] == "approval"


def test_the_frozen_reply_freeze_trial_and_outcomes_of_format_1_still_open(each_git, tmp_path):
    repo = Repo.create(tmp_path / "repo")
    repo.git("fetch", "--update-head-ok", FIXTURES / "agents-v1.bundle", "+refs/*:refs/*")
    repo.git("reset", "-q", "--hard")
    assert repo.ledger() == [("tests", "contradicted")]
    assert repo.show()["checks"][0]["weakened"]["vanished"] == ["dropped"]
    lines = repo.note().splitlines()
    ids = {json.loads(line)["kind"]: hashlib.sha256(line.encode()).hexdigest() for line in lines}
    assert repo.evidence("cat", ids["reply"]).stdout == "All 2 tests pass.\n"
    patch = repo.evidence("cat", ids["trial"], "patch").stdout
    assert repo.trial(patch, "--frozen", ids["freeze"], "--yes")["original_exit_code"] == 1


def test_the_frozen_reads_of_format_1_still_count_where_they_did(each_git, tmp_path):
    """The pass read a file, a whole folder and a subtree's names. The failure is waived."""
    repo = Repo.create(tmp_path / "repo")
    repo.git("fetch", "--update-head-ok", FIXTURES / "reads-v1.bundle", "+refs/*:refs/*")
    assert list(repo.states("main~").values()) == ["pass", "waived"]
    assert list(repo.states("main").values()) == ["stale", "stale"]
