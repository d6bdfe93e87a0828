"""The `completion` command."""

from importlib.resources import files

import click

SHELLS = ("bash", "zsh", "fish")


@click.command(short_help="Print a shell's completion script.")
@click.argument("shell", type=click.Choice(SHELLS, case_sensitive=False))
def completion(shell: str) -> None:
    """Print the script that completes `git evidence` and `git-evidence` in a shell."""
    script = files("git_evidence.cli") / "completions" / f"git-evidence.{shell}"
    click.echo(script.read_text("utf-8"), nl=False)
