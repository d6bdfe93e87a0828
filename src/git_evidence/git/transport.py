"""Lists the refs of one URL, fetches from it and pushes to it, changing only the refs named."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.git.command import NO_ANSWER, GitError, config_options
from git_evidence.git.repository import Repository
from git_evidence.model import hints
from git_evidence.model.hints import Hint

# Each of these overrides a setting that would otherwise move, or send, more than was asked for.
FETCH_OPTIONS = (
    *("--no-tags", "--no-prune-tags", "--no-write-fetch-head", "--no-recurse-submodules"),
    *("--no-auto-gc", "--no-write-commit-graph", "--quiet", "--refmap="),
)
PUSH_OPTIONS = ("--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--porcelain")
#: The user's push options are for the user's push, and negotiating would take another call.
PUSH_SETTINGS = ("push.pushOption=", "push.negotiate=false")
#: Git is given this name, and a rule that turns it into the URL. It applies one such rule at
#: most, so the user's `insteadOf` cannot rewrite the URL a second time.
URL_ALIAS = "git-evidence-remote:"
#: Seconds. Git holds the push's own connection open during a hook, and servers drop an idle one.
HOOK_TIMEOUT = 60


class TransportError(GitError):
    """A git command that talks to a remote failed."""

    def __init__(self, command: str, stderr: bytes) -> None:
        message = strip_credentials(stderr.decode(errors="replace"))
        super().__init__(command, message.encode(), Hint(hints.git("remote", "-v")))
        self.is_timeout = message == NO_ANSWER


class RemoteRefs(NamedTuple):
    head: str | None  # the branch that HEAD names, if that branch exists
    tips: dict[str, str]  # ids, by ref


class PushAnswer(NamedTuple):
    """How a remote answered the push of one ref."""

    rejection: str | None  # the reason, with the first line of the remote's messages
    messages: str  # all that git and the remote's hooks printed


class Transport:
    """Talks to the repository at one URL, to which `insteadOf` has already been applied.

    `name` is the remote whose settings apply, or the URL again if there is no such remote.
    `timeout` is in seconds, for all calls together.
    """

    def __init__(self, repo: Repository, name: str, url: str, timeout: float | None = None) -> None:
        self.repo = repo
        self.name = name
        self.url = url
        self._deadline = timeout and time.monotonic() + timeout

    @property
    def display_name(self) -> str:
        """The remote's name or URL, safe to show in a message or a command."""
        return strip_credentials(self.name)

    @property
    def seconds_left(self) -> float | None:
        """What remains of the timeout, if there is one. It is negative once that has passed."""
        return self._deadline and self._deadline - time.monotonic()

    def refs(self, *patterns: str, may_prompt: bool = True) -> RemoteRefs:
        """Return the remote's refs that match the patterns."""
        options = ["--symref", *self._program_option("uploadpack", "--upload-pack")]
        exit_code, stdout, stderr = self._run("ls-remote", options, patterns, may_prompt)
        if exit_code:
            raise TransportError("ls-remote", stderr)
        head, tips = None, {}
        for line in filter(None, stdout.split("\n")):
            value, _, name = line.partition("\t")
            if not value.startswith("ref: "):
                tips[name] = value
            elif name == "HEAD":
                head = value.removeprefix("ref: ")
        return RemoteRefs(head if "HEAD" in tips else None, tips)

    def fetch(self, *refspecs: str, options: tuple[str, ...] = ()) -> None:
        program = self._program_option("uploadpack", "--upload-pack")
        exit_code, _, stderr = self._run("fetch", [*FETCH_OPTIONS, *options, *program], refspecs)
        if exit_code:
            raise TransportError("fetch", stderr)

    def push(self, commit: str, ref: str) -> PushAnswer:
        """Push the commit to the ref without force."""
        exit_code, stdout, stderr = self._push(f"{commit}:{ref}")
        messages = stderr.decode(errors="replace")
        if not exit_code:
            return PushAnswer(None, messages)
        if not (rejection := re.search(r"(?m)^!\t\S+\t\[.*?\] \((.*)\)$", stdout)):
            raise TransportError("push", stderr)
        first = re.search(r"(?m)^remote: +(?:error: )?(\S.*?)\s*$", messages)
        return PushAnswer(f"{rejection[1]}: {first[1][:200]}" if first else rejection[1], messages)

    def try_to_delete(self, refs: Sequence[str]) -> None:
        """Delete these refs on the remote. A failure is ignored."""
        self._push(*(f":{ref}" for ref in refs))

    def with_at_least(self, seconds: float) -> "Transport":
        """Return a transport to the same URL whose timeout, if any, is no nearer than this."""
        timeout = self.seconds_left and max(self.seconds_left, seconds)
        return Transport(self.repo, self.name, self.url, timeout)

    def _push(self, *refspecs: str) -> tuple[int, str, bytes]:
        options = [*PUSH_OPTIONS, *self._program_option("receivepack", "--receive-pack")]
        return self._run("push", options, refspecs)

    def _run(
        self, command: str, options: list[str], refs: tuple[str, ...], may_prompt: bool = True
    ) -> tuple[int, str, bytes]:
        git = self.repo.git.with_env(GIT_EVIDENCE_URL_ALIAS=URL_ALIAS).with_options(
            *config_options(PUSH_SETTINGS),
            # Unlike -c, this option takes a key that holds an equals sign.
            f"--config-env=url.{self.url}.insteadOf=GIT_EVIDENCE_URL_ALIAS",
            f"--config-env=url.{self.url}.pushInsteadOf=GIT_EVIDENCE_URL_ALIAS",
        )
        if not may_prompt:
            git = git.with_env(GIT_TERMINAL_PROMPT="0")
        if proxy := self.repo.config.get(f"remote.{self.name}.proxy"):
            git = git.with_options("-c", f"http.proxy={proxy}")
        arguments = (command, *options, "--", URL_ALIAS, *refs)
        return self.repo.connections.run(git, self.url, *arguments, timeout=self.seconds_left)

    def _program_option(self, setting: str, option: str) -> list[str]:
        """Return the option that passes on the remote's setting, which git ignores for a URL."""
        program = self.repo.config.get(f"remote.{self.name}.{setting}")
        return [f"{option}={program}"] if program else []


def strip_credentials(text: str) -> str:
    """Return the text with the credentials removed from its URLs."""
    return re.sub(r"(?i)(https?://)[^\s/]*@|(?<=://)([^\s/:@]*):[^\s/]*(?=@)", r"\1\2", text)
