"""Exchanges the notes with a remote, and with them the inbox that spares writers a long race.

The notes ref is one lock for a whole team. A writer that cannot get it puts its lines on a new
inbox ref. Every fetch reads those refs too, and the next writer moves their lines into the notes.
"""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property

from git_evidence.git.objects import ObjectStore
from git_evidence.git.partial_clone import fetch_files_of
from git_evidence.git.refs import refs_below, try_to_delete_refs, try_to_set_ref
from git_evidence.git.transport import Transport, TransportError
from git_evidence.model.refs import IN_THE_WAY, INBOX_REFS, INBOX_TAKEN, NOTES_REF
from git_evidence.store.fanout import Fanout
from git_evidence.store.inbox import Inbox, NotesWithInbox, read_inbox
from git_evidence.store.notes import OversizedNotes, join_notes, notes_with_lines, read_lines
from git_evidence.store.union import merge_trees_into_ref
from git_evidence.team.exchange import RefExchange
from git_evidence.team.published_commits import push_tree

LinesByKey = dict[str, list[bytes]]

#: Seconds. The rest of a fetch that was given up may still be ahead of it on the connection.
INBOX_TIMEOUT = 60
#: No git creates this ref, and every release of the server's hook refuses it in the same words.
PROBE_REF = "refs/notes"


class NotesExchange(RefExchange):
    """Exchanges the notes and the inbox with one remote."""

    def __init__(self, transport: Transport, objects: ObjectStore) -> None:
        super().__init__(transport, objects, NOTES_REF, join_notes)

    @cached_property
    def _inbox(self) -> Inbox:
        """The remote's inbox as it was last seen, by the refs' names there."""
        prefix = self.tracking_ref_for(INBOX_REFS)
        tracked = refs_below(self._repo, prefix).items()
        tips = {INBOX_REFS + ref.removeprefix(prefix): tip for ref, tip in tracked}
        return read_inbox(self._objects, tips)

    def is_current(self, remote_tips: Mapping[str, str]) -> bool:
        inbox_refs = {ref for ref in remote_tips if ref.startswith(INBOX_REFS)}
        return super().is_current(remote_tips) and not (inbox_refs or self._inbox)

    def fetch(self) -> None:
        vars(self).pop("_inbox", None)
        super().fetch()  # its pattern matches the inbox refs too

    def merge(self) -> None:
        # A plain `git fetch` of the notes applies a partial clone's filter.
        fetch_files_of(self._repo, NOTES_REF, self.tip)
        super().merge()
        if trees := [fanout.root for fanout in self._inbox.values() if fanout.root]:
            self.has_new_evidence |= merge_trees_into_ref(
                self._repo, self._objects, NOTES_REF, trees, join_notes
            )

    def remote_notes(self, tip: str | None) -> NotesWithInbox:
        """Return the notes at `tip` with the inbox as last seen, without oversized notes."""
        return NotesWithInbox(self._objects, tip, self._inbox, left_out={})

    def unpublished(self, lines: LinesByKey) -> LinesByKey:
        """Return those of the lines that the remote lacked when it was last seen."""
        remote, lacking = self.remote_notes(self.tip), {}
        for key, ours in lines.items():
            theirs = set(remote.lines(key))
            if new := [line for line in ours if line not in theirs]:
                lacking[key] = new
        return lacking

    def publish_lines(
        self,
        lines: LinesByKey,
        left_out: OversizedNotes,
        public_tips: Collection[str],
        inbox_first: bool = False,
    ) -> None:
        """Publish the lines, and move those of the inbox into the notes.

        A note that would exceed the size limit is entered in `left_out`. `inbox_first` is for a
        writer that could not fetch the notes in time. `public_tips` are as in `push_tree`.
        """
        too_large: OversizedNotes = {}
        is_in_inbox: bool | None = None  # until the inbox is tried, which happens once at most

        def use_inbox() -> bool:
            nonlocal is_in_inbox
            if is_in_inbox is None:
                is_in_inbox = self._push_to_inbox(lines, too_large, public_tips)
            return is_in_inbox

        if not (inbox_first and use_inbox()):
            self.publish(
                lambda notes: notes_with_lines(
                    notes, self._with_inbox(lines, too_large), too_large
                ),
                public_tips,
                use_inbox,
            )
        left_out |= {key: error for key, error in too_large.items() if lines.get(key)}
        if not is_in_inbox:
            moved = [ref for ref, f in self._inbox.items() if not any(map(f.get, too_large))]
            self._delete_from_inbox(moved)

    def _with_inbox(self, lines: LinesByKey, too_large: OversizedNotes) -> LinesByKey:
        combined: LinesByKey = {}
        for fanout in self._inbox.values():
            for key in fanout.all_keys():
                combined.setdefault(key, []).extend(read_lines(fanout, [key], too_large))
        return combined | {key: [*combined.get(key, ()), *ours] for key, ours in lines.items()}

    def _push_to_inbox(
        self, lines: LinesByKey, too_large: OversizedNotes, public_tips: Collection[str]
    ) -> bool:
        """Put the lines on a new inbox ref, and return whether the remote will count them."""
        empty, ref = Fanout(self._objects, None), f"{INBOX_REFS}{os.urandom(8).hex()}"
        if not (changes := notes_with_lines(empty, self.unpublished(lines), too_large)):
            return True
        transport = self._transport.with_at_least(INBOX_TIMEOUT)
        with suppress(TransportError):
            tree = empty.write(changes)
            commit, answer = push_tree(transport, self._objects, ref, tree, None, public_tips)
            if answer.rejection:
                return False
            if INBOX_TAKEN in answer.messages or not _has_server_hook(transport, commit):
                try_to_set_ref(self._repo, self.tracking_ref_for(ref), commit)
                self._inbox[ref] = Fanout(self._objects, tree)
                return True
            transport.try_to_delete([ref])  # the hook of an earlier release would not read it
        return False

    def _delete_from_inbox(self, refs: list[str]) -> None:
        """Delete refs whose lines the notes hold. If that fails, the next writer tries again."""
        if refs:
            self._transport.try_to_delete(refs)
            try_to_delete_refs(self._repo, map(self.tracking_ref_for, refs))


def _has_server_hook(transport: Transport, commit: str) -> bool:
    """Return whether the remote runs our server's hook, which only a refusal can show."""
    return IN_THE_WAY in transport.push(commit, PROBE_REF).messages
