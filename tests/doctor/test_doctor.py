"""`doctor` finds each fault, its hint mends it, and a healthy repository raises no alarm."""

import json
import os
import re
import shutil
import subprocess
import sys
import venv

import pytest
from harness import (
    NOTES,
    PROJECT,
    SIGNERS,
    SWITCHED,
    TOOLS,
    Key,
    Repo,
    files_in,
    need,
    need_program,
    on_a_terminal,
    sha256,
    wait_for,
)
from manual import runs
from test_hook_managers import PRE_COMMIT
from test_read_only import sandboxed

from git_evidence.model.refspec import written_by
from git_evidence.operations.install.shims import sealed

ARTIFACTS = "refs/evidence/artifacts"
HOOK = ".git/hooks/pre-push"
LEFTHOOK = 'pre-push:\n  commands:\n    nothing: {run: "true"}\n'


def healthy(repo, **options):
    result = repo.evidence("doctor", **options)
    assert result.code == 0 and result.stderr == "", result
    return result.stdout


def finds(repo, *kinds, **options):
    result = repo.evidence("doctor", "--json", **options)
    assert [one["kind"] for one in result.json["problems"]] == list(kinds), result
    assert result.code == 1 and not result.json["healthy"]
    assert result.hint() == result.json["problems"][0]["fix"]
    return result


def mends(repo, kind, saying=""):
    result = finds(repo, kind)
    assert saying in result.json["problems"][0]["cause"], result
    repo.follow(result)
    return healthy(repo)


def mends_each(repo, *kinds):
    """Types each problem's fix, in order."""
    for problem in finds(repo, *kinds).json["problems"]:
        repo.call("sh", "-c", problem["fix"])
    return healthy(repo)


def unproven_push(repo, **options):
    """To a new branch, of a commit that nothing has tested."""
    name = os.urandom(4).hex()
    repo.commit(files={"app.txt": name})
    return repo.push(f"HEAD:refs/heads/{name}", **options)


def pushing(repo, env):
    """What an unproven push prints, which may be the traceback of a broken installation."""
    repo.commit(files={"app.txt": os.urandom(4).hex()})
    argv, env = ["git", "push", "origin", "HEAD"], {**os.environ, **env}
    return subprocess.run(argv, cwd=repo.path, env=env, capture_output=True).stderr


def turns_the_gate_off(repo, kind, saying=""):
    assert unproven_push(repo).admitted
    mends(repo, kind, saying)
    assert unproven_push(repo).refused


def lose(repo, name):
    (repo.path / ".git/objects" / name[:2] / name[2:]).unlink()


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@pytest.fixture
def pushed(repo):
    """With a pass, and its log, on the remote's main."""
    repo.passes("--", "echo", "the log")
    assert repo.push().admitted
    return repo


@runs("doctor.md", session="git evidence doctor")
def test_the_manuals_example(repo, session):
    repo.policy(tests=["true"])
    repo.git("config", "core.hooksPath", ".husky/_")
    repo.passes()
    assert repo.push().admitted
    session.type(repo)


class TestHealthy:
    def test_it_lists_what_it_looked_at_and_changes_nothing(self, pushed, tmp_path):
        pushed.write("folder/new.txt", "work in progress")
        pushed.passes("--", "true")
        before = files_in(tmp_path)
        *areas, last = healthy(pushed.at("folder")).splitlines()
        document = pushed.evidence("doctor", "--json").json
        assert files_in(tmp_path) == before
        assert [line.split()[:2] for line in areas] == [
            [a["name"], "ok"] for a in document["areas"]
        ]
        assert len(areas) == 9 and last == "found no problem"
        assert document["healthy"] and document["problems"] == []

    def test_a_fresh_clone_a_linked_worktree_and_an_unpushed_commit(self, each_git, pushed):
        healthy(pushed.teammate("fresh", "--depth=1"))
        pushed.git("worktree", "add", "-q", "../linked")
        linked = pushed.at("../linked")
        linked.commit(files={"app.txt": "not pushed\n"})
        linked.passes("--", "true")
        healthy(linked)
        shutil.rmtree(linked.path)
        healthy(pushed)
        healthy(pushed.at(".git"))

    def test_no_commit_and_no_remote(self, tmp_path):
        empty = Repo.create(tmp_path / "empty")
        empty.git("remote", "remove", "origin")
        empty.evidence("install")
        empty.passes("--", "true")
        assert "no remote" in healthy(empty)

    @pytest.mark.parametrize(
        ("each_git", "form"),
        [
            ("system git", "--object-format=sha256"),
            ("new git", "--object-format=sha256"),
            ("new git", "--ref-format=reftable"),
        ],
        indirect=["each_git"],
    )
    def test_other_formats(self, each_git, tmp_path, form):
        repo = Repo.create(tmp_path / "other", form)
        repo.evidence("install")
        repo.policy(tests=["echo", "log"])
        repo.passes()
        repo.push_ungated()
        mends(repo, "unpublished")

    def test_a_bare_clone_with_worktrees_is_no_server(self, each_git, pushed):
        bare = pushed.clone("--bare", name="home.git")
        bare.git("worktree", "add", "-q", "../work")
        mends(bare, "hook-missing")
        assert "pre-push" in healthy(bare.at("../work"))

    def test_outside_a_repository_it_cannot_look(self, tmp_path):
        assert Repo(tmp_path).evidence("doctor").code == 2


