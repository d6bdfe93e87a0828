"""Records a waiver: that someone lets a commit through without a pass, and why."""

import time
from collections.abc import Sequence
from itertools import chain

from git_evidence.explain.check_groups import lacks_pass, names_to_waive
from git_evidence.explain.status import judge_commit
from git_evidence.gate.decision import Verdict
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.settings import record_author
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import WAIVER_REASON, Hint, waive_command
from git_evidence.model.policy import Check
from git_evidence.model.records import Waiver, timestamp
from git_evidence.runner.redact import Redactor
from git_evidence.store.local_records import register_local_record
from git_evidence.store.notes import file_record


def waive(
    repo: Repository, commits: Sequence[Commit], names: Sequence[str], reason: str
) -> dict[Commit, list[Waiver]]:
    """Store each commit's waivers. If one commit lacks a named check, none is stored."""
    if not reason.strip():
        raise EvidenceError("a waiver needs a reason", Hint(advice=f"add {WAIVER_REASON}"))
    waived = {commit: _waivers(repo, commit, names, reason) for commit in commits}
    for waiver in chain.from_iterable(waived.values()):
        file_record(repo, waiver)
        register_local_record(repo, waiver)
    return waived


def _waivers(repo: Repository, commit: Commit, names: Sequence[str], reason: str) -> list[Waiver]:
    """Return a waiver for each named check or, where there is no policy, one for the whole gate."""
    verdict = judge_commit(repo, commit)
    checks = _checks_to_waive(verdict, names)
    reason = Redactor(repo.outside_env.items()).redact_text(reason.strip())
    author, now = record_author(repo), timestamp(time.time())

    def waiver_for(check: Check | None) -> Waiver:
        name = check.name if check else None
        is_narrowed = name in verdict.narrowed
        failures = (f.id for c in verdict.checks if c.name == name for f in c.failures)
        return Waiver(
            check=name,
            definition=check.definition if check else None,
            subject=verdict.subject_of(name),
            commit=commit.id,
            reason=reason,
            author=author,
            at=now,
            waived_tree=verdict.tree if is_narrowed else None,
            failures=list(failures) if is_narrowed else [],
        )

    return [waiver_for(check) for check in checks] or [waiver_for(None)]


def _checks_to_waive(verdict: Verdict, names: Sequence[str]) -> list[Check]:
    """Return the named checks, and for a stanza those of its checks that lack a pass.

    A waiver for a check that passes would let a later failure through.
    """
    policy = verdict.policy
    if policy.checks and not names:
        refusing = [check for check in verdict.checks if check.refuses] or verdict.checks
        meant = names_to_waive(policy, verdict.checks, (check.name for check in refusing))
        raise EvidenceError("with a policy, a waiver names its check", Hint(waive_command(meant)))
    named = policy.checks_named(names, Hint(waive_command()))
    wanted = {*names, *(check.name for check in verdict.checks if lacks_pass(check))}
    chosen = [check for check in named if check.name in wanted]
    if named and not chosen:
        hint = Hint(advice=f"to waive one all the same, name it, such as '{named[0].name}'")
        raise EvidenceError(f"no check of '{names[0]}' needs a waiver", hint)
    return chosen
