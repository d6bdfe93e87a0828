"""The hints for what no run here would mend: signatures, witnesses, approvals and sync."""

from shlex import join, quote
from typing import TYPE_CHECKING

from git_evidence.explain.run_hints import REASON
from git_evidence.gate.decision import Verdict
from git_evidence.gate.default_branch import readable_policy
from git_evidence.git.objects import read_commit
from git_evidence.git.remote import Remote, default_push_remote, remote_names
from git_evidence.git.repository import Repository
from git_evidence.git.settings import choose_host_class, signing_enabled
from git_evidence.model.phrases import join_truncated
from git_evidence.model.records import Record
from git_evidence.model.trust import UNSIGNED
from git_evidence.model.verdict import CheckVerdict
from git_evidence.store.notes import Notes
from git_evidence.store.recent import created_locally

if TYPE_CHECKING:
    from git_evidence.model.policy_change import PolicyChange


SIGN, SYNC = "git evidence sign", "git evidence sync"
WITNESSES = "have it run and published elsewhere (any other branch can take the commit there); then"
IN_CI = "only CI can undo a failure in CI, so run its job again; then"
NEW_KEY = "have your key added to {} on the default branch, and fetch that"


class TeamHints:
    """`remote` is the one being pushed to, if it has a name."""

    def __init__(
        self, repo: Repository, notes: Notes, verdict: Verdict, remote: str | None
    ) -> None:
        self._repo = repo
        self._notes = notes
        self._verdict = verdict
        self._remote = remote
        self._refusing = [check for check in verdict.checks if check.refuses]

    def mends(self, check: CheckVerdict) -> bool:
        return bool(check.missing_witnesses or check.ratchet_shortfall or self._own_doubted(check) or self._needs_ci(check))

    def after_a_run(self) -> str:
        return SIGN if self._verdict.policy.gate.signers and not signing_enabled(self._repo) else ""

    def around(self, runs: list[str], change: "PolicyChange | None") -> list[str]:
        """All the hints, given those that say what to run."""
        doubted = [record for check in self._refusing if (record := self._own_doubted(check))]
        hints = [*dict.fromkeys(map(self._sign, doubted)), *runs]
        if names := [check.name for check in self._refusing if self._needs_ci(check)]:
            hints += [f"{IN_CI}: {self._sync()}", waive_hint(self._verdict, names)]
        elif any(check.missing_witnesses for check in self._refusing):
            hints.append(f"{WITNESSES}: {self._sync()}")
        elif runs and self._remote_may_know_more():
            fresh = self._notes.fanout.root is None
            fetch = f"if it ran elsewhere, get the evidence: {self._sync()}"
            hints = [fetch, *hints] if fresh else [*hints, f"or, {fetch}"]
        hints += ratchet_hints(self._verdict, self._then_sign())
        return hints + (self._approve(change) if change else [])

    def _then_sign(self) -> str:
        commit = self._verdict.commit
        at = f" {commit.id[:12]}" if commit and commit.tree == self._verdict.tree else ""
        return f" && {SIGN}{at}" if self.after_a_run() else ""

    def _needs_ci(self, check: CheckVerdict) -> bool:
        failures = failures_in_ci(self._verdict, check)
        foreign = bool(failures) and not created_locally(self._repo, failures)
        return foreign and choose_host_class(self._repo) != "ci"

    def _own_doubted(self, check: CheckVerdict) -> Record | None:
        """Our own pass or waiver, where all that it lacks is a signature by a listed key."""
        for record in created_locally(self._repo, check.untrusted)[-1:] if check.untrusted else ():
            helps = record.kind == "waiver" or record.result == "pass"
            if helps and not self._verdict.trust.signature_of(record).signers:
                return record
        return None

    def _sign(self, record: Record) -> str:
        commit = self._verdict.commit
        sign = f"{SIGN} {commit.id[:12]}" if commit and commit != self._repo.head() else SIGN
        if not self._verdict.trust.signature_of(record).strangers:
            return sign
        new_key = NEW_KEY.format(self._verdict.policy.gate.signers)
        return f"{new_key}; or set user.signingKey to a key that is in it, then: {sign}"

    def _approve(self, change: "PolicyChange") -> list[str]:
        commit = self._verdict.commit
        if commit is None or commit.tree != self._verdict.tree:
            return ["once the policy is committed: git evidence approve"]
        unsigned = [record for record, why in change.objections if why == UNSIGNED]
        if created_locally(self._repo, unsigned):
            return [f"{SIGN} {commit.id[:12]}"]
        if self._remote not in (None, default_push_remote(self._repo)):
            change = change._replace(name_base=True)
        hints = [approval_hint(change, commit.id) + self._then_sign()]
        if ahead := self._remote_ahead(change):
            behind = f"{self._remote}'s default branch is behind {ahead}'s, which has this policy"
            fetch = f"git fetch {quote(str(self._remote))}"
            hints.append(f"or, if it is a fork: {behind}; update it on the forge, then: {fetch}")
        if remote_names(self._repo):
            hints.append(f"or, if it was approved elsewhere: {self._sync()}")
        return hints

    def _remote_ahead(self, change: "PolicyChange") -> str | None:
        """The upstream, where a push goes to a fork that lags behind it."""
        from git_evidence.model.policy_change import needs_approval

        names = remote_names(self._repo)
        for name in (name for name in names if name != self._remote and self._remote in names):
            tip = Remote(self._repo, name).guessed_head.tip
            if tip and self._repo.is_ancestor(change.base, tip):
                theirs = readable_policy(self._repo, read_commit(self._repo.objects, tip))
                if theirs and not needs_approval(theirs, change.new):
                    return name
        return None

    def _remote_may_know_more(self) -> bool:
        commit = self._verdict.commit
        if not (commit and commit.tree == self._verdict.tree and remote_names(self._repo)):
            return False
        failures = [failure for check in self._refusing for failure in check.failures]
        if failures:
            return set(created_locally(self._repo, failures)) != set(failures)
        from git_evidence.git.history import is_pushed, is_shallow

        # These two kinds of clone have commits from the remote that no tracking ref reaches.
        repo = self._repo
        if self._notes.fanout.root is None and (is_shallow(repo) or not repo.has_worktree):
            return True
        return is_pushed(repo, commit)

    def _sync(self) -> str:
        if self._remote in remote_names(self._repo) and self._remote != default_push_remote(
            self._repo
        ):
            return f"{SYNC} {quote(str(self._remote))}"
        return SYNC


