"""The rules of `keep`: which folders it names, and which changes make them out of date."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from git_evidence.model.policy import Check

# These files say what is installed, or with which tools and options. They are matched without
# globs, since compiling so many would take longer than all of a warm copy's cleaning.
MANIFEST_NAMES = {
    *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "noxfile.py", "uv.toml"),
    *("poetry.toml", "pdm.toml", "hatch.toml", "pixi.toml", "environment.yml", "environment.yaml"),
    *("package.json", "package.json5", "package.yaml", "npm-shrinkwrap.json", ".npmrc"),
    *("pnpm-workspace.yaml", "bunfig.toml", "Cargo.toml", "go.mod", "go.sum", "go.work"),
    *("go.work.sum", "pom.xml", "gradle.properties", "build.sbt", "Directory.Packages.props"),
    *("CMakeLists.txt", "CMakePresets.json", "meson.build", "configure.ac", "vcpkg.json"),
    *("Makefile", "makefile", "GNUmakefile", "Gemfile", "composer.json", "mix.exs"),
    *("pubspec.yaml", "Package.swift", "Package.resolved", "stack.yaml", "build.zig.zon"),
    *(".python-version", ".node-version", ".nvmrc", ".ruby-version", ".java-version"),
    *(".tool-versions", "mise.toml", ".mise.toml", "rust-toolchain", "rust-toolchain.toml"),
}
MANIFEST_PREFIXES = ("pylock.", ".pnpmfile.", ".yarnrc", "deno.json", "conanfile.", "cabal.project")
MANIFEST_SUFFIXES = (
    *(".lock", ".lockb", ".lockfile", "-lock.json", "-lock.yaml", ".lock.json", ".cmake"),
    *(".gradle", ".gradle.kts", ".versions.toml", "-wrapper.properties", ".csproj", ".fsproj"),
    *(".gemspec", ".cabal", "/.cargo/config", "/.cargo/config.toml"),
)
WORD_SEPARATORS = r"""[\s"'=;&|<>()]+"""


def keep_patterns(check: Check) -> list[str]:
    """Return the `keep` of the check and of all that it needs, as globs from the root."""
    patterns = (pattern for c in (check, *check.needed_tables) for pattern in c.kept_patterns)
    return sorted({pattern.removesuffix("/**") for pattern in patterns})


def is_kept(patterns: Sequence[str], folder: str, tracked_depth: int) -> bool:
    """Return whether a pattern names this folder, whose first `tracked_depth` parts are tracked.

    `**` stands only for tracked folders. Otherwise `**/__pycache__` would keep the folder of a
    deleted package, and Python would still import that.
    """
    return any(not rest for rest in _unmatched_parts(patterns, folder, tracked_depth))


def may_hold_kept(patterns: Sequence[str], folder: str, tracked_depth: int) -> bool:
    """Return whether a pattern could name a folder inside this one, as `build/cache` in `build`."""
    return any(_unmatched_parts(patterns, folder, tracked_depth))


def lies_in_kept(patterns: Sequence[str], path: str) -> bool:
    """Return whether a pattern could name this path, or a folder above it."""
    names = path.split("/")
    return any(is_kept(patterns, "/".join(names[:n]), n) for n in range(1, len(names) + 1))


def changes_dependencies(checks: Iterable[Check], paths: Iterable[str]) -> bool:
    """Return whether any of the files is a manifest or a lock file, or is named by a `setup`."""
    named = {path for check in checks for path in _named_by_setup(check)}
    return any(path in named or _is_manifest(path) for path in paths)


def _is_manifest(path: str) -> bool:
    name = posixpath.basename(path)
    if name.endswith((".txt", ".in")) and ("requirements" in path or "constraints" in name):
        return True
    return (
        name in MANIFEST_NAMES
        or name.startswith(MANIFEST_PREFIXES)
        or f"/{path}".endswith(MANIFEST_SUFFIXES)
    )


def _named_by_setup(check: Check) -> Iterator[str]:
    arguments = [check.setup] if isinstance(check.setup, str) else check.setup
    words = [*arguments, *re.split(WORD_SEPARATORS, " ".join(arguments))]
    return (posixpath.normpath(posixpath.join(check.dir, word)) for word in words)


def _unmatched_parts(
    patterns: Sequence[str], folder: str, tracked_depth: int
) -> Iterator[list[str]]:
    """Yield what is left of a pattern, for each way in which its start matches the folder."""

    def match(parts: list[str], depth: int) -> Iterator[list[str]]:
        if depth == len(names):
            yield parts
        elif parts[:1] == ["**"]:
            yield from match(parts[1:], depth)
            if depth < tracked_depth:
                yield from match(parts, depth + 1)
        elif parts and fnmatchcase(names[depth], parts[0]):
            yield from match(parts[1:], depth + 1)

    names = folder.split("/")
    for pattern in patterns:
        yield from match(pattern.split("/"), 0)
