"""Removes the files that nothing has written for a long time."""

import os
import time
from contextlib import suppress


def remove_files_older_than(folder: str, seconds: float) -> None:
    """Remove the files in a folder that were last written so long ago. Errors are ignored."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.stat().st_mtime < time.time() - seconds:
                    os.unlink(entry.path)
