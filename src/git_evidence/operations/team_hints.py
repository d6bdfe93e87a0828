"""The hints for what no run here would mend: signatures, witnesses, approvals and sync."""

from shlex import join
from typing import TYPE_CHECKING

from git_evidence.git.remote import remote_names, usual_remote
from git_evidence.git.repository import Repository
from git_evidence.model.phrases import some
from git_evidence.model.record import Record
from git_evidence.model.trust import UNSIGNED
from git_evidence.model.verdict import CheckVerdict
from git_evidence.operations.gate import Verdict
from git_evidence.operations.settings import signs
from git_evidence.store.notes import Notes
from git_evidence.store.recent import made_here

if TYPE_CHECKING:
    from git_evidence.model.policy_change import PolicyChange

SIGN, SYNC = "git evidence sign", "git evidence sync"
WITNESSES = "push it to another branch, and have it run and published from there; then"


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
        return bool(check.wants or self._own_doubted(check))

    def after_a_run(self) -> str:
        return SIGN if self._verdict.policy.gate.signers and not signs(self._repo) else ""

    def around(self, runs: list[str], change: "PolicyChange | None") -> list[str]:
        """All the hints, given those that say what to run."""
        doubted = [record for check in self._refusing if (record := self._own_doubted(check))]
        hints = [*dict.fromkeys(map(self._sign, doubted)), *runs]
        if any(check.wants for check in self._refusing):
            hints.append(f"{WITNESSES}: {self._sync()}")
        elif runs and self._remote_may_know_more():
            fresh = self._notes.fanout.root is None
            fetch = f"if it ran elsewhere, get the evidence: {self._sync()}"
            hints = [fetch, *hints] if fresh else [*hints, f"or, {fetch}"]
        return hints + (self._approve(change) if change else [])

    def _own_doubted(self, check: CheckVerdict) -> Record | None:
        """Our own pass or waiver, where all that it lacks is a signature by a listed key."""
        for record in made_here(self._repo, check.untrusted)[-1:] if check.untrusted else ():
            helps = record.kind == "waiver" or record.result == "pass"
            if helps and not self._verdict.trust.seal(record).signers:
                return record
        return None

    def _sign(self, record: Record) -> str:
        commit = self._verdict.commit
        sign = f"{SIGN} {commit.id[:12]}" if commit and commit != self._repo.head() else SIGN
        if not self._verdict.trust.seal(record).strangers:
            return sign
        signers = self._verdict.policy.gate.signers
        return (
            f"have your key added to {signers} on the default branch, and fetch that;"
            f" or set user.signingKey to a key that is in it, then: {sign}"
        )

    def _approve(self, change: "PolicyChange") -> list[str]:
        commit = self._verdict.commit
        if commit is None or commit.tree != self._verdict.tree:
            return ["once the policy is committed: git evidence approve"]
        unsigned = [record for record, why in change.objections if why == UNSIGNED]
        if made_here(self._repo, unsigned):
            return [f"{SIGN} {commit.id[:12]}"]
        then = f" && {SIGN} {commit.id[:12]}" if self.after_a_run() else ""
        hints = [_approval(change, commit.id) + then]
        if remote_names(self._repo):
            hints.append(f"or, if it was approved elsewhere: {self._sync()}")
        return hints

    def _remote_may_know_more(self) -> bool:
        commit = self._verdict.commit
        if not (commit and commit.tree == self._verdict.tree and remote_names(self._repo)):
            return False
        failures = [failure for check in self._refusing for failure in check.failures]
        if failures:
            return made_here(self._repo, failures) != failures
        from git_evidence.git.history import is_shallow

        # These two kinds of clone have commits from the remote that no tracking ref reaches.
        repo = self._repo
        if self._notes.fanout.root is None and (is_shallow(repo) or not repo.has_worktree):
            return True
        return not repo.git.ask("rev-list", "-1", commit.id, "--not", "--remotes", "--")

    def _sync(self) -> str:
        other = self._remote in remote_names(self._repo) and self._remote != usual_remote(
            self._repo
        )
        return join([*SYNC.split(), str(self._remote)]) if other else SYNC


def from_the_server(verdict: Verdict) -> list[str]:
    assert verdict.commit
    hints = []
    refusing = [check for check in verdict.checks if check.refuses]
    then = f" && {SIGN}" if verdict.policy.gate.signers else ""
    if lacking := [check for check in refusing if not check.wants]:
        names = [check.name for check in lacking if check.name]
        run = join(["git", "evidence", "run", *names]) + (
            "" if names else " -- <your test command>"
        )
        hints += [
            "push through the hook, which publishes your evidence; on that commit:"
            f" git evidence install && {SYNC} && {run}{then}"
        ]
    if lacking != refusing:
        hints.append(f"{WITNESSES}: {SYNC}")
    if change := verdict.unapproved:
        signed = f"{then} {verdict.commit.id[:12]}" if then else ""
        hints.append(f"{_approval(change, verdict.commit.id)}{signed} && {SYNC}")
    return hints


def _approval(change: "PolicyChange", commit: str) -> str:
    approvers = change.approvers
    who = f"{some(approvers, separator=' or ')} can approve it" if approvers else "if that is meant"
    base = f" --base {change.base[:12]}" if change.replaces_base else ""
    return f"{who}: git evidence approve {commit[:12]}{base}"
