"""Keeps a check that asks git for its files from passing on a snapshot with untracked files."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence

from git_evidence.model.hints import Hint, git, run_command
from git_evidence.model.outcome import ProcessExit
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Check
from git_evidence.runner.git_trace import command_blind_to_untracked, trace_variables
from git_evidence.runner.secret_files import is_secret_file

MAX_PATHS_IN_THE_HINT = 8


def run_watching_git(
    run: Callable[[Mapping[str, str]], ProcessExit],
    root: str,
    check: Check,
    untracked: Sequence[str],
) -> ProcessExit:
    """Run the check, which is unfinished if it succeeds after git left `untracked` out of a list.

    `run` takes further variables for the command. There are none unless the subject holds an
    untracked file.
    """
    if not (unlisted := check.among_inputs(untracked)):
        return run({})
    with tempfile.NamedTemporaryFile(prefix="git-evidence-trace-") as trace:
        process = run(trace_variables(trace.name))
        succeeded = process == ProcessExit(0)
        name = command_blind_to_untracked(trace, root) if succeeded else None
    if name is None:
        return process
    reason = f"it ran git {name}, which leaves out untracked files: {join_truncated(unlisted)}"
    return ProcessExit(0, reason, hint=_hint(root, check, unlisted))


def _hint(root: str, check: Check, unlisted: Sequence[str]) -> Hint:
    if secret := list(filter(is_secret_file, unlisted)):
        return Hint(
            advice=f"ignore {join_truncated(secret)}, add the other files, and run it again"
        )
    paths = [os.path.relpath(os.path.join(root, path)) for path in unlisted]
    names = paths if len(paths) <= MAX_PATHS_IN_THE_HINT else [":/"]
    run = run_command([check.name], options=[] if check.name else ["--", *check.run])
    return Hint(git("add", "--", *names).then(run), "ignore them, or add them")
