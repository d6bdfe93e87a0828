"""Observes which of a clean copy's tracked files a run reads, and which folders it lists."""

import os
import posixpath
from collections.abc import Collection, Set
from functools import cached_property
from typing import NamedTuple

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.objects import SYMLINK, TREE, read_shared_tree, shared_entry_at
from git_evidence.system.access_times import AccessSupport, AccessTimes, probe_access_times

#: Whatever asks the copy's repository for a commit, a tracked path or an object opens one of these.
GIT_FILES = (".git/HEAD", ".git/index", ".git/objects/info/alternates")


class Accesses(NamedTuple):
    """What runs did in a copy. A folder's path is empty for the root, or ends in a slash."""

    files: Set[str] = frozenset()
    folders: Set[str] = frozenset()
    opened_git: bool = False

    def plus(self, other: "Accesses") -> "Accesses":
        opened_git = self.opened_git or other.opened_git
        return Accesses(self.files | other.files, self.folders | other.folders, opened_git)


class ReadObserver:
    """For each run, call `start` once the copy is ready, and `stop` before anything else reads it.

    The first run on a tree resets the access time of every file. The next ones reset only what was
    read since, which saves one of the two walks over a large tree.
    """

    def __init__(self, checkout: CleanCopy, temp_dir: str) -> None:
        self._checkout = checkout
        self._temp_dir = temp_dir
        self._files = self._folders = self._git_files = AccessTimes("")
        self._unseen: set[str] = set()  # these count as read, since their reads are not recorded
        self._last_read: Collection[str] = ()
        self._last_version = -1  # the checkout's `version` when `_last_read` was right

    @cached_property
    def support(self) -> AccessSupport:
        os.mkdir(folder := os.path.join(self._temp_dir, os.urandom(8).hex()))
        return probe_access_times(folder)

    def start(self, check_dir: str) -> None:
        checkout, prefix = self._checkout, f"{self._checkout.folder}/"
        with checkout.changing_times() as state:
            if checkout.version == self._last_version:
                # Describing a run's tools reads files, such as lock files, in these two folders.
                paths = {*self._last_read, *self._files_in("."), *self._files_in(check_dir)}
            else:
                self._files, paths = AccessTimes(prefix), checkout.files()
                links = () if self.support.links else checkout.paths_with_mode(SYMLINK)
                self._unseen = {*state.submodules, *links}
            self._files.reset(paths, touched_since_ns=state.ready_ns)
            self._folders, self._git_files = AccessTimes(prefix), AccessTimes(prefix)
            self._folders.reset(state.folders)
            self._git_files.reset(GIT_FILES)

    def stop(self) -> Accesses:
        """A file that was touched counts as read, since a hard link or a rename may hide a read."""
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
