"""The versions of tools, asked once a day and whenever the tool changes."""

import hashlib
import os
import re
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from git_evidence.runner.shell import resolve

# Only these are asked: any other program might take `--version` as an order to do its work.
KNOWN = re.compile(
    r"python[\d.]*|pytest|tox|nox|ruff|mypy|uv|poetry|node|npm|npx|pnpm|yarn|bun|deno"
    r"|cargo|rustc|go|gotestsum|g?make|cmake|ctest|ninja|just|cc|gcc|clang|mvn|ruby|php|dotnet"
)
QUESTIONS = {"go": ["version"], "pytest": ["--noconftest", "--version"]}
# A version manager's shim stays the same file while these choose what it runs.
SELECTOR_FILES = (".python-version", ".tool-versions", ".nvmrc", "rust-toolchain.toml", "mise.toml")
SELECTOR_VARIABLES = ("PYENV_VERSION", "RUSTUP_TOOLCHAIN", "VIRTUAL_ENV")
MAX_AGE = 24 * 3600
TIMEOUT = 10


class Versions:
    def __init__(self, cache: str, root: str, cwd: str, env: Mapping[str, str]) -> None:
        self._cache = Path(cache)
        self._root = root
        self._cwd = cwd
        self._env = env
        files = [os.path.join(folder, name) for folder in (root, cwd) for name in SELECTOR_FILES]
        self._selectors = [*map(_identity, files), *map(env.get, SELECTOR_VARIABLES)]

    def of(self, program: str) -> str | None:
        arguments = question_for(program)
        path = resolve(program, self._cwd, self._env) if arguments else None
        if path is None or self._is_the_projects_own(Path(path)):
            return None
        key = ascii([path, _identity(path), self._selectors])
        entry = self._cache / hashlib.sha256(key.encode()).hexdigest()[:16]
        with suppress(OSError):
            fresh = entry.stat().st_mtime > time.time() - MAX_AGE
            if fresh and (line := entry.read_text("utf-8", "replace")).endswith("\n"):
                return line.strip() or None
        version = first_line(ask([path, *arguments], self._cwd, self._env))
        self._cache.mkdir(parents=True, exist_ok=True)
        entry.write_text(f"{version}\n", "utf-8")
        return version or None

    def _is_the_projects_own(self, path: Path) -> bool:
        """A script such as ./make only shares a tool's name."""
        installed = (path.parent.parent / "pyvenv.cfg").exists() or "node_modules" in path.parts
        return path.is_relative_to(self._root) and not installed


def ask(argv: list[str], cwd: str, env: Mapping[str, str]) -> bytes:
    """What a tool says of itself; nothing if it fails or is slow. It leaves no bytecode behind."""
    try:
        answer = subprocess.run(
            argv,
            cwd=cwd,
            env={**env, "PYTHONDONTWRITEBYTECODE": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return b""
    return answer.stdout or answer.stderr


def question_for(program: str) -> list[str]:
    """The arguments that ask for its version; none if it may not be asked."""
    name = os.path.basename(program)
    return QUESTIONS.get(name, ["--version"]) if KNOWN.fullmatch(name) else []


def first_line(answer: bytes) -> str:
    return answer.decode(errors="replace").strip().partition("\n")[0][:200]


def _identity(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
