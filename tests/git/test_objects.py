"""The adapters for git's objects agree with each other."""

import pytest

from git_evidence.git.libgit import LibgitObjects
from git_evidence.git.objects import FILE, TREE, read_commit, read_tree, write_commit, write_tree
from git_evidence.git.repository import Repository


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
        plain.git("branch", "made", write_commit(objects, tree, [], "Made", 0))
        plain.git("fsck", "--strict")


def test_libgit2_takes_bulk_jobs_only_where_it_is_right(plain):
    def uses_libgit2():
        with Repository(str(plain.path)) as repo:
            return isinstance(repo.bulk_objects, LibgitObjects)

    assert uses_libgit2()
    plain.git("config", "remote.origin.promisor", "true")
    assert not uses_libgit2()
