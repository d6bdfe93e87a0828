"""What it costs to observe the files that a check reads outside its `inputs`."""

import time
from functools import partial

from benchmarks.measuring import NUMBERS, call, checks_run, medians, with_history

FILES = 10_000
SECONDS = 5
# It reads 2,500 files of its inputs and 100 others. It sleeps for a fixed time after that, so
# that slower reads would show, and the noise of a busy suite would not.
SUITE = f"""[checks.tests]
run = "cat d0/*/* d1/e0/* d1/e1/* > /dev/null && sleep {SECONDS}"
isolate = true
"""
INPUT, READ_FILE, UNREAD_FILE = "d0/e0/f0.txt", "d1/e0/f2500.txt", "d2/e0/f5000.txt"


def time_observing(folder, rounds):
    """Three quarters of the files are outside the inputs."""
    repos = {
        "without": with_history(folder, FILES, 1, SUITE),
        "with": with_history(folder, FILES, 1, f'{SUITE}inputs = ["d0"]\n'),
    }
    jobs = {name: partial(call, repo, "git", "evidence", "run") for name, repo in repos.items()}
    for job in jobs.values():
        job()
    time.sleep(1.1)  # so that no file of a copy is as new as its index
    ms = medians(jobs, min(rounds, 7), lambda name: edit(repos[name], INPUT))
    assert_reads_were_observed(repos["with"])
    print(
        f"observing reads, for a suite of {SECONDS} s at {FILES:,} files:"
        f" {ms['with'] / ms['without']:.3f} x the same check without inputs"
        f" ({ms['with']:.0f} ms; without {ms['without']:.0f} ms)"
    )


def edit(repo, path):
    (repo / path).write_text(f"edit {next(NUMBERS)}")


def assert_reads_were_observed(repo):
    for path, runs in ((UNREAD_FILE, 0), (READ_FILE, 1)):
        edit(repo, path)
        assert checks_run(repo) == runs, f"reads are not observed here: a change to {path}"
