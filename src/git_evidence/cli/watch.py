"""The `watch` command."""

import click

from git_evidence.git.repository import Repository
from git_evidence.git.settings import unknown_settings
from git_evidence.system.signals import stop_signal
from git_evidence.system.terminal import print_lines, warning_line
from git_evidence.watch.watch_text import WatchDisplay
from git_evidence.watch.watcher import Watcher


@click.command(short_help="Keep running the checks that your unpushed commits lack.")
def watch() -> int:
    """Run the checks that the gate will ask of your unpushed commits, as you make them.

    They run in copies and at a low priority, so you can keep working. Ctrl-C ends it.
    """
    with Repository() as repo:
        print_lines(map(warning_line, unknown_settings(repo)))
        Watcher(repo, WatchDisplay()).watch()
    return 128 + (stop_signal() or 0)
