"""The tool's commands, called in this process so that the fuzzer sees their branches."""

import io
import json
import os
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

from harness import COPIES_CASES, Repo, report

from git_evidence.cli import run_command_line


def project(folder):
    """A repository whose check `tests` has passed on two trees, and has a report and an output."""
    repo = Repo.create(folder / "project")
    repo.write(".gitignore", "junit.xml\n")
    repo.write("cases.xml", report("", "", "skipped"))
    repo.policy(tests=COPIES_CASES | {"outputs": "junit.xml"})
    repo.passes()
    repo.commit(files={"cases.xml": report("", "skipped")})
    return repo, repo.receipt()


def call(where, *arguments):
    """It must end as a command may, with nothing that steers a terminal. Gives code and output."""
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in range(2)]
    with (
        chdir(where),
        redirect_stdout(streams[0]),
        redirect_stderr(streams[1]),
        patch.object(sys, "argv", ["git-evidence", *map(str, arguments)]),
        patch.dict(os.environ, GIT_EVIDENCE_DEBUG="1"),
    ):
        code = run_command_line()
    stdout, stderr = (stream.detach().getvalue().decode() for stream in streams)
    assert code in (0, 1, 2), (arguments, code)
    assert (stdout + stderr).replace("\n", "").isprintable(), (arguments, stdout, stderr)
    return code, strict_json(stdout) if "--json" in arguments and stdout else stdout


def strict_json(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)
