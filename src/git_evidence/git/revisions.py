"""The commits of a revision or of a range, as a user typed it."""

from collections.abc import Sequence

from git_evidence.git.history import require_complete_history, walk_commits
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, abbreviated, evidence


def range_ends(repo: Repository, revision: str) -> list[str]:
    """One for a revision, and two for a range."""
    if ".." not in revision or (
        (revision.startswith(":/") or "^{/" in revision) and repo.find_commit(revision)
    ):
        return [revision]
    start, _, end = revision.replace("...", "..").partition("..")
    return [start or "HEAD", end or "HEAD"]


def revision_bounds(repo: Repository, revisions: Sequence[str]) -> tuple[list[str], list[str]]:
    """The commits from which `git log` would start, and those at which it would stop."""
    tips: list[str] = []
    without: list[str] = []
    for revision in revisions:
        found = (
            repo.git.text_or_none("rev-parse", "--revs-only", "--end-of-options", revision) or ""
        ).split()
        for name in reversed(found or range_ends(repo, revision)):  # the latter names the mistake
            commit = repo.commit(name.removeprefix("^"))
            (without if name.startswith("^") else tips).append(commit.id)
    return tips, without


def resolve_commits(repo: Repository, revision: str, for_one: str, for_a_range: str) -> list[Commit]:
    """Newest first. The last two are the commands to hint at."""
    *start, end = map(repo.commit, range_ends(repo, revision))
    if not start:
        return [end]
    if "..." in revision:
        raise EvidenceError(
            "a range has two dots: the commits that its end has and its start lacks",
            Hint(
                evidence(*for_a_range.split(), f"{abbreviated(start[0].id)}..{abbreviated(end.id)}")
            ),
        )
    if commits := require_complete_history(
        repo, walk_commits(repo, [end.id], [start[0].id]), f"what is in {revision}"
    ):
        return commits
    raise EvidenceError(
        f"'{revision}' does not name a commit: the range is empty",
        Hint(evidence(*for_one.split(), abbreviated(end.id))),
    )
