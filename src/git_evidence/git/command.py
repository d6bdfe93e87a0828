"""Runs the git executable, and turns its failures into errors."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import BinaryIO, NamedTuple

from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError, is_disk_full
from git_evidence.model.hints import Hint
from git_evidence.system.child import ChildProcess
from git_evidence.system.signal_numbers import FATAL_SIGNALS

FSCK_HINT = Hint(hints.git("fsck"))
#: We recognise git's errors by their English text, and git translates nothing if this variable
#: names no folder. Unlike LC_ALL=C, it leaves hooks, filters and ssh the user's locale.
UNTRANSLATED = {"GIT_TEXTDOMAINDIR": os.devnull}
NO_ANSWER = "the remote did not answer in time"


class GitTooOld(EvidenceError):
    def __init__(self) -> None:
        super().__init__("this git is too old", Hint(advice="install git 2.39 or later"))


class GitError(EvidenceError):
    """A git command exited with an error.

    Callers may take this to mean "no", so a crash or a full disk raises a plain `EvidenceError`.
    """

    def __init__(self, command: str, stderr: bytes, hint: Hint | None = None) -> None:
        lines = [line.strip() for line in os.fsdecode(stderr).split("\n") if line.strip()]
        text = "; ".join(line.removeprefix("fatal: ").removeprefix("error: ") for line in lines[:4])
        super().__init__(f"git {command}: {text or 'failed without a message'}", hint)


class Git(NamedTuple):
    """A folder and an environment to run git in, with options that go before the subcommand."""

    cwd: str | None
    env: Mapping[str, str]
    options: tuple[str, ...] = ()

    def with_env(self, **variables: str) -> "Git":
        return self._replace(env={**self.env, **variables})

    def with_options(self, *options: str) -> "Git":
        return self._replace(options=(*self.options, *options))

    def start(self, *args: str, stdout: BinaryIO | None = None) -> ChildProcess:
        """Start git without waiting for it. See `wait_for_output`."""
        # A push sends the real objects, so no `git replace` may stand in for them.
        argv = ["git", "-C", self.cwd or "", "--no-replace-objects", *self.options, *args]
        try:
            return ChildProcess(
                argv, {**self.env, **UNTRANSLATED}, stdout.fileno() if stdout else None
            )
        except FileNotFoundError:
            hint = Hint(advice="install git, or add it to PATH")
            raise EvidenceError("git is not on PATH", hint) from None

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        """Run git and return its output. Raises `GitError` if it fails."""
        return wait_for_output(self.start(*args), args[0], stdin)

    def text(self, *args: str, stdin: bytes = b"") -> str:
        """Run git and return its output as text, without the final newline."""
        return wait_for_text(self.start(*args), args[0], stdin)

    def text_or_none(self, *args: str) -> str | None:
        """Run git and return its output as text, or None if it exits with an error."""
        return wait_for_text_or_none(self.start(*args))

    def run_with_timeout(
        self, *args: str, timeout: float | None, meanwhile: Callable[[], object] = lambda: None
    ) -> tuple[int, str, bytes]:
        """Run a command that talks to a remote, and return its exit code, stdout and stderr."""
        with self.start(*args) as process:
            meanwhile()
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            except TimeoutError:
                stdout, stderr = b"", NO_ANSWER.encode()
        return process.wait(), os.fsdecode(stdout), stderr


def wait_for_output(process: ChildProcess, command: str, stdin: bytes = b"") -> bytes:
    """Finish a started git and return its output. `command` names it in an error."""
    with process:
        stdout, stderr = process.communicate(stdin)
    exit_code = process.wait()
    if -exit_code in FATAL_SIGNALS:
        hint = Hint(advice="run the command again")
        raise EvidenceError(f"git died of signal {-exit_code}", hint)
    if exit_code:
        error = GitError(command, stderr)
        raise EvidenceError(error.message) if is_disk_full(error.message) else error
    return stdout


def wait_for_text(process: ChildProcess, command: str, stdin: bytes = b"") -> str:
    return os.fsdecode(wait_for_output(process, command, stdin)).removesuffix("\n")


def wait_for_text_or_none(process: ChildProcess) -> str | None:
    try:
        return wait_for_text(process, "")
    except GitError:
        return None


def config_options(settings: Iterable[str]) -> tuple[str, ...]:
    """Return the options that give git these `key=value` settings for one command."""
    return tuple(word for setting in settings for word in ("-c", setting))


def split_z(data: bytes) -> list[str]:
    """Split the output of a command that was given `-z`."""
    return os.fsdecode(data).split("\0")[:-1]


def join_z(items: Iterable[str]) -> bytes:
    """Return the input for a command that is given `-z`."""
    return os.fsencode("".join(f"{item}\0" for item in items))


def join_lines(items: Iterable[str]) -> bytes:
    """Return the input for a command that reads one item from each line."""
    return os.fsencode("".join(f"{item}\n" for item in items))
