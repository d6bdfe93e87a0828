"""A class for each kind of record. A record is one line of JSON in a note.

A record keeps the line that it was read from, so its id and its signatures stay valid, and so
do fields that this release does not know. `Record.problem` is the one validator: a line that
fails it is not read, and a constructor whose result fails it raises. It demands only the fields
that decide a verdict, so that a failure still stands if some other field is damaged.
"""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError
from git_evidence.model.fields import JsonObject, field, map_strings
from git_evidence.model.hints import Hint
from git_evidence.model.record_parts import (
    Artifact,
    Claim,
    Environment,
    FileHash,
    Host,
    HostClass,
    ImportSource,
    ModelChannel,
    Provenance,
    Reads,
    ReportCounts,
    Result,
    Spec,
    TrialStage,
    TrialState,
    UnresolvedFailure,
)

VERSION = 1
MAX_RECORD_BYTES = 32 << 20  # for a new record; a stored one is read if its note is
MAX_DEPTH = 64  # of nested lists and objects, well within any Python's recursion limit
MAX_RECORDED_PATHS = 20  # in each of a record's lists of paths
SHORT_ID_LENGTH = 8
UNSET = "UNSET"  # in place of an id or a hash that is not known

# How the `reason` of an unfinished run may start. Stored receipts have these words, so they stay.
SETUP_FAILED = "setup failed"
NOT_STARTED = "could not start"
COMMAND_NOT_FOUND = f"{NOT_STARTED}: command not found"
TIMED_OUT = "timed out"  # likewise for a failure

RESULTS = tuple(Result)
HOST_CLASSES = tuple(member.value for member in HostClass)
MODEL_CHANNELS = tuple(member.value for member in ModelChannel)


class RecordTooLarge(EvidenceError):
    """A record was not made, because it is over MAX_RECORD_BYTES."""


class InvalidRecord(ValueError):
    """A constructor was given fields that no reader would accept."""


class Record(JsonObject):
    """The fields that every kind has. A kind that this release does not know is a plain Record."""

    KIND = ""

    kind: str = ""  # the constructor fills in this and the nonce
    nonce: str = ""  # random, so that two equal runs are two lines
    subject: str = ""  # the id of the tree that it is about
    commit: str | None = None  # HEAD at the time
    at: str = ""
    artifact_list: Sequence[Artifact] = field(key="artifacts", default=())

    def __init__(self, **values: object) -> None:
        super().__init__(**values)
        self._encode({"v": VERSION, "kind": self.KIND, "nonce": os.urandom(8).hex(), **self.json})

    def _encode(self, document: dict[str, Any]) -> None:
        self.json = document
        self.line = json.dumps(document, separators=(",", ":")).encode("ascii")
        if len(self.line) > MAX_RECORD_BYTES:
            largest = max(document, key=lambda key: len(json.dumps(document[key])))
            fix = "declare an archive of them" if largest == "outputs" else f"shorten its {largest}"
            size = f"larger than {MAX_RECORD_BYTES >> 20} MiB"
            raise RecordTooLarge(
                f"the record would be {size}, mostly by its {largest}", Hint(advice=fix)
            )
        if problem := self.problem():
            raise InvalidRecord(f"this {self.KIND or 'record'} {problem}")

    def problem(self) -> str | None:
        """Return why this is not a valid record of its kind, or None if it is."""
        return None if self.kind else "has no kind"

    def with_strings_changed(self, change: Callable[[str], str]) -> Self:
        """Return a new record, with another id, in which each string has been changed."""
        changed = self.from_json({})
        changed._encode(map_strings(change, self.json))
        return changed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and other.line == self.line

    def __hash__(self) -> int:
        return hash(self.line)

    @cached_property
    def id(self) -> str:
        return sha256_of(self.line)

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID_LENGTH]

    @property
    def time(self) -> str:
        """When it was made. This orders what people see, and never decides a verdict."""
        return self.at

    @property
    def tree(self) -> str | None:
        """The id of the whole tree that it was made on, if it names a valid one."""
        return self.subject if is_object_id(self.subject) else None

    @property
    def note_keys(self) -> list[str]:
        """The ids whose notes hold this record. A key that is no object id is not used."""
        return [self.subject, self.commit or ""]

    @cached_property
    def artifacts(self) -> dict[str, Artifact]:
        """Its artifacts, by name."""
        return {item.name: item for item in self.artifact_list if item.name and item.sha256}

    @property
    def artifact_hashes(self) -> set[str]:
        return {artifact.sha256 for artifact in self.artifacts.values()}

    @property
    def signs(self) -> str | None:
        """The id of the record that this is a signature on, or None if it is no signature."""
        return None


class CheckRecord(Record):
    """A receipt or a waiver: evidence about one check on one subject."""

    check: str | None  # None for an ad-hoc command, or for a waiver where there is no policy
    definition: str | None  # see `Check.definition`
    reason: str | None = None  # why the run did not pass, or why the check is waived

    def problem(self) -> str | None:
        if self.json.get("check", "") != self.check:
            return "has a check that is neither a name nor null"
        return None if self.subject else "has no subject"