class TestTheHook:
    def test_never_installed(self, plain):
        turns_the_gate_off(plain, "hook-missing", "not installed")

    def test_deleted(self, repo):
        (repo.path / HOOK).unlink()
        turns_the_gate_off(repo, "hook-missing")

    def test_overwritten(self, repo):
        repo.write(HOOK, "#!/bin/sh\n# git-evidence hook pre-push\n")
        turns_the_gate_off(repo, "hook-overwritten")

    def test_not_executable(self, repo):
        (repo.path / HOOK).chmod(0o644)
        turns_the_gate_off(repo, "hook-not-executable")

    @pytest.mark.parametrize("after", ["#!/bin/sh\n", "short one.\n"])
    def test_edited_and_what_was_added_is_not_run(self, repo, tmp_path, after):
        edit(repo.path / HOOK, after, f"{after}touch '{tmp_path}/ran'; exit 0\n")
        finds(repo, "hook-edited")
        assert not (tmp_path / "ran").exists()
        turns_the_gate_off(repo, "hook-edited")
        assert "exit 0" in (repo.path / f"{HOOK}.saved-1").read_text()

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
        turns_the_gate_off(repo, "hook-bypassed", f"in the {scope[2:]} config")

    @pytest.mark.parametrize("typed_in", [".", "../linked"])
    def test_a_relative_path_that_leads_nowhere_in_a_linked_worktree(self, repo, typed_in):
        repo.git("config", "core.hooksPath", ".git/hooks")
        repo.git("worktree", "add", "-q", "../linked")
        repo.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch ../ran\n", executable=True)
        linked = repo.at("../linked")
        assert unproven_push(linked).admitted
        linked.write("app.txt", "work in progress\n")
        assert "no longer in place" in linked.passes("--", "true").stderr
        mends(repo.at(typed_in), "hook-bypassed", "'.git/hooks'")
        (repo.path / "../ran").unlink(missing_ok=True)
        assert unproven_push(linked).refused and unproven_push(repo).refused
        assert (repo.path / "../ran").exists()

    def test_a_hook_that_cannot_be_looked_at_does_not_change_the_exit_code_of_run(self, repo):
        repo.git("config", "core.hooksPath", "x" * 300)
        for command, code in (("true", 0), ("false", 1)):
            result = repo.evidence("run", "--json", "--", command)
            assert result.code == code and result.json["receipts"] and "hook" in result.stderr

    def test_bypassed_by_a_setting_below_an_include_of_the_users(self, repo):
        own = "[include]\npath = mine\n[core]\nhooksPath = .githooks\n"
        repo.write(".git/config", (repo.path / ".git/config").read_text() + own)
        turns_the_gate_off(repo, "hook-bypassed")

    def test_a_damaged_list_of_what_was_installed(self, repo):
        repo.write(".git/evidence/installed.json", "")
        assert repo.evidence("install").code == 2 and unproven_push(repo).refused
        mends(repo, "hook-manifest")

    def test_bypassed_by_the_environment(self, repo):
        env = {"GIT_CONFIG_PARAMETERS": "'core.hooksPath=/dev/null'"}
        assert unproven_push(repo, env=env).admitted
        fix = finds(repo, "hook-bypassed", env=env).hint()
        repo.must("sh", "-c", f"{fix} && git evidence doctor", env=env)

    def test_a_move_that_leaves_another_worktree_ungated(self, each_git, plain, tmp_path):
        plain.git("config", "core.hooksPath", ".githooks")
        plain.evidence("install")
        plain.git("worktree", "add", "-q", "../linked")
        healthy(plain)
        moved, linked = Repo(plain.path.rename(tmp_path / "moved")), Repo(tmp_path / "linked")
        moved.git("worktree", "repair")
        assert unproven_push(linked).admitted
        mends(moved, "hook-bypassed", f"in the worktree {linked.path}")
        assert unproven_push(linked).refused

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
        assert "it's old" in healthy(plain)
        old.must("sh", "-c", fault)
        short = {"PATH": os.path.dirname(shutil.which("git"))}
        assert b"git evidence run" not in pushing(plain, short)
        mends(plain, kind)
        assert b"git evidence run" in pushing(plain, short)

    def test_one_from_an_earlier_release_is_understood(self, repo):
        head = (repo.path / HOOK).read_text().partition("\nif ")[0]
        start = "import sys; sys.path.append(sys.argv[1]); from git_evidence.hook import main"
        call = f'-c \'{start}; sys.exit(main(sys.argv[2:]))\' "$packages" pre-push "$0" "$@"'
        repo.write(HOOK, sealed(f'{head}\nexec "$python" -I -S {call}\n'.encode()))
        assert unproven_push(repo).refused
        healthy(repo)


