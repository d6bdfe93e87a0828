"""Hints for checks that a run here can fix: what to run, and what to commit or ignore first."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial

from git_evidence.explain.check_groups import has_many_checks, names_to_run, names_to_waive
from git_evidence.explain.record_text import log_command, unresolved_cause
from git_evidence.explain.stale import StaleReceipt
from git_evidence.explain.worktree_state import MAX_PATHS_IN_A_HINT, WorktreeState, user_path
from git_evidence.gate.decision import Verdict
from git_evidence.git.excludes import tool_folder
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.hints import (
    YOUR_TEST_COMMAND,
    Hint,
    ShellCommand,
    chain,
    commit_option,
    evidence,
    git,
    run_command,
    sign_command,
    waive_command,
)
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import POLICY_FILE, Check, has_intact_spec
from git_evidence.model.record_parts import HostClass, Result
from git_evidence.model.records import MAX_RECORDED_PATHS, Receipt, Waiver
from git_evidence.model.verdict import CheckState, CheckVerdict, counted_passes, passes_in

KEEP_CHANGES_MESSAGE = "Apply what the checks changed"
RUN_ALL_TESTS = (
    "run it again, with nothing that deselects or skips those tests"
    " (a generated name takes two such passes)"
)
MAX_FIXES = 3  # hints for failures in a copy, where the policy has many checks


class PlainRunHint(Hint):
    """A hint that only runs the checks on the refused tree, with nothing to fix beforehand."""


class RunHints:
    """Builds the hints for `refusing`, which are some of a verdict's checks.

    People and agents type what a hint says, and anyone can write a note. So a hint repeats a
    receipt's command only if it is one of `local_receipts`, the runs made in this repository.
    With `then_sign`, each run is followed by `git evidence sign`.
    """

    def __init__(
        self,
        repo: Repository,
        verdict: Verdict,
        refusing: list[CheckVerdict],
        stale: Mapping[str | None, StaleReceipt],
        local_receipts: Sequence[Receipt],
        then_sign: bool,
        worktree: WorktreeState,
    ) -> None:
        self._repo = repo
        self._all_checks = verdict.checks
        self._verdict = verdict._replace(checks=refusing)
        self._stale = stale
        self._local_receipts = local_receipts
        self._then_sign = then_sign
        self._worktree = worktree
        self._checks = {check.name: check for check in verdict.policy.checks}
        self._refusing = refusing
        self._failed_in_a_copy = [check for check in self._refusing if _failure_in_a_copy(check)]
        self._to_run = [
            check
            for check in self._refusing
            if check.state != CheckState.FLAKY and not self._is_held_back(check)
        ]

    def _is_held_back(self, judged: CheckVerdict) -> bool:
        """Return whether the check, or one that it needs, has a failure in a copy to clear."""
        check = self._checks.get(judged.name)
        names = {judged.name, *(needed.name for needed in (check.needed_tables if check else ()))}
        return any(failed.name in names for failed in self._failed_in_a_copy)

    def for_worktree(self) -> list[Hint]:
        """Return the hints for a verdict on the worktree's snapshot."""
        commit = self._verdict.commit
        commit = commit if commit and commit.tree == self._verdict.tree else None
        runs = [self._run_here(commit)] if self._to_run else []
        return self._with_waiver([*self._for_failures_in_a_copy(commit), *runs], None)

    def for_commit(self, commit: Commit) -> list[Hint]:
        """Return the hints for a verdict on a commit, which the worktree may not match."""
        is_head = self._worktree.is_at(commit)
        runs = []
        if self._to_run:
            runs = self._for_head(commit) if is_head else self._for_another_commit(commit)
        hints = [*self._for_failures_in_a_copy(commit), *runs]
        return self._with_waiver(hints, None if is_head else commit)

    def _for_failures_in_a_copy(self, commit: Commit | None) -> list[Hint]:
        """Return the hints for failures that no run in the worktree supersedes."""
        if not (failed := self._failed_in_a_copy):
            return []
        retry = self._run_command(commit, failed)
        if not commit and (failure := _failure_in_a_copy(failed[0])):
            replay = evidence("replay", failure.short_id, *self._host_options(failed))
            retry = replay.then(self._sign_command(None))
        fixes = copy_failure_hints(self._repo, self._verdict, self._local_receipts)
        return [*fixes, Hint(retry, "or, if it failed by chance")]

    def _for_head(self, commit: Commit) -> list[Hint]:
        last_ran_a_check = any(receipt.check for receipt in self._local_receipts[:1])
        if last_ran_a_check and not self._checks and self._repo.id_on_disk(POLICY_FILE):
            add = git("add", "--", user_path(self._repo, POLICY_FILE))
            return [Hint(add.then(git("commit")), "the policy is not in this commit")]
        for check in self._to_run:
            if stale := self._stale.get(check.name):
                hints = self._for_stale_run(stale, commit)
            else:
                hints = self._for_void_run(check, commit)
            if hints:
                return hints
        if not self._worktree.changed:
            is_unsure = self._worktree.is_assumed_clean and self._copy_will_do()
            in_a_copy = Hint(self._run_command(commit), "or, if the worktree has changes")
            return [self._run_here(commit), *([in_a_copy] if is_unsure else [])]
        if self._worktree.changed == self._worktree.strays:
            return [self._ignore_strays()]
        return self._test_alone(commit)

    def _for_another_commit(self, commit: Commit) -> list[Hint]:
        for check in self._to_run:
            void = [r for r in self._verdict.receipts_of(check) if r.result == Result.VOID]
            if check.state == CheckState.VOID and len(void) > 1:  # so it is no edit of the user's
                advice = "check out that branch, and commit what this changes"
                return [Hint(self._run_command(), advice)]
        return self._test_alone(commit)

    def _for_stale_run(self, stale: StaleReceipt, commit: Commit) -> list[Hint]:
        """Return hints if the worktree still differs from the commit as it did for that run.

        Running the check again would not help there.
        """
        receipt, changes, worktree = stale.receipt, stale.changes or [], self._worktree
        if outputs := [c.path for c in changes if c.old is None and c.path in receipt.artifacts]:
            untrack = git("rm", "--cached", "--", *worktree.user_paths(outputs)).then(git("commit"))
            if len(outputs) < len(changes):
                untrack = untrack.then(self._run_after_committing(outputs))
            return [
                Hint(untrack, "take the check's own output out of the tree"),
                Hint(
                    self._run_command(), "or, if it belongs there and comes out the same each time"
                ),
            ]
        paths = [change.path for change in changes]
        if not (receipt.dirty and paths):
            return []
        from git_evidence.explain.case_renames import case_rename_hints  # spares most refusals

        spell = partial(user_path, self._repo)
        if renames := case_rename_hints(self._repo, changes, spell, self._run_command()):
            return renames
        if not set(worktree.strays).isdisjoint(paths):
            tested_only_strays = set(worktree.strays).issuperset(paths)
            return [] if tested_only_strays else [self._ignore_strays()]
        check = self._checks.get(receipt.check)
        passes = counted_passes(check, [receipt]) if check else passes_in([receipt])
        would_count = passes and (POLICY_FILE in paths or not stale.redefined)
        if (
            would_count
            and {*receipt.secret_paths, *worktree.submodules}.isdisjoint(paths)
            and (commit_them := worktree.commit_command(paths))
            and worktree.has_as_tested(paths, receipt.tree or "")
        ):
            alone = self._test_alone(commit, "or test the commit alone")
            if not self._all_passed_on(receipt, paths):
                commit_them = commit_them.then(self._run_after_committing(paths))
            return [Hint(commit_them, "commit what was tested"), *alone]
        return []

    def _for_void_run(self, check: CheckVerdict, commit: Commit) -> list[Hint]:
        """Return hints if files that changed during the run, as by a formatter, still differ."""
        receipt, worktree = check.record, self._worktree
        if not (check.state == CheckState.VOID and isinstance(receipt, Receipt)):
            return []
        is_cut = len(receipt.changed_paths) >= MAX_RECORDED_PATHS
        others = {*worktree.untracked, *worktree.submodules}
        edited = (path for path in worktree.changed if path not in others)
        if not (paths := [path for path in edited if is_cut or path in receipt.changed_paths]):
            return []
        # A formatter leaves its own result alone. A file that changed once more is generated.
        has_changed_again = commit.title == KEEP_CHANGES_MESSAGE
        generated = [
            p for p in paths if has_changed_again or p in receipt.artifacts or tool_folder(p)
        ]
        run = self._run_after_committing(generated or paths)
        if generated:
            untrack = git("rm", "--cached", "--", *worktree.user_paths(generated))
            fix = chain(untrack, worktree.ignore_command(generated), git("commit"), run)
            return [Hint(fix, "untrack and ignore what the check writes on every run")]
        if not (commit_them := worktree.commit_command(paths, "-m", KEEP_CHANGES_MESSAGE)):
            return []
        alone = self._test_alone(commit, "or, if that edit was yours, test the commit alone")
        return [Hint(commit_them.then(run), "commit what the check changed"), *alone]

    def _all_passed_on(self, tested: Receipt, paths: Sequence[str]) -> bool:
        """Return whether committing the paths, as `tested` had them, leaves no check to run."""
        runs = (tested, *self._local_receipts)
        passed = {r.check for r in runs if r.tree == tested.tree and r.result == Result.PASS}
        affected = {c.name for c in self._checks.values() if c.required and c.among_inputs(paths)}
        return passed >= affected.union(check.name for check in self._to_run)

    def _run_after_committing(self, paths: Sequence[str]) -> ShellCommand | None:
        """Return the command that tests the new commit, if nothing else is uncommitted."""
        if not set(paths).issuperset(self._worktree.changed):
            return None
        return run_command().then(self._sign_command(None)) if self._checks else self._run_command()

    def _ignore_strays(self) -> Hint:
        ignore = self._worktree.ignore_command(self._worktree.strays)
        advice = "ignore what belongs in no commit, here or in .gitignore"
        return Hint(chain(ignore, self._run_command()), advice)

    def _run_here(self, commit: Commit | None) -> Hint:
        """Return the hint for a worktree that holds just the tree to test."""
        run = self._run_command()
        for check in self._to_run:
            if advice := _isolation_advice(self._checks.get(check.name), check):
                return Hint(run, f"{advice}; then")
            if self._left_tests_out(check):
                return Hint(run, RUN_ALL_TESTS)
            if not (last := self._unfinished_local_run(check)):
                continue
            from git_evidence.explain.unfinished_hints import unfinished_hint  # spares the others

            defined = self._checks.get(check.name)
            if (
                commit
                and last.lacked_command
                and defined
                and defined.setup
                and self._copy_will_do()
            ):
                return Hint(self._run_command(commit), "let its `setup` prepare a clean copy")
            if hint := unfinished_hint(self._repo, self._verdict.tree, defined, last, run):
                return hint
        return PlainRunHint(run)

    def _unfinished_local_run(self, check: CheckVerdict) -> Receipt | None:
        """Return the check's last run here on its subject, if that was unfinished."""
        on_subject = self._verdict.receipts_of(check)
        last = next((receipt for receipt in self._local_receipts if receipt in on_subject), None)
        return last if last and last.result == Result.UNFINISHED else None

    def _test_alone(self, commit: Commit, advice: str = "") -> list[Hint]:
        """Return hints to test a commit that the worktree does not match.

        A check may fail in a clean copy that nothing prepares, and that failure would stand.
        """
        worktree = self._worktree
        in_a_copy = PlainRunHint(self._run_command(commit), advice and f"{advice}, in a clean copy")
        if self._copy_will_do():
            return [in_a_copy]
        seen = {p for r in self._local_receipts if r.commit == commit.id for p in r.dirty_paths}
        if here := worktree.run_on(commit, self._run_command(), seen):
            advice = f"{advice or 'test the commit'}, here, with your ignored files"
            return [PlainRunHint(here, advice)]
        if not (worktree.is_at(commit) and worktree.submodules):
            return [in_a_copy]
        paths = shlex.join(worktree.user_paths(worktree.submodules[:MAX_PATHS_IN_A_HINT]))
        return [Hint(self._run_command(), f"commit or undo the changes to {paths}, then")]

    def _copy_will_do(self) -> bool:
        """Return whether each check can be expected to work in a clean copy."""
        return all(self._works_in_a_copy(check.name) for check in self._to_run)

    def _works_in_a_copy(self, name: str | None) -> bool:
        check = self._checks.get(name)
        if check and check.runs_in_copy:
            return True
        for receipt in self._local_receipts:
            is_of_check = receipt.definition == check.definition if check else not receipt.check
            if (
                is_of_check
                and receipt.clean_copy
                and not (receipt.host.alias or receipt.is_experiment)
            ):
                if receipt.result != Result.FAIL:
                    return receipt.result == Result.PASS and receipt.ran_isolated
                break
        return not self._worktree.is_needed_by([check] if check else [])

    def _with_waiver(self, hints: list[Hint], commit: Commit | None) -> list[Hint]:
        if not (names := [c.name for c in self._refusing if self._may_need_a_waiver(c)]):
            return hints
        short = names_to_waive(self._verdict.policy, self._all_checks, names)
        waive = waive_command(short, commit.id if commit else None)
        return [*hints, Hint(waive, "or, on the record" if hints else "", needs_person=True)]

    def _may_need_a_waiver(self, check: CheckVerdict) -> bool:
        """Return whether a run here may be unable to clear the check."""
        return (
            check.state == CheckState.FLAKY  # no run clears it
            or bool(check.failures and not check.name)  # a mistyped ad-hoc command never passes
            # Another host class may have failed, or the check may not work in a clean copy.
            or any(f not in self._local_receipts or f.clean_copy for f in check.failures)
            or self._left_tests_out(check)  # this host may be unable to run them
            # Someone already saw a reason to waive it.
            or any(isinstance(record, Waiver) for record in check.untrusted)
        )

    def _left_tests_out(self, check: CheckVerdict) -> bool:
        """Return whether a failure stands because a pass did not run its failing tests."""
        return bool(unresolved_cause(check.failures, self._verdict.receipts_of(check)))

    def _run_command(
        self, commit: Commit | None = None, checks: Sequence[CheckVerdict] = ()
    ) -> ShellCommand:
        """Return the command that runs the checks in the worktree, or in a copy of `commit`."""
        runnable = list(checks or self._to_run)
        commit_id = commit.id if commit else None
        if names := [check.name for check in runnable if check.name]:
            force = ["--force"] if any(check.untrusted for check in runnable) else []
            names = names_to_run(self._verdict.policy, names)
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
        receipt = check.record
        if None in self._stale:
            receipt = next((r for r in self._local_receipts if _is_ad_hoc_run(r)), None)
        is_local = isinstance(receipt, Receipt) and receipt in self._local_receipts
        if not (isinstance(receipt, Receipt) and is_local and _can_be_repeated(receipt)):
            return run_command(commit=commit, options=["--", YOUR_TEST_COMMAND])
        spec = receipt.spec
        folder = user_path(self._repo, spec.dir or ".")
        words = [*(["-C", folder] if folder != "." else []), "evidence", "run"]
        words += [*commit_option(commit), *self._host_options([check])]
        for option, paths in (("--junit", spec.junit), ("--output", spec.outputs)):
            words += [word for path in paths for word in (option, path)]
        return git(*words, "--", *spec.argv)


