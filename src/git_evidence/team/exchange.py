"""Moves one of our refs to and from a remote, by union and never by force."""

import os
import re
import time
from collections.abc import Callable

from git_evidence.git.command import GitError
from git_evidence.git.objects import ObjectStore, write_commit
from git_evidence.git.refs import move_ref, stale_lock_hint, try_to_set_ref
from git_evidence.git.transport import Transport, strip_credentials
from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError, GcRaceError
from git_evidence.model.hints import Hint, command
from git_evidence.model.refs import TRACKING_REFS
from git_evidence.store.fanout import Fanout, FanoutChanges
from git_evidence.store.union import PUBLISH_MESSAGE, FileMerger, merge_into_ref

RACES = 60  # each one lost means that someone else got through
LOCKS = 5
LOCKED = re.compile(r"\block\b|failed to update|update failed|transaction failed")


class RefExchange:
    def __init__(
        self, transport: Transport, objects: ObjectStore, ref: str, join: FileMerger
    ) -> None:
        self._transport = transport
        self._repo = transport.repo
        self._objects = objects
        self._ref = ref
        self._join = join
        remote = sha256_of(os.fsencode(strip_credentials(transport.url)))[:16]
        self._tracking = f"{TRACKING_REFS}{remote}/{ref.rpartition('/')[2]}"
        self._pushed = f"{TRACKING_REFS}{remote}/pushed/{ref.rpartition('/')[2]}"
        #: Whether anything new has come in.
        self.gained = False

    @property
    def tip(self) -> str | None:
        """The remote's, as it was last seen."""
        found = self._objects.read(self._tracking)
        return found.id if found else None

    def fetch(self, tries: int = LOCKS) -> None:
        # A running gc would take what is fetched as loose objects.
        options = ("--prune", "--keep") if self._repo.gc_state()[0] else ("--prune",)
        try:
            # With a pattern, a ref that the remote lacks is no error, and its tracking ref goes.
            self._transport.fetch(f"+{self._ref}*:{self._tracking}*", options=options)
        except GitError as error:
            is_locked = bool(LOCKED.search(error.message))
            if tries == 1 or not (is_locked or self._tracking in error.message):
                if is_locked:
                    error.hint = stale_lock_hint(self._repo, self._tracking) or error.hint
                raise
            _pause(tries)  # another process here is fetching the same
            self.fetch(tries - 1)

    def expect(self, commit: str) -> None:
        """Plain git is about to push this, so `prune` must keep it. That push may yet fail."""
        try_to_set_ref(self._repo, self._pushed, commit)

    def stop_expecting(self) -> None:
        """Once the remote's tip is known."""
        if self._objects.read(self._pushed):
            try_to_set_ref(self._repo, self._pushed, None)

    def merge(self) -> None:
        if tip := self.tip:
            self.gained |= merge_into_ref(self._repo, self._objects, self._ref, tip, self._join)

    def publish(self, additions: Callable[[Fanout], FanoutChanges]) -> tuple[Fanout, FanoutChanges]:
        """Commits on the remote's tip, so that none of our own history goes with it.

        Gives what the remote had just before, and what was changed in that.
        """
        locks = 0
        for races in range(RACES):
            theirs = Fanout.load(self._objects, tip := self.tip)
            if not (changes := additions(theirs)):
                return theirs, changes
            tree = theirs.write(changes)
            commit = write_commit(self._objects, tree, tip, PUBLISH_MESSAGE, int(time.time()))
            if not (reason := self._transport.push(commit, self._ref)):
                self._track(commit)
                merge_into_ref(self._repo, self._objects, self._ref, commit, self._join, since=tip)
                return theirs, changes
            _pause(races)
            self.fetch()
            if self.tip != tip:
                self.merge()
            elif not self._objects.read(commit):
                continue  # `git gc` took it before it was sent
            elif not LOCKED.search(reason) or (locks := locks + 1) > LOCKS:
                break
        # The remote's words choose no file to remove.
        unlock = command("rm", "-f", f"{self._ref}.lock", "reftable/tables.list.lock")
        fix = Hint(unlock, "in the remote's git directory, if no git is running there")
        raise EvidenceError(
            f"{self._transport.label} refused {self._ref} ({reason})",
            fix if re.search(r"\block\b", reason or "") else None,
        )

    def _track(self, published: str) -> None:
        try:
            move_ref(self._repo, self._tracking, published, self._objects.read(self._tracking))
        except GcRaceError:
            self.fetch()
        except GitError:
            pass  # the next fetch moves it, or says why it cannot


def _pause(round_number: int) -> None:
    """Of a random length, so that those who collided do not collide again."""
    time.sleep(min(0.1 * round_number, 1.0) * os.urandom(1)[0] / 255)
