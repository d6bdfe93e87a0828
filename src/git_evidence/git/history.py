"""Walks commits, and tells where a shallow clone cuts the walk short."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from git_evidence.git.command import GitError
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git

MAX_ANCESTORS = 20


class ShallowHistoryError(EvidenceError):
    def __init__(self, need: str) -> None:
        super().__init__(
            f"this clone is too shallow to tell {need}", Hint(git("fetch", "--unshallow"))
        )


def walk_commits(
    repo: Repository, tips: Iterable[str], without: Iterable[str] = (), paths: Sequence[str] = ()
) -> Iterator[Commit]:
    """The commits that `tips` reach and `without` do not, newest first, as git finds them."""
    options: tuple[str, ...] = ("--no-commit-header", "--format=%H %T %P:%s", "--encoding=UTF-8")
    options += ("--full-history",) if paths else ()  # or a merge hides what was done and undone
    names = [*tips, *(f"^{known}" for known in without)]
    for line in rev_list(repo, names, options, paths):
        ids, _, title = line.decode(errors="replace").rstrip("\n").partition(":")
        commit, tree, *parents = ids.split()
        yield Commit(commit, tree, tuple(parents), title)


def rev_list(
    repo: Repository,
    names: Iterable[str],
    options: Sequence[str],
    paths: Sequence[str] = (),
    hint: Hint | None = None,
) -> Iterator[bytes]:
    """Its lines, as they come. An id that is not here is passed over, and not fetched."""
    lenient = ("--missing=allow-any", "--ignore-missing")
    only = (f":(top,literal){path}" for path in paths)
    with repo.git.start("rev-list", *lenient, *options, "--stdin", "--", *only) as process:
        process.send(os.fsencode("".join(f"{name}\n" for name in names)))
        process.end_input()
        yield from process.stdout
        complaint = process.stderr.read()
    if process.wait():
        raise GitError("rev-list", complaint, hint)


def first_parents(repo: Repository, commit: Commit | None) -> Iterator[Commit]:
    """The commit and its nearest ancestors, as far as a look at older evidence goes."""
    for _ in range(MAX_ANCESTORS):
        if commit is None:
            return
        yield commit
        commit = read_commit(repo.objects, commit.parents[0]) if commit.parents else None


def require_complete_history(
    repo: Repository, commits: Iterable[Commit], need: str
) -> list[Commit]:
    """These commits, unless the walk that found them ran into the edge of a shallow clone."""
    found = list(commits)
    if any(_is_cut(repo, commit) for commit in found if not commit.parents):
        raise ShallowHistoryError(need)
    return found


def _is_cut(repo: Repository, commit: Commit) -> bool:
    """For a commit that a walk gave no parents: whether it really has some."""
    stored = read_commit(repo.objects, commit.id)
    return bool(stored and stored.parents)


def shallow_roots(repo: Repository) -> list[str]:
    try:
        with open(os.path.join(repo.common_dir, "shallow"), encoding="ascii") as file:
            return file.read().split()
    except FileNotFoundError:
        return []


def is_shallow(repo: Repository) -> bool:
    return bool(shallow_roots(repo))


def is_pushed(repo: Repository, commit: Commit) -> bool:
    """To any remote, as far as the tracking refs know."""
    return not repo.query(*_unpushed_query(commit))


def _unpushed_query(commit: Commit) -> tuple[str, ...]:
    """The question for `is_pushed`."""
    return "rev-list", "-1", commit.id, "--not", "--remotes", "--"


def merge_bases(repo: Repository, one: str, other: str) -> list[Commit]:
    found = (repo.git.text_or_none("merge-base", "--all", one, other) or "").split()
    if not found and is_shallow(repo):
        raise ShallowHistoryError(f"where {one[:7]} left the default branch")
    return [commit for name in found if (commit := read_commit(repo.objects, name))]


class MergeBaseCache:
    """Merge bases with one commit, for many in the history of `tips`, from one walk."""

    def __init__(self, repo: Repository, other: str, tips: Sequence[str]) -> None:
        self._repo = repo
        self._other = other
        self._tips = tips
        self._known: dict[str, list[Commit]] = {}

    @cached_property
    def _ahead(self) -> dict[str, Commit]:
        return {commit.id: commit for commit in walk_commits(self._repo, self._tips, [self._other])}

    def bases_of(self, commit: Commit) -> list[Commit]:
        """A commit that the other lacks has the bases of its only parent."""
        if commit.id not in self._ahead:
            return [commit]
        line = [commit.id]
        while line[-1] not in self._known:
            if (ahead := self._ahead.get(line[-1])) and len(ahead.parents) == 1:
                line.append(ahead.parents[0])
            else:
                self._known[line[-1]] = merge_bases(self._repo, line[-1], self._other)
        self._known.update(dict.fromkeys(line, self._known[line[-1]]))
        return self._known[commit.id]


def start_is_pushed(repo: Repository, commit: Commit) -> None:
    """Start the git command for `is_pushed` now, so that its answer is ready when asked for."""
    repo.start_query(*_unpushed_query(commit))


def unshallow(repo: Repository, remote: str) -> None:
    """Fetch the history that a shallow clone lacks."""
    options = ("--quiet", "--unshallow", "--no-tags", "--no-recurse-submodules")
    repo.git.run("fetch", *options, "--no-write-fetch-head", "--", remote)


def commits_changing(repo: Repository, tip: str, paths: Sequence[str]) -> list[str]:
    """List the ids of the commits up to `tip` that change any of the paths, oldest first."""
    return repo.git.text("rev-list", "--reverse", "--full-history", tip, "--", *paths).split()
