"""`doctor` finds a hook that is missing, broken or bypassed, and its hint repairs it."""

import os
import shutil
import subprocess
import sys
import venv

import pytest
from harness import (
    PROJECT,
    TOOLS,
    Repo,
    need,
    need_program,
    template,
)
from harness.doctor import HOOK, assert_finds, assert_healthy, assert_hint_repairs
from harness.hooks import PRE_COMMIT

from git_evidence.install.shims import with_checksum

LEFTHOOK = 'pre-push:\n  commands:\n    nothing: {run: "true"}\n'


def unproven_push(repo, **options):
    """To a new branch, of a commit that nothing has tested."""
    name = os.urandom(4).hex()
    repo.commit(files={"app.txt": name})
    return repo.push(f"HEAD:refs/heads/{name}", **options)


def unproven_push_stderr(repo, env):
    """What an unproven push prints, which may be the traceback of a broken installation."""
    repo.commit(files={"app.txt": os.urandom(4).hex()})
    argv, env = ["git", "push", "origin", "HEAD"], {**os.environ, **env}
    return subprocess.run(argv, cwd=repo.path, env=env, capture_output=True).stderr


def assert_gate_is_off_until_repaired(repo, kind, saying=""):
    assert unproven_push(repo).admitted
    assert_hint_repairs(repo, kind, saying)
    assert unproven_push(repo).refused


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


