"""Fetches and publishes the notes ref or the artifacts ref, by union and never by force."""

import os
import re
import time
from collections.abc import Callable, Collection, Mapping

from git_evidence.git.command import GitError
from git_evidence.git.objects import ObjectStore
from git_evidence.git.refs import move_ref, stale_lock_hint, try_to_set_ref
from git_evidence.git.transport import Transport, TransportError, strip_credentials
from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError, GcRaceError
from git_evidence.model.hints import Hint, command
from git_evidence.model.refs import TRACKING_REFS
from git_evidence.store.fanout import Fanout, FanoutChanges
from git_evidence.store.union import FileMerger, merge_into_ref
from git_evidence.team.published_commits import push_tree

MAX_PUSH_ATTEMPTS = 60  # it can be high, since each lost race is another writer's success
MAX_LOCK_RETRIES = 5
LOCK_ERROR = re.compile(r"\block\b|failed to update|update failed|transaction failed")


class RefExchange:
    """Exchanges one ref with one remote. `merge_file` combines a file that both sides have.

    The remote's tip is kept in a tracking ref, which is named by a hash of the remote's URL.
    """

    def __init__(
        self, transport: Transport, objects: ObjectStore, ref: str, merge_file: FileMerger
    ) -> None:
        self._transport = transport
        self._repo = transport.repo
        self._objects = objects
        self._ref = ref
        self._merge_file = merge_file
        remote_id = sha256_of(os.fsencode(strip_credentials(transport.url)))[:16]
        self._tracking_prefix = f"{TRACKING_REFS}{remote_id}/"
        self._tracking_ref = self.tracking_ref_for(ref)
        self._pushed_ref = f"{self._tracking_prefix}pushed/{ref.rpartition('/')[2]}"
        #: Whether a merge has brought in anything that the local ref lacked.
        self.has_new_evidence = False

    @property
    def tip(self) -> str | None:
        """The remote's commit as it was last seen, or None if none is known."""
        commit = self._objects.read(self._tracking_ref)
        return commit.id if commit else None

    def tracking_ref_for(self, ref: str) -> str:
        """Return the tracking ref for the remote's ref, or for one whose name starts like it."""
        return self._tracking_prefix + ref.split("/", 2)[2]

    def is_current(self, remote_tips: Mapping[str, str]) -> bool:
        """Return whether a fetch from a remote with these refs would change nothing."""
        return remote_tips.get(self._ref) == self.tip

    def fetch(self) -> None:
        """Update the tracking ref. Retry if another writer, here or there, gets in the way."""
        for attempt in range(1, MAX_LOCK_RETRIES + 1):
            # --keep stores a pack, because a running `git gc` would delete new loose objects.
            options = ("--prune", "--keep") if self._repo.gc_state().is_running else ("--prune",)
            try:
                # With a pattern, a ref that the remote lacks is no error, and is pruned here.
                self._transport.fetch(f"+{self._ref}*:{self._tracking_ref}*", options=options)
                return
            except GitError as error:
                is_locked = bool(LOCK_ERROR.search(error.message))
                is_race = self._tracking_ref in error.message or "not our ref" in error.message
                if attempt == MAX_LOCK_RETRIES or not (is_locked or is_race):
                    if is_locked:
                        error.hint = stale_lock_hint(self._repo, self._tracking_ref) or error.hint
                    raise
            _back_off(MAX_LOCK_RETRIES - attempt)

    def mark_pending_push(self, commit: str) -> None:
        """Record that plain `git push` is about to send this commit, so that `prune` keeps it.

        The tracking ref does not move, because that push may still fail.
        """
        try_to_set_ref(self._repo, self._pushed_ref, commit)

    def clear_pending_push(self) -> None:
        """Forget the commit of a pending push. Call this once the remote's tip is known."""
        if self._objects.read(self._pushed_ref):
            try_to_set_ref(self._repo, self._pushed_ref, None)

    def merge(self) -> None:
        """Merge the fetched tip into the local ref."""
        if tip := self.tip:
            self.has_new_evidence |= merge_into_ref(
                self._repo, self._objects, self._ref, tip, self._merge_file
            )

    def publish(
        self,
        additions: Callable[[Fanout], FanoutChanges],
        public_tips: Collection[str],
        publish_elsewhere: Callable[[], bool] = lambda: False,
    ) -> FanoutChanges:
        """Push the changes that `additions` computes from the remote's tree, and return them.

        They are committed on the remote's tip, so no local history is published. After a lost
        race, this fetches and tries again. If it loses twice, cannot fetch or runs out of time, it
        calls `publish_elsewhere`, and is done if that returns True. `public_tips` are as in
        `push_tree`.
        """
        lock_errors, has_lost_race, reason = 0, False, None
        for attempt in range(MAX_PUSH_ATTEMPTS):
            remote_tree = Fanout.load(self._objects, tip := self.tip)
            if not (changes := additions(remote_tree)):
                return changes
            try:
                tree = remote_tree.write(changes)
                commit, answer = push_tree(
                    self._transport, self._objects, self._ref, tree, tip, public_tips
                )
                if not (reason := answer.rejection):
                    self._merge_published(commit, tip)
                    return changes
                if has_lost_race and publish_elsewhere():
                    return {}
                _back_off(attempt)
                self.fetch()
            except TransportError as error:
                if (reason or error.is_timeout) and publish_elsewhere():
                    return {}
                raise
            if self.tip != tip:
                has_lost_race = True
                self.merge()
            elif not self._objects.read(commit):
                continue  # `git gc` deleted the commit before it was sent
            elif LOCK_ERROR.search(reason) and lock_errors < MAX_LOCK_RETRIES:
                lock_errors += 1
            else:
                break
        # The paths are fixed, so that a remote's message cannot choose a file to remove.
        unlock = command("rm", "-f", f"{self._ref}.lock", "reftable/tables.list.lock")
        hint = Hint(unlock, "in the remote's git directory, if no git is running there")
        raise EvidenceError(
            f"{self._transport.display_name} refused {self._ref} ({reason})",
            hint if re.search(r"\block\b", reason or "") else None,
        )

    def _merge_published(self, published: str, parent: str | None) -> None:
        self._move_tracking_ref(published)
        merge_into_ref(self._repo, self._objects, self._ref, published, self._merge_file, parent)

    def _move_tracking_ref(self, published: str) -> None:
        try:
            old = self._objects.read(self._tracking_ref)
            move_ref(self._repo, self._tracking_ref, published, old)
        except GcRaceError:
            self.fetch()
        except GitError:
            pass  # the next fetch moves it, or says why it cannot


def _back_off(attempt: int) -> None:
    """Sleep for a random time, so that writers who collided do not collide again."""
    time.sleep(min(0.1 * attempt, 1.0) * os.urandom(1)[0] / 255)
