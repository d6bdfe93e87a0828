"""The output of `stamp` and `ledger`, as text and as JSON."""

from collections.abc import Sequence
from typing import Any

from git_evidence.explain import record_text
from git_evidence.explain.check_groups import (
    FEW_CHECKS,
    grouped,
    has_many_checks,
    names_to_run,
    stanzas_by_check,
)
from git_evidence.explain.worktree_state import command_to_test
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.ledger.attribution import MAX_SCANNED_LENGTH
from git_evidence.ledger.replies import Ledger
from git_evidence.ledger.rows import NOT_TRIED, LedgerRow, claims_in
from git_evidence.model.hints import Hint, ShellCommand, evidence, run_command, sign_command
from git_evidence.model.phrases import join_truncated, pluralize, truncate
from git_evidence.model.policy import Policy
from git_evidence.model.records import Reply
from git_evidence.model.verdict import CheckState
from git_evidence.system.terminal import (
    HighlightedLine,
    Line,
    escape_controls,
    hint_line,
    warning_line,
)

EMPTY_CELL = "-"


def lines(ledger: Ledger) -> list[Line]:
    """Return the ledger as a table with aligned columns."""
    return _table([(_cells(row), row) for row in summed_rows(ledger)])


def range_lines(ledgers: Sequence[Ledger]) -> list[Line]:
    """Return one table for many commits, oldest first. Each line starts with its commit."""
    return _table(
        [
            ([commit.id[:7], *_cells(row)], row._replace(why=why_with_tree(row, commit.tree)))
            for ledger in reversed(ledgers)
            if (commit := ledger.verdict.commit)
            for row in summed_rows(ledger)
        ]
    )


def why_with_tree(row: LedgerRow, commit_tree: str) -> str:
    """Return the reason for a row's state, which says so if the commit has another tree."""
    if not row.reply or commit_tree in (row.reply.subject, row.reply.patched_tree):
        return row.why
    return ": ".join(filter(None, (f"on the earlier tree {row.reply.subject[:7]}", row.why)))


def _table(rows: Sequence[tuple[list[str], LedgerRow]]) -> list[Line]:
    table = [list(map(escape_controls, cells)) for cells, _ in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        HighlightedLine(
            "".join(f"{cell:<{width}}  " for cell, width in zip(cells, widths, strict=True)),
            row.state,
            f"  {truncate(row.why, 200)}",
        )
        for (_, row), cells in zip(rows, table, strict=True)
    ]


def summed_rows(ledger: Ledger) -> list[LedgerRow]:
    """Return the rows to show. If the checks are many, one row stands for those that are alike."""
    if not has_many_checks(policy := ledger.verdict.policy):
        return ledger.rows
    stanzas = stanzas_by_check(policy)

    def likeness(row: LedgerRow) -> tuple[object, ...]:
        claimed = row.claim and (row.claim.result, row.claim.inferred)
        ended = row.receipt and row.receipt.result
        return row.reply, stanzas.get(row.check), claimed, ended, row.state

    summed = []
    for rows in grouped(ledger.rows, likeness).values():
        if len(rows) <= FEW_CHECKS:
            summed += rows
            continue
        why = join_truncated(list(dict.fromkeys(row.why for row in rows if row.why)), 2, "; ")
        if rows[0].is_contradicted:
            why = f"{join_truncated([str(row.check) for row in rows], 3)}: {why}"
        label = _count_checks(stanzas.get(rows[0].check), len(rows))
        summed.append(rows[0]._replace(why=why, receipt=None, label=label))
    return summed


def _count_checks(stanza: str | None, count: int) -> str:
    return f"{stanza} ({count} checks)" if stanza else f"{count} checks"


def _cells(row: LedgerRow) -> list[str]:
    reply, claim, receipt = row.reply, row.claim, row.receipt
    code = receipt.exit_code if receipt else None
    check = record_text.label(receipt) if receipt else row.check or (claim and claim.topic)
    return [
        f"{reply.short_id} {truncate(reply.label or '', 40)}" if reply else EMPTY_CELL,
        f"{claim.result}{' (inferred)' if claim.inferred else ''}" if claim else EMPTY_CELL,
        truncate(row.label or check or EMPTY_CELL, 40),
        EMPTY_CELL if code is None else f"exit {code}",
        truncate((receipt and receipt.host.name) or EMPTY_CELL, 40),
    ]


