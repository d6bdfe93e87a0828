"""A check's products are its reports and outputs. This finds the ones that a run wrote."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress


def find_files(root: str, patterns: Iterable[str]) -> set[str]:
    """The files that paths, folders and globs name, written as the patterns are: from `root`."""
    return {
        os.path.normpath(file if os.path.isabs(pattern) else os.path.relpath(file, root))
        for pattern in patterns
        for file in _expand(root, pattern)
    }


def products_among(root: str, patterns: Iterable[str], untracked: list[str]) -> set[str]:
    """Searches the disk only for the patterns that could name one of these files."""
    starts = {pattern: re.split(r"[*?[]", pattern)[0] for pattern in patterns}
    likely = [p for p, start in starts.items() if any(name.startswith(start) for name in untracked)]
    return find_files(root, likely)


def _expand(root: str, pattern: str) -> Iterator[os.PathLike[str]]:
    from pathlib import Path  # most snapshots expand nothing, and an agent's hook takes many

    literal = Path(root, pattern)
    base = Path(literal.anchor if os.path.isabs(pattern) else root)
    with suppress(OSError):  # a name that is too long, or a folder that may not be entered
        for match in [literal] if literal.exists() else base.glob(pattern.lstrip("/")):
            yield from filter(Path.is_file, match.rglob("*") if match.is_dir() else [match])


class ProductWatcher:
    """Notes the state of some products before a run. It never removes or touches one.

    A report is new only if its content's time, size or inode moved: `chown -R` must not
    freshen last week's. An output may be written with a fixed time, as reproducible builds
    do, so for outputs the time of any change counts too.
    """

    def __init__(self, root: str, patterns: list[str], any_change: bool) -> None:
        self.root = root
        self._patterns = patterns
        self._any_change = any_change
        self._before = self._states() if patterns else {}

    def written(self) -> tuple[list[str], list[str]]:
        """The files written since, and the patterns that match none of them."""
        states = self._states() if self._patterns else {}
        fresh = {path for path, state in states.items() if state != self._before.get(path)}
        self._bring(sorted(fresh))
        found = {pattern: find_files(self.root, [pattern]) & fresh for pattern in self._patterns}
        return sorted(set().union(*found.values())), [p for p, files in found.items() if not files]

    def _bring(self, paths: list[str]) -> None:
        """Makes them readable under `root`."""

    def _states(self) -> dict[str, object]:
        states: dict[str, object] = {}
        for path in find_files(self.root, self._patterns):
            with suppress(OSError):
                status = os.stat(os.path.join(self.root, path))
                changed = status.st_ctime_ns if self._any_change else 0
                states[path] = status.st_ino, status.st_size, status.st_mtime_ns, changed
        return states
