"""Checks, the gate's settings, and what makes two checks the same."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, NamedTuple

from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError, closest_match
from git_evidence.model.records import Record

if TYPE_CHECKING:
    from git_evidence.model.pathspec import Pathspec

POLICY_FILE = ".evidence.toml"
SPEC_KEYS = ("run", "dir", "env", "junit", "min_tests", "outputs", "setup", "inputs")
_SORTED = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
_DEFINITIONS: "dict[str | None, tuple[Check, str]]" = {}


class Check(NamedTuple):
    """A command and what it must produce. An ad-hoc command has no name."""

    name: str | None
    run: str | tuple[str, ...]
    dir: str = "."
    env: Mapping[str, str] = {}
    junit: tuple[str, ...] = ()
    min_tests: int = 1
    outputs: tuple[str, ...] = ()
    timeout: float | None = None
    required: bool = True
    witnesses: int = 1
    host_classes: tuple[str, ...] = ()
    setup: str | tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    ratchet: bool = False

    @property
    def spec(self) -> dict[str, Any]:
        """All that decides the outcome. Defaults are left out, so a new key stales nothing."""
        values = {key: getattr(self, key) for key in SPEC_KEYS}
        return {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in values.items()
            if value != self._field_defaults.get(key)
        }

    @property
    def definition(self) -> str:
        """A history asks for it at each commit, so the last one of each name is kept."""
        if not (known := _DEFINITIONS.get(self.name)) or known[0] is not self:
            known = _DEFINITIONS[self.name] = self, json_digest(self.spec)
        return known[1]

    @property
    def program(self) -> str:
        return self.run.split()[0] if isinstance(self.run, str) else self.run[0]

    @property
    def pathspecs(self) -> "tuple[Pathspec, ...]":
        from git_evidence.model.pathspec import parse_pathspec

        return tuple(parse_pathspec(text, self.dir) for text in self.inputs)

    def from_root(self, patterns: Sequence[str]) -> list[str]:
        """Paths that are relative to `dir`, as seen from the repository's root."""
        in_a_glob = re.sub(r"[*?[]", r"[\g<0>]", self.dir)
        return [
            posixpath.normpath(posixpath.join(in_a_glob if "*" in p or "?" in p else self.dir, p))
            for p in patterns
        ]

    @property
    def products(self) -> list[str]:
        """The patterns of the reports and outputs, from the root."""
        return self.from_root(self.junit + self.outputs)


class GateSettings(NamedTuple):
    refs: tuple[str, ...] = ("refs/heads/*", "refs/tags/*")
    skip: tuple[str, ...] = ()
    commits: str = "tip"
    mode: str = "refuse"
    flaky: str = "warn"
    signers: str | None = None  # the path of an allowed-signers file
    approvers: tuple[str, ...] = ()
    ci_signers: tuple[str, ...] = ()

    def covers(self, ref: str) -> bool:
        gated = any(fnmatchcase(ref, pattern) for pattern in self.refs)
        return gated and not any(fnmatchcase(ref, pattern) for pattern in self.skip)


class Policy(NamedTuple):
    """With no checks, as when there is no file, ad-hoc commands decide."""

    checks: tuple[Check, ...] = ()
    gate: GateSettings = GateSettings()
    signers: tuple[str, ...] = ()  # the lines of the file that the gate names

    def with_gate_of(self, other: "Policy | None") -> "Policy":
        """These checks, with the other's gate and signers."""
        return self._replace(gate=other.gate, signers=other.signers) if other else self

    @property
    def products(self) -> list[str]:
        return [pattern for check in self.checks for pattern in check.products]

    def one(self, name: str) -> Check:
        return self.named([name], "git evidence init")[0]

    def named(self, names: Sequence[str], if_it_has_none: str | None = None) -> list[Check]:
        """`if_it_has_none` is the hint for a policy without checks."""
        if names and not self.checks:
            raise EvidenceError(
                f"there is no check '{names[0]}': no {POLICY_FILE} in this commit names a check",
                if_it_has_none,
            )
        by_name = {check.name: check for check in self.checks if check.name}
        for name in names:
            if name not in by_name:
                raise EvidenceError(
                    f"{POLICY_FILE} has no check '{name}'; it has {', '.join(by_name)}",
                    f"did you mean '{closest_match(name, by_name)}'?",
                )
        return [by_name[name] for name in dict.fromkeys(names)]


def json_digest(value: object) -> str:
    return sha256_of(_SORTED.encode(value).encode("ascii"))


def has_intact_spec(receipt: Record) -> bool:
    """Not once a secret or a path was taken out of it, or it was altered."""
    return json_digest(receipt.get("spec")) == receipt.definition


def product_problem(directory: str, pattern: str) -> str | None:
    """Why `pattern` cannot name a report or an output, if it cannot."""
    path = posixpath.normpath(posixpath.join(directory, pattern))
    parts = path.split("/")
    if not pattern.strip() or path in (".", directory) or set(parts) <= {"*", "**", ""}:
        return "names no file in particular, and would hide new files from the snapshot"
    if any("**" in part and part != "**" for part in parts):
        return "uses ** as part of a name; it must stand alone, as in reports/**/*.xml"
    if parts[0] == ".git":
        return "lies in .git"
    return None
