"""A record is one line of JSON, and a note is a set of such lines."""

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError

VERSION = 1
MAX_RECORD_BYTES = 32 << 20  # of a new record; a stored one is read if its note is
MAX_DEPTH = 64  # of lists and objects; whether a far deeper one can be read depends on the stack
MAX_RECORDED_PATHS = 20  # in each of a receipt's lists
SHORT_ID_LENGTH = 8  # digits of an id that are shown
RESULTS = ("pass", "fail", "void", "unfinished")
HOST_CLASSES = ("laptop", "ci", "free-server")
MODEL_CHANNELS = ("none", "local", "free-model")
UNSET = "UNSET"  # in place of an id or a hash that is not known


class RecordTooLarge(EvidenceError):
    """A record that is not made, since a few like it would fill a note."""


class Record:
    """A readable line. Only the fields that decide a verdict are sure to have their type."""

    def __init__(self, line: bytes, fields: dict[str, Any]) -> None:
        self.line = line
        self.fields = fields
        self.kind = self.text("kind")
        self.subject = self.text("subject")
        self.definition = self.text("definition")
        self.check = self.text("check") or None
        self.result = self.text("result")
        self.is_aside = fields.get("aside") is True

    @cached_property
    def id(self) -> str:
        return sha256_of(self.line)

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID_LENGTH]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and other.line == self.line

    def __hash__(self) -> int:
        return hash(self.line)

    def get(self, *path: str) -> object:
        value: object = self.fields
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, key: str, *below: str) -> str:
        value = self.get(key, *below) if below else self.fields.get(key)
        return value if isinstance(value, str) else ""

    def number(self, *path: str) -> float | None:
        value = self.get(*path)
        return value if isinstance(value, int | float) and abs(value) < 1e15 else None

    def integer(self, *path: str) -> int | None:
        return None if (value := self.number(*path)) is None else int(value)

    def strings(self, *path: str) -> list[str]:
        value = self.get(*path)
        return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []

    def entries(self, *path: str) -> "list[Record]":
        """The objects in a list, to be read with the same care."""
        listed = value if isinstance(value := self.get(*path), list) else []
        return [Record(b"", item) for item in listed if isinstance(item, dict)]

    @property
    def time(self) -> str:
        """For ordering what people see, never for a decision."""
        return self.text("started_at") or self.text("at")

    @cached_property
    def artifacts(self) -> dict[str, dict[str, Any]]:
        """By name."""
        return self._hashed("artifacts", "name")

    @property
    def stored(self) -> set[str]:
        """The hashes of all the blobs that it names."""
        return {*(one["sha256"] for one in self.artifacts.values()), self.text("outcomes")}

    @property
    def tree(self) -> str | None:
        """The whole tree that a receipt ran on. An imported RECEIPT.json names none."""
        named = self.text("tree") or self.subject
        return named if is_object_id(named) else None

    @property
    def is_finished(self) -> bool:
        return self.kind == "run" and self.result in ("pass", "fail")

    @property
    def passed(self) -> int | None:
        """How many tests did, if it has a report."""
        if (total := self.number("tests", "tests")) is None:
            return None
        others = (self.number("tests", key) or 0 for key in ("failed", "errored", "skipped"))
        return int(total - sum(others))

    @property
    def is_on_the_side(self) -> bool:
        """Whether it is a run that says nothing of a tree which its user had."""
        return self.is_aside or self.get("made_up_tree") is True

    @property
    def is_clean(self) -> bool:
        return self.get("clean_copy") is True

    @property
    def proves_a_copy(self) -> bool:
        """Whether it ran in a clean copy, with no known way back to the worktree."""
        return self.is_clean and not self.get("editable")

    @cached_property
    def outputs(self) -> dict[str, str]:
        """Their hashes, by path."""
        return {path: entry["sha256"] for path, entry in self._hashed("outputs", "path").items()}

    def _hashed(self, field: str, key: str) -> dict[str, dict[str, Any]]:
        listed = self.get(field)
        return {
            entry[key]: entry
            for entry in (listed if isinstance(listed, list) else [])
            if isinstance(entry, dict)
            and all(isinstance(entry.get(name), str) for name in (key, "sha256"))
        }

    @property
    def places(self) -> list[str]:
        """Where it is filed: on its subject or the policy that it approves, and on its commit."""
        commit, approves = self.text("commit"), self.kind == "approval"
        return [approval_key(self.text("to"), commit) if approves else self.subject, commit]

    @property
    def signs(self) -> str | None:
        """The id of the record that this is a signature on."""
        return self.text("record") if self.kind == "signature" else None


