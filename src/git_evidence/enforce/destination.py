"""What the gate must know of the repository that a push goes to."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from git_evidence.gate.push import DestinationHead
from git_evidence.git.command import GitError
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.refs import head_branch, symbolic_refs
from git_evidence.git.remote import ASK_TIMEOUT, Remote, RemoteHead
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.refs import DEFAULT_BRANCH_NAMES, NOTES_REF, RefUpdate


class ServerDestination:
    """This repository, as the server that receives the push."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        head = head_branch(repo) or DEFAULT_BRANCH_NAMES[0]
        ranked = tuple(dict.fromkeys((head, *DEFAULT_BRANCH_NAMES)))
        self.default = DestinationHead(ranked, None)
        for rank, ref in enumerate(ranked):
            if tip := read_commit(repo.objects, ref):
                self.default = DestinationHead((ref, *ranked[:rank]), tip)
                break

    def holds(self, commit: Commit) -> bool:
        return _reaches(self._repo, self.default, commit)

    def without_aliases(self, updates: Sequence[RefUpdate]) -> list[RefUpdate]:
        """A push to a symbolic ref moves the ref that it names, and is judged as that."""
        folders = {
            "/".join(update.ref.split("/")[:2])
            for update in updates
            if update.old and update.ref not in (self.default.refs[0], NOTES_REF)
        }
        targets = symbolic_refs(self._repo, folders)
        return [update._replace(ref=targets.get(update.ref, update.ref)) for update in updates]


class RemoteDestination:
    """A remote, as the pre-push hook sees it."""

    def __init__(self, repo: Repository, name: str, url: str, updates: Sequence[RefUpdate]) -> None:
        self._repo = repo
        self._remote = Remote(repo, name, url)
        self._remote.start_head_lookup()
        self._name = name
        self._url = url
        self._old = {update.ref: update.old for update in updates}

    @cached_property
    def default(self) -> DestinationHead:
        return self._settle(self._remote.remembered_head or self._remote.queried_head)

    def holds(self, commit: Commit) -> bool:
        """Tracking refs can be out of date, so they may say no, but only the remote says yes."""
        if not (held := _reaches(self._repo, self.default, commit)) or self.default.certain:
            return held
        return _reaches(self._repo, self._settle(self._remote.queried_head), commit)

    def _settle(self, branch: RemoteHead | None) -> DestinationHead:
        if branch is None:
            return DestinationHead(DEFAULT_BRANCH_NAMES, None)
        name, certain = branch.tip, branch.ref in self._old
        if certain:  # git has just heard it from the remote, for this very push
            if (name := self._old[branch.ref]) is None:
                return DestinationHead((branch.ref,), None)
            if branch.tip and not self._repo.objects.read(name):
                self._fetch_objects(branch.ref)
        if tip := read_commit(self._repo.objects, name) if name else None:
            return DestinationHead((branch.ref,), tip, certain)
        raise EvidenceError(
            "the tip of the remote's default branch, which sets the rules, is not here",
            self._fetch_command(branch.ref),
        )

    def _fetch_objects(self, ref: str) -> None:
        """No tracking ref moves, so --force-with-lease keeps its meaning."""
        from git_evidence.git.transport import Transport

        with suppress(GitError):
            Transport(self._repo, self._name, self._url, ASK_TIMEOUT).fetch(ref)

    def _fetch_command(self, ref: str) -> str:
        from shlex import join

        from git_evidence.git.transport import strip_credentials

        if self._remote.fetches_from_url():
            return join(["git", "fetch", self._name, f"+{ref}:{self._remote.tracking_ref(ref)}"])
        return join(["git", "fetch", strip_credentials(self._url), ref])


def _reaches(repo: Repository, default: DestinationHead, commit: Commit) -> bool:
    from git_evidence.git.history import first_parents, is_shallow

    if not (tip := default.tip) or tip.id == commit.id:
        return tip is not None
    # Most pushes are a few commits ahead, which takes no walk by git to tell. But in a shallow
    # clone, reading a parent could fetch the whole history.
    if not is_shallow(repo) and any(tip.id in c.parents for c in first_parents(repo, commit)):
        return False
    return repo.is_ancestor(commit.id, tip.id)
