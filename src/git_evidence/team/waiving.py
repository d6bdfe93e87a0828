"""Records that someone lets a commit through without a pass, and why."""

import time
from collections.abc import Sequence
from shlex import join

from git_evidence.explain.run_hints import REASON
from git_evidence.explain.status import judge_here
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.settings import record_author
from git_evidence.model.errors import EvidenceError
from git_evidence.model.records import Record, new_record, timestamp
from git_evidence.runner.redact import Redactor
from git_evidence.store.notes import file_record
from git_evidence.store.recent import register_local_record


def waive(repo: Repository, commit: Commit, names: Sequence[str], reason: str) -> list[Record]:
    if not reason.strip():
        raise EvidenceError("a waiver needs a reason", f"add {REASON}")
    verdict = judge_here(repo, commit)
    policy = verdict.policy
    checks = policy.named(names, f"git evidence waive {REASON}")
    if policy.checks and not names:
        refusing = [check for check in verdict.checks if check.refuses] or verdict.checks
        command = ["git", "evidence", "waive", *(str(check.name) for check in refusing)]
        raise EvidenceError("with a policy, a waiver names its check", f"{join(command)} {REASON}")
    common = {
        "commit": commit.id,
        "reason": Redactor(repo.outside_env.items()).text(reason.strip()),
        "author": record_author(repo),
        "at": timestamp(time.time()),
    }
    named = [{"check": check.name, "definition": check.definition} for check in checks]
    waivers = [
        new_record("waiver", {**which, "subject": verdict.subject_of(which["check"]), **common})
        for which in named or [{"check": None, "definition": None}]
    ]
    for waiver in waivers:
        file_record(repo, waiver)
        register_local_record(repo, waiver)
    return waivers
