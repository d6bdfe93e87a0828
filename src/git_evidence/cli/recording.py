"""The repository, for a command that records something."""

from collections.abc import Iterator
from contextlib import contextmanager

from git_evidence.git.outbox import OUTBOX
from git_evidence.git.read_only_repository import OutboxRepository, open_repository
from git_evidence.git.repository import Repository
from git_evidence.system.terminal import print_lines


@contextmanager
def recording() -> Iterator[Repository]:
    with open_repository() as repo:
        yield repo
        if isinstance(repo, OutboxRepository):
            kept = f"this is kept in {OUTBOX}; the next command that can write will file it"
            print_lines([f"evidence: .git is read-only, so {kept}"])
