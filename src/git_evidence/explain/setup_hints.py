"""Suggests the `setup` with which a check could work in a clean copy."""

import json
import posixpath
from typing import NamedTuple

from git_evidence.git.objects import entry_at
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, ShellCommand
from git_evidence.model.phrases import format_command
from git_evidence.model.policy import POLICY_FILE, Check

UNKNOWN_SETUP = "<the command that makes them>"


class Installer(NamedTuple):
    """How a project that has the file `marker` installs its dependencies into `folder`."""

    marker: str
    command: ShellCommand
    folder: str
    users: tuple[str, ...]  # the words in a check's command that show that it uses them

    @property
    def serves_workspace(self) -> bool:
        """Whether its command, typed in a package's folder, finds the marker in a folder above."""
        return self.marker not in (
            "package.json",
            "poetry.lock",
            "requirements.txt",
            "composer.lock",
        )


NODE = ("npm", "npx", "node", "yarn", "pnpm", "bun", "node_modules")
NEW_VENV = "python3 -m venv .venv && .venv/bin/pip install"
INSTALLERS = [
    Installer(marker, ShellCommand(command), folder, users)
    for marker, command, folder, users in (
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "node_modules", NODE),
        (".yarnrc.yml", "yarn install --immutable", "node_modules", NODE),
        ("yarn.lock", "yarn install --frozen-lockfile", "node_modules", NODE),
        ("bun.lock", "bun install --frozen-lockfile", "node_modules", NODE),
        ("package-lock.json", "npm ci", "node_modules", NODE),
        ("package.json", "npm install --no-package-lock", "node_modules", NODE),
        # A Python that is not one of these would not use the new environment.
        ("uv.lock", "uv sync --frozen", ".venv", ("uv", ".venv")),
        ("poetry.lock", "poetry install", ".venv", ("poetry",)),
        ("requirements.txt", f"{NEW_VENV} -r requirements.txt", ".venv", (".venv",)),
        ("composer.lock", "composer install", "vendor", ("composer", "vendor")),
    )
]


def find_installer(repo: Repository, tree: str, check: Check) -> Installer | None:
    """Return the installer that both the check's command and the files in its folder point to.

    A stanza's folders may be the packages of a workspace, whose lock file is further up.
    """
    words = set(format_command(check.run).replace("/", " ").split())
    for installer in (installer for installer in INSTALLERS if words.intersection(installer.users)):
        levels = check.dir.count("/") + 1 if check.stanza and installer.serves_workspace else 0
        paths = (
            posixpath.join(check.dir, "../" * up, installer.marker) for up in range(levels + 1)
        )
        if any(entry_at(repo.objects, tree, posixpath.normpath(path)) for path in paths):
            return installer
    return None


def setup_hint(repo: Repository, tree: str, check: Check) -> Hint:
    """Return the line to add to the policy, for a check that has no `setup`."""
    installer = find_installer(repo, tree, check)
    line = f"setup = {json.dumps(installer.command if installer else UNKNOWN_SETUP)}"
    name = check.stanza or check.name or ""
    key = name if name.replace("-", "_").isidentifier() and name.isascii() else json.dumps(name)
    place = f"add to [checks.{key}] in" if name else "make it a check, with this line, in"
    return Hint(
        advice=f"if it needs ignored files, which a copy lacks, {place} {POLICY_FILE}: {line}"
    )
