"""From a sentence to its terms: words, set phrases, commands and noun phrases, each with a role."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from git_evidence.ledger.claim_finder.vocabulary import NOUNS, ROLES, TOOLS

Names = dict[str, str]  # a policy's names for its checks, by their tokens


class Term(NamedTuple):
    role: str
    topics: tuple[str, ...] = ()
    text: str = ""  # in lower case
    start: int = 0
    end: int = 0
    number: int | None = None


TOPICS = {**NOUNS, **TOOLS, "type": "types"}
TOPICS |= {f"make {word}": NOUNS[word] for word in ("test", "lint", "build")}
VOCABULARY = dict.fromkeys(TOPICS, "T") | ROLES
STARTS = {phrase.partition(" ")[0] for phrase in VOCABULARY if " " in phrase}
RESERVED = ("all", "the", "check", "pass", "clean", "run", "test")  # keep their roles as names
LAUNCHERS = ("make", "just", "python", "python3", "uv", "poetry", "bundle", "cmake", "node")
SELECTORS = ("-k", "-m", "-t", "-run", "--lf", "--grep", "--filter", "--tests", "--test", "--lib")
WHOLE = ("", "src", "test", "tests", "spec")  # paths that narrow nothing
LONGEST_PHRASE = 3
LONGEST_NUMBER = 9

TOKEN = re.compile(
    r"`[^`]*`"  # `pytest -q`
    r"|\d+(?: ?/ ?| of | out of )\d+|\d+(?:,\d\d\d)+"  # 41 of 42; 1,204
    r"|\./\.\.\.|e\.g\.|100%|[-=]>"
    r"|(?<!\S)--?\w[\w-]*"  # --no-emit
    r"|'(?:s|re|ve|ll|d)\b"
    r"|(?:\./)?\w+(?:(?:[./]|::)\w+)*(?:/|'t\b)?"  # tests/a.py::test_b; don't
    r"|--|(?<!\w)-|[^\s-]"  # any mark but a hyphen inside a word
)
NOUN_PHRASE = r"[amcu]*+(?:n[amcu]*+)?[TtV][TtVhrl]*+"  # all | 42 unit | tests; the | test | run


#: As in `test -e file`, which says nothing of tests.
SHELLS_TEST = r"""(?:^|(?<=[;&|'"])) ?test(?= [-!"'$])"""


def topics_of(text: str) -> set[str]:
    """Of a check's name or command line. A tool's arguments say nothing: `mypy src tests`."""
    parts = re.split(r"&&|[;|\n]", re.sub(SHELLS_TEST, "", text.lower()))
    return {topic for part in parts for topic in _suggested(part)}


def _suggested(command: str) -> list[str]:
    operands = " ".join(word for word in command.split() if word[0] != "-" or word == "--build")
    words = re.findall(r"[^\W_]+", operands)
    phrases = [p for i, word in enumerate(words) for p in (" ".join(words[i : i + 2]), word)]
    tools = [TOOLS[phrase] for phrase in phrases if phrase in TOOLS]
    return tools[:1] or [NOUNS[p] for p in phrases if NOUNS.get(p, "all") != "all"]


def by_tokens(names: Collection[str]) -> Names:
    return {" ".join(TOKEN.findall(name.lower())): name for name in sorted(names)}


def roles_in(terms: list[Term]) -> str:
    return "".join([term.role for term in terms])


def topics_in(terms: list[Term]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([topic for term in terms for topic in term.topics]))


def terms_of(sentence: str, own: Names) -> list[Term]:
    terms = list(_words(sentence, own))
    for found in reversed(list(re.finditer(NOUN_PHRASE, roles_in(terms)))):
        terms[found.start() : found.end()] = [_joined(terms[found.start() : found.end()])]
    return terms


def _words(sentence: str, own: Names) -> Iterator[Term]:
    """The longest known phrase at each place. Words that change nothing are left out."""
    tokens = list(TOKEN.finditer(sentence.lower()))
    words = [token[0] for token in tokens]
    longest = max([LONGEST_PHRASE, *(name.count(" ") + 1 for name in own)])
    starts = STARTS.union(name.partition(" ")[0] for name in own) if own else STARTS
    at = 0
    while at < len(words):
        phrase, size = words[at], 1
        if phrase in starts:
            for size in range(min(longest, len(words) - at), 0, -1):
                if (phrase := " ".join(words[at : at + size])) in own or phrase in VOCABULARY:
                    break
        topics: tuple[str, ...] = (TOPICS[phrase],) if phrase in TOPICS else ()
        role, number = VOCABULARY.get(phrase), None
        if phrase in own and (phrase not in RESERVED or topics):
            role, topics = role if phrase in RESERVED else "T", (own[phrase],)
        elif phrase[0] == "`":
            role, topics = _command(phrase.strip("`"), own)
        elif role is None:
            role, number = _unlisted(phrase)
        if role:
            yield Term(
                role, topics, phrase, tokens[at].start(), tokens[at + size - 1].end(), number
            )
        at += size


def _unlisted(word: str) -> tuple[str, int | None]:
    """The role of a word that is in no table, and its value if it is a number."""
    if word[0] == "-":
        return "N" if word in SELECTORS else "", None
    if word[0].isdecimal():
        first, *totals = re.split(r" ?/ ?| of | out of ", word.replace(",", ""))
        if totals and totals != [first]:
            return "X", None  # 41/42
        if first.isdecimal() and len(first) <= LONGEST_NUMBER:
            return "n", int(first)
        return "P" if word.rstrip("ms").replace(".", "").isdecimal() else "_", None  # 3.2s
    if word.endswith("n't"):
        return "!", None
    return "N" if word.startswith("test_") or "::" in word or "/" in word else "_", None


def _command(span: str, own: Names) -> tuple[str, tuple[str, ...]]:
    """The role and topics of a code span: a check, unless it picks some tests or files out."""
    if name := own.get(" ".join(TOKEN.findall(span))):
        return "T", (name,)
    words = [word for word in span.split() if "=" not in word or word[0] == "-"] or [""]
    program = words[0].rpartition("/")[2].removesuffix(".sh")
    known = VOCABULARY.get(program.replace("-", " ")) in ("T", "t", "V", "u")
    if not (known or program in LAUNCHERS or words[0].startswith("./")):
        return "N" if "test" in span or "." in span else "_", ()
    for before, word in pairwise(words):
        if word.partition("=")[0] in SELECTORS and not before.startswith("python"):
            return "N", ()
        path = word.removeprefix("./").rstrip("./")
        if word[0] != "-" and path not in WHOLE and re.search(r"[/_]|::|\.[a-z]", word):
            return "N", ()
    named = (own[word] for word in words[-1:] if word in own and program in ("make", "just"))
    topics = tuple(named) or tuple(sorted(topics_of(span)))
    return "T" if topics else "_", topics


def _joined(terms: list[Term]) -> Term:
    """A noun phrase as one term. The first topic is the specific one: "lint checks"."""
    roles = roles_in(terms)
    if len(roles) == 1:
        return Term("S", *terms[0][1:]) if roles == "T" else terms[0]
    text = " ".join(term.text for term in terms)
    checks = [term for term in terms if term.topics]
    topics = next((term for term in checks if term.topics != ("all",)), checks[0]).topics
    number = next((term.number for term in terms if term.role == "n"), None)
    if roles.lstrip("am").strip("c") == "V" and roles.endswith("cV"):
        return Term("U", topics, text, terms[0].start, terms[-1].end)
    # "The three tests" and "both tests" are some that were spoken of before.
    whole = roles[0] == "a" or (roles[0] == "n" and number is not None) or "suite of" in text
    some = ("n" in roles and not whole) or text in ("both tests", "both test cases", "both checks")
    single = roles[-1] == "t" and not set(roles[:-1]) & set("uTV")  # "the test", not "go test"
    counts = text.endswith(("tests", "specs", "cases"))  # not "12 suites"
    compiles = topics == ("tests",) and checks[-1].topics == ("build",)  # which is not to pass
    role = "N" if some or single or compiles else "S"
    return Term(role, topics, text, terms[0].start, terms[-1].end, number if counts else None)
