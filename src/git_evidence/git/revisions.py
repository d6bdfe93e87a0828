"""Resolves a revision or a range, as a user typed it, to commits."""

from collections.abc import Sequence

from git_evidence.git.history import require_complete_history, walk_commits
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, abbreviated, evidence


def range_ends(repo: Repository, revision: str) -> list[str]:
    """Return the start and the end of a range, or just the revision if it is no range."""
    is_message_search = revision.startswith(":/") or "^{/" in revision  # its text may have dots
    if ".." not in revision or (is_message_search and repo.find_commit(revision)):
        return [revision]
    start, _, end = revision.replace("...", "..").partition("..")
    return [start or "HEAD", end or "HEAD"]


def revision_bounds(repo: Repository, revisions: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the commits from which `git log` would start, and those at which it would stop."""
    tips: list[str] = []
    excluded: list[str] = []
    for revision in revisions:
        parsed = repo.git.text_or_none("rev-parse", "--revs-only", "--end-of-options", revision)
        # If git cannot parse it, resolving each end raises an error that names the wrong one.
        for name in reversed((parsed or "").split() or range_ends(repo, revision)):
            commit = repo.commit(name.removeprefix("^"))
            (excluded if name.startswith("^") else tips).append(commit.id)
    return tips, excluded


def resolve_commits(
    repo: Repository, revision: str, commit_command: str, range_command: str
) -> list[Commit]:
    """Return the commit that a revision names, or the commits of a range, newest first.

    An error's hint suggests `commit_command` for one commit or `range_command` for a range. Each
    is the words after `git evidence`, such as "run --commit".
    """
    ends = [repo.commit(name) for name in range_ends(repo, revision)]
    if len(ends) == 1:
        return ends
    start, end = ends[0].id, ends[1].id
    if "..." in revision:
        raise EvidenceError(
            "a range has two dots: the commits that its end has and its start lacks",
            Hint(evidence(*range_command.split(), f"{abbreviated(start)}..{abbreviated(end)}")),
        )
    walked = walk_commits(repo, [end], [start])
    if commits := require_complete_history(repo, walked, f"what is in {revision}"):
        return commits
    raise EvidenceError(
        f"'{revision}' does not name a commit: the range is empty",
        Hint(evidence(*commit_command.split(), abbreviated(end))),
    )
