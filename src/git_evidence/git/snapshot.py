"""Takes a snapshot: the tree of the files that are on disk, built in a temporary index."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import NamedTuple

from git_evidence.git.command import Git, GitError, config_options, join_z, split_z, wait_for_output
from git_evidence.git.large_files import large_files, large_files_error
from git_evidence.git.letter_case import ignores_case, renamed_by_case
from git_evidence.git.repository import GITLINK, Repository
from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint

#: The options for git in any index but the user's. Each overrides a setting that could hide an
#: edit, or make git touch the real repository.
PRIVATE_INDEX_OPTIONS = config_options(
    [
        "core.checkStat=default",
        "core.fsmonitor=false",
        "core.hooksPath=/dev/null",
        "core.ignoreStat=false",
        "core.safecrlf=false",
        "core.sparseCheckout=false",
        "core.splitIndex=false",
        "core.trustCtime=true",
        "core.untrackedCache=false",
        "index.sparse=false",
    ]
)
# In `ls-files -vsz`: an entry with assume-unchanged (a tag in lower case), one with skip-worktree
# (the tag S), or a submodule. The groups are the tag, the mode, the id and the path.
SPECIAL_ENTRY = re.compile(rb"\0([a-zS]|.(?= 160000)) (\d+) (\w+) \d\t([^\0]+)")
REMOVED = "0"  # as a mode for `update-index --index-info`
STALE_INDEX_AGE = 7 * 24 * 3600  # seconds after which a killed run's index is removed

#: Given untracked paths, returns those that are checks' products, which stay out of a snapshot.
ProductFinder = Callable[[list[str]], Collection[str]]


class IndexEntry(NamedTuple):
    mode: str
    id: str
    path: str


@contextmanager
def take_snapshot(
    repo: Repository, find_products: ProductFinder, only_to_judge: bool = False
) -> Iterator["Snapshot"]:
    """Yield a snapshot of the worktree. Its temporary index lasts until the block ends.

    A large untracked file is an error. With `only_to_judge` it is hashed and not stored, so the
    tree must not be checked out, and no ref may point to it.
    """
    with ExitStack() as stack:
        try:
            snapshot = Snapshot(repo, find_products, only_to_judge, stack)
        except GitError as error:
            hint = Hint(hints.git("status"))
            if "Permission denied" in error.message:
                hint = Hint(advice="make that file readable, or ignore it")
            raise EvidenceError(f"cannot take a snapshot: {error.message}", hint) from None
        yield snapshot


def staged_tree(repo: Repository) -> str:
    """Return the tree that `git commit` would commit. Raises while the index has a conflict."""
    with _temporary_folder(repo) as folder:
        _copy_index(repo.index, index := os.path.join(folder, "index"))
        git = repo.git.with_env(GIT_INDEX_FILE=index).with_options(*PRIVATE_INDEX_OPTIONS)
        return git.text("write-tree", "--missing-ok")


class Snapshot:
    """The `tree` of `git add -A && git write-tree`, with the edits that git would overlook.

    Those are edits behind an index flag, and renames that change only letter case. The
    repository's other worktrees are left out, as ignored folders are.

    A submodule with changes of its own is entered under the id of its own snapshot. That is a
    tree's id where a commit would hold a commit's, so the result matches no commit.
    """

    def __init__(
        self, repo: Repository, find_products: ProductFinder, only_to_judge: bool, stack: ExitStack
    ) -> None:
        self._repo = repo
        self._only_to_judge = only_to_judge
        self._lacks_blobs = False
        self._find_products = find_products
        self._index = os.path.join(stack.enter_context(_temporary_folder(repo)), "index")
        env = {**repo.git.env, "GIT_INDEX_FILE": self._index}
        self._git = Git(repo.root, env, PRIVATE_INDEX_OPTIONS)
        self._stack = stack
        self._submodules: dict[str, Snapshot] = {}
        self._absent_entries: list[IndexEntry] = []
        #: The files that assume-unchanged or skip-worktree hides from git.
        self.hidden_paths: list[str] = []

        _copy_index(repo.index, self._index)
        self._follow_case_renames()
        ls_files = self._git.start("ls-files", "-vsz")
        untracked = self._update_tracked_files()
        submodules, hidden = self._classify_special_entries(wait_for_output(ls_files, "ls-files"))
        if hidden:
            self._set_entries(hidden)
            untracked = self._update_tracked_files()
        #: The files of the tree that the user's index lacks.
        self.untracked_paths = [path for path in untracked if not path.endswith("/")]
        self._add_untracked_files(self.untracked_paths)
        nested_repositories = [path[:-1] for path in untracked if path.endswith("/")]
        self._gitlinks = list(map(self._gitlink, dict.fromkeys(submodules + nested_repositories)))
        self.tree = self._write_tree()
        self._index_version_of_tree = self._index_version()

    @property
    def absent_count(self) -> int:
        """The number of files and submodules of the tree that are not checked out."""
        nested_count = sum(nested.absent_count for nested in self._submodules.values())
        return len(self._absent_entries) + nested_count

    def find_entry(self, path: str) -> tuple[str, IndexEntry] | None:
        """Return the root of the repository or submodule that holds a file, and its entry there."""
        for folder, nested in self._submodules.items():
            if path.startswith(f"{folder}/"):
                return nested.find_entry(path.removeprefix(f"{folder}/"))
        listing = self._git.with_options("--literal-pathspecs").run("ls-files", "-sz", "--", path)
        return next(((self._repo.root, e) for e in _parse_entries(listing) if e.path == path), None)

    def changes_since(self) -> tuple[list[str], list[str]]:
        """Return the snapshot's files that have since changed or vanished, and the new files."""
        appeared = list(filter(_on_disk_test(self._repo.root), self._absent_entries))
        self._set_entries(entry for entry in appeared if entry.mode != GITLINK)
        self._follow_case_renames()
        created = self._update_tracked_files()
        changed = []
        if self._index_version() != self._index_version_of_tree:
            changed = [change.path for change in self._repo.diff(self.tree, self._write_tree())]
        for path, nested in self._submodules.items():
            if not self._is_repository(path):
                changed.append(path)
                continue
            nested_changed, nested_created = nested.changes_since()
            changed += [f"{path}/{name}" for name in nested_changed]
            created += [f"{path}/{name}" for name in nested_created]
        new_submodules = (entry for entry in appeared if entry.mode == GITLINK)
        changed += [entry.path for entry in new_submodules if not self._is_as_recorded(entry)]
        return list(dict.fromkeys(changed)), created

    def _set_entries(self, entries: Iterable[IndexEntry]) -> None:
        """Put entries in the index, without flags or cached times, so that git rereads them."""
        if lines := [f"{mode} {object_id}\t{path}" for mode, object_id, path in entries]:
            self._git.run("update-index", "-z", "--index-info", stdin=join_z(lines))

    def _follow_case_renames(self) -> None:
        """Give the index's entries the letter case that their names have on disk."""
        if not ignores_case(self._repo):
            return
        if renamed := renamed_by_case(self._repo, split_z(self._git.run("ls-files", "-z"))):
            entries = _parse_entries(self._git.run("ls-files", "-sz"))
            old = [entry for entry in entries if entry.path in renamed]
            self._set_entries(entry._replace(mode=REMOVED) for entry in old)
            self._set_entries(entry._replace(path=renamed[entry.path]) for entry in old)

    def _add_untracked_files(self, paths: list[str]) -> None:
        add = ("update-index", "--add", "--remove", "--replace", "-z")
        if large := large_files(self._repo, paths):
            if not self._only_to_judge:
                raise large_files_error(self._repo, large)
            self._git.run(*add, "--info-only", "--stdin", stdin=join_z(large))
            self._lacks_blobs = True
        if others := [path for path in paths if path not in large]:
            self._git.run(*add, "--stdin", stdin=join_z(others))

    def _update_tracked_files(self) -> list[str]:
        """Bring the index up to date, and return the untracked paths that belong in a snapshot."""
        ls_files = self._git.start("ls-files", "-z", "--others", "--exclude-standard")
        self._git.run("add", "--update", "--sparse")
        untracked = split_z(wait_for_output(ls_files, "ls-files"))
        products = self._find_products(untracked)
        worktrees = self._repo.worktrees_among(untracked)
        return [path for path in untracked if path not in products and path not in worktrees]

    def _classify_special_entries(self, listing: bytes) -> tuple[list[str], list[IndexEntry]]:
        """Return the submodules that are not empty, and the hidden files that git must reread.

        The entries that are not checked out are added to `_absent_entries`.
        """
        submodules, hidden, is_on_disk = [], [], _on_disk_test(self._repo.root)
        for match in SPECIAL_ENTRY.findall(b"\0" + listing):
            tag, *fields = map(os.fsdecode, match)
            entry = IndexEntry(*fields)
            is_folder = entry.mode == GITLINK and os.path.isdir(f"{self._repo.root}/{entry.path}")
            if (is_folder or tag in "Ss") and not is_on_disk(entry):
                self._absent_entries.append(entry)
            elif is_folder:
                submodules.append(entry.path)
            elif tag not in "HM":
                self.hidden_paths.append(entry.path)
                hidden.append(entry)
        return submodules, hidden

    def _is_repository(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._repo.root, path, ".git"))

    def _gitlink(self, path: str) -> IndexEntry:
        """Take a snapshot of the submodule at `path`, and return the entry that stands for it."""
        if not self._is_repository(path):  # loose files where a submodule belongs
            return IndexEntry(GITLINK, self._repo.objects.write("tree", b""), path)
        nested = self._submodules[path] = self._nested_snapshot(path, self._only_to_judge)
        head = nested._repo.head()
        nested._repo.end_processes()
        object_id = head.id if head and head.tree == nested.tree else nested.tree
        return IndexEntry(GITLINK, object_id, path)

    def _is_as_recorded(self, submodule: IndexEntry) -> bool:
        """Return whether the run checked out the recorded commit, and at most added files to it."""
        if not self._is_repository(submodule.path):
            return False
        nested = self._nested_snapshot(submodule.path, only_to_judge=True)
        head = nested._repo.head()
        nested._repo.end_processes()
        if head is None or head.id != submodule.id:
            return False
        return not any(change.old for change in nested._repo.diff(head.tree, nested.tree))

    def _nested_snapshot(self, path: str, only_to_judge: bool) -> "Snapshot":
        def find_products(untracked: list[str]) -> set[str]:
            products = self._find_products([f"{path}/{name}" for name in untracked])
            return {name for name in untracked if f"{path}/{name}" in products}

        repo = self._stack.enter_context(self._repo.open_nested(path))
        return Snapshot(repo, find_products, only_to_judge, self._stack)

    def _write_tree(self) -> str:
        self._set_entries(self._gitlinks)
        return self._git.text("write-tree", *(["--missing-ok"] if self._lacks_blobs else []))

    def _index_version(self) -> tuple[int, int]:
        """Return a value that changes whenever git rewrites the index."""
        status = os.stat(self._index)
        return status.st_ino, status.st_mtime_ns


