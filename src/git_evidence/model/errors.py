"""The one exception that users see."""

from collections.abc import Iterable


class EvidenceError(Exception):
    """Wrong usage, or a question that cannot be answered. `hint` says what to type."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class Rejected(EvidenceError):
    """A push is refused for what it does, whatever the verdicts on its commits."""


def nearest(word: str, known: Iterable[str]) -> str:
    """The known word that a mistyped one is most like."""
    import difflib

    return difflib.get_close_matches(word.lower()[:100], list(known), n=1, cutoff=0)[0]
