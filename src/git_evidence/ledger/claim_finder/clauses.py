"""What a clause that fits the grammar claims: which checks, and how many tests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from git_evidence.ledger.claim_finder.doubts import fails, is_asserted
from git_evidence.ledger.claim_finder.grammar import (
    BEFORE_DITTO,
    COUNT_AFTER,
    OPENERS,
    RUN,
    shape_at,
)
from git_evidence.ledger.claim_finder.terms import Term, roles_in, topics_in
from git_evidence.ledger.claim_finder.vocabulary import NOUNS

SINGULAR = ("is", "'s", "has", "passes", "succeeds", "reports", "finds")
OF_DESIGN = ("format", "typing")  # "the format is clean" is as likely praise of a design
OF_THE_WHOLE = ("suite", "full", "existing", "`")
LONGEST_WORDS = 100


class FoundClaim(NamedTuple):
    topic: str
    stated: int | None  # how many tests are said to pass
    words: str


def last_run(terms: list[Term], ran: Term) -> Term:
    """The checks last spoken of: S if they ran whole, N if in part, n if they were just added."""
    for found in re.finditer(RUN, roles_in(terms)) if terms else ():
        checks = terms[found.start() : found.end()]
        command = found[0] == "S" and checks[0].text[0] == "`"
        number = next((term.number for term in checks if term.number), None)
        ran = Term("S" if command else found.lastgroup or "_", topics_in(checks), number=number)
    return ran


def claims(sentence: str, terms: list[Term], ran: Term) -> Iterator[tuple[int, FoundClaim]]:
    """Each with its place among the terms."""
    roles, read, end = roles_in(terms), 0, 0
    topics: tuple[str, ...] = ()
    for start in range(len(roles)):
        if start < end or (start and roles[start - 1] not in OPENERS):
            continue
        if not (fit := shape_at(roles, start)):
            continue
        shape, found = fit
        before = roles[:start]
        if shape == "ditto" and not (topics and re.fullmatch(BEFORE_DITTO, before[end:])):
            continue
        if not is_asserted(before, roles[found.end() :]):
            continue
        ran, read, end = last_run(terms[read:start], ran), start, found.end()
        clause, number = _clause(shape, found, terms[start:end]), _count(terms[start:], end - start)
        if not clause or (number and not clause[0].text.startswith("all") and fails(before)):
            topics = ()  # "3 tests fail, 115 tests pass"
            continue
        words = " ".join(sentence[clause[0].start : clause[-1].end].split())
        if shape == "unnamed":
            topics = _implied(clause, ran, before)
            number = number or (ran.number if before[-3:-1] == "rS" else None)  # "ran 9 tests, all"
        else:
            repeated = topics if shape == "ditto" else ()
            topics = tuple(topic for topic in topics_in(clause) if topic not in repeated)
        # "Added 5 tests. All 5 tests pass" is about those.
        some = number and number == ran.number if ran.role == "n" else ran.role == "N"
        if some and not any(word in words.lower() for word in OF_THE_WHOLE):
            topics = tuple(topic for topic in topics if topic != "tests")
        if found[0].startswith("S:S"):  # "ruff: all checks passed"
            topics = tuple(topic for topic in topics if topic != "all")
        for topic in topics:
            counted = topic == "tests" or (len(topics) == 1 and topic not in NOUNS.values())
            yield start, FoundClaim(topic, number if counted else None, words[:LONGEST_WORDS])


def _clause(shape: str, found: re.Match[str], clause: list[Term]) -> list[Term]:
    """The terms that make the claim, or none if their words say less than their letters."""
    if shape == "said":
        return _said(found[0], found.start("link") - found.start(), clause)
    if shape == "score":  # "tests: 40/40", not "tests: 40"
        score = clause[found[0].index("n")]
        of_tests = clause[0].topics == ("tests",)
        return clause if of_tests and score.number and "/" in score.text else []
    if shape == "tally":  # "42 tests, 0 failures", not "tests, no issues"
        return clause if clause[0].number else []
    return clause


def _said(roles: str, verb: int, clause: list[Term]) -> list[Term]:
    """The clause without the subjects that belong to the one before it."""
    subject = re.split(r"\(|,j|O", roles[:verb], maxsplit=1)[0] if verb > 1 else roles[0]
    if subject == "t" and roles[verb] not in ":-v":
        return []  # "test passes"
    if "O" in roles[:verb] and len(topics_in(clause[len(subject) - 1 : verb])) > 1:
        return []  # "the tests for the linter pass"
    if roles[-1] == "g" and not _is_praise_a_pass(clause):
        return []
    if "Z" in roles and {"build", "tests", "all"} & set(topics_in(clause)):
        return []  # "pytest finds nothing"
    if roles.endswith("pS") and len(topics_in(clause)) > 1:
        return []  # "the build passes the tests" says nothing of the build
    is_clean = roles[verb] == "b" and clause[-1].text == "clean"
    if is_clean and clause[0].text.removeprefix("the ") in OF_DESIGN:
        return []
    spliced = "," in subject and "&" not in subject and roles[verb] != "a"
    if clause[verb].text in SINGULAR or spliced:
        return clause[len(subject) - 1 :]  # "added docs and tests, lint is clean"
    return clause


def _is_praise_a_pass(clause: list[Term]) -> bool:
    """It is in "the build works" and "the tests run fine", not in "the types are fine"."""
    verb = clause[-2]
    ran = verb.text.endswith(("run", "runs", "ran")) and "tests" in topics_in(clause)
    return ran or verb.topics == ("build",)


def _implied(clause: list[Term], ran: Term, before: str) -> tuple[str, ...]:
    """The topics of a result that names no check."""
    if ran.role == "S":
        return ran.topics if "S" in before or clause[0].text != "it" else ()
    counted = roles_in(clause).startswith("np") and clause[1].text in ("passed", "passing")
    return ("tests",) if counted and not ran.role and not before.strip("lv:") else ()


def _count(terms: list[Term], size: int) -> int | None:
    """In the claim, which is the first `size` terms, or straight after it."""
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
