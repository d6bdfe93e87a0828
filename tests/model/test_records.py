"""Each kind of record has a class, and one validator decides for readers and writers."""

import json
import subprocess
import sys

import pytest
from harness import PROJECT, need_package

from git_evidence.model.record_parts import Host, HostClass, Result
from git_evidence.model.records import (
    Approval,
    InvalidRecord,
    Receipt,
    Record,
    Waiver,
    parse_record,
)

PASS = {
    "check": "tests",
    "definition": "d",
    "subject": "tree",
    "host": Host(host_class=HostClass.CI),
    "result": Result.PASS,
    "exit_code": 0,
}
WAIVER = {"check": None, "definition": None, "subject": "tree", "author": "me", "reason": "known"}
APPROVAL = {"old_digest": "a", "new_digest": "b", "after": "c", "author": "me"}


def line_of(record, **changes):
    return json.dumps(record.json | changes).encode()


@pytest.mark.parametrize(
    ("kind", "fields"), [(Receipt, PASS), (Waiver, WAIVER), (Approval, APPROVAL)]
)
def test_a_record_is_read_back_as_its_own_class(kind, fields):
    read = parse_record(kind(**fields).line)
    assert type(read) is kind and {name: getattr(read, name) for name in fields} == fields


@pytest.mark.parametrize(
    ("kind", "fields", "fault"),
    [
        (Receipt, PASS, {"result": "psas"}),
        (Receipt, PASS, {"exit_code": 1}),
        (Receipt, PASS, {"definition": ""}),
        (Receipt, PASS, {"subject": ""}),
        (Receipt, PASS, {"check": 7}),
        (Waiver, WAIVER, {"reason": " "}),
    ],
)
def test_what_no_reader_accepts_cannot_be_written(kind, fields, fault):
    assert parse_record(line_of(kind(**fields), **fault)) is None
    with pytest.raises(InvalidRecord):
        kind(**fields | fault)


def test_a_later_releases_fields_words_and_kinds_survive():
    line = line_of(Receipt(**PASS), later=[1], host={"class": "gpu-farm"})
    receipt = parse_record(line)
    assert receipt.line == line and receipt.json["later"] == [1]
    assert receipt.host.host_class == "gpu-farm" and receipt.host.host_class not in list(HostClass)
    assert type(parse_record(line_of(receipt, kind="later"))) is Record


@pytest.mark.external
def test_a_misspelt_field_or_result_is_a_mypy_error(tmp_path):
    need_package("mypy")
    (tmp_path / "use.py").write_text(
        "from git_evidence.model.record_parts import Host\n"
        "from git_evidence.model.records import Receipt\n"
        "def use(receipt: Receipt, host: Host) -> None:\n"
        "    print(receipt.exit_code, receipt.exit_cdoe)\n"
        "    Receipt(check=None, definition='d', host=host, result='psas')\n"
        "    Receipt(check=None, definition='d', host=host, result=receipt.result, dirt=True)\n"
    )
    command = [sys.executable, "-m", "mypy", "--no-error-summary", "use.py"]
    environment = {"MYPYPATH": str(PROJECT / "src")}
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True).stdout
    errors = [line for line in output.decode().splitlines() if ": error:" in line]
    assert len(errors) == 3
    assert "exit_cdoe" in errors[0] and '"result"' in errors[1] and '"dirt"' in errors[2]
