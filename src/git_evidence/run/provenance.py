"""Records and compares what the user says about the language model behind a run.

An unknown value is marked as unknown, and never guessed.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.record_parts import Provenance
from git_evidence.runner.capture import hash_file

UNSPECIFIED = "unspecified"
#: What a bundle's provenance.json holds for each key whose value is unknown. None marks a number.
PLACEHOLDERS: dict[str, str | None] = {
    "prompt_sha256": "",
    "tool_schema_sha256": "",
    "model_id_reported": UNSPECIFIED,
    "endpoint_host": UNSPECIFIED,
    "temperature": None,
    "max_tokens": None,
}
COMPARED_KEYS = tuple(key for key in PLACEHOLDERS if key != "endpoint_host")


def provenance_of(options: Mapping[str, Any]) -> Provenance:
    """Return the provenance that the command-line options give.

    Only a file's hash and the endpoint's host are kept.
    """
    return Provenance(
        prompt_sha256=options["prompt"] and hash_file(options["prompt"]),
        tool_schema_sha256=options["tool_schema"] and hash_file(options["tool_schema"]),
        model_id_reported=(options["model"] or "").strip() or None,
        endpoint_host=_endpoint_host((options["endpoint"] or "").strip()),
        temperature=options["temperature"],
        max_tokens=options["max_tokens"],
    )


def provenance_in(document: Mapping[str, Any]) -> Provenance | None:
    """Return what a provenance.json knows about the model, or None if it knows nothing."""
    known = {key: _normalized_value(document, key) for key in PLACEHOLDERS}
    try:
        known["endpoint_host"] = _endpoint_host(str(known["endpoint_host"] or ""))
    except EvidenceError:
        known["endpoint_host"] = None
    values = {key: value for key, value in known.items() if value is not None}
    return Provenance.from_json(values) if values else None


def combined(given: Provenance | None, seen: Provenance | None) -> Provenance | None:
    """Add what an agent's hook saw to the options, unless they name another prompt or model."""
    if not (given and seen):
        return given or seen
    is_other_work = any(
        given.json.get(key) not in (None, seen.json.get(key) or given.json.get(key))
        for key in ("prompt_sha256", "model_id_reported")
    )
    return given if is_other_work else Provenance.from_json(seen.json | given.json)


def provenance_mismatches(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """Return why two provenance.json documents are not comparable as evaluations of a model."""
    reasons = []
    for key in COMPARED_KEYS:
        left, right = _normalized_value(first, key), _normalized_value(second, key)
        if left is None or right is None:
            where = "both" if left == right else "the first" if left is None else "the second"
            reasons.append(f"{key} is unknown in {where}")
        elif left != right:
            reasons.append(f"{key} differs: {str(left)[:64]} and {str(right)[:64]}")
    return reasons


def _normalized_value(document: Mapping[str, Any], key: str) -> object:
    """Return the value in one canonical spelling, or None if it is unknown."""
    value = document.get(key)
    if PLACEHOLDERS[key] is None:
        return value if type(value) in (int, float) else None
    text = value.strip() if isinstance(value, str) else ""
    if text.lower() in ("", UNSPECIFIED, "unset"):
        return None
    return text.lower() if key.endswith("_sha256") else text


def _endpoint_host(endpoint: str) -> str | None:
    if not endpoint:
        return None
    try:
        url = urlsplit(endpoint if "://" in endpoint else f"//{endpoint}")
        host, _ = url.hostname, url.port  # an invalid port raises: it may be part of a password
    except ValueError:
        host = None
    if not (host and re.fullmatch(r"[\w.:-]+", host)):
        raise EvidenceError("--endpoint names no host", Hint(advice="give a URL, or a host's name"))
    return host
