"""The commands that lead from a refusal to an admission."""

import os
from collections.abc import Collection, Mapping
from shlex import join, quote

from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.record import Record
from git_evidence.model.verdict import CheckVerdict
from git_evidence.operations.gate import Verdict
from git_evidence.operations.stale import Stale

PATHS_IN_A_HINT = 8
REASON = "--reason 'why it is safe'"
MARKS = ("assume-unchanged", "skip-worktree")


class Hints:
    """People and agents type what a hint says, and anyone can write a note. So a hint repeats
    a receipt's command only if that receipt is among `own`, the runs made in this repository.
    """

    def __init__(
        self,
        repo: Repository,
        verdict: Verdict,
        stale: Mapping[str | None, Stale],
        own: Collection[Record],
    ) -> None:
        self._repo = repo
        self._refusing = [check for check in verdict.checks if check.refuses]
        self._stale = stale
        self._own = own

    def for_worktree(self) -> list[str]:
        return self._run_or_waive("", [])

    def for_commit(self, commit: Commit, source: str) -> list[str]:
        head = self._repo.head()
        if head is None or head.tree != commit.tree:
            return self._run_or_waive(self._switch(commit, source), ["--commit", commit.id[:12]])
        for check in self._refusing:
            if check.name in self._stale and (hints := self._mend(self._stale[check.name])):
                return hints
        return self.for_worktree()

    def _run_or_waive(self, first: str, waive_options: list[str]) -> list[str]:
        hints = []
        if any(check.state == "void" for check in self._refusing):
            first = f"commit what the check changed, or untrack and ignore it, then: {first}"
        if any(check.state != "flaky" for check in self._refusing):
            hints.append(first + self._run())
        # No run clears a flaky check, and a mistyped ad-hoc command will never pass.
        stuck = [c for c in self._refusing if c.state == "flaky" or (c.failures and not c.name)]
        if stuck:
            names = [check.name for check in stuck if check.name]
            waive = f"{join(['git', 'evidence', 'waive', *names, *waive_options])} {REASON}"
            hints.append(f"or, on the record: {waive}" if hints else waive)
        return hints

    def _mend(self, stale: Stale) -> list[str]:
        """For when the commit and the worktree differ, so that running again would not help."""
        receipt, changes, run = stale.receipt, stale.changes or [], self._run()
        products = {entry["name"] for entry in receipt.tables("artifacts", "name")}
        if committed := [c.path for c in changes if c.old is None and c.path in products]:
            untrack = f"git rm --cached -- {self._paths(committed)} && git commit"
            return [
                f"take the check's own output out of the tree: {untrack}",
                f"or, if it belongs there and comes out the same each time: {run}",
            ]
        if not (receipt.get("dirty") and self._repo.has_worktree):
            return []
        if submodules := [change.path for change in changes if change.submodule]:
            return [f"commit or undo any changes to {self._paths(submodules)}, then: {run}"]
        uncommitted = set(receipt.strings("dirty_paths"))
        suspects = sorted(changes, key=lambda change: change.path not in uncommitted)
        if not any(self._repo.id_on_disk(c.path) == c.old for c in suspects[:PATHS_IN_A_HINT]):
            return []
        hidden = self._paths(receipt.strings("hidden_paths"))
        unmark = "".join(f"git update-index --no-{m} -- {hidden} && " for m in MARKS if hidden)
        alone = f"stash the rest, and test the commit alone: {unmark}git stash -u && {run}"
        if receipt.result != "pass":
            return [alone]
        few = len(changes) <= PATHS_IN_A_HINT
        add = f"git add -- {self._paths([c.path for c in changes])}" if few else "git add --all"
        return [f"commit what was tested: {unmark}{add} && git commit", f"or {alone}"]

    def _run(self) -> str:
        runnable = [check for check in self._refusing if check.state != "flaky"]
        if names := [check.name for check in runnable if check.name]:
            return join(["git", "evidence", "run", *names])
        failed = [check for check in runnable if check.failures]
        return " && ".join(map(self._run_again, failed[:3] or runnable[-1:]))

    def _run_again(self, check: CheckVerdict) -> str:
        """The command line that has the same definition as an ad-hoc receipt."""
        receipt = self._stale[None].receipt if None in self._stale else check.record
        if receipt is None or receipt not in self._own or receipt.result == "unfinished":
            return "git evidence run -- <your test command>"
        there = self._from_here(receipt.text("spec", "dir") or ".")
        words = ["git", *(["-C", there] if there != "." else []), "evidence", "run"]
        for key, option in (("junit", "--junit"), ("outputs", "--output")):
            words += [word for path in receipt.strings("spec", key) for word in (option, path)]
        return join([*words, "--", *receipt.strings("spec", "run")])

    def _switch(self, commit: Commit, source: str) -> str:
        branch = source.removeprefix("refs/heads/")
        if (
            branch.isprintable()
            and read_commit(self._repo.objects, f"refs/heads/{branch}") == commit
        ):
            return f"git switch {quote(branch)} && "
        return f"git switch --detach {commit.id[:12]} && "

    def _paths(self, paths: list[str]) -> str:
        return join(map(self._from_here, paths[:PATHS_IN_A_HINT]))

    def _from_here(self, path: str) -> str:
        """A path as the user must type it. A hook starts at the root; GIT_PREFIX leads back."""
        if not self._repo.has_worktree:
            return path
        here = os.path.join(os.getcwd(), os.environ.get("GIT_PREFIX", ""))
        return os.path.relpath(os.path.join(self._repo.root, path), here)
