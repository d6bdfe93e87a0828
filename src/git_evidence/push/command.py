"""The steps of `git evidence push`. The gate is imported while git connects to the remote."""

from collections.abc import Sequence
from contextlib import ExitStack

from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.repository import Repository
from git_evidence.git.user_push import PushWouldFail, plan_push, run_push
from git_evidence.model.errors import PushRejected
from git_evidence.model.push_arguments import PushArguments, parse_push_arguments
from git_evidence.push.jj import with_default_bookmarks
from git_evidence.system.signal_numbers import CTRL_C_EXIT_CODE
from git_evidence.system.terminal import error_lines, print_lines


def main(words: Sequence[str]) -> int:
    """Carry out the command, print any error, and return the exit code."""
    try:
        return _push(parse_push_arguments(words))
    except KeyboardInterrupt:
        return CTRL_C_EXIT_CODE
    except PushRejected as error:
        from git_evidence.enforce.push_text import rejection_lines

        print_lines(rejection_lines(error))
        return 1
    except PushWouldFail as error:
        print_lines(error.lines)
    except Exception as error:
        print_lines(error_lines(error))
    return 2


def _push(arguments: PushArguments) -> int:
    """Run what is missing, and push.

    The last word is the hook's, which also publishes. Only a hook learns exactly what git sends,
    and a branch can move while its checks run.
    """
    if arguments.skips_hooks:
        return _exit_code(run_push(arguments.words))
    with open_repository() as repo, ExitStack() as stack:
        arguments = with_default_bookmarks(repo, arguments)
        only_submodules = _pushes_only_submodules(repo, arguments)
        plans = [] if only_submodules else plan_push(repo, arguments, _import_gate)
        from git_evidence.push.preparing import hook_settings, run_missing_checks

        for planned in plans:
            if exit_code := run_missing_checks(repo, planned, arguments.is_dry_run):
                return exit_code
        settings = hook_settings(repo, arguments.is_dry_run, stack)
        variables = repo.connections.variables_for_user(plans[0].url) if plans else {}
        repo.end_processes()
        return _exit_code(run_push(arguments.words, settings, variables))


def _import_gate() -> None:
    import git_evidence.push.preparing  # noqa: F401


def _pushes_only_submodules(repo: Repository, arguments: PushArguments) -> bool:
    setting = repo.config.get("push.recursesubmodules")
    return (arguments.value_of("--recurse-submodules") or setting) == "only"


def _exit_code(of_git: int) -> int:
    """Return 1 for a push that was refused, and 2 for git's other errors."""
    return 128 - of_git if of_git < 0 else min(of_git, 2)
