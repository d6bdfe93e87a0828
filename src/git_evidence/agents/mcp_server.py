"""An MCP server. Each tool is one fixed command of ours, in a process of its own: so it gives the
same JSON, and a check's output and signals stay off the protocol's streams.
"""

import json
import sys
from tempfile import TemporaryFile
from typing import Any

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from git_evidence import __version__
from git_evidence.model.paths import is_valid_text
from git_evidence.system.terminal import log_as_text

LOG_SHOWN = 20_000  # characters at a time
ERROR_SHOWN = 2000
READS = ToolAnnotations(read_only_hint=True)

server = MCPServer(
    "git-evidence",
    version=__version__,
    log_level="WARNING",
    instructions="A check counts only if it ran on the tree exactly as it is now. After your last"
    " edit, call run_check before you say that anything passes.",
)


@server.tool(annotations=READS)
async def status() -> dict[str, Any]:
    """The state of each check on the worktree as it is now, and tests that no longer run."""
    return await _document("status", "--json")


@server.tool()
async def run_check(name: str) -> dict[str, Any]:
    """Run the check of this name in the policy, unless it passes already, and record a receipt."""
    return await _document("run", "--json", _operand(name))


@server.tool(annotations=READS)
async def read_log(id: str, name: str = "stdout", skip_last: int = 0) -> str:
    """The end of what the receipt or trial `id` stored. `name` is stdout, stderr, or a report's
    path. For an earlier part, give as `skip_last` the number of characters already read.
    """
    text = log_as_text(await _output("cat", _operand(id), _operand(name)))
    end = max(0, len(text) - max(0, skip_last))
    start = max(0, end - LOG_SHOWN)
    return (f"[{start} characters come before this]\n" if start else "") + text[start:end]


@server.tool(annotations=READS)
async def ledger(rev: str | None = None) -> dict[str, Any]:
    """Each claim of a stamped reply beside the run of its check: for a commit, or the worktree."""
    return await _document("ledger", "--json", *([_operand(rev)] if rev else []))


@server.tool()
async def try_patch(patch: str, check: str | None = None) -> dict[str, Any]:
    """Try a unified diff in a clean copy, with the policy's check of this name, or else against
    the newest freeze. It never writes to the worktree.
    """
    against = ["--check", _operand(check)] if check else []
    data = patch.encode(errors="backslashreplace")
    return await _document("try", "--json", *against, "-", stdin=data)


def _operand(text: str) -> str:
    """It must not become an option, or the `--` that starts a free command."""
    if not text or text.startswith("-") or not is_valid_text(text):
        raise ToolError(f"{text[:100]!r} is not a name")
    return text


async def _document(*arguments: str, stdin: bytes = b"") -> dict[str, Any]:
    document: dict[str, Any] = json.loads(await _output(*arguments, stdin=stdin))
    return document


async def _output(*arguments: str, stdin: bytes = b"") -> bytes:
    """A refusal is an answer. Only a command that gives none is an error."""
    command = [sys.executable, "-P", "-m", "git_evidence", *arguments]
    with TemporaryFile() as given, TemporaryFile() as said:  # a check may print without end
        given.write(stdin)
        given.seek(0)
        done = await anyio.run_process(command, stdin=given, stderr=said, check=False)
        if done.returncode and not done.stdout:
            said.seek(max(0, said.seek(0, 2) - ERROR_SHOWN))
            raise ToolError(log_as_text(said.read()))
    return done.stdout
