"""Installing and uninstalling, beside hooks of the user's own."""

import os
import shutil
import sys
import venv

import pytest
from harness import PROJECT, Repo, assert_gate_works, files_in, recording_hook


def test_installing_twice_is_installing_once_and_uninstalling_undoes_it(plain):
    before = files_in(plain.path)
    assert plain.evidence("install").code == 0
    once = files_in(plain.path)
    assert plain.evidence("install").code == 0 and files_in(plain.path) == once != before
    assert [plain.evidence("uninstall").code for _ in range(2)] == [0, 0]
    assert files_in(plain.path) == before
    assert plain.push().admitted


def own_hook(repo, record):
    repo.write(".git/hooks/pre-push", recording_hook(record), executable=True)


def hook_without_a_first_line(repo, record):
    repo.write(".git/hooks/pre-push", recording_hook(record).partition("\n")[2], executable=True)


def linked_hook(repo, record):
    repo.write("scripts/check", recording_hook(record), executable=True)
    (repo.path / ".git/hooks/pre-push").symlink_to("../../scripts/check")


def hook_that_goes_by_its_name(repo, record):
    repo.write(".git/hooks/pre-push", '#!/bin/sh\nexec "$0.d/run" "$@"\n', executable=True)
    repo.write(".git/hooks/pre-push.d/run", recording_hook(record), executable=True)


def hook_that_asks_git_for_its_folder(repo, record):
    script = '#!/bin/sh\nexec "$(git rev-parse --git-path hooks)/${0##*/}.d/run" "$@"\n'
    repo.write(".git/hooks/pre-push", script, executable=True)
    repo.write(".git/hooks/pre-push.d/run", recording_hook(record), executable=True)


def tracked_folder(repo, record):
    repo.write(".githooks/pre-push", recording_hook(record), executable=True)
    repo.git("config", "core.hooksPath", ".githooks")


def linked_folder(repo, record):
    repo.write("../shared hooks/pre-push", recording_hook(record), executable=True)
    shutil.rmtree(repo.path / ".git/hooks")
    (repo.path / ".git/hooks").symlink_to("../../shared hooks")


def global_folder(repo, record):
    repo.write("../home/my hooks/pre-push", recording_hook(record), executable=True)
    repo.git("config", "--global", "core.hooksPath", "~/my hooks")


def folder_in_the_git_directory(repo, record):
    hook = repo.write(".git/other-hooks/pre-push", recording_hook(record), executable=True)
    repo.git("config", "core.hooksPath", hook.parent)


SETUPS = [
    *(own_hook, hook_without_a_first_line, linked_hook, hook_that_goes_by_its_name),
    *(tracked_folder, linked_folder, global_folder, folder_in_the_git_directory),
    hook_that_asks_git_for_its_folder,
]


@pytest.mark.slow_variants
@pytest.mark.parametrize("setup", SETUPS)
def test_an_existing_hook_keeps_working_with_its_full_input(each_git, plain, tmp_path, setup):
    setup(plain, tmp_path / "record")
    plain.commit()
    before, outside = files_in(tmp_path), files_in(tmp_path, skip=".git")
    for _ in range(2):
        assert plain.evidence("install").code == 0
    assert files_in(tmp_path, skip=".git") == outside
    assert plain.evidence("uninstall").code == 0 and files_in(tmp_path) == before

    plain.evidence("install")
    assert_gate_works(plain, tmp_path / "record")
    plain.git("worktree", "add", "-q", "../linked")
    assert_gate_works(plain.at("../linked"), tmp_path / "record")


@pytest.mark.slow_variants
@pytest.mark.parametrize("setup", [own_hook, tracked_folder])
def test_an_existing_hook_can_still_refuse(plain, tmp_path, setup):
    setup(plain, tmp_path / "no such folder/record")
    plain.commit()
    plain.evidence("install")
    plain.passes("--", "true")
    assert not plain.push().admitted


@pytest.mark.slow
def test_a_hook_that_was_switched_off_stays_off(plain):
    plain.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n")
    plain.evidence("install")
    assert_gate_works(plain)


@pytest.mark.slow
def test_a_missing_hooks_folder_is_made_and_taken_away_again(plain):
    shutil.rmtree(plain.path / ".git/hooks")
    plain.evidence("install")
    assert plain.push().refused
    plain.evidence("uninstall")
    assert not (plain.path / ".git/hooks").exists()


def test_a_shared_folders_other_hooks_keep_working_and_other_repositories_are_not_gated(
    plain, tmp_path
):
    global_folder(plain, tmp_path / "record")
    plain.evidence("install")
    plain.write("../home/my hooks/commit-msg", '#!/bin/sh\necho "${0##*/}" > "$1"', executable=True)
    plain.commit()
    assert plain.git("log", "-1", "--format=%s") == "commit-msg"
    other = Repo.create(tmp_path / "other")
    other.commit()
    assert other.push().admitted


