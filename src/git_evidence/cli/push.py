"""The `push` command."""

import click

from git_evidence.cli.options import complete_remote, complete_revision
from git_evidence.model.push_arguments import parse_push_arguments
from git_evidence.push.command import main as run_push_command


class PassesArguments(click.Command):
    """Leaves every word to git, `--` included, unless the user asks for help."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        asks_for_help = parse_push_arguments(args).asks_for_help
        return super().parse_args(ctx, ["--help"] if asks_for_help else ["--", *args])


def _complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    has_remote = parse_push_arguments(ctx.params.get("arguments") or ()).operands
    return (complete_revision if has_remote else complete_remote)(ctx, param, typed)


@click.command(cls=PassesArguments, short_help="Run the checks that a push lacks, and push.")
@click.argument(
    "arguments",
    nargs=-1,
    type=click.UNPROCESSED,
    metavar="[GIT PUSH'S ARGUMENTS]",
    shell_complete=_complete,
)
def push(arguments: tuple[str, ...]) -> int:
    """Run the checks that the gate lacks for what `git push` would send, and push if it admits all.

    A check runs in the worktree if that holds exactly the commit, and otherwise in a copy.
    With --dry-run the checks run too, but nothing is pushed or published.
    """
    return run_push_command(arguments)  # `__main__` goes there directly
