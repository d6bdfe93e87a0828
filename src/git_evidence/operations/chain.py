"""Runs the pre-push hook whose place ours took."""

import os
import subprocess
from collections.abc import Sequence

from git_evidence.git.lfs import has_large_files, upload_large_files
from git_evidence.git.repository import Repository

EARLIER_HOOK = "pre-push.before-evidence"


def run_earlier_hook(repo: Repository, shim: str, arguments: Sequence[str], stdin: bytes) -> int:
    """`shim` is the path by which our hook was called."""
    earlier = os.path.join(os.path.dirname(shim), EARLIER_HOOK)
    has_earlier = os.access(earlier, os.X_OK)
    # Through the shell, which runs a script with no #! line, as git does.
    argv = ["/bin/sh", "-c", 'exec "$0" "$@"', earlier, *arguments]
    if has_earlier and (code := subprocess.run(argv, input=stdin).returncode):
        return code
    # Git LFS cannot add its hook once ours is there, and pushes would lack their large files.
    if has_large_files(repo) and not (has_earlier and _calls_lfs(earlier)):
        return upload_large_files(arguments, stdin)
    return 0


def _calls_lfs(hook: str) -> bool:
    with open(hook, "rb") as file:
        return b"lfs pre-push" in file.read(1 << 16)
