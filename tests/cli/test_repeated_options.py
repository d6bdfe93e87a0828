"""No value of a repeated option is dropped."""

import click
import pytest
from harness import Repo

from git_evidence.cli import COMMANDS, HIDDEN_COMMANDS, evidence


def commands_below(group, names):
    for name in names:
        command = group.get_command(click.Context(group), name)
        yield command
        if isinstance(command, click.Group):
            yield from commands_below(command, command.commands)


def options_with_values(command):
    return [
        param for param in command.params if param.param_type_name == "option" and not param.is_flag
    ]


def two_values(param):
    if isinstance(param.type, click.Choice):
        return list(param.type.choices)[:2]
    return {"cutoff": ["1d", "2d"], "to": ["a", "b"]}.get(param.name, ["1", "2"])


def parse(command, option, values):
    words = [word for value in values for word in (option.opts[-1], value)]
    for param in command.params:
        if param.required and param is not option:
            words += [param.opts[0], "1"] if param in options_with_values(command) else ["1"]
    return command.make_context(command.name, words).params[option.name]


ALL_COMMANDS = [evidence, *commands_below(evidence, COMMANDS + HIDDEN_COMMANDS)]


@pytest.mark.parametrize(
    "command", list(filter(options_with_values, ALL_COMMANDS)), ids=lambda command: command.name
)
def test_every_option_keeps_both_of_two_values_or_refuses_them(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("1", "2"):
        (tmp_path / name).touch()
    for option in options_with_values(command):
        first, second = two_values(option)
        assert parse(command, option, [first, first]) is not None
        if option.multiple:
            assert parse(command, option, [first, second]) == (first, second)
        else:
            with pytest.raises(click.UsageError, match=f"{option.opts[-1]} takes one value"):
                parse(command, option, [first, second])


def test_two_spellings_of_an_option_conflict_too(tmp_path):
    log = Repo(tmp_path).evidence("log", "-3", "--max-count=5")
    assert log.code == 2 and "--max-count takes one value, but got '3' and '5'" in log.stderr


def test_two_spellings_of_a_value_do_not_and_the_command_keeps_its_own_options(plain):
    options = ["--host-class", "CI", "--host-class=ci", "--timeout", "60", "--timeout", "60.0"]
    run = plain.passes(*options, "--", "echo", "--timeout", "1", "--timeout", "2")
    assert run.stdout == "--timeout 1 --timeout 2\n"


@pytest.fixture
def history(plain):
    """A commit that fails, between two that pass."""
    good = plain.policy(tests="test ! -e broken")
    bad = plain.commit(files={"broken": ""})
    plain.git("rm", "-q", "broken")
    return good, bad, plain.commit(files={"app.txt": "two\n"})


def results(run):
    return [(check["commit"], check["result"]) for check in run.json["checks"]]


def test_run_tests_every_commit_that_is_named(plain, history):
    _, bad, good = history
    run = plain.evidence("run", "--json", "--commit", bad, "--commit", good, "--commit", "HEAD")
    assert results(run) == [(bad, "fail"), (good, "pass")]
    assert run.code == 1 and f"no pass for {bad[:7]}" in run.stderr


def test_an_ad_hoc_command_s_exit_code_is_not_hidden_by_a_later_pass(plain, history):
    _, bad, good = history
    command = ["sh", "-c", "test ! -e broken || exit 7"]
    assert plain.evidence("run", "--commit", bad, "--commit", good, "--", *command).code == 7


def test_run_tests_every_range_that_is_named(plain, history):
    run = plain.evidence("run", "--json", "--range", "@~3..@~1", "--range", "@~2..@")
    assert results(run) == list(zip(history, ["pass", "fail", "pass"], strict=True))


def test_waive_covers_every_commit_that_is_named_or_none(plain, history):
    first, bad, last = history
    waive = ["waive", "tests", "--reason", "No time", "--commit", first, "--commit"]
    assert plain.evidence(*waive, f"{first}~").code == 2 and not plain.lines()
    assert plain.evidence(*waive, bad).code == 0
    assert [plain.verify(commit) for commit in (first, bad, last)] == [0, 0, 1]
