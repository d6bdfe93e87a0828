"""Tells which of a verdict's refusing checks a run on this machine could satisfy."""

from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import Repository
from git_evidence.git.settings import choose_host_class
from git_evidence.model.policy import Check
from git_evidence.model.verdict import CheckState, CheckVerdict, passes_in
from git_evidence.store.local_records import created_locally


def runnable_checks(repo: Repository, verdict: Verdict) -> list[Check]:
    """Return the policy's checks that refuse the tree, and that a pass here would help."""
    refusing = {judged.name: judged for judged in verdict.checks if judged.refuses}
    return [
        check
        for check in verdict.policy.checks
        if check.name in refusing and _would_a_pass_help(repo, verdict, check, refusing[check.name])
    ]


def needs_a_copy(verdict: Verdict, check: Check) -> bool:
    """Return whether only a pass in a copy would do for the check."""
    failures = (
        f for judged in verdict.checks if judged.name == check.name for f in judged.failures
    )
    return check.runs_in_copy or any(failure.clean_copy for failure in failures)


def _would_a_pass_help(
    repo: Repository, verdict: Verdict, check: Check, judged: CheckVerdict
) -> bool:
    host_class = choose_host_class(repo)
    if judged.state == CheckState.FLAKY or judged.ratchet_shortfall:
        return False
    if judged.state == CheckState.FAIL:
        classes = {verdict.trust.host_class(failure) for failure in judged.failures}
        return classes == {host_class} and verdict.policy.gate.flaky != "refuse"
    if judged.state == CheckState.VOID:
        return True
    passes = passes_in(verdict.receipts_of(judged))
    passes = [receipt for receipt in passes if receipt.ran_isolated or not check.isolate]
    own_passes = created_locally(repo, passes) if passes else []
    if any(r.host.host_class == host_class and not r.host.alias for r in own_passes):
        return False  # what it lacks is a signature, or another witness
    return not judged.missing_witnesses or check.witnesses > 1 or host_class in check.host_classes
