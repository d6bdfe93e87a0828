"""Chooses what both formats say about each commit, check and receipt."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import chain
from typing import NamedTuple

from git_evidence.explain import record_text
from git_evidence.explain.check_groups import (
    FEW_CHECKS,
    folder_or_name,
    grouped,
    has_many_checks,
    stanzas_by_check,
)
from git_evidence.explain.stale import StaleReceipt
from git_evidence.explain.status_text import weakened_lines
from git_evidence.explain.summary_text import describe_passes, is_plain_pass, shared_causes
from git_evidence.explain.verdict_text import (
    check_row,
    policy_lines,
    unreadable_warning,
)
from git_evidence.gate.decision import Verdict
from git_evidence.git.objects import Commit
from git_evidence.history.report import text
from git_evidence.history.report.gathering import Report, StaleReceipts
from git_evidence.history.report.waivers import WaiverText, waivers_of
from git_evidence.history.verdicts import CommitVerdict
from git_evidence.ledger.ledger_text import summed_rows, why_with_tree
from git_evidence.ledger.rows import LedgerRow
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, abbreviated, evidence
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.record_parts import HostClass
from git_evidence.model.records import Receipt, Record, Reply
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.system.terminal import Line, as_text

MAX_COLUMNS = 12
MAX_CHECKS_SHOWN = 50  # for each commit
MAX_RUNS_SHOWN = 5  # for each check, and for a commit's runs that belong to no check
MAX_CONCERN_LINES = 20
FLAKY_REFUSES = "flaky (refuses)"
MEANINGS: dict[str, str] = {
    CheckState.PASS: "passed on this tree",
    CheckState.FLAKY: "failed, then passed",
    FLAKY_REFUSES: 'failed, then passed, under flaky = "refuse"',
    CheckState.WAIVED: "let through by a waiver",
    CheckState.FAIL: "a failure stands",
    CheckState.VOID: "the tree changed during the run",
    CheckState.UNFINISHED: "the run did not end",
    CheckState.STALE: "ran only on another tree or definition",
    CheckState.UNTRUSTED: "not signed by a key that counts",
    CheckState.MISSING: "no receipt, or too few witnesses",
}


class CommitState(StrEnum):
    ADMITTED = "admitted"
    REFUSED = "refused"
    UNREADABLE = "unreadable"  # its policy or its note cannot be read


class ReportRun(NamedTuple):
    """A receipt, with the verdict on the commit under which it is shown."""

    receipt: Receipt
    verdict: Verdict

    @property
    def columns(self) -> list[str]:
        return record_text.receipt_columns(self.receipt, self.verdict.trust)

    @property
    def marks(self) -> list[str]:
        """The reasons why the run may count for less than it seems, such as "untrusted"."""
        receipt, verdict = self
        check = next((c for c in verdict.policy.checks if c.name == receipt.check), None)
        says_ci = receipt.host.host_class == HostClass.CI
        marks = {
            "set aside": receipt.is_set_aside,
            "made-up tree": receipt.made_up_tree,
            "untrusted": verdict.trust.objection(receipt),
            "self-reported ci": says_ci and not verdict.trust.is_from_ci(receipt),
            "on another tree": not verdict.is_about_tree(receipt),
            "another definition": check and check.definition != receipt.definition,
            "not in the policy": verdict.policy.checks and not check,
        }
        return [mark for mark, applies in marks.items() if applies]


class Cell(NamedTuple):
    """One check of one commit, or those of a large stanza that are in one state."""

    check: CheckVerdict
    label: str
    causes: list[str]
    gist: str  # the first cause in one line, for a check that rests on no run
    runs: Sequence[ReportRun] = ()  # the one that the state rests on, failures, then the newest
    more: int = 0  # how many runs are left out
    waivers: Sequence[WaiverText] = ()
    stanza: str | None = None  # if the stanza has one column for all its checks

    @property
    def column(self) -> str:
        return self.stanza or self.check.name or record_text.AD_HOC

    @property
    def state(self) -> str:
        """The check's state, which for a flaky check also tells whether it refuses."""
        is_flaky = self.check.state == CheckState.FLAKY
        return FLAKY_REFUSES if is_flaky and self.check.refuses else self.check.state

    @property
    def run(self) -> ReportRun | None:
        return next((run for run in self.runs if run.receipt == self.check.record), None)