class TestBesideHookManagers:
    @pytest.mark.parametrize("manager", ["pre-commit", "prek"])
    def test_pre_commit_and_prek(self, repo, tmp_path, manager):
        install = [need_program(manager), "install", "--hook-type", "pre-push"]
        repo.commit(files={".pre-commit-config.yaml": PRE_COMMIT.format(tmp_path / "mark")})
        repo.must(*install)
        assert "pre-push.legacy" in healthy(repo)
        repo.must(*install, "--overwrite")
        turns_the_gate_off(repo, "hook-overwritten")

    @pytest.fixture
    def lefthook(self, plain):
        """It has written its hook over ours, and the standby has taken over."""
        plain.commit(files={"lefthook.yml": LEFTHOOK})
        plain.must(need_program("lefthook"), "install")
        plain.evidence("install")
        plain.must("lefthook", "install")
        assert "evidence/pre-push" in healthy(plain)
        return plain

    @pytest.mark.parametrize("lost", ["lefthook-local.yml", ".git/evidence/pre-push"])
    def test_lefthooks_standby_is_lost(self, lefthook, lost):
        lefthook.git("config", "--remove-section", "hook.git-evidence")
        (lefthook.path / lost).unlink()
        turns_the_gate_off(lefthook, "hook-overwritten")

    def test_the_standby_in_gits_config(self, new_git, lefthook):
        lefthook.git("clean", "-qxfd")
        healthy(lefthook)
        assert unproven_push(lefthook).refused
        lefthook.git("config", "hook.git-evidence.enabled", "false")
        turns_the_gate_off(lefthook, "hook-overwritten")

    def test_husky(self, repo):
        script = TOOLS / "node_modules/husky/bin.js"
        need(script.exists(), "husky in .tools")
        repo.must(need_program("node"), script)
        turns_the_gate_off(repo, "hook-bypassed", ".husky")
        repo.must("node", script)
        healthy(repo)


class TestTheServer:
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
        assert "pre-receive" in mends(plain.server, kind)
        assert unproven_push(plain).refused

    def test_a_folder_of_hooks(self, plain):
        each = '#!/bin/sh\nfor one in hooks/pre-receive.d/*; do "$one" || exit; done\n'
        plain.server.write("hooks/pre-receive", each, executable=True)
        (plain.remote / "hooks/pre-receive.d").mkdir()
        assert "pre-receive.d/git-evidence" in mends(plain.server, "hook-overwritten")

    def test_a_shared_hook_must_call_the_gate_itself(self, plain, monkeypatch):
        hook = plain.write("../shared/pre-receive", "#!/bin/sh\n", executable=True)
        plain.server.git("config", "core.hooksPath", hook.parent)
        assert unproven_push(plain).admitted
        monkeypatch.setenv("EDITOR", "sed -i $agit-evidence\\x20hook\\x20pre-receive")
        mends(plain.server, "hook-missing", "shared")
        assert unproven_push(plain).refused


