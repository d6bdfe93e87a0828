"""A remote's default branch, as our tracking refs remember it and as the remote tells it."""

from functools import cached_property
from typing import NamedTuple

from git_evidence.git.command import GitError
from git_evidence.git.objects import read_commit
from git_evidence.git.repository import Repository
from git_evidence.git.transport import Transport
from git_evidence.model.refs import DEFAULT_BRANCH_NAMES

ASK_TIMEOUT = 20  # seconds


class RemoteHead(NamedTuple):
    ref: str
    tip: str | None  # the newest commit of it that is here


def remote_names(repo: Repository) -> list[str]:
    urls = (key for key in repo.config if key.startswith("remote.") and key.endswith(".url"))
    return [key.removeprefix("remote.").removesuffix(".url") for key in urls]


def default_push_remote(repo: Repository) -> str | None:
    """Where a bare `git push` would go."""
    names = remote_names(repo)
    if len(names) < 2:
        return next(iter(names), None)
    branch = repo.git.text_or_none("symbolic-ref", "--quiet", "--short", "HEAD")
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    return next((n for n in (*map(repo.config.get, keys), "origin") if n in names), None)


def remote_name_for(repo: Repository, given: str) -> str:
    """A URL that is some remote's is that remote, with its tracking refs."""
    names = remote_names(repo)
    with_that_url = (name for name in names if repo.config[f"remote.{name}.url"] == given)
    return given if given in names else next(with_that_url, given)


class Remote:
    def __init__(self, repo: Repository, name: str, url: str = "") -> None:
        self._repo = repo
        self._url = url
        self._tracking = f"refs/remotes/{name}/"
        self._name = name
        self._head = ("symbolic-ref", "--quiet", f"{self._tracking}HEAD")

    def start_head_lookup(self) -> None:
        self._repo.start_query(*self._head)

    @cached_property
    def remembered_head(self) -> RemoteHead | None:
        target = self._repo.query(*self._head)
        ref = f"refs/heads/{target.removeprefix(self._tracking)}" if target else None
        return RemoteHead(ref, tip) if ref and (tip := self.tracking_tip(ref)) else None

    @cached_property
    def guessed_head(self) -> RemoteHead:
        """The best that the tracking refs say."""
        guesses = (RemoteHead(ref, self.tracking_tip(ref)) for ref in DEFAULT_BRANCH_NAMES)
        return self.remembered_head or min(guesses, key=lambda guess: guess.tip is None)

    @cached_property
    def queried_head(self) -> RemoteHead | None:
        """None if it has none. If it does not answer, the guess."""

        transport = Transport(self._repo, self._name, self._url, ASK_TIMEOUT)
        try:
            head, tips = transport.refs(
                "HEAD", *DEFAULT_BRANCH_NAMES, may_prompt=not self.guessed_head.tip
            )
        except GitError:
            return self.guessed_head
        # A bare repository's HEAD often names a branch that nobody pushed.
        ref = head or next((name for name in DEFAULT_BRANCH_NAMES if name in tips), None)
        if ref is None:
            return None
        fetched = self.tracking_tip(ref) if self.fetches_from_url() else None
        if fetched and not self.remembered_head:  # as `git remote set-head` would
            self._repo.git.text_or_none("symbolic-ref", f"{self._tracking}HEAD", self.tracking_ref(ref))
        tip = read_commit(self._repo.objects, tips["HEAD" if head else ref])
        return RemoteHead(ref, tip.id if tip else fetched)

    def tracking_ref(self, ref: str) -> str:
        return self._tracking + ref.removeprefix("refs/heads/")

    def tracking_tip(self, ref: str) -> str | None:
        if self._name == self._url:
            return None
        commit = read_commit(self._repo.objects, self.tracking_ref(ref))
        return commit.id if commit else None

    def fetches_from_url(self) -> bool:
        """If not, the tracking refs may describe another repository than the one pushed to."""
        return self._repo.git.text_or_none("remote", "get-url", "--", self._name) == self._url


def fetch_url(repo: Repository, name: str) -> str:
    """Return the URL that the remote fetches from, or `name` itself if it is no remote's."""
    return repo.git.text_or_none("remote", "get-url", "--", name) or name


def push_urls(repo: Repository, name: str) -> list[str]:
    return (repo.git.text_or_none("remote", "get-url", "--push", "--all", "--", name) or name).split("\n")
