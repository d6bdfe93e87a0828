"""Where a setting comes from, and the command that changes it there."""

import os
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.hints import ShellCommand, command, git


class Setting(NamedTuple):
    key: str
    value: str
    scope: str  # system, global, local, worktree, or command for the environment
    file: str  # empty for the repository's own

    def config_command(self, *arguments: str) -> ShellCommand:
        """The `git config` command with these arguments, for the file that has this setting."""
        if self.scope == "command":
            return command("unset", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")
        return git("config", *(["--file", self.file] if self.file else []), *arguments)

    @property
    def unset_command(self) -> ShellCommand:
        return self.config_command("--unset-all", self.key)


def settings_matching(repo: Repository, pattern: str) -> list[Setting]:
    """In git's order, so the last of a name is in force."""
    listed = repo.git.text_or_none("config", "-z", "--show-scope", "--show-origin", "--get-regexp", pattern)
    words, found = (listed or "").split("\0")[:-1], []
    for scope, origin, entry in zip(words[::3], words[1::3], words[2::3], strict=True):
        key, has_value, value = entry.partition("\n")
        file = os.path.abspath(os.path.join(repo.git.cwd or "", origin.removeprefix("file:")))
        is_own = file == os.path.join(repo.common_dir, "config")
        found.append(Setting(key, value if has_value else "true", scope, "" if is_own else file))
    return found


def add_local_setting(repo: Repository, key: str, value: str) -> None:
    repo.git.run("config", "--local", "--add", key, value)


def remove_local_setting(repo: Repository, key: str, value: str) -> None:
    """Remove this value of the key from the repository's config, if it is there."""
    repo.git.text_or_none("config", "--local", "--unset-all", "--fixed-value", key, value)


def append_include(repo: Repository, path: str) -> None:
    """Include a file at the very end of the repository's config, where it takes precedence.

    `git config --add` would put it in an earlier [include] section.
    """
    repo.git.run("config", "--local", "new-evidence.path", path)
    repo.git.run("config", "--local", "--rename-section", "new-evidence", "include")


def pager_command(repo: Repository) -> str | None:
    """Return the shell command that git would page with, or None if paging is off."""
    pager = repo.git.text_or_none("var", "GIT_PAGER")
    return None if pager == "cat" else pager


def configured_hooks(repo: Repository) -> list[str]:
    """Those that git 2.54 and later run from their config. A disabled one has a word before it."""
    return (repo.git.text_or_none("hook", "list", "pre-push") or "").splitlines()
