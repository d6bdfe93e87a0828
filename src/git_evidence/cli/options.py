"""The options, completions and prompts that several commands share."""

import copy
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any

import click

from git_evidence.gate.worktree import policy_on_disk
from git_evidence.git.refs import short_ref_names
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.phrases import MANY_CHECKS
from git_evidence.model.policy import checks_by_name
from git_evidence.model.policy_file import MAX_TIMEOUT
from git_evidence.model.record_parts import Provenance
from git_evidence.model.records import HOST_CLASSES, MODEL_CHANNELS
from git_evidence.run.provenance import provenance_of

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

EXISTING_FILE = click.Path(exists=True, dir_okay=False)
FILE_OR_STDIN = click.Path(exists=True, dir_okay=False, allow_dash=True)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def _require_finite(
    ctx: click.Context, param: click.Parameter, number: float | None
) -> float | None:
    if number is not None and not math.isfinite(number):
        raise click.BadParameter("it must be a number")
    return number


timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, MAX_TIMEOUT, min_open=True),
    callback=_require_finite,
    metavar="SECONDS",
    help="Fail a run that takes longer.",
)
host_class_option = click.option(
    "--host-class",
    type=click.Choice(HOST_CLASSES, case_sensitive=False),
    help="What kind of machine runs it. Default: free-server with --host, else the git setting"
    " evidence.hostClass, else ci when CI is set, else laptop.",
)


_MODEL_OPTIONS = [
    click.option(
        "--model-channel",
        type=click.Choice(MODEL_CHANNELS, case_sensitive=False),
        default="none",
        help="What kind of model took part. Default: none.",
    ),
    click.option(
        "--prompt", type=EXISTING_FILE, help="The prompt that the model got; its hash is recorded."
    ),
    click.option(
        "--tool-schema", type=EXISTING_FILE, help="The model's tools; its hash is recorded."
    ),
    click.option("--model", metavar="ID", help="The model, as it was reported."),
    click.option("--endpoint", metavar="URL", help="Where the model ran; its host is recorded."),
    click.option(
        "--temperature",
        type=click.FloatRange(0),
        callback=_require_finite,
        metavar="T",
        help="The model's.",
    ),
    click.option("--max-tokens", type=click.IntRange(0, 1 << 48), metavar="N", help="The model's."),
]


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that describe the language model behind a run or a reply."""
    return reduce(lambda inner, option: option(inner), reversed(_MODEL_OPTIONS), command)


def model_provenance(options: dict[str, Any]) -> Provenance | None:
    """Return what the `model_options` besides --model-channel say, or None if none was given."""
    return None if all(value is None for value in options.values()) else provenance_of(options)


class StrictCommand(click.Command):
    """Refuses two different values for an option that takes one. Click would keep only the last.

    Every command with such an option is of this class.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, list(args))  # click empties the list that it is given
        if not ctx.resilient_parsing:
            self._refuse_conflicts(ctx, args)
        return rest

    def _refuse_conflicts(self, ctx: click.Context, args: list[str]) -> None:
        """Parse the arguments again, as if each option could be repeated, and compare values."""
        params = [copy.copy(param) for param in self.params]
        single = [param for param in params if takes_one_value(param)]
        for option in single:
            option.multiple = True
        given, _, _ = click.Command(None, params=params).make_parser(ctx).parse_args(list(args))
        for option in single:
            words = given.get(option.name or "", ())
            word_by_value = {option.type(word, option, ctx): word for word in words}
            if len(word_by_value) > 1:
                first, second, *_ = word_by_value.values()
                message = f"{option.opts[-1]} takes one value, but got '{first}' and '{second}'"
                raise click.UsageError(message, ctx)


def takes_one_value(param: click.Parameter) -> bool:
    return isinstance(param, click.Option) and not (param.is_flag or param.multiple)


class CommandAfterDashes(StrictCommand):
    """Passes what follows `--` as `command`. Click would mix it with the names of checks."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end_of_options = args.index("--") if "--" in args else len(args)
        try:
            rest = super().parse_args(ctx, args[:end_of_options])
        except click.NoSuchOption as error:
            message = f"{error.format_message()} A command of your own goes after --."
            raise click.UsageError(message, ctx) from None
        ctx.params["command"] = command = args[end_of_options + 1 :] if "--" in args else None
        if command is not None and not "".join(command[:1]) and not ctx.resilient_parsing:
            raise click.UsageError("no command follows --", ctx)
        return rest


def confirm(question: str, consequence: str, hint: Hint) -> bool:
    """Ask the user. With no terminal, raise an error that states the consequence."""
    if not sys.stdin.isatty():
        raise EvidenceError(f"there is no terminal to ask on, so {consequence}", hint)
    return click.confirm(question, err=True)


def complete_check(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    with suppress(EvidenceError), Repository() as repo:
        policy = policy_on_disk(repo)
        checks = policy.checks if policy else ()
        names = list(checks_by_name(checks))
        if len(checks) > MANY_CHECKS:  # a stanza's checks are offered once its name is typed
            hidden = {c.name for c in checks if c.stanza and not typed.startswith(c.stanza)}
            names = [name for name in names if name not in hidden]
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
