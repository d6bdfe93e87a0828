"""Finds the Python and Node packages that are installed for a check, without running any."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from git_evidence.runner.versions import ToolVersions

SITE_FOLDERS_SCRIPT = (
    "import site; print(*site.getsitepackages(), sep='\\n');"
    " site.ENABLE_USER_SITE and print(site.getusersitepackages())"
)
PYTHON_METADATA = (".dist-info", ".egg-info", ".egg-link", ".egg")  # their names hold the versions
# In node_modules: npm's and Yarn's lists of what they installed, and pnpm's.
NODE_INSTALL_LISTS = (".package-lock.json", ".yarn-state.yml", ".pnpm/lock.yaml")


def python_path(cwd: str, env: Mapping[str, str]) -> list[str]:
    """Return the folders on PYTHONPATH."""
    entries = env.get("PYTHONPATH", "").split(os.pathsep)
    return [os.path.join(cwd, entry) for entry in entries if entry]


def site_folders(python: str, versions: ToolVersions) -> list[str]:
    """Return the folders into which this Python's packages are installed."""
    return versions.cached_answer(python, ["-c", SITE_FOLDERS_SCRIPT]).splitlines()


def installed_packages(
    pythons: Sequence[str], root: str, cwd: str, env: Mapping[str, str], versions: ToolVersions
) -> dict[str, str]:
    """Return a digest of the packages' names and versions, for each language that has any."""
    project_folders = _folders_up_to(root, cwd)
    python_folders = [
        *python_path(cwd, env),
        *(f for python in pythons for f in site_folders(python, versions)),
        # uv, Poetry and PDM use this environment without its being activated.
        *(str(f) for at in project_folders for f in Path(at).glob(".venv/lib/*/site-packages")),
    ]
    node_folders = [os.path.join(folder, "node_modules") for folder in project_folders]
    digests = {
        "python": _digest(_python_packages, python_folders),
        "node": _digest(_node_packages, node_folders),
    }
    return {language: digest for language, digest in digests.items() if digest}


def node_package_folders(node_modules: str) -> list[Path]:
    """Return the folder of each package directly in node_modules, or in a scope there."""
    return [*Path(node_modules).glob("[!.@]*"), *Path(node_modules).glob("@*/*")]


def _folders_up_to(root: str, cwd: str) -> list[str]:
    """Return `cwd` and the folders above it, as far as `root`."""
    folders = (Path(cwd), *Path(cwd).parents)
    return [str(folder) for folder in folders if folder.is_relative_to(root)]


def _digest(list_packages: Callable[[str], Iterable[bytes]], folders: Sequence[str]) -> str | None:
    packages: set[bytes] = set()
    for folder in folders:
        with suppress(OSError):
            packages |= _listing(list_packages, folder, os.stat(folder).st_mtime_ns)
    return hashlib.sha256(b"\0".join(sorted(packages))).hexdigest()[:16] if packages else None


@lru_cache(maxsize=256)
def _listing(
    list_packages: Callable[[str], Iterable[bytes]], folder: str, mtime_ns: int
) -> frozenset[bytes]:
    """List a folder once for all checks, and again after it has changed."""
    return frozenset(list_packages(folder))


def _python_packages(folder: str) -> Iterator[bytes]:
    return (os.fsencode(name) for name in os.listdir(folder) if name.endswith(PYTHON_METADATA))


def _node_packages(node_modules: str) -> Iterator[bytes]:
    """Yield a hash of each package's manifest. A workspace's own packages are not installed."""
    manifests = [
        package / "package.json"
        for package in node_package_folders(node_modules)
        if not package.is_symlink() or "node_modules" in package.resolve().parts
    ]
    for file in (*manifests, *(Path(node_modules, name) for name in NODE_INSTALL_LISTS)):
        with suppress(OSError):
            yield hashlib.sha256(file.read_bytes()).digest()
