"""Splits a sentence into terms (words, set phrases, commands, noun phrases), each with a role."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from git_evidence.ledger.claim_finder.commands import ANY_SELECTOR, SCRIPT, classify_command
from git_evidence.ledger.claim_finder.vocabulary import TOOLS, TOPICS, VOCABULARY

CheckNames = dict[str, str]  # a policy's names for its checks, by their tokens


class Term(NamedTuple):
    role: str  # a letter; see grammar.py
    topics: tuple[str, ...] = ()
    text: str = ""  # in lower case
    start: int = 0  # this and `end` are offsets in the sentence
    end: int = 0
    number: int | None = None


PHRASE_STARTS = {phrase.partition(" ")[0] for phrase in VOCABULARY if " " in phrase}
RESERVED = ("all", "the", "check", "pass", "clean", "run", "test")  # keep their roles as names
MAX_PHRASE_WORDS = 3
MAX_DIGITS = 9

TOKEN = re.compile(
    r"`[^`]*`"  # `pytest -q`
    r"|(?:only )?(?:[1-9]\d{0,5} |(?:pre-)?existing |only ){1,2}warnings?\b(?: only)?"  # harmless
    r"|\d+(?: ?/ ?| of | out of )\d+|\d+(?:,\d\d\d)+|\d+ examples"  # 41 of 42; 1,204
    rf"|{SCRIPT}"
    r"|\./\.\.\.|e\.g\.|100%|[-=]>"
    r"|(?:-- )?-d warnings|(?<!\S)--?\w[\w-]*"  # --no-emit
    r"|'(?:s|re|ve|ll|d)\b"
    r"|(?:\./)?\w+(?:(?:[./]|::)\w+)*(?:/|'t\b)?"  # tests/a.py::test_b; don't
    r"|--|(?<!\w)-|[^\s-]"  # any mark but a hyphen inside a word
)
NOUN_PHRASE = r"[amcu]*+(?:n[amcu]*+)?[TtV][TtVhrl]*+"  # all | 42 unit | tests; the | test | run
ASIDE = (
    r"(?<=[Sl_P])\(("
    r"[^()CEMFX!x?pve]*+(?=\)[^,;]{0,12}[pvz])"  # `tsc` ( | all three projects | ): clean
    r"|[nS]p(?=\)[ab]*p)"  # `jest` ( | 42 passed | ) is green
    r")\)"
)


def names_by_tokens(names: Collection[str]) -> CheckNames:
    return {" ".join(TOKEN.findall(name.lower())): name for name in sorted(names)}


def roles_in(terms: list[Term]) -> str:
    return "".join([term.role for term in terms])


def topics_in(terms: list[Term]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([topic for term in terms for topic in term.topics]))


def terms_of(sentence: str, check_names: CheckNames) -> list[Term]:
    """Return the sentence's terms, with each noun phrase joined into one term."""
    terms = list(_word_terms(sentence, check_names))
    if terms and terms[0].text in ("passes", "passed"):  # "Passes lint" has no subject
        terms.insert(0, Term("i", text="it"))
    for match in reversed(list(re.finditer(NOUN_PHRASE, roles_in(terms)))):
        terms[match.start() : match.end()] = [_join_noun_phrase(terms[match.start() : match.end()])]
    return _without_asides(terms) if "(" in sentence else terms


def names_a_command(term: Term) -> bool:
    """Return True for "`make lint`", "npm test" or "mypy", and False for "the tests"."""
    first = term.text.partition(" ")[0]
    return "`" in term.text or first in TOOLS or VOCABULARY.get(first) == "u"


def _without_asides(terms: list[Term]) -> list[Term]:
    """Drop each bracket between a check and its result, unless it may narrow the check.

    A task takes the topics of the checks that its bracket lists: "`make ci` (lint, tests) passes".
    """
    marks = "".join([")" if term.text == ")" else term.role for term in terms])
    for match in reversed(list(re.finditer(ASIDE, marks))):
        check, inside = terms[match.start() - 1], terms[match.start(1) : match.end(1)]
        may_narrow = "[N_]" if "tests" in check.topics and not names_a_command(check) else "N"
        if re.fullmatch(rf"m*{may_narrow}+S?", match[1]):
            continue  # "tests (parser)"; "`tsc` (apps/web)"
        if "`" in check.text and not check.topics and topics_in(inside):
            check = check._replace(role="S", topics=topics_in(inside))
        elif not check.topics and check.role != "P":
            continue
        counts = [term for term in inside if term.topics or match[1] in ("n", "np")]
        numbers = [term.number for term in [check, *counts] if term.number]
        number = numbers[0] if len(numbers) == 1 else check.number
        terms[match.start() - 1 : match.end()] = [check._replace(number=number)]
    return terms


