"""The MCP server, through the SDK's own client."""

import asyncio
import json
import os
import sys

import pytest
from harness import edit, need_package
from harness.manual import runs


def converse(repo, settings, story):
    need_package("mcp")
    from mcp import Client, StdioServerParameters

    async def main():
        (entry,) = json.loads(settings.text)["mcpServers"].values()
        server = StdioServerParameters(**entry, cwd=repo.path, env=dict(os.environ))
        async with Client(server) as client:
            await story(client)

    asyncio.run(main())


@pytest.mark.external
@runs("how-to/agents.md", settings="mcpServers")
def test_a_client_goes_from_a_failure_to_a_candidate(repo, settings):
    repo.policy(tests="cat; printf '\\033[2J'; seq 10000; grep two app.txt")
    repo.stamp("All tests pass.")

    async def story(client):
        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result
            return result.structured_content

        assert (await call("status"))["checks"][0]["state"] == "missing"
        (check,) = (await call("run_check", name="tests"))["checks"]
        assert check["result"] == "fail"
        log = (await call("read_log", id=check["receipt"]))["result"]
        assert log.endswith("10000\n") and len(log) < 21_000
        start = await call("read_log", id=check["receipt"], skip_last=40_000)
        assert start["result"].startswith("\\x1b[2J1\n")
        assert (await call("ledger"))["rows"][0]["state"] == "contradicted"
        for new, state in (("three", "refused"), ("two", "candidate")):
            trial = await call("try_patch", patch=edit("app.txt", "one", new), check="tests")
            assert trial["state"] == state

    converse(repo, settings, story)
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.external
@runs("how-to/agents.md", settings="mcpServers")
def test_it_has_no_way_to_run_a_free_command_approve_or_waive(counted, settings):
    async def story(client):
        tools = (await client.list_tools()).tools
        assert {tool.name: set(tool.input_schema["properties"]) for tool in tools} == {
            "status": set(),
            "run_check": {"name"},
            "read_log": {"id", "name", "skip_last"},
            "ledger": {"rev"},
            "try_patch": {"patch", "check"},
        }
        for name in ("touch ran", "tests; touch ran", "--", "--host=x", "", "a\0b"):
            assert (await client.call_tool("run_check", {"name": name})).is_error
        assert (await client.call_tool("try_patch", {"patch": "x", "check": "--apply"})).is_error
        unknown = await client.call_tool("run_check", {"name": "test"})
        assert "did you mean 'tests'" in unknown.content[0].text

    converse(counted, settings, story)
    assert not counted.lines()


def test_without_the_extra_it_says_how_to_get_it(plain):
    script = "import sys; sys.modules['mcp'] = None; from git_evidence.cli import main; main()"
    result = plain.call(sys.executable, "-c", script, "mcp")
    assert result.code == 2 and "'.[mcp]'" in result.stderr
