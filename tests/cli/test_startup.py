"""What the command does before it reads a repository."""

import re
import sys

import pytest
from harness import Repo

from git_evidence.cli import COMMANDS

# As on Windows: no POSIX modules, and fewer signals. Libraries load first, as they would there.
LIKE_WINDOWS = """
import click, signal, sys
sys.platform = "win32"
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "termios", "resource"]))
del signal.SIGHUP, signal.SIGQUIT, signal.SIGCHLD, signal.SIGKILL, signal.SIGBUS, signal.SIGPIPE
"""


@pytest.mark.parametrize("module", ["git_evidence.__main__", "git_evidence.cli"])
@pytest.mark.parametrize("arguments", [["--version"], ["hook", "pre-push"]], ids=" ".join)
def test_on_windows_it_says_in_one_line_that_it_needs_wsl(tmp_path, module, arguments):
    script = f"{LIKE_WINDOWS}from {module} import main; main()"
    result = Repo(tmp_path).call(sys.executable, "-c", script, *arguments)
    (line,) = result.output.splitlines()
    assert result.code == 2 and "needs WSL" in line


def test_the_help_lists_every_command_once_in_groups_with_the_everyday_ones_first(tmp_path):
    text = Repo(tmp_path).must("git", "evidence", "-h").stdout
    _options, *groups = re.findall(r"(?m)^(\S.*):\n((?:  .*\n)+)", text)
    listed = {title: re.findall(r"(?m)^  (\w+)", body) for title, body in groups}
    assert len(listed) > 2 and listed[groups[0][0]][:3] == ["push", "run", "status"]
    assert sorted(name for names in listed.values() for name in names) == sorted(COMMANDS)
