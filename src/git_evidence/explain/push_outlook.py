"""Tells whether `git evidence push` is likely to get a refused commit admitted."""

from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.explain.check_groups import has_many_checks
from git_evidence.explain.run_hints import MAX_FIXES, PlainRunHint
from git_evidence.explain.runnable import runnable_checks
from git_evidence.explain.worktree_state import WorktreeState
from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt


class PushOutlook(NamedTuple):
    would_help: bool
    setup_hints: Sequence[Hint] = ()  # with these it would help after all


def push_outlook(
    repo: Repository,
    verdict: Verdict,
    hints: Sequence[Hint],
    worktree: WorktreeState,
    local_receipts: Sequence[Receipt],
) -> PushOutlook:
    """It helps if runs are all that the commit lacks, and they can work where it would make them.

    `hints` are those for the verdict. The first may ask for more, such as a forgotten file.
    """
    if not (hints and isinstance(hints[0], PlainRunHint)) or verdict.unapproved_change:
        return PushOutlook(False)
    checks = runnable_checks(repo, verdict)
    if len(checks) < sum(judged.refuses for judged in verdict.checks):
        return PushOutlook(False)
    is_clean = verdict.commit and worktree.is_at(verdict.commit) and not worktree.changed
    if is_clean and not worktree.is_assumed_clean:
        return PushOutlook(True)
    from git_evidence.explain.setup_hints import find_installer, setup_hint  # spares most refusals

    def fails_in_a_copy(check: Check) -> bool:
        if check.runs_in_copy:  # no other hint could do better
            return False
        if last := _last_run_in_a_copy(check, local_receipts):
            is_unprepared = last.setup_failed or last.lacked_command
            return (
                is_unprepared
                or last.result == Result.VOID
                or (last.is_set_aside and last.has_failed)
            )
        return not check.has_setup and bool(find_installer(repo, verdict.tree, check))

    failing = list(filter(fails_in_a_copy, checks))
    fixes = [setup_hint(repo, verdict.tree, check) for check in failing if not check.has_setup]
    limit = MAX_FIXES if has_many_checks(verdict.policy) else None
    return PushOutlook(not failing, list(dict.fromkeys(fixes))[:limit])


def _last_run_in_a_copy(check: Check, local_receipts: Sequence[Receipt]) -> Receipt | None:
    in_copies = (r for r in local_receipts if r.clean_copy and not (r.made_up_tree or r.host.alias))
    return next((receipt for receipt in in_copies if receipt.definition == check.definition), None)
