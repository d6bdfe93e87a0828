"""The refs that hold evidence, and the ref updates that git passes to a hook."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.records import is_object_id

NOTES_REF = "refs/notes/evidence"
#: A writer that cannot move a remote's notes puts its lines on a new ref below this prefix.
INBOX_REFS = f"{NOTES_REF}-inbox/"
EVIDENCE_REFS = "refs/evidence/"
SNAPSHOTS_REF = f"{EVIDENCE_REFS}snapshots"
TRACKING_REFS = f"{EVIDENCE_REFS}remotes/"
ARTIFACTS_REF = f"{EVIDENCE_REFS}artifacts"
#: What the server's hook prints on taking an inbox ref. That of an earlier release ignores those.
INBOX_TAKEN = "these records count from now on, and the next writer moves them into the notes"
#: Part of its refusal of a ref such as `refs/notes`, in every release.
IN_THE_WAY = "would stand in the way of"
#: These stand in for a default branch where HEAD names none that exists.
DEFAULT_BRANCH_NAMES = ("refs/heads/main", "refs/heads/master")


class RefUpdate(NamedTuple):
    """One ref of a push. An id is None where git gives zeros."""

    source: str
    new: str | None
    ref: str
    old: str | None

    @property
    def is_evidence_ref(self) -> bool:
        """Whether the ref holds evidence, and not the project's commits."""
        return self.ref == NOTES_REF or self.ref.startswith((EVIDENCE_REFS, INBOX_REFS))

    @property
    def is_tag(self) -> bool:
        return self.ref.startswith("refs/tags/")


def review_target(ref: str, known_branches: Sequence[str] = ()) -> str | None:
    """Return the ref to which a push to `refs/for/` proposes a change, or None for any other ref.

    Gerrit takes a branch's short or full name, and options after `%`. Gitea also takes a topic
    after the branch, which only a known branch tells apart from a longer name.

    >>> review_target("refs/for/release/2%topic=a/b")
    'refs/heads/release/2'
    >>> review_target("refs/for/main/typo", ["refs/heads/main"])
    'refs/heads/main'
    """
    if not ref.startswith("refs/for/"):
        return None
    name = ref.removeprefix("refs/for/").partition("%")[0]
    target = name if name.startswith("refs/") else f"refs/heads/{name}"
    return next((branch for branch in known_branches if target.startswith(f"{branch}/")), target)


def parse_pre_push_input(text: str) -> list[RefUpdate]:
    lines = _split_input(text, length=4, id_indexes=(1, 3))
    return [
        RefUpdate(source, _id_or_none(new), ref, _id_or_none(old))
        for source, new, ref, old in lines
    ]


def parse_pre_receive_input(text: str) -> list[RefUpdate]:
    lines = _split_input(text, length=3, id_indexes=(0, 1))
    return [RefUpdate(ref, _id_or_none(new), ref, _id_or_none(old)) for old, new, ref in lines]


def _split_input(text: str, length: int, id_indexes: tuple[int, int]) -> Iterator[list[str]]:
    """Yield each line's words. There must be `length`, with object ids at `id_indexes`."""
    for line in filter(None, (raw.strip(" \t\r") for raw in text.split("\n"))):
        words = line.rsplit(" ", length - 1)  # from the right, since a source may hold spaces
        if len(words) != length or not all(is_object_id(words[index]) for index in id_indexes):
            raise EvidenceError(
                f"cannot read this line of the hook's input: {line[:200]}",
                Hint(advice="pass git's input to the hook unchanged"),
            )
        yield words


def _id_or_none(word: str) -> str | None:
    return word if word.strip("0") else None
