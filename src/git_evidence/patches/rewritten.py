"""Finds the tests that fail on a change's code as the base has them, and that the change edits."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from git_evidence.explain.record_text import failure_cause
from git_evidence.explain.weakened import NAMES_SHOWN, stored_test_cases
from git_evidence.git.compose import tree_with_paths_from
from git_evidence.git.repository import FileChange
from git_evidence.model.cases import failing_names
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import join_truncated, pluralize, truncate
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.patches.experiment import Experiments
from git_evidence.patches.frozen_set import command_of
from git_evidence.patches.proof_rules import rewritten_names
from git_evidence.system.signals import stop_signal


class Rewritten(NamedTuple):
    """What the base's own tests show on the new code. The default is that they show nothing."""

    tests: Sequence[str] = ()
    files: Sequence[str] = ()  # the edited test files, if the run failed and named no test
    unknown_reason: str | None = None

    @property
    def json(self) -> list[str] | None:
        return None if self.unknown_reason else [*self.tests, *self.files]

    @property
    def warnings(self) -> list[str]:
        if self.unknown_reason:
            return [f"it cannot tell whether tests were rewritten: {self.unknown_reason}"]
        if not (names := self.json):
            return []
        count = pluralize(len(names), "test" if self.tests else "test file")
        listed = join_truncated([truncate(name, 200) for name in names], NAMES_SHOWN)
        return [f"{count} rewritten, whose old version fails on the new code: {listed}"]


def find_rewritten(
    experiments: Experiments, check: Check, base: str, changes: Sequence[FileChange], run: Receipt
) -> Rewritten:
    """Run the check on the tree of `run` with the test files of the tree `base`, and compare.

    `changes` are those to test files. Nothing runs unless one of these files was in `base`.
    """
    repo = experiments.repo
    edited = [change.path for change in changes if change.old]
    if not edited or stop_signal():
        return Rewritten()
    has_passed, after = run.result == Result.PASS, stored_test_cases(repo, run)
    if not (run.tree and (has_passed or after)):
        return Rewritten(unknown_reason="the change's own tests gave no results")
    paths = {change.path for change in changes} - new_scripts(check, changes)
    try:
        tree = tree_with_paths_from(repo, run.tree, base, paths)
        old = experiments.run_unrecorded(check, tree, "running the old tests on the new code")
    except EvidenceError as error:
        return Rewritten(unknown_reason=error.message)
    if not (old.has_failed or old.result == Result.PASS):
        return Rewritten(unknown_reason=f"the old tests did not finish: {failure_cause(old)}")
    before = stored_test_cases(repo, old) or []
    if failing := failing_names(before):
        return Rewritten(rewritten_names(failing, after or [], has_passed))
    # If the old tests all passed, the run failed for a rule such as a minimum of coverage.
    is_complete = before and old.tests and not old.tests.suite_errors
    return Rewritten(files=edited if has_passed and old.exit_code != 0 and not is_complete else ())


def new_scripts(check: Check, changes: Collection[FileChange]) -> set[str]:
    """Return the new files that the check's command names, without which no test would run."""
    words = " ".join(command_of(check)).split()
    return {change.path for change in changes if not change.old} & {*check.from_root(words)}
