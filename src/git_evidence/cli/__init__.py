"""The command line. Each command parses its arguments, calls one feature, and prints.

Start at the module of a command's name, which is imported only when that command is used.
`options` has the options that several commands share, and `new_records` their shared steps.
"""

import gc
import importlib
import io
import sys
from keyword import iskeyword

import click

from git_evidence import __version__
from git_evidence.model.hints import Hint, ShellCommand, command
from git_evidence.system.signal_numbers import CTRL_C_EXIT_CODE
from git_evidence.system.startup import prepare_process
from git_evidence.system.terminal import HighlightedLine, error_lines, hint_line, print_lines

#: The commands, in the groups and the order of the help. Each is a function in the module of its
#: name, with a trailing underscore on both if that name is a Python keyword.
COMMAND_GROUPS = {
    "Everyday work": ("push", "run", "status", "show", "watch", "log", "cat"),
    "Set up and maintain": ("init", "install", "uninstall", "doctor", "prune", "completion"),
    "Teams and CI": ("sync", "verify", "waive", "approve", "sign", "report"),
    "Reproduce a run": ("replay", "restore", "export", "inspect", "import"),
    "Coding agents and models": ("agent", "mcp", "stamp", "ledger", "freeze", "try", "prove"),
}
COMMANDS = [name for names in COMMAND_GROUPS.values() for name in names]
HIDDEN_COMMANDS = ["hook"]


class LazyGroup(click.Group):
    """Loads a command when it is used, and lists the commands in groups."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load_command(cmd_name) if cmd_name in COMMANDS + HIDDEN_COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in COMMAND_GROUPS.items():
            rows = [(name.ljust(width), _load_command(name).short_help or "") for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)


def _load_command(name: str) -> click.Command:
    identifier = f"{name}_" if iskeyword(name) else name
    loaded: click.Command = getattr(importlib.import_module(f"{__name__}.{identifier}"), identifier)
    return loaded


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="git-evidence %(version)s")
def evidence() -> None:
    """Run a check, keep its receipt as a git note, and refuse a push that has none.

    Exit 0 means yes, 1 that the evidence says no, and 2 wrong usage or that it cannot tell.
    """


def main() -> None:
    """Run the command in `sys.argv`, and exit with its code."""
    prepare_process()
    code = run_command_line()
    gc.freeze()  # or Python searches every record for cycles as it exits
    sys.exit(code)


def run_command_line() -> int:
    """Return the command's exit code. An error is printed as a message, never as a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = evidence.main(
            prog_name="git evidence", complete_var="_GIT_EVIDENCE_COMPLETE", standalone_mode=False
        )
        return code if isinstance(code, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
    except click.UsageError as error:
        typed = ShellCommand(error.ctx.command_path if error.ctx else "git evidence")
        message = HighlightedLine("", "error:", f" {error.format_message()}")
        print_lines([message, hint_line(Hint(command(typed, "-h")))])
    except (click.Abort, KeyboardInterrupt):
        return CTRL_C_EXIT_CODE
    except Exception as error:
        print_lines(error_lines(error))
    return 2
