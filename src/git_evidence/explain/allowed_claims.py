"""The four claims that `show` lists, and whether a check's receipts support each."""

import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from git_evidence.explain.record_text import only_on_its_host
from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import Repository
from git_evidence.model.hints import evidence
from git_evidence.model.phrases import join_truncated
from git_evidence.model.record_parts import HostClass, ImportSource, Result
from git_evidence.model.records import Receipt
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import passes_in, standing_failures
from git_evidence.store.outputs import restore_problems


class AllowedClaim(NamedTuple):
    earned: bool
    detail: str  # what it rests on, or what is missing


class AllowedClaims(NamedTuple):
    ran_once: AllowedClaim
    ran_same: AllowedClaim
    merge: AllowedClaim
    rollback: AllowedClaim


def allowed_claims(
    receipts: Sequence[Receipt], trust: Trust, restore_problems_of: Callable[[Receipt], list[str]]
) -> AllowedClaims:
    """Judge the claims by the receipts of one check on one subject."""
    finished = [r for r in receipts if r.is_finished and not trust.objection(r)]
    if not finished:
        signed = ", signed by a listed key" if trust.gate.signers else ""
        return AllowedClaims(
            AllowedClaim(False, f"needs a finished run{signed}"),
            AllowedClaim(False, "needs two runs with the same exit code"),
            _merge_claim([], trust),
            AllowedClaim(False, "needs a run whose outputs are stored"),
        )
    hosts = sorted({receipt.host.name for receipt in finished})
    return AllowedClaims(
        AllowedClaim(True, f"on {join_truncated(hosts, 3)} only"),
        _ran_same_claim(finished),
        _merge_claim(finished, trust),
        _rollback_claim(finished, restore_problems_of),
    )


def _ran_same_claim(finished: list[Receipt]) -> AllowedClaim:
    by_code: dict[tuple[int, Result], Receipt] = {}
    for earlier in reversed(finished):
        if (code := earlier.exit_code) is None:
            continue
        if later := by_code.get((code, earlier.result)):
            same = "agree" if later.outputs == earlier.outputs else "differ"
            hashes = f"; the output hashes {same}" if later.outputs or earlier.outputs else ""
            return AllowedClaim(True, f"exit code {code} twice{hashes}")
        by_code[code, earlier.result] = earlier
    replay = evidence("replay", finished[-1].short_id)
    return AllowedClaim(False, f"needs a second run with the same exit code and result: {replay}")


def _merge_claim(finished: list[Receipt], trust: Trust) -> AllowedClaim:
    if not any(trust.host_class(passed) == HostClass.CI for passed in passes_in(finished)):
        proof = f", signed by {' or '.join(trust.gate.ci_signers)}" if trust.gate.ci_signers else ""
        return AllowedClaim(False, f"needs a pass from host class ci{proof}")
    if standing := standing_failures(finished, trust):
        return AllowedClaim(False, f"needs the failure {standing[-1].short_id} superseded")
    caveat = "" if trust.gate.ci_signers else " (self-reported)"
    return AllowedClaim(True, f"it passed in ci{caveat}; a person still decides")


def _rollback_claim(
    finished: list[Receipt], restore_problems_of: Callable[[Receipt], list[str]]
) -> AllowedClaim:
    """Look for outputs that can be restored whole: those of a pass, if there is a pass."""
    candidates = passes_in(finished) or finished
    problems: list[str] = []
    for receipt in reversed([r for r in candidates if r.outputs]):
        if not (receipt_problems := restore_problems_of(receipt)):
            caveat = "" if receipt.result == Result.PASS else "to the outputs of a failure: "
            return AllowedClaim(True, caveat + evidence("restore", receipt.short_id))
        problems = problems or receipt_problems
    no_outputs = "it has none; declare them with `outputs` or --output"
    missing = join_truncated(problems, 3, "; ") or no_outputs
    return AllowedClaim(False, f"needs its outputs stored whole: {missing}")


def allowed_claims_by_check(repo: Repository, verdict: Verdict) -> list[AllowedClaims]:
    """Return the claims for each of the verdict's checks, in the same order."""
    problems_of, imported = partial(restore_problems, repo), _imported_for_commit(verdict)
    commands = {check.name: check.run for check in verdict.policy.checks}
    all_claims = []
    for check in verdict.checks:
        claims = allowed_claims(verdict.receipts_of(check), verdict.trust, problems_of)
        run = check.record.command if isinstance(check.record, Receipt) else None
        matching = [r for r in imported if _ran_command(r, commands.get(check.name, run))]
        if matching and not claims.ran_once.earned:
            detail = f"{only_on_its_host(matching[-1])}, by the imported {matching[-1].short_id}"
            claims = claims._replace(ran_once=AllowedClaim(True, detail))
        all_claims.append(claims)
    return all_claims


def _imported_for_commit(verdict: Verdict) -> list[Receipt]:
    """Return the imported RECEIPT.json files that name the judged commit."""
    if not (verdict.commit and verdict.commit.tree == verdict.tree):
        return []
    return [
        receipt
        for receipt in verdict.note.receipts
        if receipt.imported_from == ImportSource.RECEIPT
        and receipt.commit == verdict.commit.id
        and not verdict.trust.objection(receipt)
    ]


def _ran_command(receipt: Receipt, run: str | Sequence[str] | None) -> bool:
    """Return whether the receipt's command is a check's `run`. None stands for any command."""
    command = list(receipt.command)
    if isinstance(run, str):
        return command[-2:] == ["-c", run] or shlex.join(command) == run.strip()
    return run is None or command == list(run)