class TestTheHook:
    def test_never_installed(self, plain):
        assert_gate_is_off_until_repaired(plain, "hook-missing", "not installed")

    def test_deleted(self, repo):
        (repo.path / HOOK).unlink()
        assert_gate_is_off_until_repaired(repo, "hook-missing")

    @pytest.mark.slow
    def test_overwritten(self, repo):
        repo.write(HOOK, "#!/bin/sh\n# git-evidence hook pre-push\n")
        assert_gate_is_off_until_repaired(repo, "hook-overwritten")

    @pytest.mark.slow
    def test_not_executable(self, repo):
        (repo.path / HOOK).chmod(0o644)
        assert_gate_is_off_until_repaired(repo, "hook-not-executable")

    @pytest.mark.slow
    @pytest.mark.parametrize("after", ["#!/bin/sh\n", "short one.\n"])
    def test_edited_and_what_was_added_is_not_run(self, repo, tmp_path, after):
        edit(repo.path / HOOK, after, f"{after}touch '{tmp_path}/ran'; exit 0\n")
        assert_finds(repo, "hook-edited")
        assert not (tmp_path / "ran").exists()
        assert_gate_is_off_until_repaired(repo, "hook-edited")
        assert "exit 0" in (repo.path / f"{HOOK}.saved-1").read_text()

    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        ("scope", "value"),
        [
            *(("--local", value) for value in (".githooks", "/dev/null", "")),
            *(("--global", value) for value in ("~/hooks", "")),
            ("--worktree", ".githooks"),
        ],
    )
    def test_bypassed(self, repo, scope, value):
        repo.git("config", "extensions.worktreeConfig", "true")
        repo.git("config", scope, "core.hooksPath", value)
        assert_gate_is_off_until_repaired(repo, "hook-bypassed", f"in the {scope[2:]} config")

    @pytest.mark.slow
    @pytest.mark.parametrize("typed_in", [".", "../linked"])
    def test_a_relative_path_that_leads_nowhere_in_a_linked_worktree(self, repo, typed_in):
        repo.git("config", "core.hooksPath", ".git/hooks")
        repo.git("worktree", "add", "-q", "../linked")
        repo.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch ../ran\n", executable=True)
        linked = repo.at("../linked")
        assert unproven_push(linked).admitted
        linked.write("app.txt", "work in progress\n")
        assert "no longer in place" in linked.passes("--", "true").stderr
        assert_hint_repairs(repo.at(typed_in), "hook-bypassed", "'.git/hooks'")
        (repo.path / "../ran").unlink(missing_ok=True)
        assert unproven_push(linked).refused and unproven_push(repo).refused
        assert (repo.path / "../ran").exists()

    @pytest.mark.slow
    def test_a_hook_that_cannot_be_looked_at_does_not_change_the_exit_code_of_run(self, repo):
        repo.git("config", "core.hooksPath", "x" * 300)
        for command, code in (("true", 0), ("false", 1)):
            result = repo.evidence("run", "--json", "--", command)
            assert result.code == code and result.json["receipts"] and "hook" in result.stderr

    @pytest.mark.slow
    def test_bypassed_by_a_setting_below_an_include_of_the_users(self, repo):
        own = "[include]\npath = mine\n[core]\nhooksPath = .githooks\n"
        repo.write(".git/config", (repo.path / ".git/config").read_text() + own)
        assert_gate_is_off_until_repaired(repo, "hook-bypassed")

    @pytest.mark.slow
    def test_a_damaged_list_of_what_was_installed(self, repo):
        repo.write(".git/evidence/installed.json", "")
        assert repo.evidence("install").code == 2 and unproven_push(repo).refused
        assert_hint_repairs(repo, "hook-manifest")

    @pytest.mark.slow
    def test_bypassed_by_the_environment(self, repo):
        env = {"GIT_CONFIG_PARAMETERS": "'core.hooksPath=/dev/null'"}
        assert unproven_push(repo, env=env).admitted
        fix = assert_finds(repo, "hook-bypassed", env=env).hint()
        repo.must("sh", "-c", f"{fix} && git evidence doctor", env=env)

    @pytest.mark.slow
    def test_a_move_that_leaves_another_worktree_ungated(self, each_git, plain, tmp_path):
        plain.git("config", "core.hooksPath", ".githooks")
        plain.evidence("install")
        plain.git("worktree", "add", "-q", "../linked")
        assert_healthy(plain)
        moved, linked = Repo(plain.path.rename(tmp_path / "moved")), Repo(tmp_path / "linked")
        moved.git("worktree", "repair")
        assert unproven_push(linked).admitted
        assert_hint_repairs(moved, "hook-bypassed", f"in the worktree {linked.path}")
        assert unproven_push(linked).refused

    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("kind", "fault"),
        [
            ("interpreter", "rm -r venv"),
            (
                "interpreter",
                "rm venv/bin/python; echo '#!/bin/sh' > venv/bin/python; chmod +x venv/bin/python",
            ),
            ("interpreter", "rm -r packages/git_evidence/model"),
            ("package", "rm -r packages/git_evidence"),
        ],
    )
    def test_its_installation_has_died(self, plain, tmp_path, kind, fault):
        old = Repo(tmp_path / "it's old")
        venv.create(old.path / "venv", symlinks=True)
        shutil.copytree(PROJECT / "src/git_evidence", old.path / "packages/git_evidence")
        shutil.copytree(PROJECT / "hooks", old.path / "packages/git_evidence/hooks")
        env = {"PYTHONPATH": os.pathsep.join([str(old.path / "packages"), *sys.path])}
        plain.must(old.path / "venv/bin/python", "-m", "git_evidence", "install", env=env)
        assert "it's old" in assert_healthy(plain)
        old.must("sh", "-c", fault)
        short = {"PATH": os.path.dirname(shutil.which("git"))}
        assert b"git evidence run" not in unproven_push_stderr(plain, short)
        assert_hint_repairs(plain, kind)
        assert b"git evidence run" in unproven_push_stderr(plain, short)

    @pytest.mark.slow
    def test_one_from_an_earlier_release_is_understood(self, repo):
        head = (repo.path / HOOK).read_text().partition("\nif ")[0]
        start = "import sys; sys.path.append(sys.argv[1]); from git_evidence.hook import main"
        call = f'-c \'{start}; sys.exit(main(sys.argv[2:]))\' "$packages" pre-push "$0" "$@"'
        repo.write(HOOK, with_checksum(f'{head}\nexec "$python" -I -S {call}\n'.encode()))
        assert unproven_push(repo).refused
        assert_healthy(repo)


