"""Builds the `host` and the `environment` of a receipt."""

import os
import re
from collections.abc import Callable, Mapping

from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Environment, Host, HostClass
from git_evidence.runner.capture import hash_file
from git_evidence.system.identity import Machine

RECORDED_VARIABLES = (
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
IMAGE_VARIABLES = ("GIT_EVIDENCE_IMAGE", "CI_JOB_IMAGE")  # may give the container image's digest


def describe_host(
    machine: Machine, host_class: HostClass, executable: str | None, alias: str | None = None
) -> Host:
    system, name, release, _, processor = machine.uname
    return Host(
        name=name,
        id=machine.id,
        user=machine.user,
        host_class=host_class,
        os=f"{system} {release} {processor}",
        executable=executable,
        alias=alias,
    )


def describe_environment(
    machine: Machine,
    root: str,
    check: Check,
    env: Mapping[str, str],
    version_of: Callable[[str], str | None],
) -> Environment:
    """Describe the system, tool versions, lock files and variables that a check runs with.

    `root` is a local folder with the files of the tree, even if the check runs on another host.
    """
    image_names = " ".join(env.get(name, "") for name in IMAGE_VARIABLES)
    image = re.search(r"sha256:[0-9a-f]{64}", image_names)
    return Environment(
        uname=" ".join(machine.uname),
        python=version_of("python3"),
        cc=version_of("cc"),
        tool=version_of(check.program),
        lock_files=_hash_lock_files(root, check.dir),
        image=image[0] if image else None,
        variables={name: env[name] for name in RECORDED_VARIABLES if name in env},
    )


def _hash_lock_files(root: str, directory: str) -> dict[str, str]:
    """Return the SHA-256 of each lock file in the root and in the check's directory, by path."""
    hashes = {}
    folders = (".", directory)
    paths = {os.path.normpath(f"{folder}/{name}") for folder in folders for name in LOCK_FILES}
    for path in sorted(paths):
        if os.path.isfile(os.path.join(root, path)):
            hashes[path] = hash_file(os.path.join(root, path))
    return hashes
