"""Paths that come from a record, a bundle or another host."""

import re


def is_valid_text(value: object) -> bool:
    """Whether a path or an argument can be this: not with a NUL, or half of a character."""
    try:
        return isinstance(value, str) and b"\0" not in value.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return False


def escapes_folder(path: str) -> bool:
    """Whether it names anything but a place below its folder, outside every `.git`."""
    parts = re.split(r"[/\\]", path)
    climbs = any(part.lower() in ("..", ".git") for part in parts)
    return climbs or not parts[0] or not is_valid_text(path)


def is_plain_path(path: str) -> bool:
    """Whether it names a place below its folder, and as a tree would spell that."""
    return not escapes_folder(path) and not {"", "."} & set(path.split("/"))
