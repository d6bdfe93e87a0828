"""A remote's default branch, as our tracking refs remember it and as the remote tells it."""

import subprocess
from functools import cached_property
from typing import NamedTuple

from git_evidence.git.objects import read_commit
from git_evidence.git.repository import Repository

ASK_TIMEOUT = 20  # seconds
USUAL_DEFAULTS = ("refs/heads/main", "refs/heads/master")


class DefaultBranch(NamedTuple):
    ref: str
    tip: str | None  # the newest commit of it that is here


class Remote:
    def __init__(self, repo: Repository, name: str, url: str) -> None:
        self._repo = repo
        self._url = url
        self._tracking = f"refs/remotes/{name}/"
        self._name = name

    @cached_property
    def remembered(self) -> DefaultBranch | None:
        target = self._repo.git.ask("symbolic-ref", "--quiet", f"{self._tracking}HEAD")
        ref = f"refs/heads/{target.removeprefix(self._tracking)}" if target else None
        return DefaultBranch(ref, tip) if ref and (tip := self._fetched(ref)) else None

    @cached_property
    def asked(self) -> DefaultBranch | None:
        """None if it has none. If it does not answer, the best that the tracking refs say."""
        answer = self._ls_remote()
        if answer is None:
            guesses = [DefaultBranch(ref, self._fetched(ref)) for ref in USUAL_DEFAULTS]
            return self.remembered or min(guesses, key=lambda guess: guess.tip is None)
        head, tips = answer
        # A bare repository's HEAD often names a branch that nobody pushed.
        ref = head or next((name for name in USUAL_DEFAULTS if name in tips), None)
        if ref is None:
            return None
        fetched = self._fetched(ref) if self._fetches_from_url() else None
        if head and fetched and not self.remembered:  # as `git remote set-head --auto` would
            self._repo.git.ask("symbolic-ref", f"{self._tracking}HEAD", self._tracking_ref(ref))
        tip = read_commit(self._repo.objects, tips["HEAD" if head else ref])
        return DefaultBranch(ref, tip.id if tip else fetched)

    def _tracking_ref(self, ref: str) -> str:
        return self._tracking + ref.removeprefix("refs/heads/")

    def _fetched(self, ref: str) -> str | None:
        if self._name == self._url:
            return None
        commit = read_commit(self._repo.objects, self._tracking_ref(ref))
        return commit.id if commit else None

    def _fetches_from_url(self) -> bool:
        """If not, the tracking refs may describe another repository than the one pushed to."""
        return self._repo.git.ask("remote", "get-url", "--", self._name) == self._url

    def _ls_remote(self) -> tuple[str | None, dict[str, str]] | None:
        """The branch that the remote's HEAD names, and some of its tips."""
        git = self._repo.git._replace(env={**self._repo.git.env, "GIT_TERMINAL_PROMPT": "0"})
        with git.start("ls-remote", "--symref", "--", self._url, "HEAD", *USUAL_DEFAULTS) as asking:
            try:
                answer = asking.communicate(timeout=ASK_TIMEOUT)[0].decode(errors="surrogateescape")
            except subprocess.TimeoutExpired:
                asking.kill()
        if asking.returncode:
            return None
        head, tips = None, {}
        for value, _, name in (line.partition("\t") for line in answer.split("\n")):
            if not value.startswith("ref: "):
                tips[name] = value
            elif name == "HEAD":
                head = value.removeprefix("ref: ")
        return head if "HEAD" in tips else None, tips
