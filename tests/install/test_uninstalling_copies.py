"""`uninstall` frees the space of standing copies."""

import pytest
from harness import Repo
from harness.copies import COUNTING, last_checkout, runs_seen, standing_copies


def test_the_copies_of_all_worktrees_go_and_that_of_another_repository_stays(repo, tmp_path):
    repo.policy(tests=COUNTING)
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    repo.git("clone", "-q", ".", tmp_path / "clone")
    for worktree in (repo, Repo(tmp_path / "linked"), Repo(tmp_path / "clone")):
        assert runs_seen(worktree) == 1
    assert "removed 2 standing copies of " in repo.must("git", "evidence", "uninstall").stdout
    assert len(standing_copies()) == 1 and last_checkout().exists()


@pytest.mark.slow
def test_a_busy_copy_stays_until_uninstall_is_repeated(repo, held, background):
    repo.policy(tests=COUNTING | {"run": held.command("tests")})
    held.hold("tests")
    run = background(repo, "run")
    held.wait_for("tests one")
    assert "a run is using the copy" in repo.must("git", "evidence", "uninstall").stderr
    held.release("tests")
    assert run.finish() == 0
    assert "removed 1 standing copy" in repo.must("git", "evidence", "uninstall").stdout
    assert not standing_copies()
