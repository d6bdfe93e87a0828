"""A temporary folder that does not outlive us, however we die."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from git_evidence.system.locks import lock_exclusive, try_lock_exclusive

PREFIX = "git-evidence-"
LOCK = ".git-evidence-lock"
# Its input ends when we do. A process that was killed with us may still be writing, and a check
# may leave folders that are read-only.
REMOVE = """read -r word
for try in 1 2 3 4 5; do
    rm -rf -- "$1" && exit
    chmod -R u+rwx -- "$1" && [ $try = 1 ] || sleep 1
done"""


@contextmanager
def scratch_folder() -> Iterator[str]:
    """It first removes those of the dead, which are left only if the machine itself went down."""
    for lock in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError), open(lock, "rb") as file:
            if lock.parent.lstat().st_uid == os.getuid() and try_lock_exclusive(file):
                _remover(str(lock.parent)).communicate()
    folder = os.path.realpath(tempfile.mkdtemp(prefix=PREFIX))
    with _remover(folder), open(f"{folder}/unlocked", "wb") as held:
        lock_exclusive(held)
        os.rename(held.name, f"{folder}/{LOCK}")
        yield folder


def _remover(folder: str) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", REMOVE, "sh", folder],
        cwd="/",
        env={"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