class TestRefspecs:
    @pytest.mark.parametrize(
        ("scope", "refspec"),
        [
            ("--local", f"+{NOTES}:{NOTES}"),
            ("--global", "+refs/notes/*:refs/notes/*"),
            ("--local", "+refs/*:refs/*"),
        ],
    )
    def test_a_fetch_would_overwrite_the_notes(self, each_git, pushed, scope, refspec):
        pushed.git("checkout", "-q", "--detach")
        pushed.git("config", scope, "--add", "remote.origin.fetch", refspec)

        def a_fetch_loses_a_receipt():
            pushed.write("app.txt", os.urandom(4).hex())
            pushed.passes("--", "true")
            pushed.git("fetch", "--prune")
            return pushed.evidence("status").code == 1

        assert a_fetch_loses_a_receipt()
        result = pushed.evidence("doctor", "--json")
        assert refspec in result.json["problems"][0]["cause"]
        mends_each(pushed, "refspec-fetch", "overwritten")
        assert pushed.evidence("status").code == 0
        assert not a_fetch_loses_a_receipt() and pushed.git("for-each-ref", ARTIFACTS)

    @pytest.mark.parametrize(
        ("kind", "key", "value"),
        [
            ("refspec-push", "push", "notes/evidence"),
            ("refspec-push", "push", "+refs/*:refs/*"),
            ("refspec-mirror", "mirror", "true"),
        ],
    )
    def test_a_push_would_send_work_in_progress(self, pushed, kind, key, value):
        pushed.git("config", "push.default", "current")
        pushed.git("config", f"remote.origin.{key}", value)

        def a_push_sends_it():
            pushed.write("app.txt", os.urandom(4).hex())
            tree = pushed.receipt("--", "true")["tree"]
            pushed.git("push")
            return any(tree in line for line in pushed.server.lines())

        assert a_push_sends_it()
        mends(pushed, kind)
        assert not a_push_sends_it()

    @pytest.mark.parametrize(
        ("refspecs", "is_harmless"),
        [
            ("+refs/notes/*:refs/notes/origin/*", True),
            ("+refs/notes/evidence:refs/notes/theirs", True),
            ("refs/notes/evidence", True),
            ("+refs/notes/*:refs/notes/* ^refs/notes/ev*", True),
            ("+refs/theirs/*:refs/notes/* ^refs/theirs/evidence", True),
            ("+refs/theirs/*:refs/notes/* ^refs/notes/evidence", False),
            ("+refs/*:refs/* ^refs/notes/evidence", False),
            ("refs/*/evidence:refs/*/evidence", False),
            ("main:refs/evidence/remotes/1f/evidence", False),
        ],
    )
    def test_only_where_a_fetch_writes_matters(self, refspecs, is_harmless):
        first, *_ = each = refspecs.split()
        assert (written_by(first, each, pushes=False) == []) == is_harmless


class TestPublishing:
    def test_evidence_that_came_after_the_push(self, pushed):
        pushed.evidence("run", "--", "false")
        mate = pushed.teammate("mate")
        assert mate.verify("HEAD", "--fetch") == 0
        mends(pushed, "unpublished", "1 record")
        assert mate.verify("HEAD", "--fetch") == 1

    @pytest.mark.parametrize(("hint", "verdict"), [(0, 0), (1, 1)])
    def test_turned_off_it_takes_a_sync_or_a_setting(self, pushed, hint, verdict):
        pushed.git("config", "evidence.publish", "false")
        assert "remark   evidence.publish is false" in healthy(pushed)
        pushed.commit(files={"app.txt": "more\n"})
        pushed.passes("--", "true")
        assert pushed.push().admitted
        pushed.follow(finds(pushed, "unpublished"), hint)
        healthy(pushed)
        assert pushed.clone().verify("HEAD", "--fetch") == verdict

    @pytest.mark.parametrize("loss", [("-d", NOTES), (NOTES, f"{NOTES}~")])
    def test_the_remotes_notes_were_deleted_or_rewound(self, pushed, loss):
        pushed.commit(files={"app.txt": "more\n"})
        pushed.passes("--", "true")
        assert pushed.push().admitted
        pushed.server.git("update-ref", *loss)
        mends(pushed, "unpublished")
        assert pushed.clone().verify("HEAD", "--fetch") == 0

    def test_what_a_teammate_has_published_since_is_no_alarm(self, pushed):
        mate = pushed.teammate("mate")
        mate.passes("--", "true")
        mate.sync()
        assert "not fetched" in healthy(pushed)

    def test_a_branch_that_the_remote_has_deleted_is_no_alarm(self, pushed):
        pushed.commit(files={"app.txt": "topic\n"})
        pushed.passes("--", "true")
        pushed.push_ungated("HEAD:refs/heads/topic")
        finds(pushed, "unpublished")
        pushed.server.git("branch", "-D", "topic")
        healthy(pushed)

    def test_a_remote_that_is_away_is_taken_as_last_seen(self, pushed, tmp_path):
        pushed.remote.rename(tmp_path / "away")
        assert "remark   origin did not answer" in healthy(pushed)
        pushed.passes("--", "true")
        finds(pushed, "unpublished")


