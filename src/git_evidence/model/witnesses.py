"""Whether enough hosts or people, of the right kinds, saw a check pass."""

from collections.abc import Sequence

from git_evidence.model.policy import Check
from git_evidence.model.records import Record
from git_evidence.model.trust import Trust


def shortfall(check: Check, trust: Trust, passes: Sequence[Record]) -> tuple[str, ...]:
    """What `witnesses` and `host_classes` still ask for."""
    wanted = []
    if check.witnesses > 1:
        who = "signers" if trust.gate.signers else "hosts"
        found = _signers(trust, passes) if trust.gate.signers else _hosts(passes)
        if found < check.witnesses:
            wanted.append(f"passes from {check.witnesses} distinct {who} (it has {found})")
    for host_class in check.host_classes:
        if not any(trust.host_class(receipt) == host_class for receipt in passes):
            proof = trust.gate.ci_signers if host_class == "ci" else ()
            signed = f", signed by {' or '.join(proof)}" if proof else ""
            wanted.append(f"a pass from host class {host_class}{signed}")
    return tuple(wanted)


def _signers(trust: Trust, passes: Sequence[Record]) -> int:
    """Keys that share a name belong to one signer."""
    people: list[set[str]] = []
    for key in (names for receipt in passes for names in trust.seal(receipt).signers):
        names = {name.casefold() for name in key}
        same = [person for person in people if person & names]
        people = [person for person in people if person not in same] + [names.union(*same)]
    return len(people)


def _hosts(passes: Sequence[Record]) -> int:
    """A host that hides its name is named by its id, and is still the host that showed both."""
    hosts = {(receipt.text("host", "name"), receipt.text("host", "id")) for receipt in passes}
    aliases = {alias for name, alias in hosts if alias != name}
    return len({name for name, _ in hosts if name} - aliases)
