"""Our files in the git directory follow `core.sharedRepository`, as git's own do."""

import json
import os
import shutil
import stat

import pytest

from git_evidence.git.repository import Repository

VALUES = [
    *("umask", "false", "0", "", "group", "true", "Yes", "1", "all", "world", "everybody", "2"),
    *("0600", "0640", "0660", "660", "0664", "0666", "0604", "0777"),
]


@pytest.fixture(params=[0o077, pytest.param(0o022, marks=pytest.mark.slow)], ids=oct)
def umask(request):
    before = os.umask(request.param)
    yield
    os.umask(before)


def mode(path):
    return stat.filemode(path.stat().st_mode)


def modes_of_git(repo):
    """The modes that git gives a new folder and a new file."""
    repo.git("branch", "new/branch")
    branch = repo.path / ".git/refs/heads/new/branch"
    return mode(branch.parent), mode(branch)


@pytest.mark.parametrize("value", VALUES)
def test_each_value_means_what_it_does_to_git(plain, umask, value):
    plain.git("config", "core.sharedRepository", value)
    file = plain.write(".git/evidence/folder/file", "")
    with Repository(str(plain.path)) as opened:
        opened.set_permissions(file)
    assert (mode(file.parent), mode(file)) == modes_of_git(plain)
    assert mode(file.parent.parent) == mode(file.parent)


def test_all_that_the_commands_leave_there_is_shared(plain, umask):
    plain.git("config", "core.sharedRepository", "group")
    plain.git("config", "core.hooksPath", "tracked-hooks")  # so our hooks go in .git/evidence
    plain.must("git-evidence", "install")
    plain.policy(tests="cp -Rp .git/evidence ../during-the-run")
    plain.passes()
    assert plain.push().admitted
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": "Go"}
    plain.must("git-evidence", "agent", "hook", "claude", stdin=json.dumps(event).encode())

    state, (folder_mode, file_mode) = plain.path / ".git/evidence", modes_of_git(plain)
    names = {"hooks", "policies", "recent", "running", "tmp", "turns", "versions"}
    assert names <= set(os.listdir(state))
    (journal,) = (plain.path.parent / "during-the-run/running").iterdir()
    expected = {folder_mode, file_mode, "-rwxrwxr-x"}
    paths = [state, *state.rglob("*"), journal]
    assert {path: mode(path) for path in paths if mode(path) not in expected} == {}


def test_a_new_hooks_folder_on_a_server_is_open_to_those_who_push(plain, umask):
    plain.server.git("config", "core.sharedRepository", "group")
    shutil.rmtree(plain.remote / "hooks")
    plain.server.must("git-evidence", "install", "--server")
    assert mode(plain.remote / "hooks").startswith("drwxrws")
