"""Writes a file of the user's whole, or not at all."""

import os
import shutil
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """A link is followed, and an earlier file's permissions are kept."""
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        path.write_bytes(data)
        return
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    draft = real.with_name(f".{os.urandom(4).hex()}.new-evidence")
    try:
        with draft.open("xb") as file:
            if real.exists():
                shutil.copymode(real, draft)  # first, since the data can hold secrets
            file.write(data)
        draft.replace(real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
