"""What an agent's hook remembers between its calls. No verdict depends on it."""

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from git_evidence.git.repository import Repository

KEPT = 30 * 24 * 3600  # seconds


@contextmanager
def memory_of(repo: Repository, conversation: str) -> Iterator[dict[str, Any]]:
    """Locked, since one agent may run the hook twice at once."""
    os.makedirs(folder := os.path.join(repo.state_dir, "turns"), exist_ok=True)
    name = hashlib.sha256(ascii((repo.root, conversation)).encode()).hexdigest()[:32]
    with open(os.path.join(folder, name), "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        memory: dict[str, Any] = {}
        with suppress(ValueError, TypeError):
            memory.update(json.load(file))
        if not memory:
            _forget_old(folder)
        yield memory
        file.truncate(0)
        file.write(json.dumps(memory).encode())


def _forget_old(folder: str) -> None:
    for entry in os.scandir(folder):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - KEPT:
                os.unlink(entry.path)