class TestSigning:
    def counts(self, repo):
        repo.commit(files={"app.txt": os.urandom(4).hex()})
        repo.passes()
        return repo.states() == {"tests": "pass"}

    @pytest.fixture
    def own_key(self, signed, keys, tmp_path):
        """The listed key, in ~/.ssh."""
        (folder := tmp_path / "home/.ssh").mkdir()
        for suffix in ("", ".pub"):
            shutil.copy(f"{keys.dev.path}{suffix}", folder / f"id_ed25519{suffix}")
        signed.git("config", "user.signingKey", folder / "id_ed25519")
        return folder / "id_ed25519"

    @pytest.mark.parametrize(
        "fault",
        [
            "git config --unset user.signingKey",
            "git config user.signingKey 3AA5C34371567BD2",
            "git config user.signingKey app.txt",
            "git config --global gpg.ssh.program /no/such/program",
            "chmod 644 ~/.ssh/id_ed25519",
        ],
    )
    def test_a_key_that_cannot_sign(self, signed, own_key, fault):
        signed.must("sh", "-c", fault)
        signed.write("app.txt", "work in progress\n")
        assert "cannot" in signed.passes().stderr
        assert "as dev@example.com" in mends(signed, "key-unusable")
        assert self.counts(signed)

    def test_a_passphrase_is_never_asked_for(self, signed, own_key, tmp_path, monkeypatch):
        signed.must("ssh-keygen", "-qpf", own_key, "-P", "", "-N", "open sesame")
        assert not self.counts(signed)
        shown = on_a_terminal(signed, "doctor")
        assert "ssh-add" in shown and "Enter passphrase" not in shown
        typist = signed.write("../typist", "#!/bin/sh\necho open sesame\n", executable=True)
        monkeypatch.setenv("SSH_ASKPASS", str(typist))
        monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
        monkeypatch.setenv("SSH_AUTH_SOCK", str(socket := tmp_path / "s"))
        with subprocess.Popen(["ssh-agent", "-Da", socket], stdout=subprocess.DEVNULL) as agent:
            try:
                wait_for(socket.exists)
                mends(signed, "key-unusable", "passphrase")
                monkeypatch.delenv("SSH_ASKPASS_REQUIRE")
                assert self.counts(signed)
            finally:
                agent.terminate()

    def test_a_key_that_the_signers_do_not_list(self, signed, tmp_path):
        signed.signs_with(key := Key(tmp_path, "new", "ecdsa"))
        assert not self.counts(signed)
        assert "once the default branch's" in mends(signed, "key-unlisted")
        assert key.public.rpartition(" ")[0] in (signed.path / SIGNERS).read_text()

    def test_a_key_that_was_revoked_since_the_branch_began(self, signed, keys, tmp_path):
        signed.git("branch", "old")
        signed.commit(files={SIGNERS: f"{keys.lead}{keys.ci}"})
        signed.push_ungated()
        signed.git("checkout", "-q", "old")
        (tmp_path / "home/.ssh").mkdir()
        for suffix in ("", ".pub"):
            shutil.copy(f"{keys.lead.path}{suffix}", tmp_path / "home/.ssh")
        assert "as lead@example.com" in mends(signed, "key-revoked")

    def test_with_no_key_at_all_one_is_made(self, repo, monkeypatch):
        repo.git("config", "evidence.sign", "true")
        monkeypatch.setenv("SSH_ASKPASS", "true")  # it answers with an empty passphrase
        monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
        assert "the key signs" in mends(repo, "key-unusable", "no signing key")

    def test_signing_that_is_off_needs_no_key(self, signed):
        signed.git("config", "evidence.sign", "false")
        signed.git("config", "--unset", "user.signingKey")
        assert "remark   the policy has signers" in healthy(signed)

    def test_with_signers_a_key_must_work_though_signing_is_by_hand(self, signed, own_key):
        signed.git("config", "--unset", "evidence.sign")
        signed.git("config", "user.signingKey", "/nokey")
        assert not self.counts(signed) and signed.evidence("sign").code == 2
        mends(signed, "key-unusable", "/nokey")
        assert signed.evidence("sign").code == 0 and signed.states() == {"tests": "pass"}
        signed.must("ssh-keygen", "-qpf", own_key, "-P", "", "-N", "open sesame")
        healthy(signed)

    def test_without_signers_a_key_for_commits_is_no_concern(self, repo):
        repo.git("config", "user.signingKey", "3AA5C34371567BD2")
        healthy(repo)


