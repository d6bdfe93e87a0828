"""Hints for what no run here can fix: signatures, witnesses, ratchets, approvals and sync."""

from collections.abc import Sequence
from functools import cached_property

from git_evidence.explain.check_groups import has_many_checks, names_to_run, names_to_waive
from git_evidence.explain.outcome_hints import WorktreeRun, outcome_hints
from git_evidence.explain.worktree_state import WorktreeState
from git_evidence.gate.decision import Verdict
from git_evidence.gate.policies import last_readable_policy
from git_evidence.git.history import is_on_remote, is_pushed, is_shallow
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.remote import Remote, default_push_remote, remote_names
from git_evidence.git.repository import Repository
from git_evidence.git.settings import choose_host_class, signing_enabled
from git_evidence.model.hints import (
    YOUR_TEST_COMMAND,
    Hint,
    ShellCommand,
    approve_command,
    chain,
    evidence,
    git,
    run_command,
    sign_command,
    sync_command,
    waive_command,
)
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy_change import needs_approval
from git_evidence.model.record_parts import HostClass, Result
from git_evidence.model.records import Receipt, Record, Waiver
from git_evidence.model.trust import UNSIGNED
from git_evidence.model.verdict import CheckState, CheckVerdict, PolicyChange
from git_evidence.store.local_records import created_locally
from git_evidence.store.notes import Notes
from git_evidence.store.remote_marks import HAD_NO_NOTES, has_mark

GET_WITNESSES = (
    "have it run and published elsewhere (any other branch can take the commit there); then"
)
RERUN_CI = "only CI can undo a failure in CI, so run its job again; then"
UPSTREAM = "upstream"  # the usual name for the repository that was forked
ADD_KEY = "have your key added to {} on the default branch, and fetch that"


