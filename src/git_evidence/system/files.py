"""Writes a file of the user's whole, or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """A link is followed, and an earlier file's permissions are kept."""
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        path.write_bytes(data)
        return
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    try:
        with atomic_replacement(real) as draft, draft.open("wb") as file:
            if real.exists():
                shutil.copymode(real, draft)  # first, since the data can hold secrets
            file.write(data)
    except OSError as error:  # it names the draft, or no file at all
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def atomic_replacement(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Gives a new, empty file, which then takes the place of whatever is at `path`, a link too."""
    draft = path.with_name(f".{os.urandom(4).hex()}.new-evidence")
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
