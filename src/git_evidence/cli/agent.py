import click

from git_evidence.agents import settings_file
from git_evidence.agents.registry import AGENTS
from git_evidence.cli.install import say_report
from git_evidence.gate.worktree import policy_on_disk
from git_evidence.git.repository import Repository
from git_evidence.system.terminal import hint_line, print_lines, warning_line


class AgentName(click.Choice[str]):
    def get_missing_message(self, param: click.Parameter, ctx: click.Context | None) -> str:
        return ""  # click would list the choices again, on lines that an error prints escaped


which_agent = click.argument("name", type=AgentName(list(AGENTS), case_sensitive=False))


@click.group(short_help="Hold a coding agent's turns to the evidence.")
def agent() -> None:
    """Hooks for Claude Code, Codex, Gemini CLI and Cursor."""


@agent.command(short_help="Add the hooks to an agent's project settings.")
@which_agent
def install(name: str) -> None:
    """Add the hooks to an agent's project settings. All else in them stays as it is."""
    with Repository() as repo:
        policy = policy_on_disk(repo)
        say_report(settings_file.install(repo, name))
    if not (policy and any(check.required for check in policy.checks)):
        cause = "no policy names a required check, so the hook has nothing to hold a turn to"
        print_lines([warning_line(cause), hint_line("git evidence init")])


@agent.command(short_help="Take the hooks out again.")
@which_agent
def uninstall(name: str) -> None:
    """Take the hooks out of an agent's project settings. All else in them stays as it is."""
    with Repository() as repo:
        say_report(settings_file.uninstall(repo, name))


@agent.command("hook", short_help="What the agent calls.")
@click.argument("agent")
def hook_(agent: str) -> int:
    """Read one of AGENT's events on standard input, and answer it."""
    from git_evidence.agents import dispatch

    return dispatch.main([agent])
