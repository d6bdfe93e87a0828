"""What may be claimed for each check of a verdict."""

from functools import partial

from git_evidence.explain.allowed_claims import Claims, claims_of
from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import Repository
from git_evidence.store.outputs import not_restorable


def claims_for(repo: Repository, verdict: Verdict) -> list[Claims]:
    """In the order of its checks."""
    return [
        claims_of(verdict.receipts_of(check), verdict.trust, partial(not_restorable, repo))
        for check in verdict.checks
    ]
