"""What a run says of the model behind it. What is unknown says so, and is never guessed."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.record_parts import (
    Provenance,
)
from git_evidence.runner.capture import hash_file

UNSPECIFIED = "unspecified"
#: The fields, each as it is written when it is unknown.
UNKNOWN: dict[str, str | None] = {
    "prompt_sha256": "",
    "tool_schema_sha256": "",
    "model_id_reported": UNSPECIFIED,
    "endpoint_host": UNSPECIFIED,
    "temperature": None,
    "max_tokens": None,
}
COMPARED = tuple(key for key in UNKNOWN if key != "endpoint_host")


def known(fields: Mapping[str, Any], key: str) -> object:
    """The value, in one spelling, or None."""
    value = fields.get(key)
    if UNKNOWN[key] is None:
        return value if type(value) in (int, float) else None
    text = value.strip() if isinstance(value, str) else ""
    if text.lower() in ("", UNSPECIFIED, "unset"):
        return None
    return text.lower() if key.endswith("_sha256") else text


def provenance_mismatches(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Why two runs cannot be compared as evaluations of a model."""
    reasons = []
    for key in COMPARED:
        first, second = known(one, key), known(other, key)
        if first is None or second is None:
            where = "both" if first == second else "the first" if first is None else "the second"
            reasons.append(f"{key} is unknown in {where}")
        elif first != second:
            reasons.append(f"{key} differs: {str(first)[:64]} and {str(second)[:64]}")
    return reasons


def provenance_of(options: Mapping[str, Any]) -> Provenance:
    """Only what was given. Of a file, just its hash; of the endpoint, just its host."""
    return Provenance(
        prompt_sha256=options["prompt"] and hash_file(options["prompt"]),
        tool_schema_sha256=options["tool_schema"] and hash_file(options["tool_schema"]),
        model_id_reported=(options["model"] or "").strip() or None,
        endpoint_host=_host((options["endpoint"] or "").strip()),
        temperature=options["temperature"],
        max_tokens=options["max_tokens"],
    )


def _host(endpoint: str) -> str | None:
    if not endpoint:
        return None
    try:
        parts = urlsplit(endpoint if "://" in endpoint else f"//{endpoint}")
        host, _ = parts.hostname, parts.port  # an odd port may be the start of a password
    except ValueError:
        host = None
    if not (host and re.fullmatch(r"[\w.:-]+", host)):
        raise EvidenceError("--endpoint names no host", Hint(advice="give a URL, or a host's name"))
    return host
