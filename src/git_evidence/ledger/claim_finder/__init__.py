"""Finds where a reply says that a whole check passes.

Each word or set phrase becomes a letter for its role. A claim is a check and a passing result in
one clause, with no doubt before, between or after them. An unknown word between the two may narrow
the check, so it causes a missed claim, not a false one; only in a command's output is it ignored.

    prose       from Markdown to the writer's own sentences
    vocabulary  the words that are known
    commands    what a command line checks
    terms       from a sentence to its terms and their letters
    grammar     the legend of the letters, and the shapes of a claim: read this first
    clauses     what a clause of such a shape claims
    doubts      what takes a claim back
"""

import re
from collections.abc import Collection

from git_evidence.ledger.claim_finder.clauses import FoundClaim, claims_in_sentence, last_mention
from git_evidence.ledger.claim_finder.commands import topics_of
from git_evidence.ledger.claim_finder.doubts import (
    announces_passes,
    disqualifies_section,
    withdrawals,
)
from git_evidence.ledger.claim_finder.prose import plain_text, sentences
from git_evidence.ledger.claim_finder.terms import TOKEN, Term, names_by_tokens, terms_of
from git_evidence.ledger.claim_finder.vocabulary import ROLES

__all__ = ["FoundClaim", "find_claims", "topics_of"]

# A sentence can claim, or withdraw, only with one of these words.
CLAIMING_WORDS, WITHDRAWING_WORDS = (
    {phrase.rpartition(" ")[2] for phrase, role in ROLES.items() if role in roles}
    for roles in (set("pvgZVez"), set("x!RX"))
)
SEVERAL = 0  # in place of a count, once several suites have each been given one
OTHER_TESTS_COUNTED = r"(?i)\d (?:integration|e2e)|(?:integration|e2e)[^.\n]{0,20}\d pass"
MAX_SENTENCE_LENGTH = 1000  # longer text is not prose, and the limit keeps the time linear


def find_claims(text: str, names: Collection[str] = ()) -> list[FoundClaim]:
    """Return at most one claim for each topic. The last statement about a topic wins.

    `names` are the policy's check names, each of which is a topic too.
    """
    text, check_names = plain_text(text), names_by_tokens(names)
    claims: dict[str, FoundClaim] = {}
    mentioned = Term("")  # what "they pass" or "42 passed" would be about
    introduction, skip_section, lists_passes = "", False, False
    terms: list[Term] = []
    unread: list[str] = []
    for lead, sentence in sentences(text):
        if lead is not introduction:
            introduction, lead_terms = lead, terms_of(lead[-MAX_SENTENCE_LENGTH:], check_names)
            skip_section = disqualifies_section(lead_terms)
            lists_passes = announces_passes(lead_terms)
        if skip_section or len(sentence) > MAX_SENTENCE_LENGTH:
            continue
        tick = " all ✓" if lists_passes and sentence.endswith("`") else ""
        if not _may_matter(sentence.lower() + tick, bool(claims)):
            unread = [*unread[-1:], sentence]  # parsed only if a claim follows soon
            continue
        mentioned = last_mention(terms, mentioned)
        for earlier in unread:
            mentioned = last_mention(terms_of(earlier, check_names), mentioned)
        terms, unread = terms_of(sentence + tick, check_names), []
        _apply_sentence(claims, list(claims_in_sentence(sentence, terms, mentioned)), terms)
    return [claim._replace(stated=_total(claim, text)) for claim in claims.values()]


def _may_matter(sentence: str, has_claims: bool) -> bool:
    """Return whether a sentence could make or withdraw a claim, without parsing the sentence."""
    words = TOKEN.findall(sentence)
    may_withdraw = has_claims and ("n't" in sentence or not WITHDRAWING_WORDS.isdisjoint(words))
    may_score = "/" in sentence and any(word[0].isdecimal() and "/" in word for word in words)
    return may_withdraw or may_score or not CLAIMING_WORDS.isdisjoint(words)


def _apply_sentence(
    claims: dict[str, FoundClaim], new_claims: list[tuple[int, FoundClaim]], terms: list[Term]
) -> None:
    """Apply a sentence's claims and withdrawals to `claims`, in the sentence's order."""
    if not (claims or new_claims):
        return
    events: list[tuple[int, FoundClaim | str]] = [*new_claims, *withdrawals(terms, tuple(claims))]
    for _, event in sorted(events, key=lambda event: event[0]):
        if isinstance(event, FoundClaim):
            is_one_of_several = _counts_another_suite(event, claims.get(event.topic))
            claims[event.topic] = event._replace(stated=SEVERAL) if is_one_of_several else event
        else:
            claims.pop(event, None)
            claims.pop("all", None)


def _total(claim: FoundClaim, text: str) -> int | None:
    """Return the claim's count, unless the check's report may count other tests too."""
    is_one_kind = "unit" in claim.words.lower() and re.search(OTHER_TESTS_COUNTED, text)
    return None if is_one_kind else claim.stated or None


def _counts_another_suite(claim: FoundClaim, earlier: FoundClaim | None) -> bool:
    """Return True for "jest: 30 passed" after "pytest: 90 passed", where neither is the total."""
    if earlier is None or earlier.stated in (None, claim.stated):
        return False
    return re.sub(r"\d", "", earlier.words.lower()) != re.sub(r"\d", "", claim.words.lower())
