"""The tree that is on disk, made in a temporary index."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import NamedTuple

from git_evidence.git.command import GitError, wait_for_output, join_z, split_z
from git_evidence.git.repository import GITLINK, Repository
from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint

# Each of these, as a user may have set it, would hide an edit or touch the real repository.
SETTINGS = (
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
)
OPTIONS = tuple(word for setting in SETTINGS for word in ("-c", setting))
# The entries of `ls-files -vsz` that are marked to be passed over, or are submodules.
UNUSUAL = re.compile(rb"\0([a-zS]|.(?= 160000)) (\d+) (\w+) \d\t([^\0]+)")
LEFTOVER_AGE = 7 * 24 * 3600  # seconds after which a killed run's index is removed

Products = Callable[[list[str]], Collection[str]]


class IndexEntry(NamedTuple):
    mode: str
    id: str
    path: str


@contextmanager
def take_snapshot(repo: Repository, products: Products) -> Iterator["Snapshot"]:
    """`products` says which of some untracked files stay out."""
    with ExitStack() as stack:
        try:
            snapshot = Snapshot(repo, products, stack)
        except GitError as error:
            hint = Hint(hints.git("status"))
            if "Permission denied" in error.message:
                hint = Hint(advice="make that file readable, or ignore it")
            raise EvidenceError(f"cannot take a snapshot: {error.message}", hint) from None
        yield snapshot


def staged_tree(repo: Repository) -> str:
    """What `git commit` would commit. It fails while the index holds a conflict."""
    with _scratch(repo) as folder:
        _copy_index(repo.index, index := os.path.join(folder, "index"))
        git = repo.git._replace(env={**repo.git.env, "GIT_INDEX_FILE": index}, options=OPTIONS)
        return git.text("write-tree", "--missing-ok")


class Snapshot:
    """What `git add -A && git write-tree` would give, if git believed no marks.

    A submodule with changes of its own is entered under the id of its own snapshot. That is
    a tree's id where commits hold a commit's, so the result matches no commit.
    """

    def __init__(self, repo: Repository, products: Products, stack: ExitStack) -> None:
        self._repo = repo
        self._products = products
        self._index = os.path.join(stack.enter_context(_scratch(repo)), "index")
        self._git = repo.git._replace(
            cwd=repo.root,
            env={**repo.git.env, "GIT_INDEX_FILE": self._index},
            options=OPTIONS,
        )
        self._stack = stack
        self._submodules: dict[str, Snapshot] = {}
        self._absent: list[IndexEntry] = []
        #: Files that assume-unchanged or skip-worktree hides from git.
        self.hidden_paths: list[str] = []

        _copy_index(repo.index, self._index)
        listing = self._git.start("ls-files", "-vsz")
        untracked = self._update()
        gitlinks, marked = self._sort_out(wait_for_output(listing, "ls-files"))
        if marked:
            self._enter(marked)
            untracked = self._update()
        if files := [path for path in untracked if not path.endswith("/")]:
            add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            self._git.run(*add, stdin=join_z(files))
        nested = [path[:-1] for path in untracked if path.endswith("/")]
        self._links = [self._link(path) for path in dict.fromkeys(gitlinks + nested)]
        self.tree = self._write()
        self._written = self._index_identity()

    @property
    def absent_count(self) -> int:
        """How many files and submodules of the tree are not checked out."""
        return len(self._absent) + sum(inner.absent_count for inner in self._submodules.values())

    def changes_since(self) -> tuple[list[str], list[str]]:
        """The files of the snapshot that have changed or vanished, and the new files."""
        appeared = list(filter(_presence(self._repo.root), self._absent))
        self._enter(entry for entry in appeared if entry.mode != GITLINK)
        created = self._update()
        changed = []
        if self._index_identity() != self._written:
            changed = [change.path for change in self._repo.diff(self.tree, self._write())]
        for path, inner in self._submodules.items():
            if not self._is_repository(path):
                changed.append(path)
                continue
            inner_changed, inner_created = inner.changes_since()
            changed += [f"{path}/{name}" for name in inner_changed]
            created += [f"{path}/{name}" for name in inner_created]
        changed += [e.path for e in appeared if e.mode == GITLINK and not self._is_as_recorded(e)]
        return list(dict.fromkeys(changed)), created

    def _enter(self, entries: Iterable[IndexEntry]) -> None:
        """Entering a file anew drops its marks and its cached times, so git must read it."""
        if lines := [f"{mode} {object_id}\t{path}" for mode, object_id, path in entries]:
            self._git.run("update-index", "-z", "--index-info", stdin=join_z(lines))

    def _update(self) -> list[str]:
        """Brings tracked files up to date, and lists the untracked ones that count."""
        others = self._git.start("ls-files", "-z", "--others", "--exclude-standard")
        self._git.run("add", "--update", "--sparse")
        untracked = split_z(wait_for_output(others, "ls-files"))
        products = self._products(untracked)
        return [path for path in untracked if path not in products]

    def _sort_out(self, listing: bytes) -> tuple[list[str], list[IndexEntry]]:
        """The submodules that hold anything, and the marked files that must be read."""
        gitlinks, marked, is_there = [], [], _presence(self._repo.root)
        for match in UNUSUAL.findall(b"\0" + listing):
            tag, *fields = map(os.fsdecode, match)
            entry = IndexEntry(*fields)
            folder = entry.mode == GITLINK and os.path.isdir(f"{self._repo.root}/{entry.path}")
            if (folder or tag in "Ss") and not is_there(entry):
                self._absent.append(entry)
            elif folder:
                gitlinks.append(entry.path)
            elif tag not in "HM":
                self.hidden_paths.append(entry.path)
                marked.append(entry)
        return gitlinks, marked

    def _is_repository(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._repo.root, path, ".git"))

    def _link(self, path: str) -> IndexEntry:
        if not self._is_repository(path):  # loose files where a submodule belongs
            return IndexEntry(GITLINK, self._repo.objects.write("tree", b""), path)
        inner = self._submodules[path] = self._inside(path)
        head = inner._repo.head()
        return IndexEntry(
            GITLINK, head.id if head and head.tree == inner.tree else inner.tree, path
        )

    def _is_as_recorded(self, submodule: IndexEntry) -> bool:
        """Whether the run checked out the right commit, and at most added files to it."""
        if not self._is_repository(submodule.path):
            return False
        inner = self._inside(submodule.path)
        head = inner._repo.head()
        if head is None or head.id != submodule.id:
            return False
        return not any(change.old for change in inner._repo.diff(head.tree, inner.tree))

    def _inside(self, path: str) -> "Snapshot":
        def products(untracked: list[str]) -> set[str]:
            found = self._products([f"{path}/{name}" for name in untracked])
            return {name for name in untracked if f"{path}/{name}" in found}

        repo = self._stack.enter_context(self._repo.open_nested(path))
        return Snapshot(repo, products, self._stack)

    def _write(self) -> str:
        self._enter(self._links)
        return self._git.text("write-tree")

    def _index_identity(self) -> tuple[int, int]:
        status = os.stat(self._index)
        return status.st_ino, status.st_mtime_ns


def _presence(root: str) -> Callable[[IndexEntry], bool]:
    """Tells whether an entry is on disk. A sparse checkout lacks whole folders, so those are
    looked for once. An empty folder is no submodule.
    """
    is_folder = cache(os.path.isdir)

    def is_there(entry: IndexEntry) -> bool:
        path = f"{root}/{entry.path}"
        if entry.mode == GITLINK and is_folder(path):
            return bool(os.listdir(path))
        return is_folder(os.path.dirname(path)) and os.path.lexists(path)

    return is_there


def _copy_index(source: str, target: str) -> None:
    """Keeps the time: git rereads only the files that are not older than their index."""
    with suppress(FileNotFoundError), open(source, "rb") as original:
        with open(target, "wb") as copy:
            copy.write(original.read())
        status = os.fstat(original.fileno())
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


@contextmanager
def _scratch(repo: Repository) -> Iterator[str]:
    """A folder in the git directory, since the system's may lie inside the worktree."""
    parent = os.path.join(repo.state_dir, "tmp")
    folder = os.path.join(parent, os.urandom(8).hex())
    os.makedirs(folder)
    for other in os.scandir(parent):
        with suppress(OSError):
            if other.stat().st_mtime < time.time() - LEFTOVER_AGE:
                _remove(other.path)
    try:
        yield folder
    finally:
        with suppress(OSError):
            _remove(folder)


def _remove(folder: str) -> None:
    """It holds only files, and shutil would cost an agent's hook a thirtieth of its time."""
    for name in os.listdir(folder):
        os.unlink(os.path.join(folder, name))
    os.rmdir(folder)
