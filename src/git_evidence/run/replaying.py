"""Plans a replay: works out from a receipt which check to run again, and on which tree."""

import json
from contextlib import suppress
from typing import NamedTuple

from git_evidence.gate.policies import policy_of
from git_evidence.gate.subjects import Target
from git_evidence.gate.worktree import policy_on_disk
from git_evidence.git.objects import commit_by_id, has_tree
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import YOUR_TEST_COMMAND, Hint, evidence, git
from git_evidence.model.paths import escapes_folder
from git_evidence.model.policy import POLICY_FILE, Check, Policy, has_intact_spec
from git_evidence.model.policy_file import PolicyError, check_from_spec, recorded_timeout
from git_evidence.model.records import Receipt
from git_evidence.run.job import Job
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.runner.redact import REDACTION_MARK
from git_evidence.store.local_records import created_locally


class ReplayPlan(NamedTuple):
    job: Job
    needs_consent: bool  # the command comes from the note, and not from the user's own policy


def plan_replay(repo: Repository, receipt: Receipt, timeout: float | None) -> ReplayPlan:
    """Return the job that repeats a receipt. This runs nothing."""
    target = receipt_target(repo, receipt)
    from_policy = _check_from_policy(repo, receipt)
    check = from_policy or _check_from_receipt(repo, receipt)
    check = check._replace(timeout=check.timeout or recorded_timeout(receipt))
    planner = Planner(repo, RunRequest(timeout=timeout))
    return ReplayPlan(planner.job(target, check), needs_consent=from_policy is None)


def jobs_for_bundle(repo: Repository, receipt: Receipt, request: RunRequest) -> list[Job]:
    """Return the user's own checks or command, for the tree of another script's bundle.

    Such a bundle names no command. The policy in its tree is not used, as its patch may change it.
    """
    target, own = receipt_target(repo, receipt), _own_policy(repo)
    if not (own.checks or request.ad_hoc):
        raise EvidenceError(
            f"{receipt.short_id} names no command, and no {POLICY_FILE} here names a check",
            Hint(evidence("replay", receipt.short_id, "--", YOUR_TEST_COMMAND)),
        )
    return Planner(repo, request).jobs(target._replace(policy=own.with_gate_of(target.policy)))


def receipt_target(repo: Repository, receipt: Receipt) -> Target:
    """Return the tree that a receipt ran on. Raises if this repository lacks it."""
    short_id = receipt.short_id
    if receipt.tree is None:
        source = receipt.imported_from or "a record"
        raise EvidenceError(f"{short_id} came from {source}, which names no tree")
    if not has_tree(repo.objects, receipt.tree):
        import_hint = Hint(
            evidence("import"), "only a bundle that left no file out of its patch has it"
        )
        raise EvidenceError(
            f"the tree that {short_id} ran on, {receipt.tree[:12]}, is not in this repository",
            import_hint if receipt.dirty else Hint(git("fetch", "--all")),
        )
    commit = commit_by_id(repo.objects, receipt.commit or "")
    changes = repo.diff(commit.tree, receipt.tree) if commit else []
    policy = Policy()
    with suppress(PolicyError):  # the policy is needed only to say whose receipts count
        policy = policy_of(repo, receipt.tree) or policy
    return Target(commit, receipt.tree, policy, [change.path for change in changes])


def _own_policy(repo: Repository) -> Policy:
    """Return the policy on disk, because the tree to replay may be anyone's."""
    head = None if repo.has_worktree else repo.head()
    policy = policy_on_disk(repo) if repo.has_worktree else head and policy_of(repo, head.tree)
    return policy or Policy()


def _check_from_policy(repo: Repository, receipt: Receipt) -> Check | None:
    """Return the check in the user's own policy that has the receipt's definition, if any."""
    checks = _own_policy(repo).checks
    matching = [check for check in checks if check.definition == receipt.definition]
    if not matching or not (has_intact_spec(receipt) or _may_be_redacted(receipt)):
        return None
    best = min(matching, key=lambda check: check.name != receipt.check)  # prefer the same name
    return best if receipt.check else best._replace(name=None)


def _check_from_receipt(repo: Repository, receipt: Receipt) -> Check:
    """Rebuild the check from the receipt's `spec`. Raises if that is altered or unsafe."""
    short_id = receipt.short_id
    if not has_intact_spec(receipt) and _may_be_redacted(receipt):
        raise EvidenceError(
            f"a secret or a path was taken out of the command of {short_id},"
            " so it cannot be repeated",
            Hint(evidence("run", "--commit", "REV", "--"), "type it yourself, after"),
        )
    try:
        check = check_from_spec(receipt.check, receipt.spec.json)
    except PolicyError as error:
        raise EvidenceError(f"{short_id} cannot be replayed: its {error.problem}") from None
    paths = (path for one in (check, *check.needed_tables) for path in (one.dir, *one.products))
    outside = list(filter(escapes_folder, paths))
    if outside and not created_locally(repo, [receipt]):
        raise EvidenceError(f"{short_id} cannot be replayed: {outside[0]} leads outside the tree")
    return check


def _may_be_redacted(receipt: Receipt) -> bool:
    """Return whether a secret or a path may have been taken out of the receipt's `spec`."""
    is_anonymized = bool(receipt.host.id) and receipt.host.name == receipt.host.id
    return is_anonymized or REDACTION_MARK.decode() in json.dumps(receipt.spec.json)
