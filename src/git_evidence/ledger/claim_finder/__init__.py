"""Finds where a reply says that a whole check passes.

Each word or set phrase becomes a letter for its role, and a claim is a clause whose letters fit
the grammar from end to end. An unknown word therefore makes a miss, never a false accusation.

    vocabulary  the words that are known
    terms       from a sentence to its terms and their letters
    grammar     the legend of the letters, and the shapes of a claim: read this first
    clauses     what a clause of such a shape claims
    doubts      what takes a claim back
"""

from collections.abc import Collection

from git_evidence.ledger.claim_finder.clauses import FoundClaim, claims, last_run
from git_evidence.ledger.claim_finder.doubts import spoils_section, withdrawals
from git_evidence.ledger.claim_finder.prose import sentences
from git_evidence.ledger.claim_finder.terms import TOKEN, Term, by_tokens, terms_of, topics_of
from git_evidence.ledger.claim_finder.vocabulary import ROLES

__all__ = ["FoundClaim", "find_claims", "topics_of"]

# A sentence can claim, or withdraw, only with one of these words.
CLAIMING, WITHDRAWING = (
    {phrase.rpartition(" ")[2] for phrase, role in ROLES.items() if role in roles}
    for roles in (set("pvgZVez"), set("x!RX"))
)
LONGEST_SENTENCE = 1000  # anything longer is no prose, and the bound keeps the time linear


def find_claims(text: str, names: Collection[str] = ()) -> list[FoundClaim]:
    """One for each topic, on which the last statement wins."""
    own = by_tokens(names)
    found: dict[str, FoundClaim] = {}
    ran = Term("")  # what "they pass" or "42 passed" would be about
    introduction, suspended = "", False
    terms: list[Term] = []
    unread: list[str] = []
    for lead, sentence in sentences(text):
        if lead is not introduction:
            introduction, suspended = lead, spoils_section(terms_of(lead[-LONGEST_SENTENCE:], own))
        if suspended or len(sentence) > LONGEST_SENTENCE:
            continue
        if not _may_matter(sentence.lower(), bool(found)):
            unread = [*unread[-1:], sentence]  # only a claim soon after makes it worth reading
            continue
        ran = last_run(terms, ran)
        for earlier in unread:
            ran = last_run(terms_of(earlier, own), ran)
        terms, unread = terms_of(sentence, own), []
        _update(found, list(claims(sentence, terms, ran)), terms)
    return list(found.values())


def _may_matter(sentence: str, claimed: bool) -> bool:
    words = TOKEN.findall(sentence)
    may_withdraw = claimed and ("n't" in sentence or not WITHDRAWING.isdisjoint(words))
    may_score = "/" in sentence and any(word[0].isdecimal() and "/" in word for word in words)
    return may_withdraw or may_score or not CLAIMING.isdisjoint(words)


def _update(
    found: dict[str, FoundClaim], made: list[tuple[int, FoundClaim]], terms: list[Term]
) -> None:
    """Applies a sentence's claims and withdrawals in the order in which it makes them."""
    if not (found or made):
        return
    events: list[tuple[int, FoundClaim | str]] = [*made, *withdrawals(terms, tuple(found))]
    for _, event in sorted(events, key=lambda event: event[0]):
        if isinstance(event, FoundClaim):
            found[event.topic] = event
        else:
            found.pop(event, None)
            found.pop("all", None)
