"""Does what the pre-push hook of Git LFS does."""

import os
import subprocess
from collections.abc import Sequence

from git_evidence.git.repository import Repository


def has_large_files(repo: Repository) -> bool:
    store = os.path.join(repo.common_dir, "lfs", "objects")
    return os.path.isdir(store) and bool(os.listdir(store)) and "filter.lfs.clean" in repo.config


def upload_large_files(arguments: Sequence[str], stdin: bytes) -> int:
    return subprocess.run(["git", "lfs", "pre-push", *arguments], input=stdin).returncode
