"""Objects through the git executable: quick to start, and right in every repository."""

import os
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from git_evidence.git.command import FSCK_HINT, Git, GitError, GitTooOld
from git_evidence.git.objects import GitObject
from git_evidence.git.size_limit import DEFAULT_SIZE_GUARD, SizeGuard
from git_evidence.model.errors import EvidenceError
from git_evidence.system.child import ChildProcess
from git_evidence.system.signal_numbers import STOP_SIGNALS

# Ctrl-C goes to the whole process group, and we may live on to record an interrupted run.
KILLED_WITH_US = tuple(-number for number in STOP_SIGNALS)
AT_ONCE = 256  # commits to read ahead for
# Git answers only after `flush`, so asking for any number of objects never waits for a reader.
READER = ("cat-file", "--batch-command", "--buffer")

Item = TypeVar("Item")


def in_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Of a size that is worth reading ahead for."""
    rest = iter(items)
    while batch := list(islice(rest, AT_ONCE)):
        yield batch


class PlumbingObjects:
    def __init__(
        self,
        git: Git,
        size_guard: SizeGuard = DEFAULT_SIZE_GUARD,
        reader: ChildProcess | None = None,
    ) -> None:
        self.size_guard = size_guard
        self._git = git
        self._reader = reader or git.start(*READER)
        self._asked: OrderedDict[str, None] = OrderedDict()
        self._ahead: dict[str, GitObject | None] = {}
        self._last: GitObject | None = None

    def read_ahead(self, ids: Iterable[str]) -> None:
        """Asks for objects that are about to be read, in that order. Git finds them meanwhile."""
        if wanted := [
            i for i in dict.fromkeys(ids) if i not in self._ahead and i not in self._asked
        ]:
            self._collect()
            self._ask(wanted)
            self._asked = OrderedDict.fromkeys(wanted)

    def _collect(self, until: str | None = None) -> None:
        """Takes the answers that are due. Whoever needs one that fails asks again, and is told."""
        while self._asked and until not in self._ahead:
            name, _ = self._asked.popitem(last=False)
            try:
                answer = self._answer(self.size_guard)
            except EvidenceError:
                answer = None
            if answer:
                self._ahead[name] = answer[0]
            else:
                self._asked.clear()

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        """A commit's note is mostly its tree's too, so the last answer is often the next."""
        if not (self._last and self._last.id == name):
            self._collect(until=name)
            self._last = self._ahead.pop(name, None) or self._read(name, size_guard)
        if size_guard and self._last:  # it may have been read under another limit
            size_guard(len(self._last.data))
        return self._last

    def _read(self, name: str, size_guard: SizeGuard | None) -> GitObject | None:
        self._collect()
        self._ask([name])
        if answer := self._answer(size_guard):
            return answer[0]
        reader, self._reader = self._reader, self._git.start(*READER)
        _, complaint = reader.communicate()
        if reader.wait() in KILLED_WITH_US:
            return self._read(name, size_guard)
        if b"batch-command" in complaint:
            raise GitTooOld
        raise GitError("cat-file", complaint, FSCK_HINT)

    def _ask(self, names: list[str]) -> None:
        self._reader.send(os.fsencode("".join(f"contents {name}\n" for name in names) + "flush\n"))

    def _answer(self, size_guard: SizeGuard | None) -> tuple[GitObject | None] | None:
        """None if git gave none."""
        answers = self._reader.stdout
        header = answers.readline().split()
        if header[-1:] == [b"missing"]:
            self._reader.discard_stderr()  # of a damaged file
            return (None,)
        if len(header) == 3:
            size = int(header[2])
            try:
                if size_guard:
                    size_guard(size)
            except EvidenceError:
                self._reader.kill()  # there is no other way to pass over the content
                self._reader = self._git.start(*READER)
                raise
            data = answers.read(size)
            if answers.read(1):
                return (GitObject(header[0].decode(), header[1].decode(), data),)
        return None

    def write(self, kind: str, data: bytes) -> str:
        return self._git.text("hash-object", "-w", "-t", kind, "--stdin", stdin=data)

    def close(self) -> None:
        self._reader.wait()
