"""`doctor` finds what keeps a signature from being made or from counting."""

import os
import shutil
import subprocess

import pytest
from harness import (
    SIGNERS,
    Key,
    need_program,
    on_a_terminal,
    wait_for,
)
from harness.doctor import assert_healthy, assert_hint_repairs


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
        assert "as dev@example.com" in assert_hint_repairs(signed, "key-unusable")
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
                assert_hint_repairs(signed, "key-unusable", "passphrase")
                monkeypatch.delenv("SSH_ASKPASS_REQUIRE")
                assert self.counts(signed)
            finally:
                agent.terminate()

    def test_a_key_that_the_signers_do_not_list(self, signed, tmp_path):
        signed.signs_with(key := Key(tmp_path, "new", "ecdsa"))
        assert not self.counts(signed)
        assert "once the default branch's" in assert_hint_repairs(signed, "key-unlisted")
        assert key.public.rpartition(" ")[0] in (signed.path / SIGNERS).read_text()

    def test_a_key_that_was_revoked_since_the_branch_began(self, signed, keys, tmp_path):
        signed.git("branch", "old")
        signed.commit(files={SIGNERS: f"{keys.lead}{keys.ci}"})
        signed.push_ungated()
        signed.git("checkout", "-q", "old")
        (tmp_path / "home/.ssh").mkdir()
        for suffix in ("", ".pub"):
            shutil.copy(f"{keys.lead.path}{suffix}", tmp_path / "home/.ssh")
        assert "as lead@example.com" in assert_hint_repairs(signed, "key-revoked")

    @pytest.mark.external
    def test_with_no_key_at_all_one_is_made(self, repo, monkeypatch):
        need_program("ssh-keygen")
        repo.git("config", "evidence.sign", "true")
        monkeypatch.setenv("SSH_ASKPASS", "true")  # it answers with an empty passphrase
        monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
        assert "the key signs" in assert_hint_repairs(repo, "key-unusable", "no signing key")

    def test_signing_that_is_off_needs_no_key(self, signed):
        signed.git("config", "evidence.sign", "false")
        signed.git("config", "--unset", "user.signingKey")
        assert "remark   the policy has signers" in assert_healthy(signed)

    def test_with_signers_a_key_must_work_though_signing_is_by_hand(self, signed, own_key):
        signed.git("config", "--unset", "evidence.sign")
        signed.git("config", "user.signingKey", "/nokey")
        assert not self.counts(signed) and signed.evidence("sign").code == 2
        assert_hint_repairs(signed, "key-unusable", "/nokey")
        assert signed.evidence("sign").code == 0 and signed.states() == {"tests": "pass"}
        signed.must("ssh-keygen", "-qpf", own_key, "-P", "", "-N", "open sesame")
        assert_healthy(signed)

    def test_without_signers_a_key_for_commits_is_no_concern(self, repo):
        repo.git("config", "user.signingKey", "3AA5C34371567BD2")
        assert_healthy(repo)
