"""Reads what a run left: counts its reports, hashes its outputs, and stores the artifacts."""

import os
from typing import Any, NamedTuple

from git_evidence.formats.junit import ReportError, read_report
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.outcome import Tests
from git_evidence.model.policy import Check
from git_evidence.runner.capture import Capture
from git_evidence.runner.products import Watch
from git_evidence.runner.redact import Redactor
from git_evidence.store.artifacts import ArtifactWriter

MIB = 1 << 20
LOG_LIMIT = 1 * MIB
FILE_LIMIT = 8 * MIB
RUN_LIMIT = 64 * MIB  # once a run has stored this much, further files are only hashed
FILES_STORED = 200
MAX_FILES = 10_000
STREAMS = ("stdout", "stderr")


class Collected(NamedTuple):
    problems: list[str]
    tests: Tests | None
    outputs: list[dict[str, str]]
    artifacts: list[dict[str, Any]]


class Collector:
    """Made before the run, so that it can tell which files the run wrote."""

    def __init__(self, repo: Repository, check: Check, redactor: Redactor) -> None:
        self._repo = repo
        self._redactor = redactor
        self._reports = Watch(repo.root, check.from_root(check.junit), any_change=False)
        self._outputs = Watch(repo.root, check.from_root(check.outputs), any_change=True)
        self.stdout = Capture(LOG_LIMIT, redactor)
        self.stderr = Capture(LOG_LIMIT, redactor)
        self.not_stored: EvidenceError | None = None

    def collect(self) -> Collected:
        reports, no_reports = self._reports.written()
        outputs, no_outputs = self._outputs.written()
        problems = [
            *(f"the report {pattern} was not written by this run" for pattern in no_reports),
            *(f"the output {pattern} was not written by this run" for pattern in no_outputs),
        ]
        if len(reports) + len(outputs) > MAX_FILES:
            problems.append(f"over {MAX_FILES} reports and outputs; declare an archive of them")
            reports, outputs = [], []
        tests = self._count(reports, problems)
        hashes, artifacts = self._store(list(dict.fromkeys(reports + outputs)), problems)
        listed = [{"path": path, "sha256": hashes[path]} for path in outputs if path in hashes]
        return Collected(problems, tests, listed, artifacts)

    def _count(self, reports: list[str], problems: list[str]) -> Tests | None:
        total = None
        for path in reports:
            try:
                with open(os.path.join(self._repo.root, path), "rb") as file:
                    total = (total or Tests()).plus(read_report(file))
            except ReportError as error:
                problems.append(f"the report {path} {error}")
            except OSError as error:
                problems.append(f"the report {path} cannot be read: {error.strerror}")
        return total

    def _store(
        self, files: list[str], problems: list[str]
    ) -> tuple[dict[str, str], list[dict[str, Any]]]:
        writer = ArtifactWriter(self._repo, len(files))
        artifacts: list[dict[str, Any]] = []

        def store(name: str, capture: Capture) -> int:
            data, redacted, capped = capture.kept()
            entry = {"sha256": writer.add(data), "redacted": redacted, "capped": capped}
            artifacts.append({"name": name, **entry})
            return len(data)

        stored = store("stdout", self.stdout) + store("stderr", self.stderr)
        hashes = {}
        for number, path in enumerate(files):
            capture = Capture(FILE_LIMIT, self._redactor)
            try:
                with open(os.path.join(self._repo.root, path), "rb") as file:
                    while chunk := file.read(MIB):
                        capture.feed(chunk)
            except OSError as error:
                problems.append(f"{path} cannot be read: {error.strerror}")
                continue
            hashes[path] = capture.sha256
            if number < FILES_STORED and stored < RUN_LIMIT:
                stored += store(f"./{path}" if path in STREAMS else path, capture)
        try:
            writer.commit()
        except EvidenceError as error:  # a receipt is whole without its artifacts
            self.not_stored = error
            return hashes, []
        return hashes, artifacts
