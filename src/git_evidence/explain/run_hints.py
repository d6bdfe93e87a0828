"""Hints for checks that a run here can fix: what to run, and what to commit or ignore first."""

import os
import shlex
from collections.abc import Mapping, Sequence

from git_evidence.explain.case_renames import case_rename_hints
from git_evidence.explain.stale import StaleReceipt
from git_evidence.gate.decision import Verdict
from git_evidence.git.excludes import command_to_ignore, exclude_file, ignore_rules, tool_folder
from git_evidence.git.objects import Commit
from git_evidence.git.repository import FileChange, Repository
from git_evidence.git.tracked import is_tracked
from git_evidence.model.hints import (
    YOUR_TEST_COMMAND,
    Hint,
    ShellCommand,
    abbreviated,
    chain,
    commit_option,
    evidence,
    git,
    run_command,
    sign_command,
    waive_command,
)
from git_evidence.model.policy import POLICY_FILE, Policy, has_intact_spec
from git_evidence.model.record_parts import HostClass, Result
from git_evidence.model.records import Receipt, Waiver
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.runner.products import products_among

LARGE_INDEX = 2 << 20  # bytes, about 20,000 files: beyond it `git status` is slower than the hook
MAX_PATHS_IN_A_HINT = 8
INDEX_FLAGS = ("assume-unchanged", "skip-worktree")  # either hides a file's edits from git
STASH = git("stash", "-u")


