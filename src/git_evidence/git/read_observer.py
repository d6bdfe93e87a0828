"""Observes which of a clean copy's tracked files a run reads, and which folders it lists.

Access times show that on most file systems, and on macOS too. Where they do not, as on a `noatime`
mount or on Btrfs, Linux's inotify shows what was opened.
"""

import os
import posixpath
from collections.abc import Collection, Set
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Protocol

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.leftovers import touched_since
from git_evidence.git.objects import SYMLINK, TREE, read_shared_tree, shared_entry_at
from git_evidence.system.access_times import AccessTimes, probe_access_times

if TYPE_CHECKING:
    from git_evidence.system.open_events import OpenEvents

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


class ReadObserver(Protocol):
    """For each run, call `start` once the copy is ready, and `stop` before anything else reads it.

    A file that was touched counts as read, since a hard link or a rename may hide a read. So does
    a submodule, and a symbolic link if following it leaves no trace.
    """

    def start(self, check_dir: str) -> None: ...

    def stop(self) -> Accesses: ...


def observer_for(checkout: CleanCopy, temp_dir: str) -> ReadObserver | None:
    """Return an observer that works on the copy's file system, if there is one."""
    os.mkdir(folder := os.path.join(temp_dir, os.urandom(8).hex()))
    if (support := probe_access_times(folder)).reads:
        return _AccessTimeObserver(checkout, sees_links=support.links)
    from git_evidence.system.open_events import has_open_events  # spares most runs ctypes

    return _OpenEventObserver(checkout) if has_open_events() else None


class _AccessTimeObserver:
    """Resets the access time of every file for the first run on a tree.

    For the next runs it resets only what was read since, which saves a walk over a large tree.
    """

    def __init__(self, checkout: CleanCopy, sees_links: bool) -> None:
        self._checkout = checkout
        self._sees_links = sees_links
        self._files = self._folders = self._git_files = AccessTimes("")
        self._unseen: set[str] = set()  # these count as read, since their reads are not recorded
        self._last_read: Collection[str] = ()
        self._last_version = -1  # the checkout's `version` when `_last_read` was right

    def start(self, check_dir: str) -> None:
        checkout, prefix = self._checkout, f"{self._checkout.folder}/"
        with checkout.changing_times() as state:
            if checkout.version == self._last_version:
                # Describing a run's tools reads files, such as lock files, in these two folders.
                paths = {*self._last_read, *self._files_in("."), *self._files_in(check_dir)}
            else:
                self._files, paths = AccessTimes(prefix), checkout.files()
                links = () if self._sees_links else checkout.paths_with_mode(SYMLINK)
                self._unseen = {*state.submodules, *links}
            self._files.reset(paths, touched_since_ns=state.ready_ns)
            self._folders, self._git_files = AccessTimes(prefix), AccessTimes(prefix)
            self._folders.reset(state.folders)
            self._git_files.reset(GIT_FILES)

    def stop(self) -> Accesses:
        self._last_read, touched = self._files.accessed()
        if not touched:
            self._checkout.note_untouched()
        self._last_version = -1 if touched else self._checkout.version
        files = {*self._last_read, *touched, *self._unseen}
        return Accesses(files, set(self._folders.accessed()[0]), any(self._git_files.accessed()))

    def _files_in(self, folder: str) -> list[str]:
        objects, tree = self._checkout.source.objects, self._checkout.tree
        entry = (TREE, tree) if folder == "." else shared_entry_at(objects, tree, folder)
        entries = read_shared_tree(objects, entry[1]) if entry and entry[0] == TREE else {}
        names = (os.fsdecode(name) for name, (mode, _) in entries.items() if mode != TREE)
        paths = (posixpath.normpath(f"{folder}/{name}") for name in names)
        return [path for path in paths if path not in self._unseen]


class _OpenEventObserver:
    def __init__(self, checkout: CleanCopy) -> None:
        self._checkout = checkout
        self._events: OpenEvents | None = None

    def start(self, check_dir: str) -> None:
        from git_evidence.system.open_events import OpenEvents  # as in `observer_for`

        checkout, self._events = self._checkout, None
        git_folders = {f"{posixpath.dirname(path)}/" for path in GIT_FILES}
        with suppress(OSError):
            events = OpenEvents(checkout.folder, [*checkout.state.folders, *git_folders])
            self._events = checkout.enter_context(events)

    def stop(self) -> Accesses:
        checkout, events = self._checkout, self._events
        if events:
            events.close()
        if not (events and events.is_complete and checkout.has_own_index()):
            return Accesses(has_gaps=True)
        state, tracked = checkout.state, checkout.files()
        touched = touched_since(checkout.folder, tracked, state.ready_ns)
        opened = {*events.opened, *touched, *checkout.paths_with_mode(SYMLINK)}
        files = opened & tracked | {*state.submodules}
        return Accesses(files, opened & {*state.folders}, not opened.isdisjoint(GIT_FILES))
