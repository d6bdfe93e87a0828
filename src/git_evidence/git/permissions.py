"""Gives our files in the git directory the permissions that `core.sharedRepository` asks for."""

import os
import re
import stat
from contextlib import suppress
from typing import NamedTuple

PERMISSION_BITS = 0o777
GROUP_ACCESS = stat.S_IRGRP | stat.S_IWGRP


class SharedMode(NamedTuple):
    bits: int  # those for reading and writing
    is_exact: bool = False  # whether they replace what the umask allowed, or only add to it

    def applied_to(self, st_mode: int) -> int:
        """Return the mode that git would give a file or folder that has this `st_mode`."""
        bits = self.bits if st_mode & stat.S_IWUSR else self.bits & ~0o222
        if st_mode & stat.S_IXUSR:
            bits |= _executable_where_readable(bits)
        mode = (st_mode & ~PERMISSION_BITS if self.is_exact else st_mode) | bits
        if stat.S_ISDIR(mode):
            mode |= _executable_where_readable(mode)
            if mode & GROUP_ACCESS:
                mode |= stat.S_ISGID  # new files then belong to the folder's group
        return mode


GROUP, EVERYBODY = SharedMode(0o660), SharedMode(0o664)


def _executable_where_readable(mode: int) -> int:
    return (mode & 0o444) >> 2


def parse_shared_mode(value: str) -> SharedMode | None:
    """Read a value of `core.sharedRepository`. None means that the umask alone decides."""
    if re.fullmatch(r"[0-7]+", value):
        number = int(value, 8)
        if number <= 2:
            return (None, GROUP, EVERYBODY)[number]
        return SharedMode(number & 0o666 | 0o600, is_exact=True)
    if value in ("all", "world", "everybody"):
        return EVERYBODY
    return GROUP if value == "group" or value.lower() in ("true", "yes", "on") else None


def apply_shared_mode(setting: str, path: str, state_dir: str) -> None:
    """Adjust a path, and the folders of `state_dir` that lead to it, as the setting asks.

    A link is left alone. So is what another user owns, since only its owner can change it.
    """
    if shared := parse_shared_mode(setting):
        paths = [path]
        while paths[-1].startswith(f"{state_dir}/"):
            paths.append(os.path.dirname(paths[-1]))
        for each in reversed(paths):
            with suppress(PermissionError, FileNotFoundError):
                st_mode = os.lstat(each).st_mode
                if not stat.S_ISLNK(st_mode) and (mode := shared.applied_to(st_mode)) != st_mode:
                    os.chmod(each, stat.S_IMODE(mode))
