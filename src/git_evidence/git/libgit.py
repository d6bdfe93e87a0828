"""An object store on pygit2, which is slow to import and then quick at writing objects.

Get one through `Repository.bulk_objects`, which knows where libgit2 would go wrong.
"""

import pygit2
from pygit2.enums import ObjectType

from git_evidence.git.command import FSCK_HINT
from git_evidence.git.objects import GitObject
from git_evidence.git.size_limit import DEFAULT_SIZE_GUARD, SizeGuard
from git_evidence.model.errors import EvidenceError
from git_evidence.model.records import is_object_id


class LibgitObjects:
    def __init__(
        self, repository: pygit2.Repository, size_guard: SizeGuard = DEFAULT_SIZE_GUARD
    ) -> None:
        self.size_guard = size_guard
        self._repository = repository

    @classmethod
    def open(
        cls, git_dir: str, size_guard: SizeGuard = DEFAULT_SIZE_GUARD
    ) -> "LibgitObjects | None":
        """Open the repository, or return None if libgit2 cannot, as with reftable."""
        try:
            return cls(pygit2.Repository(git_dir), size_guard)
        except (pygit2.GitError, UnicodeError):
            return None

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        try:
            if size_guard:
                repository = self._repository
                target = (
                    name if is_object_id(name) else repository.references[name].resolve().target
                )
                size_guard(repository.odb.read_header(target)[1])
            found = self._repository.revparse_single(name)
            return GitObject(str(found.id), found.type_str, found.read_raw())
        except KeyError:
            return None
        except pygit2.GitError as error:
            raise EvidenceError(f"cannot read {name}: {error}", FSCK_HINT) from None

    def write(self, kind: str, data: bytes) -> str:
        try:
            return str(self._repository.odb.write(ObjectType[kind.upper()], data))
        except pygit2.GitError as error:
            raise EvidenceError(f"cannot write to the repository: {error}") from None
