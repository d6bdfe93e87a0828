"""A clean copy of a tree, in a folder of its own, that can be refilled for one run after another.

The source repository writes the files, through a separate index, so its filters, its Git LFS and
its promisor remote all work.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from git_evidence.git.command import Git, GitError, config_options, split_z
from git_evidence.git.copy_git_dir import make_shared_git_dir
from git_evidence.git.copy_state import (
    IN_USE,
    INTACT,
    CopyState,
    mend_state_dir,
    read_state,
    submodule_state_dir,
    touched_files,
    untracked_folders,
)
from git_evidence.git.leftovers import (
    changed_folders,
    find_leftovers,
    next_tick,
    stamp_folders,
    touched_since,
)
from git_evidence.git.objects import (
    SUBMODULE,
    TREE,
    Commit,
    entry_at,
    entry_finder,
    entry_or_root,
    object_format,
    read_commit,
    read_tree,
)
from git_evidence.git.repository import GITLINK, FileChange, Repository
from git_evidence.git.snapshot import PRIVATE_INDEX_OPTIONS
from git_evidence.git.submodules import open_submodule
from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.paths import folders_above
from git_evidence.model.policy import json_digest
from git_evidence.system.checked_json import write_checked_json
from git_evidence.system.folders import discard, merge_into

EXACT_FILE_SETTINGS = (
    "core.autocrlf=false",
    "core.eol=lf",
    "core.fileMode=true",
    "core.symlinks=true",
)
# Whatever the user has set, a large file is fetched, and never left as its pointer.
LFS_SETTINGS = (
    "filter.lfs.process=git-lfs filter-process",
    "filter.lfs.required=true",
    "lfs.fetchexclude=",
    "lfs.fetchinclude=",
    "lfs.skipdownloaderrors=false",
)
LFS_VARIABLES = {"GIT_LFS_SKIP_SMUDGE": "0", "GIT_LFS_SKIP_DOWNLOAD_ERRORS": "0"}
LINK_ENTRY = rb"\x00120000 \w+ \d\t([^\0]+)"  # in `ls-files -sz`
IGNORE_CHANGE_TIMES = config_options(["core.trustCtime=false"])
FETCH_LFS_HINT = Hint(hints.git("lfs", "fetch", "--all"), "install Git LFS, then")


class CleanCopy(ExitStack):
    """A checkout in `folder` of a tree from the repository `source`.

    For each run, call `fill`, then `mark_in_use`, and after the run `changed_files`.

    `state_dir` holds the copy's index and state, with which a later process can reuse the files.
    `temp_dir` is for this process alone. `user_worktree` is the user's own checkout of `source`,
    if there is one; submodules are looked for there first.
    """

    def __init__(
        self,
        source: Repository,
        folder: str,
        state_dir: Path,
        temp_dir: str,
        user_worktree: str | None,
    ) -> None:
        super().__init__()
        self.source = source
        self.folder = folder
        self._state_dir = state_dir
        self._temp_dir = temp_dir
        self._user_worktree = user_worktree
        self._index = state_dir / "index"
        self._git_dir_template = Path(temp_dir, os.urandom(8).hex(), "template")
        locations = {
            "GIT_DIR": source.git_dir,
            "GIT_WORK_TREE": folder,
            "GIT_INDEX_FILE": str(self._index),
        }
        self.git = Git(
            folder,
            {**source.git.env, **locations, **LFS_VARIABLES},
            PRIVATE_INDEX_OPTIONS + config_options(EXACT_FILE_SETTINGS + LFS_SETTINGS),
        )
        self._settings = _checkout_settings(source)
        mend_state_dir(state_dir)
        self._state = read_state(state_dir, INTACT)
        self._submodules: dict[str, tuple[CleanCopy, str]] = {}  # path: (copy, recorded id)
        self._matches_index = False  # whether every file was just found untouched
        self._links: list[str] | None = None
        self.tree = ""
        self.commit: Commit | None = None

    @property
    def is_intact(self) -> bool:
        """Whether the last run here has ended, and has changed no file of its tree."""
        return (self._state_dir / INTACT).exists() and self.has_own_index()

    @property
    def state(self) -> CopyState:
        """The copy as the last `fill` left it."""
        assert self._state
        return self._state

    def files(self) -> set[str]:
        """Return the tree's paths, without its submodules."""
        return set(split_z(self.git.run("ls-files", "-z"))) - self._submodules.keys()

    def links(self) -> list[str]:
        """Return the tree's symbolic links."""
        if self._links is None:
            entries = b"\0" + self.git.run("ls-files", "-sz")
            self._links = [os.fsdecode(path) for path in re.findall(LINK_ENTRY, entries)]
        return self._links

    def fill(self, tree: str, commit: Commit | None) -> None:
        """Make the folder hold this tree's files and nothing else, with `commit` as its HEAD.

        Where the copy is intact, only the files that differ or were touched are written.
        """
        old, state = self._state if self.is_intact else None, None
        self._state, self.tree, self.commit = None, tree, commit
        if old and old.settings == self._settings:
            (self._state_dir / INTACT).unlink()
            with suppress(EvidenceError, OSError):  # as when `git gc` has dropped the old tree
                state = self._update(old)
        state = state or self._start_over()
        self._matches_index = False
        self._add_git_dir()
        for path in state.submodules:
            self._fill_submodule(path)
        write_checked_json(self._state_dir / INTACT, state)
        self._state = state

    def with_submodules(self, prefix: str = "") -> Iterator[tuple[str, "CleanCopy"]]:
        """Yield this copy and its submodules at any depth, each with the prefix of its paths."""
        yield prefix, self
        for path, (copy, _) in self._submodules.items():
            yield from copy.with_submodules(f"{prefix}{path}/")

    def untracked_folders(self) -> list[str]:
        """Return the outermost folders that the last run made, even if it was killed."""
        return list(untracked_folders(self.folder, self._state_dir))

    def touched_by_unfinished_run(self) -> list[str]:
        """Return the files that the last run wrote in the tree's folders, if killed or void."""
        was_in_use = (self._state_dir / IN_USE).exists()
        return list(touched_files(self.folder, self._state_dir)) if was_in_use else []

    def fill_markers(self) -> list[tuple[str, str]]:
        """Return a variable and its value for each git that may have outlived a killed `fill`."""
        locks = self._state_dir.glob("**/index.lock")
        return [("GIT_INDEX_FILE", str(lock.with_suffix(""))) for lock in locks]

    def untracked_paths(self) -> Iterator[str]:
        """Yield the outermost files and folders that were made since `fill`."""
        for prefix, copy in self.with_submodules():
            folders = changed_folders(copy.folder, copy.state.folders)
            since_ns, mode = copy.state.ready_ns, copy.state.folder_mode
            objects = copy.source.objects
            found = find_leftovers(objects, copy.tree, copy.folder, folders, since_ns, mode)
            yield from (prefix + path for path in found.untracked if path != ".git")
            if prefix:
                copy.source.end_processes()

    def mark_in_use(self) -> None:
        """Note that a command runs here. The files are reused only if `changed_files` is empty."""
        for _, copy in self.with_submodules():
            copy._matches_index = False
        with suppress(FileNotFoundError):
            (self._state_dir / INTACT).replace(self._state_dir / IN_USE)

    def rewrite_at_next_fill(self) -> None:
        """Have `fill` write every file, as it does after a run that never ended."""
        self.mark_in_use()

    @contextmanager
    def changing_times(self) -> Iterator[None]:
        """Let the block set access times, which then do not make a file or folder look touched.

        Call it before `mark_in_use`.
        """
        state = self.state
        changed = set(changed_folders(self.folder, state.folders))
        yield
        unchanged = [folder for folder in state.folders if folder not in changed]
        self._state = self._stamped(state._replace(has_reset_times=True), unchanged)
        write_checked_json(self._state_dir / INTACT, self._state)

    def touched_files(self) -> set[str]:
        """Return the files whose content, mode, name or links may have changed since `fill`."""
        state = self.state
        # Git goes by whole seconds, and these folders were written in the run's first.
        recent = self._files_in([folder for folder, stamp in state.folders.items() if not stamp])
        touched = {
            *self._touched_by_stamps(state),
            *touched_since(self.folder, recent, state.ready_ns),
        }
        self._matches_index = not touched  # which spares `changed_files` the same search
        return touched

    def _files_in(self, folders: list[str]) -> Iterator[str]:
        objects, find = self.source.objects, entry_finder(self.source.objects)
        for folder in folders:
            entry = entry_or_root(find, self.tree, folder)
            for name, (mode, _) in read_tree(objects, entry[1]).items() if entry else ():
                if mode not in (TREE, SUBMODULE):
                    yield folder + os.fsdecode(name)

    def changed_files(self) -> list[str]:
        """Return the tree's files that have been changed or removed since `fill`."""
        changed = []
        for prefix, copy in self.with_submodules():
            if not (os.path.isdir(copy.folder) and copy.has_own_index()):
                changed.append(prefix or ".")
                continue
            copy._matches_index = copy._matches_index or not copy._touched_by_stamps(copy.state)
            if copy._matches_index:
                continue
            modified = split_z(copy.git.run("ls-files", "-z", "--modified"))
            paths = [path for path in modified if path not in copy._submodules]
            if not all(map(copy._is_as_checked_out, paths)):
                changed += [prefix + path for path in paths]
            if prefix:
                copy.source.end_processes()
        if not changed:
            with suppress(OSError):
                (self._state_dir / IN_USE).replace(self._state_dir / INTACT)
        return changed

    def has_own_index(self) -> bool:
        """Return whether the index is the one that the last checkout wrote."""
        try:
            return self._state is not None and self._state.index_stamp == self._index_stamp()
        except OSError:
            return False

    def _touched_by_stamps(self, state: CopyState) -> list[str]:
        """Return the files whose stamps are not the index's. Git finds them on several threads.

        A file whose access time was set has another change time too, but one from before the run.
        """
        paths = split_z(self.git.run("diff-files", "-z", "--name-only", "--ignore-submodules"))
        return touched_since(self.folder, paths, state.ready_ns) if state.has_reset_times else paths

    def _index_stamp(self) -> list[int]:
        status = self._index.stat()
        return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]

    def _is_as_checked_out(self, path: str) -> bool:
        """Return whether the file has the mode and the bytes that a checkout would give it.

        Git calls a file modified from the start if it was committed against its attributes.
        """
        file, entry = Path(self.folder, path), entry_at(self.source.objects, self.tree, path)
        if not entry or file.is_symlink() or not file.is_file():
            return False
        if entry[0] != (b"100755" if file.stat().st_mode & 0o100 else b"100644"):
            return False
        return file.read_bytes() == self.git.run("cat-file", "--filters", f":0:{path}")

    def _update(self, old: CopyState) -> CopyState | None:
        """Turn the old checkout into the new. Return None if it must be made from scratch."""
        changes = self.source.diff(old.tree, self.tree)
        if os.path.islink(self.folder) or any(self._needs_new_copy(old, c) for c in changes):
            return None
        with_changes = {folder for change in changes for folder in folders_above(change.path)}
        to_read = with_changes.union(changed_folders(self.folder, old.folders))
        found = find_leftovers(
            self.source.objects, self.tree, self.folder, to_read, old.ready_ns, old.folder_mode
        )
        for path in (*found.untracked, *found.touched):
            discard(f"{self.folder}/{path}", self._temp_dir)
        touched = [] if self._matches_index else self._touched_by_stamps(old)
        for path in touched:  # only now is no folder above them a link
            discard(f"{self.folder}/{path}", self._temp_dir)
        expected = {change.path for change in changes} | {folder[:-1] for folder in with_changes}
        git = self.git.with_options(*IGNORE_CHANGE_TIMES) if old.has_reset_times else self.git
        if not expected.issuperset(found.missing + found.touched + touched):
            self._read_tree(git, self.tree)
        elif changes:  # given both trees, git looks only at the files that differ
            self._read_tree(git, old.tree, self.tree)
        unread = {folder: stamp for folder, stamp in old.folders.items() if folder not in to_read}
        return self._stamped(old._replace(folders=unread), found.folders)

    def _needs_new_copy(self, old: CopyState, change: FileChange) -> bool:
        """Return whether the change adds or removes a submodule, or is one of attributes.

        Those decide how the files that stay should have been written.
        """
        if change.submodule:
            entry = entry_at(self.source.objects, self.tree, change.path)
            return not (change.path in old.submodules and entry and entry[0] == SUBMODULE)
        return os.path.basename(change.path) == ".gitattributes"

    def _start_over(self) -> CopyState:
        self.close()
        self._submodules = {}
        for folder in (str(self._state_dir), self.folder):
            discard(folder, self._temp_dir)
            os.makedirs(folder)
        self._read_tree(self.git, self.tree)
        folders, submodules = [""], []
        for line in split_z(self.git.run("ls-tree", "-r", "-d", "-z", self.tree)):
            fields, _, path = line.partition("\t")
            if fields.startswith(GITLINK):
                submodules.append(path)
            else:
                folders.append(f"{path}/")
        mode = os.lstat(self.folder).st_mode
        return self._stamped(CopyState("", self._settings, [], 0, mode, {}, submodules), folders)

    def _read_tree(self, git: Git, *trees: str) -> None:
        self._links = None
        try:
            git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", *trees)
        except GitError as error:
            hint = FETCH_LFS_HINT if "lfs" in error.message else None
            raise EvidenceError(f"cannot make a clean copy: {error.message}", hint) from None

    def _stamped(self, state: CopyState, folders: list[str]) -> CopyState:
        """Return the state after a checkout, with new stamps for these folders."""
        ready_ns = next_tick(self._state_dir / "clock")
        return state._replace(
            tree=self.tree,
            index_stamp=self._index_stamp(),
            ready_ns=ready_ns,
            folders={**state.folders, **stamp_folders(self.folder, folders, ready_ns)},
        )

    def _add_git_dir(self) -> None:
        """Give the copy a `.git` of its own, so that a check can run git in it."""
        if not (template := self._git_dir_template).exists():
            template.parent.mkdir(exist_ok=True)
            make_shared_git_dir(self.source, object_format(self.tree), template)
        discard(git_dir := f"{self.folder}/.git", self._temp_dir)
        merge_into(str(template), git_dir)
        shutil.copy2(self._index, git_dir)
        head = self.commit.id if self.commit else "ref: refs/heads/no-commit-yet"
        Path(git_dir, "HEAD").write_text(f"{head}\n")

    def _fill_submodule(self, path: str) -> None:
        entry = entry_at(self.source.objects, self.tree, path)
        assert entry
        recorded_id = entry[1]
        if path not in self._submodules or self._submodules[path][1] != recorded_id:
            self._submodules[path] = self._open_submodule_copy(path, recorded_id), recorded_id
        copy = self._submodules[path][0]
        if recorded_commit := read_commit(copy.source.objects, recorded_id):
            copy.fill(recorded_commit.tree, recorded_commit)
        else:  # a snapshot names a changed submodule by its tree
            copy.fill(recorded_id, copy.source.head())
        copy.source.end_processes()

    def _open_submodule_copy(self, path: str, recorded_id: str) -> "CleanCopy":
        worktree = self._user_worktree and os.path.join(self._user_worktree, path)
        source = self.enter_context(
            open_submodule(self.source, self.folder, path, recorded_id, worktree, self._temp_dir)
        )
        source.end_processes()
        state_dir = submodule_state_dir(self._state_dir, path)
        copy = CleanCopy(source, f"{self.folder}/{path}", state_dir, self._temp_dir, worktree)
        return self.enter_context(copy)


def _checkout_settings(source: Repository) -> str:
    """Return a digest of the filters, and of the attributes that are not in the tree."""
    env, config = source.git.env, source.config
    user_folder = env.get("XDG_CONFIG_HOME") or "~/.config"
    user_file = config.get("core.attributesfile") or f"{user_folder}/git/attributes"
    attributes = []
    for path in (os.path.expanduser(user_file), f"{source.common_dir}/info/attributes"):
        with suppress(OSError):
            attributes.append(os.fsdecode(Path(path).read_bytes()))
    filters = {key: value for key, value in config.items() if key.startswith("filter.")}
    return json_digest([filters, attributes])