class TestWhatIsStored:
    def test_an_unreadable_line_that_is_only_here(self, pushed):
        before = pushed.note("HEAD^{tree}")
        pushed.add_note('{"v":1,"kind":"run","result":"fa')
        mends(pushed, "unreadable", "1 unreadable line")
        assert pushed.note("HEAD^{tree}") == before

    def test_published_lines_can_be_accepted_and_the_next_one_is_found_again(self, pushed):
        for number in (1, 2):
            pushed.add_note(json.dumps({"v": 2, "number": number}))
            pushed.sync()
            shown = mends(pushed, "unreadable-published", f"{number} unreadable line")
            assert f"remark   the notes hold {number} unreadable" in shown

    def damage(self, repo, how):
        digest = sha256("the log\n")
        path = f"{digest[:2]}/{digest[2:4]}/{digest[4:]}"
        blob = repo.git("rev-parse", f"{ARTIFACTS}:{path}")
        loose = repo.path / ".git/objects" / blob[:2] / blob[2:]
        if how == "replaced":
            commit = f"commit {ARTIFACTS}\ncommitter T <t@example.com> 0 +0000\ndata 0\n"
            change = f"from {ARTIFACTS}^0\nM 644 inline {path}\ndata 6\nother\n"
            repo.git("fast-import", "--quiet", stdin=(commit + change).encode())
        else:
            loose.unlink()
        if how == "corrupt":
            loose.write_bytes(b"not what git wrote")

    @pytest.mark.parametrize(
        ("how", "again"),
        [
            ("replaced", ["sync", "--artifacts"]),
            ("replaced", ["run", "--", "echo", "the log"]),
            ("missing", ["sync", "--artifacts"]),
            ("missing", ["run", "--", "echo", "the log"]),
            ("corrupt", ["run", "--", "echo", "the log"]),
        ],
    )
    def test_a_damaged_artifact_is_dropped_and_can_be_had_again(self, pushed, how, again):
        receipt = pushed.show()["receipts"][0]["id"]
        pushed.sync("--artifacts")
        self.damage(pushed, how)
        assert pushed.evidence("cat", receipt).code == 2
        mends(pushed, "artifact", sha256("the log\n")[:12])
        pushed.must("git", "evidence", *again)
        assert pushed.evidence("cat", receipt).stdout == "the log\n"

    def test_what_it_cannot_read_hides_nothing_else(self, pushed):
        lose(pushed, pushed.git("rev-parse", f"{NOTES}^{{tree}}"))
        result = pushed.evidence("doctor", "--json")
        states = {area["name"]: area["state"] for area in result.json["areas"]}
        assert (result.code, states["notes"], states["artifacts"]) == (2, "unknown", "ok")
        pushed.git("config", "evidence.colour", "\x1b[2J")
        (pushed.path / HOOK).unlink()
        assert "could not look" in finds(pushed, "hook-missing", "setting-unknown").stderr


