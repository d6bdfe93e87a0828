"""An object store on the git executable. It starts quickly, and works in every repository."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from git_evidence.git.command import FSCK_HINT, Git, GitError, GitTooOld, join_lines
from git_evidence.git.objects import GitObject
from git_evidence.git.size_limit import DEFAULT_SIZE_GUARD, SizeGuard
from git_evidence.model.errors import EvidenceError
from git_evidence.system.child import ChildProcess
from git_evidence.system.signal_numbers import STOP_SIGNALS

READ_AHEAD_BATCH_SIZE = 256
# Git answers only after `flush`, so sending any number of requests never blocks on a full pipe.
READER_COMMAND = ("cat-file", "--batch-command", "--buffer")

Item = TypeVar("Item")


def in_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Split the items into lists of a good size for `PlumbingObjects.read_ahead`."""
    remaining = iter(items)
    while batch := list(islice(remaining, READ_AHEAD_BATCH_SIZE)):
        yield batch


class _ReaderEnded(Exception):
    """`git cat-file` ended before it had given a whole response."""


class PlumbingObjects:
    """Reads through one long-lived `git cat-file`, which may have been started as `reader`."""

    def __init__(
        self,
        git: Git,
        size_guard: SizeGuard = DEFAULT_SIZE_GUARD,
        reader: ChildProcess | None = None,
    ) -> None:
        self.size_guard = size_guard
        self._git = git
        self._running_reader = reader
        self._requested: OrderedDict[str, None] = OrderedDict()  # their responses are unread
        self._prefetched: dict[str, GitObject | None] = {}
        self._last_read: GitObject | None = None

    @property
    def _reader(self) -> ChildProcess:
        self._running_reader = self._running_reader or self._git.start(*READER_COMMAND)
        return self._running_reader

    def read_ahead(self, ids: Iterable[str]) -> None:
        """Request objects that will be read in this order, so that git can find them meanwhile."""
        wanted = [
            object_id
            for object_id in dict.fromkeys(ids)
            if object_id not in self._prefetched and object_id not in self._requested
        ]
        if wanted:
            self._collect_responses()
            self._request(wanted)
            self._requested = OrderedDict.fromkeys(wanted)

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        # A commit's note is usually the same blob as its tree's, so reads often repeat.
        if not (self._last_read and self._last_read.id == name):
            self._collect_responses(until=name)
            self._last_read = self._prefetched.pop(name, None) or self._read_now(name, size_guard)
        if size_guard and self._last_read:  # it may have been read under another limit
            size_guard(len(self._last_read.data))
        return self._last_read

    def write(self, kind: str, data: bytes) -> str:
        return self._git.text("hash-object", "-w", "-t", kind, "--stdin", stdin=data)

    def close(self) -> None:
        """End the reader. A later read starts another."""
        if self._running_reader:
            self._running_reader.wait()
        self._running_reader = None
        self._requested.clear()

    def restart_with(self, git: Git) -> None:
        """Use this `Git` from now on."""
        self.close()
        self._git = git

    def _collect_responses(self, until: str | None = None) -> None:
        """Read the responses to `read_ahead`: all of them, or up to the one for `until`.

        An error only drops the remaining requests. It is raised if that object is read later.
        """
        while self._requested and until not in self._prefetched:
            name, _ = self._requested.popitem(last=False)
            try:
                self._prefetched[name] = self._next_response(self.size_guard)
            except (EvidenceError, _ReaderEnded):
                self._requested.clear()

    def _read_now(self, name: str, size_guard: SizeGuard | None) -> GitObject | None:
        self._collect_responses()
        self._request([name])
        try:
            return self._next_response(size_guard)
        except _ReaderEnded:
            ended, self._running_reader = self._reader, None
        _, stderr = ended.communicate()
        # Ctrl-C goes to the whole process group, and we may live on to record an interrupted run.
        if -ended.wait() in STOP_SIGNALS:
            return self._read_now(name, size_guard)
        if b"batch-command" in stderr:
            raise GitTooOld
        raise GitError("cat-file", stderr, FSCK_HINT)

    def _request(self, names: list[str]) -> None:
        self._reader.send(join_lines([*(f"contents {name}" for name in names), "flush"]))

    def _next_response(self, size_guard: SizeGuard | None) -> GitObject | None:
        """Return the next object that git sends, or None if git says that it is missing."""
        responses = self._reader.stdout
        header = responses.readline().split()
        if header[-1:] == [b"missing"]:
            self._reader.discard_stderr()  # git warns on stderr if the object's file is damaged
            return None
        if len(header) != 3:
            raise _ReaderEnded
        object_id, kind, size = header[0].decode(), header[1].decode(), int(header[2])
        try:
            if size_guard:
                size_guard(size)
        except EvidenceError:
            self._reader.kill()  # there is no other way to skip the content
            self._running_reader = None
            raise
        data = responses.read(size)
        if not responses.read(1):  # the newline after the content
            raise _ReaderEnded
        return GitObject(object_id, kind, data)
