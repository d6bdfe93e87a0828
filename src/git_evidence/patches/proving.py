"""Runs the changed tests on the base's code, and then on the present tree."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.explain.weakened import stored_test_cases
from git_evidence.git.compose import tree_with_paths_from
from git_evidence.git.history import merge_bases
from git_evidence.git.objects import Commit
from git_evidence.git.repository import FileChange, Repository
from git_evidence.ledger.attribution import checks_about
from git_evidence.model.cases import CaseResult
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.pathspec import parse_pathspec, selects
from git_evidence.model.phrases import MANY_CHECKS, join_truncated
from git_evidence.model.policy import POLICY_FILE, Check, Policy
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.patches.experiment import Experiments
from git_evidence.patches.proof_rules import FixedTests, find_fixed_tests, is_test_file
from git_evidence.patches.rewritten import Rewritten, find_rewritten, new_scripts
from git_evidence.system.signals import stop_signal


class Proof(NamedTuple):
    """The two runs of `prove`, and what they show."""

    base: Commit
    check: Check
    files: list[str]  # the changed test files
    red: Receipt  # the run on the base's code, with those files
    green: Receipt  # the run on the present tree
    fixed: FixedTests | None  # None if the present tree left no report
    rewritten: Rewritten

    @property
    def tests(self) -> list[str]:
        """The names of the tests that went from failing to passing."""
        return [*self.fixed.failed, *self.fixed.not_loaded] if self.fixed else []

    @property
    def is_decided(self) -> bool:
        """Whether both runs finished, and the red run got far enough to judge the tests."""
        not_run = self.fixed and self.fixed.not_run and not self.tests
        stopped_early = not_run and self._is_red_then_green
        return self.red.is_finished and self.green.is_finished and not stopped_early

    @property
    def proven(self) -> bool:
        return self._is_red_then_green and (self.fixed is None or bool(self.tests))

    @property
    def _is_red_then_green(self) -> bool:
        return self.red.result == Result.FAIL and self.green.result == Result.PASS


def check_to_prove(policy: Policy, name: str | None) -> Check:
    """Return the named check, or by default the only check that runs tests."""
    if name is not None:
        return policy.check_named(name)
    if not policy.checks:
        raise EvidenceError(f"no {POLICY_FILE} here names a check", Hint(evidence("init")))
    matching = policy.checks if len(policy.checks) == 1 else checks_about("tests", policy)
    if len(matching) != 1:
        names = [str(check.name) for check in matching or policy.checks]
        shown = 3 if len(names) > MANY_CHECKS else MANY_CHECKS
        hint = Hint(advice=f"name one: {join_truncated(names, shown, '|')}")
        raise EvidenceError("it is not plain which check runs the tests", hint)
    return matching[0]


def prove(experiments: Experiments, check: Check, revision: str, tests: Sequence[str]) -> Proof:
    """Run the check without the change since `revision`, then with the change, and compare.

    `tests` are pathspecs for the test files. By default, test files are recognized by their names.
    """
    repo, worktree = experiments.repo, experiments.worktree
    base = repo.commit(revision)
    if worktree.commit:  # use the merge base: later commits on the base are not this change
        base = next(iter(merge_bases(repo, worktree.commit.id, base.id)), base)
    all_changes = repo.diff(base.tree, worktree.tree)
    changes = _changed_test_files(repo, all_changes, tests)
    if not any(change.new for change in changes):
        raise EvidenceError(
            f"no test file has changed since {base.id[:7]}, so there is nothing to prove",
            Hint(
                advice="write a test that fails without the change;"
                " or name the files with --tests PATHSPEC"
            ),
        )
    # Copy the new scripts that the command names, or the red run would fail before any test ran.
    scripts = new_scripts(check, all_changes)
    copied = scripts.union(change.path for change in changes)
    base_with_tests = tree_with_paths_from(repo, base.tree, worktree.tree, copied)
    red = green = experiments.run(check, base_with_tests)
    if base_with_tests != worktree.tree and not stop_signal():
        green = experiments.run(check, worktree.tree)
    files = [change.path for change in changes if change.new]
    rewritten = find_rewritten(experiments, check, base.tree, changes, green)
    if green is red or (after := stored_test_cases(repo, green)) is None:
        return Proof(base, check, files, red, green, None, rewritten)

    def run_base() -> list[CaseResult] | None:
        base_with_scripts = tree_with_paths_from(repo, base.tree, worktree.tree, scripts)
        receipt = experiments.run(check, base_with_scripts)
        is_complete = receipt.tests and not receipt.tests.suite_errors
        return (stored_test_cases(repo, receipt) or []) if is_complete else None

    before = stored_test_cases(repo, red) or []
    exited_by_itself = (red.reason or "").startswith(("exit code", "the report"))
    build_failed = exited_by_itself and (not before or bool(red.tests and red.tests.suite_errors))
    fixed = find_fixed_tests(before, after, files, build_failed, run_base)
    return Proof(base, check, files, red, green, fixed, rewritten)


def _changed_test_files(
    repo: Repository, changes: list[FileChange], tests: Sequence[str]
) -> list[FileChange]:
    if not tests:
        return [change for change in changes if is_test_file(change.path)]
    directory, pathspecs = os.path.relpath(os.getcwd(), repo.root), []
    for text in tests:
        try:
            pathspecs.append(parse_pathspec(text, directory))
        except ValueError as error:
            hint = Hint(advice="write it as --tests tests/")
            raise EvidenceError(f"--tests '{text}' {error}", hint) from None
    return [change for change in changes if selects(tuple(pathspecs), os.fsencode(change.path))]
