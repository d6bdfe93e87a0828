"""Finds what it takes to compare two runs' tests: the sources of one, the reruns of the other."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from git_evidence.git.objects import entry_at, file_content
from git_evidence.git.repository import Repository
from git_evidence.git.tracked import tree_files
from git_evidence.model.cases import CaseResult
from git_evidence.model.errors import EvidenceError
from git_evidence.model.lost_tests import Context
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import passes_in
from git_evidence.store.notes import Notes
from git_evidence.store.outcomes import read_tests

MAX_RERUNS = 5
SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
GO_MODULE = re.compile(r'(?m)^module\s+"?([^\s"]+)')
GO_BUILD_CONSTRAINT = re.compile(r"(?m)^//go:build ")


def comparison_context(
    repo: Repository, notes: Notes, before: Receipt, later: Sequence[Receipt] = ()
) -> Context:
    """Return the context for comparing a run with a pass, whose tree has the `later` receipts.

    Nothing is read until a test seems to be lost.
    """

    def reruns() -> Iterator[list[CaseResult] | None]:
        distinct = {passed.outcomes: passed for passed in passes_in(later)}
        return (read_tests(repo, notes, p) for p in list(distinct.values())[-MAX_RERUNS:])

    return Context(_Sources(repo, before.tree or "").source_of, reruns)


class _Sources:
    """Finds a tree's files by the names that runners give them."""

    def __init__(self, repo: Repository, tree: str) -> None:
        self._repo = repo
        self._tree = tree

    def source_of(self, name: str) -> str | None:
        """Return the text of a script by its path, a Python module, or a Go package's tests."""
        with suppress(EvidenceError):  # the tree or a file may not be in this repository
            paths = self._script(name) or self._ending_in(f"{name.replace('.', '/')}.py")
            return "\n".join(map(self._read, paths)) if paths else self._go_tests(name)
        return None

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        with suppress(EvidenceError):
            for path in tree_files(self._repo, self._tree) if self._tree else ():
                paths.setdefault(posixpath.basename(path), []).append(path)
        return paths

    def _ending_in(self, end: str) -> list[str]:
        paths = self._by_file_name.get(posixpath.basename(end), ())
        return [path for path in paths if f"/{path}".endswith(f"/{end}")]

    def _script(self, name: str) -> list[str]:
        """Return the files that have the longest end of this path, which may be absolute."""
        parts = re.split(r"[/\\]", name) if SCRIPT.search(name) else []
        found = (self._ending_in("/".join(parts[start:])) for start in range(len(parts)))
        return next(filter(None, found), [])

    @cached_property
    def _go_modules(self) -> dict[str, str]:
        """The name of each module, by its folder."""
        found = {path: GO_MODULE.search(self._read(path)) for path in self._ending_in("go.mod")}
        return {posixpath.dirname(path): match[1] for path, match in found.items() if match}

    @cached_property
    def _go_packages(self) -> dict[str, list[str]]:
        """The files of each package, by its import path."""
        packages: dict[str, list[str]] = {}
        for path in (
            p for paths in self._by_file_name.values() for p in paths if p.endswith(".go")
        ):
            if roots := [r for r in self._go_modules if not r or path.startswith(f"{r}/")]:
                within = posixpath.dirname(path).removeprefix(root := max(roots)).lstrip("/")
                package = f"{self._go_modules[root]}/{within}".rstrip("/")
                packages.setdefault(package, []).append(path)
        return packages

    def _go_tests(self, package: str) -> str | None:
        if not (paths := self._go_packages.get(package)):
            return None
        texts = (self._read(path) for path in paths if path.endswith("_test.go"))
        return "\n".join(text for text in texts if not GO_BUILD_CONSTRAINT.search(text))

    def _read(self, path: str) -> str:
        objects = self._repo.objects
        data = file_content(objects, entry_at(objects, self._tree, path))
        if data is None:
            raise EvidenceError(f"{path} is not a regular file")
        return data.decode(errors="replace")
