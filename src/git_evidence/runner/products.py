"""A check's products are its reports and outputs. This finds the ones that a run wrote."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path


def find_files(root: str, patterns: Iterable[str]) -> set[str]:
    """The files that paths, folders and globs name, written as the patterns are: from `root`."""
    return {
        os.path.normpath(file if os.path.isabs(pattern) else os.path.relpath(file, root))
        for pattern in patterns
        for file in _expand(Path(root), pattern)
    }


def products_among(root: str, patterns: Iterable[str], untracked: list[str]) -> set[str]:
    """Searches the disk only for the patterns that could name one of these files."""
    starts = {pattern: re.split(r"[*?[]", pattern)[0] for pattern in patterns}
    likely = [p for p, start in starts.items() if any(name.startswith(start) for name in untracked)]
    return find_files(root, likely)


def _expand(root: Path, pattern: str) -> Iterator[Path]:
    literal = root / pattern
    base = Path(literal.anchor) if os.path.isabs(pattern) else root
    with suppress(OSError):  # a name that is too long, or a folder that may not be entered
        for match in [literal] if literal.exists() else base.glob(pattern.lstrip("/")):
            yield from filter(Path.is_file, match.rglob("*") if match.is_dir() else [match])


class Watch:
    """Notes the state of some products before a run. It never removes or touches one.

    A report is new only if its content's time, size or inode moved: `chown -R` must not
    freshen last week's. An output may be written with a fixed time, as reproducible builds
    do, so for outputs the time of any change counts too.
    """

    def __init__(self, root: str, patterns: list[str], any_change: bool) -> None:
        self._root = root
        self._patterns = patterns
        self._any_change = any_change
        self._before = {path: self._state(path) for path in find_files(root, patterns)}

    def written(self) -> tuple[list[str], list[str]]:
        """The files written since, and the patterns that match none of them."""
        files: set[str] = set()
        unmet = []
        for pattern in self._patterns:
            found = find_files(self._root, [pattern])
            fresh = {path for path in found if self._state(path) != self._before.get(path)}
            files |= fresh
            if not fresh:
                unmet.append(pattern)
        return sorted(files), unmet

    def _state(self, path: str) -> tuple[int, ...] | None:
        try:
            status = os.stat(os.path.join(self._root, path))
        except OSError:
            return None
        changed = status.st_ctime_ns if self._any_change else 0
        return status.st_ino, status.st_size, status.st_mtime_ns, changed
