"""Moves one of our refs to and from a remote, by union and never by force."""

import os
import re
import time
from collections.abc import Callable

from git_evidence.git.command import GitError
from git_evidence.git.objects import Objects, write_commit
from git_evidence.git.transport import Transport, public
from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError
from git_evidence.model.push import TRACKING_REFS
from git_evidence.store.fanout import Changes, Fanout
from git_evidence.store.union import PUBLISHED, Join, absorb

RACES = 60  # each one lost means that someone else got through
LOCKS = 5
LOCKED = re.compile(r"\block\b|failed to update|update failed|transaction failed")


class Exchange:
    def __init__(self, transport: Transport, objects: Objects, ref: str, join: Join) -> None:
        self._transport = transport
        self._repo = transport.repo
        self._objects = objects
        self._ref = ref
        self._join = join
        remote = sha256_of(os.fsencode(public(transport.url)))[:16]
        self._tracking = f"{TRACKING_REFS}{remote}/{ref.rpartition('/')[2]}"
        #: Whether anything new has come in.
        self.gained = False

    @property
    def tip(self) -> str | None:
        """The remote's, as it was last seen."""
        found = self._objects.read(self._tracking)
        return found.id if found else None

    def fetch(self, tries: int = LOCKS) -> None:
        try:
            # With a pattern, a ref that the remote lacks is no error, and its tracking ref goes.
            self._transport.fetch(f"+{self._ref}*:{self._tracking}*", options=("--prune",))
        except GitError as error:
            if tries == 1 or self._tracking not in error.message:
                raise
            _pause(tries)  # another process here is fetching the same
            self.fetch(tries - 1)

    def merge(self) -> None:
        if tip := self.tip:
            self.gained |= absorb(self._repo, self._objects, self._ref, tip, self._join)

    def publish(self, additions: Callable[[Fanout], Changes]) -> tuple[Fanout, Changes]:
        """Commits on the remote's tip, so that none of our own history goes with it.

        Gives what the remote had just before, and what was changed in that.
        """
        locks = 0
        for races in range(RACES):
            theirs = Fanout.of(self._objects, tip := self.tip)
            if not (changes := additions(theirs)):
                return theirs, changes
            tree = theirs.write(changes)
            commit = write_commit(self._objects, tree, tip, PUBLISHED, int(time.time()))
            if not (reason := self._transport.push(commit, self._ref)):
                self._repo.git.ask("update-ref", self._tracking, commit)
                absorb(self._repo, self._objects, self._ref, commit, self._join, since=tip)
                return theirs, changes
            _pause(races)
            self.fetch()
            if self.tip != tip:
                self.merge()
            elif not LOCKED.search(reason) or (locks := locks + 1) > LOCKS:
                break
        raise EvidenceError(f"{self._transport.label} refused {self._ref} ({reason})")


def _pause(round_number: int) -> None:
    """Of a random length, so that those who collided do not collide again."""
    time.sleep(min(0.1 * round_number, 1.0) * os.urandom(1)[0] / 255)
