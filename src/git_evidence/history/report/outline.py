"""What both formats say of each commit, check and receipt."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.explain import record_text
from git_evidence.explain.verdict_text import pending_lines, row_of, unreadable, weakened_lines
from git_evidence.gate.decision import Verdict
from git_evidence.git.objects import Commit
from git_evidence.history.report import text
from git_evidence.history.report.gathering import Report
from git_evidence.history.report.text import when
from git_evidence.history.verdicts import CommitVerdict
from git_evidence.ledger.rows import LedgerRow, LedgerState
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, abbreviated, evidence
from git_evidence.model.phrases import pluralize
from git_evidence.model.record_parts import HostClass
from git_evidence.model.records import Receipt, Reply
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.system.terminal import as_text

COLUMNS = 12
CHECKS_SHOWN, RUNS_SHOWN = 50, 5  # of a commit; of a check, and of those that belong to none
CONCERNS = 20  # lines
MEANINGS = {
    CheckState.PASS: "passed on this tree",
    CheckState.FLAKY: "failed, then passed",
    CheckState.WAIVED: "let through by a waiver",
    CheckState.FAIL: "a failure stands",
    CheckState.VOID: "the tree changed during the run",
    CheckState.UNFINISHED: "the run did not end",
    CheckState.STALE: "ran only on another tree or definition",
    CheckState.UNTRUSTED: "not signed by a key that counts",
    CheckState.MISSING: "no receipt, or too few witnesses",
}


class ReportRun(NamedTuple):
    receipt: Receipt
    verdict: Verdict

    @property
    def columns(self) -> list[str]:
        return record_text.columns(self.receipt, self.verdict.trust)

    @property
    def marks(self) -> list[str]:
        """Why it may be less than it seems."""
        receipt, verdict = self
        check = next((c for c in verdict.policy.checks if c.name == receipt.check), None)
        says_ci = receipt.host.host_class == HostClass.CI
        marks = {
            "set aside": receipt.is_set_aside,
            "made-up tree": receipt.made_up_tree,
            "untrusted": verdict.trust.objection(receipt),
            "self-reported ci": says_ci and not verdict.trust.is_from_ci(receipt),
            "on another tree": receipt.subject != verdict.subject_of(receipt.check),
            "another definition": check and check.definition != receipt.definition,
            "not in the policy": verdict.policy.checks and not check,
        }
        return [mark for mark, applies in marks.items() if applies]


class Cell(NamedTuple):
    """A check of one commit."""

    check: CheckVerdict
    label: str
    causes: list[str]
    runs: list[ReportRun]  # first the one that the state rests on, then failures, then the newest
    more: int  # runs that are left out

    @property
    def column(self) -> str:
        return self.check.name or record_text.AD_HOC

    @property
    def run(self) -> ReportRun | None:
        return next((run for run in self.runs if run.receipt == self.check.record), None)


class CommitOutline(NamedTuple):
    commit: Commit
    state: str  # admitted, refused, or unreadable where its policy is
    cells: list[Cell]  # in the policy's order
    others: list[ReportRun]  # that no check rests on
    remarks: list[str]

    @property
    def short(self) -> str:
        return self.commit.id[:7]

    @property
    def admitted(self) -> bool:
        return self.state == "admitted"

    @property
    def hint(self) -> Hint:
        return Hint(evidence("show", abbreviated(self.commit.id)))

    def cell(self, column: str) -> Cell | None:
        """Of several ad-hoc commands, the one that decides."""
        own = [cell for cell in self.cells if cell.column == column]
        return min(own, key=lambda c: _weight(c.check), default=None)


class Claimed(NamedTuple):
    """A reply, and its lines of the ledger."""

    commit: Commit
    reply: Reply
    rows: list[LedgerRow]


def entry_of(judged: CommitVerdict) -> CommitOutline:
    commit, verdict = judged
    if isinstance(verdict, EvidenceError):
        return CommitOutline(commit, "unreadable", [], [], [verdict.message])
    kept = sorted(verdict.checks, key=_weight)[:CHECKS_SHOWN]
    names = {id(check) for check in kept}
    checks = [check for check in verdict.checks if id(check) in names]
    own = [verdict.all_receipts_of(check) for check in checks]
    taken = {receipt for receipts in own for receipt in receipts}
    others = [ReportRun(r, verdict) for r in reversed(verdict.note.receipts) if r not in taken]
    left_out = {"check": len(verdict.checks) - len(checks), "receipt": len(others) - RUNS_SHOWN}
    remarks = [f"left out: {pluralize(n, f'more {noun}')}" for noun, n in left_out.items() if n > 0]
    return CommitOutline(
        commit,
        "admitted" if verdict.admitted else "refused",
        [_cell(check, receipts, verdict) for check, receipts in zip(checks, own, strict=True)],
        others[:RUNS_SHOWN],
        remarks + [as_text([warning]) for warning in unreadable(verdict.note)],
    )


def _weight(check: CheckVerdict) -> int:
    """What decides the verdict is lightest."""
    return (
        0
        if check.refuses
        else {CheckState.WAIVED: 1, CheckState.FLAKY: 2, CheckState.PASS: 3}.get(check.state, 4)
    )


def _cell(check: CheckVerdict, receipts: list[Receipt], verdict: Verdict) -> Cell:
    row = row_of(check, verdict, None, False, when=when)
    first = [record for record in (check.record, *check.failures[::-1]) if record]
    ordered = [r for r in dict.fromkeys([*first, *reversed(receipts)]) if isinstance(r, Receipt)]
    runs = [ReportRun(receipt, verdict) for receipt in ordered[:RUNS_SHOWN]]
    causes = [MEANINGS[CheckState.STALE]] if check.state == CheckState.STALE else row.causes
    return Cell(check, row.label, causes, runs, len(ordered) - len(runs))


def columns_of(entries: Sequence[CommitOutline]) -> tuple[list[str], int]:
    """And how many are left out. Those that refuse a commit are the last to go."""
    refusals: Counter[str] = Counter()
    for cell in (cell for entry in entries for cell in entry.cells):
        refusals[cell.column] += cell.check.refuses
    kept = dict(refusals.most_common(COLUMNS))
    return [column for column in refusals if column in kept], len(refusals) - len(kept)


def headline(entries: Sequence[CommitOutline]) -> str:
    states, commits = Counter(entry.state for entry in entries), pluralize(len(entries), "commit")
    if len(states) < 2:
        state = next(iter(states), "").replace("unreadable", "with an unreadable policy")
        return f"{commits} {state}" if entries else "no commits"
    unread = f"{states['unreadable']} with an unreadable policy" if states["unreadable"] else ""
    refused = f"{states['refused']} of {commits} refused" if states["refused"] else commits
    return ", ".join(filter(None, (refused, unread)))


def concerns(report: Report) -> list[str]:
    """What no state shows: tests that were lost, and a change of policy that nobody approved."""
    if not (newest := report.newest):
        return []
    lines = [*weakened_lines(newest.weakened.values()), *pending_lines(newest)]
    return [text.line("".join(line).removeprefix("  "), 200) for line in lines[:CONCERNS]]


def scope(report: Report) -> str:
    if not report.is_cut:
        return ""
    return (
        f"Cut short at the newest {pluralize(len(report.commits), 'commit')}: there are older ones."
    )


def claimed_in(report: Report) -> list[Claimed]:
    """What is contradicted comes first."""
    found: dict[Reply, Claimed] = {}
    for ledger in report.ledgers:
        for row in ledger.rows:
            if row.reply and (commit := ledger.verdict.commit):
                found.setdefault(row.reply, Claimed(commit, row.reply, [])).rows.append(row)
    for one in found.values():
        one.rows.sort(key=lambda row: row.state != LedgerState.CONTRADICTED)
    return sorted(found.values(), key=lambda one: one.rows[0].state != LedgerState.CONTRADICTED)


def claim_of(row: LedgerRow) -> str:
    if not (claim := row.claim):
        return f"no claim about {record_text.label(row.receipt)}" if row.receipt else "no claim"
    source = f', inferred from "{claim.words or ""}"' if claim.inferred else ""
    return f"claims {claim.check or claim.topic}={claim.result}{source}"
