"""A repository that writes to the worktree's outbox, because its `.git` is read-only."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from git_evidence.git.command import Git, GitError
from git_evidence.git.objects import GitObject
from git_evidence.git.outbox import (
    OUTBOX,
    is_empty_outbox,
    is_own_outbox,
    outbox_of,
    prepare_outbox,
    remove_outbox,
)
from git_evidence.git.plumbing import PlumbingObjects
from git_evidence.git.repository import GcState, Repository
from git_evidence.git.size_limit import SizeGuard
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command
from git_evidence.model.records import is_object_id
from git_evidence.system.locks import exclusive_folder_lock, shared_folder_lock, try_lock_exclusive

REMOVE_OUTBOX = command("rm", "-r", OUTBOX)


@contextmanager
def open_with_outbox(repo: Repository) -> Iterator[Repository]:
    """Yield the repository with its outbox. The outbox's last user removes it, if it is empty."""
    folder = outbox_of(repo)
    with shared_folder_lock(repo.root) as lock:  # held by every user of the outbox
        with exclusive_folder_lock(repo.common_dir):  # so that nobody sees it half made
            if os.path.lexists(folder) and not is_own_outbox(repo):
                raise EvidenceError(f"{OUTBOX} is not as we left it", Hint(REMOVE_OUTBOX))
            prepare_outbox(repo, folder)
        try:
            with OutboxRepository(repo, folder) as outbox_repo:
                yield outbox_repo
        finally:
            if try_lock_exclusive(lock) and is_empty_outbox(folder):
                remove_outbox(folder)


class OutboxRepository(Repository):
    """Reads from the repository `real` and the outbox `folder`, and writes only to the outbox."""

    def __init__(self, real: Repository, folder: str) -> None:
        self.real = real
        self.outbox = folder
        outbox_objects = os.path.join(folder, "objects")
        os.makedirs(outbox_objects, exist_ok=True)
        escaped = real.object_folders[0].replace("\\", "\\\\").replace('"', '\\"')
        locations = {
            "GIT_OBJECT_DIRECTORY": outbox_objects,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{escaped}"',
        }
        super().__init__(real.root, {**real.git.env, **locations})
        self.state_dir = folder
        self.object_folders = [*real.object_folders, outbox_objects]
        self.objects.close()
        self.objects = _OutboxObjects(self.git, self.objects.size_guard, folder)

    def reopen(self) -> Repository:
        return OutboxRepository(self.real, self.outbox)

    def open_nested(self, path: str) -> Repository:
        with super().open_nested(path) as nested:
            return OutboxRepository(nested, os.path.join(self.outbox, "inner", path))

    def move_ref(self, ref: str, new: str, old: GitObject | None) -> None:
        path = os.path.join(self.outbox, ref)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with exclusive_folder_lock(self.outbox):
            if self.objects.read(ref) != old:
                raise GitError("update-ref", b"another command moved it first")
            with open(f"{path}.new", "w", encoding="ascii") as file:
                file.write(new)
            os.replace(f"{path}.new", path)

    def gc_state(self) -> GcState:
        return GcState(False, 0)  # `git gc` never touches the outbox

    def copy_objects_to_real(self) -> None:
        """Copy the outbox's objects to the real repository, as a pack so that git checks them."""
        outbox_only = self.git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES="")
        ids = outbox_only.run("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        pack = outbox_only.run("pack-objects", "-q", "--stdout", stdin=ids)
        self.real.git.run("unpack-objects", "-q", stdin=pack)


class _OutboxObjects(PlumbingObjects):
    """Looks for a ref in the outbox before it asks git."""

    def __init__(self, git: Git, size_guard: SizeGuard, outbox: str) -> None:
        super().__init__(git, size_guard)
        self._outbox = outbox

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        if name.startswith("refs/") and os.path.isfile(path := os.path.join(self._outbox, name)):
            with open(path, encoding="latin-1") as file:
                target = file.read(100)
            if not (is_object_id(target) and (pointee := super().read(target, size_guard))):
                raise EvidenceError(f"{path} is damaged", Hint(REMOVE_OUTBOX, "in that worktree"))
            return pointee
        return super().read(name, size_guard)
