"""Holds files in memory while a patch that has no line numbers edits them."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from git_evidence.patches.diff.formats import DiffError
from git_evidence.patches.diff.hunks import split_lines, strip_ending
from git_evidence.patches.diff.names import FilePaths, normalized_path

# How many lines may be compared in all. This bounds the time.
MAX_COMPARISONS = 30_000_000

Normalizer = Callable[[bytes], bytes]


class MismatchError(DiffError):
    """The patch can be read, but the file at `path` is missing or lacks the lines to change."""

    def __init__(self, message: str, path: str) -> None:
        super().__init__(message, "for the file as it is")
        self.path = path


class TextFile:
    """A file's lines, which keeps its BOM, its line endings and any lack of a final newline."""

    def __init__(self, path: str | None, content: bytes) -> None:
        self.origin = path  # where it was before the patch; None if the patch creates it
        self._bom = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
        ended = split_lines(content.removeprefix(BOM_UTF8))
        self.lines = [strip_ending(line) if line[-1:] == b"\n" else line for line in ended]
        self.numbers = list(range(1, len(ended) + 1))  # before the patch; 0 for an added line
        self._endings = [whole[len(line) :] for whole, line in zip(ended, self.lines, strict=True)]
        self._usual_ending = b"".join(self._endings[:1]) or b"\n"
        self._lacks_final_newline = self._endings[-1:] == [b""]

    @property
    def content(self) -> bytes:
        endings = [ending or self._usual_ending for ending in self._endings]
        if endings and self._lacks_final_newline:
            endings[-1] = b""
        return self._bom + b"".join(map(bytes.__add__, self.lines, endings))

    def apply(self, start: int, body: Sequence[bytes]) -> int:
        """Apply lines signed as in a hunk at the index `start`, and return the index after them."""
        rows, at = [], start
        for line in body:
            if line[:1] == b"+":
                above = max(at - 1, 0)
                rows.append((line[1:], b"".join(self._endings[above : above + 1]), 0))
                continue
            if line[:1] == b" ":
                rows.append((self.lines[at], self._endings[at], self.numbers[at]))
            at += 1
        self.lines[start:at] = [text for text, _, _ in rows]
        self._endings[start:at] = [ending for _, ending, _ in rows]
        self.numbers[start:at] = [number for _, _, number in rows]
        return start + len(rows)


class EditedFiles:
    """The files of a tree, with the edits made so far."""

    def __init__(self, content_of: Callable[[str], bytes | None], root: str) -> None:
        self._original = cache(content_of)
        self._root = root
        self._files: dict[str, TextFile | None] = {}  # None once deleted or moved away
        self._comparisons_left = MAX_COMPARISONS

    def path_of(self, name: bytes) -> str:
        """Return the path from the root. Agents also write absolute paths, and backslashes."""
        path = normalized_path(name)
        if "\\" in path and not self.exists(path):
            path = normalized_path(name.replace(b"\\", b"/"))
        return path.removeprefix(f"{self._root}/") if self._root else path

    def exists(self, path: str) -> bool:
        return (self._files[path] if path in self._files else self._original(path)) is not None

    def open(self, path: str, line: int) -> TextFile:
        """Return the file that the patch's `line` changes. Raises MismatchError if it is absent."""
        if not self.exists(path):
            raise MismatchError(f"changes {path} at line {line}, and there is no such file", path)
        return self.open_or_create(path)

    def open_or_create(self, path: str) -> TextFile:
        if (file := self._files.get(path)) is None:
            content = None if path in self._files else self._original(path)
            file = self._files[path] = TextFile(None if content is None else path, content or b"")
        return file

    def remove(self, path: str, line: int, move_to: str | None = None) -> None:
        file, self._files[path] = self.open(path, line), None
        if move_to:
            self._files[move_to] = file

    def places(self, file: TextFile, old: Sequence[bytes], normalize: Normalizer) -> list[int]:
        """Return each index at which the file has the lines `old`, once both are normalized."""
        self.spend(len(file.lines))
        lines, wanted = list(map(normalize, file.lines)), list(map(normalize, old))
        longest = max(wanted, key=len)
        offset = wanted.index(longest)
        starts = [at for at, line in enumerate(lines[offset:]) if line == longest]
        self.spend(len(starts) * len(wanted))
        return [at for at in starts if lines[at : at + len(wanted)] == wanted]

    def spend(self, comparisons: int) -> None:
        """Count work against MAX_COMPARISONS, and raise once that is used up."""
        self._comparisons_left -= comparisons
        if self._comparisons_left < 0:
            raise DiffError("goes over the same lines too often to be placed")

    def changes(self) -> Iterator[tuple[FilePaths, bytes, bytes]]:
        """Yield the paths of each file that differs, with its old and its new content."""
        moves = {
            path: file.origin
            for path, file in self._files.items()
            if file and file.origin and not self.exists(file.origin)
            if self._original(path) is None
        }
        moved = set(moves.values())
        for path, file in self._files.items():
            old = moves.get(path, path)
            before, after = self._original(old), file.content if file else None
            if path not in moved and (old != path or before != after):
                paths = FilePaths(None if before is None else old, path if file else None)
                yield paths, before or b"", after or b""


def only_place(places: Sequence[int], file: TextFile, path: str, what: str) -> int:
    """Return the one place at which `what`, a block or a hunk, matches, or else raise."""
    if not places:
        raise MismatchError(f"has {what} that matches nowhere in {path}", path)
    if len(places) > 1:
        first, second = (file.numbers[at] or at + 1 for at in places[:2])
        raise DiffError(
            f"has {what} that matches {len(places)} places in {path},"
            f" such as lines {first} and {second}",
            "with enough unchanged lines to tell those places apart",
        )
    return places[0]
