"""Finds the tracked files whose names on disk differ only in letter case, which git overlooks."""

import os
import unicodedata
from collections.abc import Collection
from functools import cache

from git_evidence.git.repository import Repository


def renamed_by_case(repo: Repository, paths: Collection[str]) -> dict[str, str]:
    """Return the name on disk of each of these paths that is spelt differently there.

    Two paths that differ only in case are one file on such a disk, and both keep their names.
    """
    root, precomposes = repo.root, repo.flag("core.precomposeunicode", False)

    @cache
    def names_in(folder: str) -> frozenset[str]:
        try:
            return frozenset(os.listdir(f"{root}/{folder}"))
        except OSError:
            return frozenset()

    @cache
    def names_by_folded(folder: str) -> dict[str, str]:
        return {_folded(name): name for name in sorted(names_in(folder))}

    def name_on_disk(folder: str, name: str) -> str:
        if name in names_in(folder):
            return name
        found = names_by_folded(folder).get(_folded(name), name)
        # macOS may list "é" as "e" and an accent. That is no rename, and git composes new names.
        if _composed(found) == _composed(name):
            return name
        return _composed(found) if precomposes else found

    @cache
    def folder_on_disk(folder: str) -> str:
        """Return the folder's path on disk, with a final slash unless it is the root."""
        return f"{path_on_disk(folder)}/" if folder else ""

    def path_on_disk(path: str) -> str:
        tracked_folder, _, name = path.rpartition("/")
        folder = folder_on_disk(tracked_folder)
        return folder + name_on_disk(folder, name)

    renamed = {path: found for path in paths if (found := path_on_disk(path)) != path}
    taken = set(paths) if renamed else set()
    result = {}
    for path, found in renamed.items():
        if found not in taken and os.path.lexists(f"{root}/{found}"):
            result[path] = found
            taken.add(found)
    return result


def ignores_case(repo: Repository) -> bool:
    """Return whether git or the disk ignores case. Many users turn git's setting off by hand."""
    return repo.flag("core.ignorecase", False) or os.path.lexists(f"{repo.root}/.GIT")


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _folded(name: str) -> str:
    return _composed(unicodedata.normalize("NFD", name).casefold())
