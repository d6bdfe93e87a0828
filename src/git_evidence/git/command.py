"""Starts git."""

import os
import subprocess
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

from git_evidence.model.errors import EvidenceError


class GitError(EvidenceError):
    def __init__(self, command: str, stderr: bytes, hint: str | None = None) -> None:
        lines = [line.strip() for line in os.fsdecode(stderr).split("\n") if line.strip()]
        said = "; ".join(line.removeprefix("fatal: ").removeprefix("error: ") for line in lines[:4])
        super().__init__(f"git {command}: {said or 'failed without a message'}", hint)


class Git(NamedTuple):
    """A place and an environment to run git in."""

    cwd: str | None
    env: Mapping[str, str]
    options: tuple[str, ...] = ()

    def start(self, *args: str, stdout: BinaryIO | None = None) -> "subprocess.Popen[bytes]":
        try:
            return subprocess.Popen(
                # A push sends the real objects, so no replacement may stand in for them.
                ["git", "--no-replace-objects", *self.options, *args],
                cwd=self.cwd,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=stdout or subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise EvidenceError("git is not on PATH", "install git, or add it to PATH") from None

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        return finish(self.start(*args), args[0], stdin)

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def attempt(self, *args: str, timeout: float | None) -> tuple[int, str, bytes]:
        """For a command that talks to a remote: its exit code, output and complaints."""
        with self.start(*args) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                process.terminate()
                stdout, stderr = b"", b"the remote did not answer in time"
        return process.returncode, os.fsdecode(stdout), stderr

    def ask(self, *args: str) -> str | None:
        """The output of a command whose failure is an answer: none."""
        try:
            return self.text(*args)
        except GitError:
            return None


def finish(process: "subprocess.Popen[bytes]", command: str, stdin: bytes = b"") -> bytes:
    stdout, stderr = process.communicate(stdin)
    if process.returncode:
        raise GitError(command, stderr)
    return stdout


def split_z(data: bytes) -> list[str]:
    return os.fsdecode(data).split("\0")[:-1]


def join_z(items: list[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))
