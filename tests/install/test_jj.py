"""Jujutsu pushes past the hook, so users are told how to gate their pushes."""

import pytest
from harness import Repo
from harness.doctor import assert_healthy
from harness.manual import runs

WARNING = "`jj git push` runs no hook"


@pytest.fixture
def colocated(repo, jj):
    """A jj repository whose last change is not tested."""
    repo.policy(tests=["true"])
    repo.push_ungated()
    repo.must("jj", "git", "init", "--colocate")
    repo.write("app.txt", "two\n")
    repo.must("jj", "commit", "-m", "A change")
    return repo


def test_install_and_doctor_say_how_to_push_from_a_jj_repository(repo):
    assert WARNING not in repo.evidence("install").output + assert_healthy(repo)
    repo.write(".jj/.gitignore", "/*\n")
    for said in (repo.must("git-evidence", "install").stderr, assert_healthy(repo)):
        assert WARNING in said and "git evidence push --force-with-lease origin BOOKMARK" in said


@pytest.mark.external
@runs("how-to/hook-managers.md", session="jj bookmark set")
def test_a_bookmark_that_git_pushes_is_gated(colocated, session):
    session.type(colocated)
    assert colocated.server.verify("topic") == 0
    assert "already matches" in colocated.must("jj", "git", "push", "-b", "topic").stderr


@pytest.mark.external
def test_only_the_server_gates_a_push_by_jj(colocated):
    colocated.must("jj", "git", "push", "--named", "ungated=@-")
    colocated.server.must("git-evidence", "install", "--server")
    colocated.must("jj", "bookmark", "set", "topic", "-r", "@-")
    assert colocated.call("jj", "git", "push", "-b", "topic").refused
    colocated.passes()
    colocated.sync("--commit", "topic")
    assert colocated.call("jj", "git", "push", "-b", "topic").admitted


@pytest.mark.external
def test_without_a_git_folder_the_hint_is_to_colocate(tmp_path, jj):
    Repo(tmp_path).must("jj", "git", "init", "--no-colocate", "project")
    project = Repo(tmp_path / "project")
    project.follow(project.evidence("install"))
    assert WARNING in project.must("git-evidence", "install").stderr
