"""Typing the first hint of a refusal gets the push admitted."""

import pytest
from harness import seq

STORIES = {
    "a renamed file": "git mv app.txt moved.txt; git evidence run",
    "a removed file": "git rm -q app.txt; git evidence run",
    "a name that cannot be typed": "touch \"$(printf 'a\\nb')\"; git evidence run",
    "many files": f"touch $({seq(30)}); git evidence run",
    "a file edited after the run": "echo 1 > new; git evidence run; echo 2 > new",
    "an edit undone after the run": "echo 1 > app.txt; git evidence run; git checkout app.txt",
    "a worktree inside the worktree": "git worktree add -q .trees/other; git evidence run",
    "a policy that was not committed": "git rm -q --cached .evidence.toml; git commit -qm x;"
    "git evidence run",
    "a file that is now ignored": "echo app.txt > .gitignore; git evidence run;"
    "git rm -q --cached app.txt; git add -A; git commit -qm x",
}


@pytest.mark.slow_variants
@pytest.mark.parametrize("story", STORIES)
def test_the_hint_fixes_it(repo, story):
    repo.policy(tests=["true"])
    repo.must("sh", "-ec", STORIES[story])
    push = repo.push()
    assert push.refused
    repo.follow(push)
    assert repo.push().admitted
    assert "app.txt" not in push.hint() or story != "a file that is now ignored"


@pytest.mark.slow
def test_what_one_check_left_for_the_next_is_ignored_not_committed(repo):
    commit = repo.policy(
        first="mkdir -p __pycache__; touch __pycache__/a .coverage", second=["true"]
    )
    assert "the tree changed between checks" in repo.passes().stderr
    repo.follow(repo.push())
    assert repo.push().admitted and repo.git("rev-parse", "HEAD") == commit


@pytest.mark.slow
def test_a_branch_in_another_worktree_is_tested_in_a_clean_copy(each_git, repo):
    repo.policy(tests=["true"])
    repo.git("worktree", "add", "-q", "../other")
    repo.at("../other").commit(files={"app.txt": "two\n"})
    repo.follow(repo.push("other"))
    assert repo.push("other").admitted


@pytest.mark.slow
def test_the_hint_to_ignore_works_in_a_repository_whose_template_had_no_info_folder(repo):
    repo.must("rm", "-r", ".git/info")
    repo.write("__pycache__/app.pyc", "")
    repo.passes("--", "true")
    repo.follow(repo.push())
    assert repo.push().admitted
