"""The `mcp` command."""

import click

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command


@click.command(short_help="Serve status, checks, logs, the ledger and trials over MCP.")
def mcp() -> None:
    """Serve this repository to a coding agent, on standard input and output.

    It can run the policy's checks by name. It cannot run a free command, approve or waive.
    """
    try:  # imported here, since its library is an optional extra
        from git_evidence.agents.mcp_server import server
    except ImportError as error:
        raise EvidenceError(
            f"this needs the extra [mcp]: {error}",
            Hint(command("pipx", "install", "--force", ".[mcp]"), "in a clone of git-evidence"),
        ) from None
    server.run()
