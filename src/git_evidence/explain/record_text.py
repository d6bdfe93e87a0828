"""Words for one record: its label, its columns in a table, and why it does not pass or count."""

import shlex
import time
from _datetime import datetime  # type: ignore[import-not-found]  # a refusal is 1.5 ms quicker
from collections.abc import Sequence

from git_evidence.git.objects import Commit
from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, chain, evidence, sign_command
from git_evidence.model.phrases import join_truncated, pluralize, truncate
from git_evidence.model.policy import Policy
from git_evidence.model.record_parts import HostClass, ImportSource
from git_evidence.model.records import CheckRecord, Receipt, Record, Waiver
from git_evidence.model.signers import lockout_problem
from git_evidence.model.trust import TRUST_ANYONE, UNSIGNED, Trust
from git_evidence.model.verdict import RatchetShortfall
from git_evidence.system.terminal import Line, hint_line, warning_line

AD_HOC = "(any command)"
UNKNOWN_COMMAND = "(unknown command)"  # of another script's bundle
AGE_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def label(record: CheckRecord) -> str:
    """Return the check's name, or the ad-hoc command."""
    command = ""
    if isinstance(record, Receipt):
        command = shlex.join(record.command) or (UNKNOWN_COMMAND if record.imported else "")
    return truncate(record.check or command or AD_HOC, 40)


def check_label(name: str | None, record: CheckRecord | None) -> str:
    """Return the label of a check in a verdict, which may rest on no record."""
    return name or (label(record) if record else AD_HOC)


def describe_record(record: Record) -> str:
    """Describe a record in a few words, such as "tests: pass" or "approval"."""
    if isinstance(record, Receipt):
        return f"{label(record)}: {result_word(record)}"
    return f"{label(record)}: waiver" if isinstance(record, Waiver) else truncate(record.kind, 40)


def result_word(receipt: Receipt) -> str:
    """Return how a run ended. Another script's bundle can show a failure, and never a pass."""
    return "imported" if receipt.imported and not receipt.is_finished else receipt.result


def import_remark(receipt: Receipt) -> str:
    """Say where an imported receipt is from, and what it shows."""
    origin = f"imported from {receipt.imported_from}"
    if receipt.imported_from == ImportSource.BUNDLE:
        return f"{origin}; it admits nothing until {evidence('replay', receipt.short_id)}"
    ran_once = f"; it ran once, {only_on_its_host(receipt)}" if receipt.host.host_class else ""
    return f"{origin}, which names no tree and admits nothing{ran_once}"


def only_on_its_host(receipt: Receipt) -> str:
    """Return where an imported RECEIPT.json holds. It has a host's class, and not its name."""
    return f"on its {truncate(receipt.host.host_class, 20)} host only"


def receipt_columns(receipt: Receipt, trust: Trust = TRUST_ANYONE) -> list[str]:
    """Return a receipt's exit code, duration, host, id and test counts."""
    host = receipt.host
    host_class = str(host.host_class)
    if host.host_class == HostClass.CI and not trust.is_from_ci(receipt):
        host_class += ", self-reported"
    who = "@".join(filter(None, (host.user, host.name)))
    clean = ", clean copy" if receipt.clean_copy else ""
    clean += " with kept folders" if receipt.kept_folders else ""
    where = truncate(f"{who} ({host_class}{clean})".strip(), 80) if host.name or host_class else ""
    exit_code = "" if receipt.exit_code is None else f"exit {receipt.exit_code}"
    return [
        exit_code,
        format_duration(receipt),
        where,
        receipt.short_id,
        format_test_counts(receipt),
    ]


def format_duration(receipt: Receipt) -> str:
    seconds = receipt.seconds
    if seconds is None:
        return ""
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min"


def format_test_counts(receipt: Receipt) -> str:
    """Return text such as "214 passed, 2 skipped", or nothing if the run had no report."""
    if not (tests := receipt.tests):
        return ""
    others = {"failed": tests.failed, "errored": tests.errored, "skipped": tests.skipped}
    parts = [f"{number} {word}" for word, number in others.items() if number]
    retried = f" ({tests.retried} on a retry)" if tests.retried else ""
    return ", ".join([f"{tests.passed} passed{retried}", *parts])


def failure_cause(receipt: Receipt) -> str:
    """Return why the run is not a pass: its reason, and its first failing tests."""
    failing = receipt.tests.failing if receipt.tests else ()
    names = ", ".join(truncate(name, 100) for name in failing[:3])
    if receipt.tests and failing[3:]:  # a receipt lists only the first names
        names += f" and {max(len(failing), receipt.tests.failed + receipt.tests.errored) - 3} more"
    reasons = "; ".join(filter(None, (receipt.reason, receipt.void_failure)))
    return ": ".join(filter(None, (truncate(reasons, 500), names)))


