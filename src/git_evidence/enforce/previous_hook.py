"""Runs the hook that was installed before ours."""

import os
from collections.abc import Sequence

from git_evidence.git.lfs import has_large_files, upload_large_files
from git_evidence.git.repository import Repository

PREVIOUS_SUFFIX = ".before-evidence"
PREVIOUS_PRE_PUSH = f"pre-push{PREVIOUS_SUFFIX}"


def run_previous_hook(repo: Repository, shim: str, arguments: Sequence[str], stdin: bytes) -> int:
    """Run the pre-push hook that lies beside our shim, and return its exit code."""
    previous = os.path.join(os.path.dirname(shim), PREVIOUS_PRE_PUSH)
    if code := _run_if_executable(previous, arguments, stdin):
        return code
    # Git LFS cannot add its hook once ours is there, and pushes would lack their large files.
    if has_large_files(repo) and not (os.access(previous, os.X_OK) and _calls_lfs(previous)):
        return upload_large_files(arguments, stdin)
    return 0


def run_previous_server_hook(shim: str, stdin: bytes) -> int:
    return _run_if_executable(f"{shim}{PREVIOUS_SUFFIX}", (), stdin) if shim else 0


def _run_if_executable(hook: str, arguments: Sequence[str], stdin: bytes) -> int:
    if not os.access(hook, os.X_OK):
        return 0
    from git_evidence.system.programs import run_hook_script  # spares the hook `subprocess`

    return run_hook_script(hook, arguments, stdin)


def _calls_lfs(hook: str) -> bool:
    with open(hook, "rb") as file:
        return b"lfs pre-push" in file.read(1 << 16)