def failures_in_ci(verdict: Verdict, check: CheckVerdict) -> list[Record]:
    standing = check.failures if check.state == "fail" else ()
    return [failure for failure in standing if verdict.trust.host_class(failure) == "ci"]


def waive_hint(verdict: Verdict, names: list[str | None], lead: str = "or, on the record") -> str:
    if not (commit := verdict.commit) or commit.tree != verdict.tree:
        lead, commit = f"{lead}, once it is committed", None
    at = ["--commit", commit.id[:12]] if commit else []
    return f"{lead}: {join(['git', 'evidence', 'waive', *filter(None, names), *at])} {REASON}"


def ratchet_hints(verdict: Verdict, then: str) -> list[str]:
    """`then` must follow a waiver."""
    if not (names := [check.name for check in verdict.checks if check.refuses and check.ratchet_shortfall]):
        return []
    run = join(["git", "evidence", "run", "--force", *filter(None, names)])
    return [
        waive_hint(verdict, names, "if those tests are meant to go") + then,
        f"or bring them back, and then: {run}",
    ]


def approval_hint(change: "PolicyChange", commit: str) -> str:
    approvers = change.approvers
    who = (
        f"{join_truncated(approvers, separator=' or ')} can approve it"
        if approvers
        else "if that is meant"
    )
    base = f" --base {change.base[:12]}" if change.name_base else ""
    return f"{who}: git evidence approve {commit[:12]}{base}"


def from_the_server(verdict: Verdict) -> list[str]:
    assert verdict.commit
    commit, signers = verdict.commit.id[:12], verdict.policy.gate.signers
    refusing = [check for check in verdict.checks if check.refuses]
    in_ci = [check for check in refusing if failures_in_ci(verdict, check)]
    flaky = [check for check in refusing if check.state == "flaky"]
    lacking = [
        check for check in refusing if not (check.missing_witnesses or check.ratchet_shortfall or check in in_ci + flaky)
    ]
    hints = []
    if any(verdict.trust.signature_of(record).strangers for c in lacking for record in c.untrusted):
        hints.append(f"if that key is yours, {NEW_KEY.format(signers)}")
    if lacking:
        names = [check.name for check in lacking if check.name]
        run = f"git evidence run --commit {commit} {join(names) or '-- <your test command>'}"
        steps = [SYNC, run, *([f"{SIGN} {commit}"] if signers else []), f"{SYNC} --commit {commit}"]
        hints.append(" && ".join(steps))
        hints.append(
            "the hook publishes for you, unless evidence.publish is off: git evidence install"
        )
    if in_ci:
        hints.append(f"{IN_CI}: {SYNC}")
    if stuck := in_ci + flaky:
        hints.append(
            f"{waive_hint(verdict, [check.name for check in stuck])} && {SYNC} --commit {commit}"
        )
    if any(check.missing_witnesses for check in refusing):
        hints.append(f"{WITNESSES}: {SYNC}")
    signed = f" && {SIGN} {commit}" if signers else ""
    hints += ratchet_hints(verdict, f"{signed} && {SYNC} --commit {commit}")
    if change := verdict.unapproved:
        hints.append(f"{approval_hint(change, commit)}{signed} && {SYNC}")
    return hints
