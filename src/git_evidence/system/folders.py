"""Makes, copies, measures and removes folders, without ever following a symbolic link."""

import os
import shutil
import stat
import sys
from contextlib import suppress

from git_evidence.system.programs import run_program

# A check may leave read-only folders. BSD chmod would take a `--` after the mode for a file.
FORCED_REMOVAL_SCRIPT = 'chmod -R -- u+rwx "$1"; rm -rf -- "$1"'
UTILITIES_ENV = {"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])}


def user_cache_folder() -> str:
    """Return the real path of the folder for this user's caches. It may not exist."""
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    chosen = os.environ.get("XDG_CACHE_HOME", "")
    folder = chosen if os.path.isabs(chosen) else os.path.expanduser(default)
    if not os.path.isabs(folder):
        raise FileNotFoundError("there is no home folder")
    return os.path.realpath(folder)


def make_private_folder(path: str) -> None:
    """Make a folder for this user alone, unless it exists.

    Raises PermissionError if it is, or would be inside, another user's folder, as under `sudo`.
    """
    existing = path
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    status = os.stat(existing)
    is_shared_parent = existing != path and status.st_mode & stat.S_ISVTX  # such as /tmp
    if status.st_uid != os.geteuid() and not is_shared_parent:
        raise PermissionError(f"{existing} belongs to another user")
    os.makedirs(path, 0o700, exist_ok=True)


def is_folder(path: str) -> bool:
    """Return whether the path is a folder, and not a link to one."""
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError:
        return False


def ensure_folder(path: str) -> None:
    """Make the path a folder that its owner can use, in place of any file or link."""
    if not is_folder(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
        os.makedirs(path, exist_ok=True)
    elif not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(path, 0o700)


def remove_unless_file(path: str) -> None:
    """Remove what is at the path, unless it is a regular file."""
    with suppress(OSError):
        if not stat.S_ISREG(os.lstat(path).st_mode):
            remove_path(path)


def remove_path(path: str) -> None:
    """Remove a file, a link or a whole folder, as far as this user may."""
    if not is_folder(path):
        with suppress(OSError):
            os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        run_program(["/bin/sh", "-c", FORCED_REMOVAL_SCRIPT, "sh", path], env=UTILITIES_ENV)


def discard(path: str, trash: str) -> None:
    """Remove a file or a folder. What cannot be deleted is left in `trash`, out of the way.

    A folder is moved there first, so a kill never leaves half of it in its place.
    """
    if not is_folder(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    moved = os.path.join(trash, os.urandom(8).hex())
    try:
        os.rename(path, moved)
    except OSError:  # it is read-only, or the disk is full
        remove_path(path)
        if os.path.lexists(path):
            raise
    remove_path(moved)


def merge_into(source: str, target: str) -> None:
    """Copy a file, a link or a folder with its times and modes. Of two files, the newer stays.

    Pipes and sockets are left out.
    """
    status = os.lstat(source)
    if stat.S_ISDIR(status.st_mode):
        ensure_folder(target)
        for name in os.listdir(source):
            merge_into(os.path.join(source, name), os.path.join(target, name))
        shutil.copystat(source, target)
    elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
        if os.path.lexists(target) and os.lstat(target).st_mtime_ns > status.st_mtime_ns:
            return
        remove_path(target)
        shutil.copy2(source, target, follow_symlinks=False)


def disk_usage(path: str) -> int:
    """Return the bytes that a folder takes on disk, as far as it can be read."""
    words = run_program(["du", "-sk", "--", path], env=UTILITIES_ENV).stdout.split()
    return int(words[0]) * 1024 if words else 0
