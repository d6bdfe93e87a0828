"""Reads a clause that fits the grammar: which checks it says pass, and how many tests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from git_evidence.ledger.claim_finder.doubts import is_asserted, reports_failure
from git_evidence.ledger.claim_finder.grammar import (
    BEFORE_DITTO,
    COUNT_AFTER,
    END,
    MENTION,
    OPENERS,
    shapes_at,
)
from git_evidence.ledger.claim_finder.terms import Term, names_a_command, roles_in, topics_in
from git_evidence.ledger.claim_finder.vocabulary import NOUNS

SINGULAR_VERBS = ("is", "'s", "has", "passes", "succeeds", "reports", "finds")
# "The format is clean" is as likely praise of a design.
DESIGN_WORDS = ("format", "typing", "the format", "the typing")
WHOLE_SUITE_WORDS = ("suite", "full", "existing", "`")
# An unknown word that may narrow a check, unlike those in "9 files" and "on Alpine Linux".
UNKNOWN_WORD = r"^[^j]*(?<![an])(?<!n_)_(?![P&])"
SOME_TESTS = r"^_+:|(?<![an_])_+S"  # npm test -- | lexer: ok; `jest`: | lexer tests | pass
MAX_QUOTE_LENGTH = 100


class FoundClaim(NamedTuple):
    topic: str  # such as "tests", "lint", "all", or the name of a check
    stated: int | None  # how many tests are said to pass
    words: str  # the text that makes the claim


def last_mention(terms: list[Term], mentioned: Term) -> Term:
    """Return a term for the checks that `terms` mention last, or `mentioned` if there are none.

    Its role is S if the checks ran in full, N if they ran in part, and n if they were just added.
    """
    for match in re.finditer(MENTION, roles_in(terms)) if terms else ():
        checks = terms[match.start() : match.end()]
        command = match[0] == "S" and checks[0].text[0] == "`"
        number = next((term.number for term in checks if term.number), None)
        role = "S" if command else match.lastgroup or "_"
        mentioned = Term(role, topics_in(checks), number=number)
    return mentioned


def claims_in_sentence(
    sentence: str, terms: list[Term], mentioned: Term
) -> Iterator[tuple[int, FoundClaim]]:
    """Yield each claim with the index of its first term. See `last_mention` for `mentioned`."""
    roles, scanned, end = roles_in(terms), 0, 0
    topics: tuple[str, ...] = ()
    if roles.startswith("rS") and terms[0].text == "run":
        return  # an instruction: "Run pytest and it passes"
    for start in range(len(roles)):
        if start < end or (start and roles[start - 1] not in OPENERS):
            continue
        for shape, match in shapes_at(roles, start):
            checks = _subject(match, terms) if shape == "said" else _checks(match, terms)
            if checks and (shape != "score" or _is_score(checks[0], checks)):
                break
        else:
            continue
        before = roles[:start]
        if shape == "ditto" and not (topics and re.fullmatch(BEFORE_DITTO, before[end:])):
            continue
        if not is_asserted(before, roles[match.end() :]):
            continue
        mentioned, scanned, end = last_mention(terms[scanned:start], mentioned), start, match.end()
        number = _stated_count(terms[start:], end - start)
        if number and not terms[start].text.startswith("all") and reports_failure(before):
            topics = ()  # "3 tests fail, 115 tests pass"
            continue
        words = " ".join(sentence[checks[0].start : terms[end - 1].end].split())
        if shape == "unnamed":
            topics = _implied_topics(checks, mentioned, terms[:start])
            if not number:  # "ran 9 tests, all"
                number = mentioned.number if before[-3:-1] == "rS" else None
        else:
            repeated = topics if shape == "ditto" else ()
            topics = tuple(topic for topic in topics_in(checks) if topic not in repeated)
        # "Added 5 tests. All 5 tests pass" is only about the added tests.
        counts_added = mentioned.role == "n" and number and number == mentioned.number
        is_subset = counts_added or mentioned.role == "N"
        if is_subset and not any(word in words.lower() for word in WHOLE_SUITE_WORDS):
            topics = tuple(topic for topic in topics if topic != "tests")
        if re.search("_,?[-:(]$", before):  # "the upload script: all checks passed"
            topics = tuple(topic for topic in topics if topic != "all")
        for topic in topics:
            counted = topic == "tests" or (len(topics) == 1 and _has_count(topic))
            yield start, FoundClaim(topic, number if counted else None, words[:MAX_QUOTE_LENGTH])


def _checks(match: re.Match[str], terms: list[Term], group: int | str = 0) -> list[Term]:
    """Return the matched terms, without a check that the word before it narrows."""
    start, end = match.span(group)
    return [terms[at] for at in range(start, end) if at == start or terms[at - 1].role not in "_NP"]


def _subject(match: re.Match[str], terms: list[Term]) -> list[Term]:
    """Return the subject of a claim like "lint is clean", or nothing if its words do not fit."""
    roles, (start, end) = match.string, match.span("subject")
    checks, rest = _checks(match, terms, "subject"), terms[end : match.end()]
    topics, verb, result = set(topics_in(checks)), rest[0], terms[match.start("result")]
    is_command = any(map(names_a_command, [*checks, *rest]))
    # A command says what ran, so any output may follow it. Compare "tests: parser ok".
    is_output = is_command and match["detail"] is not None
    others = [term for term in rest if term.topics and not {*topics, "all"} & set(term.topics)]
    # "pytest uses a clean database" goes on, but so may "`make lint`: clean exit".
    is_complete = re.match(END, roles[match.end() :]) or (is_output and not match["detail"])
    is_unclear = (
        not (is_complete or result.role == "v")
        or re.search(UNKNOWN_WORD, match["scope"] if is_output else roles_in(rest))
        or ("tests" in topics and re.search(SOME_TESTS, match["detail"] or ""))
        # "the tests for the linter pass", but not "`make build`: no type errors"
        or (others and not (is_output and "," not in match["detail"] and "`" not in others[0].text))
        or (match["subject"] == "t" and verb.role not in ":-v")  # "test passes"
        or any(term.text == "new" for term in rest if "j" not in match[0])  # `jest`: new tests pass
        or (match["score"] and not _is_score(result, checks))
        or (match[0].startswith("S,z") and not checks[0].number)  # "tests, no issues"
        or (result.role == "g" and not _praise_means_pass([*checks, *rest], topics))
        or (verb.text.startswith("stay") and start and terms[start - 1].text == ", so")  # a purpose
        or (result.role == "Z" and {"build", "tests", "all"} & topics)  # "pytest finds nothing"
        or (verb.role == "b" and result.text == "clean" and checks[0].text in DESIGN_WORDS)
    )
    if is_unclear:
        return []
    # Only the last in "added docs and tests, lint is clean" and "`ruff`, `pytest` (42 passed)".
    has_comma_only = "&" not in match["subject"] and verb.role != "a"
    may_be_objects = roles[start - 1 : start] in (",", "&") and not is_command
    is_spliced = may_be_objects and (verb.text in SINGULAR_VERBS or has_comma_only)
    return checks[-1:] if is_spliced or re.match("[-:(]v?[nS]p", roles_in(rest)) else checks


def _has_count(topic: str) -> bool:
    """Return whether a topic's checks may count tests, as any that the policy names may."""
    return topic == "tests" or topic not in NOUNS.values()


