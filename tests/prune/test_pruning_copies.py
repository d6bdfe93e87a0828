"""`prune` frees the space of standing copies, and takes nothing else from the cache folder."""

import os
import shutil
from pathlib import Path

import pytest
from harness import Repo, files_in, need
from harness.copies import COUNTING, as_plain_user, last_checkout, runs_seen, standing_copies
from harness.prune import prune


@pytest.fixture
def copy(plain):
    """The folder of an idle copy of `plain`."""
    plain.policy(tests=COUNTING)
    plain.passes()
    (folder,) = standing_copies()
    return folder


def test_a_dry_run_names_the_copy_that_prune_then_removes(plain, copy):
    (copy / "lock").unlink()
    before = files_in(copy)
    planned = prune(plain, "--dry-run", age="30d")
    assert "would remove 1 standing copy of " in plain.evidence("prune", "-n").stdout
    assert files_in(copy) == before
    done = prune(plain, age="30d")
    assert planned["copies"] == done["copies"] == [str(copy)] and not standing_copies()
    assert planned["copy_bytes"] == done["copy_bytes"] > 0


def test_files_of_the_user_beside_the_copies_stay(plain, tmp_path):
    disk = Repo(tmp_path / "large disk/data")
    mine = [disk.write("photos/one.png", ""), disk.write("notes.txt", "")]
    (ours := tmp_path / "cache/git-evidence").mkdir(parents=True)
    (ours / "copies").symlink_to(disk.path)
    env = {"XDG_CACHE_HOME": str(ours.parent)}
    plain.policy(tests=COUNTING)
    plain.passes(env=env)
    assert last_checkout().is_relative_to(disk.path)
    assert "removed 1 standing copy" in plain.evidence("prune", env=env).stdout
    assert all(path.exists() for path in mine) and len(os.listdir(disk.path)) == 2
    assert os.listdir(disk.path.parent) == ["data"] and (ours / "CACHEDIR.TAG").exists()


@pytest.mark.slow
def test_a_busy_copy_stays_and_its_run_passes(plain, held, background):
    plain.policy(tests=COUNTING | {"run": held.command("tests")})
    held.hold("tests")
    run = background(plain, "run")
    held.wait_for("tests one")
    for options in (["--dry-run"], []):
        result = plain.must("git", "evidence", "prune", "--json", *options)
        assert result.json["copies"] == [] and "a run is using the copy" in result.stderr
    held.release("tests")
    assert run.finish() == 0 and plain.verify() == 0


@pytest.mark.slow
def test_never_takes_only_the_copies_of_worktrees_that_are_gone(plain, copy, tmp_path):
    plain.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    assert runs_seen(Repo(tmp_path / "linked")) == 1
    plain.git("worktree", "remove", tmp_path / "linked")
    assert len(prune(plain, age="never")["copies"]) == 1 and standing_copies() == [copy]


@pytest.mark.slow
def test_another_repository_takes_damaged_and_half_removed_copies_only(plain, copy, tmp_path):
    far = Repo(tmp_path / "far").write("file", "mine")
    shutil.copytree(copy, copy.with_name(f"removed-{'0' * 16}"))
    file, link, with_pipes = (copy.with_name(f"{'0' * 12}-{number}") for number in (1, 2, 3))
    file.touch()
    link.symlink_to(far.parent)
    with_pipes.mkdir()
    for name in ("lock", "owner"):
        os.mkfifo(with_pipes / name)
    other = Repo.create(tmp_path / "other")
    assert len(prune(other, "--dry-run")["copies"]) == len(prune(other)["copies"]) == 4
    assert standing_copies() == [copy] and list(far.parent.iterdir()) == [far]


@pytest.mark.external
def test_files_of_another_user_get_a_warning_whose_command_frees_them(plain, copy):
    """A container that runs as root leaves such files."""
    need(os.getuid() == 0, "the right to give a file away")
    os.chown(last_checkout() / "deps", 12345, 12345)
    result = as_plain_user(plain, "prune", "--json")
    (remains,) = standing_copies()
    assert result.code == 0 and result.json["copies"] == []
    assert Path(result.stderr.partition("sudo rm -rf ")[2].strip()) == remains
    assert as_plain_user(plain, "run", "--force").stdout == "1\n"
