"""Runs one check on a snapshot, and files its receipt whatever happens."""

import os
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.outcome import Ending, decide
from git_evidence.model.policy import Check
from git_evidence.model.record import Record, new_record, timestamp
from git_evidence.operations.collect import Collected, Collector
from git_evidence.operations.worktree import Worktree
from git_evidence.runner.environment import describe_environment, describe_host
from git_evidence.runner.identity import anonymous
from git_evidence.runner.process import Sink, run_process
from git_evidence.runner.redact import Redactor
from git_evidence.runner.shell import missing_command, resolve
from git_evidence.store.journal import journal
from git_evidence.store.snapshots import keep_snapshot

PATHS_KEPT = 20
STDOUT, STDERR = 1, 2
MAY_HOLD_SECRETS = ("spec", "command", "reason", "tests", "environment")
#: What the receipt says if the run gets no further.
UNFINISHED: dict[str, Any] = {
    "result": "unfinished",
    "reason": "git-evidence was stopped before the run was recorded",
    **dict.fromkeys(("exit_code", "finished_at", "seconds", "stdout_sha256", "stderr_sha256")),
    "tests": None,
    "changed_paths": [],
    "created_paths": [],
    "outputs": [],
    "artifacts": [],
    "supersedes": [],
}


class Circumstances(NamedTuple):
    host_class: str
    model_channel: str
    keep_stdout_free: bool  # then the command's standard output is shown on standard error
    hidden: bool = False  # whether the receipt keeps out the host's name, the user and full paths


class Ran(NamedTuple):
    receipt: Record
    created: list[str]  # new files that are not ignored
    stopped_by: int | None  # the signal that told us to stop
    not_stored: EvidenceError | None  # why the receipt has no artifacts


def run_check(
    repo: Repository,
    worktree: Worktree,
    check: Check,
    argv: Sequence[str],
    to_supersede: Sequence[Record],
    circumstances: Circumstances,
) -> Ran:
    """`to_supersede` are failures known at the start. A pass replaces no later one."""
    cwd = os.path.realpath(os.path.join(repo.root, check.dir))
    env = {**repo.outside_env, **check.env}
    redactor = Redactor([*repo.outside_env.items(), *check.env.items()], argv)
    opening = {
        **_what_runs(repo, check, argv, cwd, env, circumstances),
        **_what_it_runs_on(worktree),
        "started_at": timestamp(time.time()),
    }

    def receipt(closing: dict[str, Any]) -> Record:
        fields = {**opening, **closing}
        fields |= {key: redactor.value(fields[key]) for key in MAY_HOLD_SECRETS}
        return new_record("run", anonymous(fields, repo.root) if circumstances.hidden else fields)

    if worktree.dirty:
        keep_snapshot(repo, worktree.snapshot.tree)
    collector = Collector(repo, check, redactor)
    sinks = (
        Sink(STDERR if circumstances.keep_stdout_free else STDOUT, collector.stdout.feed),
        Sink(STDERR, collector.stderr.feed),
    )
    with journal(repo, receipt(UNFINISHED)) as replace:
        started = time.monotonic()
        ending, stopped_by = run_process(argv, cwd, env, sinks, check.timeout, check.name is None)
        seconds = round(time.monotonic() - started, 3)
        timing = {"finished_at": timestamp(time.time()), "seconds": seconds}
        if isinstance(check.run, str) and (
            program := missing_command(ending.exit_code, collector.stderr.ending(1000))
        ):
            ending = Ending(ending.exit_code, f"could not start: command not found: {program}")
        early = _how_it_went(check, ending, collector, [], Collected([], None, [], []))
        if early["result"] == "fail":  # nothing that goes wrong from here on may erase that
            replace(receipt(UNFINISHED | timing | early))

        changed, created = worktree.snapshot.since()
        outcome = _how_it_went(check, ending, collector, changed, collector.collect())
        aftermath = {
            "created_paths": created[:PATHS_KEPT],
            "supersedes": [f.id for f in to_supersede] if outcome["result"] == "pass" else [],
        }
        replace(final := receipt(timing | outcome | aftermath))
    return Ran(final, created, stopped_by, collector.not_stored)


def _what_runs(
    repo: Repository,
    check: Check,
    argv: Sequence[str],
    cwd: str,
    env: dict[str, str],
    circumstances: Circumstances,
) -> dict[str, Any]:
    tool = check.run.split()[0] if isinstance(check.run, str) else argv[0]
    cache = os.path.join(repo.state_dir, "versions")
    return {
        "check": check.name,
        "spec": check.spec,
        "definition": check.definition,
        "command": argv,
        "cwd": cwd,
        "host": describe_host(circumstances.host_class, resolve(argv[0], cwd, env)),
        "model_channel": circumstances.model_channel,
        "environment": describe_environment(repo.root, check.dir, tool, env, cache),
    }


def _what_it_runs_on(worktree: Worktree) -> dict[str, Any]:
    head, snapshot, paths = worktree.head, worktree.snapshot, worktree.uncommitted
    return {
        "commit": head.id if head else None,
        "tree": snapshot.tree,
        "subject": snapshot.tree,
        "dirty": worktree.dirty,
        "dirty_paths": paths[:PATHS_KEPT],
        "dirty_count": len(paths),
        "hidden_paths": sorted(set(paths) & set(snapshot.marked))[:PATHS_KEPT],
        "not_checked_out": snapshot.absent,
        "clean_copy": False,
    }


def _how_it_went(
    check: Check, ending: Ending, collector: Collector, changed: list[str], collected: Collected
) -> dict[str, Any]:
    problems, tests, outputs, artifacts = collected
    result, reason = decide(ending, changed, problems, tests, check.min_tests)
    return {
        "result": result,
        "reason": reason,
        "exit_code": ending.exit_code,
        "stdout_sha256": collector.stdout.sha256,
        "stderr_sha256": collector.stderr.sha256,
        "tests": tests._asdict() if tests else None,
        "changed_paths": changed[:PATHS_KEPT],
        "outputs": outputs,
        "artifacts": artifacts,
    }
