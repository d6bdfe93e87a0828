"""How two policies differ, and whether the change needs an approval."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, islice
from typing import Any, NamedTuple

from git_evidence.model.policy import Check, GateSettings, Policy, json_digest

MAX_EQUIVALENT_STEPS = 256  # their number grows exponentially with the number of checks


class PolicyStep(NamedTuple):
    """A move from one policy to another: what an approval names."""

    old: Policy
    new: Policy


def policy_digest(policy: Policy) -> str:
    """Hash the policy and its signers. Timeouts, formatting and defaults do not affect it."""
    return json_digest(_significant_settings(policy))


def needs_approval(old: Policy, new: Policy) -> bool:
    """Return whether the new policy differs in more than added checks and timeouts.

    A stanza may also gain folders, and lose those that were deleted.
    """
    if old == new:
        return False
    if new.checks and not old.checks and not any(check.required for check in new.checks):
        return True  # the old policy asked for some ad-hoc pass, and the new one asks for nothing
    before = {table.name: table for table in old.tables}
    kept = tuple(
        table._replace(each=earlier.each) if _only_widens(earlier.each, table.each) else table
        for table in new.tables
        if (earlier := before.get(table.name))
    )
    compared = new._replace(checks=kept, written=())
    return _significant_settings(compared) != _significant_settings(old)


def _only_widens(old: Sequence[str], new: Sequence[str]) -> bool:
    """Return whether an `each` has gained no exclusion, and lost no glob.

    It may have lost a plain folder's name: `Policy.escaped` tells whether that was deleted.
    """
    has_new_exclusion = any(pattern.startswith("!") for pattern in set(new) - set(old))
    lost = (pattern for pattern in set(old) - set(new) if not pattern.startswith("!"))
    return bool(old and new) and not has_new_exclusion and not set("*?[") & set("".join(lost))


def equivalent_steps(starts: Sequence[Policy], new: Policy) -> Iterator[PolicyStep]:
    """Yield the steps whose approval also approves a move from one of `starts` to `new`.

    The exact steps come first. The others leave out checks that are new or unchanged: adding a
    check needs no approval, so it must not cancel an approval that was given before.
    """
    distinct = {policy_digest(start): start for start in starts}.values()
    steps = (
        PolicyStep(_without_checks(old, names), _without_checks(new, names))
        for size in range(len(new.tables) + 1)
        for old in distinct
        for names in combinations(_new_or_unchanged_checks(old, new), size)
    )
    return islice(steps, MAX_EQUIVALENT_STEPS)


def was_undone(step: PolicyStep, then: Policy, now: Policy) -> bool:
    """Return whether some part of the step was in force in `then`, and is not in `now`."""
    asked, taken, kept = (set(policy_differences(step.old, end)) for end in (step.new, then, now))
    return bool((asked & taken) - kept)


def policy_differences(old: Policy, new: Policy) -> list[str]:
    """List all that an approval of this change covers, as the `-` and `+` lines of a diff."""
    before, after = _settings_by_dotted_key(old), _settings_by_dotted_key(new)
    lines = []
    for key in dict.fromkeys([*before, *after]):
        if before.get(key) != after.get(key):
            for sign, side in (("-", before), ("+", after)):
                if key in side:
                    lines.append(f"{sign} {key} = {json.dumps(side[key], ensure_ascii=False)}")
    lines += [f"- check {name}, whose files are still in the tree" for name in new.escaped]
    for sign, policy, other in (("-", old, new), ("+", new, old)):
        only_here = sorted(set(policy.signers) - set(other.signers))
        lines += [f"{sign} signer {abbreviate_signer(line)}" for line in only_here]
    return lines


def _new_or_unchanged_checks(old: Policy, new: Policy) -> list[str | None]:
    """Name the checks that were added or left alone, last first: most are added at the end."""
    before, after = _significant_settings(old)["checks"], _significant_settings(new)["checks"]
    return [name for name in reversed(after) if before.get(name, after[name]) == after[name]]


def _without_checks(policy: Policy, names: Collection[str | None]) -> Policy:
    tables = tuple(table for table in policy.tables if table.name not in names)
    return policy._replace(checks=tables, written=())


def _settings_by_dotted_key(policy: Policy) -> dict[str, Any]:
    settings = _significant_settings(policy)
    tables = {f"checks.{name}": table for name, table in settings["checks"].items()}
    tables["gate"] = settings["gate"]
    return {f"{at}.{key}": value for at, table in tables.items() for key, value in table.items()}


def _significant_settings(policy: Policy) -> dict[str, Any]:
    """Return all that an approval covers. Stored approvals name its hash, so its shape is fixed."""
    ignored = "name", "timeout", "needed_tables"
    checks = {check.name: _non_defaults(check, *ignored) for check in policy.tables}
    settings = {"checks": checks, "gate": _non_defaults(policy.gate), "signers": policy.signers}
    return settings | {"escaped": policy.escaped} if policy.escaped else settings


def _non_defaults(table: Check | GateSettings, *ignored: str) -> dict[str, Any]:
    defaults = table._field_defaults
    return {k: v for k, v in table._asdict().items() if k not in ignored and v != defaults.get(k)}


def abbreviate_signer(line: str) -> str:
    """Shorten a line's key to its end, because keys of one type all start alike."""
    start, _, key = line.replace('"', "", 2).rpartition(" ")
    return f"{start} ...{key[-16:]}"
