"""The exceptions that users see."""

import re
from collections.abc import Iterable


class EvidenceError(Exception):
    """Wrong usage, or a question that cannot be answered. `hint` says what to type."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class PushRejected(EvidenceError):
    """A push is refused for what it does, whatever the verdicts on its commits."""


class GcRaceError(EvidenceError):
    """`git gc` took objects that no ref held yet."""

    def __init__(self, symptom: str) -> None:
        super().__init__(
            f"git gc ran meanwhile, and seems to have deleted what was being stored: {symptom}",
            "once it has ended, run the command again",
        )


def is_disk_full(message: str) -> bool:
    """For a ref, a setting and a file that it checks out, git gives no reason."""
    unexplained = r"couldn't write '|failed to write new conf|unable to write file [^:;]*(;|$)"
    return bool(re.search(f"No space left|Out of diskspace|quota exceeded|{unexplained}", message))


def closest_match(word: str, known: Iterable[str]) -> str:
    """The known word that a mistyped one is most like."""
    import difflib

    return difflib.get_close_matches(word.lower()[:100], list(known), n=1, cutoff=0)[0]
