"""`run`, in the worktree and over ranges."""

import sys
from functools import partial

from benchmarks.measuring import (
    COMMITS,
    POLICY,
    RECEIPTS,
    call,
    make_repository,
    medians,
    python,
    shared_repository,
    with_history,
)


def time_a_run(folder, rounds):
    for files, receipts in ((10_000, 0), (100_000, RECEIPTS)):
        at_one_size(shared_repository(folder, files, receipts), files, rounds)


def at_one_size(repo, files, rounds):
    jobs = {
        "python": python,
        "status": lambda: call(repo, "git", "status"),
        "run": lambda: call(repo, "git", "evidence", "run", "--", "true"),
    }
    ms = medians(jobs, rounds)
    budget = 15 * ms["python"] + 3 * ms["status"]
    print(
        f"run -- true at {files:,} files: {ms['run'] / budget:.2f} x (15 x python + 3 x git status)"
        f" ({ms['run']:.0f} ms; git status {ms['status']:.0f} ms)"
    )


def time_new_commits(folder, rounds):
    """The making of the copy is counted, and so is the check, which prints a new log each time."""
    policy = '[checks.tests]\nrun = ["cat", "d0/e0/f0.txt"]\n'
    repo = with_history(folder, 10_001, 100, policy)
    jobs = {
        "status": lambda: [call(repo, "git", "status") for _ in range(100)],
        "range": lambda: call(repo, "git", "evidence", "run", "--range", "start..main"),
    }

    def forget(name):
        for ref in ("refs/notes/evidence", "refs/evidence/artifacts"):
            call(repo, "git", "update-ref", "-d", ref)

    ms = medians(jobs, -(-rounds // 8), forget)
    print(
        f"a new commit in a range of 100, at 10,000 files: {ms['range'] / ms['status']:.1f} x git"
        f" status ({ms['range'] / 100:.0f} ms; git status {ms['status'] / 100:.0f} ms)"
    )


def time_proven_commits(folder, rounds):
    for files, keys, what in ((7, "", ""), (8, 'inputs = ["d0"]\n', " with inputs")):
        repo = with_history(folder, files, COMMITS, POLICY + keys)
        over = partial(call, repo, "git", "evidence", "run", "--range")
        over("start..main", "-j2")
        call(repo, "git", "gc", "-q")
        jobs = {
            "start-up": partial(over, "main~..main"),
            "range": partial(over, "start..main"),
            "log": partial(call, repo, "git", "log", "--notes=evidence", "start..main"),
        }
        ms = medians(jobs, rounds)
        print(
            f"{COMMITS:,} proven commits{what}: {(ms['range'] - ms['start-up']) / ms['log']:.1f} x"
            f" git log, plus start-up ({ms['range']:.0f} ms; start-up {ms['start-up']:.0f} ms;"
            f" git log {ms['log']:.0f} ms)"
        )


def time_two_at_once(folder, rounds):
    busy = '[checks.tests]\nrun = ["python", "-c", "for _ in range(40_000_000): pass"]\n'
    repo = with_history(folder, 9, 6, busy)
    over = partial(call, repo, "git", "evidence", "run", "--range", "start..main", "--force", "-j")
    ms = medians({count: partial(over, count) for count in "12"}, -(-rounds // 8))
    print(f"-j 2 on six busy checks: {ms['1'] / ms['2']:.2f} x as fast ({ms['2']:.0f} ms)")


def weigh_a_run(folder, rounds):
    """In a fresh process, since a child's peak counts the memory of whoever started it."""
    program = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = (
        "git-evidence",
        "run",
        "--",
        "sh",
        "-c",
        "yes 'a line of a log' | head -c 1000000000",
    )
    kilobytes = int(call(make_repository(folder, 3, 0), sys.executable, "-c", program, *command))
    print(f"a check that prints 1 GB: {kilobytes / 1000:.0f} MB at the peak")
