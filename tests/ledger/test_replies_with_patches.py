"""A reply that holds a patch is held to the patch's trial."""

import pytest
from harness import SWITCHED

DIFF = "--- a/app.txt\n+++ b/app.txt\n@@ -1 +1 @@\n-one\n+{}\n"
REPLY = f"All tests pass.\n\n```diff\n{DIFF}```\n"
CHECK = ("--check", "tests")


@pytest.fixture
def broken(repo):
    repo.policy(tests=["grep", "two", "app.txt"])
    repo.evidence("run")
    return repo


def test_a_true_reply_is_a_candidate_before_and_after_its_patch_is_applied(broken):
    broken.stamp(REPLY.format("two"))
    assert broken.ledger() == [("tests", "incomplete")]
    assert "git evidence try" in broken.evidence("ledger").hint()
    broken.trial(REPLY.format("two"), *CHECK)
    assert broken.ledger() == [("tests", "candidate")]
    broken.trial(REPLY.format("two"), *CHECK, "--apply")
    assert broken.ledger() == [("tests", "candidate")]
    broken.commit()
    assert broken.ledger("HEAD") == broken.ledger("HEAD~1..") == [("tests", "candidate")]


@pytest.mark.slow
def test_each_reply_has_the_trial_of_its_own_patch(broken):
    broken.stamp(REPLY.format("three"))
    broken.stamp(REPLY.format("two"))
    broken.stamp("All tests pass.")
    broken.trial(REPLY.format("three"), *CHECK)
    broken.trial("All tests pass.", *CHECK)
    broken.trial(DIFF.format("two"), *CHECK, "--apply")
    assert broken.ledger() == [("tests", "candidate")]
    broken.commit()
    assert broken.push().admitted
    states = sorted(state for _, state in broken.ledger("HEAD~1"))
    assert states == ["candidate", "contradicted", "contradicted"]
    clone = broken.clone()
    clone.sync()
    assert clone.ledger("HEAD") == [("tests", "candidate")]


@pytest.mark.slow
@pytest.mark.parametrize("frozen", [(), ("--file", "app.txt")])
def test_a_reply_in_the_worktree_finds_its_trial_of_any_frozen_set(broken, frozen):
    broken.must("git", "evidence", "freeze", *CHECK, *frozen)
    broken.write("reply.md", REPLY.format("two"))
    broken.must("git", "evidence", "stamp", "reply.md")
    broken.must("git", "evidence", "try", "reply.md", "--apply")
    assert broken.ledger() == [("tests", "candidate")]


@pytest.mark.slow
def test_a_trial_speaks_only_for_its_check_and_a_retry_hides_no_failure(repo, switch):
    repo.policy(tests=SWITCHED, lint=["true"])
    repo.stamp(reply := REPLY.format("two"))
    repo.trial(reply, "--check", "lint")
    assert repo.ledger() == [("tests", "incomplete")]
    switch.touch()
    repo.trial(reply, *CHECK)
    switch.unlink()
    repo.trial(reply, *CHECK)
    assert "candidate  with its patch: it also failed" in repo.evidence("ledger").stdout
