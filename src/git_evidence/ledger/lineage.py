"""Works out from the reflogs which commit each stretch of work ended up in. Nothing is read here.

Work goes into the next commit that is made in its worktree. That commit may then be amended,
rebased, squashed or cherry-picked, so it is followed until it is one of the wanted commits.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import heapify, heappop, heappush
from itertools import pairwise

from git_evidence.git.reflog import HeadMove

MAKES_COMMIT = re.compile(r"commit\b|.*\(continue\)$")
COPIES_COMMIT = re.compile(r"cherry-pick|commit \(cherry-pick\)|.*\((pick|edit|reword|continue)\)$")
REPLACES_HEAD = re.compile(r".*\((amend|reword|squash|fixup)\)$")


class Lineage:
    """Maps reflog entries and earlier commits to the oldest wanted commit that they led to."""

    def __init__(
        self,
        reflogs: Sequence[Sequence[HeadMove]],
        wanted: Sequence[str],
        outside: Mapping[str, Sequence[str]],
    ) -> None:
        """`wanted` is newest first.

        `outside` has the parents of each commit of the reflogs that no wanted commit reaches.
        """
        self._outside = outside
        self.moves = {move.id: move for moves in reflogs for move in moves}
        self._changes = {move.commit: move.change for move in self.moves.values()}
        parents_first = TopologicalSorter(outside).static_order()
        self._rank = {commit: -number for number, commit in enumerate(parents_first)}
        self._next_commit: dict[str, str] = {}  # by the id of an entry
        # What each commit was made from. A copy is made from a change, and that from its commits.
        self._sources: dict[str, set[str]] = {}
        for commit, change in self._changes.items():
            self._add_sources(change, [commit])
        for moves in reflogs:
            self._note_next_commits(moves)
            self._note_rewrites(moves)
        self._became: dict[str, str] = {}
        for commit in reversed(wanted):
            todo = [commit]
            while todo:
                if (source := todo.pop()) not in self._became:
                    self._became[source] = commit
                    todo += self._sources.get(source, ())

    def after_move(self, move: str) -> str | None:
        """Return the wanted commit that holds the work which was begun after a reflog entry."""
        return self.of_commit(self._next_commit.get(move, ""))

    def of_commit(self, commit: str) -> str | None:
        """Return the commit if it is wanted, or else the wanted commit that it became."""
        return self._became.get(commit)

    def _note_next_commits(self, moves: Sequence[HeadMove]) -> None:
        """A checkout of another commit suspends the work, as with a stash, until HEAD is back."""
        head, current = "", list[str]()
        suspended: dict[str, list[str]] = {}
        for move in moves:
            if move.action == "checkout":
                suspended[head] = current
                current = suspended.pop(move.commit, [])
            elif MAKES_COMMIT.match(move.action):
                self._next_commit |= dict.fromkeys(current, move.commit)
                current = []
            current.append(move.id)
            head = move.commit

    def _note_rewrites(self, moves: Sequence[HeadMove]) -> None:
        undone: dict[str, set[str]] = {}  # by change: what a reset or a rebase took off the branch
        for before, move in pairwise(moves):
            if COPIES_COMMIT.match(move.action):
                self._sources.setdefault(move.commit, set()).add(move.change)
                undone.pop(move.change, None)
            if REPLACES_HEAD.match(move.action):
                self._add_sources(move.commit, [before.commit])
            if move.action.endswith("(start)") or move.action == "reset":
                left = self._left_behind([before.commit], move.commit)
                if move.action != "reset" or any(move.commit in self._outside[c] for c in left):
                    for commit in left:
                        undone.setdefault(self._changes.get(commit, ""), set()).add(commit)
            elif move.action.endswith("(finish)") or move.action == "commit":
                commits = set[str]().union(*undone.values())
                self._add_sources(move.commit, commits & self._left_behind(commits, move.commit))
                undone = {}
            elif move.action.endswith("(abort)") or move.action == "checkout":
                undone = {}

    def _add_sources(self, result: str, commits: Iterable[str]) -> None:
        self._sources.setdefault(result, set()).update(c for c in commits if c in self._outside)

    def _left_behind(self, old: Collection[str], new: str) -> set[str]:
        """Return the commits outside the wanted history that `old` reach and `new` does not.

        Children come before their parents, so the walk can end where the two sides have met.
        """
        left: set[str] = set()
        pending = {commit for commit in old if commit in self._outside} - {new}
        seen = pending | ({new} if new in self._outside else set())
        queue = [(self._rank[commit], commit) for commit in seen]
        heapify(queue)
        while pending:
            _, commit = heappop(queue)
            parents = {parent for parent in self._outside[commit] if parent in self._outside}
            if commit in pending:
                left.add(commit)
                pending.remove(commit)
                pending |= parents - seen
            else:
                pending -= parents
            for parent in parents - seen:
                seen.add(parent)
                heappush(queue, (self._rank[parent], parent))
        return left
