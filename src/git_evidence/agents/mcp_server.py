"""An MCP server, each of whose tools runs one fixed git-evidence command.

The command runs in its own process. So a tool returns the same JSON as the command line, and a
check's output and signals cannot disturb the protocol's streams. Agents are shown the tools'
docstrings.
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
from git_evidence.agents.tool_results import shorten_checks, shorten_ledger
from git_evidence.model.paths import is_valid_text
from git_evidence.system.terminal import log_as_text

LOG_PAGE_CHARS = 20_000
ERROR_TAIL_BYTES = 2000
READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer(
    "git-evidence",
    version=__version__,
    log_level="WARNING",
    instructions="A check counts only if it ran on the tree exactly as it is now. After your last"
    " edit, call run_check before you say that anything passes.",
)


@server.tool(annotations=READ_ONLY)
async def status() -> dict[str, Any]:
    """The state of each check on the worktree as it is now, and tests that no longer run.
    Of many checks it lists only some that do not pass, and `left_out` counts the others.
    """
    return shorten_checks(await _run_for_json("status", "--json"))


@server.tool()
async def run_check(name: str) -> dict[str, Any]:
    """Run the check of this name in the policy, unless it passes already, and record a receipt.
    For checks that are named NAME:FOLDER, NAME alone runs them all.
    """
    return shorten_checks(await _run_for_json("run", "--json", _operand(name)))


@server.tool(annotations=READ_ONLY)
async def read_log(id: str, name: str = "stdout", skip_last: int = 0) -> str:
    """The end of what the receipt or trial `id` stored. `name` is stdout, stderr, or a report's
    path. For an earlier part, give as `skip_last` the number of characters already read.
    """
    text = log_as_text(await _run("cat", _operand(id), _operand(name)))
    end = max(0, len(text) - max(0, skip_last))
    start = max(0, end - LOG_PAGE_CHARS)
    return (f"[{start} characters come before this]\n" if start else "") + text[start:end]


@server.tool(annotations=READ_ONLY)
async def ledger(rev: str | None = None) -> dict[str, Any]:
    """Each stamped claim beside the run of its check: for a commit, A..B, or the worktree."""
    revision = [_operand(rev)] if rev else []
    return shorten_ledger(await _run_for_json("ledger", "--json", *revision))


@server.tool()
async def try_patch(patch: str, check: str | None = None) -> dict[str, Any]:
    """Try a patch in a clean copy, with the policy's check of this name, or else against the
    newest freeze. It never writes to the worktree. The patch is a unified diff, SEARCH/REPLACE
    blocks, or in the "*** Begin Patch" format.
    """
    check_option = ["--check", _operand(check)] if check else []
    data = patch.encode(errors="backslashreplace")
    return await _run_for_json("try", "--json", *check_option, "-", stdin=data)


def _operand(text: str) -> str:
    """Return the text, unless it would be read as an option or as the `--` before a command."""
    if not text or text.startswith("-") or not is_valid_text(text):
        raise ToolError(f"{text[:100]!r} is not a name")
    return text


async def _run_for_json(*arguments: str, stdin: bytes = b"") -> dict[str, Any]:
    document: dict[str, Any] = json.loads(await _run(*arguments, stdin=stdin))
    return document


async def _run(*arguments: str, stdin: bytes = b"") -> bytes:
    """Run a git-evidence command, and return its standard output.

    A refusal is a normal answer. Raises ToolError only if the command fails without any output.
    """
    command = [sys.executable, "-P", "-m", "git_evidence", *arguments]
    # Errors go to a file and not to memory, since a check may print without end.
    with TemporaryFile() as input_file, TemporaryFile() as error_file:
        input_file.write(stdin)
        input_file.seek(0)
        process = await anyio.run_process(command, stdin=input_file, stderr=error_file, check=False)
        if process.returncode and not process.stdout:
            error_file.seek(max(0, error_file.seek(0, 2) - ERROR_TAIL_BYTES))
            raise ToolError(log_as_text(error_file.read()))
    return process.stdout
