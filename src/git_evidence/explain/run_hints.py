"""The commands that lead from a refusal to an admission."""

import os
from collections.abc import Mapping, Sequence
from shlex import join

from git_evidence.explain.stale import StaleReceipt
from git_evidence.gate.decision import Verdict
from git_evidence.git.excludes import command_to_ignore, exclude_file, ignore_rules, tool_folder
from git_evidence.git.objects import Commit
from git_evidence.git.repository import FileChange, Repository
from git_evidence.git.tracked import is_tracked
from git_evidence.model.policy import POLICY_FILE, Policy, has_intact_spec
from git_evidence.model.records import Record
from git_evidence.model.verdict import CheckVerdict

LARGE_INDEX = 2 << 20  # bytes, or some 20,000 files: past it, `git status` outweighs the hook

PATHS_IN_A_HINT = 8
REASON = "--reason 'why it is safe'"
MARKS = ("assume-unchanged", "skip-worktree")


class RunHints:
    """People and agents type what a hint says, and anyone can write a note. So a hint repeats
    a receipt's command only if that receipt is among `own`, the runs made in this repository.
    """

    def __init__(
        self,
        repo: Repository,
        verdict: Verdict,
        stale: Mapping[str | None, StaleReceipt],
        own: Sequence[Record],
        then: str = "",
    ) -> None:
        """`then` is a command that must follow a run, and can be given a commit."""
        self._repo = repo
        self._refusing = [check for check in verdict.checks if check.refuses]
        self._verdict = verdict
        self._stale = stale
        self._own = own
        self._then = f" && {then}" if then else ""

    def for_worktree(self) -> list[str]:
        commit = self._verdict.commit
        if not (failure := self._clean_failure()):
            return self._run_or_waive(self._run())
        if commit and commit.tree == self._verdict.tree:
            return self._run_or_waive(self._run(commit))
        replay = ["git", "evidence", "replay", failure.short_id, *self._place(self._refusing)]
        return self._run_or_waive(join(replay) + self._then)

    def for_commit(self, commit: Commit) -> list[str]:
        head = self._repo.head()
        if head is None or head.tree != commit.tree:
            hints = self._run_or_waive(self._run(commit), ["--commit", commit.id[:12]])
            return hints + self._without_a_copy(f"git switch --detach {commit.id[:12]}")
        ran_a_check = any(receipt.check for receipt in self._own[:1])
        if ran_a_check and not self._verdict.policy.checks and self._repo.id_on_disk(POLICY_FILE):
            add = f"git add -- {self._paths([POLICY_FILE])} && git commit"
            return [f"the policy is not in this commit: {add}"]
        if self._clean_failure():
            return self._run_or_waive(self._run(commit)) + self._without_a_copy("")
        for check in self._refusing:
            if check.name in self._stale and (hints := self._mend(self._stale[check.name], commit)):
                return hints
        on_disk = is_on_disk(self._repo, commit, self._verdict.policy, self._own)
        if on_disk is False:
            return self._run_or_waive(self._run(commit)) + self._without_a_copy("git stash -u")
        unsure = [] if on_disk else [f"or, if the worktree has changes: {self._run(commit)}"]
        return self._run_or_waive(self._run()) + unsure

    def _without_a_copy(self, first: str) -> list[str]:
        """A check with no `setup` may fail in a clean copy, and that failure would stand."""
        prepared = {check.name for check in self._verdict.policy.checks if check.setup}
        if all(check.name in prepared or check.state == "flaky" for check in self._refusing):
            return []
        if not self._clean_failure():
            return [f"or, if it needs ignored files: {first} && {self._run()}"]
        return [f"if it failed for want of ignored files, give it a `setup` in {POLICY_FILE}"]

    def _clean_failure(self) -> Record | None:
        """No run in the worktree undoes one."""
        standing = (f for check in self._refusing if check.state == "fail" for f in check.failures)
        return next((failure for failure in standing if failure.clean_copy), None)

    def _run_or_waive(self, run: str, waive_options: Sequence[str] = ()) -> list[str]:
        hints = []
        if any(check.state == "void" for check in self._refusing):
            run = f"commit what the check changed, or untrack and ignore it, then: {run}"
        if any(check.state != "flaky" for check in self._refusing):
            hints.append(run)
        if stuck := [check for check in self._refusing if self._may_need_a_waiver(check)]:
            names = [check.name for check in stuck if check.name]
            waive = f"{join(['git', 'evidence', 'waive', *names, *waive_options])} {REASON}"
            hints.append(f"or, on the record: {waive}" if hints else waive)
        return hints

    def _may_need_a_waiver(self, check: CheckVerdict) -> bool:
        """No run clears a flaky check; a mistyped ad-hoc command will never pass; a run here may
        be of the wrong host class for a failure from elsewhere; and a check may be unfit for a
        clean copy. And someone has seen cause for a waiver, where one is there and does not count.
        """
        out_of_reach = any(
            failure not in self._own or failure.clean_copy for failure in check.failures
        )
        if any(record.kind == "waiver" for record in check.untrusted):
            return True
        return check.state == "flaky" or out_of_reach or bool(check.failures and not check.name)

    def _mend(self, stale: StaleReceipt, commit: Commit) -> list[str]:
        """For when the commit and the worktree differ, so that running again would not help."""
        receipt, changes, run = stale.receipt, stale.changes or [], self._run()
        if committed := [c.path for c in changes if c.old is None and c.path in receipt.artifacts]:
            untrack = f"git rm --cached -- {self._paths(committed)} && git commit"
            return [
                f"take the check's own output out of the tree: {untrack}",
                f"or, if it belongs there and comes out the same each time: {run}",
            ]
        if not (self._repo.has_worktree and (suspects := _uncommitted(receipt, changes))):
            return []
        if rules := ignore_rules(c.path for c in suspects if self._is_clutter(c)):
            ignore = command_to_ignore(self._repo, rules, self._from_here(exclude_file(self._repo)))
            return [f"ignore what belongs in no commit, here or in .gitignore: {ignore} && {run}"]
        alone = f"test the commit alone, in a clean copy: {self._run(commit)}"
        if submodules := [change.path for change in suspects if change.submodule]:
            return [
                f"commit or undo the changes to {self._paths(submodules)}, then: {run}",
                f"or {alone}",
            ]
        on_disk = {change: self._repo.id_on_disk(change.path) for change in suspects}
        if all(found == c.new != c.old for c, found in on_disk.items()):
            return []
        hidden = self._paths(receipt.strings("hidden_paths"))
        unmark = "".join(f"git update-index --no-{m} -- {hidden} && " for m in MARKS if hidden)
        if receipt.result != "pass" or any(found != c.old for c, found in on_disk.items()):
            return [alone, *self._without_a_copy(f"{unmark}git stash -u")]
        nameable = changes == suspects and all(c.old and c.path.isprintable() for c in changes)
        add = (
            f"git add -- {self._paths([c.path for c in changes])}" if nameable else "git add --all"
        )
        return [f"commit what was tested: {unmark}{add} && git commit", f"or {alone}"]

    def _is_clutter(self, change: FileChange) -> bool:
        """Whether it is a stray repository, or a file that some run left, and is still there."""
        if change.new or not os.path.lexists(os.path.join(self._repo.root, change.path)):
            return False
        left = any(change.path in receipt.strings("created_paths") for receipt in self._own)
        stray = change.submodule and not is_tracked(self._repo, change.path)
        return left or stray or bool(tool_folder(change.path))

    def _run(self, commit: Commit | None = None) -> str:
        """In the worktree, or in a clean copy of this commit."""
        runnable = [check for check in self._refusing if check.state != "flaky"]
        at = ["--commit", commit.id[:12]] if commit else []
        then = " ".join([self._then, *at[1:]]) if self._then else ""
        if names := [check.name for check in runnable if check.name]:
            force = ["--force"] if any(check.untrusted for check in runnable) else []
            return (
                join(["git", "evidence", "run", *at, *force, *self._place(runnable), *names]) + then
            )
        failed = [check for check in runnable if check.failures]
        return " && ".join(self._run_again(c, at) for c in failed[:3] or runnable[-1:]) + then

    def _place(self, checks: list[CheckVerdict]) -> list[str]:
        """The options that repeat the host and the class under which a check failed for us."""
        for failure in (f for check in checks for f in check.failures if f in self._own):
            alias, host_class = failure.text("host", "alias"), failure.text("host", "class")
            if alias or host_class != "laptop":
                return [*(["--host", alias] if alias else []), "--host-class", host_class]
        return []

    def _run_again(self, check: CheckVerdict, at: list[str]) -> str:
        """The command line that has the same definition as an ad-hoc receipt."""
        receipt = self._stale[None].receipt if None in self._stale else check.record
        if receipt is None or receipt not in self._own or not _can_be_repeated(receipt):
            return f"{join(['git', 'evidence', 'run', *at])} -- <your test command>"
        there = self._from_here(receipt.text("spec", "dir") or ".")
        words = ["git", *(["-C", there] if there != "." else []), "evidence", "run"]
        words += [*at, *self._place([check])]
        for key, option in (("junit", "--junit"), ("outputs", "--output")):
            words += [word for path in receipt.strings("spec", key) for word in (option, path)]
        return join([*words, "--", *receipt.strings("spec", "run")])

    def _paths(self, paths: list[str]) -> str:
        return join(map(self._from_here, paths[:PATHS_IN_A_HINT]))

    def _from_here(self, path: str) -> str:
        """A path as the user must type it. A hook starts at the root; GIT_PREFIX leads back."""
        if not self._repo.has_worktree:
            return path
        here = os.path.join(os.getcwd(), os.environ.get("GIT_PREFIX", ""))
        return os.path.relpath(os.path.join(self._repo.root, path), here)


