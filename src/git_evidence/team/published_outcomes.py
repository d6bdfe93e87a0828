"""Chooses the lists of test outcomes that travel with the notes, for `ratchet = "names"`."""

import os
from collections.abc import Iterable, Set
from contextlib import suppress

from git_evidence.git.repository import Repository
from git_evidence.git.settings import hides_identity
from git_evidence.model.cases import SEVERITY, SUITE, parse_cases
from git_evidence.model.note import parse_note
from git_evidence.model.records import Outcomes, RecordTooLarge
from git_evidence.store.notes import Notes
from git_evidence.store.outcomes import outcomes_key, read_outcomes


def outcome_lines(
    repo: Repository, notes: Notes, published: Iterable[bytes], checks: Set[str | None]
) -> dict[str, list[bytes]]:
    """Return a line for each list that the `published` receipts of these checks name, by key.

    The line has no nonce, so a list is published once however many runs had it.
    """
    receipts = parse_note(published).receipts
    digests = {r.outcomes for r in receipts if r.outcomes and r.is_finished and r.check in checks}
    lines = {}
    for digest in digests:
        if (data := read_outcomes(repo, notes, digest)) and _may_publish(repo, data):
            with suppress(RecordTooLarge):  # the gate then says that the list is missing
                record = Outcomes(nonce="", text=data.decode(errors="replace"))
                lines[outcomes_key(repo, digest)] = [record.line]
    return lines


def _may_publish(repo: Repository, data: bytes) -> bool:
    """Return whether the artifact is a list of outcomes, and gives no hidden identity away.

    Anyone can write a receipt that names a log as its list. And a list that was stored before the
    identity was hidden may have the user's folders in a test's name.
    """
    if not all(case.outcome in (*SEVERITY, SUITE) and case.name for case in parse_cases(data)):
        return False
    folders = (os.path.expanduser("~"), *([repo.root] if repo.has_worktree else []))
    has_folder = any(os.fsencode(f"{folder}/") in data for folder in folders if folder.strip("/"))
    return not (has_folder and hides_identity(repo))
