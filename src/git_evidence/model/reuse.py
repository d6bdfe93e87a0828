"""The rules for which records of a check with `inputs` count for a tree that has their subject."""

from collections.abc import Callable, Sequence

from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Reads, Result
from git_evidence.model.records import CheckRecord, Receipt, Waiver
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import (
    failures_in,
    passes_in,
    standing_failures,
    without_experiments,
)

MAX_READ_PATHS = 1000  # in one receipt

#: Tells whether a tree has the files and names that a run read. None if the tree is not here.
ReadsTest = Callable[[Reads, str], bool | None]


def was_observed(receipt: Receipt) -> bool:
    return bool(receipt.reads and not receipt.reads.unobserved)


def had_same_files(first: Receipt, second: Receipt) -> bool:
    """Return whether two runs on one subject differed in no file that either is known to need."""
    if first.tree == second.tree or not (was_observed(first) or was_observed(second)):
        return True
    return _agree_on_reads(first, second)


def _agree_on_reads(first: Receipt, second: Receipt) -> bool:
    """Return whether the receipts alone show that a pass counts for the tree of a failure.

    That tree may be a snapshot that no other clone has, so the later run notes it.
    """
    is_noted = first.id in second.contradicts or second.id in first.contradicts
    return is_noted or bool(first.reads and first.reads.digest and first.reads == second.reads)


class ReuseRules:
    """The rules for one check. All records that it is given have one subject and definition."""

    def __init__(self, check: Check, has_same_reads: ReadsTest) -> None:
        self._check = check
        self._has_same_reads = has_same_reads

    def counts_for(self, receipt: Receipt, tree: str | None) -> bool:
        """Return whether what the run read lets it count for the tree.

        A receipt without `reads` is from an earlier release, and counts for its whole subject.
        """
        if "reads" not in receipt.json or receipt.tree == tree:
            return True
        reads = receipt.reads or Reads()
        if reads.digest:
            return bool(tree and self._has_same_reads(reads, tree))
        if reads.whole_tree:
            return False
        if reads.unobserved:
            # A pass in the worktree admits no isolated check. It is kept, for a refusal to say so.
            is_worktree_pass = receipt.result == Result.PASS and not receipt.ran_isolated
            return is_worktree_pass or not self._check.isolate
        return receipt.result != Result.PASS  # damaged, or in a later release's form

    def out_of_scope(
        self, tree: str, records: Sequence[CheckRecord], trust: Trust
    ) -> dict[CheckRecord, Receipt | None]:
        """Return the records that do not count for the tree.

        A pass whose reads do match is mapped to the failure that has ended its reuse.
        """
        receipts = [record for record in records if isinstance(record, Receipt)]
        counting = {receipt for receipt in receipts if self.counts_for(receipt, tree)}
        left_out: dict[CheckRecord, Receipt | None] = dict.fromkeys({*receipts} - counting)
        if failures_in(receipts):
            trusted = [r for r in without_experiments(receipts) if not trust.objection(r)]
            left_out |= self._after_failures(tree, trusted, counting, trust)
        ids = {receipt.id for receipt in counting}
        for waiver in (record for record in records if isinstance(record, Waiver)):
            is_elsewhere = self._check.isolate and waiver.waived_tree not in (None, tree)
            if is_elsewhere and ids.isdisjoint(waiver.failures):
                left_out[waiver] = None
        return left_out

    def _after_failures(
        self, tree: str, trusted: list[Receipt], counting: set[Receipt], trust: Trust
    ) -> dict[CheckRecord, Receipt | None]:
        """Return the passes that a failure has disproved, and the failures that a pass has.

        A pass is disproved by a failure that stands on a tree for which the pass counted: the check
        may depend on something that was not seen. So if the failure's reads were observed, only a
        pass on that very tree lifts it there.

        A failure of another tree is disproved by a pass that supersedes it and does not count for
        that tree: the trees differ in what matters, so the check is not flaky.
        """
        disproved: dict[CheckRecord, Receipt | None] = {}
        passes = passes_in(trusted)
        for failure in failures_in(trusted):
            covering = [passed for passed in passes if self._covers(passed, failure)]
            lifting = [p for p in covering if p.tree == failure.tree or not was_observed(failure)]
            if standing_failures([failure, *lifting], trust):
                disproved |= {p: failure for p in covering if p.tree != tree and p in counting}
        here = [passed for passed in passes if passed in counting and passed not in disproved]
        for failure in (f for f in failures_in(trusted) if f.tree != tree and f in counting):
            is_superseded = not standing_failures([failure, *here], trust)
            if is_superseded and not any(self._covers(passed, failure) for passed in here):
                disproved[failure] = None
        return disproved

    def _covers(self, passed: Receipt, failure: Receipt) -> bool:
        """Return whether the pass counts for the failed tree."""
        return _agree_on_reads(passed, failure) or self.counts_for(passed, failure.tree)

    def contradicted_by(
        self, result: Result, reads: Reads, tree: str, earlier: Sequence[Receipt]
    ) -> list[str]:
        """Return the `contradicts` of a new run: what `_covers` would need a tree to find out."""
        others = [receipt for receipt in earlier if receipt.tree != tree]
        if result == Result.FAIL:
            observed = (p for p in passes_in(others) if p.reads and p.reads.digest)
            return [passed.id for passed in observed if self.counts_for(passed, tree)]
        contradicted = []
        for failure in failures_in(others) if result == Result.PASS and reads.digest else ():
            is_same = self._has_same_reads(reads, failure.tree) if failure.tree else None
            # Without the failed tree, only the failure's own reads can tell the two apart.
            if is_same or (is_same is None and self.counts_for(failure, tree)):
                contradicted.append(failure.id)
        return contradicted
