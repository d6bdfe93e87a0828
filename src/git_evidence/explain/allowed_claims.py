"""What the receipts of one check on one subject let a person say."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import Repository
from git_evidence.model.phrases import join_truncated
from git_evidence.model.records import Record
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import standing_failures
from git_evidence.store.outputs import restore_problems


class AllowedClaim(NamedTuple):
    earned: bool
    detail: str  # what it rests on, or what is missing


class AllowedClaims(NamedTuple):
    ran_once: AllowedClaim
    ran_same: AllowedClaim
    merge: AllowedClaim
    rollback: AllowedClaim


def claims_of(
    receipts: Sequence[Record], trust: Trust, not_restorable: Callable[[Record], list[str]]
) -> AllowedClaims:
    """`not_restorable` says what is wrong with a receipt's stored outputs."""
    finished = [r for r in receipts if r.is_finished and not trust.objection(r)]
    if not finished:
        signed = ", signed by a listed key" if trust.gate.signers else ""
        return AllowedClaims(
            AllowedClaim(False, f"needs a finished run{signed}"),
            AllowedClaim(False, "needs two runs with the same exit code"),
            _merge([], trust),
            AllowedClaim(False, "needs a run whose outputs are stored"),
        )
    hosts = sorted({receipt.text("host", "name") for receipt in finished})
    return AllowedClaims(
        AllowedClaim(True, f"on {join_truncated(hosts, 3)} only"),
        _ran_same(finished),
        _merge(finished, trust),
        _rollback(finished, not_restorable),
    )


def disagreement(receipts: Sequence[Record], trust: Trust) -> str | None:
    """Where the latest runs at two places ended otherwise."""
    latest = {_place(r, trust): r for r in receipts if r.is_finished and not trust.objection(r)}
    if len({(r.result, r.number("exit_code")) for r in latest.values()}) < 2:
        return None
    each = [f"{_ending(r)} on {place} ({r.short_id})" for place, r in latest.items()]
    return f"the runs disagree: {join_truncated(each, separator='; ')}"


def _place(receipt: Record, trust: Trust) -> str:
    name, alias = receipt.text("host", "name"), receipt.text("host", "alias")
    how = f", as {alias}" if alias else ", in a clean copy" if receipt.clean_copy else ""
    return f"{name[:80]} as class {trust.host_class(receipt)[:20]}{how[:80]}"


def _ending(receipt: Record) -> str:
    code = receipt.number("exit_code")
    return f"{receipt.result} with exit code {code:.0f}" if code else receipt.result


def _ran_same(finished: list[Record]) -> AllowedClaim:
    by_code: dict[tuple[float, str], Record] = {}
    for earlier in reversed(finished):
        if (code := earlier.number("exit_code")) is None:
            continue
        if later := by_code.get((code, earlier.result)):
            same = "agree" if later.outputs == earlier.outputs else "differ"
            hashes = f"; the output hashes {same}" if later.outputs or earlier.outputs else ""
            return AllowedClaim(True, f"exit code {code:.0f} twice{hashes}")
        by_code[code, earlier.result] = earlier
    replay = f"git evidence replay {finished[-1].short_id}"
    return AllowedClaim(False, f"needs a second run with the same exit code and result: {replay}")


def _merge(finished: list[Record], trust: Trust) -> AllowedClaim:
    if not any(r.result == "pass" and trust.host_class(r) == "ci" for r in finished):
        proof = f", signed by {' or '.join(trust.gate.ci_signers)}" if trust.gate.ci_signers else ""
        return AllowedClaim(False, f"needs a pass from host class ci{proof}")
    if standing := standing_failures(finished, trust):
        return AllowedClaim(False, f"needs the failure {standing[-1].short_id} superseded")
    said = "" if trust.gate.ci_signers else " (self-reported)"
    return AllowedClaim(True, f"it passed in ci{said}; a person still decides")


def _rollback(
    finished: list[Record], not_restorable: Callable[[Record], list[str]]
) -> AllowedClaim:
    """To a pass, where there is one."""
    candidates = [r for r in finished if r.result == "pass"] or finished
    problems: list[str] = []
    for receipt in reversed([r for r in candidates if r.outputs]):
        if not (own := not_restorable(receipt)):
            what = "" if receipt.result == "pass" else "to the outputs of a failure: "
            return AllowedClaim(True, f"{what}git evidence restore {receipt.short_id}")
        problems = problems or own
    missing = (
        join_truncated(problems, 3, "; ") or "it has none; declare them with `outputs` or --output"
    )
    return AllowedClaim(False, f"needs its outputs stored whole: {missing}")


def claims_for(repo: Repository, verdict: Verdict) -> list[AllowedClaims]:
    """In the order of its checks."""
    return [
        claims_of(verdict.receipts_of(check), verdict.trust, partial(restore_problems, repo))
        for check in verdict.checks
    ]