def _word_terms(sentence: str, check_names: CheckNames) -> Iterator[Term]:
    """Yield a term for the longest known phrase at each position, skipping filler words."""
    tokens = list(TOKEN.finditer(sentence.lower()))
    words = [token[0] for token in tokens]
    longest = max([MAX_PHRASE_WORDS, *(name.count(" ") + 1 for name in check_names)])
    starts = PHRASE_STARTS.union(name.partition(" ")[0] for name in check_names)
    at = 0
    while at < len(words):
        phrase, size = words[at], 1
        if phrase in starts:
            for size in range(min(longest, len(words) - at), 0, -1):
                phrase = " ".join(words[at : at + size])
                if phrase in check_names or phrase in VOCABULARY:
                    break
        topics: tuple[str, ...] = (TOPICS[phrase],) if phrase in TOPICS else ()
        role, number = VOCABULARY.get(phrase), None
        if phrase in check_names and (phrase not in RESERVED or topics):
            role, topics = role if phrase in RESERVED else "T", (check_names[phrase],)
        elif phrase[0] == "`" or re.match(SCRIPT, phrase):
            name = check_names.get(" ".join(TOKEN.findall(phrase.strip("`"))))
            role, topics = (
                ("T", (name,)) if name else classify_command(phrase.strip("`"), check_names)
            )
        elif "/" in phrase and TOPICS.keys() >= set(phrase.split("/")):  # lint/test/build
            role, topics = "T", tuple(TOPICS[part] for part in phrase.split("/"))
        elif role is None:
            role, number = _classify_unknown(phrase)
        if role:
            start, end = tokens[at].start(), tokens[at + size - 1].end()
            yield Term(role, topics, phrase, start, end, number)
        at += size


def _classify_unknown(word: str) -> tuple[str, int | None]:
    """Return the role of a word that is not in the vocabulary, and its value if it is a number."""
    if word[0] == "-":
        return "N" if word in ANY_SELECTOR else "", None
    if re.fullmatch(r"[a-z]+\d+(?:\.\d+)+|.* warning.*", word):
        return "P", None  # v4.1; 3 warnings
    if word[0].isdecimal():
        first, *totals = re.split(r" ?/ ?| of | out of ", re.sub(",| examples", "", word))
        if totals and totals != [first]:
            return "X", None  # 41/42
        if first.isdecimal() and len(first) <= MAX_DIGITS:
            return "n", int(first)
        return "P" if word.rstrip("ms").replace(".", "").isdecimal() else "_", None  # 3.2s
    if word.endswith("n't"):
        return "!", None
    if VOCABULARY.get(word.partition("/")[0]) == "P":
        return "P", None  # linux/amd64
    return "N" if word.startswith("test_") or "::" in word or "/" in word else "_", None


def _join_noun_phrase(terms: list[Term]) -> Term:
    """Join a noun phrase into one term. The first specific topic wins, as in "lint checks"."""
    roles = roles_in(terms)
    if len(roles) == 1:
        return Term("S", *terms[0][1:]) if roles == "T" else terms[0]
    text = " ".join(term.text for term in terms)
    checks = [term for term in terms if term.topics]
    topics = next((term for term in checks if term.topics != ("all",)), checks[0]).topics
    number = next((term.number for term in terms if term.role == "n"), None)
    if roles.lstrip("am").strip("c") == "V" and roles.endswith("cV"):
        return Term("U", topics, text, terms[0].start, terms[-1].end)
    # "The three tests" and "both tests" refer to a subset that was mentioned earlier.
    whole = roles[0] == "a" or (roles[0] == "n" and number is not None) or "suite of" in text
    is_pair = text in ("both tests", "both test cases", "both checks")
    is_subset = ("n" in roles and not whole) or is_pair
    single = roles[-1] == "t" and not set(roles[:-1]) & set("uTV")  # "the test", not "go test"
    counts = text.endswith(("tests", "specs", "cases"))  # not "12 suites"
    # "the tests compile", but not "`gradle test` BUILD SUCCESSFUL"
    compiles = topics == ("tests",) and checks[-1].topics == ("build",) and "`" not in text
    of_a_part = topics == ("tests",) and terms[0].text in ("app", "site", "crate")
    role = "N" if is_subset or of_a_part or single or compiles else "S"
    return Term(role, topics, text, terms[0].start, terms[-1].end, number if counts else None)
