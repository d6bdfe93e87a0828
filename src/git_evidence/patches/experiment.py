"""Runs a check in a clean copy of a tree that `freeze`, `try` or `prove` chose."""

from collections.abc import Callable

from git_evidence.gate.subjects import Target
from git_evidence.git.objects import tree_of
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.run.copies import run_in_copies
from git_evidence.run.job import RunOptions, run_options_for
from git_evidence.run.job_runs import JobResult
from git_evidence.run.live_output import STDERR, LiveReporter
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.run.reporter import Reporter
from git_evidence.run.sites.base import Console


class Experiments:
    """Runs checks in clean copies. `run` leaves an ordinary receipt for the tree it ran on."""

    def __init__(
        self, repo: Repository, worktree: Target, timeout: float | None, reporter: Reporter
    ) -> None:
        self.repo = repo
        self.worktree = worktree
        self.timeout = timeout
        self._reporter = reporter

    def run(self, check: Check, tree: str, host: str | None = None) -> Receipt:
        """Run the check on the tree, here or on an ssh host, and return the receipt.

        If a check that it needs does not pass, the receipt is that check's.
        """
        return self._run(check, tree, run_options_for(self.repo, host, None), self._reporter)

    def run_unrecorded(self, check: Check, tree: str, why: str) -> Receipt:
        """Run the check and all that it needs here, and file no receipt for any of them."""
        self._reporter.note(why)
        options = run_options_for(self.repo, None, None)
        options = options._replace(is_recorded=False, made_up_tree=True)
        return self._run(check, tree, options, _OutputReporter(keep_stdout_free=True))

    def _run(self, check: Check, tree: str, options: RunOptions, reporter: Reporter) -> Receipt:
        repo, target = self.repo, self.worktree
        options = options._replace(is_experiment=True)
        if tree != target.tree:
            changes = repo.diff(tree_of(target.commit, tree), tree)
            target = Target(target.commit, tree, target.policy, [change.path for change in changes])
            # With its inputs, a failure here could stand against the worktree's own subject.
            check = check.without_inputs()
            options = options._replace(made_up_tree=True)
        job = Planner(repo, RunRequest(timeout=self.timeout)).job(target, check)
        outcome = run_in_copies(repo, [job], 1, options, reporter, fail_fast=True)
        for _, error in outcome.not_run:
            raise error
        if not outcome.is_complete:
            raise EvidenceError("it was interrupted before the command started")
        if outcome.not_started:
            reporter.note(f"{check.name} does not start: {outcome.not_started[-1].why}")
        return outcome.results[-1].receipt


class _OutputReporter(LiveReporter):
    """Shows a run's output without its result, whose line would name a receipt that is not kept."""

    def run_job(self, run: Callable[[Console], JobResult]) -> JobResult:
        return run(Console(STDERR, STDERR, self.warn))


def is_of_a_need(receipt: Receipt, check: Check) -> bool:
    """Return whether `Experiments.run` ended at a check that this one needs."""
    return any(receipt.check == table.name for table in check.needed_tables)


def failed_run_hint(receipt: Receipt) -> Hint:
    """Return the hint for a run that did not pass."""
    if receipt.setup_failed:
        return Hint(evidence("cat", receipt.short_id, "setup"), "what its setup printed")
    if receipt.result != Result.UNFINISHED:
        return Hint(evidence("cat", receipt.short_id), "what it printed")
    if receipt.never_started and not receipt.host.alias:
        advice = "the copy lacks ignored and unfrozen files; freeze them, or let `setup` make them"
        return Hint(advice=advice)
    return Hint(advice="mend that, and run it again")
