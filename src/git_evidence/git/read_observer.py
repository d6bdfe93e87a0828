"""Observes which of a clean copy's tracked files a run reads, and which folders it lists.

Linux's inotify shows what was opened, and changes nothing in the copy. Access times serve where
that is not to be had, as on macOS, and for symbolic links, of which inotify tells nothing.
"""

import os
import posixpath
from collections.abc import Collection, Set
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.objects import TREE, entry_finder
from git_evidence.system.access_times import (
    AccessSupport,
    mark_unread,
    probe_access_times,
    were_read,
)

if TYPE_CHECKING:
    from git_evidence.system.open_events import OpenEvents

TEST_FILE = ".git/config"  # opened before each run, to see that events arrive
#: Whatever asks the copy's repository for a commit, a tracked path or an object opens one of these.
GIT_FILES = (".git/HEAD", ".git/index", ".git/objects/info/alternates")


class Accesses(NamedTuple):
    """What runs did in a copy. A folder's path is empty for the root, or ends in a slash."""

    files: Set[str] = frozenset()
    folders: Set[str] = frozenset()
    opened_git: bool = False
    has_gaps: bool = False  # whether the system failed to report some of it

    def plus(self, other: "Accesses") -> "Accesses":
        return Accesses(
            self.files | other.files,
            self.folders | other.folders,
            self.opened_git or other.opened_git,
            self.has_gaps or other.has_gaps,
        )


class ReadObserver:
    """For each run, call `start` once the copy is ready, and `stop` before anything else reads it.

    A file that was touched counts as read, since a hard link or a rename may hide a read. So does
    a submodule, and a symbolic link if following it leaves no trace.
    """

    def __init__(self, checkout: CleanCopy, temp_dir: str) -> None:
        self._checkout = checkout
        self._temp_dir = temp_dir
        self._events: OpenEvents | None = None
        self._timed: Collection[str] = ()  # the paths whose access times were set

    @cached_property
    def _access_times(self) -> AccessSupport:
        os.mkdir(folder := os.path.join(self._temp_dir, os.urandom(8).hex()))
        return probe_access_times(folder)

    def start(self) -> None:
        from git_evidence.system.open_events import OpenEvents  # spares other runs ctypes

        checkout, folders = self._checkout, self._checkout.state.folders
        self._events = None
        with suppress(OSError):
            git_folders = {f"{posixpath.dirname(path)}/" for path in GIT_FILES}
            events = checkout.enter_context(OpenEvents(checkout.folder, [*folders, *git_folders]))
            open(f"{checkout.folder}/{TEST_FILE}", "rb").close()
            self._events = events
        links = checkout.links()
        self._timed = links if links and self._access_times.links else ()
        if not self._events and self._access_times.reads:
            self._timed = [*self._timed, *checkout.files() - {*links}, *folders, *GIT_FILES]
        if self._timed:
            with checkout.changing_times():
                mark_unread(checkout.folder, self._timed)

    def stop(self) -> Accesses:
        checkout, events = self._checkout, self._events
        if events:
            events.close()
        is_complete = (
            events.is_complete and TEST_FILE in events.opened
            if events
            else self._access_times.reads
        )
        if not (is_complete and checkout.has_own_index()):
            return Accesses(has_gaps=True)
        read = were_read(checkout.folder, self._timed).union(events.opened if events else ())
        state, find = checkout.state, entry_finder(checkout.source.objects)
        files = {path for path in read if (find(checkout.tree, path) or [TREE])[0] != TREE}
        files.update(checkout.touched_files(), state.submodules)
        if checkout.links() and not self._access_times.links:
            files.update(checkout.links())
        # An untracked file that was read or written makes its folder count, as a tracked one does.
        folders = {path[: path.rfind("/") + 1] for path in read}.intersection(state.folders)
        return Accesses(files, folders, not read.isdisjoint(GIT_FILES))
