"""`doctor` finds what keeps records from being published, or loses them."""

import os

import pytest
from harness import (
    NOTES,
    SWITCHED,
    Repo,
)
from harness.doctor import (
    ARTIFACTS,
    assert_finds,
    assert_healthy,
    assert_hint_repairs,
    delete_object,
)

from git_evidence.doctor.setting_checks import refs_written_by


def assert_fixes_repair(repo, *kinds):
    """Types each problem's fix, in order."""
    for problem in assert_finds(repo, *kinds).json["problems"]:
        repo.call("sh", "-c", problem["fix"])
    return assert_healthy(repo)


class TestRefspecs:
    @pytest.mark.slow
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
        assert_fixes_repair(pushed, "refspec-fetch", "overwritten")
        assert pushed.evidence("status").code == 0
        assert not a_fetch_loses_a_receipt() and pushed.git("for-each-ref", ARTIFACTS)

    @pytest.mark.slow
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
        assert_hint_repairs(pushed, kind)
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
        assert (refs_written_by(first, each, pushes=False) == []) == is_harmless


class TestPublishing:
    @pytest.mark.slow
    def test_evidence_that_came_after_the_push(self, pushed):
        pushed.evidence("run", "--", "false")
        mate = pushed.teammate("mate")
        assert mate.verify("HEAD", "--fetch") == 0
        assert_hint_repairs(pushed, "unpublished", "1 record")
        assert mate.verify("HEAD", "--fetch") == 1

    @pytest.mark.slow
    @pytest.mark.parametrize(("hint", "verdict"), [(0, 0), (1, 1)])
    def test_turned_off_it_takes_a_sync_or_a_setting(self, pushed, hint, verdict):
        pushed.git("config", "evidence.publish", "false")
        assert "remark   evidence.publish is false" in assert_healthy(pushed)
        pushed.commit(files={"app.txt": "more\n"})
        pushed.passes("--", "true")
        assert pushed.push().admitted
        pushed.follow(assert_finds(pushed, "unpublished"), hint)
        assert_healthy(pushed)
        assert pushed.clone().verify("HEAD", "--fetch") == verdict

    @pytest.mark.slow
    @pytest.mark.parametrize("loss", [("-d", NOTES), (NOTES, f"{NOTES}~")])
    def test_the_remotes_notes_were_deleted_or_rewound(self, pushed, loss):
        pushed.commit(files={"app.txt": "more\n"})
        pushed.passes("--", "true")
        assert pushed.push().admitted
        pushed.server.git("update-ref", *loss)
        assert_hint_repairs(pushed, "unpublished")
        assert pushed.clone().verify("HEAD", "--fetch") == 0

    @pytest.mark.slow
    def test_what_a_teammate_has_published_since_is_no_alarm(self, pushed):
        mate = pushed.teammate("mate")
        mate.passes("--", "true")
        mate.sync()
        assert "not fetched" in assert_healthy(pushed)

    @pytest.mark.slow
    def test_a_branch_that_the_remote_has_deleted_is_no_alarm(self, pushed):
        pushed.commit(files={"app.txt": "topic\n"})
        pushed.passes("--", "true")
        pushed.push_ungated("HEAD:refs/heads/topic")
        assert_finds(pushed, "unpublished")
        pushed.server.git("branch", "-D", "topic")
        assert_healthy(pushed)

    @pytest.mark.slow
    def test_a_remote_that_is_away_is_taken_as_last_seen(self, pushed, tmp_path):
        pushed.remote.rename(tmp_path / "away")
        assert "remark   origin did not answer" in assert_healthy(pushed)
        pushed.passes("--", "true")
        assert_finds(pushed, "unpublished")


