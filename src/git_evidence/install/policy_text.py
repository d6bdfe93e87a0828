"""The text of a first policy: its checks, with comments for someone who has not read the docs."""

import json
import textwrap

from git_evidence.install.ecosystems.findings import ProposedCheck
from git_evidence.install.ecosystems.survey import Survey

WIDTH = 96
HEADER = "# The checks that must pass on a commit before it is pushed.\n"
EXAMPLE = """
# No test runner was found. Until a check is named here, any one command that
# passes admits a tree: git evidence run -- make test
#
# [checks.tests]
# run = ["make", "test"]
"""
#: The keys in the order in which they are written, with the meaning of those that need one.
KEYS = {
    "each": "makes a check for every folder that matches, which runs in that folder",
    "dir": None,
    "needs": "checks that run first, and whose files this one uses",
    "setup": "prepares a clean copy; it never runs in your worktree",
    "run": None,
    "env": None,
    "junit": "the run fails unless this report shows that tests ran, and none failed",
    "inputs": "a change to an excluded path needs no new run, unless the check was seen to read it",
    "keep": "folders that stay in the copy between runs, so that the next one is quick",
    "isolate": "run in a clean copy, where no ignored or uncommitted file decides the result",
}


def policy_text(found: Survey) -> str:
    used = {key for proposal in found.proposals for key in _settings(proposal)}
    legend = [
        f"#   {key:<8} {meaning}\n" for key, meaning in KEYS.items() if meaning and key in used
    ]
    parts = [HEADER + "".join(["#\n", *legend] if legend else [])]
    if found.questions:
        questions = (_comment(question, "- ", "  ") for question in found.questions)
        parts.append("# What git evidence init could not work out:\n" + "".join(questions))
    parts += map(_check_text, found.proposals)
    return "\n".join(parts) + ("" if found.proposals else EXAMPLE)


def _settings(proposal: ProposedCheck) -> dict[str, object]:
    check = proposal.check
    values = {key: getattr(check, key) for key in KEYS}
    return {key: value for key, value in values.items() if value != check._field_defaults.get(key)}


def _check_text(proposal: ProposedCheck) -> str:
    lines = [f"[checks.{proposal.check.name}]"]
    for key, value in _settings(proposal).items():
        if key == "env":
            lines += [f"env.{name} = {_toml(text)}" for name, text in proposal.check.env.items()]
        elif key in ("each", "junit") and isinstance(value, tuple) and len(value) == 1:
            lines.append(f"{key} = {_toml(value[0])}")
        elif key in ("each", "inputs") and isinstance(value, tuple):
            lines += _wrapped_list(key, value)
        else:
            lines.append(f"{key} = {_toml(value)}")
    return _comment(proposal.comment) + "".join(f"{line}\n" for line in lines)


def _wrapped_list(key: str, items: tuple[str, ...]) -> list[str]:
    if len(line := f"{key} = {_toml(items)}") <= WIDTH:
        return [line]
    rows: list[str] = []
    for item in (f" {_toml(item)}," for item in items):
        if not rows or len(rows[-1] + item) > WIDTH:
            rows.append(" ")
        rows[-1] += item
    return [f"{key} = [", *rows, "]"]


def _toml(value: object) -> str:
    """Write a flag, a string or a list of strings. JSON's syntax serves, but for two escapes."""
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return text.encode("utf-8", "replace").decode()  # TOML has no lone surrogates


def _comment(text: str, first: str = "", further: str = "") -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in text)
    lines = textwrap.wrap(
        printable,
        WIDTH - 2,
        initial_indent=first,
        subsequent_indent=further,
        break_on_hyphens=False,
    )
    return "".join(f"# {line}\n" for line in lines)
