"""Which lines of a note may leave this repository, and under which keys."""

import json
from collections.abc import Mapping, Sequence, Set
from itertools import chain

from git_evidence.model.note import parse_note
from git_evidence.model.records import Approval, is_object_id


def of_commit(
    commit: str, on_commit: Sequence[bytes], on_subjects: Mapping[str, Sequence[bytes]]
) -> dict[str, list[bytes]]:
    """A commit's note also holds the runs on uncommitted changes to it, and those stay.

    What is not known to be about another tree goes, so that a later release's records travel.
    """
    named = {line: _subjects(line) for line in chain(*on_subjects.values(), on_commit)}
    going = [line for line, ids in named.items() if not ids or on_subjects.keys() & ids]
    places = {commit: going}
    for subject, lines in on_subjects.items():
        filed = set(lines)
        places[subject] = [line for line in going if line in filed or named[line][:1] == [subject]]
    return places


def less_those_on(lines: Mapping[str, list[bytes]], unread: Set[str]) -> dict[str, list[bytes]]:
    """A note that was not read may hold a failure, so no pass for its subject may leave."""
    return {
        key: [line for line in own if not unread or unread.isdisjoint(_subjects(line))]
        for key, own in lines.items()
    }


def approvals(key: str, lines: Sequence[bytes]) -> list[bytes]:
    """Those that belong under this key, with their signatures. They tell nothing of a tree."""
    if not any(b"approval" in line for line in lines):  # as in most notes, which need no parsing
        return []
    note = parse_note(lines)
    ids = {record.id for record in note.of_kind(Approval) if record.new_digest.startswith(key)}
    return [record.line for record in note.records if record.id in ids or record.signs in ids]


def _subjects(line: bytes) -> list[str]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return []
    named = [fields.get("subject"), fields.get("tree")] if isinstance(fields, dict) else []
    return [value for value in named if isinstance(value, str) and is_object_id(value)]