class TeamHints:
    """Builds the hints for a verdict in a clone. `remote` is the one being pushed to, if any."""

    def __init__(
        self,
        repo: Repository,
        notes: Notes,
        verdict: Verdict,
        remote: str | None,
        worktree: WorktreeState,
    ) -> None:
        self._worktree = worktree
        self._repo = repo
        self._notes = notes
        self._verdict = verdict
        self._remote = remote
        self._refusing = [check for check in verdict.checks if check.refuses]

    def has_hint_for(self, check: CheckVerdict) -> bool:
        """Return whether these hints deal with the check, so that no run should be suggested."""
        if check.missing_witnesses or check.ratchet_shortfall:
            return True
        return bool(self._local_unsigned_record(check)) or self._needs_ci(check)

    def must_sign_by_hand(self) -> bool:
        return bool(self._verdict.policy.gate.signers) and not signing_enabled(self._repo)

    def added_to(self, run_hints: list[Hint], change: PolicyChange | None) -> list[Hint]:
        """Return all the hints in order, given those that say what to run."""
        unsigned = filter(None, map(self._local_unsigned_record, self._refusing))
        hints = [*dict.fromkeys(map(self._sign_hint, unsigned)), *run_hints]
        if names := [check.name for check in self._refusing if self._needs_ci(check)]:
            hints += [Hint(self._sync(), RERUN_CI), _waive_hint(self._verdict, names)]
        elif any(check.missing_witnesses for check in self._refusing):
            hints.append(Hint(self._sync(), GET_WITNESSES))
        elif run_hints and self._remote_may_have_evidence():
            advice, remotes = "if it ran elsewhere, get the evidence", self._remotes_to_ask()
            has_asked = all(has_mark(self._repo, name, HAD_NO_NOTES) for name in remotes)
            if self._notes.fanout.root is None and not has_asked:
                hints.insert(0, Hint(self._sync(remotes), advice))
            else:
                hints.append(Hint(self._sync(remotes), f"or, {advice}"))
        hints += _ratchet_hints(self._verdict, self._sign_if_needed(), self._run_in_worktree)
        return hints + (self._approval_hints(change) if change else [])

    def _run_in_worktree(self, commit_id: str, names: list[str], run: ShellCommand) -> Hint | None:
        if not self._worktree.is_needed_by(self._verdict.policy.checks_named(names)):
            return None
        commit = read_commit(self._repo.objects, commit_id)
        command = self._worktree.run_on(commit, run) if commit else None
        return Hint(command) if command else None

    def _sign_if_needed(self) -> ShellCommand | None:
        commit = _judged_commit(self._verdict)
        return sign_command(commit.id if commit else None) if self.must_sign_by_hand() else None

    def _needs_ci(self, check: CheckVerdict) -> bool:
        failures = _failures_in_ci(self._verdict, check)
        ran_elsewhere = bool(failures) and not created_locally(self._repo, failures)
        return ran_elsewhere and choose_host_class(self._repo) != HostClass.CI

    def _local_unsigned_record(self, check: CheckVerdict) -> Record | None:
        """Return the newest local pass or waiver, if it lacks only a listed key's signature."""
        for record in created_locally(self._repo, check.untrusted)[-1:] if check.untrusted else ():
            would_admit = isinstance(record, Waiver) or record.result == Result.PASS
            if would_admit and not self._verdict.trust.signature_of(record).signers:
                return record
        return None

    def _sign_hint(self, record: Record) -> Hint:
        commit = self._verdict.commit
        sign = sign_command(commit.id if commit and commit != self._repo.head() else None)
        if not self._verdict.trust.signature_of(record).unlisted_keys:
            return Hint(sign)
        add_key = ADD_KEY.format(self._verdict.policy.gate.signers)
        return Hint(sign, f"{add_key}; or set user.signingKey to a key that is in it, then")

    def _approval_hints(self, change: PolicyChange) -> list[Hint]:
        if not (commit := _judged_commit(self._verdict)):
            return [Hint(approve_command(), "once the policy is committed", needs_person=True)]
        unsigned = [approval for approval, why in change.objections if why == UNSIGNED]
        if created_locally(self._repo, unsigned):
            return [Hint(sign_command(commit.id))]
        if self._remote not in (None, default_push_remote(self._repo)):
            change = change._replace(needs_base_option=True)
        hints = [_approve_hint(change, commit, self._sign_if_needed())]
        if self._remote and (upstream := self._remote_with_policy(change)):
            advice = (
                f"or, if it is a fork: {self._remote}'s default branch is behind {upstream}'s,"
                " which has this policy; update it on the forge, then"
            )
            hints.append(Hint(git("fetch", self._remote), advice))
        if remote_names(self._repo):
            hints.append(Hint(self._sync(), "or, if it was approved elsewhere"))
        return hints

    def _remote_with_policy(self, change: PolicyChange) -> str | None:
        """Return another remote whose default branch has the change, as a fork's upstream may."""
        names = remote_names(self._repo)
        for name in (name for name in names if name != self._remote and self._remote in names):
            tip = Remote(self._repo, name).guessed_head.tip
            if tip and self._repo.is_ancestor(change.base, tip):
                policy = last_readable_policy(self._repo, read_commit(self._repo.objects, tip))
                if policy and not needs_approval(policy, change.new):
                    return name
        return None

    def _remote_may_have_evidence(self) -> bool:
        repo, commit = self._repo, _judged_commit(self._verdict)
        if not (commit and remote_names(repo)):
            return False
        if failures := [failure for check in self._refusing for failure in check.failures]:
            return set(created_locally(repo, failures)) != set(failures)
        # A shallow or bare clone has commits from the remote that no tracking ref reaches.
        if self._notes.fanout.root is None and (is_shallow(repo) or not repo.has_worktree):
            return True
        return is_pushed(repo, commit)

    @cached_property
    def _own_remote(self) -> str | None:
        """The remote that the user pushes to."""
        is_named = self._remote in remote_names(self._repo)
        return self._remote if is_named else default_push_remote(self._repo)

    @cached_property
    def _other_remote(self) -> str | None:
        """One more remote that may have the evidence, since a fork does not copy the notes."""
        others = [name for name in remote_names(self._repo) if name != self._own_remote]
        others.sort(key=lambda name: name != UPSTREAM)
        return next(filter(self._has_commit, others), UPSTREAM if UPSTREAM in others else None)

    def _has_commit(self, remote: str) -> bool:
        commit = self._verdict.commit
        return bool(commit and is_on_remote(self._repo, commit, remote))

    def _remotes_to_ask(self) -> list[str]:
        """Return the remotes to which an earlier run on the commit may have been published."""
        own, other = self._own_remote, self._other_remote
        if own and other and self._has_commit(other) and not self._has_commit(own):
            return [other]
        return list(filter(None, (own, other)))

    def _sync(self, remotes: Sequence[str] = ()) -> ShellCommand:
        """Return the command that syncs with the user's remote, and only fetches from another.

        The other comes last, so that this command does not publish its evidence.
        """
        own, usual = self._own_remote, default_push_remote(self._repo)
        commands = [
            sync_command(None if name == usual else name)
            if name == own
            else evidence("sync", "--fetch-only", name)
            for name in remotes or filter(None, (own, self._other_remote))
        ]
        return chain(*commands) or sync_command()


