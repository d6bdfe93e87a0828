"""Tells when commits may be refused only because this clone lacks their evidence."""

from collections.abc import Sequence

from git_evidence.explain.explanation import Explanation
from git_evidence.gate.decision import Verdict
from git_evidence.git.history import is_pushed, is_shallow
from git_evidence.git.refs import refs_below
from git_evidence.git.remote import default_push_remote
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, sync_command
from git_evidence.model.refs import TRACKING_REFS
from git_evidence.store.local_records import created_locally
from git_evidence.store.remote_marks import HAD_NO_NOTES, has_mark

NEVER_FETCHED = (
    "This clone has fetched no evidence, so commits that were tested elsewhere read as refused."
    " To fetch it"
)
MAY_BE_BEHIND = "If the newest commit was tested elsewhere, fetch that evidence"


def sync_notice(
    repo: Repository, verdicts: Sequence[Verdict], newest: Explanation | None
) -> Hint | None:
    """Return how to fetch the evidence that a remote may have for these verdicts, newest first."""
    if not (lacking := list(filter(_lacks_evidence, verdicts))):
        return None
    # The hints of `show` also know of a fork's upstream.
    commands = (hint.command for hint in (newest.hints if newest else ()))
    sync = next((c for c in commands if c and c.startswith(sync_command())), None)
    if _has_never_fetched(repo, verdicts) and _may_be_on_remote(repo, lacking[-1]):
        return Hint(sync or sync_command(), NEVER_FETCHED)
    return Hint(sync, MAY_BE_BEHIND) if sync and lacking[0] is verdicts[0] else None


def _lacks_evidence(verdict: Verdict) -> bool:
    return any(c.refuses and (c.missing_witnesses or not c.record) for c in verdict.checks)


def _has_never_fetched(repo: Repository, verdicts: Sequence[Verdict]) -> bool:
    """Return whether there is a remote, and no sign that one was ever asked for its evidence.

    A plain `git fetch` of the notes leaves no tracking ref, but it brings other clones' receipts.
    """
    remote = default_push_remote(repo)
    if not remote or has_mark(repo, remote, HAD_NO_NOTES) or refs_below(repo, TRACKING_REFS):
        return False
    receipts = {receipt for verdict in verdicts for receipt in verdict.note.receipts}
    return len(created_locally(repo, receipts)) == len(receipts)


def _may_be_on_remote(repo: Repository, verdict: Verdict) -> bool:
    """A shallow or bare clone has commits from the remote that no tracking ref reaches."""
    assert verdict.commit
    return is_shallow(repo) or not repo.has_worktree or is_pushed(repo, verdict.commit)
