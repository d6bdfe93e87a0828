"""The gate works in every kind of repository."""

import os

import pytest
from harness import Repo, need_program, report, template, writes


def plays_the_short_path(repo, file="app.txt"):
    repo.must("git", "evidence", "install")
    repo.commit(files={file: "changed for the short path\n"})
    assert repo.push().refused
    receipt = repo.receipt("--output", "../out", "--", "sh", "-c", "echo hi | tee ../out")
    assert (receipt["result"], receipt["dirty"]) == ("pass", False)
    assert repo.evidence("status").code == 0 and repo.push().admitted
    assert repo.evidence("cat", receipt["id"][:6]).stdout == "hi\n"
    assert receipt["nonce"] in repo.note()
    repo.commit(files={file: "changed again\n"})
    push = repo.push()
    assert push.refused and file in push.stderr
    repo.git("fsck")
    return receipt


@pytest.fixture
@template
def published(each_git, plain):
    plain.commit(files={"in/app.txt": "in\n", "out/a": "a", "out/deep/b": "b"})
    plain.push_ungated()
    plain.git("-C", plain.remote, "config", "uploadpack.allowFilter", "true")
    return plain


def test_sha_256(each_git, tmp_path):
    receipt = plays_the_short_path(Repo.create(tmp_path / "repo", "--object-format=sha256"))
    assert len(receipt["tree"]) == 64


def test_reftable(new_git, tmp_path):
    plays_the_short_path(Repo.create(tmp_path / "repo", "--ref-format=reftable"))


@pytest.mark.slow
def test_a_shallow_clone(published):
    plays_the_short_path(published.clone("--depth=1"))


@pytest.mark.slow
@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone(published, left_out):
    plays_the_short_path(published.clone(f"--filter={left_out}"))


@pytest.mark.slow
@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_counts_what_it_leaves_out_and_fetches_none_of_it(published, index):
    clone = published.clone("--filter=blob:none", "--sparse")
    clone.git("sparse-checkout", "set", "--cone", index, "in")
    assert "ran without 2 paths" in clone.passes("--", "true").stderr
    assert "ran without 2 paths" in clone.evidence("show").stdout
    assert clone.git("rev-list", "--objects", "--missing=print", "HEAD").count("?") == 2
    assert plays_the_short_path(clone, "in/app.txt")["not_checked_out"] == 2


def test_files_outside_a_sparse_cone_count_if_they_are_on_disk(published):
    published.git("sparse-checkout", "set", "--cone", "--sparse-index", "in")
    published.write("out/a", "edited")
    published.write("out/new", "")
    assert published.receipt("--", "true")["dirty_paths"] == ["out/a", "out/new"]


@pytest.mark.slow
@pytest.mark.parametrize(("content", "result"), [("a", "pass"), ("edited", "void")])
def test_a_check_that_writes_outside_the_sparse_cone_is_held_to_the_tree(
    published, content, result
):
    published.git("sparse-checkout", "set", "--cone", "in")
    assert published.receipt("--", *writes("out/a", content))["result"] == result


@pytest.mark.slow
def test_a_policy_that_a_sparse_checkout_leaves_out_still_rules(each_git, repo):
    repo.policy(tests={"run": writes("r.xml", report("")), "junit": "r.xml"})
    repo.git("sparse-checkout", "set", "--no-cone", "/app.txt")
    assert [repo.receipt("--force")["dirty"] for _ in range(2)] == [False, False]
    assert repo.push().admitted


@pytest.mark.external
def test_git_lfs(each_git, plain):
    need_program("git-lfs")
    plain.git("lfs", "install", "--local")
    plain.git("lfs", "track", "*.bin")
    plays_the_short_path(plain, "big.bin")
    assert any(path.is_file() for path in (plain.remote / "lfs/objects").rglob("*"))


def test_a_subdirectory(plain):
    (plain.path / "deep/down").mkdir(parents=True)
    below = plain.at("deep/down")
    assert below.evidence("install").code == 0 and below.push().refused
    below.passes("--", "true")
    assert below.evidence("status").code == 0 and below.push().admitted


def test_a_linked_worktree(each_git, plain):
    plain.git("worktree", "add", "-q", "../linked")
    plays_the_short_path(plain.at("../linked"))
    assert plain.evidence("verify", "linked~").code == 0 and plain.push().refused


@pytest.mark.slow
def test_a_bare_repository_can_be_asked_and_gates_its_pushes(plain):
    plain.passes("--", "true")
    plain.push_ungated("main", "refs/notes/evidence")
    bare = Repo(plain.remote)
    assert bare.evidence("verify", "main").code == 0
    plain.commit(files={"app.txt": "two\n"})
    plain.push_ungated()
    bare.git("init", "-q", "--bare", "../second.git")
    assert bare.evidence("install").code == 0
    assert bare.call("git", "push", "../second.git", "main").refused


@pytest.mark.slow
def test_no_commit_yet(each_git, tmp_path):
    repo = Repo.create(tmp_path / "repo")
    assert repo.evidence("install").code == 0
    assert (repo.evidence("status").code, repo.evidence("verify").code) == (1, 2)
    assert repo.receipt("--", "true")["result"] == "pass"
    repo.write("app.txt", "one\n")
    assert repo.receipt("--", "true")["commit"] is None
    assert (repo.show()["commit"], repo.show()["admitted"]) == (None, True)
    repo.commit()
    assert repo.push().admitted


@pytest.mark.slow
def test_no_git_identity(repo):
    os.remove(os.path.expanduser("~/.gitconfig"))
    repo.git("config", "user.useConfigOnly", "true")
    repo.git("config", "commit.gpgSign", "true")
    repo.passes("--", "true")
    assert repo.evidence("waive", "--reason", "to see that it works").code == 0
    assert repo.push().admitted
