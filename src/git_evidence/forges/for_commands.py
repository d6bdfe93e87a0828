"""Posts statuses for `sync` and `verify`, and returns the lines that say what came of it."""

from collections.abc import Sequence

from git_evidence.forges import statuses
from git_evidence.forges.after_push import base_for_statuses
from git_evidence.forges.client import TryLater
from git_evidence.forges.posting import Posting, PostingResult
from git_evidence.forges.statuses import CI_CONTEXT
from git_evidence.forges.tips import Tip, TipJudge, TipStatuses, tips_for_sync
from git_evidence.gate.decision import Verdict
from git_evidence.git.objects import Commit
from git_evidence.git.remote import Remote, push_urls
from git_evidence.git.repository import Repository
from git_evidence.git.settings import hides_identity
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.system.terminal import Line, describe_error, hint_line, warning_line
from git_evidence.team.syncing import choose_remote

SYNC_PATIENCE = 5  # seconds of waiting for a busy forge, while a person waits too
CI_PATIENCE = 130  # it outlasts two of GitHub's pauses of a minute


def post_for_sync(
    repo: Repository, remote: str, named: Sequence[Commit], is_synced: bool
) -> list[Line]:
    """Post for the remote's branches. After a `sync` that failed, only failures change a status."""
    tips, lines = tips_for_sync(repo, remote, named), []
    for url in push_urls(repo, remote):
        judge = TipJudge(repo, *base_for_statuses(Remote(repo, remote, url), is_synced))
        result = Posting(repo, url, SYNC_PATIENCE, covers_all=True).post(tips, judge.statuses)
        lines += _result_lines(result)
    return lines


def post_for_verify(repo: Repository, verdicts: Sequence[Verdict], is_partial: bool) -> list[Line]:
    """Post on the first verdict's commit. With `is_partial`, some checks were not judged."""
    verdict = verdicts[0]
    assert verdict.commit
    wanted = [] if is_partial else [statuses.summary_status(CI_CONTEXT, verdicts)]
    wanted += statuses.check_statuses(CI_CONTEXT, verdict, hides_identity(repo))
    if is_partial:
        wanted = [status._replace(only_updates=False) for status in wanted]
    posting = Posting(repo, push_urls(repo, choose_remote(repo, None))[0], CI_PATIENCE)
    tip = Tip(verdict.commit.id)
    result = posting.post([tip], lambda _: TipStatuses(wanted, verdict.note.receipts))
    if result.absent:
        result = PostingResult(error=EvidenceError(f"the forge does not have {tip.commit[:7]}"))
    return _result_lines(result)


def _result_lines(result: PostingResult) -> list[Line]:
    lines: list[Line] = []
    if result.posted:
        lines.append(f"posted {result.posted} {'status' if result.posted == 1 else 'statuses'}")
    if result.error:
        message, hint = describe_error(result.error)
        if isinstance(result.error, TryLater):
            when = f"in {result.error.seconds:.0f} seconds" if result.error.seconds else "later"
            hint = Hint(advice=f"run the command again {when}")
        lines.append(warning_line(f"a status was not posted: {message}"))
        lines += [hint_line(hint)] if hint else []
    return lines
