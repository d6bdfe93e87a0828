"""A note is a set of lines, each of which should be a record."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import TypeVar

from git_evidence.model.records import CheckRecord, Receipt, Record, parse_record

Kind = TypeVar("Kind", bound=Record)

MAX_CACHED_LINE = 1 << 14  # bytes
# A commit's note has a line for each check, and is read again for each run and each later commit.
_parse_short_line = lru_cache(maxsize=1024)(parse_record)


class Note:
    """The records on some lines, oldest first, and the number of lines that are no records."""

    def __init__(self, records: tuple[Record, ...], unreadable: int) -> None:
        self.records = records
        self.unreadable = unreadable

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        return [record for record in self.records if isinstance(record, kind)]

    @property
    def receipts(self) -> list[Receipt]:
        return self.of_kind(Receipt)

    @cached_property
    def by_subject(self) -> dict[str, list[CheckRecord]]:
        """The receipts and the waivers, by their subjects."""
        grouped: dict[str, list[CheckRecord]] = {}
        for record in self.records:
            if isinstance(record, CheckRecord):
                grouped.setdefault(record.subject, []).append(record)
        return grouped

    @cached_property
    def ad_hoc_receipts(self) -> dict[tuple[str, str | None], list[Receipt]]:
        """The receipts of each ad-hoc command, by subject and definition."""
        grouped: dict[tuple[str, str | None], list[Receipt]] = {}
        for receipt in self.receipts:
            if receipt.check is None:
                grouped.setdefault((receipt.subject, receipt.definition), []).append(receipt)
        return grouped


def split_lines(data: bytes) -> list[bytes]:
    """Split a note into lines, without the blank ones that `git notes append` leaves."""
    return [line for raw in data.split(b"\n") if (line := raw.strip())]


def parse_note(lines: Iterable[bytes]) -> Note:
    """Parse the lines. A line that occurs twice counts once."""
    parsed = [
        _parse_short_line(line) if len(line) <= MAX_CACHED_LINE else parse_record(line)
        for line in dict.fromkeys(lines)
    ]
    records = sorted(filter(None, parsed), key=lambda record: record.time)
    return Note(tuple(records), len(parsed) - len(records))
