"""The report for programs: what `log` and `ledger` give, in one document."""

import json

from git_evidence.history import log_text as history
from git_evidence.history.report.gathering import Report
from git_evidence.ledger import ledger_text as ledger


def render(report: Report) -> str:
    document = {
        **history.document(report.commits),
        **history.flaky_document(report.flaky),
        "ledgers": list(map(ledger.document, report.ledgers)),
        "has_older": report.is_cut,
    }
    return json.dumps(document, indent=2) + "\n"
