"""A clean copy of a tree, in a folder of its own, that can be refilled for one run after another.

The source repository writes the files, through a separate index, so its filters, its Git LFS and
its promisor remote all work.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from git_evidence.git.command import Git, GitError, config_options, join_z, split_z, wait_for_output
from git_evidence.git.leftovers import LeftoverRemover, TouchTracker
from git_evidence.git.lfs import filters_of
from git_evidence.git.objects import Commit, empty_tree, entry_at, object_format, read_commit
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import PRIVATE_INDEX_OPTIONS
from git_evidence.git.submodules import open_submodule
from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint

#: In info/attributes, this makes git read and write every file byte for byte.
VERBATIM_ATTRIBUTES = "* -text -ident -filter -working-tree-encoding"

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
FETCH_LFS_HINT = Hint(hints.git("lfs", "fetch", "--all"), "install Git LFS, then")


class CleanCopy(ExitStack):
    """A checkout in `folder` of a tree from the repository `source`.

    For each run, call `fill`, then `mark_in_use`, and after the run `changed_files`.

    `state_dir` is a folder for the copy's index and other private files. `user_worktree` is the
    user's own checkout of `source`, if there is one; submodules are looked for there first.
    """

    def __init__(
        self, source: Repository, folder: str, state_dir: str, user_worktree: str | None
    ) -> None:
        super().__init__()
        self.source = source
        self.folder = folder
        self._state_dir = state_dir  # shared with the copies of submodules
        self._user_worktree = user_worktree
        self._private_dir = Path(state_dir, os.urandom(8).hex())
        self._private_dir.mkdir()
        self._index = self._private_dir / "index"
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
        self._submodules: dict[str, tuple[CleanCopy, str]] = {}  # path: (copy, recorded id)
        self._reusable = False
        self._touches = TouchTracker()
        self._folder_mode = 0
        self.files: set[str] = set()  # the tree's paths, without its submodules
        self.tree = ""
        self.commit: Commit | None = None

    def fill(self, tree: str, commit: Commit | None) -> None:
        """Make the folder hold this tree's files and nothing else, with `commit` as its HEAD."""
        changes = self.source.diff(self.tree, tree) if self._reusable else []
        # Changed attributes would change how the files that stay should have been written.
        must_start_over = any(
            change.submodule or os.path.basename(change.path) == ".gitattributes"
            for change in changes
        )
        trees = self._remove_leftovers(tree) if self._reusable and not must_start_over else []
        if not trees:
            self._empty()
            trees, changes = [tree], self.source.diff(empty_tree(tree), tree)
        self._reusable, self.tree, self.commit = False, tree, commit
        try:
            self.git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", *trees)
        except GitError as error:
            hint = FETCH_LFS_HINT if "lfs" in error.message else None
            raise EvidenceError(f"cannot make a clean copy: {error.message}", hint) from None
        self._add_git_dir()
        for change in changes:
            if not change.new:
                self.files.remove(change.path)
            elif change.submodule:
                copy = self._open_submodule_copy(change.path, change.new)
                self._submodules[change.path] = copy, change.new
            else:
                self.files.add(change.path)
        written = self.files if trees == [tree] else (change.path for change in changes)
        self._touches.note_checkout(written, self._index)
        for copy, recorded_id in self._submodules.values():
            if recorded_commit := read_commit(copy.source.objects, recorded_id):
                copy.fill(recorded_commit.tree, recorded_commit)
            else:  # a snapshot names a changed submodule by its tree
                copy.fill(recorded_id, copy.source.head())
            copy.source.end_processes()
        self._reusable = True

    def with_submodules(self, prefix: str = "") -> Iterator[tuple[str, "CleanCopy"]]:
        """Yield this copy and its submodules at any depth, each with the prefix of its paths."""
        yield prefix, self
        for path, (copy, _) in self._submodules.items():
            yield from copy.with_submodules(f"{prefix}{path}/")

    def mark_in_use(self) -> None:
        """Note that a command runs here. The files are reused only if `changed_files` is empty."""
        self._reusable = False

    def changed_files(self) -> list[str]:
        """Return the tree's files that have been changed or removed since `fill`."""
        changed = []
        for prefix, copy in self.with_submodules():
            if not os.path.isdir(copy.folder):
                changed.append(prefix or ".")
                continue
            # This first test is quick, because it counts any new timestamp as a change.
            if copy.git.text_or_none("diff-files", "--quiet", "--ignore-submodules") is not None:
                continue
            copy._touches.suspect(copy.files)
            modified = split_z(copy.git.run("ls-files", "-z", "--modified"))
            paths = [path for path in modified if path in copy.files]
            if not all(map(copy._is_as_checked_out, paths)):
                changed += [prefix + path for path in paths]
            if prefix:
                copy.source.end_processes()
        self._reusable = not changed
        return changed

    def discard(self, path: str) -> None:
        """Remove a file or a folder.

        It is moved into the state folder first, so whatever cannot be deleted is out of the way,
        and goes when that folder does.
        """
        if os.path.lexists(path):
            trash = tempfile.mkdtemp(dir=self._state_dir)
            if os.path.isdir(path) and not os.path.islink(path):
                os.chmod(path, 0o700)  # a read-only folder cannot be moved
            os.rename(path, f"{trash}/discarded")
            shutil.rmtree(trash, ignore_errors=True)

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

    def _remove_leftovers(self, new_tree: str) -> list[str]:
        """Remove what the last run made or touched, and return the trees for `git read-tree`.

        If all of the old tree's files remain, that tree comes first, and git then looks only at
        what differs. An empty list means that the copy must be made from scratch.
        """
        remover = LeftoverRemover(self.files, self._submodules, self._touches, self._folder_mode)
        try:
            kept_count = remover.clean_folder(self.folder)
        except (OSError, RecursionError):
            return []
        is_complete = kept_count == len(self.files) + len(self._submodules)
        return [self.tree, new_tree] if is_complete else [new_tree]

    def _empty(self) -> None:
        self.close()
        self._submodules, self.files = {}, set()
        self._index.unlink(missing_ok=True)
        self.discard(self.folder)
        os.makedirs(self.folder)
        self._folder_mode = os.lstat(self.folder).st_mode

    def _add_git_dir(self) -> None:
        """Give the copy a `.git` of its own, so that a check can run git in it."""
        if not (template := self._private_dir / "template").exists():
            _make_shared_git_dir(self.source, object_format(self.tree), template)
        shutil.copytree(template, git_dir := f"{self.folder}/.git")
        shutil.copy2(self._index, git_dir)
        head = self.commit.id if self.commit else "ref: refs/heads/no-commit-yet"
        Path(git_dir, "HEAD").write_text(f"{head}\n")

    def _open_submodule_copy(self, path: str, recorded_id: str) -> "CleanCopy":
        worktree = self._user_worktree and os.path.join(self._user_worktree, path)
        source = self.enter_context(
            open_submodule(self.source, self.folder, path, recorded_id, worktree, self._state_dir)
        )
        source.end_processes()
        copy = CleanCopy(source, f"{self.folder}/{path}", self._state_dir, worktree)
        return self.enter_context(copy)


