"""Reads git's settings with their origins, and changes the repository's own."""

import os
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.hints import ShellCommand, command, git


class Setting(NamedTuple):
    key: str
    value: str
    scope: str  # system, global, local, worktree, or command for the environment
    file: str  # empty for the repository's own config file

    def config_command(self, *arguments: str) -> ShellCommand:
        """Return `git config` with these arguments, aimed at the file that has this setting.

        A setting from the environment has no file, so the command unsets the variables.
        """
        if self.scope == "command":
            return command("unset", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")
        return git("config", *(["--file", self.file] if self.file else []), *arguments)

    @property
    def unset_command(self) -> ShellCommand:
        return self.config_command("--unset-all", self.key)


def settings_matching(repo: Repository, pattern: str) -> list[Setting]:
    """List the settings whose keys match a regular expression. The last of a key is in force."""
    listing = repo.git.text_or_none(
        "config", "-z", "--show-scope", "--show-origin", "--get-regexp", pattern
    )
    fields, settings = (listing or "").split("\0")[:-1], []
    for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        key, has_value, value = entry.partition("\n")
        file = os.path.abspath(os.path.join(repo.git.cwd or "", origin.removeprefix("file:")))
        is_local = file == os.path.join(repo.common_dir, "config")
        value = value if has_value else "true"
        settings.append(Setting(key, value, scope, "" if is_local else file))
    return settings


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
    """List the pre-push hooks that git 2.54 and later run from their config.

    Git prints a word before the name of a disabled hook.
    """
    return (repo.git.text_or_none("hook", "list", "pre-push") or "").splitlines()
