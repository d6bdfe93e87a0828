"""What a run says of the model behind it. What is unknown says so, and is never guessed."""

from collections.abc import Mapping
from typing import Any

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


def incomparable(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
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