def _parse_entries(listing: bytes) -> Iterator[IndexEntry]:
    """Yield the entries in the output of `git ls-files -sz`."""
    for line in split_z(listing):
        fields, _, path = line.partition("\t")
        mode, object_id, _stage = fields.split()
        yield IndexEntry(mode, object_id, path)


def _on_disk_test(root: str) -> Callable[[IndexEntry], bool]:
    """Return a function that tells whether an entry is checked out.

    A sparse checkout lacks whole folders, so each folder is looked for only once. A submodule
    whose folder is empty is not checked out.
    """
    is_folder = cache(os.path.isdir)

    def is_on_disk(entry: IndexEntry) -> bool:
        path = f"{root}/{entry.path}"
        if entry.mode == GITLINK and is_folder(path):
            return bool(os.listdir(path))
        return is_folder(os.path.dirname(path)) and os.path.lexists(path)

    return is_on_disk


def _copy_index(source: str, target: str) -> None:
    """Copy an index with its timestamp, since git rereads any file that is not older than that."""
    with suppress(FileNotFoundError), open(source, "rb") as original:
        with open(target, "wb") as copy:
            copy.write(original.read())
        status = os.fstat(original.fileno())
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


@contextmanager
def _temporary_folder(repo: Repository) -> Iterator[str]:
    """Yield a new folder in the git directory, since the system's may be inside the worktree."""
    parent = os.path.join(repo.state_dir, "tmp")
    folder = os.path.join(parent, os.urandom(8).hex())
    os.makedirs(folder)
    repo.set_permissions(folder)
    for other in os.scandir(parent):
        with suppress(OSError):
            if other.stat().st_mtime < time.time() - STALE_INDEX_AGE:
                _remove_flat_folder(other.path)
    try:
        yield folder
    finally:
        with suppress(OSError):
            _remove_flat_folder(folder)


def _remove_flat_folder(folder: str) -> None:
    """Remove a folder that holds only files. Importing shutil would slow an agent's hook by 3 %."""
    for name in os.listdir(folder):
        os.unlink(os.path.join(folder, name))
    os.rmdir(folder)
