"""Describes the host and the surroundings of a run."""

import hashlib
import os
import pwd
import re
from collections.abc import Mapping
from typing import Any

from git_evidence.runner.identity import host_id
from git_evidence.runner.versions import Versions

VARIABLES = (
    *("CI", "GITHUB_REPOSITORY", "GITHUB_RUN_ID", "CI_JOB_ID", "CI_PROJECT_PATH"),
    *("LANG", "LC_ALL", "TZ", "SOURCE_DATE_EPOCH"),
    *("PYTEST_ADDOPTS", "PYTHONHASHSEED", "PYTHONOPTIMIZE", "NODE_ENV", "NODE_OPTIONS"),
    *("CC", "CFLAGS", "GOFLAGS", "MAKEFLAGS", "RUSTFLAGS", "RUSTUP_TOOLCHAIN"),
)
LOCK_FILES = (
    *("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock", "requirements.txt"),
    *("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "Cargo.lock", "go.sum"),
    *("Gemfile.lock", "composer.lock", "gradle.lockfile", "flake.lock", "pixi.lock"),
)
IMAGE_VARIABLES = ("GIT_EVIDENCE_IMAGE", "CI_JOB_IMAGE")


def default_host_class(env: Mapping[str, str]) -> str:
    return "laptop" if env.get("CI", "").lower() in ("", "0", "false") else "ci"


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # containers often run under an id that has no name
        return str(os.getuid())


def describe_host(host_class: str, executable: str | None) -> dict[str, Any]:
    system = os.uname()
    return {
        "name": system.nodename,
        "id": host_id(),
        "user": user_name(),
        "class": host_class,
        "os": f"{system.sysname} {system.release} {system.machine}",
        "executable": executable,
    }


def describe_environment(
    root: str, directory: str, program: str, env: Mapping[str, str], cache: str
) -> dict[str, Any]:
    versions = Versions(cache, root, os.path.join(root, directory), env)
    image = re.search(r"sha256:[0-9a-f]{64}", " ".join(env.get(n, "") for n in IMAGE_VARIABLES))
    return {
        "uname": " ".join(os.uname()),
        "python": versions.of("python3"),
        "cc": versions.of("cc"),
        "tool": versions.of(program),
        "lock_files": _lock_files(root, directory),
        "image": image[0] if image else None,
        "variables": {name: env[name] for name in VARIABLES if name in env},
    }


def _lock_files(root: str, directory: str) -> dict[str, str]:
    hashes = {}
    paths = {os.path.normpath(f"{at}/{name}") for at in (".", directory) for name in LOCK_FILES}
    for path in sorted(paths):
        if os.path.isfile(os.path.join(root, path)):
            with open(os.path.join(root, path), "rb") as file:
                hashes[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes
