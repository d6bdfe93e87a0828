"""Builds the `git evidence push` that repeats the push which the hook is judging."""

from collections.abc import Sequence

from git_evidence.git.push_process import find_push_process
from git_evidence.git.repository import Repository
from git_evidence.git.transport import strip_credentials
from git_evidence.model.hints import ShellCommand, abbreviated, evidence
from git_evidence.model.refs import RefUpdate

MAX_REFSPECS = 10


def push_command(
    repo: Repository, remote: str, updates: Sequence[RefUpdate]
) -> ShellCommand | None:
    """Return the command with the user's own arguments, or else with some that send the same."""
    arguments = _typed_arguments()
    if arguments is None and len(updates) <= MAX_REFSPECS:
        leases = [
            f"--force-with-lease={ref}:{abbreviated(old)}"
            for _, new, ref, old in updates
            if old and new and (ref.startswith("refs/tags/") or not repo.is_ancestor(old, new))
        ]
        arguments = [*leases, remote, *map(_refspec, updates)]
    return None if arguments is None else evidence("push", *map(strip_credentials, arguments))


def _typed_arguments() -> list[str] | None:
    """Return what followed `git push`, if that can be read and no option of git's preceded it."""
    process = find_push_process()
    return process.arguments[1:] if process and process.arguments[:1] == ["push"] else None


def _refspec(update: RefUpdate) -> str:
    if not update.new:
        return f":{update.ref}"
    if update.source == update.ref:
        return update.ref.removeprefix("refs/heads/")
    return f"{update.source}:{update.ref}"
