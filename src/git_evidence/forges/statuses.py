"""Which commit statuses a verdict gives, and which of them the forge still needs."""

import re
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from git_evidence.explain.record_text import format_duration, format_test_counts
from git_evidence.gate.decision import Verdict
from git_evidence.model.phrases import MANY_CHECKS, join_truncated, pluralize, truncate
from git_evidence.model.records import SHORT_ID_LENGTH, Receipt
from git_evidence.model.verdict import CheckState, CheckVerdict

CONTEXT = "evidence"
CI_CONTEXT = "evidence-ci"
MAX_DESCRIPTION = 140  # characters. This is GitHub's limit, and the lowest.
MAX_CONTEXT = 255  # characters, on GitLab and GitHub
#: Ends the verdict in a description. What follows may differ between two runs that agree.
DETAILS = "; "
FAILED_RUN = re.compile(rf"^[^;]*\bfailed in run ([0-9a-f]{{{SHORT_ID_LENGTH}}})\b")
LACKS = {
    CheckState.MISSING: "no receipt",
    CheckState.VOID: "a void run",
    CheckState.UNFINISHED: "an unfinished run",
    CheckState.UNTRUSTED: "no trusted signature",
    CheckState.FLAKY: "a flaky pass",
}


class StatusState(StrEnum):
    SUCCESS = "success"
    PENDING = "pending"
    FAILURE = "failure"


class Status(NamedTuple):
    context: str
    state: StatusState
    description: str
    is_required: bool = True
    #: Post it only over an earlier status of its context, to keep that one true.
    only_updates: bool = False
    #: Post it only if its context has no status, since that one may rest on newer evidence.
    only_if_first: bool = False


class PostedStatus(NamedTuple):
    """The latest status of one context, as a forge reports it."""

    state: str  # in that forge's words
    description: str


def summary_status(context: str, verdicts: Sequence[Verdict]) -> Status:
    """Return the status for the first verdict's commit. The others must be admitted too."""
    tip = verdicts[0]
    if not (refused := [verdict for verdict in verdicts if not verdict.admitted]):
        return _status(context, StatusState.SUCCESS, f"admitted: {_count_states(tip)}")
    state = StatusState.PENDING if all(map(_only_waits, refused)) else StatusState.FAILURE
    worst = next((verdict for verdict in refused if not _only_waits(verdict)), refused[0])
    refusing = sorted(
        (c for c in worst.checks if c.refuses), key=lambda c: (_waits(c), not _run(c))
    )
    causes = [f"{truncate(c.name or 'the commit', 40)} {_cause(c, worst is tip)}" for c in refusing]
    causes += ["the policy's change needs an approval"] if worst.unapproved_change else []
    word = "waiting" if state == StatusState.PENDING else "refused"
    where = f" at {worst.commit.id[:7]}" if worst is not tip and worst.commit else ""
    return _status(context, state, f"{word}{where}: {join_truncated(causes, 2)}")


def broken_policy_status(context: str) -> Status:
    return _status(context, StatusState.FAILURE, "refused: the policy is invalid")


def check_statuses(context: str, verdict: Verdict, hides_hosts: bool) -> list[Status]:
    """Return a status for each check. Of many checks, only the first that refuse get a new one."""
    checks = [check for check in verdict.checks if check.name]
    shown = [check for check in checks if check.required or check.record]
    if len(checks) > MANY_CHECKS:
        shown = sorted((c for c in checks if c.refuses), key=lambda c: not _run(c))[:MANY_CHECKS]
    return [
        _check_status(context, check, hides_hosts)._replace(only_updates=check not in shown)
        for check in checks
    ]


def without_remote_evidence(status: Status) -> Status:
    """Return what may be posted when the remote's evidence, which may hold a failure, is unread."""
    if status.state == StatusState.SUCCESS:
        description = "waiting: the remote's evidence was not fetched, so run git evidence sync"
        status = status._replace(state=StatusState.PENDING, description=description)
    return status._replace(only_if_first=not FAILED_RUN.search(status.description))


