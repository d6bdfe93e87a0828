"""Finds the runs that a reply is held to: those on its tree, or those of its patch's trial."""

from git_evidence.gate.decision import Verdict, judge
from git_evidence.gate.default_branch import NO_DEFAULT_BRANCH
from git_evidence.gate.policies import policy_of
from git_evidence.gate.signatures import signature_lookup
from git_evidence.gate.subjects import Target
from git_evidence.git.objects import has_tree, require_object
from git_evidence.git.repository import Repository
from git_evidence.ledger.rows import LedgerRow, TreeRuns, claims_in, patch_row, row_of
from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Check, Policy
from git_evidence.model.records import Receipt, Reply, Trial
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import judge_ad_hoc, judge_check
from git_evidence.store.notes import Notes


def runs_in(verdict: Verdict) -> TreeRuns:
    """Return the runs on a verdict's tree. The verdict must rest on receipts alone."""
    runs = list(filter(verdict.is_about_tree, verdict.note.receipts))
    return TreeRuns(verdict.checks, runs, verdict.trust)


class ReplyJudge:
    """Compares replies with runs on any tree, under the gate and signers of one verdict."""

    def __init__(self, repo: Repository, notes: Notes, verdict: Verdict) -> None:
        self._repo = repo
        self._notes = notes
        self._policy = verdict.policy
        self._runs = {verdict.tree: runs_in(verdict)}

    def rows(self, reply: Reply) -> list[LedgerRow]:
        """Return a row for each of the reply's claims."""
        if not (claims := claims_in(reply)):
            return []
        trials = self._trials_of(reply)
        tried = [trial for trial in trials if trial.runs]
        patched = reply.patched_tree or (tried[-1].patched_tree if tried else None)
        if not patched:
            return [row_of(claim, self._runs_on(reply.subject), reply) for claim in claims]
        ids = [run for trial in tried for run in trial.runs]
        in_trials = self._recorded_on(*(trial.patched_tree or "" for trial in tried))
        runs = sorted(
            (run for run in in_trials.runs if run.id in ids), key=lambda r: ids.index(r.id)
        )
        in_trials, on_tree = in_trials._replace(runs=runs), self._runs_on(patched)
        has_run = bool(self._runs_on(reply.subject).runs)
        return [patch_row(claim, reply, on_tree, in_trials, trials, has_run) for claim in claims]

    def _trials_of(self, reply: Reply) -> list[Trial]:
        """Return the trials of the reply's patch on the tree that it was made for, oldest first."""
        return [
            trial
            for trial in self._notes.on(reply.subject, reply.commit).of_kind(Trial)
            if (reply.patched_tree and trial.patched_tree == reply.patched_tree)
            or (trial.patch_sha256 == reply.sha256 and self._is_same_work(trial, reply))
        ]

    def _is_same_work(self, trial: Trial, reply: Reply) -> bool:
        """Return whether the reply was stamped on the trial's tree, before or after the patch.

        `try` leaves the reply's own file out of its tree, and `stamp` does not.
        """
        trees = [tree for tree in (trial.subject, trial.patched_tree) if tree]
        return reply.subject in trees or any(self._lacks_only(tree, reply) for tree in trees)

    def _lacks_only(self, tree: str, reply: Reply) -> bool:
        if not (self._repo.is_valid_id(tree) and self._repo.is_valid_id(reply.subject)):
            return False
        try:
            changes = self._repo.diff(tree, reply.subject)
            if len(changes) != 1 or changes[0].old or not (added := changes[0].new):
                return False
            return sha256_of(require_object(self._repo.objects, added).data) == reply.sha256
        except EvidenceError:  # one of the trees is gone
            return False

    def _runs_on(self, tree: str) -> TreeRuns:
        if tree not in self._runs:
            self._runs[tree] = self._judged(tree) or self._recorded_on(tree)
        return self._runs[tree]

    def _judged(self, tree: str) -> TreeRuns | None:
        """Ask the gate about a tree. Returns None if the tree is gone, or its policy is broken."""
        repo = self._repo
        try:
            if not (repo.is_valid_id(tree) and has_tree(repo.objects, tree)):
                return None
            policy = (policy_of(repo, tree) or Policy()).with_gate_of(self._policy)
            target = Target(None, tree, policy)
            return runs_in(judge(repo, self._notes, NO_DEFAULT_BRANCH, target, receipts_only=True))
        except EvidenceError:
            return None

    def _recorded_on(self, *trees: str) -> TreeRuns:
        """Judge the runs on these trees without reading the trees, each check by its name."""
        note = self._notes.on(*trees)
        heads = {reply.commit for reply in note.of_kind(Reply)}  # for checks with `inputs`
        note = self._notes.on(*trees, *heads)
        trust = Trust(self._policy.gate, signature_lookup(self._repo, self._policy, note.records))
        by_name: dict[str, list[Receipt]] = {}
        for run in (runs := [run for run in note.receipts if run.tree in trees]):
            by_name.setdefault(run.check or "", []).append(run)
        verdicts = judge_ad_hoc(trust, by_name.pop("", []))
        verdicts += [judge_check(Check(name, (), "."), trust, its) for name, its in by_name.items()]
        return TreeRuns(verdicts, runs, trust)
