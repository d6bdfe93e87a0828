"""Decides which lines of a note may be published, and under which keys."""

import json
from collections.abc import Mapping, Sequence, Set
from itertools import chain

from git_evidence.model.note import parse_note
from git_evidence.model.records import Approval, is_object_id


def lines_for_commit(
    commit: str, on_commit: Sequence[bytes], on_subjects: Mapping[str, Sequence[bytes]]
) -> dict[str, list[bytes]]:
    """Return the lines to publish for a commit, by the key to file them under.

    `on_commit` is the commit's note, and `on_subjects` has the note of each of its subjects.
    The commit's note also holds runs on uncommitted changes, which are about other trees and stay
    private. A line that names no tree is published, so that a later release's records travel.
    """
    trees = {line: _trees_named_in(line) for line in chain(*on_subjects.values(), on_commit)}
    shared = [line for line, ids in trees.items() if not ids or on_subjects.keys() & ids]
    by_key = {commit: shared}
    for subject, lines in on_subjects.items():
        filed = set(lines)
        by_key[subject] = [line for line in shared if line in filed or trees[line][:1] == [subject]]
    return by_key


def without_unread_subjects(
    lines: Mapping[str, list[bytes]], unread: Set[str]
) -> dict[str, list[bytes]]:
    """Return the lines, by key, without those about a subject whose note could not be read.

    Such a note may hold a failure, so no pass on its subject may be published.
    """
    return {
        key: [line for line in note if not unread or unread.isdisjoint(_trees_named_in(line))]
        for key, note in lines.items()
    }


def approval_lines(key: str, lines: Sequence[bytes]) -> list[bytes]:
    """Return the approvals that belong under this key, with their signatures.

    They reveal nothing about any tree, so they can always be published.
    """
    if not any(b"approval" in line for line in lines):  # as in most notes, which need no parsing
        return []
    note = parse_note(lines)
    ids = {record.id for record in note.of_kind(Approval) if record.new_digest.startswith(key)}
    return [record.line for record in note.records if record.id in ids or record.signs in ids]


def _trees_named_in(line: bytes) -> list[str]:
    """Return the line's `subject` and `tree`. The line need not be a record that we can read."""
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return []
    named = [fields.get("subject"), fields.get("tree")] if isinstance(fields, dict) else []
    return [value for value in named if isinstance(value, str) and is_object_id(value)]
