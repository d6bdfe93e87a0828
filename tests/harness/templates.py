"""Template repositories: a fixture's files are built once, and copied for the tests that follow.

Receipts, remotes and tracking refs hold absolute paths, some of them hashed, so a copy is valid
only at the path of its original. The fixture `tmp_path` is therefore the same path in each test.
"""

import copy
import functools
import os
import stat
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

#: An older template is built again, so that its receipts are still from "just now".
MAX_AGE_SECONDS = 30


class Entry(NamedTuple):
    """A file with its content, a link with its target, or a folder."""

    mode: int
    content: bytes | str | None


class Template(NamedTuple):
    entries: dict[str, Entry]
    value: object
    built_at: float


def template(build):
    """Make a fixture run once, and copy the files that it left from then on.

        @pytest.fixture
        @template
        def pushed(repo):
            repo.passes("--", "true")
            repo.push()
            return repo

    A template is reused only if the files in `tmp_path` and the environment are as they were
    before it was built. The fixture must depend on nothing else, and change only those files.
    """
    templates = {}

    @functools.wraps(build)
    def fixture(*args, **fixtures):
        folder = Path(os.environ["HOME"]).parent
        before, environment = _read(folder), _environment()
        key = environment, frozenset(item for item in before.items() if not _is_index(item[0]))
        found = templates.get(key)
        if found and time.monotonic() - found.built_at < MAX_AGE_SECONDS:
            _write(before, found.entries)
            return copy.deepcopy(found.value)
        built_at = time.monotonic()
        value = build(*args, **fixtures)
        assert _environment() == environment, "a template cannot change the environment"
        templates[key] = Template(_read(folder), copy.deepcopy(value), built_at)
        return value

    return fixture


def _environment():
    return frozenset(item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST")


def _is_index(path):
    """An index holds inode numbers and times, which differ in each copy."""
    return path.endswith("/index")


def _read(folder):
    """Return all that is below the folder, by path. A folder comes before what it holds."""
    entries = {}
    for found in os.scandir(folder):
        mode = found.stat(follow_symlinks=False).st_mode
        if stat.S_ISDIR(mode):
            entries[found.path] = Entry(mode, None)
            entries |= _read(found.path)
        elif stat.S_ISLNK(mode):
            entries[found.path] = Entry(mode, os.readlink(found.path))
        else:
            with open(found.path, "rb", buffering=0) as file:
                entries[found.path] = Entry(mode, file.read())
    return entries


def _write(present, wanted):
    """Change the entries that are on disk into the wanted ones."""
    for path, entry in reversed(present.items()):
        if wanted.get(path) != entry:
            (os.rmdir if stat.S_ISDIR(entry.mode) else os.unlink)(path)
    changed = {path: entry for path, entry in wanted.items() if present.get(path) != entry}
    for path, (mode, content) in changed.items():
        if stat.S_ISLNK(mode):
            os.symlink(content, path)
            continue
        if stat.S_ISDIR(mode):
            os.mkdir(path)
        else:
            with open(path, "wb", buffering=0) as file:
                file.write(content)
        os.chmod(path, stat.S_IMODE(mode))
    if any(map(_is_index, changed)):
        _refresh_indexes(os.path.dirname(path) for path in wanted if path.endswith("/.git"))


def _refresh_indexes(worktrees):
    """Without this, git's plumbing takes each copied file for a changed one."""
    for worktree in worktrees:
        subprocess.run(["git", "update-index", "-q", "--refresh"], cwd=worktree, check=True)
