"""Runs one check at a site, and files its receipt whatever happens."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from git_evidence.gate.subjects import store_subject
from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.model.cases import MAX_TEST_NAME_LENGTH
from git_evidence.model.errors import EvidenceError
from git_evidence.model.outcome import ProcessExit, decide_result, is_aside
from git_evidence.model.phrases import join_truncated
from git_evidence.model.records import (
    MAX_RECORDED_PATHS,
    Record,
    RecordTooLarge,
    new_record,
    timestamp,
)
from git_evidence.run.collecting import NOTHING, CollectedFiles, Collector
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.secrets import holding_known_values, known_variables
from git_evidence.run.sites.base import Console, Site
from git_evidence.runner.anonymize import anonymize_receipt
from git_evidence.runner.redact import Redactor
from git_evidence.runner.shell import command_line, missing_command
from git_evidence.store.journal import journal
from git_evidence.store.snapshots import keep_snapshot
from git_evidence.system.process import OutputSink, not_found_reason

MAY_HOLD_SECRETS = ("spec", "command", "reason", "tests", "environment", "provenance")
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


class RunResult(NamedTuple):
    receipt: Record
    created: list[str]  # new files that are not ignored
    not_stored: EvidenceError | None  # why the receipt has no artifacts


class RunRecorder:
    def __init__(
        self, repo: Repository, site: Site, job: Job, options: RunOptions, console: Console
    ) -> None:
        self._repo = repo
        self._site = site
        self._job = job
        self._check = check = job.check
        self._options = options
        self._console = console
        self._argv = self._command_line(check.run)
        self._setup = self._command_line(check.setup) if check.setup and site.clean_copy else []
        known = known_variables(repo, check.dir, job.target.uncommitted)
        variables = [*known, *site.variables.items(), *check.env.items()]
        self._redactor = Redactor(variables, [*self._argv, *self._setup])
        self._collector = Collector(repo, self._redactor)
        # By the time of an export, the secrets of this run are no longer known.
        secret = holding_known_values(repo, self._redactor, job.target)
        self._opening = {
            "check": check.name,
            "spec": check.spec,
            "definition": check.definition,
            "command": self._argv,
            **self._describe(),
            "model_channel": options.model_channel,
            **options.fields,
            **_what_it_runs_on(job, site.clean_copy),
            **({"timeout": check.timeout} if check.timeout else {}),
            **({"secret_paths": secret} if secret else {}),
            "started_at": timestamp(time.time()),
        }

    def record(self, to_supersede: Sequence[Record]) -> RunResult:
        """`to_supersede` are failures known at the start. A pass replaces no later one."""
        with ExitStack() as stack:
            with shared_lock(self._repo):  # `prune` keeps what the journal names
                if self._job.target.dirty:
                    keep_snapshot(self._repo, self._job.target.tree)
                store_subject(self._repo, self._check, self._job.target.tree)
                replace = stack.enter_context(journal(self._repo, self._receipt(UNFINISHED)))
            unprepared = self._prepare()
            started = time.monotonic()
            ending = unprepared or self._execute()
            seconds = round(time.monotonic() - started, 3)
            timing = {"finished_at": timestamp(time.time()), "seconds": seconds}
            early = self._how_it_went(ending, [], NOTHING)
            if failed := early["result"] == "fail":  # nothing from here on may erase that
                replace(self._receipt(UNFINISHED | timing | early))

            changed, created = self._site.since()
            with shared_lock(self._repo):
                collected = self._collector.collect()
                if self._site.lost and not (failed or ending.unfinished):
                    ending = ProcessExit(None, self._site.lost)
                closing = timing | {"created_paths": created[:MAX_RECORDED_PATHS]}
                try:
                    final = self._final(closing, ending, changed, collected, to_supersede)
                except RecordTooLarge as error:
                    problems = [f"{error.message}; {error.hint}", *collected.problems]
                    collected = collected._replace(problems=problems, outputs=[])
                    final = self._final(closing, ending, changed, collected, to_supersede)
                replace(final)
        return RunResult(final, created, self._collector.not_stored)

    def _final(
        self,
        closing: dict[str, Any],
        ending: ProcessExit,
        changed: list[str],
        collected: CollectedFiles,
        to_supersede: Sequence[Record],
    ) -> Record:
        outcome = self._how_it_went(ending, changed, collected)
        supersedes = [f.id for f in to_supersede] if outcome["result"] == "pass" else []
        return self._receipt(closing | outcome | {"supersedes": supersedes})

    def _command_line(self, command: str | Sequence[str]) -> list[str]:
        argv, warning = command_line(command, lambda probe: self._site.succeeds(self._check, probe))
        if warning and not self._site.lost:
            self._console.warn(warning)
        return argv

    def _describe(self) -> dict[str, Any]:
        return self._site.describe(self._check, self._argv[0], self._options.host_class)

    def _prepare(self) -> ProcessExit | None:
        """Gives an ending if the check must not start."""
        if self._setup:
            feed = self._collector.setup_log().feed
            sinks = OutputSink(self._console.stderr, feed), OutputSink(self._console.stderr, feed)
            ending = self._site.execute(self._check, self._setup, sinks, is_setup=True)
            if ending.exit_code != 0:
                why = ending.unfinished or ending.failure or f"exit code {ending.exit_code}"
                return ProcessExit(None, self._site.lost or f"setup failed: {why}")
            self._opening |= self._describe()  # it may have installed the check's tools
        if paths := self._site.uses_of_the_worktree(self._check):
            self._opening["editable"] = paths[:MAX_RECORDED_PATHS]
            self._console.warn(
                "an editable install, PYTHONPATH or the command points back to the worktree"
                f" ({join_truncated(paths)}), so that may be tested instead of the copy; let `setup` install"
                " the copy into an environment of its own"
            )
        return None

    def _execute(self) -> ProcessExit:
        collector = self._collector
        collector.watch(self._site, self._check)
        sinks = (
            OutputSink(self._console.stdout, collector.stdout.feed),
            OutputSink(self._console.stderr, collector.stderr.feed),
        )
        ending = self._site.execute(self._check, self._argv, sinks, is_setup=False)
        if isinstance(self._check.run, str) and (
            program := missing_command(ending.exit_code, collector.stderr.ending(1000))
        ):
            return ProcessExit(ending.exit_code, not_found_reason(program))
        return ending

    def _how_it_went(
        self, ending: ProcessExit, changed: list[str], collected: CollectedFiles
    ) -> dict[str, Any]:
        problems, tests, outputs, artifacts = collected
        result, reason = decide_result(ending, changed, problems, tests, self._check.min_tests)
        return {
            "result": result,
            "reason": reason,
            "exit_code": ending.exit_code,
            "stdout_sha256": self._collector.stdout.sha256,
            "stderr_sha256": self._collector.stderr.sha256,
            "tests": tests._asdict() if tests else None,
            **({"outcomes": self._collector.outcomes} if self._collector.outcomes else {}),
            "changed_paths": changed[:MAX_RECORDED_PATHS],
            "outputs": outputs,
            "artifacts": artifacts,
        }

    def _receipt(self, closing: dict[str, Any]) -> Record:
        fields = {**self._opening, **closing}
        fields |= {
            key: self._redactor.value(fields[key]) for key in MAY_HOLD_SECRETS if key in fields
        }
        if tests := fields["tests"]:  # only now, or half of a secret might stay
            tests["failing"] = [name[:MAX_TEST_NAME_LENGTH] for name in tests["failing"]]
        if self._options.is_experiment and is_aside(fields, bool(self._check.setup)):
            fields["aside"] = True
        hidden = self._options.hidden
        return new_record("run", anonymize_receipt(fields, self._site.root) if hidden else fields)


def _what_it_runs_on(job: Job, is_clean: bool) -> dict[str, Any]:
    target, paths = job.target, job.target.uncommitted
    return {
        "commit": target.commit.id if target.commit else None,
        "tree": target.tree,
        "subject": job.subject,
        "dirty": target.dirty,
        "dirty_paths": paths[:MAX_RECORDED_PATHS],
        "dirty_count": len(paths),
        **({"dirty_status": target.status} if target.status else {}),
        "hidden_paths": sorted(set(paths) & set(target.marked))[:MAX_RECORDED_PATHS],
        "not_checked_out": 0 if is_clean else target.absent,
        "clean_copy": is_clean,
    }
