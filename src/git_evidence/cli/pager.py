"""Long output, through the pager that git would use."""

import os
import sys
from collections.abc import Iterable
from shlex import join

import click

from git_evidence.git.repository import Repository


def page(repo: Repository, lines: Iterable[str]) -> None:
    """The lines are made only as fast as they are read, and a reader may leave at any time."""
    if sys.stdout.isatty() and (pager := repo.git.ask("var", "GIT_PAGER")) not in (None, "cat"):
        os.environ["PAGER"] = join(["sh", "-c", str(pager)])
        os.environ.setdefault("LESS", "FRX")  # as git does: output that fits is just printed
        click.echo_via_pager(iter(lines), color=True)
        return
    try:
        sys.stdout.writelines(lines)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
