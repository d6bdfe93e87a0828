"""Makes ignore rules for `info/exclude`, the repository's own list that is in no commit."""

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
    """Return a rule that ignores this file, if it is an untracked, unignored worktree file."""
    absolute = os.path.realpath(path)
    if not (repo.has_worktree and absolute.startswith(f"{repo.root}/")):
        return None
    relative = os.path.relpath(absolute, repo.root)
    return f"/{escape_glob(relative)}" if f"?? {relative}" in repo.status([relative]) else None


def add_ignore_rule(repo: Repository, rule: str) -> None:
    """Append a rule to `info/exclude`, whose last line may lack its newline."""
    os.makedirs(os.path.dirname(exclude_file(repo)), exist_ok=True)
    with open(exclude_file(repo), "ab") as file:
        file.write(os.fsencode(f"\n{rule}\n"))


def command_to_ignore(
    repo: Repository, rules: Iterable[str], shown_as: str | None = None
) -> ShellCommand:
    """Return the command that adds the rules to `info/exclude`, written as `shown_as` if given.

    The command also makes the `info` folder if that is missing, as it can be with a template.
    """
    file = shown_as or exclude_file(repo)
    append = command("printf", "%s\\n", *rules, ShellCommand(">>"), file)
    has_folder = os.path.isdir(os.path.dirname(exclude_file(repo)))
    return append if has_folder else command("mkdir", "-p", os.path.dirname(file)).then(append)


def ignore_rules(paths: Iterable[str]) -> list[str]:
    """Return rules that ignore these paths, with a single rule for a whole tool folder."""
    return list(dict.fromkeys(map(_ignore_rule, paths)))


def escape_glob(path: str) -> str:
    """Return a pattern, in the syntax of .gitignore, that matches only this path."""
    return re.sub(r"[*?[\\]", r"\\\g<0>", path)


def tool_folder(path: str) -> str | None:
    """Return the name of the tool's folder, such as `__pycache__`, that holds the path, if any."""
    match = re.search(TOOL_FOLDER, path)
    return match[1] if match else None


def _ignore_rule(path: str) -> str:
    return f"{folder}/" if (folder := tool_folder(path)) else f"/{escape_glob(path)}"