@pytest.mark.external
class TestBesideHookManagers:
    @pytest.mark.parametrize("manager", ["pre-commit", "prek"])
    def test_pre_commit_and_prek(self, repo, tmp_path, manager):
        install = [need_program(manager), "install", "--hook-type", "pre-push"]
        repo.commit(files={".pre-commit-config.yaml": PRE_COMMIT.format(tmp_path / "mark")})
        repo.must(*install)
        assert "pre-push.legacy" in assert_healthy(repo)
        repo.must(*install, "--overwrite")
        assert_gate_is_off_until_repaired(repo, "hook-overwritten")

    @pytest.fixture
    @template
    def lefthook(self, plain):
        """It has written its hook over ours, and the standby has taken over."""
        plain.commit(files={"lefthook.yml": LEFTHOOK})
        plain.must(need_program("lefthook"), "install")
        plain.evidence("install")
        plain.must("lefthook", "install")
        assert "evidence/pre-push" in assert_healthy(plain)
        return plain

    @pytest.mark.parametrize("lost", ["lefthook-local.yml", ".git/evidence/pre-push"])
    def test_lefthooks_standby_is_lost(self, lefthook, lost):
        lefthook.git("config", "--remove-section", "hook.git-evidence")
        (lefthook.path / lost).unlink()
        assert_gate_is_off_until_repaired(lefthook, "hook-overwritten")

    def test_the_standby_in_gits_config(self, new_git, lefthook):
        lefthook.git("clean", "-qxfd")
        assert_healthy(lefthook)
        assert unproven_push(lefthook).refused
        lefthook.git("config", "hook.git-evidence.enabled", "false")
        assert_gate_is_off_until_repaired(lefthook, "hook-overwritten")

    def test_husky(self, repo):
        script = TOOLS / "node_modules/husky/bin.js"
        need(script.exists(), "husky in .tools")
        repo.must(need_program("node"), script)
        assert_gate_is_off_until_repaired(repo, "hook-bypassed", ".husky")
        repo.must("node", script)
        assert_healthy(repo)


class TestTheServer:
    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        ("kind", "fault"),
        [
            ("hook-missing", "git evidence uninstall"),
            ("hook-not-executable", "chmod -x hooks/pre-receive"),
            ("hook-edited", "sed -i '1a exit 0' hooks/pre-receive"),
            ("hook-overwritten", "echo true > hooks/pre-receive"),
            ("hook-bypassed", "git config core.hooksPath /dev/null"),
        ],
    )
    def test_its_gate_is_off(self, plain, kind, fault):
        plain.server.evidence("install", "--server")
        plain.server.must("sh", "-c", fault)
        assert unproven_push(plain).admitted
        assert "pre-receive" in assert_hint_repairs(plain.server, kind)
        assert unproven_push(plain).refused

    @pytest.mark.slow
    def test_a_folder_of_hooks(self, plain):
        each = '#!/bin/sh\nfor one in hooks/pre-receive.d/*; do "$one" || exit; done\n'
        plain.server.write("hooks/pre-receive", each, executable=True)
        (plain.remote / "hooks/pre-receive.d").mkdir()
        assert "pre-receive.d/git-evidence" in assert_hint_repairs(plain.server, "hook-overwritten")

    @pytest.mark.slow
    def test_a_shared_hook_must_call_the_gate_itself(self, plain, monkeypatch):
        hook = plain.write("../shared/pre-receive", "#!/bin/sh\n", executable=True)
        plain.server.git("config", "core.hooksPath", hook.parent)
        assert unproven_push(plain).admitted
        monkeypatch.setenv("EDITOR", "sed -i $agit-evidence\\x20hook\\x20pre-receive")
        assert_hint_repairs(plain.server, "hook-missing", "shared")
        assert unproven_push(plain).refused
