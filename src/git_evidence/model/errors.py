"""The exceptions that users see, as `error:` and `hint:` lines."""

import re
from collections.abc import Iterable

from git_evidence.model.hints import Hint

FREE_SPACE_HINT = Hint(advice="free some space on that disk, and run the command again")


class EvidenceError(Exception):
    """Wrong usage, or a question that cannot be answered. The command exits with 2."""

    def __init__(self, message: str, hint: Hint | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class NoRepository(EvidenceError):
    """The current folder is in no git repository."""


class PushRejected(EvidenceError):
    """A push is refused whatever the verdicts on its commits, as for what it does to a ref."""

    def __init__(self, message: str, *hints: Hint) -> None:
        super().__init__(message, *hints[:1])
        self.hints = hints


class GcRaceError(EvidenceError):
    """`git gc` deleted new objects before a ref was moved to them."""

    def __init__(self, symptom: str) -> None:
        super().__init__(
            f"git gc ran meanwhile, and seems to have deleted what was being stored: {symptom}",
            Hint(advice="once it has ended, run the command again"),
        )


def is_disk_full(message: str) -> bool:
    """Return whether an error message means that the disk is full.

    Git gives no reason when it cannot write a ref, a setting or a checked-out file, so those
    messages count too.
    """
    unexplained = r"couldn't write '|failed to write new conf|unable to write file [^:;]*(;|$)"
    return bool(re.search(f"No space left|Out of diskspace|quota exceeded|{unexplained}", message))


def closest_match(word: str, known: Iterable[str]) -> str:
    """Return the known word that a mistyped word is most like."""
    import difflib  # not at the top, to spare the hooks its import

    return difflib.get_close_matches(word.lower()[:100], list(known), n=1, cutoff=0)[0]
