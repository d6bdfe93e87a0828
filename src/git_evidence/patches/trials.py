"""Tries a patch against a frozen set, and records the trial however it ends."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from git_evidence.explain.weakened import weakened_since
from git_evidence.gate.reads import reuse_rules
from git_evidence.gate.subjects import Target, subject_of
from git_evidence.gate.worktree import worktree_target
from git_evidence.git.command import GitError
from git_evidence.git.patch import apply_to_worktree
from git_evidence.git.repository import Repository
from git_evidence.ledger.model_input import InputRecorder
from git_evidence.model.cases import WeakenedTests
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result, TrialStage, TrialState
from git_evidence.model.records import MAX_RECORDED_PATHS, Receipt, Trial
from git_evidence.model.verdict import records_of
from git_evidence.patches.applying import TrialRefusal, patched_tree
from git_evidence.patches.drift import describe_drift, drift_in_snapshot, stored_tree
from git_evidence.patches.experiment import Experiments, failed_run_hint, is_of_a_need
from git_evidence.patches.frozen_set import FrozenSet
from git_evidence.patches.links import tree_of_frozen_files
from git_evidence.patches.proof_rules import is_test_file
from git_evidence.patches.rewritten import Rewritten, find_rewritten
from git_evidence.store.lookup import records_with_prefix
from git_evidence.store.pending import current_notes
from git_evidence.system.signals import stop_signal

MAX_REASON_LENGTH = 2000  # characters


class TrialResult(NamedTuple):
    record: Trial
    receipts: list[Receipt]
    paths: list[str]  # the files that the patch changes
    refusal: TrialRefusal | None
    not_applied: TrialRefusal | None  # why a candidate could not be written to the worktree
    weakened: WeakenedTests | None
    rewritten: Rewritten
    left_out: list[str]  # files that were added after a whole snapshot was frozen


def unrecorded_frozen_set(repo: Repository, worktree: Target, check: Check) -> FrozenSet:
    """Return an unrecorded frozen set of the whole snapshot, for `try --check`.

    The original exit code is known only if the check has already run on this snapshot.
    """
    subject = subject_of(repo, check, worktree.tree)
    receipts = records_of(check, subject, current_notes(repo).on(subject).receipts)
    rules = reuse_rules(repo, check, worktree.tree)
    if not (
        finished := [r for r in receipts if r.is_finished and rules.counts_for(r, worktree.tree)]
    ):
        return FrozenSet(check, {}, tree=worktree.tree)
    return FrozenSet(check, {}, (), worktree.tree, finished[-1].exit_code, finished[-1].id)


class TrialRunner:
    """Tries one patch. Create a runner for each trial."""

    def __init__(self, experiments: Experiments, frozen: FrozenSet, patch: bytes) -> None:
        self._experiments = experiments
        self._repo = experiments.repo
        self._frozen = frozen
        self._patch = patch
        self._receipts: list[Receipt] = []
        self._base = self._tree = ""  # the trees before and after the patch, once they are known

    def run(self, hosts: Sequence[str], apply: bool) -> TrialResult:
        """Try the patch here and on each host, and record the trial.

        With `apply`, a patch that passes everywhere is also written to the worktree.
        """
        repo = self._repo
        refusal = not_applied = weakened = None
        try:
            self._patch_and_run(hosts)
        except TrialRefusal as error:
            refusal = error
        if applied := apply and not refusal and not stop_signal():
            not_applied = self._write_to_worktree()
        changes = repo.diff(self._base, self._tree or self._base)
        paths = [change.path for change in changes]
        record = self._store_record(refusal, paths, applied and not not_applied)
        if not refusal and self._original_receipt:
            weakened = weakened_since(repo, self._original_receipt, self._receipts[0])
        rewritten = Rewritten()
        if not refusal:
            to_tests = [change for change in changes if is_test_file(change.path)]
            check, run = self._frozen.check, self._receipts[0]
            rewritten = find_rewritten(self._experiments, check, self._base, to_tests, run)
        frozen_tree = stored_tree(repo, self._frozen)
        since = repo.diff(frozen_tree, self._experiments.worktree.tree) if frozen_tree else []
        left_out = [change.path for change in since if not change.old]
        return TrialResult(
            record, self._receipts, paths, refusal, not_applied, weakened, rewritten, left_out
        )

    def _store_record(self, refusal: TrialRefusal | None, paths: list[str], applied: bool) -> Trial:
        frozen, last = self._frozen, self._receipts[-1] if self._receipts else None
        artifacts = last.artifacts if last else {}
        logs = [artifacts[name] for name in ("stdout", "stderr") if name in artifacts]
        recorder = InputRecorder(self._repo, self._experiments.worktree, "patch", self._patch)
        record = Trial(
            reason=recorder.redact(refusal.message[:MAX_REASON_LENGTH]) if refusal else None,
            paths=recorder.redact(paths[:MAX_RECORDED_PATHS]),
            state=TrialState.REFUSED if refusal else TrialState.CANDIDATE,
            stage=refusal.stage if refusal else None,
            check=frozen.check.name,
            freeze=frozen.id,
            tree_sha256=frozen.tree_sha256 if frozen.files else None,
            patch_sha256=recorder.artifact.sha256,
            patched_tree=self._tree or None,
            original_exit_code=frozen.exit_code,
            exit_code=last.exit_code if last else None,
            runs=[receipt.id for receipt in self._receipts],
            applied=applied,
            artifact_list=[recorder.artifact, *logs],
            subject=recorder.subject,
            commit=recorder.commit,
            at=recorder.at,
        )
        return recorder.store(record)

    def _patch_and_run(self, hosts: Sequence[str]) -> None:
        """Go through the trial's stages, and raise TrialRefusal at the first that fails."""
        repo, frozen = self._repo, self._frozen
        self._refuse_drift(self._experiments.worktree)
        self._base = stored_tree(repo, frozen) or tree_of_frozen_files(repo, frozen.files)
        self._tree = patched_tree(repo, frozen, self._base, self._patch)
        for host in [None, *dict.fromkeys(hosts)]:
            self._receipts.append(receipt := self._run_check(self._tree, host))
            self._require_pass(receipt, host is not None)

    def _run_check(self, tree: str, host: str | None = None) -> Receipt:
        try:
            return self._experiments.run(self._frozen.check, tree, host)
        except EvidenceError as error:
            hint = error.hint or Hint(advice="try it again")
            raise TrialRefusal(TrialStage.RUN, error.message, hint) from None

    def _refuse_drift(self, worktree: Target) -> None:
        if drifted := drift_in_snapshot(self._repo, self._frozen, worktree.tree):
            message = f"the hash moved since the files were frozen: {describe_drift(drifted)}"
            advice = f"undo that; or run `{evidence('freeze')}` again, and ask for a new patch"
            raise TrialRefusal(TrialStage.DRIFT, message, Hint(advice=advice))

    def _require_pass(self, receipt: Receipt, is_remote: bool) -> None:
        """Raise TrialRefusal unless the run passed and really tested the patched copy."""
        if receipt.result != Result.PASS:
            how = "fails" if receipt.is_finished else "does not finish"
            where = f" on {receipt.host.name}" if is_remote else ""
            code = self._frozen.exit_code
            is_need = is_of_a_need(receipt, self._frozen.check)
            what = f"the needed check {receipt.check}" if is_need else "the command"
            before = "" if code is None or is_need else f" (exit code {code} before the patch)"
            why = f"{receipt.reason or ''}{before}"
            raise TrialRefusal(
                TrialStage.RUN,
                f"the patch applies, and {what} {how}{where}: {why}",
                failed_run_hint(receipt),
            )
        # A failure that turned into a pass shows that the copy's files were the ones tested.
        if not receipt.ran_isolated and self._original_in_a_copy().result != Result.FAIL:
            raise TrialRefusal(
                TrialStage.RUN,
                "the command passes, but may have tested the worktree in place of the patch"
                f" ({join_truncated(receipt.editable)})",
                Hint(
                    advice="give the check a `setup` that installs the copy"
                    " into an environment of its own"
                ),
            )

    def _original_in_a_copy(self) -> Receipt:
        """Return the receipt of a run in a copy without the patch, running the check if needed."""
        original = self._original_receipt
        return original if original and original.clean_copy else self._run_check(self._base)

    @cached_property
    def _original_receipt(self) -> Receipt | None:
        """The receipt of the run before the patch."""
        if not (wanted := self._frozen.receipt):
            return None
        worktree = self._experiments.worktree
        note = current_notes(self._repo).on(worktree.tree, worktree.commit and worktree.commit.id)
        nearby = [receipt for receipt in note.receipts if receipt.id == wanted]
        records = nearby or records_with_prefix(self._repo, wanted)
        return next((record for record in records if isinstance(record, Receipt)), None)

    def _write_to_worktree(self) -> TrialRefusal | None:
        """Apply the patch to the worktree, and return the refusal if that fails.

        Drift is checked again, since the files may have been edited while the command ran.
        """
        try:
            self._refuse_drift(worktree_target(self._repo))
            apply_to_worktree(self._repo, self._base, self._tree)
        except TrialRefusal as error:
            return error
        except GitError as error:
            hint = Hint(advice="mend that, and try it again")
            return TrialRefusal(TrialStage.APPLY, error.message, hint)
        return None