class RunHints:
    """Builds the hints for a verdict's refusing checks.

    People and agents type what a hint says, and anyone can write a note. So a hint repeats a
    receipt's command only if it is one of `local_receipts`, the runs made in this repository.
    With `then_sign`, each run is followed by `git evidence sign`.
    """

    def __init__(
        self,
        repo: Repository,
        verdict: Verdict,
        stale: Mapping[str | None, StaleReceipt],
        local_receipts: Sequence[Receipt],
        then_sign: bool,
    ) -> None:
        self._repo = repo
        self._refusing = [check for check in verdict.checks if check.refuses]
        self._verdict = verdict
        self._stale = stale
        self._local_receipts = local_receipts
        self._then_sign = then_sign

    def for_worktree(self) -> list[Hint]:
        """Return the hints for a verdict on the worktree's snapshot."""
        commit = self._verdict.commit
        if not (failure := self._clean_copy_failure()):
            return self._run_or_waive(self._run_command())
        if commit and commit.tree == self._verdict.tree:
            return self._run_or_waive(self._run_command(commit))
        replay = evidence("replay", failure.short_id, *self._host_options(self._refusing))
        return self._run_or_waive(replay.then(self._sign_command(None)))

    def for_commit(self, commit: Commit) -> list[Hint]:
        """Return the hints for a verdict on a commit, which the worktree may not match."""
        head, policy = self._repo.head(), self._verdict.policy
        in_a_copy = self._run_command(commit)
        if head is None or head.tree != commit.tree:
            switch = git("switch", "--detach", abbreviated(commit.id))
            return self._run_or_waive(in_a_copy, commit) + self._alternative_to_a_copy(switch)
        last_ran_a_check = any(receipt.check for receipt in self._local_receipts[:1])
        if last_ran_a_check and not policy.checks and self._repo.id_on_disk(POLICY_FILE):
            add = git("add", "--", *self._user_paths([POLICY_FILE]))
            return [Hint(add.then(git("commit")), "the policy is not in this commit")]
        if self._clean_copy_failure():
            return self._run_or_waive(in_a_copy) + self._alternative_to_a_copy(None)
        for stale in filter(None, (self._stale.get(check.name) for check in self._refusing)):
            if hints := self._for_uncommitted_changes(stale, commit):
                return hints
        is_clean = worktree_matches(self._repo, commit, policy, self._local_receipts)
        if is_clean is False:
            return self._run_or_waive(in_a_copy) + self._alternative_to_a_copy(STASH)
        if_unsure = [] if is_clean else [Hint(in_a_copy, "or, if the worktree has changes")]
        return self._run_or_waive(self._run_command()) + if_unsure

    def _alternative_to_a_copy(self, preparation: ShellCommand | None) -> list[Hint]:
        """Offer a run in the worktree, after `preparation` has made it match the commit.

        A check with no `setup` may fail in a clean copy, and that failure would stand.
        """
        has_setup = {check.name for check in self._verdict.policy.checks if check.setup}
        if all(c.name in has_setup or c.state == CheckState.FLAKY for c in self._refusing):
            return []
        if not self._clean_copy_failure():
            return [Hint(chain(preparation, self._run_command()), "or, if it needs ignored files")]
        advice = f"if it failed for want of ignored files, give it a `setup` in {POLICY_FILE}"
        return [Hint(advice=advice)]

    def _clean_copy_failure(self) -> Receipt | None:
        """Return a standing failure in a clean copy, which no run in the worktree supersedes."""
        failed = (check for check in self._refusing if check.state == CheckState.FAIL)
        return next((f for check in failed for f in check.failures if f.clean_copy), None)

    def _run_or_waive(self, run: ShellCommand, waive_at: Commit | None = None) -> list[Hint]:
        hints = []
        states = {check.state for check in self._refusing}
        if CheckState.VOID in states:
            hints.append(Hint(run, "commit what the check changed, or untrack and ignore it, then"))
        elif states != {CheckState.FLAKY}:
            hints.append(Hint(run))
        if names := [check.name for check in self._refusing if self._may_need_a_waiver(check)]:
            waive = waive_command(names, waive_at.id if waive_at else None)
            hints.append(Hint(waive, "or, on the record" if hints else "", needs_person=True))
        return hints

    def _may_need_a_waiver(self, check: CheckVerdict) -> bool:
        """Return whether a run here may be unable to clear the check."""
        return (
            check.state == CheckState.FLAKY  # no run clears it
            or bool(check.failures and not check.name)  # a mistyped ad-hoc command never passes
            # Another host class may have failed, or the check may not work in a clean copy.
            or any(f not in self._local_receipts or f.clean_copy for f in check.failures)
            # Someone already saw a reason to waive it.
            or any(isinstance(record, Waiver) for record in check.untrusted)
        )

    def _for_uncommitted_changes(self, stale: StaleReceipt, commit: Commit) -> list[Hint]:
        """Return hints for a run whose worktree differed from the commit, if it still does.

        Running the check again would not help there.
        """
        receipt, changes, run = stale.receipt, stale.changes or [], self._run_command()
        if outputs := [c.path for c in changes if c.old is None and c.path in receipt.artifacts]:
            untrack = git("rm", "--cached", "--", *self._user_paths(outputs)).then(git("commit"))
            return [
                Hint(untrack, "take the check's own output out of the tree"),
                Hint(run, "or, if it belongs there and comes out the same each time"),
            ]
        if not (self._repo.has_worktree and (uncommitted := _uncommitted(receipt, changes))):
            return []
        if renames := case_rename_hints(self._repo, changes, self._user_path, run):
            return renames
        if rules := ignore_rules(c.path for c in uncommitted if self._is_leftover(c)):
            ignore = command_to_ignore(self._repo, rules, self._user_path(exclude_file(self._repo)))
            advice = "ignore what belongs in no commit, here or in .gitignore"
            return [Hint(ignore.then(run), advice)]
        in_a_copy, copy_advice = self._run_command(commit), "test the commit alone, in a clean copy"
        if submodules := [change.path for change in uncommitted if change.submodule]:
            paths = shlex.join(self._user_paths(submodules))
            undo = Hint(run, f"commit or undo the changes to {paths}, then")
            return [undo, Hint(in_a_copy, f"or {copy_advice}")]
        on_disk = {change: self._repo.id_on_disk(change.path) for change in uncommitted}
        if all(blob == change.new != change.old for change, blob in on_disk.items()):
            return []
        hidden = self._user_paths(receipt.hidden_paths)
        unhide = [git("update-index", f"--no-{f}", "--", *hidden) for f in INDEX_FLAGS if hidden]
        if receipt.result != Result.PASS or any(blob != c.old for c, blob in on_disk.items()):
            alternatives = self._alternative_to_a_copy(chain(*unhide, STASH))
            return [Hint(in_a_copy, copy_advice), *alternatives]
        if changes == uncommitted and all(c.old and c.path.isprintable() for c in changes):
            add = git("add", "--", *self._user_paths([change.path for change in changes]))
        else:
            add = git("add", "--all")
        return [
            Hint(chain(*unhide, add, git("commit")), "commit what was tested"),
            Hint(in_a_copy, f"or {copy_advice}"),
        ]

    def _is_leftover(self, change: FileChange) -> bool:
        """Return whether an untracked path on disk is a stray repository or was left by a tool."""
        if change.new or not os.path.lexists(os.path.join(self._repo.root, change.path)):
            return False
        left_by_a_run = any(change.path in r.created_paths for r in self._local_receipts)
        is_stray = change.submodule and not is_tracked(self._repo, change.path)
        return left_by_a_run or is_stray or bool(tool_folder(change.path))

    def _run_command(self, commit: Commit | None = None) -> ShellCommand:
        """Return the command that runs the checks in the worktree, or in a copy of `commit`."""
        runnable = [check for check in self._refusing if check.state != CheckState.FLAKY]
        commit_id = commit.id if commit else None
        if names := [check.name for check in runnable if check.name]:
            force = ["--force"] if any(check.untrusted for check in runnable) else []
            runs = [run_command(names, commit_id, [*force, *self._host_options(runnable)])]
        else:
            failed = [check for check in runnable if check.failures]
            runs = [self._ad_hoc_command(check, commit_id) for check in failed[:3] or runnable[-1:]]
        return chain(*runs, self._sign_command(commit_id))

    def _sign_command(self, commit: str | None) -> ShellCommand | None:
        return sign_command(commit) if self._then_sign else None

    def _host_options(self, checks: list[CheckVerdict]) -> list[str]:
        """Return the options that repeat the host and host class of a failure that was run here."""
        for check in checks:
            for host in (f.host for f in check.failures if f in self._local_receipts):
                if host.alias or host.host_class != HostClass.LAPTOP:
                    alias = ["--host", host.alias] if host.alias else []
                    return [*alias, "--host-class", host.host_class]
        return []

    def _ad_hoc_command(self, check: CheckVerdict, commit: str | None) -> ShellCommand:
        """Return a command with the same definition as the check's ad-hoc receipt."""
        receipt = self._stale[None].receipt if None in self._stale else check.record
        is_local = isinstance(receipt, Receipt) and receipt in self._local_receipts
        if not (isinstance(receipt, Receipt) and is_local and _can_be_repeated(receipt)):
            return run_command(commit=commit, options=["--", YOUR_TEST_COMMAND])
        spec = receipt.spec
        folder = self._user_path(spec.dir or ".")
        words = [*(["-C", folder] if folder != "." else []), "evidence", "run"]
        words += [*commit_option(commit), *self._host_options([check])]
        for option, paths in (("--junit", spec.junit), ("--output", spec.outputs)):
            words += [word for path in paths for word in (option, path)]
        return git(*words, "--", *spec.argv)

    def _user_paths(self, paths: Sequence[str]) -> list[str]:
        return [self._user_path(path) for path in paths[:MAX_PATHS_IN_A_HINT]]

    def _user_path(self, path: str) -> str:
        """Return a path relative to the user's folder, which in a hook is GIT_PREFIX."""
        if not self._repo.has_worktree:
            return path
        user_folder = os.path.join(os.getcwd(), os.environ.get("GIT_PREFIX", ""))
        return os.path.relpath(os.path.join(self._repo.root, path), user_folder)


