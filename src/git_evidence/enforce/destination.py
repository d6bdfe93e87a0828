"""Finds the default branch of the remote that a push goes to, for the pre-push hook."""

from collections.abc import Sequence
from functools import cached_property

from git_evidence.gate.push import DestinationHead
from git_evidence.git.history import first_parents, is_shallow
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.remote import Remote, RemoteHead
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, git
from git_evidence.model.refs import DEFAULT_BRANCH_NAMES, RefUpdate


class RemoteDestination:
    """A remote, as the pre-push hook sees it."""

    def __init__(self, repo: Repository, name: str, url: str, updates: Sequence[RefUpdate]) -> None:
        self._repo = repo
        self._remote = Remote(repo, name, url)
        self._name = name
        self._url = url
        self._old_ids = {update.ref: update.old for update in updates}

    @cached_property
    def head(self) -> DestinationHead:
        return self._with_tip(self._remote.remembered_head or self._remote.queried_head)

    def default_branch_contains(self, commit: Commit) -> bool:
        """Return whether the commit is in the history of the remote's default branch.

        Tracking refs can be out of date, so a yes from them is confirmed with the remote.
        """
        is_contained = is_on_default_branch(self._repo, self.head, commit)
        if not is_contained or self.head.is_current:
            return is_contained
        return is_on_default_branch(self._repo, self._with_tip(self._remote.queried_head), commit)

    def _with_tip(self, branch: RemoteHead | None) -> DestinationHead:
        """Find the newest tip that is known for the branch. Raises if that commit is not here."""
        if branch is None:
            return DestinationHead(DEFAULT_BRANCH_NAMES, None)
        tip_id, is_current = branch.tip, branch.ref in self._old_ids
        if is_current:  # the push updates this branch, so git has just asked the remote for its tip
            if (tip_id := self._old_ids[branch.ref]) is None:
                return DestinationHead((branch.ref,), None)
            if branch.tip and not self._repo.objects.read(tip_id):
                self._remote.fetch_objects(branch.ref)
        if tip := read_commit(self._repo.objects, tip_id) if tip_id else None:
            return DestinationHead((branch.ref,), tip, is_current)
        raise EvidenceError(
            "the tip of the remote's default branch, which sets the rules, is not here",
            Hint(self._fetch_command(branch.ref)),
        )

    def _fetch_command(self, ref: str) -> ShellCommand:
        if self._remote.fetches_from_url():
            return git("fetch", self._name, f"+{ref}:{self._remote.tracking_ref(ref)}")
        from git_evidence.git.transport import strip_credentials  # spares an ordinary push

        return git("fetch", strip_credentials(self._url), ref)


def is_on_default_branch(repo: Repository, head: DestinationHead, commit: Commit) -> bool:
    """Return whether the commit is in the history of the default branch."""
    if not (tip := head.tip) or tip.id == commit.id:
        return tip is not None
    # Most pushes are a few commits ahead, which their parents show without a walk by git. But in
    # a shallow clone, reading a parent could fetch the whole history.
    if not is_shallow(repo) and any(tip.id in c.parents for c in first_parents(repo, commit)):
        return False
    return repo.is_ancestor(commit.id, tip.id)
