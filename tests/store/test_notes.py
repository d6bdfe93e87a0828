"""The notes, the object adapters, and concurrent writers."""

import hashlib
import json
from pathlib import Path

import pytest
from harness import Repo

from git_evidence.git.libgit import LibgitObjects
from git_evidence.git.objects import FILE, TREE, read_commit, read_tree, write_commit, write_tree
from git_evidence.git.repository import Repository
from git_evidence.model.record import new_record
from git_evidence.store.notes import Notes, file_on

FIXTURES = Path(__file__).parent / "fixtures"


def tree_paths(repo):
    return repo.git("ls-tree", "-r", "--name-only", "refs/notes/evidence").split()


def import_files(repo, ref, texts):
    """Points `ref` at a commit with exactly these paths."""
    files = "".join(f"M 644 inline {path}\ndata {len(t)}\n{t}\n" for path, t in texts.items())
    stream = f"commit {ref}\ncommitter A <a@example.com> 0 +0000\ndata 0\n{files}"
    repo.git("fast-import", "--force", "--quiet", stdin=stream.encode())


class TestObjectAdapters:
    @pytest.fixture(params=["plumbing", "libgit2"])
    def objects(self, request, plain):
        with Repository(str(plain.path)) as repo:
            yield repo.objects if request.param == "plumbing" else LibgitObjects.open(repo.git_dir)

    @pytest.mark.parametrize("data", [b"", b"missing\n", bytes(range(256)) * 1000], ids=len)
    def test_a_blob_comes_back_as_written_under_gits_id(self, objects, plain, data):
        blob = objects.write("blob", data)
        assert blob == plain.git("hash-object", "--stdin", stdin=data)
        assert objects.read(blob) == (blob, "blob", data)

    def test_what_is_not_there_is_none(self, objects):
        assert objects.read("1" * 40) is None and objects.read("refs/notes/none") is None

    def test_a_ref_is_read_as_it_is_now_packed_or_not(self, objects, plain):
        assert read_commit(objects, "refs/heads/main").title == "First"
        first, second = plain.git("rev-parse", "HEAD"), plain.commit("Second\n\nA body")
        plain.git("tag", "-am", "A tag", "v1")
        plain.git("gc", "-q", "--prune=now")
        expected = (second, plain.git("rev-parse", "HEAD^{tree}"), (first,), "Second")
        assert read_commit(objects, "refs/heads/main") == expected
        assert read_commit(objects, "refs/tags/v1") == expected

    def test_git_accepts_the_trees_and_commits_written(self, objects, plain):
        blob = (FILE, bytes.fromhex(objects.write("blob", b"x")))
        inner = (TREE, bytes.fromhex(write_tree(objects, {b"f": blob})))
        entries = {b"a0": blob, b"a": inner, b"a.b": blob, b"\xff \n": blob}
        tree = write_tree(objects, entries)
        assert read_tree(objects, tree) == entries
        plain.git("branch", "made", write_commit(objects, tree, None, "Made", 0))
        plain.git("fsck", "--strict")


def test_libgit2_takes_bulk_jobs_only_where_it_is_right(plain):
    def uses_libgit2():
        with Repository(str(plain.path)) as repo:
            return isinstance(repo.bulk_objects, LibgitObjects)

    assert uses_libgit2()
    plain.git("config", "remote.origin.promisor", "true")
    assert not uses_libgit2()


def test_32_runs_at_once_leave_32_receipts(plain):
    plain.write("dirty", "so that they all keep a snapshot too")
    tools = [plain.start("run", "--", "echo", str(number % 16)) for number in range(32)]
    assert [(tool.communicate()[1] and tool.returncode) for tool in tools] == [0] * 32
    assert len(plain.note().splitlines()) == 32
    receipts = plain.evidence("status", "--json").json["receipts"]
    assert len({receipt["id"] for receipt in receipts}) == 32
    assert len(plain.git("ls-tree", "-r", "refs/evidence/artifacts").splitlines()) == 16 + 1
    plain.git("fsck", "--strict")


def test_a_stale_lock_loses_no_failure_and_the_hint_frees_it(repo, switch):
    repo.policy(tests='test ! -e "$SWITCH"')
    repo.passes()
    switch.touch()
    repo.write(".git/refs/notes/evidence.lock", "")
    run = repo.evidence("run", "--force")
    assert run.code == 2 and "the receipt is kept" in run.stderr
    repo.follow(run)
    assert repo.push().refused and repo.states() == {"tests": "fail"}


def test_notes_are_fanned_out_and_plain_git_reads_them(plain):
    receipt = plain.receipt("--", "true")
    keys = sorted((receipt["commit"], receipt["tree"]))
    assert tree_paths(plain) == [f"{key[:2]}/{key[2:4]}/{key[4:]}" for key in keys]
    assert receipt["nonce"] in plain.git("log", "--notes=evidence")


