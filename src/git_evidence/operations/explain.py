"""Adds to a verdict why it refuses, and what to type."""

import os
from shlex import join, quote
from typing import NamedTuple

from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Change, Repository
from git_evidence.model.record import Record
from git_evidence.model.verdict import CheckVerdict
from git_evidence.operations.gate import Verdict
from git_evidence.operations.stale import Stale, find_stale
from git_evidence.store.notes import Notes

PATHS_IN_A_HINT = 8
REASON = "--reason 'why it is safe'"


class Explained(NamedTuple):
    verdict: Verdict
    stale: dict[str | None, Stale]
    hints: list[str]
    of_worktree: bool


def explain_worktree(repo: Repository, notes: Notes, verdict: Verdict) -> Explained:
    verdict, stale = _with_stale(repo, notes, verdict)
    return Explained(verdict, stale, _hints(repo, verdict, None), of_worktree=True)


def explain_commit(repo: Repository, notes: Notes, verdict: Verdict, source: str) -> Explained:
    """`source` is how the user named the commit."""
    verdict, stale = _with_stale(repo, notes, verdict)
    commit, head = verdict.commit, repo.head()
    if verdict.admitted or commit is None:
        hints = []
    elif head is None or head.tree != commit.tree:
        hints = _hints(repo, verdict, commit, _switch_to(repo, commit, source))
    else:
        hints = _mend_the_commit(repo, verdict, stale) or _hints(repo, verdict, None)
    return Explained(verdict, stale, hints, of_worktree=False)


def _with_stale(
    repo: Repository, notes: Notes, verdict: Verdict
) -> tuple[Verdict, dict[str | None, Stale]]:
    stale = find_stale(repo, notes, verdict)
    checks = [c._replace(state="stale") if c.name in stale else c for c in verdict.checks]
    return verdict._replace(checks=checks), stale


def _hints(repo: Repository, verdict: Verdict, other: Commit | None, first: str = "") -> list[str]:
    """`other` is the commit if it is not the one checked out, and `first` checks it out."""
    refusing = [check for check in verdict.checks if check.refuses]
    hints = []
    if runnable := [check for check in refusing if check.state != "flaky"]:
        if any(check.state == "void" for check in runnable):
            first = f"commit what the check changed, or untrack and ignore it, then: {first}"
        hints.append(first + _run_command(repo, runnable))
    # No run clears a flaky check, and a mistyped ad-hoc command will never pass.
    if stuck := [c for c in refusing if c.state == "flaky" or (c.failures and c.name is None)]:
        names = [check.name for check in stuck if check.name]
        target = ["--commit", other.id[:12]] if other else []
        waive = f"{join(['git', 'evidence', 'waive', *names, *target])} {REASON}"
        hints.append(f"or, on the record: {waive}" if hints else waive)
    return hints


def _run_command(repo: Repository, checks: list[CheckVerdict]) -> str:
    if names := [check.name for check in checks if check.name]:
        return join(["git", "evidence", "run", *names])
    failed = [check.record for check in checks if check.record and check.failures]
    if not failed:
        return "git evidence run -- <your test command>"
    return " && ".join(_run_again(repo, receipt) for receipt in failed[:3])


def _run_again(repo: Repository, receipt: Record) -> str:
    """The command line that has the same definition as an ad-hoc receipt."""
    folder = receipt.text("spec", "dir") or "."
    there = _from_here(repo, folder)
    words = ["git", *(["-C", there] if there != "." else []), "evidence", "run"]
    for key, option in (("junit", "--junit"), ("outputs", "--output")):
        words += [word for path in receipt.strings("spec", key) for word in (option, path)]
    return join([*words, "--", *receipt.strings("spec", "run")])


def _switch_to(repo: Repository, commit: Commit, source: str) -> str:
    branch = source.removeprefix("refs/heads/")
    if "\n" not in branch and read_commit(repo.objects, f"refs/heads/{branch}") == commit:
        return f"git switch {quote(branch)} && "
    return f"git switch --detach {commit.id[:12]} && "


def _mend_the_commit(
    repo: Repository, verdict: Verdict, stale: dict[str | None, Stale]
) -> list[str]:
    """Hints for the cases in which running again here would change nothing."""
    refusing = [check for check in verdict.checks if check.refuses]
    run = _run_command(repo, refusing)
    for found in (stale[check.name] for check in refusing if check.name in stale):
        receipt, changes = found.receipt, found.changes or []
        products = {entry["name"] for entry in receipt.tables("artifacts", "name")}
        if committed := [c.path for c in changes if c.old is None and c.path in products]:
            untrack = (
                f"git rm --cached -- {_paths(repo, committed)} && git commit --amend --no-edit"
            )
            return [f"a check's own output was committed; take it out: {untrack}"]
        if not (receipt.get("dirty") and repo.has_worktree):
            continue
        if submodules := [c.path for c in changes if c.submodule]:
            return [f"commit or undo the changes to {_paths(repo, submodules)}, then: {run}"]
        if not any(_is_still_on_disk(repo, change) for change in changes[:PATHS_IN_A_HINT]):
            continue
        unmark = ""
        if hidden := _paths(repo, receipt.strings("hidden_paths")):
            marks = ("assume-unchanged", "skip-worktree")
            unmark = "".join(f"git update-index --no-{mark} -- {hidden} && " for mark in marks)
        few = len(changes) <= PATHS_IN_A_HINT
        add = f"git add -- {_paths(repo, [c.path for c in changes])}" if few else "git add --all"
        alone = f"stash the rest, and test the commit alone: {unmark}git stash -u && {run}"
        if receipt.result != "pass":
            return [alone]
        return [f"commit what was tested: {unmark}{add} && git commit", f"or {alone}"]
    return []


def _is_still_on_disk(repo: Repository, change: Change) -> bool:
    return repo.id_on_disk(change.path) == change.old


def _paths(repo: Repository, paths: list[str]) -> str:
    return join(_from_here(repo, path) for path in paths[:PATHS_IN_A_HINT])


def _from_here(repo: Repository, path: str) -> str:
    """A path as the user must type it. A hook starts at the root; GIT_PREFIX leads back."""
    if not repo.has_worktree:
        return path
    here = os.path.join(os.getcwd(), os.environ.get("GIT_PREFIX", ""))
    return os.path.relpath(os.path.join(repo.root, path), here)
