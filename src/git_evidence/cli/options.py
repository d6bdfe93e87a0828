"""Options and completions that several commands share."""

from contextlib import suppress

import click

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def complete_check(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from git_evidence.operations.worktree import policy_on_disk

    with suppress(EvidenceError), Repository() as repo:
        policy = policy_on_disk(repo)
        names = [str(check.name) for check in policy.checks] if policy else []
        return [name for name in names if name.startswith(typed)]
    return []


def complete_revision(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    with suppress(EvidenceError), Repository() as repo:
        refs = repo.git.text("rev-parse", "--symbolic", "--branches", "--tags", "--remotes")
        return [name for name in ["HEAD", *refs.split()] if name.startswith(typed)]
    return []


def complete_remote(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    with suppress(EvidenceError), Repository() as repo:
        return [name for name in repo.git.text("remote").split() if name.startswith(typed)]
    return []


revision_argument = click.argument("rev", default="HEAD", shell_complete=complete_revision)