def _can_be_repeated(receipt: Record) -> bool:
    """Not if it never started, or if a secret or a path was taken out of its command."""
    return has_intact_spec(receipt) and receipt.result != "unfinished"


def _uncommitted(receipt: Record, changes: list[FileChange]) -> list[FileChange]:
    """A few of the differences that were not committed when the check ran."""
    listed = receipt.strings("dirty_paths")
    all_listed = len(listed) == receipt.number("dirty_count") and receipt.get("commit")
    found = [change for change in changes if change.path in listed]
    return (found or ([] if all_listed else changes))[:PATHS_IN_A_HINT]


def is_on_disk(
    repo: Repository, commit: Commit, policy: Policy, recent: Sequence[Record]
) -> bool | None:
    """None if it would take too long to tell. Reports and outputs do not count."""
    head = repo.head()
    if not (repo.has_worktree and head and head.tree == commit.tree):
        return False
    if os.path.exists(repo.index) and os.path.getsize(repo.index) > LARGE_INDEX:
        return None
    entries = repo.status()
    untracked = [entry[3:] for entry in entries if entry.startswith("??")]
    if len(untracked) < len(entries) or not untracked:
        return not entries
    from git_evidence.runner.products import products_among

    products = products_among(repo.root, policy.products, untracked)
    return products.union(*(receipt.artifacts for receipt in recent[:1])) >= set(untracked)