class Receipt(CheckRecord):
    """What ran, where, on which tree, and how it ended."""

    KIND = "run"

    # What ran.
    definition: str
    spec: Spec = field(default=None)
    command: Sequence[str] = ()
    cwd: str = ""
    timeout: float | None = field(default=None, omit_default=True)
    replays: str | None = field(default=None, omit_default=True)  # the id of a receipt
    model_channel: ModelChannel = ModelChannel.NONE
    provenance: Provenance | None = field(default=None, omit_default=True)
    imported: Mapping[str, Any] = field(default={}, omit_default=True)  # see `imported_from`

    # Where.
    host: Host
    environment: Environment = field(default=None)
    fingerprint: str | None = field(default=None, omit_default=True)  # of its tools and packages
    clean_copy: bool = False
    kept_folders: Sequence[str] = field(default=(), omit_default=True)  # from earlier runs
    editable: Sequence[str] = field(default=(), omit_default=True)  # worktree paths a copy used

    # On which tree. The `tree` property checks the id.
    recorded_tree: str | None = field(key="tree", default=None)
    dirty: bool = False  # whether the tree differs from that of `commit`
    dirty_count: int = 0
    dirty_paths: Sequence[str] = ()
    dirty_status: Sequence[str] = field(default=(), omit_default=True)
    hidden_paths: Sequence[str] = ()  # edits that assume-unchanged or skip-worktree hid from git
    secret_paths: Sequence[str] = field(default=(), omit_default=True)
    not_checked_out: int = 0
    made_up_tree: bool = field(default=False, omit_default=True)  # by freeze, try or prove
    reads: Reads | None = field(default=None, omit_default=True)  # only with `inputs`

    # How it ended.
    result: Result
    exit_code: int | None = None
    started_at: str = ""
    finished_at: str | None = None
    seconds: float | None = None
    stdout_sha256: str | None = None
    stderr_sha256: str | None = None
    tests: ReportCounts | None = None
    outcomes: str | None = field(default=None, omit_default=True)  # an artifact: a line per test
    changed_paths: Sequence[str] = ()
    void_failure: str | None = field(default=None, omit_default=True)  # how a void run failed
    created_paths: Sequence[str] = ()
    output_list: Sequence[FileHash] = field(key="outputs", default=())
    supersedes: Sequence[str] = ()  # the ids of the failures that this pass replaces
    unresolved: Sequence[UnresolvedFailure] = field(default=(), omit_default=True)  # and the others
    #: The ids of earlier runs that ended the other way, where the pass counts for the failed tree.
    contradicts: Sequence[str] = field(default=(), omit_default=True)
    is_set_aside: bool = field(key="aside", default=False, omit_default=True)

    def problem(self) -> str | None:
        if self.result not in RESULTS:
            return f"has the unknown result '{self.result}'"
        if self.result == Result.PASS and self.json.get("exit_code") != 0:
            return "is a pass whose exit code is not 0"
        return super().problem() if self.definition else "has no definition"

    @property
    def time(self) -> str:
        return self.started_at or self.at

    @property
    def tree(self) -> str | None:
        """The whole tree that it ran on, or None for an imported file that names none."""
        named = self.recorded_tree or self.subject
        return named if is_object_id(named) else None

    @property
    def artifact_hashes(self) -> set[str]:
        return super().artifact_hashes.union(filter(None, [self.outcomes]))

    @cached_property
    def outputs(self) -> dict[str, str]:
        """The SHA-256 of each output, by its path from the root."""
        return {file.path: file.sha256 for file in self.output_list if file.sha256}

    @property
    def imported_from(self) -> ImportSource | None:
        """The kind of file whose fields are in `imported`, or None if git-evidence made the run."""
        if "patch_sha256" in self.imported:
            return ImportSource.BUNDLE
        if "suggestion" in self.imported:
            return ImportSource.LEDGER_ENTRY
        return ImportSource.RECEIPT if self.imported else None

    @property
    def is_finished(self) -> bool:
        return self.result in (Result.PASS, Result.FAIL)

    @property
    def setup_failed(self) -> bool:
        return (self.reason or "").startswith(SETUP_FAILED)

    @property
    def never_started(self) -> bool:
        return (self.reason or "").startswith(NOT_STARTED)

    @property
    def lacked_command(self) -> bool:
        return (self.reason or "").startswith(COMMAND_NOT_FOUND)

    @property
    def timed_out(self) -> bool:
        return (self.void_failure or self.reason or "").startswith(TIMED_OUT)

    @property
    def has_failed(self) -> bool:
        """Whether it is a failure, or would be one if the tree had not changed during the run."""
        return self.result == Result.FAIL or (
            self.result == Result.VOID and bool(self.void_failure)
        )

    @property
    def is_experiment(self) -> bool:
        """Whether `freeze`, `try` or `prove` ran it, and it says nothing about the user's tree."""
        return self.is_set_aside or self.made_up_tree

    @property
    def ran_isolated(self) -> bool:
        """Whether it ran in a clean copy that is not known to have used the worktree's files."""
        return self.clean_copy and not self.editable


