"""The repository's own list of files to ignore, which is in no commit."""

import os
import re
from collections.abc import Iterable

from git_evidence.git.repository import Repository
from git_evidence.model.hints import ShellCommand, command

# A new file under one of these is best ignored by the folder's name.
TOOL_FOLDER = r"(?:^|/)(__pycache__|node_modules|\.[\w-]+_cache|\.hypothesis)/"


def exclude_file(repo: Repository) -> str:
    return os.path.join(repo.common_dir, "info", "exclude")


def ignore_rule_for(repo: Repository, path: str) -> str | None:
    """One that ignores this file, if it is in the worktree, untracked and not yet ignored."""
    whole = os.path.realpath(path)
    if not (repo.has_worktree and whole.startswith(f"{repo.root}/")):
        return None
    inside = os.path.relpath(whole, repo.root)
    return f"/{escape_glob(inside)}" if f"?? {inside}" in repo.status([inside]) else None


def command_to_ignore(
    repo: Repository, rules: Iterable[str], shown_as: str | None = None
) -> ShellCommand:
    """`shown_as` is another path to the file. A repository from a template may lack its folder."""
    file = shown_as or exclude_file(repo)
    append = command("printf", "%s\\n", *rules, ShellCommand(">>"), file)
    has_folder = os.path.isdir(os.path.dirname(exclude_file(repo)))
    return append if has_folder else command("mkdir", "-p", os.path.dirname(file)).then(append)


def ignore_rules(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(_rule, paths)))


def escape_glob(path: str) -> str:
    """A pattern, in the syntax of .gitignore, that matches just this path."""
    return re.sub(r"[*?[\\]", r"\\\g<0>", path)


def tool_folder(path: str) -> str | None:
    found = re.search(TOOL_FOLDER, path)
    return found[1] if found else None


def _rule(path: str) -> str:
    return f"{folder}/" if (folder := tool_folder(path)) else f"/{escape_glob(path)}"