class Note:
    """What some lines hold: the records, oldest first, and how many lines are not records."""

    def __init__(self, records: tuple[Record, ...], unreadable: int) -> None:
        self.records = records
        self.unreadable = unreadable

    @property
    def receipts(self) -> list[Record]:
        return [record for record in self.records if record.kind == "run"]

    @cached_property
    def ad_hoc(self) -> dict[tuple[str, str | None], list[Record]]:
        """The receipts of each ad-hoc command, by subject and definition."""
        found: dict[tuple[str, str | None], list[Record]] = {}
        for receipt in self.receipts:
            if receipt.check is None:
                found.setdefault((receipt.subject, receipt.definition), []).append(receipt)
        return found


def new_record(kind: str, fields: Mapping[str, Any]) -> Record:
    whole = {"v": VERSION, "kind": kind, "nonce": os.urandom(8).hex(), **fields}
    if len(line := json.dumps(whole, separators=(",", ":")).encode("ascii")) > MAX_RECORD_BYTES:
        largest = max(whole, key=lambda key: len(json.dumps(whole[key])))
        raise RecordTooLarge(
            f"the record would be larger than {MAX_RECORD_BYTES >> 20} MiB, mostly by its {largest}",
            "declare an archive of them" if largest == "outputs" else f"shorten its {largest}",
        )
    return Record(line, whole)


def parse_record(line: bytes) -> Record | None:
    try:
        fields = _DECODER.decode(line.decode().removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict) or fields.get("v") != VERSION:
        return None
    if line.count(b"[") + line.count(b"{") > MAX_DEPTH and nests_too_deep(fields):
        if fields.get("result") != "fail":  # a failure still stands, less such fields
            return None
        fields = {key: value for key, value in fields.items() if not nests_too_deep([value])}
    record = Record(line, fields)
    return record if _is_whole(record) else None


def nests_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        holders = [one for one in level if isinstance(one, dict | list)]
        level = [x for one in holders for x in (one.values() if isinstance(one, dict) else one)]
        if not level:
            return False
    return any(isinstance(one, dict | list) for one in level)


def split_lines(data: bytes) -> list[bytes]:
    """The lines of a note, less the blank ones that `git notes append` leaves."""
    return [line for raw in data.split(b"\n") if (line := raw.strip())]


def parse_note(lines: Iterable[bytes]) -> Note:
    parsed = [parse_record(line) for line in dict.fromkeys(lines)]
    records = sorted(filter(None, parsed), key=lambda record: record.time)
    return Note(tuple(records), len(parsed) - len(records))


def map_strings(change: Callable[[str], str], value: Any) -> Any:
    """A JSON value with each of its strings changed."""
    if isinstance(value, dict):
        return {key: map_strings(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def alterations(artifact: Mapping[str, Any]) -> str:
    """How what was stored differs from what was written, if it does."""
    return " and ".join(flag for flag in ("redacted", "capped") if artifact.get(flag))


def approval_key(to: str, like: str) -> str:
    """Where approvals of a policy are filed: its digest, as long as the object id `like`."""
    return to[: len(like)]


def is_object_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_finite_float(text: str) -> float:
    number = float(text)
    if not abs(number) < float("inf"):
        raise ValueError(f"{text[:40]} is no number")
    return number


_DECODER = json.JSONDecoder(parse_float=parse_finite_float, parse_constant=parse_finite_float)


def _is_whole(record: Record) -> bool:
    """Whether the fields that the gate needs are there. Unknown kinds need none."""
    names_its_check = "check" in record.fields and record.get("check") == record.check
    if record.kind == "run":
        return (
            names_its_check
            and bool(record.subject and record.definition)
            and record.result in RESULTS
            and (record.result != "pass" or record.get("exit_code") == 0)
        )
    if record.kind == "waiver":
        return names_its_check and bool(record.subject and record.text("reason").strip())
    if record.kind == "approval":
        return bool(record.text("from") and record.text("to"))
    return bool(record.kind)
