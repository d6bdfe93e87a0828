"""The notes, and concurrent writers."""

import pytest
from harness.records import stored_record

from git_evidence.git.repository import Repository
from git_evidence.store.notes import Notes, file_under_keys


def tree_paths(repo):
    return repo.git("ls-tree", "-r", "--name-only", "refs/notes/evidence").split()


def import_files(repo, ref, texts):
    """Points `ref` at a commit with exactly these paths."""
    files = "".join(f"M 644 inline {path}\ndata {len(t)}\n{t}\n" for path, t in texts.items())
    stream = f"commit {ref}\ncommitter A <a@example.com> 0 +0000\ndata 0\n{files}"
    repo.git("fast-import", "--force", "--quiet", stdin=stream.encode())


@pytest.mark.slow
def test_32_runs_at_once_leave_32_receipts(plain):
    plain.write("dirty", "so that they all keep a snapshot too")
    tools = [plain.start("run", "--", "echo", str(number % 16)) for number in range(32)]
    assert [(tool.communicate()[1] and tool.returncode) for tool in tools] == [0] * 32
    assert len(plain.note().splitlines()) == 32
    receipts = plain.evidence("status", "--json").json["receipts"]
    assert len({receipt["id"] for receipt in receipts}) == 32
    assert len(plain.git("ls-tree", "-r", "refs/evidence/artifacts").splitlines()) == 16 + 1
    plain.git("fsck", "--strict")


@pytest.mark.slow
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
    records = [stored_record("later", depth=depth) for depth in depths]
    paths = ["/".join([*(key[n * 2 : n * 2 + 2] for n in range(d)), key[d * 2 :]]) for d in depths]
    notes = {path: record.line.decode() for path, record in zip(paths, records, strict=True)}
    import_files(plain, "refs/notes/evidence", {**notes, "README": "not a note"})
    added = stored_record("later")
    with Repository(str(plain.path)) as repo:
        assert list(Notes(repo.objects).on(key).records) == records
        file_under_keys(repo, [added, records[0]], [key])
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


@pytest.mark.slow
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