def server_hints(verdict: Verdict, ignores_files: bool) -> list[Hint]:
    """Return the hints that a server sends to the client whose commit it refuses.

    If the project `ignores_files`, a check without `setup` may not work in a clean copy.
    """
    assert verdict.commit
    commit, signers = verdict.commit, verdict.policy.gate.signers
    sign = sign_command(commit.id) if signers else None
    publish = sync_command(commit=commit.id)
    refusing = [check for check in verdict.checks if check.refuses]
    failed_in_ci = [check for check in refusing if _failures_in_ci(verdict, check)]
    waivable = failed_in_ci + [check for check in refusing if check.state == CheckState.FLAKY]
    runnable = [
        check
        for check in refusing
        if not (check.missing_witnesses or check.ratchet_shortfall or check in waivable)
    ]

    def may_need_worktree(names: list[str]) -> bool:
        checks = verdict.policy.checks_named(names) if names else []
        is_prepared = checks and all(check.has_setup or check.runs_in_copy for check in checks)
        return ignores_files and not is_prepared

    def run_in_worktree(commit_id: str, names: list[str], run: ShellCommand) -> Hint | None:
        return Hint(run, _when_checked_out(commit_id)) if may_need_worktree(names) else None

    hints = []
    if any(
        verdict.trust.signature_of(r).unlisted_keys for check in runnable for r in check.untrusted
    ):
        hints.append(Hint(advice=f"if that key is yours, {ADD_KEY.format(signers)}"))
    if runnable:
        names = [check.name for check in runnable if check.name]
        in_a_copy = not may_need_worktree(names)
        words = names_to_run(verdict.policy, names) if names else ["--", YOUR_TEST_COMMAND]
        run = run_command(words, commit.id if in_a_copy else None)
        where = "" if in_a_copy else _when_checked_out(commit.id)
        advice = "the hook publishes for you, unless evidence.publish is off"
        hints.append(Hint(chain(sync_command(), run, sign, publish), where))
        if names and not signers:  # it cannot come first, since the push's arguments are unknown
            hints.append(Hint(evidence("push"), "or give your push's arguments to"))
        hints.append(Hint(evidence("install"), advice))
    if failed_in_ci:
        hints.append(Hint(sync_command(), RERUN_CI))
    if waivable:
        hints.append(_waive_hint(verdict, [check.name for check in waivable], then=publish))
    if any(check.missing_witnesses for check in refusing):
        hints.append(Hint(sync_command(), GET_WITNESSES))
    hints += _ratchet_hints(verdict, chain(sign, publish), run_in_worktree)
    if change := verdict.unapproved_change:
        hints.append(_approve_hint(change, commit, chain(sign, sync_command())))
    return hints


def _when_checked_out(commit: str) -> str:
    return f"with {commit[:7]} checked out and unchanged"


def _judged_commit(verdict: Verdict) -> Commit | None:
    """Return the verdict's commit, or None if the verdict is on a worktree with changes."""
    return verdict.commit if verdict.commit and verdict.commit.tree == verdict.tree else None


def _failures_in_ci(verdict: Verdict, check: CheckVerdict) -> list[Receipt]:
    standing = check.failures if check.state == CheckState.FAIL else ()
    return [failure for failure in standing if verdict.trust.host_class(failure) == HostClass.CI]


def _waive_hint(
    verdict: Verdict,
    names: list[str | None],
    advice: str = "or, on the record",
    then: ShellCommand | None = None,
) -> Hint:
    commit = _judged_commit(verdict)
    short = names_to_waive(verdict.policy, verdict.checks, names)
    waive = waive_command(short, commit.id if commit else None).then(then)
    return Hint(waive, advice if commit else f"{advice}, once it is committed", needs_person=True)


def _ratchet_hints(
    verdict: Verdict, after_waiver: ShellCommand | None, in_worktree: WorktreeRun
) -> list[Hint]:
    if not (names := [c.name for c in verdict.checks if c.refuses and c.ratchet_shortfall]):
        return []
    runs_elsewhere = outcome_hints(verdict, in_worktree)
    shortfalls = (c.ratchet_shortfall for c in verdict.checks if c.refuses and c.ratchet_shortfall)
    if all(shortfall.missing_at for shortfall in shortfalls):
        return [*runs_elsewhere, _waive_hint(verdict, names, then=after_waiver)]
    recounts = [
        Hint(
            run_command([check.name], options=["--force"]).then(
                sync_command(commit=shortfall.base)
            ),
            f"or, if no test is gone, check out {shortfall.base[:7]} and count its tests again",
        )
        for check in verdict.checks
        if check.refuses and (shortfall := check.ratchet_shortfall) and shortfall.may_be_inflated
    ]
    rerun = run_command(names_to_run(verdict.policy, names), options=["--force"])
    return [
        _waive_hint(verdict, names, "if those tests are meant to go", after_waiver),
        Hint(rerun, "or bring them back, and then"),
        *(recounts[:1] if has_many_checks(verdict.policy) else recounts),
        *runs_elsewhere,
    ]


def _approve_hint(change: PolicyChange, commit: Commit, then: ShellCommand | None) -> Hint:
    approvers = join_truncated(change.approvers, separator=" or ")
    advice = f"{approvers} can approve it" if approvers else "if that is meant"
    approve = approve_command(commit.id, change.base if change.needs_base_option else None)
    return Hint(approve.then(then), advice, needs_person=True)
