"""Asks git about stored objects: their sizes, and which are missing or corrupt."""

from collections.abc import Iterable

from git_evidence.git.command import join_lines
from git_evidence.git.repository import Repository


def object_sizes(repo: Repository, ids: Iterable[str]) -> list[int]:
    """Return each object's size in bytes, or 0 if it is missing."""
    answers = repo.git.run("cat-file", "--batch-check=%(objectsize)", stdin=join_lines(ids))
    return [int(answer) if answer.isdigit() else 0 for answer in answers.splitlines()]


def missing_objects(repo: Repository, tip: str) -> set[str]:
    """Return the ids that the commit `tip` reaches and the repository lacks."""
    listed = repo.git.text("rev-list", "--objects", "--quiet", "--missing=print", tip)
    return {line.removeprefix("?") for line in listed.split()}


def is_readable_blob(repo: Repository, blob: str) -> bool:
    """Return whether git can unpack the blob, which it cannot if the file is corrupt."""
    return repo.git.text_or_none("cat-file", "blob", blob) is not None
