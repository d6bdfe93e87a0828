"""The steps of `git evidence push`."""

from collections.abc import Sequence
from contextlib import ExitStack

from git_evidence.enforce import push_text
from git_evidence.enforce.destination import RemoteDestination
from git_evidence.gate.policies import policy_cache
from git_evidence.gate.push import Push
from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.remote import remote_name_for
from git_evidence.git.repository import Repository
from git_evidence.git.settings import AUTO_RUN
from git_evidence.git.user_push import PlannedPush, PushWouldFail, plan_push, run_push
from git_evidence.install.detection import hook_would_run
from git_evidence.model.errors import PushRejected
from git_evidence.model.push_arguments import PushArguments, parse_push_arguments
from git_evidence.push.jj import with_default_bookmarks
from git_evidence.store.pending import current_notes
from git_evidence.system.signal_numbers import CTRL_C_EXIT_CODE
from git_evidence.system.terminal import error_lines, print_lines


def main(words: Sequence[str]) -> int:
    """Carry out the command, print any error, and return the exit code."""
    try:
        return _push(parse_push_arguments(words))
    except KeyboardInterrupt:
        return CTRL_C_EXIT_CODE
    except PushRejected as error:
        print_lines(push_text.rejection_lines(error))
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
        settings = [f"{AUTO_RUN}=false"]
        settings += ["evidence.publish=false"] if arguments.is_dry_run else []
        arguments = with_default_bookmarks(repo, arguments)
        submodules = _submodule_pushing(repo, arguments)
        plans = [] if submodules == "only" else plan_push(repo, arguments)
        for planned in plans:
            if exit_code := _prepare(repo, planned, arguments.is_dry_run):
                return exit_code
        if not hook_would_run(repo):
            from git_evidence.push.temporary_hook import temporary_hook  # spares most pushes

            settings.append(stack.enter_context(temporary_hook(repo)))
        # The pushes of submodules would inherit our ssh command, and they may have their own.
        shares = plans and not (submodules == "on-demand" and _has_submodules(repo))
        variables = repo.connections.variables(plans[0].url) if shares else {}
        repo.end_processes()
        return _exit_code(run_push(arguments.words, settings, variables))


def _prepare(repo: Repository, planned: PlannedPush, is_dry_run: bool) -> int:
    """Run what the gate lacks for one URL. Return 0 if the push may go on, or an exit code.

    The hook of a dry run shares no evidence, so the remote's is fetched here.
    """
    remote, url, updates = remote_name_for(repo, planned.remote), planned.url, planned.updates
    push = Push(repo, current_notes(repo), RemoteDestination(repo, remote, url, updates), updates)
    with policy_cache(repo):
        if push.is_admitted and not is_dry_run:
            return 0
    from git_evidence.enforce.missing_runs import complete_evidence  # spares an admitted push

    return complete_evidence(repo, push, remote, url)[1]


def _submodule_pushing(repo: Repository, arguments: PushArguments) -> str | None:
    """Return the value of `--recurse-submodules` that is in force."""
    default = "on-demand" if repo.flag("submodule.recurse", False) else None
    setting = repo.config.get("push.recursesubmodules", default)
    return arguments.value_of("--recurse-submodules") or setting


def _has_submodules(repo: Repository) -> bool:
    return any(key.startswith("submodule.") and key.endswith(".url") for key in repo.config)


def _exit_code(of_git: int) -> int:
    """Return 1 for a push that was refused, and 2 for git's other errors."""
    return 128 - of_git if of_git < 0 else min(of_git, 2)
