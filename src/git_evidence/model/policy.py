"""The policy as values: its checks, the gate's settings, and a check's definition."""

import json
import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError, closest_match
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.paths import as_glob
from git_evidence.model.phrases import format_command
from git_evidence.model.record_parts import HostClass
from git_evidence.model.records import Receipt

POLICY_FILE = ".evidence.toml"
#: The keys of a check that decide its outcome. A change to one makes its receipts stale.
SPEC_KEYS = (
    "run", "dir", "env", "junit", "min_tests", "outputs", "setup", "inputs", "keep", "needs",
)  # fmt: skip
NEEDED_KEY = "needed"  # in a spec: the specs of all that the check needs, by name
ARGUMENTS_KEY = "arguments"  # in a spec: what the user added, as in `run CHECK -- ARGUMENTS`
ARGUMENTS_MARK = " -- "  # between the name and those arguments, in a `Check.label`
FROM_ROOT_MARK = ":/"  # starts an entry of `keep` that is not relative to `dir`
BY_NAMES = "names"  # the `ratchet` that follows each test, where `true` compares their numbers
#: What starts an exclusion in `junit` and `outputs`: as in most tools, or as in a pathspec.
EXCLUSION_MARKS = ("!", ":!", ":^", ":(exclude)")
_CANONICAL_JSON = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
_last_definitions: "dict[str | None, tuple[Check, str]]" = {}  # by the check's name


class FilePatterns(NamedTuple):
    """A check's `junit` or its `outputs`: files, folders and globs, from the root."""

    included: Sequence[str] = ()
    excluded: Sequence[str] = ()  # these win over `included`, whatever their order