@pytest.mark.parametrize("depths", [[0], [1], [2], [3], [0, 1, 3]], ids=str)
def test_a_note_at_any_depth_is_read_and_joined_by_the_next(plain, depths):
    key = plain.git("rev-parse", "HEAD")
    records = [new_record("later", {"depth": depth}) for depth in depths]
    paths = ["/".join([*(key[n * 2 : n * 2 + 2] for n in range(d)), key[d * 2 :]]) for d in depths]
    notes = {path: record.line.decode() for path, record in zip(paths, records, strict=True)}
    import_files(plain, "refs/notes/evidence", {**notes, "README": "not a note"})
    added = new_record("later", {})
    with Repository(str(plain.path)) as repo:
        assert list(Notes(repo.objects).on(key).records) == records
        file_on(repo, [added, records[0]], [key])
    assert plain.note().encode().splitlines() == [record.line for record in [*records, added]]
    assert len(tree_paths(plain)) == 2


def test_what_plain_git_appended_or_merged_is_read_back(plain):
    plain.passes("--", "true", "first")
    plain.git("update-ref", "refs/notes/theirs", "refs/notes/evidence")
    plain.git("update-ref", "-d", "refs/notes/evidence")
    plain.passes("--", "true", "second")
    plain.git("notes", "--ref=evidence", "merge", "-s", "cat_sort_uniq", "theirs")
    plain.add_note(plain.note().replace("\n", "\r\n"))
    shown = plain.show()
    assert sorted(receipt["command"][1] for receipt in shown["receipts"]) == ["first", "second"]
    assert shown["admitted"] and shown["unreadable_lines"] == 0


def test_lines_that_we_do_not_understand_survive_byte_for_byte(plain):
    lines = ['{ "v": 1, "kind": "from-the-future", "z": 1.0, "a": "\\u00E9" }', "plain words"]
    plain.add_note("\n".join(lines), "HEAD")
    plain.passes("--", "true")
    assert plain.note().splitlines()[:2] == lines


def test_an_artifact_that_does_not_match_its_hash_is_refused(plain):
    receipt = plain.receipt("--", "echo", "true words")
    import_files(plain, "refs/evidence/artifacts", {receipt["stdout_sha256"]: "lies\n"})
    result = plain.evidence("cat", receipt["id"])
    assert (result.code, result.stdout) == (2, "") and "does not match" in result.stderr


def test_the_frozen_store_of_format_1_opens_whole(each_git, tmp_path):
    repo = Repo.create(tmp_path / "repo")
    repo.git("fetch", "--update-head-ok", FIXTURES / "store-v1.bundle", "+refs/*:refs/*")
    assert repo.states("main") == {"tests": "flaky", "lint": "waived", "docs": "void"}
    shown = repo.show("main")
    assert shown["admitted"] and shown["unreadable_lines"] == 0
    assert repo.states("main~") == {None: "pass"}
    lines = [line for line in repo.note("main").splitlines() if json.loads(line)["kind"] == "run"]
    ids = [hashlib.sha256(line.encode()).hexdigest() for line in lines]
    assert [receipt["id"] for receipt in shown["receipts"]] == ids
    assert repo.git("show", f"{shown['receipts'][-1]['tree']}:app.txt") == "two"
    assert repo.evidence("cat", ids[1]).stdout == "testing\n"
    assert "<testcase" in repo.evidence("cat", ids[1], "report.xml").stdout


def test_the_frozen_signatures_and_approval_of_format_1_still_count(each_git, tmp_path):
    repo = Repo.create(tmp_path / "repo")
    repo.git("fetch", "--update-head-ok", FIXTURES / "team-v1.bundle", "+refs/*:refs/*")
    verdict = repo.must("git-evidence", "verify", "topic", "--base", "main", "--json").json
    assert [check["state"] for check in verdict["checks"]] == ["pass", "waived"]
    assert verdict["checks"][1]["signed_by"] == ["lead@example.com"]
    assert verdict["policy_change"]["approval"]["kind"] == "approval"


def test_a_failure_whose_log_cannot_be_stored_still_refuses(repo, switch):
    repo.policy(tests='test ! -e "$SWITCH" || { echo broken; exit 1; }')
    repo.passes()
    switch.touch()
    repo.write(".git/refs/evidence/artifacts.lock", "")
    run = repo.evidence("run", "--force")
    assert run.code == 1 and "were not stored" in run.stderr and "artifacts.lock" in run.hint()
    assert repo.push().refused


def test_a_failure_outlives_an_error_in_the_second_snapshot(repo, switch):
    repo.policy(tests='test ! -e "$SWITCH" || { echo x | tee .git/evidence/tmp/*/index; exit 1; }')
    repo.passes()
    switch.touch()
    assert repo.evidence("run", "--force").code == 2
    assert repo.push().refused and repo.states() == {"tests": "fail"}


def test_the_frozen_reply_freeze_trial_and_outcomes_of_format_1_still_open(each_git, tmp_path):
    repo = Repo.create(tmp_path / "repo")
    repo.git("fetch", "--update-head-ok", FIXTURES / "agents-v1.bundle", "+refs/*:refs/*")
    repo.git("reset", "-q", "--hard")
    assert repo.ledger() == [("tests", "contradicted")]
    assert repo.show()["checks"][0]["weakened"]["vanished"] == ["dropped"]
    lines = repo.note().splitlines()
    ids = {json.loads(line)["kind"]: hashlib.sha256(line.encode()).hexdigest() for line in lines}
    assert repo.evidence("cat", ids["reply"]).stdout == "All 2 tests pass.\n"
    patch = repo.evidence("cat", ids["trial"], "patch").stdout
    assert repo.trial(patch, "--frozen", ids["freeze"], "--yes")["original_exit_code"] == 1
