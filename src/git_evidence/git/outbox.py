"""Where `.git` is read-only, as in some agents' sandboxes, our objects and refs wait in a folder of
the worktree. That is the one place which both sides of a sandbox can reach, and which lasts.

The folder is never a git directory, so nothing in it is configuration or a hook.
"""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from git_evidence.git.command import Git, GitError
from git_evidence.git.objects import Object
from git_evidence.git.plumbing import PlumbingObjects
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.record import is_object_id

OUTBOX = ".evidence-outbox"
MARK = "made-here"
WORTH_KEEPING = ("refs", "running", "turns")


@contextmanager
def open_repository(cwd: str | None = None) -> Iterator[Repository]:
    """For the commands that work, or must see the evidence, where `.git` is read-only."""
    with Repository(cwd) as repo:
        if not (repo.has_worktree and is_read_only(repo) and os.access(repo.root, os.W_OK)):
            yield repo
            return
        folder = outbox_of(repo)
        with locked(repo.root, fcntl.LOCK_SH) as lock:
            with locked(repo.common_dir, fcntl.LOCK_EX):  # or another sees it half made
                if os.path.lexists(folder) and not is_ours(repo):
                    raise EvidenceError(f"{OUTBOX} is not as we left it", f"rm -r {OUTBOX}")
                _prepare(repo, folder)
            try:
                with WithOutbox(repo, folder) as own:
                    yield own
            finally:
                if is_alone(lock) and not any(_holds(folder, name) for name in WORTH_KEEPING):
                    remove(folder)


def is_read_only(repo: Repository) -> bool:
    return not all(os.access(p, os.W_OK) for p in (repo.common_dir, *repo.object_folders))


def with_an_outbox(repo: Repository) -> list[str]:
    """The roots of the repository's worktrees that have one."""
    has_others = os.path.isdir(os.path.join(repo.common_dir, "worktrees"))
    roots = repo.worktrees() if has_others else []
    own = [repo.root] if repo.has_worktree else []
    return [root for root in {*own, *roots} if os.path.isdir(os.path.join(root, OUTBOX))]


def outbox_of(repo: Repository) -> str:
    return os.path.join(repo.root, OUTBOX)


def is_ours(repo: Repository) -> bool:
    """What came with a commit or a patch is someone else's word, and a link could lead anywhere.
    Neither of those can bring an empty folder, so that is our mark.
    """
    folder = outbox_of(repo)
    is_marked = os.path.isdir(mark := os.path.join(folder, MARK)) and not os.listdir(mark)
    is_plain = not os.path.islink(folder) and _holds_only_files(folder)
    return is_marked and is_plain and not repo.git.text("ls-files", "--", OUTBOX)


def _holds_only_files(folder: str) -> bool:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:  # others may be at work in it
        return all(
            _holds_only_files(entry.path)
            if entry.is_dir(follow_symlinks=False)
            else entry.is_file(follow_symlinks=False)
            for entry in entries
        )
    return True


@contextmanager
def locked(folder: str, how: int) -> Iterator[int]:
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, how)
        yield lock
    finally:
        os.close(lock)


def is_alone(lock: int) -> bool:
    """Whether nobody else uses the outbox. From then on, nobody can start to."""
    with suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def remove(folder: str) -> None:
    import shutil

    for name in ("refs", ""):  # without its refs, what is left of it means nothing
        shutil.rmtree(os.path.join(folder, name), ignore_errors=True)


class WithOutbox(Repository):
    """Reads the real repository, and writes only to `folder`."""

    def __init__(self, real: Repository, folder: str) -> None:
        self.real = real
        self.outbox = folder
        own = os.path.join(folder, "objects")
        os.makedirs(own, exist_ok=True)
        quoted = real.object_folders[0].replace("\\", "\\\\").replace('"', '\\"')
        places = {"GIT_OBJECT_DIRECTORY": own, "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}
        super().__init__(real.root, {**real.git.env, **places})
        self.state_dir = folder
        self.object_folders = [*real.object_folders, own]
        self.objects.close()
        self.objects = _Objects(self.git, self._file_of)

    def reopen(self) -> Repository:
        return WithOutbox(self.real, self.outbox)

    def open_inner(self, path: str) -> Repository:
        with super().open_inner(path) as inner:
            return WithOutbox(inner, os.path.join(self.outbox, "inner", path))

    def move_ref(self, ref: str, new: str, old: Object | None) -> None:
        os.makedirs(os.path.dirname(path := self._file_of(ref)), exist_ok=True)
        with locked(self.outbox, fcntl.LOCK_EX):
            if self.objects.read(ref) != old:
                raise GitError("update-ref", b"another command moved it first")
            with open(f"{path}.new", "w", encoding="ascii") as file:
                file.write(new)
            os.replace(f"{path}.new", path)

    def hand_over_objects(self) -> None:
        """Through a pack, so that git checks each of them."""
        only_own = self.git._replace(env={**self.git.env, "GIT_ALTERNATE_OBJECT_DIRECTORIES": ""})
        ids = only_own.run("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        pack = only_own.run("pack-objects", "-q", "--stdout", stdin=ids)
        self.real.git.run("unpack-objects", "-q", stdin=pack)

    def _file_of(self, ref: str) -> str:
        return os.path.join(self.outbox, ref)


class _Objects(PlumbingObjects):
    def __init__(self, git: Git, file_of: Callable[[str], str]) -> None:
        super().__init__(git)
        self._file_of = file_of

    def read(self, name: str) -> Object | None:
        if name.startswith("refs/") and os.path.isfile(path := self._file_of(name)):
            with open(path, encoding="latin-1") as file:
                target = file.read(100)
            if not (is_object_id(target) and (found := super().read(target))):
                raise EvidenceError(f"{path} is damaged", f"in that worktree: rm -r {OUTBOX}")
            return found
        return super().read(name)


def _prepare(repo: Repository, folder: str) -> None:
    import shutil

    os.makedirs(os.path.join(folder, MARK), exist_ok=True)
    if not os.path.exists(ignore := os.path.join(folder, ".gitignore")):
        with open(ignore, "w", encoding="ascii") as file:
            file.write("*\n")
    if not os.path.exists(recent := os.path.join(folder, "recent")):
        with suppress(FileNotFoundError):
            shutil.copyfile(os.path.join(repo.state_dir, "recent"), recent)


def _holds(folder: str, name: str) -> bool:
    return os.path.isdir(path := os.path.join(folder, name)) and bool(os.listdir(path))
