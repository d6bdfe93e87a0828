"""Finds the tests that vanished or became skipped since an earlier receipt. It decides nothing."""

from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

from git_evidence.explain.record_text import shorten
from git_evidence.gate.decision import Verdict, receipts_at
from git_evidence.git.history import HistoryCut, first_parents, merge_bases
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.cases import Case, Lost, lost, parse_cases
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import count, some
from git_evidence.model.ratchet import executed, yardstick
from git_evidence.model.records import Record
from git_evidence.model.refs import USUAL_DEFAULTS
from git_evidence.store.artifacts import read_artifact
from git_evidence.store.notes import Notes, Readable

NAMES_SHOWN = 10


class Weakened(NamedTuple):
    before: Record
    after: Record
    lost: Lost | None  # None if the names are not in this repository
    base: str | None = None  # the commit that `before` is for


def cases_of(repo: Repository, receipt: Record) -> list[Case] | None:
    data = None
    with suppress(EvidenceError):  # damaged, or more than a run stores
        data = read_artifact(repo, digest) if (digest := receipt.text("outcomes")) else None
    return None if data is None else parse_cases(data)


def weakened_since(repo: Repository, before: Record, after: Record) -> Weakened | None:
    if before.get("outcomes") and before.get("outcomes") == after.get("outcomes"):
        return None
    then, now = cases_of(repo, before), cases_of(repo, after)
    if then is None or now is None:
        return Weakened(before, after, None) if executed(after) < executed(before) else None
    gone = lost(then, now)
    return Weakened(before, after, gone) if gone.vanished or gone.skipped else None


def find_weakened(
    repo: Repository, notes: Notes, verdict: Verdict, tip: Commit | None
) -> dict[str | None, Weakened]:
    """By check. `tip` is the default branch's. Only passes are compared, since a run that fails
    may have stopped early.
    """
    found, notes = {}, Readable(notes)
    left_at = cache(partial(_merge_bases, repo, verdict.commit, tip))
    for judged in verdict.checks:
        passes = [r for r in verdict.receipts_of(judged) if r.result == "pass" and r.get("tests")]
        if not (passes := [receipt for receipt in passes if receipt not in judged.untrusted]):
            continue
        after = max(reversed(passes), key=executed)
        # For want of a receipt where it left the default branch, its ancestors stand in.
        commits = chain(left_at(), first_parents(repo, verdict.commit))
        for base in (commit for commit in commits if commit.tree != verdict.tree):
            if before := yardstick(after, receipts_at(repo, notes, base, verdict, judged)):
                if weakened := weakened_since(repo, before, after):
                    found[judged.name] = weakened._replace(base=base.id)
                break
    return found


def _merge_bases(repo: Repository, commit: Commit | None, tip: Commit | None) -> list[Commit]:
    """With no default branch on a remote, the local one stands in."""
    local = (read_commit(repo.objects, ref) for ref in USUAL_DEFAULTS)
    tip = tip or next(filter(None, local), None)
    with suppress(HistoryCut):
        return merge_bases(repo, commit.id, tip.id) if tip and commit else []
    return []


def weakened_sentences(weakened: Weakened) -> list[str]:
    before, after, lost, base = weakened
    since = f"since {base[:7] if base else f'the run {before.short_id}'}"
    if lost is None:
        fewer = count(executed(before) - executed(after), "fewer test")
        return [f"{fewer} ran {since}; their names are not in this repository"]
    new = f" (and {lost.new} new ran)" if lost.new else ""
    return [
        f"{count(len(names), 'test')} {what}: {some([shorten(n, 200) for n in names], NAMES_SHOWN)}"
        for what, names in (
            (f"vanished {since}{new}", lost.vanished),
            (f"became skipped {since}", lost.skipped),
        )
        if names
    ]


def weakened_document(weakened: Weakened) -> dict[str, Any]:
    before, after, lost, base = weakened
    return {
        "base": base,
        "base_receipt": before.id,
        "base_executed": executed(before),
        "executed": executed(after),
        "vanished": lost and lost.vanished,
        "skipped": lost and lost.skipped,
    }
