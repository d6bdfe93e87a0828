"""`doctor` finds damaged, missing and unfiled records and artifacts."""

import json
import os

import pytest
from harness import (
    NOTES,
    Repo,
    sha256,
)
from harness.doctor import (
    ARTIFACTS,
    HOOK,
    assert_finds,
    assert_healthy,
    assert_hint_repairs,
    delete_object,
)
from harness.read_only import sandboxed


class TestWhatIsStored:
    @pytest.mark.slow
    def test_an_unreadable_line_that_is_only_here(self, pushed):
        before = pushed.note("HEAD^{tree}")
        pushed.add_note('{"v":1,"kind":"run","result":"fa')
        assert_hint_repairs(pushed, "unreadable", "1 unreadable line")
        assert pushed.note("HEAD^{tree}") == before

    @pytest.mark.slow
    def test_published_lines_can_be_accepted_and_the_next_one_is_found_again(self, pushed):
        for number in (1, 2):
            pushed.add_note(json.dumps({"v": 2, "number": number}))
            pushed.sync()
            shown = assert_hint_repairs(pushed, "unreadable-published", f"{number} unreadable line")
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

    @pytest.mark.slow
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
        assert_hint_repairs(pushed, "artifact", sha256("the log\n")[:12])
        pushed.must("git", "evidence", *again)
        assert pushed.evidence("cat", receipt).stdout == "the log\n"

    @pytest.mark.slow
    def test_what_it_cannot_read_hides_nothing_else(self, pushed):
        delete_object(pushed, pushed.git("rev-parse", f"{NOTES}^{{tree}}"))
        result = pushed.evidence("doctor", "--json")
        states = {area["name"]: area["state"] for area in result.json["areas"]}
        assert (result.code, states["notes"], states["artifacts"]) == (2, "unknown", "ok")
        pushed.git("config", "evidence.colour", "\x1b[2J")
        (pushed.path / HOOK).unlink()
        assert "could not look" in assert_finds(pushed, "hook-missing", "setting-unknown").stderr


class TestFiling:
    @pytest.mark.slow
    def test_a_stale_lock_and_the_receipt_that_waits_behind_it(self, repo):
        lock = repo.write(f".git/{NOTES}.lock", "")
        assert "the receipt is kept" in repo.evidence("run", "--", "true").stderr
        assert_hint_repairs(repo, "lock", f"{NOTES}.lock")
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
        assert_hint_repairs(repo, "lock")
        repo.commit(files={"app.txt": "one"})
        repo.passes("--", "true")
        repo.git("update-ref", NOTES, "HEAD:app.txt")
        assert_hint_repairs(repo, "ref-broken")
        assert repo.verify("HEAD") == 0

    @pytest.mark.slow_variants
    @pytest.mark.parametrize("content", ["", "1" * 40])
    def test_a_broken_notes_ref_goes_back_to_its_last_good_state(self, pushed, content):
        pushed.write(f".git/{NOTES}", content)
        assert pushed.verify("HEAD") != 0
        assert_hint_repairs(pushed, "ref-broken", NOTES)
        assert pushed.verify("HEAD") == 0

    @pytest.mark.slow
    def test_a_broken_ref_with_no_log_starts_anew(self, pushed):
        pushed.write(f".git/{ARTIFACTS}", "\0" * 41)
        assert_hint_repairs(pushed, "ref-broken", ARTIFACTS)
        receipt = pushed.receipt("--", "echo", "again")
        assert pushed.evidence("cat", receipt["id"]).stdout == "again\n"

    @pytest.mark.slow
    def test_a_journal_that_cannot_be_read(self, repo):
        repo.write(".git/evidence/running/folder/file", "")
        assert repo.evidence("status").code == 2
        assert_hint_repairs(repo, "journal")
        assert repo.evidence("status").code == 1

    @pytest.mark.slow
    @pytest.mark.parametrize("is_tracked", [False, True])
    def test_an_outbox_that_is_not_ours(self, repo, is_tracked):
        repo.write(".evidence-outbox/refs/notes/evidence", "0" * 40)
        if is_tracked:
            repo.commit()
        assert_hint_repairs(repo, "outbox-foreign")

    @pytest.mark.slow
    def test_an_outbox_that_cannot_be_filed(self, repo):
        repo.write(".evidence-outbox/refs/notes/evidence", "cut sh")
        (repo.path / ".evidence-outbox/made-here").mkdir()
        assert repo.evidence("show").code == 2
        assert_hint_repairs(repo, "outbox", "damaged")

    @pytest.mark.external
    def test_an_outbox_that_waits_is_filed_once_that_is_possible(self, repo):
        assert sandboxed(repo, "run", "--", "true").code == 0
        inside = sandboxed(repo, "doctor")
        assert inside.code == 0 and "read-only" in inside.stdout and not repo.lines()
        assert_healthy(repo)
        assert len(repo.lines()) == 1