class Check(NamedTuple):
    """One `[checks.NAME]` table, a field for each key. An ad-hoc command has no name."""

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
    host_classes: tuple[HostClass, ...] = ()
    setup: str | tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    ratchet: bool | str = False  # or BY_NAMES
    keep: tuple[str, ...] = ()
    isolate: bool = False
    needs: tuple[str, ...] = ()
    each: tuple[str, ...] = ()  # makes the table a stanza, which stands for a check in each folder
    stanza: str | None = None  # no key: the name of the stanza that this check was made of
    #: No key: the tables of all that it needs, in the order in which they run. They lack this
    #: field themselves, which keeps a long chain small. To run or judge them, use `needed`.
    needed_tables: tuple["Check", ...] = ()
    arguments: tuple[str, ...] = ()  # no key: what the user added to `run`, for a narrower run

    @property
    def label(self) -> str | None:
        """The name that its receipts have. With arguments, no reader takes that for the check's."""
        suffix = ARGUMENTS_MARK + format_command(self.arguments) if self.arguments else ""
        return self.name and self.name + suffix

    def with_arguments(self, arguments: Sequence[str]) -> "Check":
        """Return the check for a narrower run, which has a definition of its own.

        The arguments may name a file outside `inputs`, and may select few of the tests.
        """
        if not arguments:
            return self
        min_tests = min(self.min_tests, 1)
        return self._replace(arguments=tuple(arguments), inputs=(), min_tests=min_tests)

    @property
    def needed(self) -> list["Check"]:
        """The checks that it needs, directly or not, each after those that it needs itself."""
        tables = {table.name: table for table in self.needed_tables}
        return [table.with_needs_from(tables) for table in self.needed_tables]

    def with_needs_from(self, tables: Mapping[str | None, "Check"]) -> "Check":
        """Return this check with its `needed_tables`. Its needs must exist, and have no cycle."""
        ordered: dict[str, Check] = {}

        def add_needs_of(check: Check) -> None:
            for name in check.needs:
                if name not in ordered:
                    add_needs_of(tables[name])
                    ordered[name] = tables[name]

        add_needs_of(self)
        return self._replace(needed_tables=tuple(ordered.values())) if ordered else self

    def is_named(self, name: str) -> bool:
        """Return whether this is its own name, or that of its stanza."""
        return name in (self.name, self.stanza)

    @property
    def runs_in_copy(self) -> bool:
        """Whether it never runs in the worktree: it is isolated, or needs a check that is."""
        return any(check.isolate for check in (self, *self.needed_tables))

    @property
    def has_setup(self) -> bool:
        """Whether its own `setup`, or that of a check that it needs, prepares a copy for it."""
        return any(check.setup for check in (self, *self.needed_tables))

    @property
    def is_narrowed(self) -> bool:
        """Whether its subject is less than the tree: it and all that it needs have `inputs`."""
        return bool(self.inputs) and all(table.inputs for table in self.needed_tables)

    @property
    def kept_patterns(self) -> list[str]:
        """Its own `keep`, as paths and globs from the root."""
        return [
            posixpath.normpath(entry.removeprefix(FROM_ROOT_MARK))
            if entry.startswith(FROM_ROOT_MARK)
            else posixpath.normpath(posixpath.join(as_glob(self.dir), entry))
            for entry in self.keep
        ]

    @property
    def spec(self) -> dict[str, Any]:
        """The SPEC_KEYS that are set. Defaults are left out, so a new key keeps old receipts."""
        needed = {table.name: table.spec for table in self.needed_tables}
        values = {key: getattr(self, key) for key in (*SPEC_KEYS, ARGUMENTS_KEY)}
        own = {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in values.items()
            if value != self._field_defaults.get(key)
        }
        return own | {NEEDED_KEY: needed} if needed else own

    @property
    def definition(self) -> str:
        """The hash of `spec`. It is cached, because `log` asks for it at every commit."""
        cached = _last_definitions.get(self.name)
        if cached is None or cached[0] is not self:
            cached = _last_definitions[self.name] = self, json_digest(self.spec)
        return cached[1]

    @property
    def program(self) -> str:
        return self.run.split()[0] if isinstance(self.run, str) else self.run[0]

    def among_inputs(self, paths: Sequence[str]) -> list[str]:
        """Return those of the paths, from the root, that its subject would hold."""
        from git_evidence.model.pathspec import parse_pathspec, selects  # spares the hook

        selections = [
            tuple(parse_pathspec(text, check.dir) for text in check.inputs)
            for check in (self, *self.needed_tables)
        ]
        return [path for path in paths if any(selects(s, os.fsencode(path)) for s in selections)]

    def without_inputs(self) -> "Check":
        """Return this check with the whole tree as its subject, and as that of all it needs."""
        tables = tuple(table._replace(inputs=()) for table in self.needed_tables)
        return self._replace(inputs=(), needed_tables=tables)

    def from_root(self, patterns: Sequence[str]) -> list[str]:
        """Rewrite paths or globs that start in `dir`, so that they start at the root."""
        escaped_dir = as_glob(self.dir)
        return [
            posixpath.normpath(posixpath.join(escaped_dir if "*" in p or "?" in p else self.dir, p))
            for p in patterns
        ]

    def file_patterns(self, entries: Sequence[str]) -> FilePatterns:
        """Split the entries of `junit` or `outputs` into inclusions and exclusions.

        With no inclusion there is nothing to exclude from, so `["!x"]` names the file `!x`.
        """
        included = [entry for entry in entries if not entry.startswith(EXCLUSION_MARKS)]
        if not included:
            return FilePatterns(self.from_root(entries))
        excluded = [without_exclusion_mark(entry) for entry in entries if entry not in included]
        return FilePatterns(self.from_root(included), self.from_root(excluded))

    @property
    def product_patterns(self) -> list[FilePatterns]:
        """The patterns of the files that it writes: those of its reports, and of its outputs."""
        return [self.file_patterns(self.junit), self.file_patterns(self.outputs)]

    @property
    def products(self) -> list[str]:
        """The places where it may write reports and outputs, without regard to exclusions."""
        return [pattern for patterns in self.product_patterns for pattern in patterns.included]


class GateSettings(NamedTuple):
    """The `[gate]` table, a field for each key."""

    refs: tuple[str, ...] = ("refs/heads/*", "refs/tags/*")
    skip: tuple[str, ...] = ()
    commits: Literal["tip", "all"] = "tip"
    mode: Literal["refuse", "warn"] = "refuse"
    flaky: Literal["warn", "refuse"] = "warn"
    signers: str | None = None  # the path of an allowed-signers file
    approvers: tuple[str, ...] = ()
    ci_signers: tuple[str, ...] = ()

    def covers(self, *names: str) -> bool:
        """Return whether a push to the ref that goes by these names is judged."""
        gated = any(fnmatchcase(name, pattern) for name in names for pattern in self.refs)
        return gated and not any(fnmatchcase(name, p) for name in names for p in self.skip)


