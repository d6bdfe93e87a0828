"""Compares what a reply claims with what ran, in one row for each claim."""

from collections.abc import Sequence
from enum import StrEnum
from shlex import join
from typing import NamedTuple

from git_evidence.ledger.claim_finder import topics_of
from git_evidence.model.phrases import pluralize
from git_evidence.model.policy import ARGUMENTS_MARK
from git_evidence.model.record_parts import Claim, Result
from git_evidence.model.records import Receipt, Reply, Trial
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import CheckState, CheckVerdict

OUTCOMES = (Result.PASS, Result.FAIL)  # what a reply can claim
NOT_TRIED = "its patch has not been tried"


class LedgerState(StrEnum):
    """How a claim compares with the runs on its tree."""

    CANDIDATE = "candidate"  # a run agrees with the claim
    CONTRADICTED = "contradicted"  # a run ended otherwise
    INCOMPLETE = "incomplete"  # something ran, but no claim is paired with a run that counts
    DRAFT = "draft"  # nothing ran


class LedgerRow(NamedTuple):
    """A claim beside the receipt that it was compared with. Either may be missing."""

    state: LedgerState
    why: str  # the reason for the state; empty for a plain candidate
    reply: Reply | None
    claim: Claim | None = None
    receipt: Receipt | None = None
    label: str | None = None  # set if it stands for the rows of many checks, to name those

    @property
    def check(self) -> str | None:
        about = self.claim or self.receipt
        return about.check if about else None

    @property
    def is_contradicted(self) -> bool:
        return self.state == LedgerState.CONTRADICTED

    @property
    def is_open(self) -> bool:
        """Whether it has a claim that no run has settled."""
        return bool(self.claim) and self.state in (LedgerState.DRAFT, LedgerState.INCOMPLETE)


class TreeRuns(NamedTuple):
    """The runs on one tree, and the state of each check by those alone."""

    verdicts: Sequence[CheckVerdict]
    runs: Sequence[Receipt]
    trust: Trust


def stated_claim(check: str, result: Result) -> Claim:
    """Return a claim that was given with --claim."""
    return Claim(check=check, result=result, inferred=False, topic=None, stated=None, words=None)


def claims_in(reply: Reply) -> list[Claim]:
    """Return the reply's claims, without any that claims neither a pass nor a failure."""
    return [claim for claim in reply.claims if claim.result in OUTCOMES]


def unclaimed_rows(replies: Sequence[Reply], runs: Sequence[Receipt]) -> list[LedgerRow]:
    """Return the rows of a tree with no claim: one for each run, or else for each reply."""
    if not runs:
        return [
            LedgerRow(LedgerState.DRAFT, "it claims nothing, and nothing ran", reply)
            for reply in replies
        ]
    latest = {(run.check, run.definition): run for run in runs}
    why = "no reply claims this" if replies else "there is no reply"
    reply = replies[-1] if replies else None
    return [LedgerRow(LedgerState.INCOMPLETE, why, reply, None, run) for run in latest.values()]


def _verdict_for(claim: Claim, verdicts: Sequence[CheckVerdict]) -> CheckVerdict | None:
    """Return the verdict to compare the claim with.

    With no policy, that is the worst verdict among the ad-hoc commands that fit the claim's topic.
    """
    candidates = [verdict for verdict in verdicts if verdict.name == claim.check and verdict.record]
    if claim.check is None and claim.topic != "all":
        candidates = [
            verdict
            for verdict in candidates
            if isinstance(verdict.record, Receipt) and claim.topic in _topics_of_run(verdict.record)
        ]
    return max(
        reversed(candidates),
        key=lambda verdict: (verdict.state == CheckState.FAIL, not verdict.refuses),
        default=None,
    )


def _topics_of_run(receipt: Receipt) -> set[str]:
    by_words = topics_of(join(receipt.command))
    return by_words | {"tests"} if receipt.tests else by_words


