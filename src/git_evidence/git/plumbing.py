"""Objects through the git executable: quick to start, and right in every repository."""

import os
import signal
from contextlib import suppress

from git_evidence.git.command import Git, GitError
from git_evidence.git.objects import Object

# Ctrl-C goes to the whole process group, and we may live on to record an interrupted run.
KILLED_WITH_US = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGQUIT)


class PlumbingObjects:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._reader = git.start("cat-file", "--batch")

    def read(self, name: str) -> Object | None:
        reader = self._reader
        assert reader.stdin and reader.stdout
        with suppress(BrokenPipeError):
            os.write(reader.stdin.fileno(), os.fsencode(name) + b"\n")
        header = reader.stdout.readline().split()
        if header[-1:] == [b"missing"]:
            return None
        if len(header) == 3:
            data = reader.stdout.read(int(header[2]))
            if reader.stdout.read(1):
                return Object(header[0].decode(), header[1].decode(), data)
        _, complaint = reader.communicate()
        self._reader = self._git.start("cat-file", "--batch")
        if reader.returncode in KILLED_WITH_US:
            return self.read(name)
        raise GitError("cat-file", complaint, "git fsck")

    def write(self, kind: str, data: bytes) -> str:
        return self._git.text("hash-object", "-w", "-t", kind, "--stdin", stdin=data)

    def close(self) -> None:
        with self._reader:
            pass
