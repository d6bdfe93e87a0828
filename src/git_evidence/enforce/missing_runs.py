"""Runs the checks that a push lacks, for `git evidence push` and `evidence.autoRun`."""

from collections.abc import Sequence
from contextlib import closing, suppress

from git_evidence.enforce import push_text
from git_evidence.enforce.refusal import refusal_lines
from git_evidence.enforce.remote_evidence import take_in_only
from git_evidence.explain.runnable import needs_a_copy, runnable_checks
from git_evidence.explain.status import judge_commit
from git_evidence.gate.decision import Verdict
from git_evidence.gate.push import Push, PushedCommit
from git_evidence.gate.worktree import open_worktree
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.settings import unknown_settings
from git_evidence.git.user_push import oldest_first
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.run import run_text
from git_evidence.run.commit_runs import CommitRuns
from git_evidence.run.job import run_options_for
from git_evidence.run.live_output import LiveReporter
from git_evidence.run.planning import RunRequest
from git_evidence.run.reporter import RunSummary
from git_evidence.run.worktree_runs import WorktreeRuns
from git_evidence.store.pending import current_notes
from git_evidence.system.signals import stop_signal
from git_evidence.system.terminal import Line, print_lines, warning_line


def complete_evidence(repo: Repository, push: Push, remote: str, url: str) -> tuple[Push, int]:
    """Fetch and run what the gate lacks, and explain a refusal that remains.

    Returns the push as it is judged afterwards, and an exit code, which is 0 if it may go on.
    """
    runs = _MissingRuns(repo)
    refusal: list[Line] = []
    try:
        push, untested = _run_missing(repo, take_in_only(repo, push, remote, url), runs)
        if number := stop_signal():
            return push, 128 + number
        if push.is_refused:
            refused = [j for j in push.judged if not j.admitted and j not in untested]
            refusal += refusal_lines(repo, push, refused, remote) if refused else []
            refusal += push_text.untested_lines(untested)
        return push, int(push.is_refused)
    finally:
        print_lines([*(line for line in runs.closing_lines if line not in refusal), *refusal])


def _run_missing(
    repo: Repository, push: Push, runs: "_MissingRuns"
) -> tuple[Push, list[PushedCommit]]:
    """Run the missing checks of each judged commit, oldest first.

    It stops at a commit that does not pass, since the fix will change the commits above it.
    Returns the push as it is judged afterwards, and the commits that were left untested.
    """
    by_commit: dict[str, list[PushedCommit]] = {}
    for judged in push.judged:
        if isinstance(judged.outcome, Verdict) and runnable_checks(repo, judged.outcome):
            by_commit.setdefault(judged.commit.id, []).append(judged)
    if not by_commit:
        return push, []
    print_lines(map(warning_line, unknown_settings(repo)))
    pushed = [commit for update, _ in push.tips for commit in push.already_pushed(update)]
    waiting = [by_commit[commit] for commit in oldest_first(repo, list(by_commit), pushed)]
    while waiting and not stop_signal():
        under_each_ref = waiting.pop(0)
        if not all(runs.run(judged) or judged.only_warn for judged in under_each_ref):
            break
    push = push.with_notes(current_notes(repo))
    untested = {judged.commit for under_each_ref in waiting for judged in under_each_ref}
    return push, [j for j in push.judged if j.commit in untested and not j.admitted]


class _MissingRuns:
    """Runs each check at most once for each subject, or for each tree that its reads tell apart."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._started: set[tuple[str, str, str | None]] = set()  # tree, definition and name
        self._receipts: set[Receipt] = set()
        #: What is still to be said about the last runs. A refusal may have the same hints.
        self.closing_lines: list[Line] = []

    def run(self, judged: PushedCommit) -> bool:
        """Run what one commit lacks, and return whether all of that passed."""
        verdict, checks = judged.outcome, []
        assert isinstance(verdict, Verdict)
        now = judge_commit(self._repo, judged.commit) if self._receipts else verdict
        for check in runnable_checks(self._repo, verdict):
            key = (verdict.tree, check.definition, check.name)
            own_runs = (r for r in now.records_of(check) if r.check == check.name)
            if key not in self._started and self._receipts.isdisjoint(own_runs):
                self._started.add(key)
                checks.append(check)
        for_copy = [check for check in checks if needs_a_copy(verdict, check)]
        in_copy = {one.name for check in for_copy for one in (check, *check.needed_tables)}
        in_worktree = [check for check in checks if check.name not in in_copy]
        results: dict[str | None, Result] = {}
        if in_worktree and self._worktree_holds(judged.commit):
            # An edit or a leftover file can move the later checks to another tree.
            results = {
                result.job.check.name: result.receipt.result
                for result in self._run_checks(judged, in_worktree, in_a_copy=False).results
                if result.job.subject == verdict.subject_of(result.job.check.name)
            }
        passed = all(result == Result.PASS for result in results.values())
        rest = [c for c in checks if c.name not in results and (passed or c not in in_worktree)]
        if rest and not stop_signal():
            return self._run_checks(judged, rest, in_a_copy=True).passed and passed
        return passed

    def _worktree_holds(self, commit: Commit) -> bool:
        """Return whether the worktree has exactly the commit's files, apart from ignored ones."""
        with suppress(EvidenceError), open_worktree(self._repo, only_to_judge=True) as worktree:
            return worktree.snapshot.tree == commit.tree and not worktree.snapshot.absent_count
        return False

    def _run_checks(
        self, judged: PushedCommit, checks: Sequence[Check], in_a_copy: bool
    ) -> RunSummary:
        repo, request = self._repo, RunRequest([str(check.name) for check in checks])
        options = run_options_for(repo, None, None)._replace(chose_copy=in_a_copy)
        print_lines([*self.closing_lines, push_text.testing_line(judged, in_a_copy)])
        self.closing_lines = []
        # Standard output is git's, and an editor may be reading its --porcelain there.
        with closing(LiveReporter(keep_stdout_free=True)) as reporter:
            if in_a_copy:
                summary = CommitRuns(repo, request, options, reporter).run_commits([judged.commit])
            else:
                with WorktreeRuns(repo, request, options, reporter) as runs:
                    summary = runs.run()
        receipts = [result.receipt for result in summary.results]
        self._receipts.update(receipts)
        set_aside = [str(r.check) for r in receipts if r.is_set_aside and r.has_failed]
        print_lines(push_text.set_aside_lines(set_aside))
        self.closing_lines = run_text.closing_lines(repo, summary)
        return summary
