"""A hint is a value, and its command is safe to type."""

import subprocess

import pytest

from git_evidence.model.hints import Hint, command, run_command


@pytest.mark.parametrize("word", ["my café", "$(false)", "it's", "a;b", "*", ""])
def test_a_commands_words_reach_the_program_as_they_are(word):
    typed = command("printf", "[%s]", word).then(command("printf", "!"))
    assert subprocess.check_output(["sh", "-c", typed], text=True) == f"[{word}]!"


def test_a_hint_keeps_its_command_apart_from_its_advice():
    hint = Hint(run_command(["unit tests"], "a" * 40), "to test the commit")
    assert hint.command == "git evidence run --commit aaaaaaaaaaaa 'unit tests'"
    assert str(hint) == f"to test the commit: {hint.command}"
