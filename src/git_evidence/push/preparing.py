"""Prepares the user's push: runs what the gate lacks, and sees to it that a hook will judge."""

from contextlib import ExitStack

from git_evidence.enforce.destination import RemoteDestination
from git_evidence.gate.policies import policy_cache
from git_evidence.gate.push import Push
from git_evidence.git.remote import remote_name_for
from git_evidence.git.repository import Repository
from git_evidence.git.settings import AUTO_RUN
from git_evidence.git.user_push import PlannedPush
from git_evidence.install.detection import hook_would_run
from git_evidence.store.pending import current_notes


def run_missing_checks(repo: Repository, planned: PlannedPush, is_dry_run: bool) -> int:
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


def hook_settings(repo: Repository, is_dry_run: bool, stack: ExitStack) -> list[str]:
    """Return the settings under which the user's push meets our hook, while `stack` is open."""
    settings = [f"{AUTO_RUN}=false", *(["evidence.publish=false"] if is_dry_run else [])]
    if not hook_would_run(repo):
        from git_evidence.push.temporary_hook import temporary_hook  # spares most pushes

        settings.append(stack.enter_context(temporary_hook(repo)))
    return settings
