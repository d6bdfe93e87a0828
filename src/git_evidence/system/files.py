"""Replaces a file atomically, so that a crash or a full disk never leaves half of it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """Write the whole file or nothing. A link is followed, and existing permissions are kept."""
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        path.write_bytes(data)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with atomic_replacement(target) as temporary, temporary.open("wb") as file:
            if target.exists():
                shutil.copymode(target, temporary)  # before writing: the data can hold secrets
            file.write(data)
    except OSError as error:  # the error names the temporary file, or no file at all
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def atomic_replacement(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield a new, empty file, and rename it to `path` if the block ends without an error.

    A link at `path` is replaced, not followed.
    """
    temporary = path.with_name(f".{os.urandom(4).hex()}.new-evidence")
    temporary.touch(mode, exist_ok=False)
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
