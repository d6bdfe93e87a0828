"""Finds the products that a run wrote. A check's products are its reports and its outputs."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from git_evidence.model.policy import FilePatterns


def find_files(root: str, patterns: FilePatterns) -> set[str]:
    """Return the files that the patterns name and do not exclude.

    A file's path is relative to `root`, unless its pattern is absolute.
    """
    files = {
        os.path.normpath(file if os.path.isabs(pattern) else os.path.relpath(file, root))
        for pattern in patterns.included
        for file in _expand(root, pattern)
    }
    return {file for file in files if not is_excluded(file, patterns)}


def is_excluded(path: str, patterns: FilePatterns) -> bool:
    """Return whether an exclusion names the file, or a folder above it."""
    for pattern in patterns.excluded:
        from git_evidence.model.pathspec import matches_by_folder  # spares the agents' hook

        names, parts = os.fsencode(path).split(b"/"), os.fsencode(pattern).split(b"/")
        if names[: len(parts)] == parts or any(
            matches_by_folder(names, glob) for glob in (parts, [*parts, b"**"])
        ):
            return True
    return False


def products_among(root: str, products: Iterable[FilePatterns], untracked: list[str]) -> set[str]:
    """Return what `find_files` does, for the patterns that could name an untracked file."""

    def may_match(pattern: str) -> bool:
        literal_prefix = re.split(r"[*?[]", pattern)[0]
        return any(path.startswith(literal_prefix) for path in untracked)

    return {
        file
        for included, excluded in products
        for file in find_files(root, FilePatterns(list(filter(may_match, included)), excluded))
    }


def _expand(root: str, pattern: str) -> Iterator[os.PathLike[str]]:
    from pathlib import Path  # spares the agents' hook, whose snapshots mostly expand nothing

    literal = Path(root, pattern)
    base = Path(literal.anchor if os.path.isabs(pattern) else root)
    with suppress(OSError):  # a name that is too long, or a folder that may not be entered
        for match in [literal] if literal.exists() else base.glob(pattern.lstrip("/")):
            yield from filter(Path.is_file, match.rglob("*") if match.is_dir() else [match])


class ProductWatcher:
    """Tells which products were written after it was created. It never changes or removes a file.

    A report counts as written only if its mtime, size or inode changed: `chown -R` must not make
    last week's report look new. An output may be written with a fixed mtime, as in reproducible
    builds, so with `any_change` a new ctime counts too.
    """

    def __init__(self, root: str, patterns: FilePatterns, any_change: bool) -> None:
        self.root = root
        self._patterns = patterns
        self._any_change = any_change
        self.unchanged: list[str] = []  # the matching files that `written` passed over
        self._before = self._states() if patterns.included else {}

    def written(self) -> tuple[list[str], list[str]]:
        """Return the files that were written, and the patterns that match none of them."""
        states = self._states() if self._patterns.included else {}
        fresh = {path for path, state in states.items() if state != self._before.get(path)}
        self.unchanged = sorted(states.keys() - fresh)
        self._download(sorted(fresh))
        matches = {
            pattern: find_files(self.root, FilePatterns([pattern])) & fresh
            for pattern in self._patterns.included
        }
        unmatched = [pattern for pattern, files in matches.items() if not files]
        return sorted(set().union(*matches.values())), unmatched

    def _download(self, paths: list[str]) -> None:
        """Make these files readable under `root`. Only a watcher of another host has work to do."""

    def _states(self) -> dict[str, object]:
        """Return, for each matching file, a value that changes when the file is written."""
        states: dict[str, object] = {}
        for path in find_files(self.root, self._patterns):
            with suppress(OSError):
                status = os.stat(os.path.join(self.root, path))
                ctime = status.st_ctime_ns if self._any_change else 0
                states[path] = status.st_ino, status.st_size, status.st_mtime_ns, ctime
        return states