class Policy(NamedTuple):
    """A parsed `.evidence.toml`. With no checks, or no file, ad-hoc commands decide."""

    checks: tuple[Check, ...] = ()
    gate: GateSettings = GateSettings()
    signers: tuple[str, ...] = ()  # the lines of the file that the gate names
    written: tuple[Check, ...] = ()  # the file's tables, if `checks` were made of its stanzas
    #: Set only to compare it with an older policy: that one's checks whose folders have left
    #: their stanza, although their files are still in the tree.
    escaped: tuple[str, ...] = ()

    @property
    def tables(self) -> tuple[Check, ...]:
        """The file's tables, with a stanza in place of its checks."""
        return self.written or self.checks

    def with_gate_of(self, other: "Policy | None") -> "Policy":
        """Return these checks with the other policy's gate and signers, if there is another."""
        return self._replace(gate=other.gate, signers=other.signers) if other else self

    @property
    def product_patterns(self) -> list[FilePatterns]:
        return [patterns for check in self.checks for patterns in check.product_patterns]

    def check_named(self, name: str) -> Check:
        """Return the one check with this name. A stanza's name will do if it has only one."""
        first, *others = self.checks_named([name], Hint(evidence("init")))
        if others:
            problem = f"'{name}' stands for {len(others) + 1} checks, and only one will do here"
            raise EvidenceError(problem, Hint(advice=f"name one, such as '{first.name}'"))
        return first

    def checks_named(self, names: Sequence[str], hint_if_empty: Hint | None = None) -> list[Check]:
        """Return the checks with these names or of these stanzas, or raise and suggest a name."""
        if names and not self.checks:
            raise EvidenceError(
                f"there is no check '{names[0]}': no {POLICY_FILE} in this commit names a check",
                hint_if_empty,
            )
        by_name = checks_by_name(self.checks)
        for name in names:
            if name not in by_name:
                tables = ", ".join(str(table.name) for table in self.tables)
                raise EvidenceError(
                    f"{POLICY_FILE} has no check '{name}'; it has {tables}",
                    Hint(advice=f"did you mean '{closest_match(name, by_name)}'?"),
                )
        return list({check.name: check for name in names for check in by_name[name]}.values())


def checks_by_name(checks: Iterable[Check]) -> dict[str, list[Check]]:
    """Return what each name stands for: one check, or all those of a stanza."""
    by_name: dict[str, list[Check]] = {}
    for check in checks:
        for name in filter(None, (check.stanza, check.name)):
            by_name.setdefault(name, []).append(check)
    return by_name


def json_digest(value: object) -> str:
    return sha256_of(_CANONICAL_JSON.encode(value).encode("ascii"))


def has_intact_spec(receipt: Receipt) -> bool:
    """Return whether the receipt's spec matches its definition. Redaction breaks the match."""
    return json_digest(receipt.spec.json) == receipt.definition


def product_problem(directory: str, pattern: str) -> str | None:
    """Return why the pattern cannot name a report or an output, or None if it can."""
    path = posixpath.normpath(posixpath.join(directory, pattern))
    parts = path.split("/")
    if not pattern.strip() or path in (".", directory) or set(parts) <= {"*", "**", ""}:
        return "names no file in particular, and would hide new files from the snapshot"
    if any("**" in part and part != "**" for part in without_exclusion_mark(pattern).split("/")):
        return "uses ** as part of a name; it must stand alone, as in reports/**/*.xml"
    if parts[0] == ".git":
        return "lies in .git"
    return None


def keep_problem(check: Check, entry: str) -> str | None:
    """Return why the entry of `keep` cannot name folders to keep, or None if it can."""
    (path,) = check._replace(keep=(entry,)).kept_patterns
    parts = path.split("/")
    if entry.startswith(("!", ":")) and not entry.startswith(FROM_ROOT_MARK):
        return f"has an exclusion or a magic word; only {FROM_ROOT_MARK} may start an entry"
    is_all_of_dir = posixpath.normpath(entry).strip("*/") == ""
    if not entry.strip() or path in (".", check.dir) or set(parts) <= {"*", "**"} or is_all_of_dir:
        return "names no folder in particular, and would keep all that a run leaves behind"
    if any("**" in part and part != "**" for part in parts):
        return "uses ** as part of a name; it must stand alone, as in **/node_modules"
    if ".git" in map(str.lower, parts):
        return "lies in .git"
    return None


def without_exclusion_mark(entry: str) -> str:
    return entry.removeprefix(next(filter(entry.startswith, EXCLUSION_MARKS), ""))
