"""The snapshot is the tree on disk, and taking it changes nothing."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Repo, report, template, writes
from harness.agent import Agent
from harness.read_only import sandboxed
from hypothesis import given, settings
from hypothesis import strategies as st

from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import take_snapshot

NAMES = ["a", "a/b", "a/b/c", "é ü", "-x", "line\nbreak", "star*", "x.log", os.fsdecode(b"\xff")]
ACTIONS = ["write", "write", "remove", "link", "chmod", "add", "intend", "uncache", "commit"]


def snapshot(repo):
    with Repository(str(repo.path)) as opened, take_snapshot(opened, lambda untracked: ()) as taken:
        return taken.tree


def by_git(repo):
    repo.git("add", "-A")
    return repo.git("write-tree")


def make_room(repo, name):
    path = repo.path / name
    for parent in reversed(Path(name).parents):
        if (repo.path / parent).is_symlink() or (repo.path / parent).is_file():
            (repo.path / parent).unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)
    return path


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.sampled_from(NAMES)), max_size=12))
def test_the_snapshot_is_what_git_add_would_give(tmp_path, steps):
    repo = Repo.create(Path(tempfile.mkdtemp(dir=tmp_path), "repo"))
    repo.commit(files={".gitignore": "*.log\n", "a/b": "start"})
    staging = {"add": ["add", "-f"], "intend": ["add", "-N"], "uncache": ["rm", "--cached", "-rf"]}
    for number, (action, name) in enumerate(steps):
        if action == "commit":
            repo.commit()
        elif action in staging:
            repo.call("git", "--literal-pathspecs", *staging[action], "--", name)
        elif action == "link":
            make_room(repo, name).symlink_to("nowhere")
        elif action == "remove":
            make_room(repo, name)
        else:
            make_room(repo, name)
            repo.write(name, f"step {number:2}", executable=action == "chmod")
    assert snapshot(repo) == by_git(repo)


def test_a_run_leaves_the_index_the_files_and_the_stash_alone(plain):
    plain.write("app.txt", "stashed\n")
    plain.git("stash")
    plain.write("app.txt", "staged\n")
    plain.git("add", "app.txt")
    plain.write("app.txt", "on disk\n")
    plain.write("untracked", "")
    plain.git("update-index", "--assume-unchanged", "app.txt")

    def state():
        files = [plain.path / ".git/index", *(p for p in plain.path.iterdir() if p.is_file())]
        return [(p, p.read_bytes(), p.stat().st_mtime_ns) for p in files], plain.git(
            "stash", "list"
        )

    before = state()
    receipt = plain.receipt("--", "true")
    assert state() == before
    assert plain.git("show", f"{receipt['tree']}:app.txt") == "on disk"
    assert list((plain.path / ".git/evidence/tmp").iterdir()) == []


def test_an_edit_of_the_same_size_in_the_same_instant_is_seen(plain):
    file, index = plain.path / "app.txt", plain.path / ".git/index"
    for attempt in range(3):
        instant = (1_000_000_000 + attempt,) * 2
        os.utime(file, instant)
        plain.git("add", "app.txt")
        file.write_text(f"no{attempt}\n")
        os.utime(file, instant)
        os.utime(index, instant)
        assert plain.git("show", f"{snapshot(plain)}:app.txt") == f"no{attempt}"


@pytest.mark.parametrize(
    "setting", ["core.ignoreStat=true", "core.splitIndex=true", "feature.manyFiles=true"]
)
def test_no_setting_of_the_index_hides_an_edit(each_git, plain, setting):
    plain.git("config", *setting.split("="))
    plain.commit(files={"app.txt": "three\n", "other": "1"})
    plain.write("other", "22")
    receipt = plain.receipt("--", *writes("app.txt", "edited by the check"))
    assert (receipt["dirty_paths"], receipt["changed_paths"]) == (["other"], ["app.txt"])
    plain.git("status")


def test_a_file_watcher_that_reports_nothing_hides_no_edit(plain):
    watcher = plain.write("../watcher", "#!/bin/sh\nprintf 'token\\0'\n", executable=True)
    plain.git("config", "core.fsmonitor", f"'{watcher}'")
    os.utime(plain.path / "app.txt", (1e9, 1e9))
    plain.git("status")
    plain.git("status")
    plain.write("app.txt", "unwatched\n")
    assert plain.git("status", "--porcelain") == ""
    assert plain.receipt("--", "true")["dirty_paths"] == ["app.txt"]


def test_deleting_a_file_marked_assume_unchanged_is_seen(plain):
    plain.git("update-index", "--assume-unchanged", "app.txt")
    (plain.path / "app.txt").unlink()
    assert plain.receipt("--", "true")["dirty_paths"] == ["app.txt"]


def test_line_endings_are_converted_as_a_commit_would(plain):
    plain.git("config", "core.autocrlf", "input")
    plain.git("config", "core.safecrlf", "true")
    plain.write("app.txt", "one\r\n")
    assert plain.receipt("--", "true")["dirty"] is False


def test_touching_a_file_or_committing_during_a_run_does_not_void_it(plain):
    plain.write("app.txt", "two\n")
    plain.passes("--", "sh", "-c", "touch -t 200001010000 app.txt; git commit -qam meanwhile")
    assert plain.evidence("verify").code == 0


@pytest.mark.slow
def test_a_run_in_the_middle_of_a_conflict_counts_for_the_merge(plain):
    plain.git("switch", "-qc", "side")
    plain.commit(files={"app.txt": "side\n"})
    plain.git("switch", "-q", "main")
    plain.commit(files={"app.txt": "main\n"})
    assert plain.call("git", "merge", "side").code == 1
    plain.write("app.txt", "both\n")
    plain.passes("--", "true")
    plain.commit()
    assert plain.evidence("verify").code == 0


def test_a_dirty_snapshot_outlives_git_gc(plain):
    trees = []
    for text in ("first draft", "second draft"):
        plain.write("draft", text)
        trees.append(plain.receipt("--", "true")["tree"])
    plain.git("gc", "-q", "--prune=now")
    assert [plain.git("show", f"{tree}:draft") for tree in trees] == ["first draft", "second draft"]
    plain.git("fsck", "--strict")


class TestWorktreesInside:
    @pytest.fixture
    def outer(self, repo):
        repo.policy(tests="echo edited >> .claude/worktrees/one/app.txt")
        repo.git("worktree", "add", "-q", ".claude/worktrees/one")
        return repo

    def test_they_stay_out_of_the_snapshot(self, outer):
        assert outer.push().hint(1) == "git evidence run tests"
        receipt = outer.receipt()
        assert (receipt["result"], receipt["dirty"]) == ("pass", False)
        assert outer.push().admitted

    def test_one_that_is_made_during_a_run_is_no_leftover(self, outer):
        assert outer.receipt("--", "git", "worktree", "add", "two")["created_paths"] == []

    def test_a_worktree_of_another_repository_enters_it(self, outer):
        outer.push_ungated()
        outer.clone().git("worktree", "add", "-q", outer.path / "foreign")
        assert outer.receipt()["dirty_paths"] == ["foreign"]


class TestLargeUntrackedFile:
    @pytest.fixture
    def blob(self, repo):
        repo.policy(tests=["true"])
        with open(repo.path / "dump.bin", "wb") as file:
            file.truncate(51 << 20)
        return repo.git("hash-object", "dump.bin")

    def test_status_hashes_it_without_storing_it(self, repo, blob):
        tree = repo.evidence("status", "--json").json["tree"]
        assert repo.git("rev-parse", f"{tree}:dump.bin") == blob
        assert repo.call("git", "cat-file", "-e", blob).code == 1
        repo.git("fsck", "--strict")
        repo.git("gc", "-q")

    def test_run_names_it_and_works_once_it_is_ignored(self, repo, blob):
        run = repo.evidence("run")
        assert run.code == 2 and "over 50 MiB: dump.bin" in run.stderr
        repo.follow(run)
        repo.passes()
        assert repo.push().admitted
        assert repo.call("git", "cat-file", "-e", blob).code == 1

    @pytest.mark.slow
    def test_once_it_is_added_it_is_tested(self, repo, blob):
        repo.git("add", "dump.bin")
        repo.passes()
        repo.commit()
        assert repo.push().admitted

    @pytest.mark.slow
    def test_an_agent_is_still_sent_back(self, repo, blob):
        agent = Agent(repo)
        agent.begins()
        repo.write("app.txt", "edited\n")
        assert "git evidence run" in agent.ends("All tests pass.")
        assert repo.call("git", "cat-file", "-e", blob).code == 1

    @pytest.mark.external
    def test_a_reply_from_a_sandbox_leaves_no_ref_to_the_missing_content(self, repo, blob):
        assert sandboxed(repo, "stamp", "-", stdin=b"All tests pass.").code == 0
        assert repo.ledger() == [("tests", "draft")]
        repo.git("fsck", "--strict")


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--commit", "HEAD"]])
def test_many_submodules_need_few_open_files(plain, tmp_path, options):
    library = Repo.create(tmp_path / "library")
    library.commit(files={"lib.txt": "one\n"})
    for number in range(40):
        shutil.copytree(library.path, plain.path / f"lib{number}")
    plain.policy(tests="touch lib*/lib.txt")
    limited = 'ulimit -n 64 && exec git evidence run "$@"'
    assert plain.call("sh", "-c", limited, "sh", *options).code == 0


class TestSubmodules:
    @pytest.fixture
    @template
    def outer(self, each_git, repo, tmp_path):
        library = Repo.create(tmp_path / "library")
        library.commit(files={"lib.txt": "one\n"})
        library.commit(files={"lib.txt": "two\n"})
        repo.git("submodule", "add", "-q", library.path, "vendor/lib")
        repo.policy(tests=["true"])
        repo.git("config", "submodule.vendor/lib.ignore", "all")
        return repo

    def test_a_clean_submodule_is_admitted(self, outer):
        outer.passes()
        assert outer.push().admitted

    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        "change",
        [
            "echo more >> lib.txt",
            "touch untracked",
            "git checkout -q HEAD~",
            "git update-index --assume-unchanged lib.txt; echo more >> lib.txt",
        ],
    )
    def test_a_changed_submodule_is_refused_by_name(self, outer, change):
        outer.at("vendor/lib").must("sh", "-c", change)
        outer.passes()
        push = outer.push()
        assert push.refused and "vendor/lib (submodule)" in push.stderr

    def test_a_check_that_edits_a_submodule_is_void(self, outer):
        receipt = outer.receipt("--", *writes("vendor/lib/lib.txt", "edited"))
        assert (receipt["result"], receipt["changed_paths"]) == ("void", ["vendor/lib/lib.txt"])

    def test_a_check_that_moves_a_submodule_is_void(self, outer):
        assert (
            outer.receipt("--", "git", "-C", "vendor/lib", "checkout", "HEAD~")["result"] == "void"
        )

    @pytest.mark.slow
    def test_a_report_inside_a_submodule_is_left_out(self, outer):
        command = ["--junit", "vendor/lib/r.xml", "--", *writes("vendor/lib/r.xml", report(""))]
        assert [outer.receipt(*command)["dirty"] for _ in range(2)] == [False, False]

    def test_a_submodule_that_is_not_checked_out_is_counted(self, outer):
        outer.git("submodule", "deinit", "-f", "vendor/lib")
        receipt = outer.receipt()
        assert (receipt["dirty"], receipt["not_checked_out"]) == (False, 1)

    @pytest.mark.slow
    def test_loose_files_in_the_place_of_a_submodule_match_no_commit(self, outer):
        outer.git("submodule", "deinit", "-f", "vendor/lib")
        outer.write("vendor/lib/lib.txt", "put here by hand\n")
        assert outer.receipt()["dirty_paths"] == ["vendor/lib"]

    @pytest.mark.slow
    @pytest.mark.parametrize(("then", "result"), [("built", "pass"), ("lib.txt", "void")])
    def test_a_check_may_check_a_submodule_out_but_not_edit_it(self, outer, then, result):
        outer.git("submodule", "deinit", "-f", "vendor/lib")
        script = f"git submodule update --init --checkout && echo x > vendor/lib/{then}"
        assert outer.receipt("--", "sh", "-c", script)["result"] == result

    def test_a_stray_repository_with_no_commit_is_named(self, repo):
        repo.git("init", "-q", "stray")
        assert repo.receipt("--", "true")["dirty_paths"] == ["stray"]
