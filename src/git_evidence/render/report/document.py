"""The report for programs: what `log` and `ledger` give, in one document."""

import json

from git_evidence.operations.report import Report
from git_evidence.render import history, ledger


def render(report: Report) -> str:
    document = {
        **history.document(report.commits),
        **history.flaky_document(report.flaky),
        "ledgers": list(map(ledger.document, report.ledgers)),
        "has_older": report.is_cut,
    }
    return json.dumps(document, indent=2) + "\n"
