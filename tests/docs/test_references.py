"""What the docs name outside their examples exists: commands, options, keys, files and links."""

import re
from collections import defaultdict
from urllib.parse import urldefrag

import click
import pytest
from harness import PROJECT
from harness.manual import PAGES, man_page, tokens

from git_evidence.cli import COMMANDS, evidence
from git_evidence.git import settings
from git_evidence.model.policy_file import _CHECK_KEYS, _GATE_KEYS, parse_policy

each_page = pytest.mark.parametrize("page", PAGES)
PAGE_AT = {path.resolve(): page for page, path in PAGES.items()}
OPTION = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
OF_GIT_PUSH = {"--no-verify", "--mirror", "--atomic", "--dry-run", "--force-with-lease", "-u"}
OF_OTHER_PROGRAMS = {*OF_GIT_PUSH, "--prune", "-c"}


def inline(page, *kinds):
    return [part for token in tokens(page) for part in token.children or () if part.type in kinds]


def spans(page):
    return [part.content for part in inline(page, "code_inline")]


def command(name, group=evidence):
    return group.get_command(click.Context(group), name)


def options_of(found):
    own = {word for param in found.params for word in param.opts + param.secondary_opts}
    return {"-h", "--help"} | {word for word in own if word.startswith("-")}


def unknown_words(line):
    """Return the unknown commands and options in the words that follow `git evidence`.

    COMMAND stands for any command, and `hook` is the hidden command that the hooks call.
    """
    found, words = evidence, line.partition(" -- ")[0].split()
    while isinstance(found, click.Group) and words and re.fullmatch("[a-z|]+", words[0]):
        names = words.pop(0).split("|")
        if unknown := [name for name in names if not command(name, found)]:
            return [] if unknown == ["hook"] else unknown
        found = command(names[0], found)
    passed_on = OF_GIT_PUSH if found.name == "push" else set()
    return sorted(set(OPTION.findall(" ".join(words))) - options_of(found) - passed_on)


def anchors(page):
    headings = (
        text.content
        for start, text in zip(tokens(page), tokens(page)[1:], strict=False)
        if start.type == "heading_open"
    )
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_commands_in_prose_are_real_and_take_those_options(page):
    lines = [line for span in spans(page) for line in re.findall(r"git[ -]evidence ([^&)]+)", span)]
    lines += [span for span in spans(page) if span.partition(" ")[0] in COMMANDS]
    assert {line: unknown for line in lines if (unknown := unknown_words(line))} == {}


@each_page
def test_an_option_that_stands_alone_is_some_commands(page):
    real = OF_OTHER_PROGRAMS.union(
        options_of(evidence), *(options_of(command(name)) for name in COMMANDS)
    )
    named = {match[0] for span in spans(page) if (match := OPTION.match(span)) and "…" not in span}
    assert named - real == set()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_section_lists_only_its_own_options(name):
    text = PAGES["reference/commands.md"].read_text()
    section = text.partition(f"\n## `{name}`")[2].partition("\n## ")[0]
    listed = OPTION.findall(" ".join(re.findall(r"(?m)^\| (`-.*?) \|", section)))
    assert section and set(listed) <= options_of(command(name))


def test_the_man_page_gives_each_option_to_the_commands_that_take_it():
    for names, rest in re.findall(r"(?m)^git evidence (\w+(?: \| \w+)*)(.*)", man_page()):
        assert not any(unknown_words(f"{name} {rest}") for name in names.split(" | ")), (
            names,
            rest,
        )
    entries = man_page().partition(".SH OPTIONS")[2].partition(".SH")[0].split(".TP\n")[1:]
    said = defaultdict(set)
    for heading, text in (entry.split("\n", 1) for entry in entries):
        names = re.findall(r"\w+", " ".join(re.findall(r"(?m)^\((.*?)\)", text)))
        for option in re.findall(r"--[a-z-]+", heading) if names else ():
            said[option] |= set(names) & set(COMMANDS)
    assert said
    for option, names in said.items():
        assert names == {name for name in COMMANDS if option in options_of(command(name))}, option


def test_the_policys_keys_are_all_documented_and_no_others():
    keys = {*_CHECK_KEYS, *_GATE_KEYS}
    tables = re.findall(r"(?s)\| Key \|.*?\n\n", PAGES["reference/policy.md"].read_text())
    assert set(re.findall(r"(?m)^\| `(\w+)`", "".join(tables))) == keys
    assert keys <= set(re.findall(r"\w+", man_page().partition(".SH FILES")[2]))


def test_the_settings_are_all_documented_and_no_others():
    named = re.compile(r"(?<![\w.-])evidence\.[a-zA-Z]+")
    for text in (PAGES["reference/settings.md"].read_text(), man_page().partition(".SH CONFIG")[2]):
        assert set(named.findall(text)) == set(settings.SETTING_READERS)
    everywhere = " ".join(span for page in PAGES for span in spans(page))
    assert set(named.findall(everywhere)) <= set(settings.SETTING_READERS)


def test_the_tables_of_fields_fit_real_documents(counted):
    def fields(page, heading):
        table = PAGES[page].read_text().partition(heading)[2].partition("| --- |\n")[2]
        first_cells = re.findall(r"(?m)^\| (.*?) \|", table.partition("\n\n")[0])
        return set(re.findall(r"(\w+)`", " ".join(first_cells)))

    counted.passes()
    shown = counted.show()
    assert {*shown, *shown["checks"][0]} == fields("reference/json.md", "## Verdicts") | {"checks"}
    recorded = {key for receipt in shown["receipts"] for key in receipt}
    assert recorded - fields("internals/format.md", "## Receipts") == {"id", "v", "kind", "nonce"}


@each_page
def test_a_line_of_policy_in_prose_can_be_read(page):
    for line in (span for span in spans(page) if re.match(r"\w+ = ", span)):
        key = line.partition(" ")[0]
        others = {"run": '"true"', "junit": '"j"'} if key in _CHECK_KEYS else {"signers": '"s"'}
        table = "[checks.tests]" if key in _CHECK_KEYS else "[gate]"
        rest = [f"{name} = {value}" for name, value in others.items() if name != key]
        parse_policy("\n".join([table, line, *rest]).encode())


@each_page
def test_the_projects_files_are_where_it_says(page):
    roots = (PROJECT, PROJECT / "src/git_evidence")
    own = r"\.ci/\w+|tests/[\w/.]+|\w+/[\w/]+\.(py|sh)"
    paths = [span for span in spans(page) if re.fullmatch(own, span) and span[:4] != "src/"]
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for link in inline(page, "link_open", "image"):
        path, anchor = urldefrag(link.attrs.get("href") or link.attrs["src"])
        if "://" not in path:
            target = (PAGES[page].parent / path if path else PAGES[page]).resolve()
            assert target.exists(), link.attrs
            assert not anchor or anchor in anchors(PAGE_AT[target]), link.attrs


def test_the_readme_leads_to_every_page():
    linked = {link.attrs["href"] for link in inline("README.md", "link_open")}
    assert {f"docs/{page}" for page in PAGES if page != "README.md"} <= linked