def only_lacks_receipts(verdict: Verdict) -> bool:
    """Return whether nothing but untested checks refuses the commit."""
    refusing = [check for check in verdict.checks if check.refuses]
    return bool(refusing) and all(c.state == CheckState.MISSING and not c.record for c in refusing)


def still_needed(
    wanted: Sequence[Status],
    posted: Mapping[str, PostedStatus],
    shows: Callable[[Status, PostedStatus], bool],
) -> list[Status]:
    """Return the statuses to post, given the latest ones on the forge."""

    def is_needed(status: Status) -> bool:
        if not (old := posted.get(status.context)):
            return not status.only_updates
        return not (status.only_if_first or shows(status, old))

    return list(filter(is_needed, wanted))


def unknown_failure(
    needed: Sequence[Status], posted: Mapping[str, PostedStatus], receipts: Sequence[Receipt]
) -> str | None:
    """Return the id of a failed run that posting would hide, and that the receipts lack.

    A teammate may have posted it after our fetch.
    """
    known = {receipt.short_id for receipt in receipts}
    for status in (s for s in needed if s.context in posted and s.state != StatusState.FAILURE):
        if (run := FAILED_RUN.search(posted[status.context].description)) and run[1] not in known:
            return run[1]
    return None


def _check_status(context: str, check: CheckVerdict, hides_hosts: bool) -> Status:
    if check.missing_witnesses:
        state, words = StatusState.PENDING, _cause(check)
    elif check.refuses or check.state not in (CheckState.PASS, CheckState.FLAKY, CheckState.WAIVED):
        state, words = StatusState.FAILURE, _cause(check)
    else:
        state, words = StatusState.SUCCESS, check.state
    parts = [words if check.required else f"optional: {words}"]
    if isinstance(receipt := check.record, Receipt):
        host = receipt.host.id if hides_hosts else receipt.host.name
        run = " ".join(filter(None, (format_duration(receipt), host and f"on {host}")))
        parts += filter(None, (format_test_counts(receipt), run))
    status = _status(f"{context}/{check.name}", state, DETAILS.join(parts))
    return status._replace(is_required=check.required)


def _cause(check: CheckVerdict, names_run: bool = True) -> str:
    """Say why a check does not pass, in words that can follow its name."""
    if shortfall := check.ratchet_shortfall:
        if shortfall.missing_at:
            return f"lacks the tests' outcomes at {shortfall.missing_at[:7]} for its ratchet"
        if shortfall.lost:
            return "no longer runs tests that its ratchet asks for"
        return "ran fewer tests than its ratchet asks for"
    if run := _run(check):
        return f"failed in run {run}" if names_run else "failed"
    if check.missing_witnesses:
        return f"needs {check.missing_witnesses[0]}"
    if check.lacks_isolation:
        return "has no pass from a copy"
    return f"has {LACKS.get(check.state, check.state)}"


def _run(check: CheckVerdict) -> str | None:
    """Return the id of the check's standing failure, if it has one."""
    stands = check.failures and check.state == CheckState.FAIL
    return check.failures[-1].short_id if stands else None


def _waits(check: CheckVerdict) -> bool:
    return bool(check.missing_witnesses) and not check.ratchet_shortfall


def _only_waits(verdict: Verdict) -> bool:
    """Return whether witnesses or an approval are all that the verdict lacks."""
    return all(_waits(check) for check in verdict.checks if check.refuses)


def _count_states(verdict: Verdict) -> str:
    """Return text such as "3 checks, 1 waived"."""
    states = [check.state for check in verdict.checks if check.required]
    unusual = [
        f"{states.count(s)} {s}" for s in (CheckState.FLAKY, CheckState.WAIVED) if s in states
    ]
    return ", ".join([pluralize(len(states), "check"), *unusual])


def _status(context: str, state: StatusState, description: str) -> Status:
    return Status(_fit(context, MAX_CONTEXT), state, _fit(description, MAX_DESCRIPTION))


def _fit(text: str, limit: int) -> str:
    """Shorten the text, and replace control characters and those of four bytes, as GitHub asks."""
    return truncate("".join(c if c.isprintable() and c <= "\uffff" else "?" for c in text), limit)
