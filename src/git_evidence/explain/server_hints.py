"""The hints in a server's refusal. It knows nothing of the clone where they will be typed."""

from shlex import join

from git_evidence.explain.team_hints import (
    IN_CI,
    NEW_KEY,
    SIGN,
    SYNC,
    WITNESSES,
    approval_hint,
    failures_in_ci,
    ratchet_hints,
    waive_hint,
)
from git_evidence.gate.decision import Verdict


def from_the_server(verdict: Verdict) -> list[str]:
    assert verdict.commit
    commit, signers = verdict.commit.id[:12], verdict.policy.gate.signers
    refusing = [check for check in verdict.checks if check.refuses]
    in_ci = [check for check in refusing if failures_in_ci(verdict, check)]
    flaky = [check for check in refusing if check.state == "flaky"]
    lacking = [
        check for check in refusing if not (check.wants or check.fewer or check in in_ci + flaky)
    ]
    hints = []
    if any(verdict.trust.seal(record).strangers for c in lacking for record in c.untrusted):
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
    if any(check.wants for check in refusing):
        hints.append(f"{WITNESSES}: {SYNC}")
    signed = f" && {SIGN} {commit}" if signers else ""
    hints += ratchet_hints(verdict, f"{signed} && {SYNC} --commit {commit}")
    if change := verdict.unapproved:
        hints.append(f"{approval_hint(change, commit)}{signed} && {SYNC}")
    return hints