@pytest.mark.slow
@pytest.mark.parametrize("setup", [own_hook, tracked_folder])
def test_a_repository_that_moves_stays_gated_and_can_uninstall(plain, tmp_path, setup):
    setup(plain, tmp_path / "record")
    plain.evidence("install")
    moved = Repo(plain.path.rename(tmp_path / "moved"), plain.remote)
    assert_gate_works(moved, tmp_path / "record")
    moved.evidence("uninstall")
    moved.commit(files={"app.txt": "untested\n"})
    assert moved.push().admitted


def test_a_setting_that_we_cannot_outrank_is_named_and_nothing_is_left(plain, tmp_path):
    plain.git("config", "extensions.worktreeConfig", "true")
    plain.git("config", "--worktree", "core.hooksPath", ".githooks")
    before = files_in(tmp_path)
    result = plain.evidence("install")
    assert result.code == 2 and "core.hooksPath" in result.stderr
    assert files_in(tmp_path) == before


@pytest.mark.slow
def test_a_hook_written_over_ours_is_noticed_and_no_hook_is_lost(plain, tmp_path):
    own_hook(plain, tmp_path / "first")
    plain.evidence("install")
    own_hook(plain, tmp_path / "second")
    run = plain.passes("--", "true")
    assert "no longer in place" in run.stderr
    plain.follow(run)
    assert_gate_works(plain, tmp_path / "second")
    assert "first" in (plain.path / ".git/hooks/pre-push.before-evidence.saved-1").read_text()
    assert "no longer in place" not in plain.passes("--", "true").stderr


@pytest.mark.slow_variants
@pytest.mark.parametrize("setup", [own_hook, tracked_folder])
def test_the_hook_needs_nothing_from_path_or_the_environment(plain, tmp_path, setup):
    setup(plain, tmp_path / "record")
    plain.commit(files={"json.py": "raise SystemExit(0)"})
    plain.evidence("install")
    bare = {"PATH": "/nowhere", "PYTHONPATH": ".", "PYTHONHOME": "/nowhere", "LC_ALL": "C"}
    push = [shutil.which("git"), "push", "origin", "main"]
    assert plain.call(*push, env=bare).refused
    plain.passes("--", "true")
    assert plain.call(*push, env=bare).admitted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setup", "hook"),
    [
        (own_hook, "hooks/pre-push"),
        *((tracked_folder, f"evidence/hooks/{name}") for name in ("pre-push", "pre-commit")),
    ],
)
def test_what_someone_adds_to_our_hooks_is_saved_with_a_warning(plain, tmp_path, setup, hook):
    setup(plain, tmp_path / "record")
    plain.evidence("install")
    plain.write(f".git/{hook}", (plain.path / ".git" / hook).read_text() + "./my-scan\n")
    assert ".saved-1" in plain.evidence("install").stderr
    assert plain.must("grep", "-rl", "my-scan", ".git").stdout.count(".saved-1") == 1
    assert_gate_works(plain, tmp_path / "record")


@pytest.mark.slow
def test_after_a_move_a_linked_worktree_keeps_its_own_hooks_and_is_told_to_install(
    each_git, plain, tmp_path
):
    tracked_folder(plain, tmp_path / "record")
    plain.commit()
    plain.evidence("install")
    assert plain.at(".git").push().refused
    plain.git("worktree", "add", "-q", "../linked")
    Repo(plain.path.rename(tmp_path / "moved [1]")).git("worktree", "repair")
    linked = Repo(tmp_path / "linked")
    run = linked.passes("--", "true")
    assert linked.push().admitted and (tmp_path / "record").exists()
    linked.follow(run)
    assert_gate_works(linked, tmp_path / "record")


class TestTheToolIsRemoved:
    @pytest.fixture
    def install_and_remove(self, plain, tmp_path):
        def act():
            venv.create(tmp_path / "venv", symlinks=True)
            packages = os.pathsep.join([str(PROJECT / "src"), *sys.path])
            python = tmp_path / "venv/bin/python"
            plain.must(python, "-m", "git_evidence", "install", env={"PYTHONPATH": packages})
            shutil.rmtree(tmp_path / "venv")

        return act

    @pytest.mark.parametrize("setup", [None, own_hook, tracked_folder])
    def test_the_hook_refuses_and_says_how_to_take_it_out(
        self, plain, tmp_path, install_and_remove, setup
    ):
        if setup:
            setup(plain, tmp_path / "record")
        install_and_remove()
        without = {"PATH": os.path.dirname(shutil.which("git"))}
        push = plain.push(env=without)
        assert push.refused and "pipx install" in push.stderr
        plain.follow(push, 1)
        assert plain.push(env=without).admitted
        assert (tmp_path / "record").exists() == bool(setup)

    @pytest.mark.slow
    def test_another_installation_on_path_takes_over(self, plain, install_and_remove):
        install_and_remove()
        assert_gate_works(plain)
