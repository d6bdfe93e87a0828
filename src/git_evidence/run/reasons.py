"""Says why a check has to run, and counts the runs for a policy with many checks."""

import threading

from git_evidence.explain.check_groups import has_many_checks
from git_evidence.explain.stale import StaleReceipt, find_stale
from git_evidence.gate.decision import judge
from git_evidence.gate.subjects import subject_of
from git_evidence.git.repository import Repository
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Check
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import PASSING, CheckState, CheckVerdict
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.planning import RunRequest
from git_evidence.run.reporter import Reporter
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.pending import current_notes

OTHER_TOOLS = "with other tools or packages"
CAUSES_SHOWN = 3

#: By a check's name: its verdict before anything ran on the tree, and its closest stale receipt.
_Findings = dict[str | None, tuple[CheckVerdict, StaleReceipt | None]]


class RunReasons:
    """The reasons for one command's runs. Threads may share it."""

    def __init__(self, request: RunRequest, options: RunOptions, reporter: Reporter) -> None:
        self.names_commits = False  # set where the command runs the checks of several
        self._request = request
        self._options = options
        self._reporter = reporter
        self._lock = threading.Lock()
        self._findings: dict[str, _Findings] = {}  # by tree
        self._started = self._expected = 0

    def expect(self, job_count: int) -> None:
        self._expected += job_count

    def announce(self, repo: Repository, job: Job, obstacle: str | None = None) -> str | None:
        """Say why the job is about to run, and return that reason.

        Only `run` tells every reason. Other commands do so for an `obstacle` or many checks.
        """
        is_one_of_many = has_many_checks(job.target.policy)
        if not (job.check.name and (self._request.explains or is_one_of_many or obstacle)):
            return None
        why = self.why(repo, job, obstacle)
        with self._lock:
            self._started += 1
            count = f"[{self._started}/{max(self._started, self._expected)}] "
        runs = "runs again" if why.startswith("it has passed") else "runs"
        commit = f"{job.target.commit.id[:7]} " if job.target.commit and self.names_commits else ""
        self._reporter.note(f"{count * is_one_of_many}{commit}{job.check.name} {runs}: {why}")
        return why

    def why(self, repo: Repository, job: Job, obstacle: str | None = None) -> str:
        """Return why the job has to run. `obstacle` is why a pass that it has will not do."""
        if not job.check.name:
            return "you asked for it"
        if obstacle:
            return f"it has passed, but {obstacle}"
        if job.is_implied:
            return "another check needs its files"
        if job.check.arguments:
            return "you gave it arguments"
        if self._options.fresh:
            return "--fresh starts from nothing"
        if self._options.host:
            return f"you asked for a run on {self._options.host}"
        if self._request.force:
            return "you asked for a new run"
        with self._lock:
            if job.target.tree not in self._findings:
                self._findings[job.target.tree] = self._examine(repo, job)
        if not (found := self._findings[job.target.tree].get(job.check.name)):
            return "you asked for it"  # an earlier check has changed the policy
        judged, stale = found
        return _stale_reason(stale) if stale else _state_reason(judged)

    def _examine(self, repo: Repository, job: Job) -> _Findings:
        """Judge all of the tree's checks that can be, which costs little more than one."""
        notes, target = current_notes(repo), job.target
        checks = [check for check in target.policy.checks if _has_subject(repo, check, target.tree)]
        verdict = judge(repo, notes, job.default_branch, target, only=checks, receipts_only=True)
        stale = find_stale(repo, notes, verdict, recent_receipts(repo, notes))
        return {judged.name: (judged, stale.get(judged.name)) for judged in verdict.checks}


def _has_subject(repo: Repository, check: Check, tree: str) -> bool:
    try:
        return bool(subject_of(repo, check, tree))
    except PolicyError:  # another check's inputs must not keep this one from running
        return False


def _stale_reason(stale: StaleReceipt) -> str:
    if stale.redefined:
        return "its definition has changed"
    if stale.has_same_inputs:
        run = "pass" if stale.receipt.result == Result.PASS else "run"
        causes = join_truncated(stale.read_causes, CAUSES_SHOWN, separator="; ")
        return f"its last {run} {causes}"
    if not stale.changed_inputs:
        return "it has run only on another tree"
    paths = [change.path for change in stale.changed_inputs]
    return f"{join_truncated(paths, CAUSES_SHOWN)} changed"


def _state_reason(judged: CheckVerdict) -> str:
    if judged.state in PASSING and judged.refuses:
        return "it is flaky"
    if judged.missing_witnesses:
        return f"it has passed, but still needs {judged.missing_witnesses[0]}"
    if judged.state in PASSING or judged.lacks_isolation:
        has_passed_in_copy = isinstance(judged.record, Receipt) and judged.record.ran_isolated
        return f"it has passed, but {OTHER_TOOLS if has_passed_in_copy else 'not in a copy'}"
    return {
        CheckState.FAIL: "it has failed",
        CheckState.VOID: "its last run was void",
        CheckState.UNFINISHED: "its last run did not finish",
        CheckState.UNTRUSTED: "no key that counts has signed its receipts",
    }.get(judged.state, "it has no earlier run")
