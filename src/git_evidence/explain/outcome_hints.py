"""Hints for `ratchet = "names"`, where it takes a run of another commit to tell what is lost."""

from collections.abc import Callable

from git_evidence.explain.check_groups import names_to_run
from git_evidence.gate.decision import Verdict
from git_evidence.model.hints import (
    Hint,
    ShellCommand,
    chain,
    run_command,
    sign_command,
    sync_command,
)

#: Takes a commit, a check's name for each check to run there, and the command that runs them in
#: the worktree. Returns how to run them at that commit, or None if a clean copy will do.
WorktreeRun = Callable[[str, list[str], ShellCommand], Hint | None]


def outcome_hints(verdict: Verdict, in_worktree: WorktreeRun) -> list[Hint]:
    """Return the hints that get the missing outcomes, or this host's own for the base."""
    missing: dict[str, list[str]] = {}  # the checks, by commit
    of_other_host: dict[str, list[str]] = {}
    for check in verdict.checks:
        if check.refuses and (shortfall := check.ratchet_shortfall):
            if shortfall.missing_at:
                missing.setdefault(shortfall.missing_at, []).append(str(check.name))
            elif shortfall.is_from_other_host:
                of_other_host.setdefault(shortfall.base, []).append(str(check.name))

    def run_at(commit: str, names: list[str], advice: str = "") -> Hint:
        short = names_to_run(verdict.policy, names)
        here = run_command(short, options=["--force"])
        if verdict.commit and commit == verdict.commit.id and verdict.commit.tree != verdict.tree:
            return Hint(here, advice)  # it is about the worktree's own pass
        run = in_worktree(commit, names, here) or Hint(run_command(short, commit, ["--force"]))
        sign = sign_command(commit) if verdict.policy.gate.signers else None
        words = ", ".join(filter(None, (advice, run.advice)))
        return Hint(chain(run.command, sign, sync_command(commit=commit)), words)

    hints = []
    for commit, names in missing.items():
        sync = Hint(sync_command(commit=commit), "or, in a clone that ran it and then in yours")
        hints += [run_at(commit, names), sync]
    advice = "or, if this host never ran those tests"
    return hints + [run_at(base, names, advice) for base, names in of_other_host.items()]
