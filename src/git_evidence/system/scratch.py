"""A temporary folder that is removed when this process ends, even by `kill -9`."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from git_evidence.system.locks import lock_exclusive, try_lock_exclusive

SCRATCH_PREFIX = "git-evidence-"
LOCK_FILE = ".git-evidence-lock"  # locked for as long as the folder is in use
# `read` returns when this process closes the pipe or dies. The removal is retried, because a
# process that was killed at the same time may still be writing, and a check may leave folders
# that are read-only. BSD chmod would take a `--` after the mode for a file.
REMOVER_SCRIPT = """read -r word
for try in 1 2 3 4 5; do
    rm -rf -- "$1" && exit
    chmod -R -- u+rwx "$1" && [ $try = 1 ] || sleep 1
done"""


@contextmanager
def scratch_folder() -> Iterator[str]:
    """Yield the real path of a new, private folder, and remove the folder afterwards."""
    _remove_abandoned_folders()
    folder = os.path.realpath(tempfile.mkdtemp(prefix=SCRATCH_PREFIX))
    with _start_remover(folder), open(f"{folder}/unlocked", "wb") as lock:
        lock_exclusive(lock)  # before the file has its name, or the folder would look abandoned
        os.rename(lock.name, f"{folder}/{LOCK_FILE}")
        yield folder


def _remove_abandoned_folders() -> None:
    """Remove this user's unlocked folders. Those are left only if the machine itself went down."""
    for path in Path(tempfile.gettempdir()).glob(f"{SCRATCH_PREFIX}*/{LOCK_FILE}"):
        with suppress(OSError), open(path, "rb") as lock:
            if path.parent.lstat().st_uid == os.getuid() and try_lock_exclusive(lock):
                _start_remover(str(path.parent)).communicate()


def _start_remover(folder: str) -> subprocess.Popen[bytes]:
    """Start a shell that removes the folder as soon as the shell's input ends."""
    return subprocess.Popen(
        ["/bin/sh", "-c", REMOVER_SCRIPT, "sh", folder],
        cwd="/",
        env={"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
