"""`isolate`: the check runs in a copy, on the snapshot, and no other pass counts."""

import json
import os

import pytest
from harness.manual import runs
from harness.paths import TOOLS
from harness.programs import need

from git_evidence.model.policy import Check
from git_evidence.model.records import Receipt
from git_evidence.model.trust import TRUST_ANYONE
from git_evidence.model.verdict import judge_check

ISOLATED = Check("tests", "true", isolate=True)


def receipt(result="pass", **fields):
    ending = {"result": result, "exit_code": int(result != "pass")}
    return Receipt(check="tests", definition="d", subject="s", **ending, **fields)


def state(*receipts, check=ISOLATED):
    verdict = judge_check(check, TRUST_ANYONE, receipts, needs_witnesses=True)
    return verdict.state, verdict.lacks_isolation


def test_only_a_pass_that_used_nothing_of_the_worktree_counts():
    assert state(receipt()) == ("missing", True)
    assert state(receipt(clean_copy=True, editable=["src"])) == ("missing", True)
    assert state(receipt(clean_copy=True), receipt()) == ("pass", False)


def test_a_failure_in_the_worktree_stands_until_it_is_superseded_as_ever():
    failure = receipt("fail")
    retry = receipt(supersedes=[failure.id])
    assert state(failure, receipt(clean_copy=True)) == ("fail", False)
    assert state(failure, retry) == ("missing", True)
    assert state(failure, retry, receipt(clean_copy=True)) == ("flaky", False)


@pytest.mark.slow
def test_a_pass_in_the_worktree_is_refused_by_client_server_and_ci(repo):
    check = {"run": "true", "inputs": ["code"]}
    repo.write("code", "")
    repo.policy(tests=check)
    repo.passes()
    repo.policy(tests=check | {"isolate": True})
    repo.server.must("git-evidence", "install", "--server")
    on_client = repo.push()
    repo.sync("--commit", "HEAD")
    for refusal in (on_client, repo.push("--no-verify", "HEAD"), repo.evidence("verify")):
        assert refusal.code == 1 and "only a pass in a copy counts" in refusal.output
        assert "ran in the worktree" in refusal.output
    (shown,) = repo.show()["checks"]
    assert (shown["state"], shown["lacks_isolation"]) == ("missing", True)
    repo.follow(repo.evidence("status"))
    assert repo.push().admitted


@pytest.mark.slow
def test_it_tests_the_snapshot_while_the_user_edits_and_sees_no_ignored_file(repo):
    repo.write(".gitignore", "dist\n")
    edit = f"echo later > {repo.path}/code"
    tests = {"run": f"{edit} && grep uncommitted code && test ! -e dist", "isolate": True}
    repo.policy(tests=tests, lint="true")
    repo.write("dist/stale", "")
    repo.write("code", "uncommitted")
    receipts = repo.passes("--json").json["receipts"]
    assert {r["check"]: r["clean_copy"] for r in receipts} == {"tests": True, "lint": False}
    repo.commit(files={"code": "uncommitted"})
    assert "tests  pass  skipped" in repo.passes().stderr and repo.push().admitted


@pytest.mark.slow
def test_a_check_that_changes_its_copy_is_not_simply_told_to_run_again(plain):
    plain.write("code", "unformatted")
    plain.policy(format={"run": "echo formatted > code", "isolate": True})
    assert plain.receipt()["result"] == "void"
    assert (plain.path / "code").read_text() == "unformatted"
    assert "commit what it changed in its copy" in plain.evidence("status").stderr


@pytest.mark.external
@runs("reference/policy.md", policy="pnpm build")
def test_a_stale_build_in_the_worktree_cannot_pass_a_pnpm_project(repo, policy, monkeypatch):
    programs = TOOLS / "pnpm/node_modules/.bin"
    need(programs.exists(), "pnpm in .tools")
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    scripts = {"build": "mkdir -p dist && cp src/* dist", "test": "node dist/main.js"}
    repo.write("package.json", json.dumps({"name": "shop", "scripts": scripts}))
    repo.must("pnpm", "install")
    sources = {"src/main.js": "require('./price')", "src/price.js": ""}
    repo.commit(
        files={".evidence.toml": policy.text, ".gitignore": "dist\nnode_modules", **sources}
    )
    repo.must("git", "evidence", "push", "origin", "main")

    repo.must("pnpm", "build")
    repo.must("git", "rm", "src/price.js")
    repo.commit()
    repo.must("pnpm", "test")
    pushed = repo.evidence("push", "origin", "main")
    assert pushed.code == 1 and "Cannot find module './price'" in pushed.stderr