class TestLostRecords:
    def a_fetch_onto_the_notes(self, repo):
        repo.git("fetch", "origin", "+refs/notes/*:refs/notes/*")

    @pytest.mark.slow_variants
    @pytest.mark.parametrize("was_pruned", [False, True])
    def test_a_failure_that_a_fetch_overwrote_counts_again(self, each_git, pushed, was_pruned):
        pushed.commit(files={"app.txt": "more\n"})
        pushed.evidence("run", "--", "false")
        if was_pruned:
            pushed.must("git", "evidence", "prune")
        self.a_fetch_onto_the_notes(pushed)
        pushed.passes("--", "true")
        assert len(pushed.show()["receipts"]) == 1
        assert_hint_repairs(pushed, "overwritten", "1 record")
        assert len(pushed.show()["receipts"]) == 2

    def test_with_reftable(self, new_git, tmp_path):
        repo = Repo.create(tmp_path / "other", "--ref-format=reftable")
        repo.evidence("install")
        for text in ("one", "two"):
            repo.commit(files={"app.txt": text})
            repo.passes("--", "true")
        repo.git("update-ref", NOTES, f"{NOTES}@{{1}}")
        assert_hint_repairs(repo, "overwritten")
        assert repo.verify("HEAD") == 0

    @pytest.mark.slow
    @pytest.mark.parametrize(("hint", "verdict"), [(0, 0), (1, 1)])
    def test_what_a_rewind_took_comes_back_or_is_given_up(self, pushed, hint, verdict):
        pushed.commit(files={"app.txt": "more\n"})
        pushed.passes("--", "true")
        pushed.git("update-ref", NOTES, f"{NOTES}~")
        pushed.follow(assert_finds(pushed, "overwritten"), hint)
        assert_healthy(pushed)
        assert pushed.verify("HEAD") == verdict

    @pytest.mark.slow
    def test_a_forced_fetch_that_lost_nothing_is_no_alarm(self, pushed):
        ahead = pushed.git("commit-tree", "-m.", "-p", NOTES, f"{NOTES}^{{tree}}")
        pushed.git("update-ref", NOTES, ahead)
        self.a_fetch_onto_the_notes(pushed)
        assert "forced-update" in pushed.git("reflog", NOTES)
        assert_healthy(pushed)

    @pytest.mark.slow
    def test_a_missing_note_that_was_published_is_fetched_again(self, each_git, pushed):
        delete_object(pushed, pushed.git("notes", "--ref=evidence", "list", "HEAD"))
        assert pushed.verify("HEAD") == 2
        pushed.evidence("doctor", "--recover")
        assert_hint_repairs(pushed, "note-missing", "origin has a copy")
        assert pushed.verify("HEAD") == 0

    @pytest.mark.slow
    def test_an_emptied_note_is_set_aside_and_fetched_again(self, pushed):
        blob = pushed.git("notes", "--ref=evidence", "list", "HEAD")
        delete_object(pushed, blob)
        pushed.write(f".git/objects/{blob[:2]}/{blob[2:]}", "")
        pushed.evidence("doctor", "--recover")
        pushed.follow(assert_finds(pushed, "note-corrupt"))
        assert_hint_repairs(pushed, "note-missing", "origin has a copy")
        assert pushed.verify("HEAD") == 0

    @pytest.mark.slow
    def test_git_notes_prune_hides_no_failure_from_it(self, repo, switch):
        repo.write("src.txt", "")
        repo.policy(tests={"run": SWITCHED, "inputs": ["src.txt"]})
        repo.passes()
        repo.commit(files={"other.txt": ""})
        switch.touch()
        repo.evidence("run", "--force")
        repo.git("gc", "-q", "--prune=now")
        repo.git("notes", "--ref=evidence", "prune")
        assert_hint_repairs(repo, "overwritten", "out of the notes")
        assert repo.verify("HEAD~") == 1
        repo.git("notes", "--ref=evidence", "remove", "HEAD")  # and that is meant
        assert_healthy(repo)

    @pytest.mark.slow
    @pytest.mark.parametrize("earlier", [0, 1])
    def test_of_one_that_was_not_its_earlier_versions_are_kept(self, pushed, earlier):
        pushed.commit(files={"app.txt": "more\n"})
        for command in ["false"] * earlier + ["true"]:
            pushed.evidence("run", "--", command)
        delete_object(pushed, pushed.git("notes", "--ref=evidence", "list", "HEAD"))
        assert_hint_repairs(pushed, "note-missing", "no remote")
        assert [one["result"] for one in pushed.show()["receipts"]] == ["fail"] * earlier
        pushed.git("gc", "-q")
        pushed.passes("--", "true")
        assert pushed.push().refused == bool(earlier)
