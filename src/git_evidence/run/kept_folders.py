"""Keeps the folders that `keep` names, from one run in a copy to the next.

Before the copy is cleaned they are moved aside. Afterwards those of the next check are moved back,
so no check sees a folder that only another check keeps.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.objects import entry_at, file_content
from git_evidence.model.errors import EvidenceError
from git_evidence.model.keeping import changes_dependencies, is_kept, keep_patterns, may_hold_kept
from git_evidence.model.local_packages import COPIED_FOLDER_PATTERNS, changes_copied, copied_paths
from git_evidence.model.policy import Check, json_digest
from git_evidence.run.job import Job
from git_evidence.runner.products import find_files
from git_evidence.runner.setup_tools import setup_tool_versions
from git_evidence.system.checked_json import read_checked_json, write_checked_json
from git_evidence.system.folders import discard, ensure_folder, is_folder, remove_unless_file


class _KeptState(NamedTuple):
    tree: str = ""  # the last one for which the folders were used
    installer: str = ""  # a digest of the commands and tools that filled them
    patterns: Sequence[str] = ()  # those of the last run, whose folders are in the copy


class KeptFolders:
    """The kept folders of one copy. For each run, call `move_aside`, fill the copy, `move_back`."""

    def __init__(self, checkout: CleanCopy, state_dir: Path, temp_dir: str) -> None:
        self._checkout = checkout
        self._aside = state_dir / "kept"  # each folder under its quoted path
        self._state_file = state_dir / "kept.json"
        self._temp_dir = temp_dir
        remove_unless_file(str(self._state_file))
        self._state = _KeptState(*read_checked_json(self._state_file) or ())
        self._last_compared: tuple[str, set[tuple[str | None, str]]] | None = None
        ensure_folder(str(self._aside))

    def move_aside(self) -> None:
        """Move the last run's kept folders out of the copy."""
        if not self._state.patterns:
            return
        for path in [kept for top in self._outermost() for kept in self._find(top, top.count("/"))]:
            with suppress(OSError):  # the folder is then removed with the rest
                discard(str(self._place_of(path)), self._temp_dir)
                os.rename(f"{self._checkout.folder}/{path}", self._place_of(path))

    def paths(self) -> list[str]:
        """Return the paths in the copy of the folders that are aside."""
        return sorted(os.fsdecode(unquote_to_bytes(name)) for name in os.listdir(self._aside))

    def drop_if_outdated(self, job: Job) -> None:
        """Drop all folders unless they were filled by the job's manifests, `setup` and tools."""
        checks, tree = _installing_checks(job), job.target.tree
        compared = tree, {(check.name, check.definition) for check in checks}
        if compared == self._last_compared:  # as for each further check of a stanza
            return
        installer = self._describe_installer(checks)
        copied = list(self._copied_packages(checks, tree))
        if installer != self._state.installer or self._dependencies_differ(checks, copied, tree):
            if copied:  # uv reuses its build of one until the manifest's file has a new time
                self._checkout.rewrite_at_next_fill()
            self.forget()
            discard(str(self._aside), self._temp_dir)
            self._aside.mkdir()
        self._state = self._state._replace(tree=tree, installer=installer)
        self._last_compared = compared

    def forget_if_manifest_among(self, job: Job, written: Sequence[str]) -> None:
        """After a run that rewrote a lock file, they may hold what the tree's does not list."""
        if written and changes_dependencies([job.check, *_installing_checks(job)], written):
            self.forget()

    def forget(self) -> None:
        """Have the next run that keeps folders drop these."""
        discard(str(self._state_file), self._temp_dir)
        self._state, self._last_compared = _KeptState(), None

    def move_back(self, patterns: Sequence[str], to_drop: Sequence[str]) -> list[str]:
        """Move the folders that the patterns name into the copy, and return their paths.

        Those among `to_drop` are removed instead.
        """
        if patterns or self._state.patterns:
            self._state = self._state._replace(patterns=patterns)
            write_checked_json(self._state_file, self._state)
        moved = []
        for path in [p for p in self.paths() if is_kept(patterns, p, self._tracked_depth(p))]:
            place, target = self._place_of(path), f"{self._checkout.folder}/{path}"
            if path in to_drop or not is_folder(str(place)):
                discard(str(place), self._temp_dir)
            elif os.path.realpath(target) == target and not os.path.lexists(target):
                with suppress(OSError):  # a file of the tree is in the way
                    os.makedirs(os.path.dirname(target), exist_ok=True)
                    os.rename(place, target)
                    moved.append(path)
        return moved

    def remove_products(self, check: Check, folders: Sequence[str]) -> None:
        """Remove the check's old reports and outputs from these folders.

        An incremental build would not write them again, and the run would fail for lack of them.
        A pattern such as `**/junit.xml`, which does not name the folder, removes nothing there.
        """
        root = self._checkout.folder
        for folder in folders:
            for patterns in check.product_patterns:
                inside = [p for p in patterns.included if os.path.basename(folder) in p.split("/")]
                for path in find_files(root, patterns._replace(included=inside)):
                    file = Path(root, path)
                    if file.parent.resolve().is_relative_to(f"{root}/{folder}"):
                        os.unlink(file)

    def _outermost(self) -> list[str]:
        try:
            return self._checkout.untracked_folders()
        except OSError:
            return []

    def _find(self, folder: str, tracked_depth: int) -> Iterator[str]:
        """Yield the untracked folder if it is kept, and otherwise the kept folders inside it."""
        if is_kept(self._state.patterns, folder, tracked_depth):
            yield folder
        elif may_hold_kept(self._state.patterns, folder, tracked_depth):
            with suppress(OSError):
                for entry in list(os.scandir(f"{self._checkout.folder}/{folder}")):
                    if entry.is_dir(follow_symlinks=False):
                        yield from self._find(f"{folder}/{entry.name}", tracked_depth)

    def _place_of(self, path: str) -> Path:
        return self._aside / quote(os.fsencode(path), safe="")

    def _tracked_depth(self, path: str) -> int:
        """Return how many of the folders above the path the cleaned copy has."""
        parents = Path(path).parents[:-1]
        return sum(is_folder(f"{self._checkout.folder}/{parent}") for parent in parents)

    def _copied_packages(self, checks: Sequence[Check], tree: str) -> Iterator[str]:
        """Yield the local packages that the lock files in or above the checks' folders name."""
        objects, own = self._checkout.source.objects, {PurePosixPath(c.dir) for c in checks}
        for folder in own.union(*(path.parents for path in own)):
            for lock in (str(folder / name) for name in COPIED_FOLDER_PATTERNS):
                if content := file_content(objects, entry_at(objects, tree, lock)):
                    yield from copied_paths(lock, os.fsdecode(content))

    def _dependencies_differ(self, checks: Sequence[Check], copied: list[str], tree: str) -> bool:
        try:
            changes = self._checkout.source.diff(self._state.tree, tree)
        except EvidenceError:  # `git gc` has dropped the old tree
            return True
        paths = [change.path for change in changes]
        return (
            any(change.submodule for change in changes)  # it may hold manifests of its own
            or changes_copied(copied, paths)
            or changes_dependencies(checks, paths)
        )

    def _describe_installer(self, checks: Sequence[Check]) -> str:
        repo = self._checkout.source
        worktree = repo.root if repo.has_worktree else None
        digests, tools = set(), {}
        for check in checks:
            if (commands := json_digest([check.setup, check.run, {**check.env}])) not in tools:
                tools[commands] = setup_tool_versions(
                    check, worktree, repo.outside_env, repo.state_dir, repo.set_permissions
                )
            installer = [check.dir, check.setup, {**check.env}, check.keep, tools[commands]]
            digests.add(json_digest(installer))
        # A cache that was filled before a check's reads were observed would hide them.
        observed = {str(check.name) for check in checks if check.is_narrowed}
        return json_digest([*sorted(digests), *sorted(observed)])


def _installing_checks(job: Job) -> list[Check]:
    """Return the checks that keep folders, and those that install or are observed in a need's."""
    checks = [*job.target.policy.checks, *job.check.needed, job.check]
    return [c for c in checks if c.keep or ((c.setup or c.is_narrowed) and keep_patterns(c))]