def _can_be_repeated(receipt: Receipt) -> bool:
    """Return False if the run did not finish, or if something was redacted from its command."""
    return has_intact_spec(receipt) and receipt.result != Result.UNFINISHED


def _uncommitted(receipt: Receipt, changes: list[FileChange]) -> list[FileChange]:
    """Return the first few of the changes that were uncommitted when the check ran.

    A receipt lists only some of those paths. If its list is cut, any change may be one.
    """
    lists_all = len(receipt.dirty_paths) == receipt.dirty_count and receipt.commit
    listed = [change for change in changes if change.path in receipt.dirty_paths]
    return (listed or ([] if lists_all else changes))[:MAX_PATHS_IN_A_HINT]


def worktree_matches(
    repo: Repository, commit: Commit, policy: Policy, local_receipts: Sequence[Receipt]
) -> bool | None:
    """Return whether the worktree holds just the commit, apart from reports and outputs.

    Returns None if that would take too long to find out.
    """
    head = repo.head()
    if not (repo.has_worktree and head and head.tree == commit.tree):
        return False
    if os.path.exists(repo.index) and os.path.getsize(repo.index) > LARGE_INDEX:
        return None
    entries = repo.status()
    untracked = [entry[3:] for entry in entries if entry.startswith("??")]
    if len(untracked) < len(entries) or not untracked:
        return not entries
    products = products_among(repo.root, policy.product_patterns, untracked)
    return products.union(*(receipt.artifacts for receipt in local_receipts[:1])) >= set(untracked)
