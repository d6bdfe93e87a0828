"""RECEIPT.json, ledger entries and frozen sets: what is accepted is read again as the same."""

import json

from harness import sha256
from harness.other_scripts import their_ledger_entry

from git_evidence.model.errors import EvidenceError
from git_evidence.model.paths import escapes_folder
from git_evidence.model.policy import Check
from git_evidence.patches.frozen_set import FrozenSet, document_of, frozen_from

from .tool import call, project

AS_JSON = 0.85


def target(folder):
    repo, receipt = project(folder)
    (beside := folder / "documents").mkdir()
    (beside / "out").write_text("output")
    nine = {
        **{key: receipt[key] for key in ("started_at", "command", "exit_code", "model_channel")},
        "cwd": ".",
        "git_head": receipt["commit"],
        "host_class": "ci",
        "output_file": ["out"],
        "output_sha256": sha256("output").upper(),
    }
    spec = Check("t", "make", "src", {"A": "b"}, ("j.xml",), inputs=("a",), timeout=5)
    frozen = FrozenSet(spec, {"out": sha256("output")}, ["new"], None, 1, receipt["id"])

    def check(data):
        (file := beside / "given.json").write_bytes(data)
        code, found = call(beside, "inspect", file, "--json")
        assert (code == 0) == (not found["problems"] and not found["missing"])
        if found["kind"] == "frozen":
            _check_frozen(found["fields"])
        elif code == 0 and found["kind"] != "bundle":
            _, done = call(repo.path, "import", file, "--json")
            assert call(repo.path, "import", file, "--json")[1]["new"] == 0
            assert done["receipts"][0]["subject"] == "UNSET"

    entry = json.loads(their_ledger_entry(repo, "true").read_text())
    return [json.dumps(one).encode() for one in (nine, entry, document_of(frozen))], check


def _check_frozen(document):
    try:
        frozen = frozen_from(document)
    except EvidenceError:
        return
    assert not any(map(escapes_folder, [*frozen.files, *frozen.new, *frozen.check.products]))
    assert document_of(frozen_from(document_of(frozen))) == document_of(frozen)
