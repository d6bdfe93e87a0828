"""Counts the tests of a receipt again from its stored reports, by this release's rules."""

import io
from collections.abc import Callable
from contextlib import suppress

from git_evidence.git.repository import Repository
from git_evidence.model.cases import CaseResult
from git_evidence.model.errors import EvidenceError
from git_evidence.model.record_parts import ReportCounts
from git_evidence.model.records import Receipt
from git_evidence.runner.junit import ReportError, read_report
from git_evidence.store.artifacts import read_artifact

LOGS = ("stdout", "stderr", "setup")


def recount_tests(
    repo: Repository, receipt: Receipt, on_case: Callable[[CaseResult], None] = lambda case: None
) -> ReportCounts | None:
    """Return the totals for a receipt with a legacy count, or None if a report is not stored.

    A receipt does not say which artifacts are reports. Those that read as one are taken, and must
    add up to its count in the old way of counting.
    """
    total = ReportCounts()
    for name, artifact in receipt.artifacts.items():
        with suppress(EvidenceError, ReportError):  # damaged, or an output of another kind
            if name not in LOGS and (data := read_artifact(repo, artifact.sha256)):
                total = total.plus(read_report(io.BytesIO(data), on_case, receipt.exit_code == 0))
    return total if receipt.tests and total.legacy_executed == receipt.tests.executed else None
