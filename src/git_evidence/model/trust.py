"""Whose records count."""

from collections.abc import Callable
from typing import NamedTuple

from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import GateSettings
from git_evidence.model.records import Record

UNSIGNED = "not signed, or altered since it was"


class SignatureStatus(NamedTuple):
    """What the signatures on a record show."""

    signers: tuple[tuple[str, ...], ...] = ()  # the names of each listed key that signed it
    strangers: tuple[str, ...] = ()  # the fingerprints of other keys that did
    broken: bool = False  # whether a signature does not fit the record

    @property
    def names(self) -> list[str]:
        return sorted({name for names in self.signers for name in names})

    def includes(self, people: tuple[str, ...]) -> bool:
        return not {n.casefold() for n in self.names}.isdisjoint(p.casefold() for p in people)


SignatureLookup = Callable[[Record], SignatureStatus]


def no_signatures(record: Record) -> SignatureStatus:
    return SignatureStatus()


class Trust(NamedTuple):
    gate: GateSettings = GateSettings()
    signature_of: SignatureLookup = no_signatures

    def objection(self, record: Record) -> str | None:
        """Why the record does not count, if it does not."""
        gate = self.gate
        if not gate.signers:
            return None
        seal = self.signature_of(record)
        if seal.signers:
            if record.kind == "run" or not gate.approvers or seal.includes(gate.approvers):
                return None
            return f"signed by {join_truncated(seal.names)}, and the approvers are {join_truncated(gate.approvers)}"
        if seal.strangers:
            return f"signed with a key that {gate.signers} does not allow: {join_truncated(seal.strangers)}"
        return "its signature does not fit it" if seal.broken else UNSIGNED

    def host_class(self, receipt: Record) -> str:
        claimed = receipt.text("host", "class")
        unproven = claimed == "ci" and self.gate.ci_signers and not self.is_from_ci(receipt)
        return "laptop" if unproven else claimed

    def is_from_ci(self, receipt: Record) -> bool:
        """By more than its own word."""
        return bool(self.gate.ci_signers) and self.signature_of(receipt).includes(self.gate.ci_signers)


TRUST_ANYONE = Trust()