class Waiver(CheckRecord):
    """Someone's decision to admit a subject although a check has no pass on it."""

    KIND = "waiver"

    author: str
    # Only for a check with `inputs`: the whole tree, and the ids of the failures that stood on it.
    waived_tree: str | None = field(key="tree", default=None, omit_default=True)
    failures: Sequence[str] = field(default=(), omit_default=True)

    def problem(self) -> str | None:
        return super().problem() if (self.reason or "").strip() else "has no reason"


class Signature(Record):
    """An SSH signature over another record's line.

    Its `subject` repeats that record's, so that the two are published together.
    """

    KIND = "signature"

    record: str  # the id of the signed record
    signature: str

    @property
    def signs(self) -> str:
        return self.record


class Approval(Record):
    """Someone's consent to one change of the policy."""

    KIND = "approval"

    old_digest: str = field(key="from")  # see `policy_digest`
    new_digest: str = field(key="to")
    after: str  # the default branch's tip at the time
    author: str

    def problem(self) -> str | None:
        return None if self.old_digest and self.new_digest else "lacks a policy's digest"

    @property
    def note_keys(self) -> list[str]:
        commit = self.commit or ""
        return [approval_key(self.new_digest, commit), commit]


class Reply(Record):
    """A model's reply, as `stamp` stored it, with what it claims."""

    KIND = "reply"

    label: str | None
    sha256: str
    chars: int
    claims: Sequence[Claim]
    model_channel: ModelChannel | None = field(default=None, omit_default=True)
    provenance: Provenance | None = field(default=None, omit_default=True)
    head_move: str | None = field(default=None, omit_default=True)  # see `HeadMove.id`
    #: The subject with the reply's patch applied. Under this key, it is published with that tree.
    patched_tree: str | None = field(key="tree", default=None, omit_default=True)

    @property
    def note_keys(self) -> list[str]:
        return [*super().note_keys, self.patched_tree or ""]


class Freeze(Record):
    """The files and the command that a patch is asked for. Its artifact has the whole set."""

    KIND = "freeze"

    check: str | None
    command: Sequence[str]
    tree_sha256: str
    whole: bool  # whether the whole snapshot was frozen
    file_count: int
    files: Sequence[FileHash]  # the first few
    new: Sequence[str]  # the first few files that a patch may create
    exit_code: int | None  # before any patch
    receipt: str | None  # the id of that run


class Trial(Record):
    """How `try` ended for one patch."""

    KIND = "trial"

    state: TrialState
    stage: TrialStage | None
    reason: str | None
    check: str | None
    freeze: str | None  # the id of the record
    tree_sha256: str | None
    patch_sha256: str
    patched_tree: str | None
    paths: Sequence[str]
    original_exit_code: int | None
    exit_code: int | None
    runs: Sequence[str]  # the ids of its receipts
    applied: bool


class Outcomes(Record):
    """The artifact that a receipt's `outcomes` names, in a form that travels with the notes."""

    KIND = "outcomes"

    text: str


RECORD_CLASSES: dict[str, type[Record]] = {
    cls.KIND: cls for cls in (Receipt, Waiver, Signature, Approval, Reply, Freeze, Trial, Outcomes)
}


def parse_record(line: bytes) -> Record | None:
    """Return the record on this line, as an instance of its kind's class, or None if invalid."""
    try:
        document = _DECODER.decode(line.decode().removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(document, dict) or document.get("v") != VERSION:
        return None
    if line.count(b"[") + line.count(b"{") > MAX_DEPTH and nests_too_deep(document):
        if document.get("result") != Result.FAIL:
            return None
        # A failure still stands, without the fields that are too deep.
        document = {key: value for key, value in document.items() if not nests_too_deep([value])}
    kind = document.get("kind")
    cls = RECORD_CLASSES.get(kind, Record) if isinstance(kind, str) else Record
    record = cls.from_json(document)
    record.line = line
    return None if record.problem() else record


def nests_too_deep(value: object) -> bool:
    """Return whether a JSON value has more than MAX_DEPTH levels of lists and objects."""
    level = [value]
    for _ in range(MAX_DEPTH):
        containers = [item for item in level if isinstance(item, dict | list)]
        level = [item for c in containers for item in (c.values() if isinstance(c, dict) else c)]
        if not level:
            return False
    return any(isinstance(item, dict | list) for item in level)


def approval_key(policy_digest: str, any_object_id: str) -> str:
    """Return the note key for approvals of a policy: its digest, cut to an object id's length."""
    return policy_digest[: len(any_object_id)]


def is_object_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_finite_float(text: str) -> float:
    """Parse a JSON number. Raises ValueError for NaN and infinity, which JSON cannot print."""
    number = float(text)
    if not abs(number) < float("inf"):
        raise ValueError(f"{text[:40]} is no number")
    return number


_DECODER = json.JSONDecoder(parse_float=parse_finite_float, parse_constant=parse_finite_float)
