"""Runs a check in a clean copy of a tree that `freeze`, `try` or `prove` chose."""

from git_evidence.gate.subjects import Target
from git_evidence.git.objects import tree_of
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.run.copies import run_in_copies
from git_evidence.run.job import run_options_for
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.run.reporter import Reporter


class Experiments:
    """Runs checks in clean copies. Each run leaves an ordinary receipt for the tree it ran on."""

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
        repo, target = self.repo, self.worktree
        options = run_options_for(repo, host, None)._replace(is_experiment=True)
        if tree != target.tree:
            changes = repo.diff(tree_of(target.commit, tree), tree)
            target = Target(target.commit, tree, target.policy, [change.path for change in changes])
            # With its inputs, a failure here could stand against the worktree's own subject.
            check = check.without_inputs()
            options = options._replace(made_up_tree=True)
        job = Planner(repo, RunRequest(timeout=self.timeout)).job(target, check)
        outcome = run_in_copies(repo, [job], 1, options, self._reporter, fail_fast=True)
        for _, error in outcome.not_run:
            raise error
        if not outcome.is_complete:
            raise EvidenceError("it was interrupted before the command started")
        if outcome.not_started:
            self._reporter.note(f"{check.name} does not start: {outcome.not_started[-1].why}")
        return outcome.results[-1].receipt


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
