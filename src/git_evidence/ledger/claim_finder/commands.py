"""Reads a command line: what it checks, and whether it checks all of that or only a part."""

import re
from collections.abc import Mapping
from itertools import pairwise

from git_evidence.ledger.claim_finder.vocabulary import NOUNS, TOOLS, TOPICS, VOCABULARY

LAUNCHERS = {
    *("make", "just", "task", "python", "python3", "uv", "uvx", "poetry", "pdm", "hatch"),
    *("bundle", "composer", "cmake", "node", "bunx", "corepack", "fvm", "mise", "pixi"),
}
SELECTORS = (
    *("-k", "-m", "-t", "-run", "-short", "--lf", "--grep", "--filter", "--tests"),
    *("--ignore", "--deselect", "--collect-only"),
)
OWN_SELECTORS = {
    "cargo": ("-p", "--package", "--lib", "--bin", "--doc", "--test", "--no-run"),
    "make": ("-c",),
    "npm": ("-w", "--workspace", "--prefix"),
    "pnpm": ("-c", "--dir", "-f", "--filter"),
}
ANY_SELECTOR = {*SELECTORS, *OWN_SELECTORS["cargo"]}  # for an option whose command is unknown
BEFORE_TEST_NAMES = ("test", "run", "pytest", "jest", "vitest", "--", "--run")
# Paths, and variants of a script such as `test:ci`, that narrow nothing.
WHOLE = {
    *("", "src", "test", "tests", "spec", "all", "full", "ci", "run", "unit"),
    *("check", "fix", "strict", "race", "cov", "coverage", "prod", "headless"),
}
SCRIPT = r"(?:test|lint|format|build|typecheck):[a-z][\w:-]*"  # in package.json, such as test:unit
OTHER_BUILD = r"(?:docs|docker|storybook) build"
CONFIG_FILE = r"tsconfig\.json|[\w./-]+\.(?:slnx?|toml|ya?ml)"
RUN_EVERYTHING = ("check", "checks", "verify", "validate", "ci")  # tasks whose parts are unknown
# As in `test -e file`, which has nothing to do with tests.
SHELL_TEST_BUILTIN = r"""(?:^|(?<=[;&|'"])) ?test(?= [-!"'$])"""


def topics_of(text: str) -> set[str]:
    """Return the topics that a check's name or command line suggests.

    A known tool's arguments are ignored, so `mypy src tests` is only about types.
    """
    parts = re.split(r"&&|[;|\n]", re.sub(SHELL_TEST_BUILTIN, "", text.lower()))
    return {topic for part in parts for topic in _command_topics(part)}


def _command_topics(command: str) -> list[str]:
    operands = " ".join(word for word in command.split() if word[0] != "-" or word == "--build")
    words = re.findall(r"[^\W_]+", operands)
    phrases = [
        phrase for at, word in enumerate(words) for phrase in (" ".join(words[at : at + 2]), word)
    ]
    tools = [TOOLS[phrase] for phrase in phrases if phrase in TOOLS]
    return tools[:1] or [NOUNS[phrase] for phrase in phrases if NOUNS.get(phrase, "all") != "all"]


def classify_command(span: str, check_names: Mapping[str, str]) -> tuple[str, tuple[str, ...]]:
    """Return a code span's role and topics. It is a check unless it selects some tests or files."""
    if span.startswith("-"):  # options for the command before it
        return "" if set(span.split()).isdisjoint(ANY_SELECTOR) else "N", ()
    span = f"npm run {span}" if re.match(SCRIPT, span) else span
    if re.search(r"\bpre-commit(?: run)?(?: -a| --all-files)?$", span):
        return "T", ("all",)
    words = [word for word in span.split() if "=" not in word or word[0] == "-"] or [""]
    program = words[0].rpartition("/")[2].removesuffix(".sh")
    known = VOCABULARY.get(program.replace("-", " ")) in ("T", "t", "V", "u")
    has_task = re.match(r"\S+ (?:run )?(?:test|lint|build|typecheck)(?!\S)", span)  # ng lint
    if not (known or has_task or program in LAUNCHERS or words[0].startswith("./")):
        return "N" if re.search("test|[./]", span) else "_", ()
    if program in ("make", "just") and len(words) == 2 and words[1] in check_names:
        return "T", (check_names[words[1]],)
    if _selects_a_part(program, words) or re.search(OTHER_BUILD, span):
        return "N", ()
    topics = tuple(sorted(topics_of(span)))
    return "T" if topics else "l" if words[-1] in RUN_EVERYTHING else "_", topics


def _selects_a_part(program: str, words: list[str]) -> bool:
    """Return whether a command picks some tests, files or packages, or runs a narrower script."""
    runs_tests = "tests" in topics_of(" ".join(words))
    for before, word in pairwise(words):
        path, parts = word.removeprefix("./").rstrip("./"), re.split("[:-]", word)
        if word[0] == "-":
            selectors = OWN_SELECTORS.get(program, SELECTORS)
            selects = word.partition("=")[0] in selectors and "python" not in before
        elif before == "--features":
            selects = False
        elif path in WHOLE or " ".join(parts) in TOPICS or re.fullmatch(CONFIG_FILE, path):
            selects = word == "e2e"
        elif len(parts) > 1 and topics_of(word):  # test:e2e; lint:docs
            selects = len(set(parts) - WHOLE) > (0 if runs_tests else 1)
        elif word.replace("-", "").isalnum():  # cargo test parser; just lint web
            takes_names = runs_tests and before in BEFORE_TEST_NAMES
            selects = takes_names or (program == "just" and before in NOUNS)
        else:
            is_source_root = not runs_tests and re.fullmatch(r"(src/)?\w+/?", word)
            selects = not is_source_root and bool(re.search(r"[/_]|::|\.[a-z]", word))
        if selects:
            return True
    return False
