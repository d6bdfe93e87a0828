"""From the options of `run` to a receipt's `provenance`."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from git_evidence.model.errors import EvidenceError
from git_evidence.runner.capture import hash_file


def provenance_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """Only what was given. Of a file, just its hash; of the endpoint, just its host."""
    fields = {
        "prompt_sha256": options["prompt"] and hash_file(options["prompt"]),
        "tool_schema_sha256": options["tool_schema"] and hash_file(options["tool_schema"]),
        "model_id_reported": (options["model"] or "").strip() or None,
        "endpoint_host": _host((options["endpoint"] or "").strip()),
        "temperature": options["temperature"],
        "max_tokens": options["max_tokens"],
    }
    return {key: value for key, value in fields.items() if value is not None}


def _host(endpoint: str) -> str | None:
    if not endpoint:
        return None
    try:
        parts = urlsplit(endpoint if "://" in endpoint else f"//{endpoint}")
        host, _ = parts.hostname, parts.port  # an odd port may be the start of a password
    except ValueError:
        host = None
    if not (host and re.fullmatch(r"[\w.:-]+", host)):
        raise EvidenceError("--endpoint names no host", "give a URL, or a host's name")
    return host
