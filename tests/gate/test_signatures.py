"""Signatures, with real keys and ssh-keygen, and the witnesses that rest on them."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import NOTES, SIGNERS, SWITCHED, Key, Repo, template, wait_for

from git_evidence.model.policy_file import PolicyError
from git_evidence.model.signers import parse_signers


@pytest.fixture
@template
def changed(signed):
    signed.git("switch", "-qc", "topic")
    signed.commit(files={"app.txt": "two\n"})
    return signed


def records(repo, kind):
    return [
        record for line in repo.note().splitlines() if (record := json.loads(line))["kind"] == kind
    ]


def test_show_says_who_signed_and_plain_ssh_keygen_agrees(signed, keys):
    assert f"signed by {keys.dev.name}" in signed.evidence("show").stdout
    assert signed.show()["checks"][0]["signed_by"] == [keys.dev.name]
    line, signature = signed.note().splitlines()
    assert json.loads(signature)["record"] == hashlib.sha256(line.encode()).hexdigest()
    path = signed.write("../signature", json.loads(signature)["signature"])
    options = ["-n", "git-evidence", "-f", SIGNERS, "-I", keys.dev.name, "-s", path]
    signed.must("ssh-keygen", "-Y", "verify", *options, stdin=line.encode())


@pytest.mark.parametrize(
    ("forgery", "why"),
    [
        ("by hand", "not signed"),
        ("altered", "or altered"),
        ("altered, with the signature pointed at it", "does not fit"),
        ("another key", "does not allow"),
        ("another namespace", "does not fit"),
    ],
)
def test_a_forged_pass_is_untrusted(changed, keys, enforcer, switch, forgery, why):
    switch.touch()
    changed.evidence("run")
    (failure,), (signature,) = records(changed, "run"), records(changed, "signature")
    changed.git("update-ref", "-d", NOTES)
    line = json.dumps(failure | {"result": "pass", "exit_code": 0}, separators=(",", ":"))
    if forgery != "altered":
        signature["record"] = hashlib.sha256(line.encode()).hexdigest()
    if "another" in forgery:
        key, namespace = (keys.stranger, "git-evidence") if "key" in forgery else (keys.dev, "git")
        signing = ("ssh-keygen", "-Y", "sign", "-n", namespace, "-f", key.path)
        signature["signature"] = changed.must(*signing, stdin=line.encode()).stdout
    changed.add_note(line if forgery == "by hand" else f"{line}\n{json.dumps(signature)}")
    push = enforcer(changed)
    assert push.refused and "untrusted" in push.stderr and why in push.stderr
    assert changed.states() == {"tests": "untrusted"}
    assert "1 record made elsewhere" in changed.must("git-evidence", "sign").stdout
    assert enforcer(changed).refused


def test_ones_own_records_can_be_signed_later_failures_included(changed, keys, switch):
    changed.signs_with(keys.dev, always=False)
    switch.touch()
    changed.evidence("run")
    switch.unlink()
    assert changed.passes().hint() == "git evidence sign"
    push = changed.push()
    assert push.refused
    changed.follow(push)
    assert changed.states() == {"tests": "flaky"} and changed.push().admitted
    assert changed.evidence("sign", "--json").json == {"signatures": []}


def test_the_hint_to_run_includes_signing_where_runs_are_not_signed(changed, keys):
    changed.signs_with(keys.dev, always=False)
    changed.follow(changed.push())
    assert changed.push().admitted


def test_a_signature_on_work_in_progress_stays_local(changed):
    changed.passes()
    shared = changed.lines()
    changed.write("app.txt", "three\n")
    changed.passes()
    assert changed.push().admitted and changed.server.lines() == shared


def test_an_untrusted_pass_neither_supersedes_nor_keeps_a_trusted_one_from_it(
    changed, keys, switch
):
    switch.touch()
    changed.evidence("run")
    switch.unlink()
    changed.signs_with(keys.stranger)
    changed.passes()
    assert changed.states() == {"tests": "fail"}
    changed.signs_with(keys.lead)
    changed.passes()
    assert changed.states() == {"tests": "flaky"}


def test_a_waiver_needs_an_approver(changed, keys, enforcer):
    waived = changed.evidence("waive", "tests", "--reason", "outage")
    assert "does not count" in waived.stderr and changed.states() == {"tests": "untrusted"}
    assert "the approvers are" in enforcer(changed).stderr
    assert "git evidence waive tests" in changed.evidence("show").stderr
    changed.signs_with(keys.lead)
    changed.must("git-evidence", "sign")
    push = enforcer(changed)
    assert push.admitted and keys.lead.name in push.stderr


def test_reads_and_signers_decide_together_whether_a_pass_is_reused(repo, keys, enforcer, switch):
    repo.write(SIGNERS, str(keys.dev))
    repo.commit(files={"src/a.txt": "a\n", "data/rates.csv": "ok\n", "docs/guide.md": "1\n"})
    run = 'grep -q ok data/rates.csv && test ! -e "$SWITCH"'
    repo.policy({"signers": SIGNERS}, tests={"run": run, "inputs": ["src"], "isolate": True})
    repo.push_ungated()

    def runs_as(key, fails=False):
        repo.signs_with(key)
        switch.touch() if fails else switch.unlink(missing_ok=True)
        return repo.receipt("--force")

    runs_as(keys.stranger)
    repo.commit(files={"docs/guide.md": "2\n"})
    assert repo.states() == {"tests": "untrusted"}
    passed = runs_as(keys.dev)
    repo.commit(files={"docs/guide.md": "3\n"})
    runs_as(keys.stranger, fails=True)  # an untrusted failure does not end the reuse
    repo.commit(files={"docs/guide.md": "4\n"})
    assert enforcer(repo).admitted

    repo.commit(files={"data/rates.csv": "bad\n"})
    assert repo.states() == {"tests": "stale"}
    del passed["id"], passed["reads"]  # unsigned, and it would count for any such subject
    repo.add_note(json.dumps(passed), on=passed["subject"])
    assert repo.states() == {"tests": "untrusted"} and enforcer(repo).refused

    repo.commit(files={"data/rates.csv": "ok\n", "docs/guide.md": "5\n"})
    runs_as(keys.dev, fails=True)
    runs_as(keys.stranger)  # nor does an untrusted pass restore it
    repo.commit(files={"docs/guide.md": "6\n"})
    assert enforcer(repo).refused and repo.states() == {"tests": "fail"}


class TestManySignatures:
    CHECKS = 40

    @pytest.fixture
    @template
    def many(self, repo, keys):
        """A topic whose tip has a signed pass of each of many checks."""
        repo.write(SIGNERS, f"{keys.lead}{keys.dev}")
        checks = {f"c{number}": ["true", str(number)] for number in range(self.CHECKS - 1)}
        repo.policy({"signers": SIGNERS}, tests=SWITCHED, **checks)
        repo.push_ungated()
        repo.git("switch", "-qc", "topic")
        repo.commit(files={"app.txt": "two\n"})
        repo.signs_with(keys.dev)
        repo.passes()
        return repo

    @pytest.fixture
    def calls(self, tmp_path, monkeypatch):
        """Gives a function that tells how often ssh-keygen has verified since it was last asked."""
        log = tmp_path / "calls"
        script = f'#!/bin/sh\necho "$2" >> "{log}"\nexec {shutil.which("ssh-keygen")} "$@"\n'
        Repo(tmp_path).write("counting/ssh-keygen", script, executable=True)
        monkeypatch.setenv("PATH", str(tmp_path / "counting"), prepend=os.pathsep)

        def count():
            operations = log.read_text().split() if log.exists() else []
            log.unlink(missing_ok=True)
            return operations.count("verify")

        return count

    def test_few_go_to_ssh_keygen_and_a_forgery_among_them_is_refused(self, many, enforcer, calls):
        pytest.importorskip("cryptography")
        assert enforcer(many).admitted and 0 < calls() < self.CHECKS / 2
        lines = many.note().splitlines()
        many.commit(files={"app.txt": "three\n"})
        last = many.receipt()
        signatures = {one["record"]: one for one in records(many, "signature")}
        forged = signatures.pop(last["id"])
        forged["signature"] = next(json.loads(x) for x in lines if "BEGIN" in x)["signature"]
        kept = [line for line in many.note().splitlines() if last["id"] not in line]
        many.git("notes", "--ref=evidence", "remove", "HEAD", "HEAD^{tree}")
        many.add_note("\n".join([*kept, json.dumps(forged)]))
        push = enforcer(many)
        assert push.refused and "does not fit" in push.stderr
        assert list(many.states().values()).count("pass") == self.CHECKS - 1

    def test_a_revoked_key_signs_none_of_them(self, many, keys):
        assert many.verify("--base", "main") == 0
        many.git("switch", "-q", "main")
        many.commit(files={SIGNERS: str(keys.lead)})
        many.push_ungated()
        assert set(many.states("topic").values()) == {"untrusted"}

    def test_all_go_to_gits_signing_program(self, many, calls):
        many.git("config", "gpg.ssh.program", shutil.which("ssh-keygen"))
        assert many.verify() == 0 and calls() == self.CHECKS

    def test_all_go_to_ssh_keygen_without_the_library(self, many, calls):
        script = "import sys; sys.modules['cryptography'] = None; import git_evidence.cli as cli"
        many.must(sys.executable, "-c", f"{script}; cli.main()", "verify")
        assert calls() == self.CHECKS

    def test_log_flaky_verifies_only_the_runs_of_a_check_that_failed(
        self, many, keys, switch, calls
    ):
        def flaky(*options):
            return many.evidence("log", "--flaky", "--json", *options).json["flaky"]

        assert flaky() == [] and calls() == 0
        switch.touch()
        for key, flaky_count, runs in ((keys.stranger, 0, 1), (keys.dev, 1, 2)):
            many.signs_with(key)
            many.evidence("run", "--force", "tests")
            calls()
            assert len(flaky()) == flaky_count and calls() == runs
        assert flaky("--check", "c0") == [] and calls() == 0


def test_a_verifying_program_that_is_killed_hides_no_failure(changed, switch):
    changed.passes()
    switch.touch()
    changed.evidence("run", "--force")
    script = f"""#!/bin/sh
        data=$(cat); case $data in *'"fail"'*) kill -9 $$ ;; esac
        printf %s "$data" | {shutil.which("ssh-keygen")} "$@"
    """
    changed.git("config", "gpg.ssh.program", changed.write("../killed", script, executable=True))
    result = changed.evidence("verify")
    assert result.code == 2 and "signal 9" in result.stderr


class TestFindingTheKey:
    @pytest.fixture
    def agent(self, keys, tmp_path_factory, monkeypatch):
        socket = tmp_path_factory.mktemp("a") / "s"
        with subprocess.Popen(["ssh-agent", "-Da", socket], stdout=subprocess.DEVNULL) as process:
            try:
                wait_for(socket.exists)
                monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
                subprocess.run(["ssh-add", "-q", keys.dev.path], check=True)
                yield
            finally:
                process.terminate()

    @pytest.mark.parametrize("form", ["public file", "key::", "bare", "command"])
    def test_in_the_agent(self, changed, keys, agent, form):
        changed.write("../home/only.pub", keys.dev.public)
        values = {"public file": "~/only.pub", "key::": f"key::{keys.dev.public}"}
        changed.git("config", "user.signingKey", values.get(form, keys.dev.public))
        if form == "command":
            changed.git("config", "--unset", "user.signingKey")
            changed.git("config", "gpg.ssh.defaultKeyCommand", "ssh-add -L")
        changed.passes()
        assert changed.verify() == 0

    def test_through_gits_signing_program(self, changed):
        script = f'#!/bin/sh\necho "$2" >> "$0.calls"\nexec {shutil.which("ssh-keygen")} "$@"\n'
        program = changed.write("../my signer", script, executable=True)
        changed.git("config", "gpg.ssh.program", program)
        changed.passes()
        assert {"sign", "verify"} <= set((program.parent / "my signer.calls").read_text().split())
        program.unlink()
        assert changed.verify() == 2 and changed.push().refused

    @pytest.mark.parametrize("key", ["", "0123456789ABCDEF", "app.txt"])
    def test_a_run_that_cannot_be_signed_is_kept_and_says_so(self, changed, keys, key):
        changed.git("config", "user.signingKey", key)
        run = changed.passes()
        assert "cannot sign" in run.stderr and "user.signingKey" in run.stderr
        assert changed.evidence("sign").code == 2
        changed.signs_with(keys.dev)
        changed.must("git-evidence", "sign")
        assert changed.verify() == 0


class TestTheSignersFile:
    def trusts(self, repo, text, key, **gate):
        repo.write("keys/é list", text)
        repo.policy({"signers": "./keys/é list", **gate}, tests=["true"])
        repo.signs_with(key)
        repo.evidence("waive", "tests", "--reason", "to see who may")
        return repo.verify() == 0

    @pytest.mark.parametrize(
        ("text", "trusted"),
        [
            ("\ufeff{name}\t{key}  \r\n\r\n  # a comment\r\n", True),
            ('other@example.com,{name} namespaces="git,git-evidence" {key}', True),
            ("other@example.com {key}\n{name} {key}", True),
            ("DEV@example.com {key}", True),
            ("# a comment\r{name} {key}\r", True),
            ('{name} namespaces="git" {key}', False),
            ('{name} valid-before="20200101" {key}', False),
            ("*@example.com {key}", False),
            ('{name} namespaces="git" {key}\n* {key}', False),
            ("# {name} {key}", False),
        ],
    )
    def test_as_people_write_it(self, plain, keys, text, trusted):
        text = text.format(name=keys.dev.name, key=keys.dev.public)
        assert self.trusts(plain, text, keys.dev, approvers=[keys.dev.name]) == trusted

    @pytest.mark.external
    @pytest.mark.parametrize("kind", ["rsa", "ecdsa"])
    def test_other_kinds_of_key(self, plain, tmp_path, kind):
        key = Key(tmp_path, "other", kind)
        assert self.trusts(plain, str(key), key)
        assert "signed already" in plain.must("git-evidence", "sign").stdout

    def test_a_certificate_authority(self, plain, keys, tmp_path):
        key = Key(tmp_path, "certified")
        plain.must(
            "ssh-keygen", "-s", keys.lead.path, "-I", "id", "-n", key.name, f"{key.path}.pub"
        )
        key.path = f"{key.path}-cert.pub"
        text = f"*@example.com cert-authority {keys.lead.public}"
        assert self.trusts(plain, text, key, approvers=[key.name])

    def test_formatting_is_no_change(self, keys):
        tidy = f"{keys.dev}{keys.lead}"
        untidy = f"# The team\r\n{keys.lead.name}\t{keys.lead.public} (laptop)\r\n\r\n{keys.dev}"
        assert parse_signers("f", tidy.encode()) == parse_signers("f", untidy.encode())

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
    def test_a_line_that_is_none_is_named(self, keys, encoding):
        with pytest.raises(PolicyError, match=r"^keys: line [12] is not"):
            parse_signers("keys", f"{keys.dev}{keys.lead.public}\n".encode(encoding))

    def test_two_keys_on_one_line_are_named(self, keys):
        with pytest.raises(PolicyError, match="line 1 is not"):
            parse_signers("keys", f"{str(keys.dev).strip()}{keys.lead}".encode())

    def test_that_is_missing_is_exit_2(self, plain):
        plain.policy({"signers": SIGNERS}, tests=["true"])
        result = plain.evidence("verify")
        assert result.code == 2 and f"{SIGNERS}, which is not in the tree" in result.stderr


class TestWitnesses:
    def ask_for(self, repo, keys, **demand):
        repo.write(SIGNERS, f"{keys.lead}{keys.dev}{keys.ci}{keys.dev.name} {keys.stranger.public}")
        gate = {"signers": SIGNERS, "ci_signers": [keys.ci.name]}
        repo.policy(gate, tests={"run": SWITCHED, **demand})
        repo.push_ungated()
        repo.signs_with(keys.dev)
        repo.commit(files={"app.txt": "two\n"})
        repo.git("tag", "v1")
        repo.passes()

    def test_two_signers_for_the_default_branch_and_tags_and_one_elsewhere(
        self, repo, keys, enforcer
    ):
        self.ask_for(repo, keys, witnesses=2)
        assert "skipped" in repo.passes().stderr
        repo.signs_with(keys.stranger)  # the same person's second key
        repo.passes("--force")
        for ref in ("main", "v1"):
            push = enforcer(repo, ref)
            assert push.refused and "2 distinct signers (it has 1)" in push.stderr
        assert repo.verify() == 1 and enforcer(repo, "main:refs/heads/topic").admitted
        lead = repo.teammate("lead", "--branch=topic", key=keys.lead)
        lead.sync()
        assert lead.show()["admitted"] and lead.show()["checks"][0]["wants"]
        assert "skipped" not in lead.passes().stderr
        lead.sync()
        repo.follow(repo.evidence("verify"))
        assert repo.verify() == 0 and enforcer(repo, "main", "v1").admitted

    def test_class_ci_counts_only_from_a_ci_signer(self, repo, keys):
        self.ask_for(repo, keys, host_classes=["ci"])
        repo.passes("--host-class", "ci")
        assert repo.verify() == 1 and "self-reported" in repo.evidence("show").stdout
        repo.signs_with(keys.ci)
        repo.passes("--force", env={"CI": "true"})
        assert repo.verify() == 0

    def test_a_failure_in_ci_stands_until_ci_passes(self, repo, keys, switch):
        self.ask_for(repo, keys)
        switch.touch()
        repo.signs_with(keys.ci)
        repo.evidence("run", "--force", "--host-class", "ci")
        switch.unlink()
        repo.signs_with(keys.dev)
        for host_class in ("laptop", "ci"):
            repo.passes("--host-class", host_class)
            assert repo.states() == {"tests": "fail"}
        repo.signs_with(keys.ci)
        repo.passes("--host-class", "ci")
        assert repo.states() == {"tests": "flaky"}

    def test_without_signers_hosts_and_classes_are_taken_at_their_word(self, plain):
        plain.policy(tests={"run": ["true"], "witnesses": 2, "host_classes": ["CI", "laptop"]})
        receipt = plain.receipt()
        plain.passes("--host-class", "ci")
        assert plain.show()["checks"][0]["wants"] == ["passes from 2 distinct hosts (it has 1)"]
        plain.add_note(
            json.dumps(receipt | {"host": receipt["host"] | {"name": os.urandom(4).hex()}})
        )
        assert plain.verify() == 0


def test_sign_without_a_key_is_an_error_and_adds_no_record(plain):
    plain.passes("--", "true")
    before = plain.lines()
    result = plain.evidence("sign")
    assert result.code == 2 and "no signing key" in result.stderr
    assert plain.lines() == before
