"""What a server refuses before it asks the gate: a push that would take evidence or rules away."""

from collections.abc import Sequence

from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.git.object_queries import object_sizes
from git_evidence.git.objects import read_commit
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import LIMIT_SETTING, ObjectTooLarge
from git_evidence.model.errors import PushRejected
from git_evidence.model.refs import NOTES_REF, RefUpdate
from git_evidence.store.fanout import Fanout
from git_evidence.store.notes import Notes


def notes_after(repo: Repository, updates: Sequence[RefUpdate]) -> Notes:
    """The notes as the push leaves them, if it only adds to them."""
    stored = repo.objects.read(NOTES_REF)
    current, at = stored.id if stored else None, NOTES_REF
    for _, new, ref, _ in updates:
        if new and (ref.startswith(f"{NOTES_REF}/") or NOTES_REF.startswith(f"{ref}/")):
            raise PushRejected(
                f"{ref} would stand in the way of {NOTES_REF}", "push to another name"
            )
    for update in (update for update in updates if update.ref == NOTES_REF):
        if problem := _problem(repo, current, update):
            raise PushRejected(
                f"{NOTES_REF} is append-only here, and this push {problem}", "git evidence sync"
            )
        at = update.new or at
    return Notes(repo.objects, at)


def keep_default_branch(authority: DefaultBranch, updates: Sequence[RefUpdate]) -> None:
    """Git itself protects only the branch that HEAD names, and only until told otherwise."""
    for update in updates:
        if update.new is None and update.ref == authority.refs[0] and authority.policy:
            raise PushRejected(
                f"it deletes {update.ref}, which holds the policy for every branch",
                "make another branch the default first, on the server: git symbolic-ref HEAD REF",
            )


def _problem(repo: Repository, current: str | None, update: RefUpdate) -> str | None:
    # The old id is the client's word, so it is the stored one that counts.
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
    _keep_readable(repo, before.fanout, after.fanout)
    dropped = before.keys_with_dropped_lines(after)
    return next((f"drops a line from the note on {key[:12]}" for key in dropped), None)


def _keep_readable(repo: Repository, before: Fanout, after: Fanout) -> None:
    """What cannot be walked or read must not come in, since it could never be taken out again."""
    changed = {key: after.get(key) for key in after.differing_keys(before)}
    # Git itself refuses a push that lacks an object.
    sizes = iter(object_sizes(repo, (blob for blobs in changed.values() for blob in blobs)))
    for key, blobs in changed.items():
        try:
            repo.objects.size_guard(sum(next(sizes) for _ in blobs))
        except ObjectTooLarge as error:
            if not set(blobs) <= set(before.get(key)):
                raise PushRejected(
                    error.with_description(f"the note on {key[:12]} would take").message,
                    f"publish all but that note: git -c {LIMIT_SETTING}={error.limit} evidence sync",
                ) from None
