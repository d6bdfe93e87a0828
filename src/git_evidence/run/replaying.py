"""Works out from a receipt what to run again, and on which tree. It runs nothing itself."""

import json
from contextlib import suppress
from typing import NamedTuple

from git_evidence.gate.policies import policy_of
from git_evidence.gate.subjects import Target
from git_evidence.gate.worktree import policy_on_disk
from git_evidence.git.objects import commit_by_id, has_tree
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence, git
from git_evidence.model.paths import escapes_folder
from git_evidence.model.policy import Check, Policy, has_intact_spec
from git_evidence.model.policy_file import (
    PolicyError,
    check_from_spec,
    recorded_timeout,
)
from git_evidence.model.records import Receipt
from git_evidence.run.job import Job
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.runner.redact import REDACTION_MARK
from git_evidence.store.pending import current_notes
from git_evidence.store.recent import created_locally


class Replay(NamedTuple):
    job: Job
    needs_consent: bool  # the command is the note's, not that of the user's own policy


def plan_replay(repo: Repository, receipt: Receipt, timeout: float | None) -> Replay:
    target = receipt_target(repo, receipt)
    own = _own_check(repo, receipt)
    check = own or _recorded_check(repo, receipt)
    timeout = timeout or check.timeout or recorded_timeout(receipt)
    planner = Planner(repo, current_notes(repo), RunRequest(timeout=timeout))
    return Replay(planner.job(target, check), needs_consent=own is None)


def receipt_target(repo: Repository, receipt: Receipt) -> Target:
    """The tree that a receipt ran on, if it is here."""
    short, named = receipt.short_id, receipt.commit or ""
    if receipt.tree is None:
        raise EvidenceError(f"{short} came from a RECEIPT.json, which names no tree")
    if not has_tree(repo.objects, receipt.tree):
        bundle = Hint(evidence("import"), "only a bundle that left no file out of its patch has it")
        raise EvidenceError(
            f"the tree that {short} ran on, {receipt.tree[:12]}, is not in this repository",
            bundle if receipt.dirty else Hint(git("fetch", "--all")),
        )
    commit = commit_by_id(repo.objects, named)
    changes = repo.diff(commit.tree, receipt.tree) if commit else []
    policy = Policy()
    with suppress(PolicyError):  # it only says whose receipts count
        policy = policy_of(repo, receipt.tree) or policy
    return Target(commit, receipt.tree, policy, [change.path for change in changes])


def _own_check(repo: Repository, receipt: Receipt) -> Check | None:
    """The user's own policy is the one on disk. The tree to replay may be anyone's."""
    head = None if repo.has_worktree else repo.head()
    policy = policy_on_disk(repo) if repo.has_worktree else head and policy_of(repo, head.tree)
    alike = [c for c in (policy or Policy()).checks if c.definition == receipt.definition]
    if not alike or not (has_intact_spec(receipt) or _was_censored(receipt)):
        return None
    own = min(alike, key=lambda check: check.name != receipt.check)
    return own if receipt.check else own._replace(name=None)


def _recorded_check(repo: Repository, receipt: Receipt) -> Check:
    short = receipt.short_id
    if not has_intact_spec(receipt) and _was_censored(receipt):
        raise EvidenceError(
            f"a secret or a path was taken out of the command of {short}, so it cannot be repeated",
            Hint(evidence("run", "--commit", "REV", "--"), "type it yourself, after"),
        )
    try:
        check = check_from_spec(receipt.check, receipt.spec.json)
    except PolicyError as error:
        raise EvidenceError(f"{short} cannot be replayed: its {error.problem}") from None
    outside = [path for path in (check.dir, *check.products) if escapes_folder(path)]
    if outside and not created_locally(repo, [receipt]):
        raise EvidenceError(f"{short} cannot be replayed: {outside[0]} leads outside the tree")
    return check


def _was_censored(receipt: Receipt) -> bool:
    is_hidden = bool(receipt.host.id) and receipt.host.name == receipt.host.id
    return is_hidden or REDACTION_MARK.decode() in json.dumps(receipt.spec.json)
