"""A copy that is refilled holds exactly what a new one would."""

import os
import random
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pytest

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.repository import Repository

pytestmark = pytest.mark.slow
PATHS = ["a", "b", "a/a", "a/b", "b/a", "a/a/a", "a/b/c", "b/a/a", "c/d/e/f", "c/d/g"]


def disturb(root, rng):
    """Make one change of any kind, unless something is in its way."""
    path, other = (root / rng.choice(PATHS) for _ in range(2))
    for link in filter(Path.is_symlink, (*path.parents, path)):
        link.unlink()
    changes = [
        *[lambda: path.write_text(rng.choice("xyz"))] * 4,
        lambda: path.chmod(rng.choice([0o700, 0o755])),
        lambda: shutil.rmtree(path) if path.is_dir() else path.unlink(),
        lambda: path.symlink_to("elsewhere"),
        lambda: path.rename(other),
        path.mkdir,
    ]
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        rng.choice(changes)()


def contents(root):
    found = {}
    for path in (p for p in root.rglob("*") if ".git" not in p.relative_to(root).parts):
        data = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_text()
        found[path.relative_to(root)] = path.lstat().st_mode, data
    return found


def test_after_any_changes_to_the_tree_and_to_the_copy(plain, tmp_path):
    rng, root = random.Random(1), tmp_path / "standing"

    def open_copy(repo, folder):
        return CleanCopy(repo, str(folder), Path(f"{folder}-state"), str(tmp_path), None)

    with Repository(str(plain.path)) as repo:
        for step in range(int(os.environ.get("EVIDENCE_TESTS_CHECKOUTS", "40"))):
            for _ in range(rng.randrange(5)):
                disturb(plain.path, rng)
            plain.git("add", "-A")
            tree = plain.git("write-tree")
            if step % 2 == 0:  # as in a new process; otherwise as after a run in this one
                copy = open_copy(repo, root)
            if step % 16 == 8:  # so that folders get stamps
                time.sleep(1)
            copy.fill(tree, None)
            open_copy(repo, new := tmp_path / f"new-{step}").fill(tree, None)
            assert contents(root) == contents(new), step
            copy.mark_in_use()
            during_run = rng.randrange(3)
            for _ in range(during_run):
                disturb(root, rng)
            copy.changed_files()
            for _ in range(rng.randrange(3) if step % 2 else 0):
                disturb(root, rng)
