"""A warm run in a standing copy: our own share of it, and its time against the suite by hand."""

import os
import time
import tomllib
from functools import partial
from pathlib import Path

from benchmarks.measuring import NUMBERS, call, medians, python, with_history

ISOLATED = (
    '[checks.tests]\nrun = ["true"]\nsetup = "mkdir -p deps"\nkeep = ["deps"]\nisolate = true\n'
)
COMMENT_MARKS = {".py": "#"}  # and // for all other files


def time_own_share(folder, rounds, sizes=(10_000, 100_000)):
    for files in sizes:
        at_one_size(with_history(folder, files, 1, ISOLATED), files, min(rounds, 15))


def at_one_size(repo, files, rounds):
    def edit(name):
        if name == "run":
            (repo / "d0/e0/f0.txt").write_text(str(next(NUMBERS)))

    jobs = {
        "python": python,
        "status": partial(call, repo, "git", "status"),
        "run": partial(call, repo, "git", "evidence", "run"),
    }
    jobs["run"]()
    time.sleep(1.1)  # so that no file of the copy is as new as its index
    ms = medians(jobs, rounds, edit)
    budget = 15 * ms["python"] + 4 * ms["status"]
    print(
        f"a warm isolated run at {files:,} files: {ms['run'] / budget:.2f} x (15 x python + 4 x git"
        f" status) ({ms['run']:.0f} ms; git status {ms['status']:.0f} ms;"
        f" python {ms['python']:.0f} ms)"
    )


def time_real_projects(folder, rounds):
    """EVIDENCE_BENCHMARK_FILES names a source file in each clone, separated as in PATH.

    Each clone needs a policy with isolated checks, as `init` writes it.
    """
    files = os.environ.get("EVIDENCE_BENCHMARK_FILES", "")
    if not files:
        print("real projects: set EVIDENCE_BENCHMARK_FILES to a source file in each clone")
    for file in filter(None, files.split(os.pathsep)):
        in_one_project(Path(file).resolve(), min(rounds, 3))


def in_one_project(file, rounds):
    """By hand, each required check's command runs in the worktree, without its `setup`."""
    repo, original = (
        Path(call(file.parent, "git", "rev-parse", "--show-toplevel")),
        file.read_text(),
    )
    checks = tomllib.loads((repo / ".evidence.toml").read_text())["checks"].values()

    def by_hand(key):
        for check in checks:
            if check.get("required", True) and (command := check.get(key)):
                argv = ["sh", "-c", command] if isinstance(command, str) else command
                variables = [f"{name}={value}" for name, value in check.get("env", {}).items()]
                call(repo / check.get("dir", "."), "env", *variables, *argv)

    def edit(name):
        file.write_text(f"{original}{COMMENT_MARKS.get(file.suffix, '//')} {time.time_ns()}\n")

    by_hand("setup")
    jobs = {
        "by hand": partial(by_hand, "run"),
        "run": partial(call, repo, "git", "evidence", "run"),
    }
    try:
        ms = medians(jobs, rounds, edit)
    finally:
        file.write_text(original)
    print(
        f"a warm isolated run of {repo.name}: {ms['run'] / ms['by hand']:.2f} x the suite by hand"
        f" ({ms['run'] / 1000:.1f} s; by hand {ms['by hand'] / 1000:.1f} s)"
    )