class CommitOutline(NamedTuple):
    """What a report shows of one commit."""

    commit: Commit
    state: CommitState
    cells: list[Cell]  # in the policy's order or, with large stanzas, those that decide first
    others: list[ReportRun]  # the runs that belong to no check
    remarks: list[str]
    stanzas: Mapping[str, Sequence[CheckVerdict]] = {}  # the checks of those that have one column
    objection: str = ""  # in a few words, why it is not admitted whatever its checks say
    objection_lines: Sequence[str] = ()  # the same in full
    grid_only: Mapping[str, Cell] = {}  # by column: the checks that are too many for `cells`

    @property
    def short(self) -> str:
        return self.commit.id[:7]

    @property
    def admitted(self) -> bool:
        return self.state == CommitState.ADMITTED

    @property
    def hint(self) -> Hint:
        return Hint(evidence("show", abbreviated(self.commit.id)))

    def first_run(self, receipt: Receipt) -> ReportRun | None:
        """Return where a receipt is first shown, if it is. Checks may share a receipt."""
        runs = chain(*(cell.runs for cell in self.cells), self.others)
        return next((run for run in runs if run.receipt == receipt), None)

    def cell(self, column: str) -> Cell | None:
        """Return the column's cell. Of several ad-hoc commands, that is the deciding command."""
        cells = [cell for cell in self.cells if cell.column == column]
        if column in self.stanzas:  # its cells start with the worst
            return cells[0]
        return min(
            cells, key=lambda cell: _priority(cell.check), default=self.grid_only.get(column)
        )

    def share(self, cell: Cell) -> str:
        """Return how many of a stanza's checks are in the cell's state, such as "3 of 200"."""
        if not (checks := self.stanzas.get(cell.column)):
            return ""
        count = sum(check.state == cell.check.state for check in checks)
        return str(count) if count == len(checks) else f"{count} of {len(checks)}"


class ReplyClaims(NamedTuple):
    """A reply, and its rows of the ledger."""

    commit: Commit
    reply: Reply
    rows: list[LedgerRow]


def outline_commits(report: Report) -> list[CommitOutline]:
    flaky: dict[str, list[Receipt]] = {}
    for runs in report.flaky_runs:
        flaky.setdefault(runs.commit.id, []).extend((runs.failed, runs.passed))
    return [
        _outline(judged, report.stale.get(judged.commit.id, {}), flaky.get(judged.commit.id, []))
        for judged in report.commits
    ]


def _outline(judged: CommitVerdict, stale: StaleReceipts, flaky: list[Receipt]) -> CommitOutline:
    """Return a commit's outline. If it has too many checks, those that decide are kept.

    The `flaky` runs are never left out, since the list of flaky tests leads to them.
    """
    commit, verdict = judged
    if isinstance(verdict, EvidenceError):
        why = [verdict.message]
        return CommitOutline(commit, CommitState.UNREADABLE, [], [], [], objection_lines=why)
    stanza_of = stanzas_by_check(verdict.policy) if has_many_checks(verdict.policy) else {}
    by_stanza = grouped(verdict.checks, lambda check: stanza_of.get(check.name, ""))
    single = by_stanza.pop("", [])
    kept_ids = {id(check) for check in sorted(single, key=_priority)[:MAX_CHECKS_SHOWN]}
    checks = [check for check in single if id(check) in kept_ids]
    receipts_by_check = [verdict.all_receipts_of(check) for check in checks]
    taken = {receipt for receipts in receipts_by_check for receipt in receipts}
    of_stanzas = {
        (verdict.subject_of(c.name), c.definition)
        for c in verdict.policy.checks
        if c.name in stanza_of
    }
    cells = [
        _cell(check, receipts, verdict, stale.get(check.name), flaky)
        for check, receipts in zip(checks, receipts_by_check, strict=True)
    ]
    for stanza, its_checks in by_stanza.items():
        cells += _stanza_cells(stanza, its_checks, verdict, stale, flaky)
    if by_stanza:
        cells.sort(key=lambda cell: (not cell.check.refuses, is_plain_pass(cell.check)))
    others = [
        receipt
        for receipt in reversed(verdict.note.receipts)
        if receipt not in taken and (receipt.subject, receipt.definition) not in of_stanzas
    ]
    in_cells = {run.receipt for cell in cells for run in cell.runs}
    shown = dict.fromkeys([*others[:MAX_RUNS_SHOWN], *(r for r in flaky if r not in in_cells)])
    left_out = {"check": len(single) - len(checks), "receipt": len(others - shown.keys())}
    remarks = [
        f"left out: {pluralize(count, f'more {noun}')}" for noun, count in left_out.items() if count
    ]
    remarks += _as_strings(unreadable_warning(verdict.note))
    return CommitOutline(
        commit,
        CommitState.ADMITTED if verdict.admitted else CommitState.REFUSED,
        cells,
        [ReportRun(receipt, verdict) for receipt in shown],
        remarks,
        by_stanza,
        _objection(verdict),
        _as_strings(_unapproved_lines(verdict)),
        {c.name: Cell(c, c.name, [], "") for c in single if c.name and id(c) not in kept_ids},
    )


