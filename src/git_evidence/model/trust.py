"""Decides whose records count, from the policy's signers and the records' signatures."""

from collections.abc import Callable
from typing import NamedTuple

from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import GateSettings
from git_evidence.model.record_parts import HostClass
from git_evidence.model.records import Receipt, Record

UNSIGNED = "not signed, or altered since it was"


class SignatureStatus(NamedTuple):
    """What the signatures on one record show."""

    signers: tuple[tuple[str, ...], ...] = ()  # the names of each listed key that signed it
    unlisted_keys: tuple[str, ...] = ()  # the fingerprints of unlisted keys that signed it
    broken: bool = False  # whether some signature does not match the record

    @property
    def names(self) -> list[str]:
        return sorted({name for names in self.signers for name in names})

    def includes(self, people: tuple[str, ...]) -> bool:
        """Return whether any of these people signed, ignoring letter case."""
        return not {n.casefold() for n in self.names}.isdisjoint(p.casefold() for p in people)


SignatureLookup = Callable[[Record], SignatureStatus]


def no_signatures(record: Record) -> SignatureStatus:
    return SignatureStatus()


class Trust(NamedTuple):
    """The gate's settings, with a way to look up who signed a record."""

    gate: GateSettings = GateSettings()
    signature_of: SignatureLookup = no_signatures

    def objection(self, record: Record) -> str | None:
        """Return why the record does not count, or None if it counts.

        Any listed signer can sign a receipt. Waivers and approvals need an approver's signature,
        if the policy names approvers.
        """
        gate = self.gate
        if not gate.signers:
            return None
        status = self.signature_of(record)
        if status.signers:
            if isinstance(record, Receipt) or not gate.approvers or status.includes(gate.approvers):
                return None
            names, approvers = join_truncated(status.names), join_truncated(gate.approvers)
            return f"signed by {names}, and the approvers are {approvers}"
        if status.unlisted_keys:
            keys = join_truncated(status.unlisted_keys)
            return f"signed with a key that {gate.signers} does not allow: {keys}"
        return "its signature does not fit it" if status.broken else UNSIGNED

    def host_class(self, receipt: Receipt) -> HostClass:
        """Return the class that a receipt counts as: `ci` may need a signature by CI's key."""
        claimed = receipt.host.host_class
        if claimed == HostClass.CI and self.gate.ci_signers and not self.is_from_ci(receipt):
            return HostClass.LAPTOP
        return claimed

    def is_from_ci(self, receipt: Receipt) -> bool:
        """Return whether one of the policy's `ci_signers` signed the receipt."""
        ci_signers = self.gate.ci_signers
        return bool(ci_signers) and self.signature_of(receipt).includes(ci_signers)


TRUST_ANYONE = Trust()
