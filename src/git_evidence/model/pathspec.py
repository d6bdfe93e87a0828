"""Parses and matches git's pathspecs, which a check's `inputs` are written in.

Git itself matches them only against an index or by listing every file. The gate has no index,
must not cost more in a large tree, and must get the same subject under every git and environment.
"""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

MAGIC = ("top", "exclude", "literal", "glob", "icase")
SHORT_MAGIC = {"/": "top", "!": "exclude", "^": "exclude"}
# These are compiled on first use, since most policies have no `inputs`.
PARTS = r"(?s)(?::\(([^)]*)\)|:([/!^]*):?)?(.*)"  # long magic, short magic, path
WILDCARD = rb"[*?[\\]"
#: Where git's wildcards differ from fnmatch's: an escape, and a set. Either may lack its end.
ESCAPE_OR_SET = rb"(?s)\\(?P<escaped>.?)|\[(?P<not>[!^]?+)(?P<set>\]?+[^]]*+)(?P<end>\]?)"
SET_MEMBER = rb"(?s)(.)(?:-(.))?"  # a character or a range
NOTHING = b"\0"  # a pattern that matches no file name


class Pathspec(NamedTuple):
    text: str  # as it was written
    path: bytes  # from the root, which is empty; in lower case if `ignores_case`
    fixed: int  # the length of the part before any wildcard
    excludes: bool
    ignores_case: bool
    by_folder: bool  # whether only ** matches a slash

    def holds(self, path: bytes) -> bool:
        """Return whether it literally names this path, or a folder above it."""
        folder = self.path.removesuffix(b"/") + b"/"
        return not self.path or self._fold(path + b"/").startswith(folder)

    def reaches_into(self, folder: bytes) -> bool:
        """Return whether it could match something inside the folder."""
        start, inside = self.path[: self.fixed], self._fold(folder + b"/")
        has_wildcard = self.fixed < len(self.path)
        if self.by_folder and b"**" not in self.path and inside.count(b"/") > self.path.count(b"/"):
            return False
        return start.startswith(inside) or (has_wildcard and inside.startswith(start))

    def next_name(self, folder: bytes) -> bytes | None:
        """Return the only name in the folder that it can match or lead through, or None for any.

        The folder's path is empty or ends in a slash. The name is empty if it leads elsewhere.
        """
        has_wildcard = self.fixed < len(self.path)
        start = self.path[: self.fixed] if has_wildcard else self.path.removesuffix(b"/") + b"/"
        if self.ignores_case or not self.path or folder.startswith(start):
            return None
        if not start.startswith(folder):
            return b""
        name, slash, _ = start[len(folder) :].partition(b"/")
        return name if slash else None

    def matches(self, file: bytes, is_submodule: bool = False) -> bool:
        name = self._fold(file)
        if self.holds(file):
            return is_submodule or self.path != name + b"/"
        if self.fixed == len(self.path) or not name.startswith(self.path[: self.fixed]):
            return False
        start = self.path.rfind(b"/", 0, self.fixed) + 1
        name, pattern = name[start:], _for_fnmatch(self.path[start:], self.by_folder)
        if self.by_folder:
            return matches_by_folder(name.split(b"/"), pattern.split(b"/"))
        return fnmatchcase(name, pattern)

    def _fold(self, path: bytes) -> bytes:
        return path.lower() if self.ignores_case else path


def split_magic(text: str) -> tuple[set[str], str]:
    """Return a pathspec's magic words, in their long form, and the rest of it."""
    parts = re.fullmatch(PARTS, text)
    assert parts
    long, short, rest = parts.groups("")
    return {*filter(None, long.split(",")), *(SHORT_MAGIC[sign] for sign in short)}, rest


