"""Asks, fetches from and pushes to one URL, and changes nothing that was not named."""

import re
import time
from typing import NamedTuple

from git_evidence.git.command import GitError
from git_evidence.git.repository import Repository
from git_evidence.model import hints
from git_evidence.model.hints import Hint

# Each of these undoes a setting that would otherwise move, or send, more than we ask for.
FETCH = (
    *("--no-tags", "--no-prune-tags", "--no-write-fetch-head", "--no-recurse-submodules"),
    *("--no-auto-gc", "--no-write-commit-graph", "--quiet"),
)
PUSH = ("--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--porcelain")
#: Seconds. Git holds the push's own connection open meanwhile, and servers drop one that idles.
HOOK_TIMEOUT = 60


class RemoteRefs(NamedTuple):
    head: str | None  # the branch that HEAD names, if it exists
    tips: dict[str, str]


class Transport:
    """`name` is the remote whose settings apply, or else the URL again. `timeout` is for all
    of its calls together.
    """

    def __init__(self, repo: Repository, name: str, url: str, timeout: float | None = None) -> None:
        self.repo = repo
        self.name = name
        self.url = url
        self._deadline = timeout and time.monotonic() + timeout

    @property
    def label(self) -> str:
        """What to call it in a message, or in a command."""
        return strip_credentials(self.name)

    def refs(self, *patterns: str, may_prompt: bool = True) -> RemoteRefs:
        program = self._program("uploadpack", "--upload-pack")
        code, answer, said = self._call("ls-remote", ["--symref", *program], patterns, may_prompt)
        if code:
            raise self._error("ls-remote", said)
        head, tips = None, {}
        for line in filter(None, answer.split("\n")):
            value, _, name = line.partition("\t")
            if not value.startswith("ref: "):
                tips[name] = value
            elif name == "HEAD":
                head = value.removeprefix("ref: ")
        return RemoteRefs(head if "HEAD" in tips else None, tips)

    def fetch(self, *refspecs: str, options: tuple[str, ...] = ()) -> None:
        program = self._program("uploadpack", "--upload-pack")
        code, _, said = self._call("fetch", [*FETCH, "--refmap=", *options, *program], refspecs)
        if code:
            raise self._error("fetch", said)

    def push(self, commit: str, ref: str) -> str | None:
        """Never by force. Gives the reason if the remote's ref stayed as it was."""
        program = self._program("receivepack", "--receive-pack")
        code, answer, said = self._call("push", [*PUSH, *program], (f"{commit}:{ref}",))
        if not code:
            return None
        if not (rejected := re.search(r"(?m)^!\t\S+\t\[.*?\] \((.*)\)$", answer)):
            raise self._error("push", said)
        told = re.search(r"(?m)^remote: +(?:error: )?(\S.*?)\s*$", said.decode(errors="replace"))
        return f"{rejected[1]}: {told[1][:200]}" if told else rejected[1]

    def _call(
        self, command: str, options: list[str], names: tuple[str, ...], may_prompt: bool = True
    ) -> tuple[int, str, bytes]:
        git = self.repo.git
        if not may_prompt:
            git = git.with_env(GIT_TERMINAL_PROMPT="0")
        if proxy := self.repo.config.get(f"remote.{self.name}.proxy"):
            git = git._replace(options=(*git.options, "-c", f"http.proxy={proxy}"))
        left = self._deadline and self._deadline - time.monotonic()
        return git.run_with_timeout(command, *options, "--", self.url, *names, timeout=left)

    def _program(self, setting: str, option: str) -> list[str]:
        program = self.repo.config.get(f"remote.{self.name}.{setting}")
        return [f"{option}={program}"] if program else []

    def _error(self, command: str, said: bytes) -> GitError:
        shown = strip_credentials(said.decode(errors="replace"))
        return GitError(command, shown.encode(), Hint(hints.git("remote", "-v")))


def strip_credentials(text: str) -> str:
    """With the credentials taken out of its URLs."""
    return re.sub(r"(?i)(https?://)[^\s/]*@|(?<=://)([^\s/:@]*):[^\s/]*(?=@)", r"\1\2", text)
