"""A workspace with a check for each package: `run` and the hook against Turborepo's cached run."""

import json
import os
import shutil
import time
from functools import partial

from benchmarks.history import packed
from benchmarks.measuring import NUMBERS, call, checks_run, hook, import_commit, medians

PACKAGES = 200
FILES_IN_A_PACKAGE = 250
MORE_CHECKS = 20  # how many runs give the cost of one
#: Each check reads these from outside its package, so each receipt has reads to compare.
SHARED_FILES = ("settings.json", "packages/p0/package.json")
CHECK = ["cat", *(f"../../{path}" for path in SHARED_FILES)]
STANZA = f'[checks.tests]\neach = "packages/*"\nrun = {json.dumps(CHECK)}\n'
TURBO_SETTINGS = {
    "TURBO_TELEMETRY_DISABLED": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "TURBO_DAEMON": "false",
    "TURBO_CACHE": "local:rw",
}


def time_a_workspace(folder, rounds, packages=PACKAGES):
    if not shutil.which("npm"):
        print("a workspace: needs npm, to install Turborepo")
        return
    repo = make_workspace(folder, packages)
    size = f"{packages} checks and {packages * FILES_IN_A_PACKAGE:,} files"
    assert checks_run(repo) == packages
    print(
        f"a receipt with its reads, among {packages}: {packed(repo) / packages:,.0f} bytes, packed"
    )
    time_nothing_to_run(repo, install_turbo(folder), size, min(rounds, 15))
    time_each_check(repo, f"in a copy, at {size}", min(rounds, 5))
    commit(repo, {".evidence.toml": STANZA})
    checks_run(repo)
    time_each_check(repo, f"in the worktree, at {size}", min(rounds, 5))


def workspace_files(packages, npm_version):
    root = {"name": "root", "workspaces": ["packages/*"], "packageManager": f"npm@{npm_version}"}
    yield "package.json", json.dumps(root)
    yield "turbo.json", json.dumps({"globalDependencies": SHARED_FILES, "tasks": {"test": {}}})
    yield ".evidence.toml", f"{STANZA}isolate = true\n"
    yield ".gitignore", ".turbo\nnode_modules\n"
    yield "README.md", "A workspace\n"
    yield "settings.json", "{}\n"
    for name in (f"p{number}" for number in range(packages)):
        manifest = {"name": name, "version": "1.0.0", "scripts": {"test": " ".join(CHECK)}}
        yield f"packages/{name}/package.json", json.dumps(manifest)
        paths = (f"packages/{name}/e{n // 50}/f{n}.txt" for n in range(FILES_IN_A_PACKAGE - 1))
        yield from ((path, path) for path in paths)


def make_workspace(folder, packages):
    """The remote's main is the checked-out commit, and the hook is installed."""
    repo = folder / f"workspace-{next(NUMBERS)}"
    call(folder, "git", "init", "-qb", "main", repo)
    call(folder, "git", "init", "-qb", "main", "--bare", f"{repo}.git")
    call(repo, "git", "remote", "add", "origin", f"{repo}.git")
    call(repo, "git", "config", "user.name", "Benchmark")
    call(repo, "git", "config", "user.email", "benchmark@example.com")
    npm_version = call(folder, "npm", "--version")
    import_commit(repo, "refs/heads/main", workspace_files(packages, npm_version))
    call(repo, "git", "reset", "-q", "--hard")
    call(repo, "npm", "install", "--package-lock-only", "--offline", "--no-audit")
    commit(repo, {})
    call(repo, "git", "push", "-q", "origin", "main")
    call(repo, "git", "remote", "set-head", "origin", "main")
    call(repo, "git", "evidence", "install")
    time.sleep(1.1)  # so that no file is as new as the index, which would make git reread it
    call(repo, "git", "status")
    return repo


def commit(repo, files):
    for path, text in files.items():
        (repo / path).write_text(text)
    call(repo, "git", "add", *(files or ["--all"]))
    call(repo, "git", "commit", "-qm", "A change")


def install_turbo(folder):
    """Return the native binary, and the Node script that npm puts before it."""
    call(folder, "npm", "install", "--prefix", "turborepo", "--no-audit", "turbo")
    os.environ |= TURBO_SETTINGS
    modules = folder / "turborepo/node_modules"
    (binary,) = modules.glob("@turbo/*/bin/turbo")
    print("turbo", call(folder, binary, "--version"))
    return {"turbo": binary, "turbo through Node": modules / ".bin/turbo"}


def time_nothing_to_run(repo, turbos, size, rounds):
    """Each job meets a new commit that changes the README, and reuses another tree's results.

    The hook is timed with publishing, as by default, and without.
    """
    hooks = {}

    def prepare(name):
        call(repo, "git", "push", "-q", "--no-verify", "origin", "main")
        commit(repo, {"README.md": f"edit {next(NUMBERS)}\n"})
        call(repo, "git", "config", "evidence.publish", str(name != "quiet hook").lower())
        hooks[name] = hook(repo, "main", 0)

    def run_turbo(program):
        assert "FULL TURBO" in call(repo, program, "run", "test")

    call(repo, turbos["turbo"], "run", "test")
    prepare("run")
    assert checks_run(repo) == 0
    jobs = {name: partial(run_turbo, program) for name, program in turbos.items()}
    jobs["run"] = partial(call, repo, "git", "evidence", "run")
    jobs["hook"] = lambda: hooks["hook"]()
    jobs["quiet hook"] = lambda: hooks["quiet hook"]()
    ms = medians(jobs, rounds, prepare)
    call(repo, "git", "config", "--unset", "evidence.publish")
    print(
        f"Turborepo's fully cached run, at {size}: {ms['turbo']:.0f} ms as its native binary,"
        f" {ms['turbo through Node']:.0f} ms through Node"
    )
    labels = {"run": "run", "hook": "the hook", "quiet hook": "the hook, with publishing off"}
    for name, label in labels.items():
        print(
            f"nothing to run, {label}: {ms[name] / ms['turbo']:.2f} x Turborepo's binary"
            f" ({ms[name]:.0f} ms)"
        )


def time_each_check(repo, where, rounds):
    """The first check that runs also pays for what all of them share, so it is given apart."""
    counts = (0, 1, 1 + MORE_CHECKS)

    def change_packages(count):
        if count in counts:
            paths = ["README.md", *(f"packages/p{number}/e0/f0.txt" for number in range(count))]
            commit(repo, dict.fromkeys(paths, f"edit {next(NUMBERS)}\n"))

    def run(count):
        assert checks_run(repo) == count

    jobs = {count: partial(run, count) for count in counts}
    ms = medians(jobs | {"status": partial(call, repo, "git", "status")}, rounds, change_packages)
    first, further = ms[1] - ms[0], (ms[1 + MORE_CHECKS] - ms[1]) / MORE_CHECKS
    print(
        f"each further check that runs {where}: {further / ms['status']:.2f} x git status"
        f" ({further:.0f} ms; git status {ms['status']:.0f} ms);"
        f" the first, {first / ms['status']:.2f} x ({first:.0f} ms)"
    )