@lru_cache(maxsize=8192)  # each of a stanza's many checks is validated, and then narrowed
def parse_pathspec(text: str, directory: str = ".") -> Pathspec:
    """Parse a pathspec as git would in `directory`. Raises ValueError with the reason."""
    magic, rest = split_magic(text)
    if unknown := sorted(magic - set(MAGIC)):
        raise ValueError(f"has the magic '{unknown[0]}', which is not one of {', '.join(MAGIC)}")
    if not text.strip():
        raise ValueError("is empty")
    sets = (match["set"] or b"" for match in re.finditer(ESCAPE_OR_SET, rest.encode()))
    if "literal" not in magic and any(map(_has_class_or_escape, sets)):
        raise ValueError("has a class or an escape inside [ ]; list the characters instead")
    base = "." if "top" in magic else directory
    whole = posixpath.normpath(posixpath.join(base, rest))
    if posixpath.isabs(whole) or whole.split("/")[0] == "..":
        raise ValueError("leads outside the repository")
    path = b"" if whole == "." else (whole + "/" * rest.endswith("/")).encode()
    base_length = len(posixpath.commonpath([base, whole]).encode())  # `dir` is never a pattern
    wildcard = None if "literal" in magic else re.compile(WILDCARD).search(path, base_length)
    return Pathspec(
        text,
        path.lower() if "icase" in magic else path,
        wildcard.start() if wildcard else len(path),
        "exclude" in magic,
        "icase" in magic,
        "glob" in magic,
    )


def selects(pathspecs: tuple[Pathspec, ...], file: bytes) -> bool:
    """Return whether the file is included and not excluded.

    If every pathspec excludes, all other files are included.
    """
    hits = [spec for spec in pathspecs if spec.matches(file, is_submodule=True)]
    included = bool(hits) or all(spec.excludes for spec in pathspecs)
    return included and not any(spec.excludes for spec in hits)


def selects_all_in(pathspecs: tuple[Pathspec, ...], folder: bytes) -> bool:
    """Return whether every file that the folder could hold is selected.

    The folder's path is empty for the root, or ends in a slash.
    """
    path = folder.removesuffix(b"/")
    includes = [spec for spec in pathspecs if not spec.excludes]
    excludes = (spec for spec in pathspecs if spec.excludes)
    if any(not path or spec.holds(path) or spec.reaches_into(path) for spec in excludes):
        return False
    return not includes or any(spec.holds(path) for spec in includes)


def _has_class_or_escape(members: bytes) -> bool:
    return b"\\" in members or (members.endswith(b":") and b"[:" in b"[" + members[:-1])


@lru_cache(maxsize=1024)
def _for_fnmatch(pattern: bytes, by_folder: bool) -> bytes:
    """Translate git's escapes and character sets into fnmatch's."""

    def translate(match: re.Match[bytes]) -> bytes:
        if escaped := match["escaped"]:
            return b"[%s]" % escaped if escaped in b"*?[" else escaped
        if not match["end"]:
            return NOTHING
        members = set(NOTHING)
        for first, last in set(re.findall(SET_MEMBER, match["set"])):
            members.update(first, range(ord(first), ord(last or first) + 1))  # z-a holds z
        listed = bytes(sorted(members - set(b"]-/" if by_folder else b"]-")))
        # Only at the start is ] a member, and only at the end is - one.
        start, end = (sign * (ord(sign) in members) for sign in (b"]", b"-"))
        return b"[%s%s%s%s]" % (b"!" * bool(match["not"]), start, listed, end)

    return re.sub(ESCAPE_OR_SET, translate, pattern)


def matches_by_folder(names: list[bytes], patterns: list[bytes]) -> bool:
    """Match a path part by part, where `**` stands for any number of folders."""
    reached = {0}  # how many names the patterns so far can stand for
    for number, pattern in enumerate(patterns, 1):
        if len(pattern) > 1 and not pattern.strip(b"*"):
            least = min(reached) + (number == len(patterns))
            reached = set(range(least, len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and fnmatchcase(names[n], pattern)}
        if not reached:
            return False
    return len(names) in reached
