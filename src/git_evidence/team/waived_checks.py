"""Tells which checks the names that were given to `waive` stand for."""

from collections.abc import Sequence

from git_evidence.explain.check_groups import lacks_pass, names_to_waive
from git_evidence.gate.decision import Verdict
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, waive_command


def checks_to_waive(verdict: Verdict, names: Sequence[str]) -> list[str]:
    """Return the named checks, and for a stanza those of its checks that lack a pass.

    A waiver for a check that passes would lie in wait, and let a later failure through.
    """
    policy = verdict.policy
    if policy.checks and not names:
        refusing = [check for check in verdict.checks if check.refuses] or verdict.checks
        meant = names_to_waive(policy, verdict.checks, (check.name for check in refusing))
        raise EvidenceError("with a policy, a waiver names its check", Hint(waive_command(meant)))
    named = policy.checks_named(names, Hint(waive_command()))
    wanted = {*names, *(check.name for check in verdict.checks if lacks_pass(check))}
    chosen = [str(check.name) for check in named if check.name in wanted]
    if named and not chosen:
        hint = Hint(advice=f"to waive one all the same, name it, such as '{named[0].name}'")
        raise EvidenceError(f"no check of '{names[0]}' needs a waiver", hint)
    return chosen