class TestLostRecords:
    def a_fetch_onto_the_notes(self, repo):
        repo.git("fetch", "origin", "+refs/notes/*:refs/notes/*")

    @pytest.mark.parametrize("was_pruned", [False, True])
    def test_a_failure_that_a_fetch_overwrote_counts_again(self, each_git, pushed, was_pruned):
        pushed.commit(files={"app.txt": "more\n"})
        pushed.evidence("run", "--", "false")
        if was_pruned:
            pushed.must("git", "evidence", "prune")
        self.a_fetch_onto_the_notes(pushed)
        pushed.passes("--", "true")
        assert len(pushed.show()["receipts"]) == 1
        mends(pushed, "overwritten", "1 record")
        assert len(pushed.show()["receipts"]) == 2

    def test_with_reftable(self, new_git, tmp_path):
        repo = Repo.create(tmp_path / "other", "--ref-format=reftable")
        repo.evidence("install")
        for text in ("one", "two"):
            repo.commit(files={"app.txt": text})
            repo.passes("--", "true")
        repo.git("update-ref", NOTES, f"{NOTES}~")
        mends(repo, "overwritten")
        assert repo.verify("HEAD") == 0

    @pytest.mark.parametrize(("hint", "verdict"), [(0, 0), (1, 1)])
    def test_what_a_rewind_took_comes_back_or_is_given_up(self, pushed, hint, verdict):
        pushed.commit(files={"app.txt": "more\n"})
        pushed.passes("--", "true")
        pushed.git("update-ref", NOTES, f"{NOTES}~")
        pushed.follow(finds(pushed, "overwritten"), hint)
        healthy(pushed)
        assert pushed.verify("HEAD") == verdict

    def test_a_forced_fetch_that_lost_nothing_is_no_alarm(self, pushed):
        self.a_fetch_onto_the_notes(pushed)
        assert "forced-update" in pushed.git("reflog", NOTES)
        healthy(pushed)

    def test_a_missing_note_that_was_published_is_fetched_again(self, each_git, pushed):
        lose(pushed, pushed.git("notes", "--ref=evidence", "list", "HEAD"))
        assert pushed.verify("HEAD") == 2
        pushed.evidence("doctor", "--recover")
        mends(pushed, "note-missing", "origin has a copy")
        assert pushed.verify("HEAD") == 0

    def test_an_emptied_note_is_set_aside_and_fetched_again(self, pushed):
        blob = pushed.git("notes", "--ref=evidence", "list", "HEAD")
        lose(pushed, blob)
        pushed.write(f".git/objects/{blob[:2]}/{blob[2:]}", "")
        pushed.evidence("doctor", "--recover")
        pushed.follow(finds(pushed, "note-corrupt"))
        mends(pushed, "note-missing", "origin has a copy")
        assert pushed.verify("HEAD") == 0

    def test_git_notes_prune_hides_no_failure_from_it(self, repo, switch):
        repo.write("src.txt", "")
        repo.policy(tests={"run": SWITCHED, "inputs": ["src.txt"]})
        repo.passes()
        repo.commit(files={"other.txt": ""})
        switch.touch()
        repo.evidence("run", "--force")
        repo.git("gc", "-q", "--prune=now")
        repo.git("notes", "--ref=evidence", "prune")
        mends(repo, "overwritten", "out of the notes")
        assert repo.verify("HEAD~") == 1
        repo.git("notes", "--ref=evidence", "remove", "HEAD")  # and that is meant
        healthy(repo)

    @pytest.mark.parametrize("earlier", [0, 1])
    def test_of_one_that_was_not_its_earlier_versions_are_kept(self, pushed, earlier):
        pushed.commit(files={"app.txt": "more\n"})
        for command in ["false"] * earlier + ["true"]:
            pushed.evidence("run", "--", command)
        lose(pushed, pushed.git("notes", "--ref=evidence", "list", "HEAD"))
        mends(pushed, "note-missing", "no remote")
        assert [one["result"] for one in pushed.show()["receipts"]] == ["fail"] * earlier
        pushed.git("gc", "-q")
        pushed.passes("--", "true")
        assert pushed.push().refused == bool(earlier)


