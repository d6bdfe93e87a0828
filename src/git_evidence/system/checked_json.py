"""JSON files with a checksum, so that a truncated or edited one reads as absent."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from git_evidence import __version__
from git_evidence.system.folders import remove_path


def write_checked_json(path: Path, value: object) -> None:
    text = json.dumps(value).encode()
    remove_path(str(path))
    path.write_bytes(_checksum(text) + b"\n" + text)


def read_checked_json(path: Path) -> Any:
    """Return the file's value, or None if it is absent, damaged or from another release."""
    with suppress(OSError):
        checksum, _, text = path.read_bytes().partition(b"\n")
        if checksum == _checksum(text):
            return json.loads(text)
    return None


def _checksum(text: bytes) -> bytes:
    return hashlib.sha256(__version__.encode() + text).hexdigest().encode()
