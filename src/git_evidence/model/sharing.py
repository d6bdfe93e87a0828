"""Which lines of a note may leave this repository, and under which keys."""

import json
from collections.abc import Iterable, Sequence

from git_evidence.model.record import is_object_id, parse_note


def of_commit(
    commit: str, tree: str, on_commit: Sequence[bytes], on_tree: Sequence[bytes]
) -> dict[str, list[bytes]]:
    """A commit's note also holds the runs on uncommitted changes to it, and those stay.

    What is not known to be about another tree goes, so that a later release's records travel.
    """
    subjects = {line: _subjects(line) for line in (*on_tree, *on_commit)}
    going = [line for line, named in subjects.items() if not named or tree in named]
    filed = set(on_tree)
    return {commit: going, tree: [line for line in going if subjects[line] or line in filed]}


def approvals(key: str, lines: Iterable[bytes]) -> list[bytes]:
    """Those that belong under this key, with their signatures. They tell nothing of a tree."""
    records = parse_note(lines).records
    ids = {r.id for r in records if r.kind == "approval" and r.text("to").startswith(key)}
    return [r.line for r in records if r.id in ids or r.signs in ids]


def _subjects(line: bytes) -> list[str]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return []
    named = [fields.get("subject"), fields.get("tree")] if isinstance(fields, dict) else []
    return [value for value in named if isinstance(value, str) and is_object_id(value)]
