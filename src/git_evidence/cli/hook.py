"""The `hook` command."""

import click

from git_evidence.hook import main as run_hook

PASS_THROUGH = {"ignore_unknown_options": True}


@click.command(hidden=True, add_help_option=False, context_settings=PASS_THROUGH)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def hook(arguments: tuple[str, ...]) -> int:
    """Run a git hook, for a script that starts at `cli.main`. `__main__` goes there directly."""
    return run_hook(arguments)
