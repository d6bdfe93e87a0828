"""Reads a clause that fits the grammar: which checks it says pass, and how many tests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from git_evidence.ledger.claim_finder.doubts import is_asserted, reports_failure
from git_evidence.ledger.claim_finder.grammar import (
    BEFORE_DITTO,
    COUNT_AFTER,
    MENTION,
    OPENERS,
    match_shape,
)
from git_evidence.ledger.claim_finder.terms import Term, roles_in, topics_in
from git_evidence.ledger.claim_finder.vocabulary import NOUNS

SINGULAR_VERBS = ("is", "'s", "has", "passes", "succeeds", "reports", "finds")
DESIGN_WORDS = ("format", "typing")  # "the format is clean" is as likely praise of a design
WHOLE_SUITE_WORDS = ("suite", "full", "existing", "`")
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
    for start in range(len(roles)):
        if start < end or (start and roles[start - 1] not in OPENERS):
            continue
        if not (matched := match_shape(roles, start)):
            continue
        shape, match = matched
        before = roles[:start]
        if shape == "ditto" and not (topics and re.fullmatch(BEFORE_DITTO, before[end:])):
            continue
        if not is_asserted(before, roles[match.end() :]):
            continue
        mentioned, scanned, end = last_mention(terms[scanned:start], mentioned), start, match.end()
        clause = _claim_terms(shape, match, terms[start:end])
        number = _stated_count(terms[start:], end - start)
        counts_some = clause and number and not clause[0].text.startswith("all")
        if not clause or (counts_some and reports_failure(before)):
            topics = ()  # "3 tests fail, 115 tests pass"
            continue
        words = " ".join(sentence[clause[0].start : clause[-1].end].split())
        if shape == "unnamed":
            topics = _implied_topics(clause, mentioned, before)
            if not number:  # "ran 9 tests, all"
                number = mentioned.number if before[-3:-1] == "rS" else None
        else:
            repeated = topics if shape == "ditto" else ()
            topics = tuple(topic for topic in topics_in(clause) if topic not in repeated)
        # "Added 5 tests. All 5 tests pass" is only about the added tests.
        counts_added = mentioned.role == "n" and number and number == mentioned.number
        is_subset = counts_added or mentioned.role == "N"
        if is_subset and not any(word in words.lower() for word in WHOLE_SUITE_WORDS):
            topics = tuple(topic for topic in topics if topic != "tests")
        if match[0].startswith("S:S"):  # "ruff: all checks passed"
            topics = tuple(topic for topic in topics if topic != "all")
        for topic in topics:
            counted = topic == "tests" or (len(topics) == 1 and topic not in NOUNS.values())
            yield start, FoundClaim(topic, number if counted else None, words[:MAX_QUOTE_LENGTH])


def _claim_terms(shape: str, match: re.Match[str], clause: list[Term]) -> list[Term]:
    """Return the terms that make the claim, or none if the roles fit but the words do not."""
    if shape == "said":
        return _statement_terms(match[0], match.start("link") - match.start(), clause)
    if shape == "score":  # "tests: 40/40", not "tests: 40"
        score = clause[match[0].index("n")]
        of_tests = clause[0].topics == ("tests",)
        return clause if of_tests and score.number and "/" in score.text else []
    if shape == "tally":  # "42 tests, 0 failures", not "tests, no issues"
        return clause if clause[0].number else []
    return clause


def _statement_terms(roles: str, verb: int, clause: list[Term]) -> list[Term]:
    """Return the terms of a claim like "lint is clean", without an earlier clause's subjects."""
    subject = re.split(r"\(|,j|O", roles[:verb], maxsplit=1)[0] if verb > 1 else roles[0]
    if subject == "t" and roles[verb] not in ":-v":
        return []  # "test passes"
    if "O" in roles[:verb] and len(topics_in(clause[len(subject) - 1 : verb])) > 1:
        return []  # "the tests for the linter pass"
    if roles[-1] == "g" and not _praise_means_pass(clause):
        return []
    if "Z" in roles and {"build", "tests", "all"} & set(topics_in(clause)):
        return []  # "pytest finds nothing"
    if roles.endswith("pS") and len(topics_in(clause)) > 1:
        return []  # "the build passes the tests" says nothing of the build
    is_clean = roles[verb] == "b" and clause[-1].text == "clean"
    if is_clean and clause[0].text.removeprefix("the ") in DESIGN_WORDS:
        return []
    spliced = "," in subject and "&" not in subject and roles[verb] != "a"
    if clause[verb].text in SINGULAR_VERBS or spliced:
        return clause[len(subject) - 1 :]  # "added docs and tests, lint is clean"
    return clause


def _praise_means_pass(clause: list[Term]) -> bool:
    """Return True for "the build works" or "the tests run fine", not "the types are fine"."""
    verb = clause[-2]
    is_test_run = verb.text.endswith(("run", "runs", "ran")) and "tests" in topics_in(clause)
    return is_test_run or verb.topics == ("build",)


def _implied_topics(clause: list[Term], mentioned: Term, before: str) -> tuple[str, ...]:
    """Return the topics of a result that names no check, such as "they all pass"."""
    if mentioned.role == "S":
        return mentioned.topics if "S" in before or clause[0].text != "it" else ()
    counted = roles_in(clause).startswith("np") and clause[1].text in ("passed", "passing")
    return ("tests",) if counted and not mentioned.role and not before.strip("lv:") else ()


def _stated_count(terms: list[Term], size: int) -> int | None:
    """Return the number of tests stated in the claim, the first `size` terms, or just after it."""
    roles = roles_in(terms)
    if "existing" in terms[0].text and any(term.text == "new" for term in terms):
        return None  # the report counts both
    for at, term in enumerate(terms[:size]):
        if term.role == "j":
            return None  # "all tests, including 3 new ones, pass"
        if term.number and roles[at + 1 : at + 2] != "s":
            return term.number
    if len(roles) > size and (aside := re.match(COUNT_AFTER, roles[size:])):
        return terms[size + aside.start(aside.lastgroup or 0)].number or None
    return None
