"""Paths that come from a record, a bundle or another host."""

import re


def escapes(path: str) -> bool:
    """Whether it names anything but a place below its folder, outside every `.git`."""
    parts = re.split(r"[/\\]", path)
    return not parts[0] or "\0" in path or any(p.lower() in ("..", ".git") for p in parts)
