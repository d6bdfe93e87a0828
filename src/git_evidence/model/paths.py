"""Splits paths, and validates those that come from a record, a bundle or another host."""

import re
from collections.abc import Iterator


def is_valid_text(value: object) -> bool:
    """Return whether the value can be a path or an argument: no NUL and no lone surrogate."""
    try:
        return isinstance(value, str) and b"\0" not in value.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return False


def escapes_folder(path: str) -> bool:
    """Return whether a relative path could lead out of its folder, or into a `.git`."""
    parts = re.split(r"[/\\]", path)
    climbs = any(part.lower() in ("..", ".git") for part in parts)
    return climbs or not parts[0] or not is_valid_text(path)


def folders_above(path: str) -> Iterator[str]:
    """Yield "", "a/" and "a/b/" for "a/b/c", and also for "a/b/"."""
    yield ""
    yield from (path[: index + 1] for index, sign in enumerate(path) if sign == "/")


def as_glob(path: str) -> str:
    """Return the glob that matches only this path."""
    return re.sub(r"[*?[]", r"[\g<0>]", path)


def is_plain_path(path: str) -> bool:
    """Return whether the path stays in its folder, and has no empty or `.` part."""
    return not escapes_folder(path) and not {"", "."} & set(path.split("/"))
