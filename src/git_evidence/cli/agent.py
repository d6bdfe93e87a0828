"""The `agent` command."""

import click

from git_evidence.agents import dispatch, settings_file
from git_evidence.agents.registry import AGENTS
from git_evidence.cli.install import print_install_result
from git_evidence.gate.worktree import policy_on_disk
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, evidence
from git_evidence.system.terminal import hint_line, print_lines, warning_line


class AgentName(click.Choice[str]):
    def get_missing_message(self, param: click.Parameter, ctx: click.Context | None) -> str:
        return ""  # click would list the choices again, on lines that an error prints escaped


agent_argument = click.argument("name", type=AgentName(list(AGENTS), case_sensitive=False))


@click.group(short_help="Hold a coding agent's turns to the evidence.")
def agent() -> None:
    """Hooks for Claude Code, Codex, Gemini CLI and Cursor."""


@agent.command(short_help="Add the hooks to an agent's project settings.")
@agent_argument
def install(name: str) -> None:
    """Add the hooks to an agent's project settings. All else in them stays as it is."""
    with Repository() as repo:
        policy = policy_on_disk(repo)
        print_install_result(settings_file.install(repo, name))
    if not (policy and any(check.required for check in policy.checks)):
        cause = "no policy names a required check, so the hook has nothing to hold a turn to"
        print_lines([warning_line(cause), hint_line(Hint(evidence("init")))])


@agent.command(short_help="Take the hooks out again.")
@agent_argument
def uninstall(name: str) -> None:
    """Take the hooks out of an agent's project settings. All else in them stays as it is."""
    with Repository() as repo:
        print_install_result(settings_file.uninstall(repo, name))


@agent.command(
    short_help="What the agent calls.", context_settings={"ignore_unknown_options": True}
)
@click.argument("arguments", metavar="AGENT", nargs=-1, type=click.UNPROCESSED)
def hook(arguments: tuple[str, ...]) -> int:
    """Read one of AGENT's events on standard input, and answer it."""
    return dispatch.main(list(arguments))