def unresolved_cause(failures: Sequence[Receipt], receipts: Sequence[Receipt]) -> str:
    """Say which tests the latest pass left out, if that is why one of these failures stands."""
    by_id = {failure.id: failure for failure in failures}
    for passed in reversed(receipts):
        for entry in passed.unresolved:
            if not (failure := by_id.get(entry.failure)):
                continue
            subject = f"the pass {passed.short_id}"
            if names := join_truncated([truncate(name, 100) for name in entry.tests], 3):
                return f"{subject} did not run what failed in {failure.short_id}: {names}"
            has, had = (run.tests.executed if run.tests else 0 for run in (passed, failure))
            return (
                f"{subject} executed {pluralize(has, 'test')}, and the failure {failure.short_id}"
                f" executed {had}; it takes as many, since their names could not be compared"
            )
    return ""


def isolation_problem(passed: Receipt) -> str:
    """Say why a pass does not count for an isolated check."""
    if not passed.clean_copy:
        return f"{passed.short_id} ran in the worktree"
    return f"{passed.short_id} may have used the worktree's {join_truncated(passed.editable)}"


def describe_shortfall(shortfall: RatchetShortfall) -> str:
    if names := join_truncated([truncate(name, 200) for name in shortfall.lost], 10):
        tests = pluralize(len(shortfall.lost), "test")
        return f"it passed without {tests} that its ratchet asks for: {names}"
    if commit := shortfall.missing_at:
        return f"its ratchet needs the tests' outcomes at {commit[:7]}, and they are not here"
    passed = f"it passed with {pluralize(shortfall.executed, 'executed test')}"
    asked = f"its ratchet asks for the {shortfall.baseline} of {shortfall.base[:7]}"
    doubt = ", where an earlier release also counted any retries" * shortfall.may_be_inflated
    return f"{passed}, and {asked}{doubt}"


def partial_checkout_caveats(receipt: Receipt) -> list[str]:
    if not receipt.not_checked_out:
        return []
    paths = pluralize(receipt.not_checked_out, "path")
    return [f"ran without {paths} that the checkout leaves out"]


def caveats(receipt: Receipt) -> list[str]:
    """Return the reasons to doubt that the run saw exactly its tree."""
    lines = partial_checkout_caveats(receipt)
    if folders := join_truncated(receipt.editable, 3):
        lines.append(f"may have used the worktree, as by an editable install ({folders})")
    return lines


def format_age(record: Record) -> str:
    """Return text such as "4 minutes ago"."""
    try:
        seconds = time.time() - datetime.fromisoformat(record.time).timestamp()
    except (ValueError, OverflowError):
        return "earlier"
    for unit, length in AGE_UNITS:
        if seconds >= length:
            return f"{pluralize(seconds // length, unit)} ago"
    return "just now"


def describe_signature(record: Record, trust: Trust) -> str:
    """Return why the record does not count, or else who signed it."""
    if objection := trust.objection(record):
        return objection
    status = trust.signature_of(record)
    return (
        f"signed by {join_truncated(who)}" if (who := status.names or status.unlisted_keys) else ""
    )


def signing_failure_lines(error: EvidenceError) -> list[Line]:
    """Warn that a new record was stored, but signing it failed."""
    fix = error.hint or Hint()
    hint = Hint(chain(fix.command, sign_command()), fix.advice)
    return [warning_line(f"recorded, but {error.message}"), hint_line(hint)]


def objection_lines(objection: str | None, commit: Commit | None = None) -> list[Line]:
    """Warn that a new record does not count, if `Trust.objection` gave a reason."""
    if objection is None:
        return []
    lines = [warning_line(f"it does not count: {objection}")]
    if objection == UNSIGNED:
        lines.append(hint_line(Hint(sign_command(commit.id if commit else None))))
    return lines


def lockout_lines(policy: Policy) -> list[Line]:
    """Warn if nobody could approve a later change to this policy."""
    return [warning_line(problem)] if (problem := lockout_problem(policy)) else []


def disagreement(receipts: Sequence[Receipt], trust: Trust) -> str | None:
    """Describe the latest runs on each host, if they did not all end the same way."""
    latest = {
        _where_it_ran(r, trust): r for r in receipts if r.is_finished and not trust.objection(r)
    }
    if len({(r.result, r.exit_code) for r in latest.values()}) < 2:
        return None
    endings = [f"{_how_it_ended(r)} on {place} ({r.short_id})" for place, r in latest.items()]
    return f"the runs disagree: {join_truncated(endings, separator='; ')}"


def _where_it_ran(receipt: Receipt, trust: Trust) -> str:
    name, alias = receipt.host.name, receipt.host.alias
    how = f", as {alias}" if alias else ", in a clean copy" if receipt.clean_copy else ""
    return f"{name[:80]} as class {trust.host_class(receipt)[:20]}{how[:80]}"


def _how_it_ended(receipt: Receipt) -> str:
    code = receipt.exit_code
    return f"{receipt.result} with exit code {code}" if code else receipt.result


def log_command(receipt: Receipt) -> ShellCommand:
    """Return the command that prints a run's standard output or, if that is empty, its errors."""
    stream = ["stderr"] if receipt.stdout_sha256 == sha256_of(b"") else []
    return evidence("cat", receipt.short_id, *stream)
