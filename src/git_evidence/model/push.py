"""What git tells a pre-push hook."""

from typing import NamedTuple

from git_evidence.model.errors import EvidenceError
from git_evidence.model.record import is_object_id

NOTES_REF = "refs/notes/evidence"
OWN_REFS = "refs/evidence/"
SNAPSHOTS_REF = f"{OWN_REFS}snapshots"


class Update(NamedTuple):
    """One ref of a push. An id is None where git gives zeros."""

    source: str
    new: str | None
    ref: str
    old: str | None

    @property
    def is_ours(self) -> bool:
        return self.ref == NOTES_REF or self.ref.startswith(OWN_REFS)


def parse_updates(text: str) -> list[Update]:
    return [_parse(line) for line in text.split("\n") if line.strip()]


def _parse(line: str) -> Update:
    # From the right, since the source may be an expression with spaces.
    words = line.strip().rsplit(" ", 3)
    if len(words) != 4 or not (is_object_id(words[1]) and is_object_id(words[3])):
        raise EvidenceError(
            f"cannot read this line of the hook's input: {line[:200]}",
            "pass git's input to the hook unchanged",
        )
    source, new, ref, old = words
    return Update(source, new if new.strip("0") else None, ref, old if old.strip("0") else None)
