"""Gathers the data for a report on a history."""

import json
import time
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from git_evidence.explain.explanation import Explanation
from git_evidence.explain.stale import StaleReceipt, find_stale
from git_evidence.explain.status import explain_target
from git_evidence.gate.decision import Verdict
from git_evidence.gate.subjects import target_at
from git_evidence.git.repository import Repository
from git_evidence.git.revisions import range_ends
from git_evidence.history import log_text
from git_evidence.history.flaky import FlakyTest, flaky_tests
from git_evidence.history.report.excerpts import Excerpts
from git_evidence.history.report.flaky_runs import FlakyRuns, flaky_runs
from git_evidence.history.report.sync_notice import sync_notice
from git_evidence.history.verdicts import CommitVerdict, judge_history
from git_evidence.ledger import ledger_text
from git_evidence.ledger.replies import Ledger, ledgers_on_the_way
from git_evidence.model.hints import Hint
from git_evidence.model.records import timestamp
from git_evidence.model.verdict import CheckState
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.pending import current_notes

DEFAULT_COMMITS, MAX_COMMITS = 30, 1000
MAX_STALE_COMMITS = 100  # whose differing files are named, since each takes a diff
MAX_FLAKY_TESTS = 100  # whose runs are looked up

StaleReceipts = Mapping[str | None, StaleReceipt]  # by check


class Report(NamedTuple):
    """Everything that a report shows, in any format."""

    name: str  # the range, or the branch
    commits: list[CommitVerdict]  # newest first
    is_cut: bool  # whether the range has older commits that are left out
    newest: Explanation | None  # what `show` says about the newest commit
    stale: Mapping[str, StaleReceipts]  # by commit
    sync_notice: Hint | None
    flaky: list[FlakyTest]
    flaky_runs: list[FlakyRuns]  # of the first of those tests
    ledgers: list[Ledger]  # of the commits that a reply was made on, or on the way to
    excerpts: Excerpts
    at: str  # when the report was made


def gather(repo: Repository, revision: str, max_count: int | None) -> Report:
    """Return the report on a range, or on the commits that lead up to a revision.

    By default, a range is reported in full up to a generous limit, and a revision by its newest
    commits.
    """
    is_range = len(range_ends(repo, revision)) > 1
    max_count = max_count or (MAX_COMMITS if is_range else DEFAULT_COMMITS)
    history = list(islice(judge_history(repo, [revision]), max_count + 1))
    commits = history[:max_count]
    verdicts = [judged.outcome for judged in commits if isinstance(judged.outcome, Verdict)]
    branch = repo.full_ref_name(revision).removeprefix("refs/heads/") if revision == "HEAD" else ""
    newest, flaky = _explain_newest(repo, revision, commits), flaky_tests(repo, verdicts)
    ledgers = ledgers_on_the_way(repo, [judged.commit for judged in commits])
    records = [record for verdict in verdicts for record in verdict.note.records]
    records += [row.reply for ledger in ledgers for row in ledger.rows if row.reply]
    return Report(
        branch or revision,
        commits,
        len(history) > max_count,
        newest,
        _stale_receipts(repo, verdicts),
        sync_notice(repo, verdicts, newest),
        flaky,
        flaky_runs(repo, verdicts, flaky[:MAX_FLAKY_TESTS]),
        ledgers,
        Excerpts(repo, records),
        timestamp(time.time()),
    )


def _explain_newest(
    repo: Repository, revision: str, commits: list[CommitVerdict]
) -> Explanation | None:
    if not (commits and isinstance(commits[0].outcome, Verdict)):
        return None
    return explain_target(repo, target_at(repo, commits[0].commit), range_ends(repo, revision)[-1])


def _stale_receipts(repo: Repository, verdicts: list[Verdict]) -> dict[str, StaleReceipts]:
    """Return the closest run of each stale check, for the newest commits that have such checks."""
    notes = current_notes(repo)
    recent = recent_receipts(repo, notes)
    found: dict[str, StaleReceipts] = {}
    for verdict in verdicts:
        stale = [check for check in verdict.checks if check.state == CheckState.STALE]
        if stale and verdict.commit and len(found) < MAX_STALE_COMMITS:
            missing = [check._replace(state=CheckState.MISSING) for check in stale]
            as_judged = verdict._replace(checks=missing)
            found[verdict.commit.id] = find_stale(repo, notes, as_judged, recent)
    return found


def report_json(report: Report) -> str:
    document = {
        **log_text.log_document(report.commits),
        **log_text.flaky_document(report.flaky),
        "ledgers": list(map(ledger_text.document, report.ledgers)),
        "has_older": report.is_cut,
    }
    return json.dumps(document, indent=2) + "\n"
