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
from git_evidence.model.policy import POLICY_FILE, Check, Policy
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.patches.experiment import Experiments
from git_evidence.patches.frozen_set import command_of
from git_evidence.patches.proof_rules import Turned, is_test_file, turned
from git_evidence.system.signals import stop_signal


class Proof(NamedTuple):
    base: Commit
    check: Check
    files: list[str]
    red: Receipt
    green: Receipt
    turned: Turned | None  # None if the present tree left no report

    @property
    def tests(self) -> list[str]:
        return [*self.turned.failed, *self.turned.not_loaded] if self.turned else []

    @property
    def is_decided(self) -> bool:
        unseen = self.turned and self.turned.unseen and not self.tests
        stopped_early = unseen and (self.red.result, self.green.result) == (
            Result.FAIL,
            Result.PASS,
        )
        return self.red.is_finished and self.green.is_finished and not stopped_early

    @property
    def proven(self) -> bool:
        flipped = (self.red.result, self.green.result) == (Result.FAIL, Result.PASS)
        return flipped and (self.turned is None or bool(self.tests))


def check_to_prove(policy: Policy, name: str | None) -> Check:
    if name is not None:
        return policy.one(name)
    if not policy.checks:
        raise EvidenceError(f"no {POLICY_FILE} here names a check", Hint(evidence("init")))
    fitting = policy.checks if len(policy.checks) == 1 else checks_about("tests", policy)
    if len(fitting) != 1:
        names = "|".join(str(check.name) for check in fitting or policy.checks)
        raise EvidenceError(
            "it is not plain which check runs the tests", Hint(advice=f"name one: {names}")
        )
    return fitting[0]


def prove(experiments: Experiments, check: Check, revision: str, tests: Sequence[str]) -> Proof:
    repo, now = experiments.repo, experiments.now
    base = repo.commit(revision)
    if now.commit:  # what the base gained since is no part of this change
        base = next(iter(merge_bases(repo, now.commit.id, base.id)), base)
    changes = _among(repo, since := repo.diff(base.tree, now.tree), tests)
    if not any(change.new for change in changes):
        raise EvidenceError(
            f"no test file has changed since {base.id[:7]}, so there is nothing to prove",
            Hint(
                advice="write a test that fails without the change; or name the files with --tests PATHSPEC"
            ),
        )
    # Without a new script that the command names, it would fail before any test ran.
    words = " ".join(command_of(check)).split()
    scripts = {change.path for change in since if not change.old} & set(check.from_root(words))
    mixed = tree_with_paths_from(repo, base.tree, now.tree, {*scripts, *(one.path for one in changes)})
    red = experiments.run(check, mixed)
    green = red if mixed == now.tree or stop_signal() else experiments.run(check, now.tree)
    files = [change.path for change in changes if change.new]
    if green is red or (after := stored_test_cases(repo, green)) is None:
        return Proof(base, check, files, red, green, None)

    def with_its_own_tests() -> list[CaseResult] | None:
        plain = experiments.run(check, tree_with_paths_from(repo, base.tree, now.tree, scripts))
        is_whole = plain.tests and not plain.tests.suite_errors
        return (stored_test_cases(repo, plain) or []) if is_whole else None

    before = stored_test_cases(repo, red) or []
    ended_itself = (red.reason or "").startswith(("exit code", "the report"))
    unbuilt = ended_itself and (not before or bool(red.tests and red.tests.suite_errors))
    found = turned(before, after, files, unbuilt, with_its_own_tests)
    return Proof(base, check, files, red, green, found)


def _among(repo: Repository, changes: list[FileChange], tests: Sequence[str]) -> list[FileChange]:
    if not tests:
        return [change for change in changes if is_test_file(change.path)]
    directory, pathspecs = os.path.relpath(os.getcwd(), repo.root), []
    for text in tests:
        try:
            pathspecs.append(parse_pathspec(text, directory))
        except ValueError as error:
            raise EvidenceError(
                f"--tests '{text}' {error}", Hint(advice="write it as --tests tests/")
            ) from None
    return [change for change in changes if selects(tuple(pathspecs), os.fsencode(change.path))]
