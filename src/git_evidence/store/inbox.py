"""Reads the notes together with the inbox refs, whose lines are still to be moved into them."""

from collections.abc import Iterator, Mapping

from git_evidence.git.objects import ObjectStore, read_commit
from git_evidence.store.fanout import Fanout
from git_evidence.store.notes import Notes, OversizedNotes, all_lines_in, read_lines

Inbox = dict[str, Fanout]  # by ref


def read_inbox(objects: ObjectStore, tips: Mapping[str, str]) -> Inbox:
    """Return the notes that each of these refs holds. A ref that names no commit is left out."""
    commits = {ref: read_commit(objects, tip) for ref, tip in tips.items()}
    return {ref: Fanout(objects, commit.tree) for ref, commit in commits.items() if commit}


class NotesWithInbox(Notes):
    """The notes at a commit, whose look-ups also find the lines in the inbox.

    With `left_out`, a note over the size limit is skipped and entered there. Never give it for a
    verdict, since a skipped note may hold a failure.
    """

    def __init__(
        self,
        objects: ObjectStore,
        at: str | None,
        inbox: Inbox,
        left_out: OversizedNotes | None = None,
    ) -> None:
        super().__init__(objects, at)
        self._fanouts = (self.fanout, *inbox.values())
        self._left_out = left_out

    def has_note(self, key: str) -> bool:
        return any(fanout.get(key) for fanout in self._fanouts)

    def all_lines(self) -> Iterator[bytes]:
        return (line for fanout in self._fanouts for line in all_lines_in(fanout))

    def lines(self, *keys: str | None) -> list[bytes]:
        return [
            line
            for fanout in self._fanouts
            for line in read_lines(fanout, filter(None, keys), self._left_out)
        ]