def advice(repo: Repository, ledger: Ledger, of_worktree: bool) -> list[Line]:
    """Return the remarks and hints that follow the table.

    `of_worktree` says that the ledger is that of the worktree, not of a commit.
    """
    verdict, rows = ledger.verdict, ledger.rows
    output: list[Line] = [] if rows else ["evidence: there is no reply and no run on this tree"]
    if newest := ledger.reply_on_other_tree:
        stamped = f"{newest.short_id}, {record_text.format_age(newest)}"
        output.append(f"evidence: the newest reply ({stamped}) was stamped on another tree;")
        output.append(f"  `{evidence('ledger')} A..B` lists the claims made on the way to commits")
    if not any(row.claim for row in rows):
        option = ["--claim", "CHECK"] if any(row.reply for row in rows) else []
        output += [hint_line(Hint(evidence("stamp", "FILE", *option)))] if of_worktree else []
    is_open = [row for row in rows if row.is_open]
    # A run here says nothing about a patch that is not applied here.
    unapplied = [r for r in is_open if r.reply and r.reply.patched_tree not in (None, verdict.tree)]
    if any(row.why == NOT_TRIED for row in unapplied) and of_worktree:
        check = next(filter(None, (row.check for row in unapplied)), None)
        output.append(
            hint_line(Hint(evidence("try", "FILE", *(["--check", check] if check else []))))
        )
    unsettled_checks = {row.check for row in is_open if row not in unapplied}
    commit = verdict.commit.id if verdict.commit and not of_worktree else None
    names = [check.name for check in verdict.policy.checks if check.name in unsettled_checks]
    if names:
        states = {check.state for check in verdict.checks if check.name in names}
        short = names_to_run(verdict.policy, names)
        if CheckState.UNTRUSTED in states:
            fix = sign_command(commit)
        elif verdict.commit and not of_worktree:
            fix = command_to_test(repo, verdict.commit, verdict.policy, short)
        else:
            fix = run_command(short)
        output.append(hint_line(Hint(fix)))
    elif unsettled_checks and verdict.policy.checks:
        output.append(hint_line(Hint(advice="add a check for it to the policy")))
    elif unsettled_checks:
        ad_hoc = ["--", ShellCommand("<that command>")]
        output.append(hint_line(Hint(run_command(commit=commit, options=ad_hoc))))
    return [*output, *_log_hint(rows)]


def range_advice(revision: str, rows: Sequence[LedgerRow]) -> list[Line]:
    """Return the remark or hint that follows a range's table."""
    return _log_hint(rows) if rows else [f"evidence: no reply was stamped on the way to {revision}"]


def _log_hint(rows: Sequence[LedgerRow]) -> list[Line]:
    failed = [row.receipt for row in rows if row.is_contradicted and row.receipt]
    return [hint_line(Hint(evidence("cat", run.short_id), "what it printed")) for run in failed[:1]]


def stamped_lines(reply: Reply, policy: Policy) -> list[Line]:
    """Return the lines that confirm a stamped reply and list its claims."""
    size = pluralize(reply.chars, "character")
    output: list[Line] = [f"stamped {reply.short_id} on tree {reply.subject[:7]}: {size}"]
    if reply.patched_tree:
        output.append("  holds a patch, so its claims are held to that patch's trial")
    stanzas = stanzas_by_check(policy)
    alike = grouped(claims_in(reply), lambda c: (stanzas.get(c.check), c.result, c.words))
    for claims in alike.values() if has_many_checks(policy) else ([c] for c in claims_in(reply)):
        claim, names = claims[0], [str(c.check or c.topic) for c in claims]
        if len(claims) > FEW_CHECKS:
            names = [_count_checks(stanzas.get(claim.check), len(claims))]
        source = f', inferred from "{claim.words}"' if claim.inferred else ""
        output += [f"  claims {name}={claim.result}{source}" for name in names]
    return output


def no_claim_warning(text: str) -> list[Line]:
    """Return the warning for a reply in which no claim was found."""
    why = ", which is not UTF-8" if "\0" in text else ""
    if len(text) > MAX_SCANNED_LENGTH:
        why = f", which is over {MAX_SCANNED_LENGTH:,} characters"
    return [
        warning_line(f"no claim was found in the reply{why}"),
        hint_line(Hint(advice="to state one: --claim CHECK")),
    ]


def document(ledger: Ledger) -> dict[str, Any]:
    """Return what `ledger --json` prints."""
    commit = ledger.verdict.commit
    rows = [_row_json(row, commit) for row in ledger.rows]
    return {"commit": commit and commit.id, "tree": ledger.verdict.tree, "rows": rows}


def range_document(tip: Commit, ledgers: Sequence[Ledger]) -> dict[str, Any]:
    """Return what `ledger A..B --json` prints."""
    rows = [row for ledger in reversed(ledgers) for row in document(ledger)["rows"]]
    return {"commit": tip.id, "tree": tip.tree, "rows": rows}


def _row_json(row: LedgerRow, commit: Commit | None) -> dict[str, Any]:
    reply, claim, receipt = row.reply, row.claim, row.receipt
    return {
        "reply": reply and (reply.label or reply.id),
        "check": row.check,
        "claim": claim and claim.result,
        "exit_code": receipt.exit_code if receipt else None,
        "host": receipt and receipt.host.name,
        "state": row.state,
        "why": row.why or None,
        "inferred": bool(claim and claim.inferred),
        "words": claim and claim.words,
        "reply_id": reply and reply.id,
        "receipt": receipt and receipt.id,
        "commit": commit and commit.id,
        "tree": reply and reply.subject,
        "patched_tree": reply and reply.patched_tree,
    }
