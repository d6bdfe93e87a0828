"""Runs a command outside any repository, where a RECEIPT.json is its only record."""

import os
import time
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from git_evidence.bundles import receipt_json
from git_evidence.bundles.inspection import inspect_file
from git_evidence.bundles.layout import json_bytes
from git_evidence.explain import record_text
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command
from git_evidence.model.outcome import ProcessExit, decide_result
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import FileHash, Host, ReportCounts, Result
from git_evidence.model.records import UNSET, Receipt, timestamp
from git_evidence.run.collecting import CollectedFiles, not_written
from git_evidence.run.job import RunOptions
from git_evidence.run.sites.base import Console
from git_evidence.runner.anonymize import anonymize_receipt
from git_evidence.runner.capture import hash_file
from git_evidence.runner.junit import ReportError, read_report
from git_evidence.runner.products import ProductWatcher
from git_evidence.runner.redact import Redactor
from git_evidence.runner.shell import command_line, succeeds_locally
from git_evidence.system.process import OutputSink, run_process
from git_evidence.system.terminal import HighlightedLine, Line

RECEIPT_FILE = Path(receipt_json.FILE_NAME)
INTERRUPTED = ProcessExit(None, "git-evidence was stopped before the run was recorded")


class StandaloneRun(NamedTuple):
    receipt: Receipt  # it is filed nowhere
    earlier_failure: Path | None  # where the file of an earlier run was moved to

    @property
    def lines(self) -> list[Line]:
        receipt = self.receipt
        details = (record_text.format_test_counts(receipt), record_text.failure_cause(receipt))
        cells = "".join(f"  {text}" for text in details if text)
        kept = f"; the earlier failure is in {self.earlier_failure}" if self.earlier_failure else ""
        return [
            HighlightedLine(f"evidence: {record_text.label(receipt)}  ", receipt.result, cells),
            f"evidence: this is no git repository, so the run is recorded in {RECEIPT_FILE}{kept}",
        ]

    @property
    def document(self) -> dict[str, Any]:
        """What `run --json` prints."""
        fields = receipt_json.from_receipt(self.receipt)
        passed = self.receipt.result == Result.PASS
        return {"path": str(RECEIPT_FILE), "passed": passed, "fields": fields}


def run_standalone(check: Check, options: RunOptions, console: Console) -> StandaloneRun:
    """Run an ad-hoc check in the current folder.

    The file is first written as unfinished, so that a kill leaves no earlier success in place.
    """
    if receipt_json.FILE_NAME in check.products:
        hint = Hint(advice="have the command write a file of another name")
        raise EvidenceError(f"{RECEIPT_FILE} is where the run is recorded", hint)
    cwd = os.getcwd()
    argv, warning = command_line(check.run, partial(succeeds_locally, env=os.environ))
    if warning:
        console.warn(warning)
    write = partial(_write_receipt, check, options, cwd, timestamp(time.time()))
    earlier_failure = _move_failure_aside()
    write(INTERRUPTED, CollectedFiles())
    reports = ProductWatcher(cwd, check.file_patterns(check.junit), any_change=False)
    outputs = ProductWatcher(cwd, check.file_patterns(check.outputs), any_change=True)
    stdout, stderr = (OutputSink(fd, lambda _: None) for fd in (console.stdout, console.stderr))
    process = run_process(argv, cwd, os.environ, (stdout, stderr), check.timeout, read_stdin=True)
    files = _collect(reports, outputs, process.exit_code == 0)
    return StandaloneRun(write(process, files), earlier_failure)


def _move_failure_aside() -> Path | None:
    """Rename a RECEIPT.json that shows no success, since a retry must not hide a failure."""
    earlier = inspect_file(RECEIPT_FILE)
    if RECEIPT_FILE.exists() and "exit_code" not in earlier.fields:
        hint = Hint(command("mv", "-i", RECEIPT_FILE.name, f"{RECEIPT_FILE.name}.old"))
        raise EvidenceError(f"the run would overwrite {RECEIPT_FILE}, which is no receipt", hint)
    if not earlier.unproven and earlier.fields.get("exit_code", 0) is not None:
        return None
    names = (RECEIPT_FILE.with_stem(f"{RECEIPT_FILE.stem}-failed-{n}") for n in count(1))
    return RECEIPT_FILE.rename(next(name for name in names if not os.path.lexists(name)))


def _collect(reports: ProductWatcher, outputs: ProductWatcher, exited_zero: bool) -> CollectedFiles:
    """Count the reports that the run wrote, and hash its outputs, or else those reports."""
    report_paths, missing_reports = reports.written()
    output_paths, missing_outputs = outputs.written()
    problems = [
        *(not_written("report", pattern, reports) for pattern in missing_reports),
        *(not_written("output", pattern, outputs) for pattern in missing_outputs),
    ]
    tests = None
    for path in report_paths:
        try:
            with open(path, "rb") as file:
                counts = read_report(file, lambda _: None, exited_zero)
            tests = (tests or ReportCounts()).plus(counts)
        except ReportError as error:
            problems.append(f"the report {path} {error}")
    hashes = [FileHash(path=path, sha256=hash_file(path)) for path in output_paths or report_paths]
    return CollectedFiles(problems, tests, hashes)


def _write_receipt(
    check: Check,
    options: RunOptions,
    cwd: str,
    started_at: str,
    process: ProcessExit,
    files: CollectedFiles,
) -> Receipt:
    redact = Redactor(os.environ.items(), check.run).redact_value
    result, reason = decide_result(process, (), files.problems, files.tests, check.min_tests)
    receipt = Receipt(
        check=None,
        definition=check.definition,
        subject=UNSET,
        command=redact(check.run),
        cwd=cwd,
        started_at=started_at,
        host=Host(host_class=options.host_class),
        model_channel=options.model_channel,
        result=result,
        reason=redact(reason),
        exit_code=process.exit_code,
        tests=files.tests,
        output_list=files.outputs,
    )
    if options.hides_identity:
        receipt = anonymize_receipt(receipt, cwd)
    RECEIPT_FILE.unlink(missing_ok=True)  # it may be a link to anywhere
    RECEIPT_FILE.write_bytes(json_bytes(receipt_json.from_receipt(receipt)))
    return receipt
