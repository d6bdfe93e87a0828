"""Decides which of a policy's checks a claim in a reply is about."""

from collections.abc import Mapping, Sequence

from git_evidence.ledger.claim_finder import FoundClaim, find_claims, topics_of
from git_evidence.model.phrases import format_command
from git_evidence.model.policy import Check, Policy, checks_by_name
from git_evidence.model.record_parts import Claim, Result

MAX_SCANNED_LENGTH = 1 << 20  # characters; a longer text is not searched for claims


def infer_claims(text: str, policy: Policy) -> list[Claim]:
    """Return the claims that the text makes, at most one for each check.

    A stated number of tests is kept only if the sentence is about a single check, since only then
    is it clear which report to compare the number with.
    """
    known = checks_by_name(policy.checks)
    findings = find_claims(text, known) if len(text) <= MAX_SCANNED_LENGTH else []
    claims: dict[tuple[str | None, str], Claim] = {}
    for topic, stated, words in sorted(findings, key=lambda found: _specificity(found, known)):
        names = [check.name for check in checks_about(topic, policy)] or [None]
        for name in names:
            count = stated if len(names) == 1 else None
            claims[name, "" if name else topic] = Claim(
                check=name,
                result=Result.PASS,
                inferred=True,
                topic=topic,
                stated=count,
                words=words,
            )
    return list(claims.values())


def checks_about(topic: str, policy: Policy) -> list[Check]:
    """Return the checks that a topic refers to: optional checks only if no required check fits."""
    if named := [check for check in policy.checks if check.is_named(topic)]:
        return named
    topics = [(check, _topics_of_check(check)) for check in policy.checks]
    matching = [check for check, its_topics in topics if topic == "all" or topic in its_topics]
    without_topic = [check for check, its_topics in topics if not its_topics]
    tables = {check.stanza or check.name for check in without_topic}
    if not matching and topic == "tests" and len(tables) == 1:
        return without_topic  # such as check = "./verify.sh"
    return [check for check in matching if check.required] or matching


def _topics_of_check(check: Check) -> set[str]:
    """Return the topics that a check's name and command suggest.

    A JUnit report suggests "tests" only as a last resort, since a linter may write such a report
    too. A stanza's folder suggests nothing: packages/lint has tests like any other package.
    """
    by_words = topics_of(str(check.stanza or check.name)) | topics_of(format_command(check.run))
    return by_words or ({"tests"} if check.junit else set())


def _specificity(
    finding: FoundClaim, known: Mapping[str, Sequence[Check]]
) -> tuple[bool, bool, bool]:
    """Return a sort key that puts the most specific claims last, where they replace the others."""
    topic, stated, _ = finding
    is_one_of_a_stanza = any(check.stanza and check.name == topic for check in known.get(topic, ()))
    return is_one_of_a_stanza, stated is not None, topic != "all"
