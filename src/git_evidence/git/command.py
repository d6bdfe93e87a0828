"""Starts git."""

import os
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

from git_evidence.model.errors import EvidenceError, is_disk_full
from git_evidence.model.hints import Hint, git
from git_evidence.system.child import ChildProcess
from git_evidence.system.signal_numbers import FATAL_SIGNALS

FSCK_HINT = Hint(git("fsck"))


class GitTooOld(EvidenceError):
    def __init__(self) -> None:
        super().__init__("this git is too old", Hint(advice="install git 2.39 or later"))


class GitError(EvidenceError):
    """Git said no. Callers take that for an answer, so its death or a full disk is not one."""

    def __init__(self, command: str, stderr: bytes, hint: Hint | None = None) -> None:
        lines = [line.strip() for line in os.fsdecode(stderr).split("\n") if line.strip()]
        said = "; ".join(line.removeprefix("fatal: ").removeprefix("error: ") for line in lines[:4])
        super().__init__(f"git {command}: {said or 'failed without a message'}", hint)


class Git(NamedTuple):
    """A place and an environment to run git in."""

    cwd: str | None
    env: Mapping[str, str]
    options: tuple[str, ...] = ()

    def with_env(self, **more: str) -> "Git":
        return self._replace(env={**self.env, **more})

    def start(self, *args: str, stdout: BinaryIO | None = None) -> ChildProcess:
        # A push sends the real objects, so no replacement may stand in for them.
        argv = ["git", "-C", self.cwd or "", "--no-replace-objects", *self.options, *args]
        try:
            return ChildProcess(argv, self.env, stdout.fileno() if stdout else None)
        except FileNotFoundError:
            raise EvidenceError(
                "git is not on PATH", Hint(advice="install git, or add it to PATH")
            ) from None

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        return wait_for_output(self.start(*args), args[0], stdin)

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return wait_for_text(self.start(*args), args[0], stdin)

    def run_with_timeout(self, *args: str, timeout: float | None) -> tuple[int, str, bytes]:
        """For a command that talks to a remote: its exit code, output and complaints."""
        with self.start(*args) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            except TimeoutError:
                stdout, stderr = b"", b"the remote did not answer in time"
        return process.wait(), os.fsdecode(stdout), stderr

    def text_or_none(self, *args: str) -> str | None:
        return wait_for_text_or_none(self.start(*args))


def wait_for_output(process: ChildProcess, command: str, stdin: bytes = b"") -> bytes:
    with process:
        stdout, stderr = process.communicate(stdin)
    if -process.wait() in FATAL_SIGNALS:
        raise EvidenceError(
            f"git died of signal {-process.wait()}", Hint(advice="run the command again")
        )
    if process.wait():
        error = GitError(command, stderr)
        raise EvidenceError(error.message) if is_disk_full(error.message) else error
    return stdout


def wait_for_text(process: ChildProcess, command: str, stdin: bytes = b"") -> str:
    return os.fsdecode(wait_for_output(process, command, stdin)).removesuffix("\n")


def wait_for_text_or_none(process: ChildProcess) -> str | None:
    """The output of a command whose failure is an answer: none."""
    try:
        return wait_for_text(process, "")
    except GitError:
        return None


def split_z(data: bytes) -> list[str]:
    return os.fsdecode(data).split("\0")[:-1]


def join_z(items: list[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))
