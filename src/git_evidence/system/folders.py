"""Walks and empties folders without ever following a symbolic link."""

import os
from typing import Self


class OpenFolder:
    """A folder that is used through a descriptor, so a link put in its place is not followed."""

    def __init__(self, name: str, parent: "OpenFolder | None" = None) -> None:
        """Open `name`, within `parent` if one is given. Raises OSError if `name` is a link."""
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        self._descriptor: int = os.open(name, flags, dir_fd=parent._descriptor if parent else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)

    def entries(self) -> list[os.DirEntry[str]]:
        return list(os.scandir(self._descriptor))

    def set_mode(self, mode: int) -> None:
        """Give the folder this `st_mode`, unless it has that mode already."""
        if os.fstat(self._descriptor).st_mode != mode:
            os.fchmod(self._descriptor, mode)

    def remove_file(self, name: str) -> None:
        os.unlink(name, dir_fd=self._descriptor)

    def remove_empty_folder(self, name: str) -> None:
        os.rmdir(name, dir_fd=self._descriptor)
