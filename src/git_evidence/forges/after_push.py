"""The pre-push hook's part: it starts the process that posts once git has pushed."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from git_evidence.gate.push import Push
from git_evidence.git.command import GitError
from git_evidence.git.push_process import find_push_process
from git_evidence.git.remote import Remote
from git_evidence.git.transport import strip_credentials
from git_evidence.system.detached import start_detached
from git_evidence.system.terminal import describe_error, print_lines, warning_line

#: No protocol is allowed, so not even a partial clone's git connects to a remote, or prompts.
OFFLINE = {"GIT_ALLOW_PROTOCOL": ""}


class PosterJob(NamedTuple):
    """What the hook tells the poster, as JSON."""

    git_pid: int
    url: str  # without credentials
    tips: list[tuple[str, str]]  # each pushed ref, with its commit
    base: str | None  # the default branch's tip before the push
    is_taken_in: bool  # whether the remote's evidence was fetched


def base_for_statuses(remote: Remote, is_taken_in: bool) -> tuple[str | None, bool]:
    """Return the default branch's tip, and whether it and the evidence are both up to date.

    The tip sets the rules, so one from a tracking ref could turn a refusal into `success`.
    """
    with suppress(GitError):
        if is_taken_in:
            return remote.current_default_tip(), True
    return remote.guessed_head.tip, False


def start_poster(push: Push, remote: Remote, url: str, is_taken_in: bool) -> None:
    """Start the poster for an admitted push, and do not wait for it. A failure is a warning."""
    try:
        base, is_taken_in = base_for_statuses(remote, is_taken_in)
        tips = [(update.ref, commit.id) for update, commit in push.tips]
        git_pid = process.pid if (process := find_push_process()) else os.getppid()
        job = PosterJob(git_pid, strip_credentials(url), tips, base, is_taken_in)
        start_detached("git_evidence.forges.poster", json.dumps(job).encode(), os.environ | OFFLINE)
    except Exception as error:
        print_lines([warning_line(f"no status will be posted: {describe_error(error)[0]}")])
