"""Does what the pre-push hook of Git LFS does."""

import os
import subprocess
from collections.abc import Sequence

from git_evidence.git.repository import Repository


def upload_large_files(repo: Repository, arguments: Sequence[str], stdin: bytes) -> int:
    """Nothing happens in a repository that has stored no large file."""
    store = os.path.join(repo.common_dir, "lfs", "objects")
    if not (os.path.isdir(store) and os.listdir(store) and "filter.lfs.clean" in repo.config):
        return 0
    return subprocess.run(["git", "lfs", "pre-push", *arguments], input=stdin).returncode
