"""The repository, for a command that records something."""

from collections.abc import Iterator
from contextlib import contextmanager

from git_evidence.git.outbox import OUTBOX
from git_evidence.git.read_only_repository import WithOutbox, open_repository
from git_evidence.git.repository import Repository
from git_evidence.system.terminal import say


@contextmanager
def recording() -> Iterator[Repository]:
    with open_repository() as repo:
        yield repo
        if isinstance(repo, WithOutbox):
            kept = f"this is kept in {OUTBOX}; the next command that can write will file it"
            say([f"evidence: .git is read-only, so {kept}"])
