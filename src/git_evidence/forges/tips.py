"""Chooses the tips that get statuses, and judges each as `verify --base` would."""

from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.forges import statuses
from git_evidence.forges.statuses import CONTEXT, Status
from git_evidence.gate.default_branch import default_branch_at
from git_evidence.git.history import commits_among
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.refs import fetched_branches, head_branch
from git_evidence.git.repository import Repository
from git_evidence.git.settings import hides_identity
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.records import Receipt
from git_evidence.store.notes import Notes, TolerantNotes
from git_evidence.team.verifying import judge_commits

MAX_RECENT_TIPS = 10  # each costs `sync` two requests


class Tip(NamedTuple):
    commit: str
    ref: str | None = None  # as the forge names it
    is_ours: bool = True  # the user pushed or named it, so a missing receipt is worth a status

    @property
    def branch(self) -> str | None:
        is_branch = self.ref and self.ref.startswith("refs/heads/")
        return self.ref.removeprefix("refs/heads/") if self.ref and is_branch else None


class TipStatuses(NamedTuple):
    statuses: Sequence[Status]
    receipts: Sequence[Receipt] = ()  # all that this clone has for the commit


class TipJudge:
    """Judges tips under the default branch at `base`, by the notes as they are at each call."""

    def __init__(self, repo: Repository, base: str | None, is_taken_in: bool = True) -> None:
        self._repo = repo
        self._base = base
        self._is_taken_in = is_taken_in

    def statuses(self, tip: Tip) -> TipStatuses:
        """Return the tip's statuses. It has none if nobody was expected to test it."""
        repo, base = self._repo, self._base
        branch = default_branch_at(repo, read_commit(repo.objects, base) if base else None)
        try:
            judged = judge_commits(repo, Notes(repo.objects), branch, [repo.commit(tip.commit)])
            verdicts = [verdict for _, verdict in judged]
        except PolicyError:
            return TipStatuses([statuses.broken_policy_status(CONTEXT)] if tip.is_ours else [])
        if statuses.only_lacks_receipts(verdicts[0]) and (
            not tip.is_ours or (base and repo.is_ancestor(tip.commit, base))
        ):
            return TipStatuses([])  # such as a merge that the forge made
        wanted = [statuses.summary_status(CONTEXT, verdicts)]
        wanted += statuses.check_statuses(CONTEXT, verdicts[0], hides_identity(repo))
        if not self._is_taken_in:
            wanted = list(map(statuses.without_remote_evidence, wanted))
        return TipStatuses(wanted, verdicts[0].note.receipts)


def tips_for_sync(repo: Repository, remote: str, named: Sequence[Commit]) -> list[Tip]:
    """Return the named commits, the current branch, and the remote's branches that may have news.

    Those are the branches with the newest records, and any whose tip has ever failed.
    """
    branches, current = fetched_branches(repo, remote), head_branch(repo)
    tips = [Tip(commit.id) for commit in named]
    if current and (head := repo.head()):
        tips.append(Tip(head.id, current))  # a clone of one branch tracks no other
        if branches.get(current) == head.id:
            del branches[current]

    notes = TolerantNotes(Notes(repo.objects))
    by_commit = {c.id: notes.on(c.id, c.tree) for c in commits_among(repo, branches.values())}
    newest = {id_: max((r.time for r in n.records), default="") for id_, n in by_commit.items()}
    recent = sorted(newest, key=newest.__getitem__, reverse=True)[:MAX_RECENT_TIPS]
    # To judge a tip that nobody here has worked on, a partial clone would have to fetch.
    chosen = {commit for commit in recent if newest[commit] or not repo.is_partial}
    chosen |= {id_ for id_, note in by_commit.items() if any(r.has_failed for r in note.receipts)}
    return tips + [Tip(id_, ref, is_ours=False) for ref, id_ in branches.items() if id_ in chosen]