def _objection(verdict: Verdict) -> str:
    if verdict.undecided:
        return "history too shallow"
    return "policy not approved" if verdict.unapproved_change else ""


def _unapproved_lines(verdict: Verdict) -> list[Line]:
    """Describe a change to the policy that is not known to be approved."""
    return policy_lines(verdict) if _objection(verdict) else []


def _as_strings(lines: Sequence[Line]) -> list[str]:
    return [as_text([line]).removeprefix("  ").rstrip() for line in lines]


def _priority(check: CheckVerdict) -> int:
    """Return a sort key that puts the checks that decide the verdict first."""
    ranks = {CheckState.WAIVED: 1, CheckState.FLAKY: 2, CheckState.PASS: 3}
    return 0 if check.refuses else ranks.get(check.state, 4)


def _stanza_cells(
    stanza: str,
    checks: Sequence[CheckVerdict],
    verdict: Verdict,
    stale: StaleReceipts,
    flaky: list[Receipt],
) -> list[Cell]:
    """Return a cell for each state of the stanza's checks, the worst first.

    The first few checks that have a record to show, other than a plain pass, get one each.
    """
    ordered = sorted(checks, key=lambda c: (c.state != CheckState.FAIL, is_plain_pass(c)))
    cells = []
    for (_, is_plain), group in grouped(ordered, lambda c: (c.state, is_plain_pass(c))).items():
        alone = [] if is_plain else [check for check in group if check.record][:FEW_CHECKS]
        cells += [_cell(c, verdict.all_receipts_of(c), verdict, None, flaky) for c in alone]
        if not (rest := [check for check in group if check not in alone]):
            continue
        if is_plain:
            causes = [describe_passes(rest)]
        else:
            causes = shared_causes(
                {folder_or_name(c.name, stanza): _causes(c, verdict, stale) for c in rest}
            )
        label = stanza + ("" if rest[0].required else " (optional)")
        cells.append(Cell(rest[0], label, causes, causes[0]))
    return [cell._replace(stanza=stanza) for cell in cells]


def _causes(check: CheckVerdict, verdict: Verdict, stale: StaleReceipts) -> list[str]:
    """Return the causes of a check that shares its cell. Times would make them all differ."""
    if not ((closest := stale.get(check.name)) or check.record):
        return [MEANINGS[check.state]]
    return check_row(check, verdict, closest, False, with_cells=False, format_time=_day_of).causes


def _day_of(record: Record) -> str:
    return f"on {text.format_time(record.time, '%Y-%m-%d')}"


def _commit_and_date(record: Record) -> str:
    """Say where in the history a stale run was made, since that may be a later commit."""
    return (f"at {record.commit[:7]} " if record.commit else "") + text.date_of(record)


