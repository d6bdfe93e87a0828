"""Policies that a hook has read before, as JSON, since importing `tomllib` is a tenth of its time.

Each is named by the id of its blob, so none can go out of date. One that was cut short is no JSON.
"""

import json
import os
from contextlib import suppress
from typing import Any


def recall(folder: str, blob: str) -> dict[str, Any] | None:
    with suppress(OSError, ValueError), open(os.path.join(folder, f"{blob}.json"), "rb") as file:
        return document if isinstance(document := json.load(file), dict) else None
    return None


def keep(folder: str, blob: str, document: dict[str, Any]) -> None:
    """Where that can be done."""
    with suppress(OSError):
        with suppress(FileExistsError):
            os.mkdir(folder)
        with open(os.path.join(folder, f"{blob}.json"), "wb") as file:
            file.write(json.dumps(document).encode())
