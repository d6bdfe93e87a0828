"""Works out from the reflogs which commit each stretch of work ended up in. Nothing is read here.

Work goes into the next commit that is made in its worktree. That commit may then be amended,
rebased, squashed or cherry-picked, so it is followed until it is one of the wanted commits.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from git_evidence.git.reflog import HeadMove

MAKES_COMMIT = re.compile(r"commit\b|.*\(continue\)$")
COPIES_COMMIT = re.compile(r"cherry-pick|commit \(cherry-pick\)|.*\((pick|edit|reword|continue)\)$")
REPLACES_HEAD = re.compile(r".*\((amend|reword|squash|fixup)\)$")


class Lineage:
    """Maps reflog entries and earlier commits to the wanted commits that they led to."""

    def __init__(
        self,
        reflogs: Sequence[Sequence[HeadMove]],
        wanted: Collection[str],
        outside: Mapping[str, Sequence[str]],
    ) -> None:
        """`outside` has the parents of each commit of the reflogs that no wanted commit reaches."""
        self._wanted = wanted
        self._outside = outside
        self.moves = {move.id: move for moves in reflogs for move in moves}
        self._changes = {move.commit: move.change for move in self.moves.values()}
        self._next_commit: dict[str, str] = {}  # by the id of an entry
        self._successors: dict[str, set[str]] = {}
        self._originals: dict[str, list[str]] = {}  # by change
        for commit in outside.keys() & self._changes.keys():
            self._originals.setdefault(self._changes[commit], []).append(commit)
        for moves in reflogs:
            self._note_next_commits(moves)
            self._note_rewrites(moves)

    def after_move(self, move: str) -> set[str]:
        """Return the wanted commits that hold the work which was begun after a reflog entry."""
        return self.of_commit(self._next_commit.get(move, ""))

    def of_commit(self, commit: str) -> set[str]:
        """Return the commit if it is wanted, or else the wanted commits that it became."""
        seen, todo = set(), [commit]
        while todo:
            if (current := todo.pop()) not in seen:
                seen.add(current)
                todo += self._successors.get(current, ()) if current in self._outside else ()
        return {commit for commit in seen if commit in self._wanted}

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
        undone: set[str] = set()  # commits that a reset or a rebase took off the branch
        for before, move in pairwise(moves):
            if COPIES_COMMIT.match(move.action):
                originals = self._originals.get(move.change, [])
                self._add_successor(originals, move.commit)
                undone.difference_update(originals)
            if REPLACES_HEAD.match(move.action):
                self._add_successor([before.commit], move.commit)
            if move.action.endswith("(start)") or (
                move.action == "reset" and self._goes_back(before.commit, move.commit)
            ):
                undone |= self._left_behind(before.commit, move.commit)
            elif move.action.endswith("(finish)") or move.action == "commit":
                self._add_successor(undone - set(self._ancestors(move.commit)), move.commit)
                undone = set()
            elif move.action.endswith("(abort)") or move.action == "checkout":
                undone = set()

    def _add_successor(self, commits: Collection[str], successor: str) -> None:
        for commit in commits:
            self._successors.setdefault(commit, set()).add(successor)

    def _left_behind(self, old: str, new: str) -> set[str]:
        return set(self._ancestors(old)).difference(self._ancestors(new))

    def _goes_back(self, old: str, new: str) -> bool:
        return any(new in self._outside[commit] for commit in self._ancestors(old))

    def _ancestors(self, commit: str) -> Iterator[str]:
        """Yield the commit and its ancestors, as far as they are outside the wanted history."""
        seen, todo = set(), [commit]
        while todo:
            if (current := todo.pop()) in self._outside and current not in seen:
                seen.add(current)
                todo += self._outside[current]
                yield current
