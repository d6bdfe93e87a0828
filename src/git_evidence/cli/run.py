import math
from collections.abc import Sequence

import click

from git_evidence.cli.options import complete_check, json_option
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import POLICY_FILE
from git_evidence.model.policy_file import MAX_TIMEOUT
from git_evidence.model.record import HOST_CLASSES, MODEL_CHANNELS
from git_evidence.operations.install.wiring import is_displaced
from git_evidence.operations.receipt import Circumstances
from git_evidence.operations.run import Step, ad_hoc_check, run_ad_hoc, run_named
from git_evidence.operations.settings import choose_host_class, hides_identity, unknown_settings
from git_evidence.render import run as render
from git_evidence.render.terminal import hint, say, warning


class RunCommand(click.Command):
    """Keeps what follows `--` apart from the names of checks, which click would not."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        try:
            rest = super().parse_args(ctx, args[:cut])
        except click.NoSuchOption as error:
            message = f"{error.format_message()} A command of your own goes after --."
            raise click.UsageError(message, ctx) from None
        ctx.params["command"] = args[cut + 1 :] if "--" in args else None
        return rest


@click.command(cls=RunCommand, short_help="Run checks or a command, and record the receipts.")
@click.argument("names", nargs=-1, metavar="[CHECK...] [-- CMD...]", shell_complete=complete_check)
@click.option(
    "--output", "outputs", multiple=True, metavar="PATH", help="A file that CMD must write."
)
@click.option("--junit", multiple=True, metavar="PATH", help="A JUnit report that CMD must write.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, MAX_TIMEOUT, min_open=True),
    metavar="SECONDS",
    help="Fail a run that takes longer.",
)
@click.option(
    "--host-class",
    type=click.Choice(HOST_CLASSES, case_sensitive=False),
    help="What kind of machine this is. Default: ci when CI is set, otherwise laptop.",
)
@click.option(
    "--model-channel",
    type=click.Choice(MODEL_CHANNELS, case_sensitive=False),
    default="none",
    help="What kind of model took part. Default: none.",
)
@click.option("--force", is_flag=True, help="Run a check that already passes on this tree.")
@json_option
def run(
    names: tuple[str, ...],
    command: list[str] | None,
    outputs: tuple[str, ...],
    junit: tuple[str, ...],
    timeout: float | None,
    host_class: str | None,
    model_channel: str,
    force: bool,
    as_json: bool,
) -> int:
    """Run the policy's checks (by default all required ones) or CMD, and record a receipt.

    The receipt names the tree that is on disk, so it counts for any commit of exactly that tree.
    """
    _check_usage(names, command, bool(outputs or junit), timeout)
    with Repository() as repo:
        say(map(warning, unknown_settings(repo)))
        host_class = choose_host_class(repo, host_class)
        circumstances = Circumstances(host_class, model_channel, as_json, hides_identity(repo))
        if command:
            check = ad_hoc_check(repo, command, junit, outputs, timeout)
            events = run_ad_hoc(repo, check, circumstances)
        else:
            events = run_named(repo, names, timeout, force, circumstances)
        steps = []
        for event in events:
            if isinstance(event, Step):
                steps.append(event)
            say(render.step_lines(event) if isinstance(event, Step) else [warning(event)])
        say(render.closing_lines(steps))
        if is_displaced(repo):
            say([warning("the hook is no longer in place here"), hint("git evidence install")])
    if as_json:
        from git_evidence.render import documents

        documents.emit(documents.run(steps))
    return _exit_code(steps)


def _check_usage(
    names: Sequence[str], command: list[str] | None, has_products: bool, timeout: float | None
) -> None:
    if command is not None and names:
        raise click.UsageError("give the names of checks, or a command after --, not both")
    if command is not None and not "".join(command[:1]):
        raise click.UsageError("no command follows --")
    if timeout is not None and math.isnan(timeout):
        raise click.UsageError("--timeout takes a number of seconds")
    if has_products and not command:
        raise EvidenceError(
            "--output and --junit go with a command after --",
            f"for a named check, set outputs or junit in {POLICY_FILE}",
        )


def _exit_code(steps: Sequence[Step]) -> int:
    last = steps[-1]
    if last.ran and last.ran.stopped_by:
        return 128 + last.ran.stopped_by
    if last.check.name is None and (own := last.receipt.number("exit_code")):
        return int(own)
    results = {step.receipt.result for step in steps}
    if results & {"fail", "void"}:
        return 1
    return 2 if "unfinished" in results else 0