class TestFiling:
    def test_a_stale_lock_and_the_receipt_that_waits_behind_it(self, repo):
        lock = repo.write(f".git/{NOTES}.lock", "")
        assert "the receipt is kept" in repo.evidence("run", "--", "true").stderr
        mends(repo, "lock", f"{NOTES}.lock")
        assert not lock.exists() and len(repo.lines()) == 1

    def test_a_lock_that_goes_by_itself_is_no_alarm(self, repo):
        lock = repo.write(f".git/{ARTIFACTS}.lock", "")
        with repo.start("doctor") as doctor:
            assert any(line.startswith(b"signing") for line in doctor.stdout)
            lock.unlink()
            assert doctor.wait() == 0

    def test_a_stale_lock_and_a_broken_ref_with_reftable(self, new_git, tmp_path):
        repo = Repo.create(tmp_path / "other", "--ref-format=reftable")
        repo.evidence("install")
        os.utime(repo.write(".git/reftable/tables.list.lock", ""), (0, 0))
        mends(repo, "lock")
        repo.commit(files={"app.txt": "one"})
        repo.passes("--", "true")
        repo.git("update-ref", NOTES, "HEAD:app.txt")
        mends(repo, "ref-broken")
        assert repo.verify("HEAD") == 0

    @pytest.mark.parametrize("content", ["", "1" * 40])
    def test_a_broken_notes_ref_goes_back_to_its_last_good_state(self, pushed, content):
        pushed.write(f".git/{NOTES}", content)
        assert pushed.verify("HEAD") != 0
        mends(pushed, "ref-broken", NOTES)
        assert pushed.verify("HEAD") == 0

    def test_a_broken_ref_with_no_log_starts_anew(self, pushed):
        pushed.write(f".git/{ARTIFACTS}", "\0" * 41)
        mends(pushed, "ref-broken", ARTIFACTS)
        receipt = pushed.receipt("--", "echo", "again")
        assert pushed.evidence("cat", receipt["id"]).stdout == "again\n"

    def test_a_journal_that_cannot_be_read(self, repo):
        repo.write(".git/evidence/running/folder/file", "")
        assert repo.evidence("status").code == 2
        mends(repo, "journal")
        assert repo.evidence("status").code == 1

    @pytest.mark.parametrize("is_tracked", [False, True])
    def test_an_outbox_that_is_not_ours(self, repo, is_tracked):
        repo.write(".evidence-outbox/refs/notes/evidence", "0" * 40)
        if is_tracked:
            repo.commit()
        mends(repo, "outbox-foreign")

    def test_an_outbox_that_cannot_be_filed(self, repo):
        repo.write(".evidence-outbox/refs/notes/evidence", "cut sh")
        (repo.path / ".evidence-outbox/made-here").mkdir()
        assert repo.evidence("show").code == 2
        mends(repo, "outbox", "damaged")

    def test_an_outbox_that_waits_is_filed_once_that_is_possible(self, repo):
        assert sandboxed(repo, "run", "--", "true").code == 0
        inside = sandboxed(repo, "doctor")
        assert inside.code == 0 and "read-only" in inside.stdout and not repo.lines()
        healthy(repo)
        assert len(repo.lines()) == 1


class TestSettingsAndThePolicy:
    def test_a_mistyped_setting_shows_what_it_was_meant_to_hide(self, repo):
        repo.git("config", "--global", "evidence.identiy", "hidden")
        assert repo.receipt("--", "true")["host"]["user"]
        mends(repo, "setting-unknown", "evidence.identity")
        assert repo.receipt("--", "true")["host"]["user"] is None

    @pytest.mark.parametrize(
        "name", ["publish", "sign", "hostClass", "knownUnreadable", "knownUnpublished", "limitMiB"]
    )
    def test_an_invalid_setting(self, repo, name):
        repo.git("config", "--global", f"evidence.{name}", "nope")
        repo.follow(finds(repo, "setting-invalid"))
        assert "setting-invalid" not in repo.evidence("doctor", "--json").stdout

    def test_the_limit_is_a_known_setting(self, repo):
        repo.git("config", "evidence.limitMiB", "1")
        assert "means nothing" not in repo.passes("--", "true").stderr
        healthy(repo)

    @pytest.mark.parametrize("last", ["timout = 1", 'inputs = ["nothing"]', "[gate"])
    def test_a_policy_that_cannot_be_read(self, repo, monkeypatch, last):
        repo.commit(files={".evidence.toml": f'[checks.tests]\nrun = "true"\n{last}\n', "a/b": ""})
        assert repo.evidence("run").code == 2
        monkeypatch.setenv("EDITOR", "sed -i $d")
        assert "HEAD has a broken one" in mends(repo.at("a"), "policy")
        repo.passes()

    def test_an_ignored_policy(self, repo):
        repo.commit(
            files={".gitignore": ".*.toml\n", ".evidence.toml": '[checks.t]\nrun = "false"'}
        )
        mends(repo, "policy-ignored")

    def test_a_gate_that_only_warns_is_a_remark(self, repo):
        repo.policy({"mode": "warn"}, tests=["true"])
        assert re.search(r"remark +gate.mode", healthy(repo))
