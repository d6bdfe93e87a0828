"""Groups the checks of a large policy, so that output and hints need not name each one."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from git_evidence.model.phrases import MANY_CHECKS
from git_evidence.model.policy import Policy
from git_evidence.model.verdict import PASSING, CheckVerdict

FEW_CHECKS = 5  # up to this many are still named one by one
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def has_many_checks(policy: Policy) -> bool:
    return len(policy.checks) > MANY_CHECKS


def stanzas_by_check(policy: Policy) -> dict[str | None, str]:
    """Return the stanza's name for each check that was made of one."""
    return {check.name: check.stanza for check in policy.checks if check.stanza}


def folder_or_name(name: str | None, stanza: str | None) -> str:
    """Return what tells a check from the others of its stanza, if it has one."""
    return str(name).removeprefix(f"{stanza}:") if stanza else str(name)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Return the items by their keys, both in their first order."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def names_to_run(policy: Policy, names: Iterable[str | None]) -> list[str]:
    """Return a few arguments with which `run` runs these checks, and perhaps others.

    That costs little, since `run` skips a check that passes. No argument means all that are
    required.
    """
    wanted = list(filter(None, names))
    if not has_many_checks(policy) or len(wanted) <= FEW_CHECKS:
        return wanted
    stanzas = stanzas_by_check(policy)
    tables = list(dict.fromkeys(stanzas.get(name, name) for name in wanted))
    required = {check.name for check in policy.checks if check.required}
    is_all = required <= set(wanted) or len(tables) > FEW_CHECKS
    return [] if is_all and required.issuperset(wanted) else tables


def names_to_waive(
    policy: Policy, checks: Sequence[CheckVerdict], names: Iterable[str | None]
) -> list[str]:
    """Return a few arguments with which `waive` waives none but these checks.

    A stanza's name stands for those of its checks that lack a pass, so it is used only if all of
    those are meant. If names are still too many, the later ones are left for the next hint.
    """
    wanted = list(filter(None, names))
    if not has_many_checks(policy):
        return wanted
    stanzas, meant = stanzas_by_check(policy), set(wanted)
    counts = Counter(stanzas.get(name) for name in wanted)
    partly = {stanzas.get(c.name) for c in checks if lacks_pass(c) and c.name not in meant}
    whole = {stanza for stanza in counts if counts[stanza] > FEW_CHECKS} - partly - {None}
    short = dict.fromkeys(stanzas[name] if stanzas.get(name) in whole else name for name in wanted)
    return list(short)[:FEW_CHECKS]


def lacks_pass(check: CheckVerdict) -> bool:
    """Return whether the check refuses some push, or would if it were required."""
    has_no_pass = not check.required and check.state not in PASSING
    return check.refuses or has_no_pass or bool(check.missing_witnesses)
