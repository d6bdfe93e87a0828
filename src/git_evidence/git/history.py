"""Walks commits, finds merge bases, and detects where a shallow clone cuts a walk short."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from git_evidence.git.command import GitError, join_lines
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.remote import git_for_fetching
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git

MAX_ANCESTORS = 20
COMMIT_FORMAT = ("--no-commit-header", "--format=%H %T %P:%s", "--encoding=UTF-8")


class ShallowHistoryError(EvidenceError):
    """A shallow clone cannot answer a question, such as "what is in main..topic"."""

    def __init__(self, question: str) -> None:
        super().__init__(
            f"this clone is too shallow to tell {question}", Hint(git("fetch", "--unshallow"))
        )


def walk_commits(
    repo: Repository, tips: Iterable[str], without: Iterable[str] = (), paths: Sequence[str] = ()
) -> Iterator[Commit]:
    """Yield the commits that `tips` reach and `without` do not, newest first, as git finds them.

    With `paths`, only the commits that change one of those are yielded.
    """
    # Without --full-history, a merge would hide a change that was later undone.
    options = (*COMMIT_FORMAT, "--full-history") if paths else COMMIT_FORMAT
    names = [*tips, *(f"^{commit}" for commit in without)]
    return _parse_commits(rev_list(repo, names, options, paths))


def commits_among(repo: Repository, ids: Iterable[str]) -> list[Commit]:
    """Return the commits that are here among objects of any type. None is fetched."""
    if not (names := [name for name in ids if repo.is_valid_id(name)]):
        return []
    return list(_parse_commits(rev_list(repo, names, (*COMMIT_FORMAT, "--no-walk"))))


def commits_outside(repo: Repository, tips: Iterable[str], refs: str) -> list[Commit]:
    """Return the commits that `tips` reach and no ref that matches the glob `refs` does."""
    options = (*COMMIT_FORMAT, "--not", f"--glob={refs}", "--not")
    return list(_parse_commits(rev_list(repo, tips, options)))


def _parse_commits(lines: Iterable[bytes]) -> Iterator[Commit]:
    for line in lines:
        ids, _, title = line.decode(errors="replace").rstrip("\n").partition(":")
        commit, tree, *parents = ids.split()
        yield Commit(commit, tree, tuple(parents), title)


def rev_list(
    repo: Repository,
    names: Iterable[str],
    options: Sequence[str],
    paths: Sequence[str] = (),
    hint: Hint | None = None,
    missing: str = "allow-any",
) -> Iterator[bytes]:
    """Yield the lines of `git rev-list` as they come. A missing id is skipped, and not fetched."""
    skip_missing = (f"--missing={missing}", "--ignore-missing")
    pathspecs = (f":(top,literal){path}" for path in paths)
    arguments = (*skip_missing, *options, "--stdin", "--", *pathspecs)
    with repo.git.start("rev-list", *arguments) as process:
        process.send(join_lines(names))
        process.end_input()
        yield from process.stdout
        stderr = process.stderr.read()
    if process.wait():
        raise GitError("rev-list", stderr, hint)


def first_parents(repo: Repository, commit: Commit | None) -> Iterator[Commit]:
    """Yield the commit and its first parents, as far back as older evidence is looked for."""
    for _ in range(MAX_ANCESTORS):
        if commit is None:
            return
        yield commit
        if repo.is_partial and commit.id in shallow_roots(repo):
            return  # reading its parent would fetch the whole history
        commit = read_commit(repo.objects, commit.parents[0]) if commit.parents else None


def require_complete_history(
    repo: Repository, commits: Iterable[Commit], question: str
) -> list[Commit]:
    """Return the commits as a list, or raise if their walk reached the edge of a shallow clone."""
    walked = list(commits)
    if any(_has_hidden_parents(repo, commit) for commit in walked if not commit.parents):
        raise ShallowHistoryError(question)
    return walked


def _has_hidden_parents(repo: Repository, commit: Commit) -> bool:
    """Return whether a commit for which a walk showed no parents really has some."""
    stored = read_commit(repo.objects, commit.id)
    return bool(stored and stored.parents)


def shallow_roots(repo: Repository) -> list[str]:
    """List the commits whose parents a shallow clone lacks."""
    try:
        with open(os.path.join(repo.common_dir, "shallow"), encoding="ascii") as file:
            return file.read().split()
    except FileNotFoundError:
        return []


def is_shallow(repo: Repository) -> bool:
    return bool(shallow_roots(repo))


def is_pushed(repo: Repository, commit: Commit) -> bool:
    """Return whether any remote has the commit, going by the remote-tracking refs."""
    return not repo.query(*_unpushed_query(commit))


def is_on_remote(repo: Repository, commit: Commit, remote: str) -> bool:
    """Return whether this remote has the commit, going by its remote-tracking refs."""
    return not repo.query("rev-list", "-1", commit.id, "--not", f"--remotes={remote}/*", "--")


def is_on_other_branch(repo: Repository, commit: str, head: str) -> bool:
    """Return whether a local branch has the commit, and `head` does not."""
    is_outside = any(commits_outside(repo, [commit], "refs/heads/*"))
    return not is_outside and any(walk_commits(repo, [commit], [head]))


def start_is_pushed(repo: Repository, commit: Commit) -> None:
    """Start the git command for `is_pushed` now, so that its answer is ready when asked for."""
    repo.start_query(*_unpushed_query(commit))


def _unpushed_query(commit: Commit) -> tuple[str, ...]:
    """Return the git arguments that print the commit unless a remote has it."""
    return "rev-list", "-1", commit.id, "--not", "--remotes", "--"


def merge_bases(repo: Repository, commit: str, other: str) -> list[Commit]:
    """Return the merge bases. Raises if a shallow clone has none, since they may be cut off."""
    ids = (repo.git.text_or_none("merge-base", "--all", commit, other) or "").split()
    if not ids and is_shallow(repo):
        raise ShallowHistoryError(f"where {commit[:7]} left the default branch")
    return [base for name in ids if (base := read_commit(repo.objects, name))]


def independent_commits(repo: Repository, commits: Sequence[str]) -> list[str]:
    """Return those of the commits that none of the others reaches, in the same order."""
    independent = repo.git.text("merge-base", "--independent", *commits).split()
    return [commit for commit in commits if commit in independent]


class MergeBaseCache:
    """Finds merge bases with the commit `other`, for many commits in the history of `tips`.

    It walks that history once, and runs `git merge-base` only where the walk cannot tell.
    """

    def __init__(self, repo: Repository, other: str, tips: Sequence[str]) -> None:
        self._repo = repo
        self._other = other
        self._tips = tips
        self._bases: dict[str, list[Commit]] = {}

    @cached_property
    def _commits_ahead(self) -> dict[str, Commit]:
        return {commit.id: commit for commit in walk_commits(self._repo, self._tips, [self._other])}

    def bases_of(self, commit: Commit) -> list[Commit]:
        """Return the merge bases of `commit` and `other`.

        A commit that `other` does not reach, and that has one parent, has that parent's bases.
        """
        if commit.id not in self._commits_ahead:
            return [commit]
        chain = [commit.id]
        while chain[-1] not in self._bases:
            if (current := self._commits_ahead.get(chain[-1])) and len(current.parents) == 1:
                chain.append(current.parents[0])
            else:
                self._bases[chain[-1]] = merge_bases(self._repo, chain[-1], self._other)
        self._bases.update(dict.fromkeys(chain, self._bases[chain[-1]]))
        return self._bases[commit.id]


def unshallow(repo: Repository, remote: str) -> None:
    """Fetch the history that a shallow clone lacks."""
    options = ("--quiet", "--unshallow", "--no-tags", "--no-recurse-submodules")
    git_for_fetching(repo, remote).run("fetch", *options, "--no-write-fetch-head", "--", remote)


def commits_changing(repo: Repository, tip: str, paths: Sequence[str]) -> list[str]:
    """List the ids of the commits up to `tip` that change any of the paths, oldest first."""
    return repo.git.text("rev-list", "--reverse", "--full-history", tip, "--", *paths).split()
