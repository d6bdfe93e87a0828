"""Unpublished evidence takes one commit on each of our two refs."""

import pytest
from harness import NOTES

OURS = (NOTES, "refs/evidence/artifacts")


def unpublished(repo):
    return int(repo.git("rev-list", "--count", *OURS, "--not", "--glob=refs/evidence/remotes/*"))


def test_runs_and_merges_add_two_commits_to_the_log(repo):
    other = repo.clone()
    for number in range(2):
        other.commit(files={"app.txt": f"{number}\n"})
        for clone in (other, repo):
            clone.passes("--", "echo", clone.path.name, str(number))
        other.sync("--all", "--artifacts")
        repo.sync("--fetch-only", "--artifacts")
        assert unpublished(repo) == 2
    assert len(repo.lines()) == 4
    repo.sync("--all", "--artifacts")
    assert unpublished(repo) == 0


@pytest.mark.slow
def test_the_history_that_an_earlier_release_left_goes_with_the_next_run(plain):
    plain.passes("--", "true")
    plain.sync("--all")
    for title in ("Add evidence", "Merge evidence", "Add evidence"):
        commit = plain.git("commit-tree", "-m", title, "-p", NOTES, f"{NOTES}^{{tree}}")
        plain.git("update-ref", "-m", "git-evidence", NOTES, commit)
    plain.passes("--", "echo")
    assert plain.git("rev-parse", f"{NOTES}^@") == plain.server.git("rev-parse", NOTES)


@pytest.mark.slow
def test_a_commit_that_plain_git_pushed_stays(repo):
    for word in ("one", "two"):
        repo.passes("--", "echo", word)
        assert repo.push(NOTES).admitted


@pytest.mark.slow
def test_a_commit_that_plain_git_fetched_stays(plain):
    plain.passes("--", "true")
    plain.git("push", "origin", "main", NOTES)
    job = plain.clone()
    job.git("fetch", "origin", f"{NOTES}:{NOTES}")
    for word in ("one", "two"):
        job.passes("--", "echo", word)
    assert job.push(NOTES).admitted