def copy_failure_hints(
    repo: Repository, verdict: Verdict, earlier: Sequence[Receipt] = ()
) -> list[Hint]:
    """Return the fix for each check that failed in a clean copy.

    That is a `setup` if the check has none, unless an `earlier` run shows that it needs none.
    """
    work_in_a_copy = {receipt.definition for receipt in passes_in(earlier) if receipt.ran_isolated}
    checks, hints = {check.name: check for check in verdict.policy.checks}, []
    for judged in verdict.checks:
        if judged.refuses and (failure := _failure_in_a_copy(judged)):
            from git_evidence.explain.setup_hints import setup_hint  # spares most refusals

            spec = failure.spec
            check = checks.get(judged.name) or Check(None, tuple(spec.argv), spec.dir or ".")
            if check.has_setup or failure.definition in work_in_a_copy:
                hints.append(Hint(log_command(failure), "commit a fix; for its log"))
            else:
                hints.append(setup_hint(repo, verdict.tree, check))
            if failure.kept_folders:
                is_committed = verdict.commit and verdict.commit.tree == verdict.tree
                hints.append(fresh_hint(failure, verdict.commit if is_committed else None))
    return list(dict.fromkeys(hints))[: MAX_FIXES if has_many_checks(verdict.policy) else None]


def _isolation_advice(check: Check | None, judged: CheckVerdict) -> str | None:
    """Return what must change before another run of a check that always runs in a copy."""
    receipt = judged.record
    if not (check and check.runs_in_copy and isinstance(receipt, Receipt) and receipt.clean_copy):
        return None
    if judged.lacks_isolation:
        return "let its `setup` install the copy into an environment of its own"
    if judged.state == CheckState.VOID:
        return "commit what it changed in its copy, or have it change no tracked file"
    return None


def fresh_hint(failure: Receipt, commit: Commit | None, staged: bool = False) -> Hint:
    """Return the hint for a failure that the folders kept from earlier runs may have caused."""
    options = ["--staged", "--fresh"] if staged and not commit else ["--fresh"]
    rerun = run_command([failure.check], commit.id if commit else None, options)
    return Hint(
        rerun, f"to rule out what the copy kept ({join_truncated(failure.kept_folders, 3)})"
    )


def _failure_in_a_copy(check: CheckVerdict) -> Receipt | None:
    standing = check.failures if check.state == CheckState.FAIL else ()
    return next((failure for failure in standing if failure.clean_copy), None)


def _is_ad_hoc_run(receipt: Receipt) -> bool:
    return receipt.check is None and receipt.is_finished and not receipt.is_experiment


def _can_be_repeated(receipt: Receipt) -> bool:
    """Return False if the run did not finish, or if something was redacted from its command.

    A command that only a clean copy lacked may well be in the worktree.
    """
    may_work = receipt.result != Result.UNFINISHED or (
        receipt.clean_copy and receipt.lacked_command
    )
    return has_intact_spec(receipt) and may_work
