"""A command that is not found leaves a run `unfinished`, and a true failure never does."""

import json

import pytest
from harness import need_program, report

from git_evidence.runner.missing_command import missing_command

NPM = "\n> p@1.0.0 test\n> {}\n\n"
PNPM = "\n> p@1.0.0 test /p\n> {}\n\n\u2009ELIFECYCLE\u2009 Test failed. See above for details.\n"
DASH = "sh: 1: jest: not found\n"
MAKE = "make: *** [Makefile:2: test] Error {}\n"

# Each is a command, its exit code, its stdout and its stderr.
NOT_FOUND = {
    "npm": ("npm test", 127, NPM.format("tsc && jest --ci"), DASH),
    "npm, silent": ("npm -s test", 127, "", DASH),
    "npm in a workspace": ("npm test -w b", 127, NPM.format("jest"), DASH + "npm error code 127\n"),
    "npm on macOS": ("npm test", 127, NPM.format("jest"), "sh: jest: command not found\n"),
    "env": ("npm test", 127, NPM.format("env jest"), "env: 'jest': No such file or directory\n"),
    "yarn 1": (
        "yarn test",
        127,
        "yarn run v1.22.22\n\x1b[2m$ jest\x1b[22m\n",
        f"/bin/{DASH}error Command failed with exit code 127.\n",
    ),
    "yarn 4": ("yarn test", 127, "", "command not found: jest\n"),
    "pnpm": ("pnpm test", 1, PNPM.format("tsc && jest"), DASH),
    "make": ("make", 2, "", "make: jest: No such file or directory\n" + MAKE.format(127)),
    "make in make": (
        "make",
        2,
        "",
        f"/bin/{DASH}make[1]: *** [Makefile:9: unit] Error 127\n{MAKE.format(2)}",
    ),
    "zsh": ("zsh -c jest", 127, "", "zsh:1: command not found: jest\n"),
}
FAILURES = {
    "a pass": ("jest; true", 0, "", DASH),
    "only the exit code": ("npm test", 127, NPM.format("jest"), ""),
    "only the message": ("npm test", 1, NPM.format("jest"), DASH),
    "a test's own command": ("npm test", 127, NPM.format("node test.js"), DASH),
    "a script's own command": ("./test.sh", 127, "", "./test.sh: 2: jest: not found\n"),
    "tests went on": ("jest; ./test", 127, "", DASH + "FAILED test_one\n"),
    "a fallback": ("mocha || jest", 127, "", DASH),
    "a fallback in a script": ("npm test", 127, NPM.format("mocha || jest"), DASH),
    "another workspace": (
        "npm test --workspaces",
        127,
        NPM.format("jest"),
        f"npm error code 1\n{DASH}npm error code 127\n",
    ),
    "pnpm went on": ("pnpm test", 1, PNPM.format("jest; mocha"), DASH),
    "a test behind pnpm": ("pnpm test", 1, PNPM.format("mocha"), DASH),
    "a recipe went on": ("make", 2, "", DASH + MAKE.format(1)),
    "another recipe": ("make -k", 2, "", MAKE.format(2) + DASH + MAKE.format(127)),
}


@pytest.mark.parametrize("case", NOT_FOUND | FAILURES)
def test_a_command_is_missing_only_if_nothing_else_went_wrong(case):
    command, exit_code, stdout, stderr = (NOT_FOUND | FAILURES)[case]
    name = missing_command(command, exit_code, stdout.encode(), stderr.encode())
    assert name == ("jest" if case in NOT_FOUND else None)


def test_a_command_that_a_shell_in_a_list_of_words_does_not_find_is_unfinished(plain):
    plain.policy(tests=["sh", "-c", "echo starting && no-such-program"])
    run = plain.evidence("run")
    assert run.code == 2 and "command not found: no-such-program" in run.stderr


def test_a_failure_in_the_report_stands_although_a_later_command_is_not_found(plain):
    plain.commit(files={"failing.xml": report("failure")})
    plain.policy(tests={"run": "cp failing.xml r.xml; no-such-program", "junit": "r.xml"})
    assert plain.receipt()["result"] == "fail"


@pytest.mark.external
@pytest.mark.parametrize("runner", ["npm", "make"])
@pytest.mark.parametrize(
    ("script", "result"),
    [
        ("no-such-program --ci", "unfinished"),
        ("true && ./no/such-program", "unfinished"),
        ("sh -c 'exit 127'", "fail"),
        ("no-such-program; false", "fail"),
        ("false || no-such-program", "fail"),
    ],
)
def test_behind_a_real_runner(plain, runner, script, result):
    need_program(runner)
    plain.write("package.json", json.dumps({"scripts": {"test": script}}))
    plain.write("Makefile", f"test:\n\t{script}\n")
    plain.policy(tests=[runner, "test"])
    assert plain.receipt(env={"npm_config_update_notifier": "false"})["result"] == result
