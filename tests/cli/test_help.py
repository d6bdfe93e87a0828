"""Each command has help, and the manual names each command and option."""

import re

import click
import pytest
from harness import PROJECT, Repo

from git_evidence.cli import COMMAND_GROUPS, COMMANDS, evidence


@pytest.mark.parametrize("page", ["git-evidence.1", "reference/commands.md"])
def test_the_manual_names_every_command_and_option_and_no_other(page):
    text = (PROJECT / "docs" / page).read_text().replace("\\-", "-")
    commands = [evidence.get_command(click.Context(evidence), name) for name in COMMANDS]
    options = {opt for c in commands for p in c.params for opt in p.opts if opt.startswith("--")}
    of_others = {"--no-verify", "--junitxml", "--test", "--help", "--version"}
    assert set(re.findall(r"--[a-z][a-z-]+", text)) - of_others == options
    assert [name for name in COMMANDS if not re.search(rf"(\.B |## `){name}\b", text)] == []


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=" ".join)
def test_h_works_everywhere_even_outside_a_repository(tmp_path, command):
    assert "Usage: git evidence" in Repo(tmp_path).must("git", "evidence", *command, "-h").stdout


def test_the_manual_groups_the_commands_as_the_help_does():
    table = (PROJECT / "docs/reference/commands.md").read_text().partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| ([A-Z][^|]*) \| (\[`.*) \|$", table)
    assert {title: tuple(re.findall(r"`(\w+)`", names)) for title, names in rows} == COMMAND_GROUPS
