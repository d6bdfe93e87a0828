"""Keeps the hint of an unfinished run in `.git/evidence/hints`, for a later refusal to repeat.

No verdict depends on it, so a file that cannot be written or read is ignored. It is no part of a
record, because it holds local paths, and because anyone can write a note.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, ShellCommand
from git_evidence.model.policy import has_intact_spec
from git_evidence.model.records import Receipt
from git_evidence.system.files import write_atomically


class RunHint(NamedTuple):
    hint: Hint
    folder: str  # the absolute path in which to type it


def remember_run_hint(repo: Repository, run: Receipt, hint: Hint) -> None:
    """Keep an unfinished run's hint, in place of the last one for the same definition."""
    if has_intact_spec(run):  # or the hint may hold a secret that the receipt lacks
        fields = [run.id, repo.git_dir, os.getcwd(), hint.advice, hint.command or ""]
        with suppress(OSError):
            write_atomically(_path(repo, run), json.dumps(fields).encode("ascii"))
            repo.set_permissions(_path(repo, run))


def recall_run_hint(repo: Repository, run: Receipt) -> RunHint | None:
    """Return the hint that this run gave, if it ran in this worktree."""
    with suppress(OSError, ValueError, TypeError):
        text = _path(repo, run).read_text("ascii")
        run_id, git_dir, folder, advice, command = map(str, json.loads(text))
        if (run_id, git_dir) == (run.id, repo.git_dir) and os.path.isdir(folder):
            return RunHint(Hint(ShellCommand(command) or None, advice), folder)
    return None


def _path(repo: Repository, run: Receipt) -> Path:
    return Path(repo.state_dir, "hints", run.definition)
