"""The hook lives beside the real Git LFS, pre-commit, prek, lefthook and husky."""

import pytest
from harness import TOOLS, assert_gate_works, files_in, need, need_program, recording_hook, template
from harness.hooks import PRE_COMMIT

pytestmark = pytest.mark.external

LEFTHOOK = """pre-commit:
  commands:
    nothing: {run: "true"}
pre-push:
  scripts:
    record: {runner: sh, use_stdin: true}
"""


def is_undone_exactly(repo):
    before = files_in(repo.path)
    for command in ("install", "install", "uninstall"):
        repo.must("git", "evidence", command)
    assert files_in(repo.path) == before


def large_files_on_the_remote(repo):
    return sum(path.is_file() for path in (repo.remote / "lfs/objects").rglob("*"))


@pytest.mark.parametrize("before", ["git lfs install", "true", "git config core.hooksPath mine"])
def test_git_lfs_still_uploads(plain, before):
    need_program("git-lfs")
    plain.git("lfs", "install", "--skip-repo")
    plain.must("sh", "-c", before)
    is_undone_exactly(plain)
    plain.evidence("install")
    plain.git("lfs", "track", "*.bin")
    plain.commit(files={"big.bin": "large"})
    assert plain.push().refused and large_files_on_the_remote(plain) == 0
    assert_gate_works(plain)
    assert large_files_on_the_remote(plain) == 1
    assert ("git lfs install" in plain.evidence("uninstall").stderr) == ("lfs" not in before)


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
@pytest.mark.parametrize("manager_first", [True, False])
def test_pre_commit_and_prek(plain, tmp_path, manager, manager_first):
    install = [need_program(manager), "install", "--hook-type", "pre-push"]
    plain.write(".git/hooks/pre-push", recording_hook(tmp_path / "record"), executable=True)
    plain.commit(files={".pre-commit-config.yaml": PRE_COMMIT.format(tmp_path / "mark")})
    if manager_first:
        plain.must(*install)
        is_undone_exactly(plain)
    plain.evidence("install")
    plain.must(*install)
    assert_gate_works(plain, tmp_path / "record")
    assert (tmp_path / "mark").exists()

    plain.evidence("uninstall")
    assert (plain.path / ".git/hooks/pre-push.legacy").read_text() == recording_hook(
        tmp_path / "record"
    )
    plain.commit(files={"app.txt": "untested\n"})
    assert plain.push().admitted


class TestLefthook:
    @pytest.fixture
    @template
    def managed(self, each_git, plain, tmp_path):
        need_program("lefthook")
        plain.write(
            ".lefthook/pre-push/record", recording_hook(tmp_path / "record"), executable=True
        )
        plain.commit(files={"lefthook.yml": LEFTHOOK})
        plain.must("lefthook", "install")
        return plain

    def test_the_gate_outlives_lefthook_writing_its_hooks_anew(self, managed, tmp_path):
        is_undone_exactly(managed)
        managed.git("worktree", "add", "-q", "../linked")
        managed.evidence("install")
        assert managed.git("status", "--porcelain") == ""
        assert_gate_works(managed, tmp_path / "record")
        managed.must("lefthook", "install")
        assert_gate_works(managed, tmp_path / "record")
        assert_gate_works(managed.at("../linked"), tmp_path / "record")
        assert "no longer in place" not in managed.passes("--", "true").stderr

        managed.evidence("uninstall")
        managed.commit(files={"app.txt": "untested\n"})
        assert managed.push().admitted
        assert list((managed.path / ".git/hooks").glob("pre-push.[bo]*")) == []

    def test_a_worktree_added_later_is_gated_or_told_to_install(self, managed, request):
        managed.evidence("install")
        managed.git("worktree", "add", "-q", "../linked")
        linked = managed.at("../linked")
        linked.must("lefthook", "install")
        run = linked.passes("--", "true")
        if "no longer in place" in run.stderr:
            assert "new git" not in request.node.name
            linked.follow(run)
        assert_gate_works(linked)

    def test_a_local_config_is_added_to_and_given_back(self, managed):
        managed.write(".git/info/exclude", "lefthook-local.yml")
        managed.write("lefthook-local.yml", "colors: false")
        is_undone_exactly(managed)
        managed.evidence("install")
        managed.must("lefthook", "install")
        assert_gate_works(managed)

    def test_a_local_config_that_we_cannot_add_to_gets_a_warning(self, managed):
        local = managed.write("lefthook-local.yml", "pre-push:\n  parallel: true\n")
        assert "use_stdin: true" in managed.evidence("install").stderr
        assert local.read_text() == "pre-push:\n  parallel: true\n"
        assert managed.push().refused

    def test_lefthook_arriving_later_is_noticed(self, repo):
        need_program("lefthook")
        repo.write(".lefthook/pre-push/record", "true", executable=True)
        repo.commit(files={"lefthook.yml": LEFTHOOK})
        repo.must("lefthook", "install")
        repo.follow(repo.passes("--", "true"))
        repo.must("lefthook", "install")
        assert_gate_works(repo)


def test_the_gate_outlives_husky_writing_its_hooks_anew(each_git, plain, tmp_path):
    script = TOOLS / "node_modules/husky/bin.js"
    need(script.exists(), "husky in .tools")
    husky = [need_program("node"), script]
    plain.must(*husky)
    hooks = {
        "pre-push": recording_hook(tmp_path / "record"),
        "pre-commit": f"touch '{tmp_path}/mark'",
    }
    plain.commit(files={f".husky/{name}": text for name, text in hooks.items()})
    (tmp_path / "mark").unlink()
    is_undone_exactly(plain)
    plain.evidence("install")
    assert plain.git("status", "--porcelain") == ""
    plain.must(*husky)
    assert_gate_works(plain, tmp_path / "record")
    assert (tmp_path / "mark").exists()
    plain.git("worktree", "add", "-q", "../linked")
    assert_gate_works(plain.at("../linked"))
