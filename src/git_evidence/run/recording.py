"""Runs one check at a site, and files its receipt however the run ends."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from git_evidence.gate.comparison_context import comparison_context
from git_evidence.gate.reads import reuse_rules
from git_evidence.gate.subjects import store_subject
from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.model.cases import MAX_TEST_NAME_LENGTH
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.outcome import ProcessExit, decide_result, should_set_aside
from git_evidence.model.phrases import format_command, join_truncated
from git_evidence.model.record_parts import Reads, ReportCounts, Result, Spec, UnresolvedFailure
from git_evidence.model.records import (
    MAX_RECORDED_PATHS,
    SETUP_FAILED,
    Receipt,
    RecordTooLarge,
    timestamp,
)
from git_evidence.model.superseding import unresolved_by
from git_evidence.run.collecting import CollectedFiles, Collector, OlderFiles
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.outside_code import OutsidePath, outside_code_problem
from git_evidence.run.secrets import known_variables, paths_with_known_secrets
from git_evidence.run.set_aside import may_not_work_in_a_copy
from git_evidence.run.sites.base import Console, Site, SiteDescription
from git_evidence.runner.anonymize import anonymize_receipt, path_hider
from git_evidence.runner.arguments import with_arguments
from git_evidence.runner.missing_command import SEARCHED_BYTES, missing_command
from git_evidence.runner.redact import Redactor
from git_evidence.runner.shell import command_line
from git_evidence.store.journal import open_journal
from git_evidence.store.notes import Notes
from git_evidence.store.outcomes import read_tests
from git_evidence.store.snapshots import keep_snapshot
from git_evidence.system.process import OutputSink, not_found_reason


class RunResult(NamedTuple):
    receipt: Receipt
    created: list[str]  # new files that are not ignored
    storage_error: EvidenceError | None  # why the receipt has no artifacts
    older: OlderFiles
    hint: Hint | None = None  # for an unfinished run


class _Progress(NamedTuple):
    """What is known so far about how a run ended. The defaults describe an interrupted run."""

    process: ProcessExit = ProcessExit(None, "git-evidence was stopped before the run was recorded")
    finished_at: str | None = None
    seconds: float | None = None
    stdout_sha256: str | None = None
    stderr_sha256: str | None = None
    changed: Sequence[str] = ()
    created: Sequence[str] = ()
    files: CollectedFiles = CollectedFiles()
    fingerprint: str | None = None  # as the run left the tools, since it may have installed some
    reads: Reads = Reads(unobserved="git-evidence was stopped before it had collected them")


class RunRecorder:
    """Runs one job and records it.

    The journal holds a receipt from before the command starts, and each later receipt replaces
    the one before it. So even a killed process leaves a record.
    """

    def __init__(
        self,
        repo: Repository,
        site: Site,
        job: Job,
        options: RunOptions,
        console: Console,
        on_subject: Sequence[Receipt],
    ) -> None:
        """`on_subject` are the check's earlier receipts, on any tree that has the job's subject."""
        self._on_subject = on_subject
        self._repo = repo
        self._site = site
        self._job = job
        self._check = check = job.check
        self._options = options
        self._console = console
        self._argv = with_arguments(self._command_line(check.run), check.arguments)
        self._setup = self._command_line(check.setup) if check.setup and site.clean_copy else []
        local_variables = known_variables(repo, check.dir, job.target.uncommitted)
        variables = [*local_variables, *site.variables.items(), *check.env.items()]
        self._redactor = Redactor(variables, [*self._argv, *self._setup])
        hide_paths = path_hider(site.root) if options.hides_identity else str
        self._collector = Collector(repo, self._redactor, hide_paths)
        # By the time of an export, the secrets of this run are no longer known.
        self._secret_paths = paths_with_known_secrets(repo, self._redactor, job.target)
        self._description = self._describe_site()
        self._worktree_paths: list[str] = []  # used by a clean copy in place of its own
        self._doubts_copy = options.chose_copy and may_not_work_in_a_copy(repo, job)
        self._started_at = timestamp(time.time())

    def record(self, to_supersede: Sequence[Receipt]) -> RunResult:
        """Run the check and file its receipt.

        `to_supersede` are the failures known at the start. A pass replaces no later failure, and
        none whose failing tests it did not run.
        """
        with ExitStack() as stack:
            update_journal = self._open_journal(stack)
            progress = self._run_commands()
            has_failed = self._decide(progress)[0] == Result.FAIL
            if has_failed:  # nothing from here on may erase the failure
                update_journal(self._receipt(progress))

            progress = progress._replace(reads=self._collect_reads())
            changed, created = self._site.changes()
            changed = self._check.among_inputs(changed)
            with shared_lock(self._repo):
                files = self._collector.collect(progress.process.exit_code == 0)
                progress = progress._replace(changed=changed, created=created, files=files)
                if self._site.problem and not (has_failed or progress.process.unfinished):
                    progress = progress._replace(process=ProcessExit(None, self._site.problem))
                if self._decide(progress)[0] == Result.PASS:
                    progress = progress._replace(fingerprint=self._site.fingerprint(self._check))
                receipt = self._final_receipt(progress, to_supersede)
                update_journal(receipt)
        storage_error, older = self._collector.storage_error, self._collector.older
        return RunResult(receipt, created, storage_error, older, progress.process.hint)

    def _open_journal(self, stack: ExitStack) -> Callable[[Receipt], None]:
        """Return the function that sets the receipt which is filed when `stack` closes."""
        if not self._options.is_recorded:
            return lambda receipt: None
        with shared_lock(self._repo):  # `prune` keeps what the journal names
            if self._job.target.dirty:
                keep_snapshot(self._repo, self._job.target.tree)
            store_subject(self._repo, self._check, self._job.target.tree)
            return stack.enter_context(open_journal(self._repo, self._receipt(_Progress())))

    def _command_line(self, command: str | Sequence[str]) -> list[str]:
        argv, warning = command_line(command, lambda probe: self._site.succeeds(self._check, probe))
        if warning and not self._site.problem:
            self._console.warn(warning)
        return argv

    def _describe_site(self) -> SiteDescription:
        return self._site.describe(self._check, self._argv[0], self._options.host_class)

    def _run_commands(self) -> _Progress:
        """Run `setup` and then the check. Only the check is timed."""
        setup_failure = self._run_setup()
        outside = [] if setup_failure else self._detect_use_of_other_checkouts()
        outside_problem = partial(
            outside_code_problem, self._repo, self._job, outside, self._site.clean_copy
        )
        obstacle = setup_failure or outside_problem()
        if self._worktree_paths and not obstacle:
            self._warn_of_use_of_worktree()
        started = time.monotonic()
        process = obstacle or self._run_check()
        seconds = round(time.monotonic() - started, 3)
        if process.exit_code == 0 and (problem := outside_problem()):  # an edit during the run
            process = problem._replace(exit_code=0)
        return _Progress(
            process,
            seconds=seconds,
            finished_at=timestamp(time.time()),
            stdout_sha256=self._collector.stdout.sha256,
            stderr_sha256=self._collector.stderr.sha256,
        )

    def _run_setup(self) -> ProcessExit | None:
        """Run `setup`, if there is one. Return how the run ends if it fails, and otherwise None."""
        if not self._setup:
            return None
        feed = self._collector.setup_log().feed
        sinks = OutputSink(self._console.stderr, feed), OutputSink(self._console.stderr, feed)
        process = self._site.execute(self._check, self._setup, sinks, is_setup=True)
        if process.exit_code != 0:
            cause = process.unfinished or process.failure or f"exit code {process.exit_code}"
            reason = self._site.problem or f"{SETUP_FAILED}: {cause}"
            return ProcessExit(None, reason, hint=process.hint)
        self._description = self._describe_site()  # `setup` may have installed the check's tools
        return None

    def _detect_use_of_other_checkouts(self) -> list[OutsidePath]:
        """Return the code in other checkouts that must be the same as the tested tree's.

        A made-up tree differs from every checkout, so its commands have a rule of their own.
        """
        self._worktree_paths = self._site.worktree_paths_in_use(self._check)
        if self._options.made_up_tree:
            return []
        return self._site.paths_in_other_checkouts(self._check)

    def _warn_of_use_of_worktree(self) -> None:
        self._console.warn(
            "an editable install or the command points back to the worktree"
            f" ({join_truncated(self._worktree_paths)}), so that may be tested instead of the"
            " copy; let `setup` install the copy into an environment of its own"
        )

    def _run_check(self) -> ProcessExit:
        collector = self._collector
        collector.watch(self._site, self._check)
        sinks = (
            OutputSink(self._console.stdout, collector.stdout.feed),
            OutputSink(self._console.stderr, collector.stderr.feed),
        )
        process = self._site.execute(self._check, self._argv, sinks, is_setup=False)
        ends = (log.last_bytes(SEARCHED_BYTES) for log in (collector.stdout, collector.stderr))
        program = missing_command(format_command(self._check.run), process.exit_code, *ends)
        if program and not (process.unfinished or process.failure):
            return ProcessExit(process.exit_code, not_found_reason(program), lacked_command=True)
        return process

    def _collect_reads(self) -> Reads:
        reads = self._site.reads()
        if self._worktree_paths:
            return Reads(unobserved="it may have used the worktree's code")
        return reads

    def _contradicted(self, result: Result, reads: Reads) -> list[str]:
        if not self._check.is_narrowed:
            return []
        tree = self._job.target.tree
        rules = reuse_rules(self._repo, self._check, tree)
        return rules.contradicted_by(result, reads, tree, self._on_subject)

    def _decide(self, progress: _Progress) -> tuple[Result, str | None]:
        """Return the run's result, and the reason if it is no pass."""
        files = progress.files
        return decide_result(
            progress.process, progress.changed, files.problems, files.tests, self._check.min_tests
        )

    def _final_receipt(self, progress: _Progress, to_supersede: Sequence[Receipt]) -> Receipt:
        """Build the receipt. If it is too large, drop its outputs and count that as a problem."""
        try:
            return self._receipt(progress, to_supersede)
        except RecordTooLarge as error:
            problems = [f"{error.message}; {error.hint}", *progress.files.problems]
            files = progress.files._replace(problems=problems, outputs=[])
            return self._receipt(progress._replace(files=files), to_supersede)

    def _receipt(self, progress: _Progress, to_supersede: Sequence[Receipt] = ()) -> Receipt:
        """Build the receipt for the run so far, with secrets redacted."""
        check, target, options = self._check, self._job.target, self._options
        redact = self._redactor.redact_value
        result, reason = self._decide(progress)
        result_if_unchanged, failure = self._decide(progress._replace(changed=()))
        is_void_failure = (result, result_if_unchanged) == (Result.VOID, Result.FAIL)
        is_set_aside = (options.is_experiment or self._doubts_copy) and should_set_aside(
            result,
            used_worktree=bool(self._worktree_paths),
            made_up_tree=options.made_up_tree,
            has_setup=check.has_setup,
        )
        is_set_aside |= result == Result.PASS and self._job.sees_other_files
        to_supersede = to_supersede if result == Result.PASS else ()
        unresolved = self._unresolved(to_supersede, progress.files.tests)
        receipt = Receipt(
            check=check._replace(arguments=redact(check.arguments)).label,
            spec=redact(Spec.from_json(check.spec)),
            definition=check.definition,
            command=redact(self._argv),
            cwd=self._description.cwd,
            host=self._description.host,
            environment=redact(self._description.environment),
            fingerprint=progress.fingerprint,
            model_channel=options.model_channel,
            provenance=redact(options.provenance),
            replays=None if self._job.is_implied else options.replays,
            made_up_tree=options.made_up_tree,
            commit=target.commit.id if target.commit else None,
            recorded_tree=target.tree,
            subject=self._job.subject,
            reads=progress.reads if check.is_narrowed else None,
            dirty=target.dirty,
            dirty_paths=target.uncommitted[:MAX_RECORDED_PATHS],
            dirty_count=len(target.uncommitted),
            dirty_status=target.status,
            hidden_paths=target.hidden_edits[:MAX_RECORDED_PATHS],
            not_checked_out=0 if self._site.clean_copy else target.absent_count,
            clean_copy=self._site.clean_copy,
            kept_folders=self._site.kept_folders[:MAX_RECORDED_PATHS],
            timeout=check.timeout or None,
            secret_paths=self._secret_paths,
            started_at=self._started_at,
            editable=self._worktree_paths[:MAX_RECORDED_PATHS],
            finished_at=progress.finished_at,
            seconds=progress.seconds,
            created_paths=progress.created[:MAX_RECORDED_PATHS],
            result=result,
            reason=redact(reason),
            exit_code=progress.process.exit_code,
            stdout_sha256=progress.stdout_sha256,
            stderr_sha256=progress.stderr_sha256,
            tests=progress.files.tests and self._redact_test_names(progress.files.tests),
            outcomes=self._collector.outcomes_sha256,
            changed_paths=progress.changed[:MAX_RECORDED_PATHS],
            void_failure=redact(failure) if is_void_failure else None,
            output_list=progress.files.outputs,
            artifact_list=progress.files.artifacts,
            supersedes=[failure.id for failure in to_supersede if failure.id not in unresolved],
            unresolved=list(unresolved.values()),
            contradicts=self._contradicted(result, progress.reads),
            is_set_aside=is_set_aside,
        )
        return anonymize_receipt(receipt, self._site.root) if options.hides_identity else receipt

    def _unresolved(
        self, failures: Sequence[Receipt], counts: ReportCounts | None
    ) -> dict[str, UnresolvedFailure]:
        """Return the failures whose tests this pass has left out, by id."""
        if not (failures and counts):
            return {}
        repo, notes, cases = self._repo, Notes(self._repo.objects), self._collector.cases()
        found = (
            unresolved_by(
                failure,
                read_tests(repo, notes, failure),
                counts.executed,
                cases,
                comparison_context(repo, notes, failure, self._on_subject),
            )
            for failure in failures
        )
        return {entry.failure: entry for entry in found if entry}

    def _redact_test_names(self, counts: ReportCounts) -> ReportCounts:
        """Redact the failing tests' names before shortening them, or half a secret might stay."""
        return counts.with_failing(
            [self._redactor.redact_text(name)[:MAX_TEST_NAME_LENGTH] for name in counts.failing]
        )
