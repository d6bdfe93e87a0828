"""The words for one record."""

import time
from _datetime import datetime  # type: ignore[import-not-found]  # `datetime` slows a refusal
from shlex import join

from git_evidence.git.objects import Commit
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.policy import Policy
from git_evidence.model.records import Record
from git_evidence.model.trust import TRUST_ANYONE, UNSIGNED, Trust
from git_evidence.model.verdict import RatchetShortfall
from git_evidence.system.terminal import Line, hint_line, warning_line

AD_HOC = "(any command)"
AGES = (("day", 86400), ("hour", 3600), ("minute", 60))


def truncate(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def label(record: Record) -> str:
    """The check's name, or the ad-hoc command."""
    return truncate(record.check or join(record.strings("command")) or AD_HOC, 40)


def check_label(name: str | None, record: Record | None) -> str:
    """Of a check in a verdict, which may rest on no record."""
    return name or (label(record) if record else AD_HOC)


def gist(record: Record) -> str:
    if record.kind == "run":
        return f"{label(record)}: {record.result}"
    return f"{label(record)}: waiver" if record.kind == "waiver" else truncate(record.kind, 40)


def columns(receipt: Record, trust: Trust = TRUST_ANYONE) -> list[str]:
    """Exit code, duration, host, id and counts."""
    code, host = receipt.number("exit_code"), receipt.text("host", "name")
    host_class = receipt.text("host", "class")
    if host_class == "ci" and not trust.is_from_ci(receipt):
        host_class = "ci, self-reported"
    who = "@".join(filter(None, (receipt.text("host", "user"), host)))
    clean = ", clean copy" if receipt.clean_copy else ""
    where = truncate(f"{who} ({host_class}{clean})".strip(), 80) if host or host_class else ""
    exit_code = "" if code is None else f"exit {code:.0f}"
    return [exit_code, duration(receipt), where, receipt.short_id, counts(receipt)]


def duration(receipt: Record) -> str:
    seconds = receipt.number("seconds")
    if seconds is None:
        return ""
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min"


def counts(receipt: Record) -> str:
    if receipt.passed is None:
        return ""
    others = {key: receipt.number("tests", key) or 0 for key in ("failed", "errored", "skipped")}
    parts = [f"{number:.0f} {key}" for key, number in others.items() if number]
    return ", ".join([f"{receipt.passed} passed", *parts])


def cause(receipt: Record) -> str:
    """Why it is not a pass: the reason, and the failing tests."""
    names = join_truncated([truncate(name, 100) for name in receipt.strings("tests", "failing")], 3)
    return ": ".join(filter(None, (truncate(receipt.text("reason"), 500), names)))


def too_few(fewer: RatchetShortfall) -> str:
    ran = f"it passed with {pluralize(fewer.has, 'executed test')}"
    return f"{ran}, and its ratchet asks for the {fewer.had} of {fewer.base[:7]}"


def partial_checkout(receipt: Record) -> list[str]:
    absent = receipt.number("not_checked_out")
    return (
        [f"ran without {pluralize(absent, 'path')} that the checkout leaves out"] if absent else []
    )


def caveats(receipt: Record) -> list[str]:
    folders = join_truncated(receipt.strings("editable"), 3)
    editable = (
        [f"may have used the worktree, as by an editable install ({folders})"] if folders else []
    )
    return [*partial_checkout(receipt), *editable]


def age(record: Record) -> str:
    try:
        seconds = time.time() - datetime.fromisoformat(record.time).timestamp()
    except (ValueError, OverflowError):
        return "earlier"
    unit = next(((name, length) for name, length in AGES if seconds >= length), None)
    return f"{pluralize(seconds // unit[1], unit[0])} ago" if unit else "just now"


def signed_by(record: Record, trust: Trust) -> str:
    """Why it does not count; or who signed it, by name where the policy has names."""
    if objection := trust.objection(record):
        return objection
    seal = trust.signature_of(record)
    return f"signed by {join_truncated(who)}" if (who := seal.names or seal.strangers) else ""


def not_signed(error: EvidenceError) -> list[Line]:
    mend = f"{error.hint} && " if error.hint else ""
    return [warning_line(f"recorded, but {error.message}"), hint_line(f"{mend}git evidence sign")]


def does_not_count(objection: str | None, commit: Commit | None = None) -> list[Line]:
    if objection is None:
        return []
    sign = f"git evidence sign {commit.id[:12] if commit else ''}"
    return [
        warning_line(f"it does not count: {objection}"),
        *([hint_line(sign)] if objection == UNSIGNED else []),
    ]


def locks_out(policy: Policy) -> list[Line]:
    from git_evidence.model.signers import lockout_problem

    return [warning_line(problem)] if (problem := lockout_problem(policy)) else []
