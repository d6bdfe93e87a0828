"""A server under `safe.bareRepository=explicit`, where git finds no bare repository by itself."""

import pytest
from harness import Repo


@pytest.fixture(autouse=True)
def explicit(each_git, plain):
    plain.git("config", "--global", "safe.bareRepository", "explicit")
    assert "safe.bareRepository" in plain.server.call("git", "branch").stderr


def test_the_server_s_hook_is_installed_gates_pushes_and_comes_out(plain):
    plain.server.must("git", "evidence", "install", "--server")
    plain.policy(tests=["true"])
    assert plain.push().refused
    plain.passes()
    plain.sync("--all")
    assert plain.push().admitted
    assert plain.server.evidence("doctor", "--json").json["healthy"]
    plain.server.must("git", "evidence", "uninstall", "--server")
    assert not (plain.remote / "hooks/pre-receive").exists()


@pytest.mark.slow
def test_the_other_commands_work_there_too(plain):
    plain.policy(tests='test -e app.txt && test -z "$GIT_DIR$GIT_IMPLICIT_WORK_TREE"')
    plain.push_ungated()
    for command in ("run --commit main", "verify", "show", "log", "report", "prune"):
        plain.server.must("git", "evidence", *command.split())
    assert plain.server.at("refs").verify() == 0
    assert "needs a worktree" in plain.server.evidence("status").stderr


def test_a_bare_repository_that_could_have_come_with_a_clone_must_be_named(plain):
    plain.git("init", "-q", "--bare", "fixtures/inner.git")
    inner = Repo(plain.path / "fixtures/inner.git")
    install = inner.evidence("install", "--server")
    assert install.code == 2 and "lies inside another repository" in install.stderr
    inner.must("sh", "-c", install.hint().replace("<command>", "install --server"))
    assert (inner.path / "hooks/pre-receive").exists()
