"""Compares pygit2 with git's plumbing, on the jobs that commands do outside the hooks."""

import json
import resource
from pathlib import Path

from benchmarks.measuring import RECEIPTS, call, make_repository, shared_repository

WORKER = Path(__file__).with_name("libgit2_jobs.py")
FILES = 50_000
MAX_ROUNDS = 10
# `Repository.bulk_objects` avoids pygit2 wherever this setting exists, whatever its value.
WITHOUT_PYGIT2 = ("-c", "core.sharedRepository=false")
TREE_JOBS = ("list_files", "walk_folders", "diff_one_file", "narrow_to_folder", "narrow_by_suffix")


def compare_with_pygit2(folder, rounds):
    rounds = min(rounds, MAX_ROUNDS)
    small, large = shared_repository(folder, 100), shared_repository(folder, FILES, RECEIPTS)
    for job in TREE_JOBS:
        compare(small, job, "100 files", rounds)
        compare(large, job, f"{FILES:,} files", rounds)
    compare(small, "search_notes", "1 receipt", rounds)
    compare(large, "search_notes", f"{RECEIPTS:,} receipts", min(rounds, 3))
    compare(small, "store_outputs", "200 outputs", rounds)


def time_many_outputs(folder, rounds):
    for outputs in (61, 200):  # the fewest for which a run uses pygit2, and the most that it stores
        time_a_run(make_repository(folder, 100, 0), outputs, rounds)


def time_a_run(repo, outputs, rounds):
    """Print the least CPU times of a whole run, as it is and with pygit2 turned off."""
    write = f"mkdir -p out && head -c {outputs * 1000} /dev/urandom | split -a3 -b1000 - out/"

    def cpu_seconds(*options):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        call(repo, "git", *options, "evidence", "run", "--output", "out", "--", "sh", "-c", write)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    pairs = [(cpu_seconds(), cpu_seconds(*WITHOUT_PYGIT2)) for _ in range(min(rounds, MAX_ROUNDS))]
    pygit2, plumbing = map(min, zip(*pairs, strict=True))
    print(
        f"run, {outputs} outputs: pygit2 takes {pygit2 / plumbing:.2f} x plumbing"
        f" (plumbing {plumbing:.2f} s)"
    )


def compare(repo, job, size, rounds):
    """Print the least CPU times of a job. The two ways take turns, each time in a new process."""
    runs = {"plumbing": [], "pygit2": []}
    for _ in range(rounds):
        for way, results in runs.items():
            results.append(json.loads(call(repo, "python", WORKER, job, way)))
    assert len({run["answer"] for results in runs.values() for run in results}) == 1, job
    plumbing = min(run["job_ms"] for run in runs["plumbing"])
    with_import = min(run["import_ms"] + run["job_ms"] for run in runs["pygit2"])
    without_import = min(run["job_ms"] for run in runs["pygit2"])
    print(
        f"{job}, {size}: pygit2 takes {with_import / plumbing:.2f} x plumbing"
        f" ({with_import:.1f} ms, or {without_import:.1f} ms once imported;"
        f" plumbing {plumbing:.1f} ms)"
    )
