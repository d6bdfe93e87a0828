"""How two policies differ, and whether that takes an approval."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from git_evidence.model.policy import Check, Gate, Policy, digest_of
from git_evidence.model.record import Record
from git_evidence.model.signers import in_short


class PolicyChange(NamedTuple):
    """A change that takes an approval."""

    base: str  # the commit whose policy is `old`
    old: Policy
    new: Policy
    replaces_base: bool = False  # the base is the default branch's tip, and the commit lacks it
    approvers: Sequence[str] = ()
    approval: Record | None = None
    signers: Sequence[str] = ()  # of the approval
    objections: tuple[tuple[Record, str], ...] = ()  # approvals that do not count, and why


def digest(policy: Policy) -> str:
    """Of the policy with its signers. Timeouts, formatting and defaults do not enter."""
    return digest_of(_substance(policy))


def needs_approval(old: Policy, new: Policy) -> bool:
    if old == new:
        return False
    if new.checks and not old.checks and not any(check.required for check in new.checks):
        return True  # the old one asked for some pass, and the new one asks for none
    known = {check.name for check in old.checks}
    less_added = new._replace(checks=tuple(c for c in new.checks if c.name in known))
    return _substance(less_added) != _substance(old)


def differences(old: Policy, new: Policy) -> list[str]:
    """As the lines of a diff: all that an approval of this change covers."""
    before, after = _settings(old), _settings(new)
    lines = []
    for key in dict.fromkeys([*before, *after]):
        if before.get(key) != after.get(key):
            for mark, side in (("-", before), ("+", after)):
                if key in side:
                    lines.append(f"{mark} {key} = {json.dumps(side[key], ensure_ascii=False)}")
    for mark, own, other in (("-", old, new), ("+", new, old)):
        only_here = sorted(set(own.signers) - set(other.signers))
        lines += [f"{mark} signer {in_short(line)}" for line in only_here]
    return lines


def _settings(policy: Policy) -> dict[str, Any]:
    substance = _substance(policy)
    tables = {f"checks.{name}": table for name, table in substance["checks"].items()}
    tables["gate"] = substance["gate"]
    return {f"{at}.{key}": value for at, table in tables.items() for key, value in table.items()}


def _substance(policy: Policy) -> dict[str, Any]:
    checks = {check.name: _set_in(check, "name", "timeout") for check in policy.checks}
    return {"checks": checks, "gate": _set_in(policy.gate), "signers": policy.signers}


def _set_in(table: Check | Gate, *but: str) -> dict[str, Any]:
    defaults = table._field_defaults
    return {k: v for k, v in table._asdict().items() if k not in but and v != defaults.get(k)}
