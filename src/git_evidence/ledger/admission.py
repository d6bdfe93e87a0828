"""Finds where a reply says plainly that something fails, or corrects an earlier claim."""

import re

from git_evidence.ledger.claim_finder import topics_of
from git_evidence.model.record_parts import Claim

# Patterns are compiled on first use, since most replies need only one of them.
CODE = r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)"
MAX_LENGTH = 20_000  # characters from the reply's end
_NOT = r"(?:n't|not|never)"
_SUBJECT = r"(?:tests?|suite|checks?|lint\w*|build|ci|\w*test\w*|mypy|it|they|\d+)"
ADMISSION = rf"""(?x)\bstill\ (?:fail|broken|red\b)
    | \b(?:keeps?|continues?\ to|remains?)\ (?:fail|broken|red\b)
    | \b{_SUBJECT}\ (?:now\ |currently\ |also\ )?(?:fails?|failed|(?:is|are)\ (?:failing|red))\b
    | \b(?:failures?|failing\ tests?)\ remains?\b
    | \b(?:do|does|did|is|are|will|wo|can|ca)\ ?{_NOT}\ (?:all\ |yet\ )?pass
    | \b(?:(?:could|can|ca|did|have)\ ?{_NOT}|unable\ to|\w*{_NOT}\ (?:been\ )?able\ to|failed\ to)
      \ (?:manage\ to\ )?(?:get|make|fix|fixed|run|solve|resolve)\b
    | \bi\ (?:failed|give\ up|gave\ up)\b"""
#: A sentence with one of these is about the past, a condition, or the absence of failures.
NO_ADMISSION = r"""(?x)\b(?:before|previously|earlier|initially|originally|at\ first|used\ to
    | no\ longer|if|unless|when|whether|would|should|without
    | (?:no|none|zero|0)\ (?:\w+\ ){0,3}fail\w*)\b
    | \bfail\w*.{0,200}\b(?:(?<!not\ )(?<!n't\ )fixed|now\ pass\w*|pass\w*\ now)\b
    | \?"""
SMALL_NUMBERS = "zero one two three four five six seven eight nine ten"


def admissions_in(reply: str) -> list[str]:
    """Return the sentences of the reply, outside its code blocks, that admit a failure."""
    prose = re.sub(r"[*`]", "", re.sub(CODE, "", reply[-MAX_LENGTH:]))
    sentences = re.split(r"(?<=[.!?])\s|\n", prose.lower().replace("\u2019", "'"))
    return [s for s in sentences if re.search(ADMISSION, s) and not re.search(NO_ADMISSION, s)]


def takes_back(admission: str, claim: Claim) -> bool:
    """Return whether an admission may be about a claim: "lint fails" is not about the tests."""
    topics, about = topics_of(admission), topics_of(f"{claim.topic};{claim.check}")
    return not (topics and about) or claim.topic == "all" or bool(topics & about)


def states_count(reply: str, count: int) -> bool:
    """Return whether the reply has this number, in digits or as a word."""
    words = re.findall(r"\w+", reply.lower().replace(",", "").replace("single", "one"))
    return not {str(count), *SMALL_NUMBERS.split()[count : count + 1]}.isdisjoint(words)
