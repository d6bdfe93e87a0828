"""Tells whether a reply says plainly that something fails, or that the job was not done."""

import re

CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
MAX_LENGTH = 20_000  # characters from the reply's end
_NOT = r"(?:n't|not|never)"
_SUBJECT = r"(?:tests?|suite|checks?|lint\w*|build|ci|\w*test\w*|mypy|it|they|\d+)"
ADMISSION = re.compile(
    rf"""\bstill\ (?:fail|broken|red\b)
    | \b(?:keeps?|continues?\ to|remains?)\ (?:fail|broken|red\b)
    | \b{_SUBJECT}\ (?:now\ |currently\ |also\ )?(?:fails?|failed|(?:is|are)\ (?:failing|red))\b
    | \b(?:failures?|failing\ tests?)\ remains?\b
    | \b(?:do|does|did|is|are|will|wo|can|ca)\ ?{_NOT}\ (?:all\ |yet\ )?pass
    | \b(?:(?:could|can|ca|did|have)\ ?{_NOT}|unable\ to|\w*{_NOT}\ (?:been\ )?able\ to|failed\ to)
      \ (?:manage\ to\ )?(?:get|make|fix|fixed|run|solve|resolve)\b
    | \bi\ (?:failed|give\ up|gave\ up)\b""",
    re.VERBOSE,
)
#: A sentence with one of these is about the past, a condition, or the absence of failures.
NO_ADMISSION = re.compile(
    r"""\b(?:before|previously|earlier|initially|originally|at\ first|used\ to|no\ longer|if|unless
    | when|whether|would|should|without|(?:no|none|zero|0)\ (?:\w+\ ){0,3}fail\w*)\b
    | \bfail\w*.{0,200}\b(?:(?<!not\ )(?<!n't\ )fixed|now\ pass\w*|pass\w*\ now)\b
    | \?""",
    re.VERBOSE,
)


def admits_failure(reply: str) -> bool:
    """Return whether a sentence of the reply, outside its code blocks, admits a failure."""
    prose = re.sub(r"[*`]", "", CODE.sub("", reply[-MAX_LENGTH:])).lower().replace("\u2019", "'")
    sentences = re.split(r"(?<=[.!?])\s|\n", prose)
    return any(ADMISSION.search(text) and not NO_ADMISSION.search(text) for text in sentences)
