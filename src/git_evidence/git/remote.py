"""Finds remotes, their URLs and their default branches."""

import os
import re
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from git_evidence.git.command import Git, GitError
from git_evidence.git.objects import read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.refs import DEFAULT_BRANCH_NAMES

if TYPE_CHECKING:
    from git_evidence.git.transport import Transport

ASK_TIMEOUT = 20  # seconds to wait for a remote to list its refs


class RemoteHead(NamedTuple):
    """A remote's default branch."""

    ref: str  # as the remote names it, such as refs/heads/main
    tip: str | None  # its newest commit that this repository has


def remote_names(repo: Repository) -> list[str]:
    url_keys = (key for key in repo.config if key.startswith("remote.") and key.endswith(".url"))
    return [key.removeprefix("remote.").removesuffix(".url") for key in url_keys]


def default_push_remote(repo: Repository) -> str | None:
    """Return the remote that `git push` without arguments would use, if there is one."""
    names = remote_names(repo)
    if len(names) < 2:
        return next(iter(names), None)
    branch = repo.git.text_or_none("symbolic-ref", "--quiet", "--short", "HEAD")
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    return next((name for name in (*map(repo.config.get, keys), "origin") if name in names), None)


def remote_name_for(repo: Repository, name_or_url: str) -> str:
    """Return the remote that has this name or URL, or the argument itself if none has.

    A URL thus gets the remote-tracking refs of the remote that it belongs to.
    """
    names = remote_names(repo)
    with_that_url = (name for name in names if repo.config[f"remote.{name}.url"] == name_or_url)
    return name_or_url if name_or_url in names else next(with_that_url, name_or_url)


class Remote:
    """Finds a remote's default branch, from the remote-tracking refs or by asking at `url`."""

    def __init__(self, repo: Repository, name: str, url: str = "") -> None:
        self._repo = repo
        self._url = url
        self._name = name
        self._tracking_prefix = f"refs/remotes/{name}/"
        self._tracking_head = f"{self._tracking_prefix}HEAD"

    @cached_property
    def remembered_head(self) -> RemoteHead | None:
        """The branch that refs/remotes/NAME/HEAD names, if that is set and was fetched."""
        target = _shared_symbolic_ref(self._repo, self._tracking_head)
        ref = f"refs/heads/{target.removeprefix(self._tracking_prefix)}" if target else None
        return RemoteHead(ref, tip) if ref and (tip := self.tracking_tip(ref)) else None

    @cached_property
    def guessed_head(self) -> RemoteHead:
        """The remembered branch, or else one with a usual name, preferably a fetched one."""
        guesses = (RemoteHead(ref, self.tracking_tip(ref)) for ref in DEFAULT_BRANCH_NAMES)
        return self.remembered_head or min(guesses, key=lambda guess: guess.tip is None)

    @cached_property
    def queried_head(self) -> RemoteHead | None:
        """The branch that the remote reports: None if it has none, the guess if it is silent."""
        try:
            if not (reported := self._ask(may_prompt=not self.guessed_head.tip)):
                return None
        except GitError:
            return self.guessed_head
        ref, tip_id = reported
        fetched_tip = self.tracking_tip(ref) if self.fetches_from_url() else None
        if fetched_tip and not self.remembered_head:  # remember it, as `git remote set-head` would
            self._repo.git.text_or_none("symbolic-ref", self._tracking_head, self.tracking_ref(ref))
        # A push URL may lead to another repository, so the tracking ref cannot stand in there.
        if not fetched_tip and self.tracking_tip(ref) and not self._repo.objects.read(tip_id):
            self.fetch_objects(ref)
        tip = read_commit(self._repo.objects, tip_id)
        return RemoteHead(ref, tip.id if tip else fetched_tip)

    def current_default_tip(self) -> str | None:
        """Ask for the default branch's tip, and fetch it if need be. It raises on a failure."""
        if not (reported := self._ask()):
            return None
        ref, tip = reported
        if not self._repo.objects.read(tip):
            self._transport().fetch(ref)
        return tip

    def _ask(self, may_prompt: bool = True) -> tuple[str, str] | None:
        """Return the default branch and its tip, as the remote reports them."""
        head, tips = self._transport().refs("HEAD", *DEFAULT_BRANCH_NAMES, may_prompt=may_prompt)
        # A bare repository's HEAD often names a branch that nobody pushed.
        ref = head or next((name for name in DEFAULT_BRANCH_NAMES if name in tips), None)
        return (ref, tips["HEAD" if head else ref]) if ref else None

    def fetch_objects(self, ref: str) -> None:
        """Try to fetch a branch. No ref moves, so that --force-with-lease keeps its meaning."""
        with suppress(GitError):
            self._transport().fetch(ref)

    def _transport(self) -> "Transport":
        """Return a way to ask the remote something, within ASK_TIMEOUT."""
        from git_evidence.git.transport import Transport  # spares a hook that asks nothing

        return Transport(self._repo, self._name, self._url, ASK_TIMEOUT)

    def tracking_ref(self, ref: str) -> str:
        """Return the name of the remote-tracking ref for one of the remote's branches."""
        return self._tracking_prefix + ref.removeprefix("refs/heads/")

    def tracking_tip(self, ref: str) -> str | None:
        """Return the commit that was last fetched for one of the remote's branches, if any."""
        if self._name == self._url:  # a plain URL has no remote-tracking refs
            return None
        commit = read_commit(self._repo.objects, self.tracking_ref(ref))
        return commit.id if commit else None

    def fetches_from_url(self) -> bool:
        """Return whether the remote fetches from `url`.

        If not, its remote-tracking refs may describe another repository than the one pushed to.
        """
        return self._repo.git.text_or_none("remote", "get-url", "--", self._name) == self._url


def fetch_url(repo: Repository, name: str) -> str:
    """Return the URL that git fetches from, for a remote's name or for a URL as it was typed."""
    return _urls(repo, name, "fetch")[0]


def push_urls(repo: Repository, name: str) -> list[str]:
    """Return the URLs that git pushes to, for a remote's name or for a URL as it was typed."""
    return _urls(repo, name, "push")


def git_for_fetching(repo: Repository, name: str) -> Git:
    """Return a `Git` that reaches this remote on the command's shared connection."""
    return repo.git.with_env(**repo.connections.variables(fetch_url(repo, name)))


def _urls(repo: Repository, name: str, direction: str) -> list[str]:
    """Return the URLs after `insteadOf` and `pushInsteadOf`. Git shows those only for a remote."""
    git, listed_name = repo.git, name
    if name not in remote_names(repo):
        git, listed_name = git.with_options("-c", f"remote.git-evidence.url={name}"), "git-evidence"
    line = rf"(?m)^{re.escape(listed_name)}\t(.*) \({direction}\)(?: \[.*\])?$"
    return re.findall(line, git.text("remote", "--verbose")) or [name]


def _shared_symbolic_ref(repo: Repository, ref: str) -> str | None:
    """Return the ref that a symbolic ref names. It must be one that all worktrees share.

    Unless the repository uses reftable, that is a file of one line. Reading it spares the pre-push
    hook a process.
    """
    with suppress(OSError), open(os.path.join(repo.common_dir, ref), "rb") as file:
        if (content := file.read(4096)).startswith(b"ref: "):
            return os.fsdecode(content.removeprefix(b"ref: ").strip())
    return repo.git.text_or_none("symbolic-ref", "--quiet", ref)
