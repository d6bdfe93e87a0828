"""Where .git is read-only, as in an agent's sandbox."""

import json

import pytest
from harness import edit, files_in, forged
from harness.read_only import sandboxed

pytestmark = pytest.mark.external

OUTBOX = ".evidence-outbox"


def test_a_run_is_kept_seen_there_and_filed_by_the_next_command(counted):
    counted.write("app.txt", "two\n")
    status = counted.git("status", "--porcelain")
    run = sandboxed(counted, "run", "--json")
    assert run.code == 0 and "read-only" in run.stderr and not counted.lines()
    assert counted.git("status", "--porcelain") == status
    receipt = run.json["receipts"][0]
    assert sandboxed(counted, "status").code == 0
    assert "case2" in sandboxed(counted, "cat", receipt["id"][:8], "junit.xml").stdout
    counted.commit()
    assert counted.push().admitted and not (counted.path / OUTBOX).exists()
    counted.git("gc", "-q", "--prune=now")
    counted.git("fsck")
    assert "case2" in counted.evidence("cat", receipt["id"], "junit.xml").stdout


def test_a_failure_there_stands_beside_a_pass_that_was_filed_before(counted, switch):
    counted.passes()
    switch.touch()
    assert sandboxed(counted, "run", "--force", "lint").code == 1
    assert counted.push().refused


def test_a_run_that_is_killed_there_is_filed_as_unfinished(repo):
    repo.policy(tests=["sh", "-c", "kill -9 $PPID"])
    sandboxed(repo, "run")
    assert repo.states() == {"tests": "unfinished"}


def test_what_is_filed_counts_as_made_here_and_keeps_its_tree(signed):
    signed.git("config", "evidence.sign", "false")
    signed.write("app.txt", "two\n")
    receipt = sandboxed(signed, "run", "--json").json["receipts"][0]
    signed.must("git", "evidence", "sign")
    assert signed.evidence("status").code == 0
    signed.git("checkout", "app.txt")
    signed.git("gc", "-q", "--prune=now")
    assert signed.evidence("replay", receipt["id"]).code == 0


def test_replies_freezes_trials_and_the_hook_work_there_too(repo):
    repo.policy(tests="git status --short && grep -q two app.txt")
    assert sandboxed(repo, "freeze", "--check", "tests").code == 0
    patch = edit("app.txt", "one", "two").encode()
    assert sandboxed(repo, "try", "-", "--apply", stdin=patch).code == 0
    event = json.dumps({"hook_event_name": "Stop", "last_assistant_message": "All tests pass."})
    assert sandboxed(repo, "agent", "hook", "codex", stdin=event.encode()).output == ""
    assert repo.ledger() == [("tests", "candidate")]


def test_a_changed_submodule_can_be_run_there(with_submodules):
    with_submodules.write("lib/lib.txt", "edited\n")
    receipt = sandboxed(with_submodules, "run", "--json", "--", "true").json["receipts"][0]
    assert (
        with_submodules.evidence("status", "--json").json["checks"][0]["receipt"] == receipt["id"]
    )


def test_looking_leaves_nothing_behind_and_a_waiver_cannot_be_made(counted):
    counted.write("app.txt", "two\n")
    before = files_in(counted.path, skip=".git")
    assert sandboxed(counted, "status").code == 1
    assert sandboxed(counted, "waive", "tests", "--reason", "none").code == 2
    assert files_in(counted.path, skip=".git") == before


def test_an_outbox_that_came_with_a_commit_is_not_believed(counted):
    sandboxed(counted, "run")
    counted.git("add", "--force", OUTBOX)
    counted.git("commit", "-qm", "Bring receipts along")
    assert counted.verify("HEAD~") == 1 and not counted.lines()


@pytest.mark.parametrize("damage", ["echo x > refs/notes/evidence", "rm -rf objects/*"])
def test_a_damaged_outbox_refuses_and_says_what_to_do(counted, damage):
    counted.passes()
    sandboxed(counted, "run", "--force")
    counted.at(OUTBOX).must("sh", "-c", damage)
    push = counted.push()
    assert push.refused and f"rm -r {OUTBOX}" in push.stderr


def test_an_outbox_that_a_patch_brings_is_refused_and_never_filed(counted):
    line = forged(counted.receipt("lint"), nonce="forged")
    patch = edit(f"{OUTBOX}/running/x", None, line)
    assert "where receipts wait" in counted.trial(patch, "--check", "lint")["reason"]
    counted.git("apply", stdin=patch.encode())
    assert len(counted.show()["receipts"]) == 1


def test_a_link_in_an_outbox_is_not_followed(counted):
    sandboxed(counted, "run")
    kept = counted.write("../elsewhere/kept.txt", "mine\n")
    (running := counted.path / OUTBOX / "running").rmdir()
    running.symlink_to(kept.parent)
    assert not counted.show()["receipts"] and sandboxed(counted, "status").code == 2
    assert kept.exists()


def test_any_worktree_files_it(each_git, counted, switch):
    counted.git("worktree", "add", "-q", "../linked")
    counted.passes()
    switch.touch()
    sandboxed(counted, "run", "--force")
    assert counted.at("../linked").push().refused and not (counted.path / OUTBOX).exists()


def test_the_sandbox_sees_what_plain_git_filed_meanwhile(counted):
    receipt = sandboxed(counted, "run", "--json").json["receipts"][0]
    counted.add_note(forged(receipt, result="fail", exit_code=1))
    assert sandboxed(counted, "verify").code == 1


def test_an_outbox_in_a_broken_worktree_is_named_with_its_repair(each_git, counted):
    counted.git("worktree", "add", "-q", "../linked")
    counted.write(f"../linked/{OUTBOX}/recent", "")
    (counted.path / "../linked/.git").unlink()
    counted.follow(counted.evidence("status"))
    assert counted.evidence("status").code == 1
