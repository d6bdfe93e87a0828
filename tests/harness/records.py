"""Records for tests that need one without running anything."""

import json
import os

from git_evidence.model.records import parse_record


def stored_record(kind, **fields):
    """Return the record that a reader makes of a line with just these fields."""
    document = {"v": 1, "kind": kind, "nonce": os.urandom(8).hex(), **fields}
    record = parse_record(json.dumps(document).encode())
    assert record, f"no reader accepts {document}"
    return record
