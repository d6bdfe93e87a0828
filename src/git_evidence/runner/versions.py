"""Asks tools for their versions. An answer is cached for a day, or until the tool changes."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from git_evidence.runner.shell import find_program
from git_evidence.system.programs import run_program

# Only these are asked. Another program might ignore `--version`, and do its usual work.
KNOWN_TOOLS = re.compile(
    r"python[\d.]*|pytest|tox|nox|ruff|mypy|uv|poetry|node|npm|npx|pnpm|yarn|bun|deno"
    r"|cargo|rustc|go|gotestsum|g?make|cmake|ctest|ninja|just|cc|gcc|clang|mvn|ruby|php|dotnet"
)
SPECIAL_ARGUMENTS = {"go": ["version"], "pytest": ["--noconftest", "--version"]}
# A version manager's shim stays the same file while these choose what it runs.
SELECTOR_FILES = (".python-version", ".tool-versions", ".nvmrc", "rust-toolchain.toml", "mise.toml")
SELECTOR_VARIABLES = ("PYENV_VERSION", "RUSTUP_TOOLCHAIN", "VIRTUAL_ENV")
CACHE_SECONDS = 24 * 3600
TIMEOUT_SECONDS = 10
END_OF_ENTRY = b"\0"  # a cached answer without it is still being written


class ToolVersions:
    """The versions of the tools that a check in `cwd` would run, cached in the folder `cache`."""

    def __init__(
        self,
        cache: str,
        root: str,
        cwd: str,
        env: Mapping[str, str],
        set_permissions: Callable[[Path], None],
    ) -> None:
        self._cache = Path(cache)
        self._set_permissions = set_permissions
        self._root = root
        self._cwd = cwd
        self._env = env
        files = [os.path.join(folder, name) for folder in (root, cwd) for name in SELECTOR_FILES]
        self._selectors = [*map(file_stamp, files), *map(env.get, SELECTOR_VARIABLES)]

    def version_of(self, program: str) -> str | None:
        """Return the first line of the program's version, or None if it is not known."""
        arguments = version_arguments(program)
        path = find_program(program, self._cwd, self._env) if arguments else None
        if path is None or self._is_project_script(Path(path)):
            return None
        return first_line(os.fsencode(self.cached_answer(path, arguments))) or None

    def cached_answer(self, path: str, arguments: list[str]) -> str:
        """Return what the tool prints for these arguments, or "" if it fails."""
        key = ascii([path, arguments, file_stamp(path), self._selectors])
        entry = self._cache / hashlib.sha256(key.encode()).hexdigest()[:16]
        with suppress(OSError):
            is_fresh = entry.stat().st_mtime > time.time() - CACHE_SECONDS
            if is_fresh and (answer := entry.read_bytes()).endswith(END_OF_ENTRY):
                return os.fsdecode(answer.removesuffix(END_OF_ENTRY))
        if not os.path.isdir(self._cwd):
            return ""
        answer = query_tool([path, *arguments], self._cwd, self._env)
        with suppress(OSError):  # as on a full disk; the tool is then asked again
            self._cache.mkdir(parents=True, exist_ok=True)
            entry.write_bytes(answer + END_OF_ENTRY)
            self._set_permissions(entry)
        return os.fsdecode(answer)

    def _is_project_script(self, path: Path) -> bool:
        """Return whether it is a script, such as ./make, that only shares a tool's name."""
        return path.is_relative_to(self._root) and not is_installed(str(path))


def is_installed(program: str) -> bool:
    """Return whether the program at this path is in a virtual environment or in node_modules."""
    path = Path(program)
    return (path.parent.parent / "pyvenv.cfg").exists() or "node_modules" in path.parts


def query_tool(argv: list[str], cwd: str, env: Mapping[str, str]) -> bytes:
    """Run a tool, and return its output, or nothing if it fails or times out."""
    env = {**env, "PYTHONDONTWRITEBYTECODE": "1"}  # so that Python leaves no files behind
    try:
        result = run_program(argv, cwd=cwd, env=env, timeout=TIMEOUT_SECONDS)
    except OSError:  # TimeoutError too
        return b""
    return b"" if result.exit_code else result.stdout or result.stderr


def version_arguments(program: str) -> list[str]:
    """Return the arguments that ask for the program's version, or [] if it must not be asked."""
    name = os.path.basename(program)
    return SPECIAL_ARGUMENTS.get(name, ["--version"]) if KNOWN_TOOLS.fullmatch(name) else []


def first_line(answer: bytes) -> str:
    return answer.decode(errors="replace").strip().partition("\n")[0][:200]


def file_stamp(path: str) -> tuple[int, int, int] | None:
    """Return a value that changes when the file does, or None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
