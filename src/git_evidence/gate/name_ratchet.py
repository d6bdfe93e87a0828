"""Applies `ratchet = "names"`: what ran at the base, or failed on the branch, must still run."""

from collections.abc import Container, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from git_evidence.gate.branch_failures import branch_of, failures_on
from git_evidence.gate.comparison_context import comparison_context
from git_evidence.gate.decision import EarlierReceipts, Verdict
from git_evidence.gate.policies import policy_of
from git_evidence.git.history import MAX_ANCESTORS
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.cases import CaseResult
from git_evidence.model.lost_tests import (
    Context,
    listed_failures,
    lists_every_failure,
    lost_failures,
    lost_tests,
    real_test_count,
)
from git_evidence.model.note import Note
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.ratchet import baseline_receipt, executed_tests, with_shortfall
from git_evidence.model.records import Receipt, Waiver
from git_evidence.model.verdict import (
    PASSING,
    CheckVerdict,
    RatchetShortfall,
    failures_in,
    passes_in,
    without_experiments,
)
from git_evidence.store.notes import Notes
from git_evidence.store.outcomes import read_tests

NO_TESTS_EXIT_CODES = (0, 5)  # with an empty report; the second is pytest's


class _Comparison(NamedTuple):
    """How a pass compares with the runs at one commit."""

    lost: Sequence[str] = ()
    missing_at: str | None = None  # the commit whose outcomes it would take to tell
    baseline: Receipt | None = None


