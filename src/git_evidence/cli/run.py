from collections.abc import Sequence
from contextlib import closing
from shlex import quote
from typing import Any

import click

from git_evidence.cli.options import (
    complete_check,
    complete_revision,
    finite,
    host_class_option,
    host_option,
    json_option,
    timeout_option,
)
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import POLICY_FILE
from git_evidence.model.record import MODEL_CHANNELS
from git_evidence.operations.audience import Outcome
from git_evidence.operations.install.wiring import is_displaced
from git_evidence.operations.job import Circumstances
from git_evidence.operations.plan import Request, ad_hoc_check
from git_evidence.operations.settings import circumstances_of, unknown_settings
from git_evidence.render import run as render
from git_evidence.render.live import Live
from git_evidence.render.terminal import hint, say, warning
from git_evidence.runner.signals import stop_signal

MAX_JOBS = 256
A_FILE = click.Path(exists=True, dir_okay=False)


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
    "--commit",
    "rev",
    metavar="REV",
    shell_complete=complete_revision,
    help="Run on a clean copy of this commit.",
)
@click.option(
    "--range", "span", metavar="A..B", help="Run on a clean copy of each of these commits."
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    default=1,
    metavar="N",
    help="Run so many commits and checks side by side.",
)
@timeout_option
@host_option
@host_class_option
@click.option(
    "--model-channel",
    type=click.Choice(MODEL_CHANNELS, case_sensitive=False),
    default="none",
    help="What kind of model took part. Default: none.",
)
@click.option("--prompt", type=A_FILE, help="The prompt that the model got; its hash is recorded.")
@click.option("--tool-schema", type=A_FILE, help="The model's tools; its hash is recorded.")
@click.option("--model", metavar="ID", help="The model, as it was reported.")
@click.option("--endpoint", metavar="URL", help="Where the model ran; its host is recorded.")
@click.option(
    "--temperature", type=click.FloatRange(0), callback=finite, metavar="T", help="The model's."
)
@click.option("--max-tokens", type=click.IntRange(0, 1 << 48), metavar="N", help="The model's.")
@click.option("--force", is_flag=True, help="Run a check that already passes on this tree.")
@json_option
def run(
    names: tuple[str, ...],
    command: list[str] | None,
    outputs: tuple[str, ...],
    junit: tuple[str, ...],
    rev: str | None,
    span: str | None,
    jobs: int,
    timeout: float | None,
    host: str | None,
    host_class: str | None,
    model_channel: str,
    force: bool,
    as_json: bool,
    **of_the_model: Any,
) -> int:
    """Run the policy's checks (by default all required ones) or CMD, and record a receipt.

    The receipt names the tree that is on disk, so it counts for any commit of exactly that tree.
    """
    _check_usage(names, command, bool(outputs or junit), rev, span)
    with Repository() as repo:
        say(map(warning, unknown_settings(repo)))
        circumstances = circumstances_of(repo, host, host_class)._replace(
            model_channel=model_channel, fields=_provenance(of_the_model)
        )
        ad_hoc = ad_hoc_check(repo, command, junit, outputs) if command else None
        request = Request(names, ad_hoc, timeout, force or bool(circumstances.fields), jobs)
        with closing(Live(as_json, jobs, of_range=span is not None)) as live:
            outcome = _run(repo, request, circumstances, live, rev, span)
        resumes = not (request.force or host)
        say(render.closing_lines(outcome) if span is None else render.range_lines(outcome, resumes))
        if repo.has_worktree and is_displaced(repo):
            say([warning("the hook is no longer in place here"), hint("git evidence install")])
    if as_json:
        from git_evidence.render import documents

        documents.emit(documents.run(outcome))
    return _exit_code(outcome, passes_it_on=bool(command) and span is None)


def _provenance(options: dict[str, Any]) -> dict[str, Any]:
    if all(value is None for value in options.values()):
        return {}
    from git_evidence.operations.provenance import provenance_of

    return {"provenance": provenance_of(options)}


def _run(
    repo: Repository,
    request: Request,
    circumstances: Circumstances,
    live: Live,
    rev: str | None,
    span: str | None,
) -> Outcome:
    if rev is None and span is None:
        from git_evidence.operations.run import WorktreeRuns

        with WorktreeRuns(repo, request, circumstances, live) as in_the_worktree:
            return in_the_worktree.run()
    from git_evidence.operations.commits import CommitRuns
    from git_evidence.operations.revisions import commits_of

    runs = CommitRuns(repo, request, circumstances, live)
    if span is None:
        return runs.of_commit(repo.commit(rev or ""))
    return runs.of_range(commits_of(repo, span, "run --commit", "run --range"))


def _check_usage(
    names: Sequence[str],
    command: list[str] | None,
    has_products: bool,
    rev: str | None,
    span: str | None,
) -> None:
    if command is not None and names:
        raise click.UsageError("give the names of checks, or a command after --, not both")
    if command is not None and not "".join(command[:1]):
        raise click.UsageError("no command follows --")
    if rev is not None and span is not None:
        raise click.UsageError("give --commit or --range, not both")
    if rev is not None and ".." in rev and not rev.startswith(":/") and "^{/" not in rev:
        raise EvidenceError("--commit takes one commit", f"git evidence run --range {quote(rev)}")
    if span is not None and ".." not in span:
        raise click.UsageError("--range takes A..B, such as origin/main..HEAD")
    if has_products and not command:
        raise EvidenceError(
            "--output and --junit go with a command after --",
            f"for a named check, set outputs or junit in {POLICY_FILE}",
        )


def _exit_code(outcome: Outcome, passes_it_on: bool) -> int:
    if stopped_by := stop_signal():
        return 128 + stopped_by
    receipts = [step.receipt for step in outcome.steps]
    if passes_it_on and receipts and (own := receipts[-1].number("exit_code")):
        return int(own)
    if any(receipt.result in ("fail", "void") for receipt in receipts):
        return 1
    return 0 if outcome.passed else 2