def _make_shared_git_dir(source: Repository, hash_name: str, git_dir: Path) -> None:
    """Create a git directory that uses the objects of `source`, as `git clone --shared` would.

    It has the source's branches and tags, which `git describe` and the like need.
    """
    git = Git(str(git_dir.parent), {**source.outside_env, "GIT_DEFAULT_REF_FORMAT": "files"})
    git.run("init", "--quiet", "--template=", f"--object-format={hash_name}", "empty")
    git.run("-C", "empty", "config", "core.autocrlf", "false")
    if lfs_filter := source.config.get("filter.lfs.process"):
        git.run("-C", "empty", "config", "filter.lfs.process", lfs_filter)
    (git_dir.parent / "empty/.git").rename(git_dir)
    alternates = b"".join(bytes(Path(folder)) + b"\n" for folder in source.object_folders)
    (git_dir / "objects/info/alternates").write_bytes(alternates)
    refs = ("--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
    (git_dir / "packed-refs").write_bytes(source.git.run("for-each-ref", *refs))
    if (shallow := Path(source.common_dir, "shallow")).exists():
        shutil.copy(shallow, git_dir)


def write_pack(copy: CleanCopy, file: BinaryIO) -> str:
    """Write a pack from which to rebuild the copy, and return the id of its on-disk tree.

    The pack holds the copy's tree, its commit without any history, and the on-disk tree. That has
    the files as they were checked out, with their line endings and their LFS content. Any other
    filter may have decrypted a file, so such a file stays as it is stored.
    """
    filters = filters_of(copy.git, copy.files)
    paths_from_disk = [path for path, name in filters.items() if name in (None, "lfs")]
    (info := Path(copy.folder, ".git/info")).mkdir()
    (info / "attributes").write_text(f"{VERBATIM_ATTRIBUTES}\n")
    copy_git = Git(copy.folder, copy.source.outside_env, PRIVATE_INDEX_OPTIONS)
    copy_git.run("read-tree", "--empty")
    copy_git.run("read-tree", copy.tree)
    copy_git.run("update-index", "-z", "--stdin", stdin=join_z(paths_from_disk))
    on_disk_tree = copy_git.text("write-tree")
    list_objects = ("rev-list", "--objects", "--no-walk", "--no-object-names")
    # The source goes first, because it fetches what a partial clone lacks.
    ids = copy.git.run(*list_objects, copy.tree, *([copy.commit.id] if copy.commit else []))
    ids += copy_git.run(*list_objects, on_disk_tree)
    wait_for_output(copy_git.start("pack-objects", "--stdout", stdout=file), "pack-objects", ids)
    return on_disk_tree
