"""The reflogs are followed without walking the history once for each entry."""

from itertools import count

import pytest

from git_evidence.git.reflog import HeadMove
from git_evidence.ledger.lineage import Lineage


class CountedParents(dict):
    reads = 0

    def __getitem__(self, commit):
        self.reads += 1
        return super().__getitem__(commit)


@pytest.mark.parametrize("rewrite", ["reset", "rebase (start)"])
def test_the_history_is_read_a_few_times_however_often_it_was_rewritten(rewrite):
    parents, steps, ids = CountedParents(), [], map(str, count())
    for number in range(300):
        base, draft, final = f"final {number - 1}", f"draft {number}", f"final {number}"
        parents |= {draft: [base], final: [base]}
        steps += [(draft, "commit"), (base, rewrite), (final, "commit")]
    steps += [("final 298", rewrite), ("wanted", "commit")]
    moves = [HeadMove(next(ids), commit, action, f"1 {commit}") for commit, action in steps]
    lineage = Lineage([moves], ["wanted"], parents)
    assert [lineage.of_commit(name) for name in ("draft 299", "draft 298")] == ["wanted", None]
    assert parents.reads < 10 * len(parents)