def _cell(
    check: CheckVerdict,
    receipts: list[Receipt],
    verdict: Verdict,
    stale: StaleReceipt | None,
    flaky: list[Receipt],
) -> Cell:
    when = _commit_and_date if stale else text.date_of
    row = check_row(check, verdict, stale, False, format_time=when)
    first = [record for record in (check.record, *check.failures[::-1]) if record]
    ordered = [
        receipt
        for receipt in dict.fromkeys([*first, *reversed(receipts)])
        if isinstance(receipt, Receipt)
    ]
    runs = [
        ReportRun(receipt, verdict)
        for number, receipt in enumerate(ordered)
        if number < MAX_RUNS_SHOWN or receipt in flaky
    ]
    causes = (
        [MEANINGS[check.state]] if check.state == CheckState.STALE and not stale else row.causes
    )
    gist = next(iter(causes), "")
    if stale and stale.changes:
        gist = f"differs in {join_truncated([change.path for change in stale.changes], 3)}"
    if waivers := waivers_of(check, verdict):  # these replace the causes that name the last one
        assert check.record
        reason = " ".join(waivers[0].reason.split())
        gist = pluralize(len(waivers), "waiver") if waivers[1:] else reason
        signature = record_text.describe_signature(check.record, verdict.trust)
        causes = [cause for cause in causes[1:] if cause != signature]
    return Cell(check, row.label, causes, gist, runs, len(ordered) - len(runs), waivers)


def columns_of(entries: Sequence[CommitOutline]) -> tuple[list[str], int]:
    """Return the table's columns, and how many are left out.

    The checks that refuse the most commits are the last to be left out.
    """
    refusals: Counter[str] = Counter()
    for cell in (cell for e in entries for cell in (*e.cells, *e.grid_only.values())):
        refusals[cell.column] += cell.check.refuses
    kept = dict(refusals.most_common(MAX_COLUMNS))
    return [column for column in refusals if column in kept], len(refusals) - len(kept)


def headline(entries: Sequence[CommitOutline]) -> str:
    """Return a summary such as "2 of 30 commits refused"."""
    states, commits = Counter(entry.state for entry in entries), pluralize(len(entries), "commit")
    if len(states) < 2:
        state = next(iter(states), "").replace(CommitState.UNREADABLE, "with an unreadable policy")
        return f"{commits} {state}" if entries else "no commits"
    unread_count, refused_count = states[CommitState.UNREADABLE], states[CommitState.REFUSED]
    unread = f"{unread_count} with an unreadable policy" if unread_count else ""
    refused = f"{refused_count} of {commits} refused" if refused_count else commits
    return ", ".join(filter(None, (refused, unread)))


def concerns(report: Report) -> list[str]:
    """Return what no check's state shows: lost tests, and an unapproved change to the policy."""
    if not (newest := report.newest):
        return []
    lines = [*weakened_lines(newest.weakened.values()), *_unapproved_lines(newest.verdict)]
    return [text.line(line, 200) for line in _as_strings(lines[:MAX_CONCERN_LINES])]


def truncation_notice(report: Report) -> str:
    """Return a sentence that says that older commits are left out, if any are."""
    if not report.is_cut:
        return ""
    commits = pluralize(len(report.commits), "commit")
    return f"Cut short at the newest {commits}: there are older ones."


def reply_claims(report: Report) -> list[ReplyClaims]:
    """Return the report's replies with their claims, contradicted claims first."""
    by_reply: dict[Reply, ReplyClaims] = {}
    for ledger in report.ledgers:
        for row in summed_rows(ledger):
            if row.reply and (commit := ledger.verdict.commit):
                claims = by_reply.setdefault(row.reply, ReplyClaims(commit, row.reply, []))
                claims.rows.append(row._replace(why=why_with_tree(row, commit.tree)))
    for claims in by_reply.values():
        claims.rows.sort(key=lambda row: not row.is_contradicted)
    return sorted(by_reply.values(), key=lambda claims: not claims.rows[0].is_contradicted)


def contradiction_notice(report: Report) -> str:
    """Return a sentence that counts the replies with a contradicted claim, if there are any."""
    rows = (row for ledger in report.ledgers for row in ledger.rows)
    if not (count := len({row.reply for row in rows if row.is_contradicted})):
        return ""
    replies = "1 reply" if count == 1 else f"{count} replies"
    return f"On the way to these commits, {replies} made a claim that a run contradicted."


def describe_claim(row: LedgerRow) -> str:
    """Return a ledger row's claim in words."""
    if not (claim := row.claim):
        return f"no claim about {record_text.label(row.receipt)}" if row.receipt else "no claim"
    source = f', inferred from "{claim.words or ""}"' if claim.inferred else ""
    return f"claims {row.label or claim.check or claim.topic}={claim.result}{source}"