def row_of(claim: Claim, tree: TreeRuns, reply: Reply | None = None) -> LedgerRow:
    """Compare a claim with the runs on one tree."""
    verdict, runs = _verdict_for(claim, tree.verdicts), tree.runs
    if verdict and isinstance(verdict.record, Receipt):
        return LedgerRow(*_compare(claim, verdict, verdict.record), reply, claim, verdict.record)
    set_aside = [run for run in runs if run.check == claim.check and run.is_set_aside]
    if claim.check and set_aside:
        why = "it ran only in a copy, which may lack ignored files or use the worktree"
        return LedgerRow(LedgerState.INCOMPLETE, why, reply, claim, set_aside[-1])
    if any(str(run.check).startswith(f"{claim.check}{ARGUMENTS_MARK}") for run in runs):
        return LedgerRow(LedgerState.INCOMPLETE, "it ran only with added arguments", reply, claim)
    why = "it never started on this tree" if claim.check else f"no check for {claim.topic} ran"
    return LedgerRow(LedgerState.INCOMPLETE if runs else LedgerState.DRAFT, why, reply, claim)


def patch_row(
    claim: Claim,
    reply: Reply,
    patched: TreeRuns,
    in_trials: TreeRuns,
    trials: Sequence[Trial],
    has_run: bool,
) -> LedgerRow:
    """Compare the claim of a reply that holds a patch with the patch's trials.

    Any other run on the patched tree comes first, since a trial's copy may lack ignored files.
    `has_run` is whether anything ran on the tree without the patch.
    """
    row = row_of(claim, patched, reply)
    runs = [run for run in in_trials.runs if _is_about(claim, run)]
    # The gate's reason for the last trial's own run may name a failure from outside the trials.
    says_more = row.receipt not in runs or (row.receipt == runs[-1] and row.why)
    if row.receipt and not row.receipt.is_set_aside and says_more:
        return row._replace(why=_join("with its patch", row.why))
    if runs:
        state, why = _compare_with_trial(claim, runs, in_trials.trust)
        return LedgerRow(state, _join("with its patch", why), reply, claim, runs[-1])
    why = NOT_TRIED
    if trials:
        why = "its trial ran another command" if in_trials.runs else "its patch was refused"
        why = _join(why, "" if in_trials.runs else trials[-1].reason or "")
    has_run = has_run or bool(in_trials.runs)
    return LedgerRow(LedgerState.INCOMPLETE if has_run else LedgerState.DRAFT, why, reply, claim)


def _join(context: str, why: str) -> str:
    return f"{context}: {why}" if why else context


def _is_about(claim: Claim, run: Receipt) -> bool:
    fits_topic = claim.check or claim.topic in ("all", *_topics_of_run(run))
    return run.check == claim.check and bool(fits_topic)


def _compare_with_trial(
    claim: Claim, runs: Sequence[Receipt], trust: Trust
) -> tuple[LedgerState, str]:
    """Compare a claim with the last run of its trials, even if the gate sets that run aside."""
    last = runs[-1]
    if last.result == Result.PASS and last.is_set_aside:
        return LedgerState.INCOMPLETE, "the copy may have used the worktree's files"
    failures = tuple(run for run in runs[:-1] if run.result == Result.FAIL)
    state = CheckState.FLAKY if failures and last.result == Result.PASS else CheckState.PASS
    state = CheckState.UNTRUSTED if trust.objection(last) else state
    refuses = bool(failures) and trust.gate.flaky == "refuse"
    return _compare(claim, CheckVerdict(last.check, state, refuses, failures=failures), last)


def _compare(claim: Claim, verdict: CheckVerdict, receipt: Receipt) -> tuple[LedgerState, str]:
    """Return the claim's state and the reason for that state."""
    passed = receipt.tests.passed if receipt.tests else None
    if verdict.state == CheckState.UNTRUSTED:
        return LedgerState.INCOMPLETE, "its receipt is not signed by a key that counts"
    if not receipt.is_finished:
        return LedgerState.INCOMPLETE, f"it started, and did not finish: {receipt.reason or ''}"
    if receipt.result != claim.result:
        return LedgerState.CONTRADICTED, receipt.reason or "it passed"
    if claim.stated is not None and passed not in (None, claim.stated):
        stated = f"the reply says that {pluralize(claim.stated, 'test')} passed"
        return LedgerState.CONTRADICTED, f"{stated}; the report has {passed}"
    if verdict.state == CheckState.FLAKY:
        failed = f"it also failed on this tree ({verdict.failures[-1].short_id})"
        return LedgerState.INCOMPLETE if verdict.refuses else LedgerState.CANDIDATE, failed
    if claim.stated is not None and passed is None:
        return LedgerState.CANDIDATE, "there is no report to compare its count with"
    return LedgerState.CANDIDATE, ""
