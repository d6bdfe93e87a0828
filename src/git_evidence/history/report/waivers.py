"""Lists the waivers of a report, each with its whole reason."""

from collections.abc import Iterable
from typing import NamedTuple

from git_evidence.explain import record_text
from git_evidence.explain.check_groups import grouped
from git_evidence.gate.decision import Verdict
from git_evidence.git.objects import Commit
from git_evidence.history.report import text
from git_evidence.history.verdicts import CommitVerdict
from git_evidence.model.hints import git
from git_evidence.model.phrases import truncate
from git_evidence.model.records import Waiver
from git_evidence.model.verdict import CheckVerdict

MAX_REASON_LENGTH = 10_000  # characters


class WaiverText(NamedTuple):
    """What is said of one waiver. One `waive` command gives all its checks the same text."""

    origin: str  # who made it and when, and who signed it or why it does not count
    reason: str  # may have several lines


class WaivedChecks(NamedTuple):
    waiver: WaiverText
    checks: tuple[str, ...]
    commits: list[Commit]


def waivers_of(check: CheckVerdict, verdict: Verdict) -> list[WaiverText]:
    """Return all of a check's waivers, oldest first, if its state rests on one of them."""
    if not isinstance(last := check.record, Waiver):
        return []
    declared = next((c for c in verdict.policy.checks if c.name == check.name), None)
    records = verdict.records_of(declared) if declared else verdict.note.by_subject[last.subject]
    waivers = [r for r in records if isinstance(r, Waiver) and (declared or r.check is None)]
    return list(dict.fromkeys(_describe(waiver, verdict) for waiver in waivers))


def waived_checks(history: Iterable[CommitVerdict]) -> list[WaivedChecks]:
    """Return each waiver once, with the checks and the commits that it is for."""
    commits: dict[tuple[WaiverText, tuple[str, ...]], list[Commit]] = {}
    for commit, verdict in history:
        if not isinstance(verdict, Verdict):
            continue
        pairs = [(waiver, c) for c in verdict.checks for waiver in waivers_of(c, verdict)]
        for waiver, same in grouped(pairs, lambda pair: pair[0]).items():
            names = tuple(check.name or record_text.AD_HOC for _, check in same)
            commits.setdefault((waiver, names), []).append(commit)
    return [WaivedChecks(*key, its_commits) for key, its_commits in commits.items()]


def _describe(waiver: Waiver, verdict: Verdict) -> WaiverText:
    origin = f"by {truncate(waiver.author or 'someone', 200)} {text.date_of(waiver)}"
    if objection := verdict.trust.objection(waiver):
        origin += f" (does not count: {objection})"
    elif signature := record_text.describe_signature(waiver, verdict.trust):
        origin += f" ({signature})"
    reason = text.lines(waiver.reason or "")
    if len(reason) > MAX_REASON_LENGTH:
        whole = git("notes", "--ref=evidence", "show", waiver.subject)
        reason = f"{truncate(reason, MAX_REASON_LENGTH)}\nThe whole reason is in: {whole}"
    return WaiverText(origin, reason)
