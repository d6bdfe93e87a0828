"""The server's side of a push: its default branch, and the rules that protect its evidence."""

from collections.abc import Sequence

from git_evidence.enforce.destination import is_on_default_branch
from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.push import DestinationHead
from git_evidence.git.object_queries import object_sizes
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.refs import head_branch, refs_below, symbolic_refs
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import LIMIT_SETTING, ObjectTooLarge
from git_evidence.model.errors import PushRejected
from git_evidence.model.hints import Hint, git, sync_command
from git_evidence.model.refs import (
    DEFAULT_BRANCH_NAMES,
    IN_THE_WAY,
    INBOX_REFS,
    NOTES_REF,
    RefUpdate,
)
from git_evidence.store.fanout import Fanout
from git_evidence.store.inbox import NotesWithInbox, read_inbox
from git_evidence.store.notes import Notes


class ServerDestination:
    """This repository, as the server that receives the push.

    Its default branch is the one that HEAD names or, if that does not exist, one with a usual name.
    """

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        named_by_head = head_branch(repo) or DEFAULT_BRANCH_NAMES[0]
        candidates = tuple(dict.fromkeys((named_by_head, *DEFAULT_BRANCH_NAMES)))
        self.head = DestinationHead(candidates, None)
        for rank, ref in enumerate(candidates):
            if tip := read_commit(repo.objects, ref):
                self.head = DestinationHead((ref, *candidates[:rank]), tip)
                break

    def default_branch_contains(self, commit: Commit) -> bool:
        return is_on_default_branch(self._repo, self.head, commit)

    def resolve_symbolic_refs(self, updates: Sequence[RefUpdate]) -> list[RefUpdate]:
        """Replace each symbolic ref by the ref that it names, which is what the push moves."""
        folders = {
            "/".join(update.ref.split("/")[:2])
            for update in updates
            if update.old and update.ref not in (self.head.refs[0], NOTES_REF)
        }
        targets = symbolic_refs(self._repo, folders)
        return [update._replace(ref=targets.get(update.ref, update.ref)) for update in updates]


def notes_after_push(repo: Repository, updates: Sequence[RefUpdate]) -> Notes:
    """Return the notes and the inbox as the push would leave them. Raises if it drops a line."""
    # The inbox is listed first, so that no line is missed while it moves into the notes.
    inbox = refs_below(repo, INBOX_REFS)
    stored = repo.objects.read(NOTES_REF)
    notes_commit = current = stored.id if stored else None
    for update in updates:
        _, new, ref, _ = update
        if new and _is_in_the_way(ref):
            raise PushRejected(
                f"{ref} {IN_THE_WAY} {NOTES_REF}", Hint(advice="push to another name")
            )
        if ref == NOTES_REF:
            problem = _append_only_problem(repo, current, update)
            notes_commit = new or notes_commit
        elif ref.startswith(INBOX_REFS):
            problem = _inbox_problem(repo, current, inbox.get(ref), new)
            inbox |= {ref: new} if new else {}
        else:
            continue
        if problem:
            raise PushRejected(
                f"{ref} is append-only here, and this push {problem}", Hint(sync_command())
            )
    return NotesWithInbox(repo.objects, notes_commit, read_inbox(repo.objects, inbox))


def _is_in_the_way(ref: str) -> bool:
    """Return whether git could not have both this ref and the notes or the inbox."""
    return ref.startswith(f"{NOTES_REF}/") or INBOX_REFS.startswith(f"{ref}/")


def protect_default_branch(branch: DefaultBranch, updates: Sequence[RefUpdate]) -> None:
    """Raise if the push deletes the default branch, and with it the policy.

    Git itself protects only the branch that HEAD names, and a setting turns that off.
    """
    for update in updates:
        if update.new is None and update.ref == branch.refs[0] and branch.policy:
            raise PushRejected(
                f"it deletes {update.ref}, which holds the policy for every branch",
                Hint(
                    git("symbolic-ref", "HEAD", "REF"),
                    "make another branch the default first, on the server",
                ),
            )


def _append_only_problem(repo: Repository, current: str | None, update: RefUpdate) -> str | None:
    """Return what the update does besides adding lines, or None.

    `current` is the stored id of the notes, which counts in place of the one that the client sent.
    """
    if update.new is None:
        return "deletes it" if current else None
    if update.old != current:
        return "started before it last moved"
    commit = read_commit(repo.objects, update.new)
    if commit is None or commit.id != update.new:
        return "points it at something that is not a commit"
    if current and not repo.is_ancestor(current, update.new):
        return "rewinds or rewrites its history"
    before, after = Notes(repo.objects, current), Notes(repo.objects, update.new)
    _reject_oversized_notes(repo, before.fanout, after.fanout)
    dropped = before.keys_with_dropped_lines(after)
    return next((f"drops a line from the note on {key[:12]}" for key in dropped), None)


def _inbox_problem(
    repo: Repository, notes_commit: str | None, old: str | None, new: str | None
) -> str | None:
    """Return what is wrong with moving an inbox ref from `old` to `new`, or None.

    Its lines must be in the stored notes first, since git may yet refuse notes of the same push.
    """
    objects = repo.objects
    if new and not read_commit(objects, new):
        return "points it at something that is not a commit"
    _reject_oversized_notes(repo, Fanout(objects, None), Fanout.load(objects, new))
    if old and read_commit(objects, old):
        for key in Notes(objects, old).keys_with_dropped_lines(Notes(objects, notes_commit)):
            return f"drops a line on {key[:12]} that the notes do not hold yet"
    return None


def _reject_oversized_notes(repo: Repository, before: Fanout, after: Fanout) -> None:
    """Raise if a changed note is past the size limit, since nobody could ever remove it again."""
    changed = {key: after.get(key) for key in after.differing_keys(before)}
    # Git itself refuses a push that lacks an object.
    sizes = iter(object_sizes(repo, (blob for blobs in changed.values() for blob in blobs)))
    for key, blobs in changed.items():
        try:
            repo.objects.size_guard(sum(next(sizes) for _ in blobs))
        except ObjectTooLarge as error:
            if not set(blobs) <= set(before.get(key)):
                sync = git("-c", f"{LIMIT_SETTING}={error.limit}", "evidence", "sync")
                raise PushRejected(
                    error.with_description(f"the note on {key[:12]} would take").message,
                    Hint(sync, "publish all but that note"),
                ) from None
