"""Holds what a reply claims against what ran. Neither of the two grades itself."""

from collections.abc import Sequence
from shlex import join
from typing import NamedTuple

from git_evidence.model.phrases import pluralize
from git_evidence.model.records import Record
from git_evidence.model.verdict import CheckVerdict

OUTCOMES = ("pass", "fail")


class Claim(NamedTuple):
    check: str | None  # None where the policy has no check for its topic
    claim: str
    inferred: bool = False
    topic: str | None = None
    stated: int | None = None  # how many tests passed
    words: str | None = None  # that it was inferred from


class LedgerRow(NamedTuple):
    state: str
    why: str
    reply: Record | None
    claim: Claim | None = None
    receipt: Record | None = None

    @property
    def check(self) -> str | None:
        about = self.claim or self.receipt
        return about.check if about else None


def claims_in(reply: Record) -> list[Claim]:
    return [
        Claim(
            one.check,
            one.text("claim"),
            one.get("inferred") is True,
            one.text("topic") or None,
            one.integer("stated"),
            one.text("words") or None,
        )
        for one in reply.entries("claims")
        if one.text("claim") in OUTCOMES
    ]


def rows_of(
    replies: Sequence[Record], verdicts: Sequence[CheckVerdict], runs: Sequence[Record]
) -> list[LedgerRow]:
    """All three are of one tree, and the verdicts rest on receipts alone."""
    claimed = [(reply, claim) for reply in replies for claim in claims_in(reply)]
    if claimed:
        return [_row(reply, claim, _witness(claim, verdicts), runs) for reply, claim in claimed]
    if not runs:
        return [
            LedgerRow("draft", "it claims nothing, and nothing ran", reply) for reply in replies
        ]
    latest = {(run.check, run.definition): run for run in runs}
    why = "no reply claims this" if replies else "there is no reply"
    reply = replies[-1] if replies else None
    return [LedgerRow("incomplete", why, reply, None, run) for run in latest.values()]


def _witness(claim: Claim, verdicts: Sequence[CheckVerdict]) -> CheckVerdict | None:
    """With no policy, the worst of the ad-hoc commands that look like the claim's topic."""
    own = [verdict for verdict in verdicts if verdict.name == claim.check and verdict.record]
    if claim.check is None and claim.topic != "all":
        own = [v for v in own if v.record and claim.topic in _topics(v.record)]
    return max(reversed(own), key=lambda v: (v.state == "fail", not v.refuses), default=None)


def _topics(receipt: Record) -> set[str]:
    from git_evidence.ledger.claim_finder import topics_of

    by_words = topics_of(join(receipt.strings("command")))
    return by_words | {"tests"} if receipt.get("tests") else by_words


def _row(
    reply: Record, claim: Claim, verdict: CheckVerdict | None, runs: Sequence[Record]
) -> LedgerRow:
    if verdict and verdict.record:
        return LedgerRow(*_compare(claim, verdict, verdict.record), reply, claim, verdict.record)
    if aside := [run for run in runs if claim.check and run.check == claim.check and run.is_aside]:
        why = "it ran only in a copy, which may lack ignored files or use the worktree"
        return LedgerRow("incomplete", why, reply, claim, aside[-1])
    why = "it never started on this tree" if claim.check else f"no check for {claim.topic} ran"
    return LedgerRow("incomplete" if runs else "draft", why, reply, claim)


def _compare(claim: Claim, verdict: CheckVerdict, receipt: Record) -> tuple[str, str]:
    if verdict.state == "untrusted":
        return "incomplete", "its receipt is not signed by a key that counts"
    if not receipt.is_finished:
        return "incomplete", f"it started, and did not finish: {receipt.text('reason')}"
    if receipt.result != claim.claim:
        return "contradicted", receipt.text("reason") or "it passed"
    if claim.stated is not None and receipt.passed not in (None, claim.stated):
        stated = f"the reply says that {pluralize(claim.stated, 'test')} passed"
        return "contradicted", f"{stated}; the report has {receipt.passed}"
    if verdict.state == "flaky":
        failed = f"it also failed on this tree ({verdict.failures[-1].short_id})"
        return "incomplete" if verdict.refuses else "candidate", failed
    unchecked = claim.stated is not None and receipt.passed is None
    return "candidate", "there is no report to compare its count with" if unchecked else ""
