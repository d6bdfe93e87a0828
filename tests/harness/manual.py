"""The pages of the manual and their examples, for tests to run.

A test in any file takes an example from its page, by words that only that block holds:

    @runs("reference/ledger.md", session="stamp ../reply.md")
    def test_a_claim_is_contradicted(repo, session):
        ...  # prepare the repository
        session.type(repo)

With `...` for the words, the test gets a list of all the page's examples. An example offers:

- `.type(repo, {"ID": id})` types each line, with the placeholders filled in, and gives the results.
  A line must exit 0, unless its comment starts with `exit N` or `refused`. To act between the
  lines, take `.commands` and type each.
- In a block that starts with `$ `, the lines below a command are its output, and stand in for the
  exit code. For a block of output alone, there is `.shows(output)`. Either way, the lines must be
  whole lines of the real output, in order, whatever the ids, times, sizes and spacing.
- `.text` is the block as it stands, such as a policy to commit or JSON to compare.
"""

import functools
import getpass
import os
import re

import pytest
from markdown_it import MarkdownIt

from harness.paths import PROJECT

DOCS = PROJECT / "docs"
MAN_PAGE = "git-evidence.1"
#: The README, and each other page by its path below docs/.
PAGES = {"README.md": PROJECT / "README.md"} | {
    path.relative_to(DOCS).as_posix(): path for path in sorted(DOCS.rglob("*.md"))
}
#: The page and the words of each example that an imported test runs.
CLAIMED = []

VARYING = {
    r"\b(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?Z?)?|\d{8}T\d{6}Z)\b": "DATE",
    r"\b[0-9a-f]{7,64}\b": "ID",
    r"just now|\w+ (second|minute|hour|day|week|month|year)s? ago": "AGO",
    r"\b\d+(\.\d+)? ?m?s\b": "SECONDS",
    r"\b\d+(\.\d+)? (bytes|[kKMG]i?B)\b": "SIZE",
}


def normalise(line):
    """Mask what differs between runs. In the docs, the user is ana and the host is kestrel."""
    line = line.replace(os.uname().nodename[:40], "kestrel")
    line = line.replace(f"{getpass.getuser()}@kestrel", "ana@kestrel")
    for pattern, word in VARYING.items():
        line = re.sub(pattern, word, line)
    return " ".join(line.split())


def fill_placeholders(text, fill):
    for placeholder, value in (fill or {}).items():
        text = re.sub(rf"(?<!\w){re.escape(placeholder)}(?!\w)", lambda _, v=value: str(v), text)
    return text


def assert_shown(shown, output):
    real = map(normalise, output.splitlines())
    for line in map(normalise, shown.splitlines()):
        assert line in ("", "...") or line in real, f"no line {line!r} at its place in:\n{output}"


class Command:
    """A command of an example, with the output that is shown below it."""

    def __init__(self, line):
        self.line, self.shown, self.typed = line, "", False

    def type(self, repo, fill=None, env=None):
        self.typed = True
        script = f"exec 2>&1\n{fill_placeholders(self.line, fill)}"
        result = repo.call("sh", "-ec", script, env=env)
        assert "Traceback" not in result.stdout and "a fault in git-evidence" not in result.stdout
        assert_shown(fill_placeholders(self.shown, fill), result.stdout)
        if stated := re.search(r"# exit (\d+)", self.line):
            assert result.code == int(stated[1]), (self.line, result)
        elif "# refused" in self.line:
            assert result.refused, (self.line, result)
        else:
            assert self.shown or result.code == 0, (self.line, result)
        return result


class Example:
    def __init__(self, page, line, language, source):
        self.place, self.language, self.source = f"{page}:{line}", language, source
        self._read, self._commands = False, []

    @property
    def text(self):
        self._read = True
        return self.source

    @property
    def commands(self):
        """Each line of the block or, if it has prompts, each line that starts with one."""
        if not self._commands:
            prompt = "$ " if self.text.startswith("$ ") else ""
            for line in self.text.replace("\\\n", "").splitlines():
                if line.startswith(prompt):
                    self._commands.append(Command(line.removeprefix(prompt)))
                else:
                    self._commands[-1].shown += f"{line}\n"
        return self._commands

    @property
    def was_run(self):
        return self._read and all(command.typed for command in self._commands)

    def type(self, repo, fill=None, env=None):
        return [command.type(repo, fill, env) for command in self.commands]

    def shows(self, output, fill=None):
        assert_shown(fill_placeholders(self.text, fill), output)


@functools.cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(PAGES[page].read_text())


def man_page():
    """Return the man page's source without its font changes and escapes."""
    return re.sub(r"\\f[BIRP]", "", (DOCS / MAN_PAGE).read_text()).replace("\\-", "-")


def examples(page):
    if page == MAN_PAGE:
        text = man_page()
        return [
            Example(page, text.count("\n", 0, found.start(1)) + 1, "", found[1])
            for found in re.finditer(r"(?ms)(?<!SYNOPSIS\n)^\.(?:nf|EX)\n(.*?)^\.(?:fi|EE)$", text)
        ]
    return [
        Example(page, token.map[0] + 1, token.info, token.content)
        for token in tokens(page)
        if token.type in ("fence", "code_block")
    ]


def find(page, words):
    found = [example for example in examples(page) if words is ... or words in example.source]
    assert words is ... or len(found) == 1, f"{len(found)} examples in {page} hold {words!r}"
    return found


def runs(page, **words):
    """Give a test the examples that hold these words, and fail it if it leaves one unrun."""
    CLAIMED.extend((page, each) for each in words.values())

    def decorate(test):
        @pytest.mark.parametrize(list(words), [list(words.values())], ids=[page])
        @functools.wraps(test)
        def run(*args, **fixtures):
            found = {name: find(page, each) for name, each in words.items()}
            given = {name: each if words[name] is ... else each[0] for name, each in found.items()}
            test(*args, **fixtures | given)
            unrun = [one.place for each in found.values() for one in each if not one.was_run]
            assert not unrun, f"not run, or only in part: {unrun}"

        return run

    return decorate
