"""What is said about signatures."""

from git_evidence.git.objects import Commit
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import some
from git_evidence.model.policy import Policy
from git_evidence.model.records import Record
from git_evidence.model.trust import UNSIGNED, Trust
from git_evidence.system.terminal import Line, hint, warning


def signed_by(record: Record, trust: Trust) -> str:
    """Why it does not count; or who signed it, by name where the policy has names."""
    if objection := trust.objection(record):
        return objection
    seal = trust.seal(record)
    return f"signed by {some(who)}" if (who := seal.names or seal.strangers) else ""


def not_signed(error: EvidenceError) -> list[Line]:
    mend = f"{error.hint} && " if error.hint else ""
    return [warning(f"recorded, but {error.message}"), hint(f"{mend}git evidence sign")]


def does_not_count(objection: str | None, commit: Commit | None = None) -> list[Line]:
    if objection is None:
        return []
    sign = f"git evidence sign {commit.id[:12] if commit else ''}"
    return [
        warning(f"it does not count: {objection}"),
        *([hint(sign)] if objection == UNSIGNED else []),
    ]


def locks_out(policy: Policy) -> list[Line]:
    from git_evidence.model.signers import lock_out

    return [warning(problem)] if (problem := lock_out(policy)) else []