class NameRatchet:
    """Compares the passes on one tree with the runs at its `bases` and on its branch."""

    def __init__(
        self,
        repo: Repository,
        notes: Notes,
        verdict: Verdict,
        earlier: EarlierReceipts,
        bases: Sequence[Commit],
        tip: Commit,
    ) -> None:
        self._repo = repo
        self._earlier = earlier
        self._bases = bases
        self._tree = verdict.tree
        self._commit = verdict.commit.id if verdict.commit else ""
        self._tests_of = cache(partial(read_tests, repo, notes))
        self._notes = notes
        self._tip = tip
        self._branch = branch_of(repo, verdict.commit, tip)
        self._passes: Sequence[Receipt] = ()  # those of the check that is being compared
        failures = failures_on(notes, self._branch)
        own = (failure.commit for failure in failures if not failure.is_on_base)
        self._failed = list(dict.fromkeys(c for c in own if c and c.tree != self._tree))
        #: The commits whose evidence another repository needs for the same verdict.
        self.compared: set[Commit] = set()
        self.waived_notes: list[Note] = []  # of the earlier commits whose waivers were applied

    def apply(
        self, judged: CheckVerdict, passes: Sequence[Receipt], waivers: Sequence[Waiver]
    ) -> CheckVerdict:
        """Turn a passing verdict into a failure, unless one pass is known to have lost no test."""
        if judged.state not in PASSING or judged.refuses:
            return judged
        if not (found := self._shortfall(judged, passes)):
            return judged
        if found[0].lost and not waivers and (waived := self._waived_on_branch(judged)):
            if not (rest := self._shortfall(judged, passes, waived.keys())):
                return with_shortfall(
                    judged, *found, [*filter(None, map(waived.get, found[0].lost))]
                )
            found = rest
        return with_shortfall(judged, *found, waivers)

    def _waived_on_branch(self, judged: CheckVerdict) -> dict[str, Waiver]:
        """Return the tests that were already lost at a waived commit of the branch."""
        waived: dict[str, Waiver] = {}
        for commit in reversed(self._branch.own):
            waivers = self._earlier.waivers_at(commit, judged)
            if not (waivers and (verdict := self._earlier.verdict_at(commit))):
                continue
            bases = branch_of(self._repo, commit, self._tip).bases
            then = NameRatchet(self._repo, self._notes, verdict, self._earlier, bases, self._tip)
            passes = passes_in(without_experiments(self._earlier.at(commit, judged)))
            if bases and (found := then._shortfall(judged, passes)):
                waived |= dict.fromkeys(found[0].lost, waivers[-1])
                self.compared |= {commit, *then.compared}
                self.waived_notes.append(verdict.note)
        return waived

    def _shortfall(
        self, judged: CheckVerdict, passes: Sequence[Receipt], waived: Container[str] = ()
    ) -> tuple[RatchetShortfall, Receipt] | None:
        """Return the fullest pass's shortfall and that pass, or None if any pass has none."""
        self._passes, found = passes, None
        for passed in sorted(passes, key=executed_tests):
            if not (shortfall := self._shortfall_of(judged, passed, waived)):
                return None
            found = shortfall, passed
        return found

    def _shortfall_of(
        self, judged: CheckVerdict, passed: Receipt, waived: Container[str]
    ) -> RatchetShortfall | None:
        bases = [base for base in self._bases if base.tree != self._tree]
        found = [self._since_base(judged, passed, base, {}) for base in bases]
        found += [self._since_failures(judged, passed, commit) for commit in self._failed]
        lost = list(
            dict.fromkeys(name for each in found for name in each.lost if name not in waived)
        )
        missing_at = next((each.missing_at for each in found if each.missing_at), None)
        if not (lost or missing_at):
            return None
        baseline = next((each.baseline for each in found if each.baseline), None)
        return RatchetShortfall(
            executed_tests(passed),
            executed_tests(baseline) if baseline else 0,
            self._bases[0].id,
            lost=lost,
            missing_at=None if lost else missing_at,
            is_from_other_host=any(
                each.lost and each.baseline and each.baseline.host.id != passed.host.id
                for each in found
            ),
        )

    def _since_base(
        self, judged: CheckVerdict, passed: Receipt, base: Commit, seen: dict[str, _Comparison]
    ) -> _Comparison:
        """Compare with the base. `seen` has the ancestors that were compared with in its place."""
        if not self._has_reports(base, judged.name):
            return _Comparison()
        self.compared.add(base)
        finished = [r for r in self._earlier.at(base, judged) if r.is_finished]
        listed = [receipt for receipt in finished if receipt.outcomes]
        found = self._since_runs(passed, base, listed) if listed else _Comparison()
        if found.lost or found.missing_at or any(map(_reached_tests, listed)):
            return found
        runs = without_experiments(finished)
        found = self._since_parents(judged, passed, base, seen)
        if found.missing_at and (len(runs) > 1 or any(map(_found_no_tests, runs))):
            # Another run would tell no more, so the commit before it stands in.
            if not base.parents:
                return _Comparison()
            parent = read_commit(self._repo.objects, base.parents[0])
            if parent and len(seen) <= 2 * MAX_ANCESTORS:
                return seen.get(parent.id) or self._since_base(judged, passed, parent, seen)
        return found

    def _since_runs(self, passed: Receipt, base: Commit, listed: Sequence[Receipt]) -> _Comparison:
        """Compare with the base's runs that have a list of outcomes."""
        listed = list(filter(_reached_tests, listed)) or listed
        baseline = baseline_receipt(passed, listed)
        if baseline and baseline.outcomes == passed.outcomes:
            return _Comparison(baseline=baseline)
        baseline = baseline_receipt(
            passed, list(filter(self._tests_of, passes_in(listed) or listed))
        )
        if not (baseline and (before := self._tests_of(baseline))):
            return _Comparison(missing_at=base.id)
        if (after := self._tests_of_pass(passed)) is None:
            return _Comparison(missing_at=self._commit)
        vanished, skipped, _ = lost_tests(before, after, self._context(baseline))
        return _Comparison([*vanished, *skipped], baseline=baseline)

    def _since_parents(
        self, judged: CheckVerdict, passed: Receipt, base: Commit, seen: dict[str, _Comparison]
    ) -> _Comparison:
        """Compare with a merge that nobody ran, as a forge makes, by way of its parents.

        It has no test that they all lack, and every test that they all have. Only a run of the
        merge can tell whether it kept one of the others.
        """
        unknown = seen[base.id] = _Comparison(missing_at=base.id)
        if len(base.parents) < 2 or len(seen) > 2 * MAX_ANCESTORS:
            return unknown
        for name in (name for name in base.parents if name not in seen):
            parent = read_commit(self._repo.objects, name)
            seen[name] = self._since_base(judged, passed, parent, seen) if parent else unknown
        first, *others = found = [seen[name] for name in base.parents]
        if not any(each.lost or each.missing_at for each in found):
            return first
        in_all = set(first.lost).intersection(*(each.lost for each in others))
        return first._replace(lost=sorted(in_all)) if in_all else unknown

    def _since_failures(self, judged: CheckVerdict, passed: Receipt, commit: Commit) -> _Comparison:
        runs = self._earlier.at(commit, judged)
        if not (failures := [f for f in failures_in(runs) if f.tests and f.tests.failing]):
            return _Comparison()
        self.compared.add(commit)
        # A new run of the commit stands in for one whose list was never published.
        needs_list = any(f.outcomes and not lists_every_failure(f) for f in failures)
        if needs_list and not any(map(self._tests_of, runs)):
            return _Comparison(missing_at=commit.id)
        if (after := self._tests_of_pass(passed)) is None:
            return _Comparison(missing_at=self._commit)
        found = (
            lost_failures(self._tests_of(f) or listed_failures(f), after, self._context(f))
            for f in failures
        )
        return _Comparison([name for lost in found for name in (*lost.vanished, *lost.skipped)])

    def _context(self, before: Receipt) -> Context:
        return comparison_context(self._repo, self._notes, before, self._passes)

    def _tests_of_pass(self, passed: Receipt) -> list[CaseResult] | None:
        return self._tests_of(passed) if passed.tests and passed.tests.tests else []

    def _has_reports(self, commit: Commit, name: str | None) -> bool:
        """Return whether the commit has this check, with `junit`, so that a run lists tests."""
        with suppress(PolicyError):
            policy = policy_of(self._repo, commit.tree)
            return bool(policy and any(c.name == name and c.junit for c in policy.checks))
        return False


def _reached_tests(run: Receipt) -> bool:
    """Return whether the run has more than errors and the runner's own entries."""
    if not (counts := run.tests):
        return False
    return bool(not run.has_failed or counts.passed or (counts.failed and real_test_count(run)))


def _found_no_tests(run: Receipt) -> bool:
    return bool(run.tests and not run.tests.tests) and run.exit_code in NO_TESTS_EXIT_CODES
