"""How two policies differ, and whether that takes an approval."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, islice
from typing import Any, NamedTuple

from git_evidence.model.policy import Check, GateSettings, Policy, json_digest
from git_evidence.model.records import Record
from git_evidence.model.signers import abbreviate_signer

STEPS_TRIED = 256

PolicyStep = tuple[Policy, Policy]  # from, to


class PolicyChange(NamedTuple):
    """A change that takes an approval."""

    base: str  # the commit whose policy is `old`
    old: Policy
    new: Policy
    name_base: bool = False  # `approve` would not find this base by itself
    approvers: Sequence[str] = ()
    approval: Record | None = None
    signers: Sequence[str] = ()  # of the approval
    objections: tuple[tuple[Record, str], ...] = ()  # approvals that do not count, and why


def policy_digest(policy: Policy) -> str:
    """Of the policy with its signers. Timeouts, formatting and defaults do not enter."""
    return json_digest(_substance(policy))


def needs_approval(old: Policy, new: Policy) -> bool:
    if old == new:
        return False
    if new.checks and not old.checks and not any(check.required for check in new.checks):
        return True  # the old one asked for some pass, and the new one asks for none
    added = {check.name for check in new.checks} - {check.name for check in old.checks}
    return _substance(_less(new, added)) != _substance(old)


def equivalent_steps(starts: Sequence[Policy], new: Policy) -> Iterator[PolicyStep]:
    """The step from each start, and then what it was before some checks were added to both of its
    sides, or to its end. Those additions needed no approval, so they take none away.
    """
    distinct = {policy_digest(start): start for start in starts}.values()
    return islice(
        (
            (_less(old, added), _less(new, added))
            for size in range(len(new.checks) + 1)
            for old in distinct
            for added in combinations(_not_changed(old, new), size)
        ),
        STEPS_TRIED,
    )


def was_undone(step: PolicyStep, then: Policy, now: Policy) -> bool:
    """Whether some part of the step had been taken then, and is not in force now."""
    asked, taken, kept = (set(policy_differences(step[0], end)) for end in (step[1], then, now))
    return bool((asked & taken) - kept)


def _not_changed(old: Policy, new: Policy) -> list[str | None]:
    """The last first, since that is where checks are mostly added."""
    before, after = _substance(old)["checks"], _substance(new)["checks"]
    return [name for name in reversed(after) if before.get(name, after[name]) == after[name]]


def _less(policy: Policy, names: Collection[str | None]) -> Policy:
    return policy._replace(checks=tuple(c for c in policy.checks if c.name not in names))


def policy_differences(old: Policy, new: Policy) -> list[str]:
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
        lines += [f"{mark} signer {abbreviate_signer(line)}" for line in only_here]
    return lines


def _settings(policy: Policy) -> dict[str, Any]:
    substance = _substance(policy)
    tables = {f"checks.{name}": table for name, table in substance["checks"].items()}
    tables["gate"] = substance["gate"]
    return {f"{at}.{key}": value for at, table in tables.items() for key, value in table.items()}


def _substance(policy: Policy) -> dict[str, Any]:
    checks = {check.name: _set_in(check, "name", "timeout") for check in policy.checks}
    return {"checks": checks, "gate": _set_in(policy.gate), "signers": policy.signers}


def _set_in(table: Check | GateSettings, *but: str) -> dict[str, Any]:
    defaults = table._field_defaults
    return {k: v for k, v in table._asdict().items() if k not in but and v != defaults.get(k)}
