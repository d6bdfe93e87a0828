"""The command line. A command's module is imported only when that command is used."""

import importlib
import io
import sys
from keyword import iskeyword

import click

from git_evidence import __version__
from git_evidence.__main__ import main as main  # scripts of earlier installations start here
from git_evidence.system.signal_numbers import CTRL_C_EXIT_CODE
from git_evidence.system.terminal import HighlightedLine, error_lines, hint_line, print_lines

# In the order of the help text. The values are modules that have a function of the key's name.
COMMANDS = {
    "init": "init",
    "install": "install",
    "uninstall": "install",
    "doctor": "doctor",
    "run": "run",
    "status": "status",
    "verify": "verify",
    "waive": "waive",
    "show": "status",
    "log": "log",
    "cat": "cat",
    "report": "report",
    "sync": "sync",
    "sign": "sign",
    "approve": "approve",
    "prune": "prune",
    "replay": "replay",
    "restore": "restore",
    "export": "export",
    "inspect": "inspect",
    "import": "inspect",
    "stamp": "ledger",
    "ledger": "ledger",
    "freeze": "trial",
    "try": "trial",
    "prove": "prove",
    "agent": "agent",
    "mcp": "mcp",
    "completion": "completion",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(
            module, f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
        )
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="git-evidence %(version)s")
def evidence() -> None:
    """Run a check, keep its receipt as a git note, and refuse a push that has none.

    Exit 0 means yes, 1 that the evidence says no, and 2 wrong usage or that it cannot tell.
    """


def exit_code() -> int:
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
        command = error.ctx.command_path if error.ctx else "git evidence"
        print_lines(
            [
                HighlightedLine("", "error:", f" {error.format_message()}"),
                hint_line(f"{command} -h"),
            ]
        )
    except (click.Abort, KeyboardInterrupt):
        return CTRL_C_EXIT_CODE
    except Exception as error:
        print_lines(error_lines(error))
    return 2
