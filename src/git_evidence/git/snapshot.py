"""The tree that is on disk, made in a temporary index."""

import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from git_evidence.git.command import GitError, finish, join_z, split_z
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError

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
# The entries of `ls-files -vsz` that are marked to be passed over, or are submodules.
UNUSUAL = re.compile(rb"\0([a-zS]|.(?= 160000)) (\d+) (\w+) \d\t([^\0]+)")
LEFTOVER_AGE = 7 * 24 * 3600  # seconds after which a killed run's index is removed

Products = Callable[[], Collection[str]]


@contextmanager
def take_snapshot(repo: Repository, products: Products) -> Iterator["Snapshot"]:
    """`products` lists the files on disk that stay out unless they are tracked."""
    with ExitStack() as stack:
        try:
            snapshot = Snapshot(repo, products, stack)
        except GitError as error:
            hint = "make that file readable, or ignore it in .gitignore"
            raise EvidenceError(f"cannot take a snapshot: {error.message}", hint) from None
        yield snapshot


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
            options=tuple(word for setting in SETTINGS for word in ("-c", setting)),
        )
        self._submodules: dict[str, Snapshot] = {}
        #: Files that assume-unchanged or skip-worktree hides from git.
        self.marked: list[str] = []
        #: How many files and submodules of the tree are not checked out.
        self.absent = 0

        _copy_index(repo.index, self._index)
        listing = self._git.start("ls-files", "-vsz")
        untracked = self._update()
        gitlinks, marked = self._sort_out(finish(listing, "ls-files"))
        if marked:
            # Entering a file anew drops its marks and its cached times, so git must read it.
            self._git.run("update-index", "-z", "--index-info", stdin=join_z(marked))
            untracked = self._update()
        if files := [path for path in untracked if not path.endswith("/")]:
            add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            self._git.run(*add, stdin=join_z(files))
        nested = [path[:-1] for path in untracked if path.endswith("/")]
        self._links = [self._link(path, stack) for path in dict.fromkeys(gitlinks + nested)]
        self.tree = self._write()
        self._written = self._index_identity()

    def since(self) -> tuple[list[str], list[str]]:
        """The files of the snapshot that have changed or vanished, and the new files."""
        created = self._update()
        changed = []
        if self._index_identity() != self._written:
            changed = [change.path for change in self._repo.diff(self.tree, self._write())]
        for path, inner in self._submodules.items():
            if not self._is_repository(path):
                changed.append(path)
                continue
            inner_changed, inner_created = inner.since()
            changed += [f"{path}/{name}" for name in inner_changed]
            created += [f"{path}/{name}" for name in inner_created]
        return changed, created

    def _update(self) -> list[str]:
        """Brings tracked files up to date, and lists the untracked ones that count."""
        others = self._git.start("ls-files", "-z", "--others", "--exclude-standard")
        self._git.run("add", "--update", "--sparse")
        untracked = split_z(finish(others, "ls-files"))
        products = self._products() if untracked else ()
        return [path for path in untracked if path not in products]

    def _sort_out(self, listing: bytes) -> tuple[list[str], list[str]]:
        """The checked-out submodules, and index entries for the marked files to read."""
        gitlinks, entries = [], []
        for match in UNUSUAL.findall(b"\0" + listing):
            tag, mode, object_id, path = map(os.fsdecode, match)
            on_disk = os.path.lexists(os.path.join(self._repo.root, path))
            if mode == "160000" and self._is_repository(path):
                gitlinks.append(path)
            elif (mode == "160000" and on_disk) or (tag in "Ss" and not on_disk):
                self.absent += 1
            elif tag not in "HM":
                self.marked.append(path)
                entries.append(f"{mode} {object_id}\t{path}")
        return gitlinks, entries

    def _is_repository(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._repo.root, path, ".git"))

    def _link(self, path: str, stack: ExitStack) -> str:
        """Takes a submodule's own snapshot, and gives its index entry."""
        prefix = f"{path}/"

        def products() -> set[str]:
            return {name[len(prefix) :] for name in self._products() if name.startswith(prefix)}

        folder = os.path.join(self._repo.root, path)
        env = {**self._repo.outside_env, "GIT_DIR": ".git", "GIT_WORK_TREE": "."}
        repo = stack.enter_context(Repository(folder, env))
        inner = self._submodules[path] = Snapshot(repo, products, stack)
        self.absent += inner.absent
        head = repo.head()
        return f"160000 {head.id if head and head.tree == inner.tree else inner.tree}\t{path}"

    def _write(self) -> str:
        if self._links:
            self._git.run("update-index", "-z", "--index-info", stdin=join_z(self._links))
        return self._git.text("write-tree")

    def _index_identity(self) -> tuple[int, int]:
        status = os.stat(self._index)
        return status.st_ino, status.st_mtime_ns


def _copy_index(source: str, target: str) -> None:
    """Keeps the time: git rereads only the files that are not older than their index."""
    with suppress(FileNotFoundError), open(source, "rb") as original:
        with open(target, "wb") as copy:
            shutil.copyfileobj(original, copy)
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
                shutil.rmtree(other.path)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