def _is_score(count: Term, checks: list[Term]) -> bool:
    """Return True for "tests: 40/40", not for "tests: 40" or "build 3/3"."""
    return bool(count.number) and "/" in count.text and "tests" in topics_in(checks)


def _praise_means_pass(clause: list[Term], topics: set[str]) -> bool:
    """Return True for "the build works" or "the tests run fine", not "the types are fine"."""
    has_run = clause[-2].text.endswith(("run", "runs", "ran", "running"))
    return topics == {"build"} or (has_run and "tests" in topics)


def _implied_topics(clause: list[Term], mentioned: Term, earlier: list[Term]) -> tuple[str, ...]:
    """Return the topics of a result that names no check, such as "they all pass"."""
    before = roles_in(earlier)
    counted = roles_in(clause).startswith("np") and clause[1].text in ("passed", "passing")
    if before.startswith("l") and "`" in earlier[0].text:  # `make check`: 42 passed
        mentioned = Term("")
    if mentioned.role == "S":
        has_own_subject = clause[0].text == "it" or re.search("_,?[-:(]$", before)
        topics = [topic for topic in mentioned.topics if not counted or _has_count(topic)]
        return () if has_own_subject and "S" not in before else tuple(topics)
    return ("tests",) if counted and not mentioned.role and not before.strip("lv:(-") else ()


def _stated_count(terms: list[Term], size: int) -> int | None:
    """Return the number of tests stated in the claim, the first `size` terms, or just after it."""
    roles = roles_in(terms)
    if "existing" in terms[0].text and any(term.text == "new" for term in terms):
        return None  # the report counts both
    addends = re.search(r"[nS]m*&(?=n[_m]*[S_]|S)", roles[:size])
    if addends and terms[addends.start()].number and terms[addends.end()].number:
        return None  # "95 tests + 8 doctests pass"
    if roles[:size].endswith("ze") and roles.startswith(",ns", size):
        return None  # "40 tests, 0 failures, 2 skipped"
    for at, term in enumerate(terms[:size]):
        if term.role == "j":
            return None  # "all tests, including 3 new ones, pass"
        counts_tests = re.match("_+S", roles[at + 1 : size]) and roles.count("n", 0, size) == 1
        is_version = roles.endswith(("Pn", "_n"), 0, at + 1)  # Node 22
        counts_others = is_version or re.match("[_Nehs]", roles[at + 1 :])  # 9 files; 2 skipped
        if term.number and (counts_tests or not counts_others):
            return term.number
    if len(roles) > size and (aside := re.match(COUNT_AFTER, roles[size:])):
        return terms[size + aside.start(aside.lastgroup or 0)].number or None
    return None
