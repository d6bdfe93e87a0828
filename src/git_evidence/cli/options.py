"""Options and completions that several commands share."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any

import click

from git_evidence.git.refs import short_ref_names
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy_file import MAX_TIMEOUT
from git_evidence.model.records import HOST_CLASSES, MODEL_CHANNELS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

A_FILE = click.Path(exists=True, dir_okay=False)
GIVEN = click.Path(exists=True, dir_okay=False, allow_dash=True)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def finite(ctx: click.Context, param: click.Parameter, number: float | None) -> float | None:
    if number is not None and not math.isfinite(number):
        raise click.BadParameter("it must be a number")
    return number


timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, MAX_TIMEOUT, min_open=True),
    callback=finite,
    metavar="SECONDS",
    help="Fail a run that takes longer.",
)
host_option = click.option("--host", metavar="ALIAS", help="Run on this host, over your own ssh.")
host_class_option = click.option(
    "--host-class",
    type=click.Choice(HOST_CLASSES, case_sensitive=False),
    help="What kind of machine runs it. Default: free-server with --host, else the git setting"
    " evidence.hostClass, else ci when CI is set, else laptop.",
)


_OF_THE_MODEL = [
    click.option(
        "--model-channel",
        type=click.Choice(MODEL_CHANNELS, case_sensitive=False),
        default="none",
        help="What kind of model took part. Default: none.",
    ),
    click.option(
        "--prompt", type=A_FILE, help="The prompt that the model got; its hash is recorded."
    ),
    click.option("--tool-schema", type=A_FILE, help="The model's tools; its hash is recorded."),
    click.option("--model", metavar="ID", help="The model, as it was reported."),
    click.option("--endpoint", metavar="URL", help="Where the model ran; its host is recorded."),
    click.option(
        "--temperature", type=click.FloatRange(0), callback=finite, metavar="T", help="The model's."
    ),
    click.option("--max-tokens", type=click.IntRange(0, 1 << 48), metavar="N", help="The model's."),
]


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return reduce(lambda inner, option: option(inner), reversed(_OF_THE_MODEL), command)


def provenance_fields(options: dict[str, Any]) -> dict[str, Any]:
    if all(value is None for value in options.values()):
        return {}
    from git_evidence.run.provenance import provenance_of

    return {"provenance": provenance_of(options)}


class WithCommand(click.Command):
    """Keeps what follows `--` apart from the names of checks, which click would not."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        try:
            rest = super().parse_args(ctx, args[:cut])
        except click.NoSuchOption as error:
            message = f"{error.format_message()} A command of your own goes after --."
            raise click.UsageError(message, ctx) from None
        ctx.params["command"] = command = args[cut + 1 :] if "--" in args else None
        if command is not None and not "".join(command[:1]) and not ctx.resilient_parsing:
            raise click.UsageError("no command follows --", ctx)
        return rest


def agrees(question: str, otherwise: str, fix: str) -> bool:
    if not sys.stdin.isatty():
        raise EvidenceError(f"there is no terminal to ask on, so {otherwise}", fix)
    return click.confirm(question, err=True)


def complete_check(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from git_evidence.gate.worktree import policy_on_disk

    with suppress(EvidenceError), Repository() as repo:
        policy = policy_on_disk(repo)
        names = [str(check.name) for check in policy.checks] if policy else []
        return [name for name in names if name.startswith(typed)]
    return []


def complete_revision(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    with suppress(EvidenceError), Repository() as repo:
        return [name for name in ["HEAD", *short_ref_names(repo)] if name.startswith(typed)]
    return []


def complete_remote(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    with suppress(EvidenceError), Repository() as repo:
        return [name for name in remote_names(repo) if name.startswith(typed)]
    return []


revision_argument = click.argument("rev", default="HEAD", shell_complete=complete_revision)


def checks_option(help: str) -> Decorator:
    return click.option(
        "--check", "checks", multiple=True, metavar="NAME", shell_complete=complete_check, help=help
    )


def base_option(help: str, required: bool = False) -> Decorator:
    return click.option(
        "--base", required=required, metavar="REV", shell_complete=complete_revision, help=help
    )
