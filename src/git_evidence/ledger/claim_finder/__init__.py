"""Finds where a reply says that a whole check passes.

Each word or set phrase becomes a letter for its role, and a claim is a clause whose letters fit
the grammar from end to end. An unknown word therefore causes a missed claim, never a false one.

    prose       from Markdown to the writer's own sentences
    vocabulary  the words that are known
    terms       from a sentence to its terms and their letters
    grammar     the legend of the letters, and the shapes of a claim: read this first
    clauses     what a clause of such a shape claims
    doubts      what takes a claim back
"""

from collections.abc import Collection

from git_evidence.ledger.claim_finder.clauses import FoundClaim, claims_in_sentence, last_mention
from git_evidence.ledger.claim_finder.doubts import disqualifies_section, withdrawals
from git_evidence.ledger.claim_finder.prose import sentences
from git_evidence.ledger.claim_finder.terms import TOKEN, Term, names_by_tokens, terms_of, topics_of
from git_evidence.ledger.claim_finder.vocabulary import ROLES

__all__ = ["FoundClaim", "find_claims", "topics_of"]

# A sentence can claim, or withdraw, only with one of these words.
CLAIMING_WORDS, WITHDRAWING_WORDS = (
    {phrase.rpartition(" ")[2] for phrase, role in ROLES.items() if role in roles}
    for roles in (set("pvgZVez"), set("x!RX"))
)
MAX_SENTENCE_LENGTH = 1000  # longer text is not prose, and the limit keeps the time linear


def find_claims(text: str, names: Collection[str] = ()) -> list[FoundClaim]:
    """Return at most one claim for each topic. The last statement about a topic wins.

    `names` are the policy's check names, each of which is a topic too.
    """
    check_names = names_by_tokens(names)
    claims: dict[str, FoundClaim] = {}
    mentioned = Term("")  # what "they pass" or "42 passed" would be about
    introduction, skip_section = "", False
    terms: list[Term] = []
    unread: list[str] = []
    for lead, sentence in sentences(text):
        if lead is not introduction:
            introduction = lead
            skip_section = disqualifies_section(terms_of(lead[-MAX_SENTENCE_LENGTH:], check_names))
        if skip_section or len(sentence) > MAX_SENTENCE_LENGTH:
            continue
        if not _may_matter(sentence.lower(), bool(claims)):
            unread = [*unread[-1:], sentence]  # parsed only if a claim follows soon
            continue
        mentioned = last_mention(terms, mentioned)
        for earlier in unread:
            mentioned = last_mention(terms_of(earlier, check_names), mentioned)
        terms, unread = terms_of(sentence, check_names), []
        _apply_sentence(claims, list(claims_in_sentence(sentence, terms, mentioned)), terms)
    return list(claims.values())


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
            claims[event.topic] = event
        else:
            claims.pop(event, None)
            claims.pop("all", None)
