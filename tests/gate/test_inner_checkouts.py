"""In a checkout that has no `.git` of its own, the checkout around it is not tested instead."""

import pytest


@pytest.fixture
def outer(repo):
    repo.write(".gitignore", "ignored/\n")
    (repo.path / "ignored").mkdir()
    repo.policy(tests="grep -q one app.txt")
    return repo


@pytest.mark.parametrize("args", [["run"], ["run", "--commit", "HEAD"], ["status"]])
def test_a_jj_workspace_is_refused(outer, args):
    outer.write("ignored/work/.jj/repo", "elsewhere")
    outer.write("ignored/work/src/code", "")
    result = outer.at("ignored/work/src").evidence(*args)
    assert result.code == 2 and "ignored/work is a jj workspace" in result.stderr
    assert outer.lines() == set()


@pytest.mark.external
def test_the_hint_tests_the_commit_of_a_real_jj_workspace(outer, jj):
    outer.must("jj", "git", "init", "--colocate")
    outer.must("jj", "workspace", "add", "ignored/work")
    workspace = outer.at("ignored/work")
    workspace.write("app.txt", "broken\n")
    hint = workspace.evidence("run").hint()
    assert workspace.call("sh", "-c", hint).code == 1
    workspace.write("app.txt", "one, repaired\n")
    assert workspace.call("sh", "-c", hint).code == 0
    outer.passes()


@pytest.mark.external
def test_the_hint_gives_a_separate_jj_repository_its_own_git_folder(outer, jj):
    outer.must("jj", "git", "init", "--no-colocate", "ignored/other")
    other = outer.at("ignored/other")
    other.follow(other.evidence("run", "--", "true"))
    other.passes("--", "true")
    assert outer.lines() == set()


def test_an_ignored_copy_of_the_project_is_refused(outer):
    outer.git("checkout-index", "--all", "--prefix=ignored/copy/")
    copy = outer.at("ignored/copy")
    copy.write("app.txt", "broken\n")
    run = copy.evidence("run")
    assert run.code == 2 and "ignored/copy is an ignored folder with its own" in run.stderr
    copy.follow(run)
    assert copy.evidence("run").code == 1


def test_a_check_may_remove_the_current_folder(outer):
    outer.policy(clean="rm -r ignored", tests=["true"])
    assert outer.at("ignored").evidence("run").code == 0


def test_any_other_ignored_folder_only_warns_of_an_ad_hoc_command(outer):
    assert "warning" not in outer.at("ignored").passes().stderr
    assert "warning: ignored is ignored" in outer.at("ignored").passes("--", "true").stderr
