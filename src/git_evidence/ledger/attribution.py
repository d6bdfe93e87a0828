"""Which of a policy's checks a sentence is about."""

from git_evidence.ledger.claim_finder import FoundClaim, find_claims, topics_of
from git_evidence.model.phrases import format_command
from git_evidence.model.policy import Check, Policy
from git_evidence.model.record_parts import Claim, Result

LONGEST = 1 << 20  # characters of a text in which claims are looked for


def infer_claims(text: str, policy: Policy) -> list[Claim]:
    """One for each check. A count is kept only where it is plain which report it speaks of."""
    known = [str(check.name) for check in policy.checks]
    findings = find_claims(text, known) if len(text) <= LONGEST else []
    claims: dict[tuple[str | None, str], Claim] = {}
    for topic, stated, words in sorted(findings, key=_how_specific):
        names = [check.name for check in checks_about(topic, policy)] or [None]
        for name in names:
            own = stated if len(names) == 1 else None
            claims[name, "" if name else topic] = Claim(
                check=name, result=Result.PASS, inferred=True, topic=topic, stated=own, words=words
            )
    return list(claims.values())


def checks_about(topic: str, policy: Policy) -> list[Check]:
    """Optional checks are meant only where no required one fits."""
    if named := [check for check in policy.checks if check.name == topic]:
        return named
    topics = [(check, _topics(check)) for check in policy.checks]
    fitting = [check for check, own in topics if topic == "all" or topic in own]
    unknown = [check for check, own in topics if not own]
    if not fitting and topic == "tests" and len(unknown) == 1:
        return unknown  # such as check = "./verify.sh"
    return [check for check in fitting if check.required] or fitting


def _topics(check: Check) -> set[str]:
    """A linter may write a JUnit report too, so a report counts last."""
    by_words = topics_of(str(check.name)) | topics_of(format_command(check.run))
    return by_words or ({"tests"} if check.junit else set())


def _how_specific(finding: FoundClaim) -> tuple[bool, bool]:
    topic, stated, _ = finding
    return stated is not None, topic != "all"
