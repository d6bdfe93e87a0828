"""Steps shared by the commands that add a record."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from git_evidence.explain import record_text
from git_evidence.git.outbox import OUTBOX
from git_evidence.git.outbox_repository import OutboxRepository
from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.repository import Repository
from git_evidence.git.settings import signing_enabled
from git_evidence.model.records import Record
from git_evidence.system.terminal import print_lines
from git_evidence.team.signing import sign_records


@contextmanager
def open_for_recording() -> Iterator[Repository]:
    """Open the repository. Afterwards, say so if the new records had to go to the outbox."""
    with open_repository() as repo:
        yield repo
        if isinstance(repo, OutboxRepository):
            kept = f"this is kept in {OUTBOX}; the next command that can write will file it"
            print_lines([f"evidence: .git is read-only, so {kept}"])


def sign_if_enabled(repo: Repository, records: Sequence[Record]) -> None:
    """Sign the records if `evidence.sign` is set. A failure to sign is only a warning."""
    if signing_enabled(repo) and (error := sign_records(repo, records)):
        print_lines(record_text.signing_failure_lines(error))
