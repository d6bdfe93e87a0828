"""`watch`: how soon it starts a commit's run, and what it costs while idle."""

import os
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.measuring import call, with_history

IDLE_SECONDS = 10


def time_the_watch(folder, rounds, files=10_000):
    """The copy is warm, since the watch has run the commit before. The check writes to a FIFO."""
    os.mkfifo(fifo := folder / "started")
    policy = f'[checks.tests]\nrun = "echo > {fifo}"\nisolate = true\n'
    repo = with_history(folder, files, 1, policy)
    who = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
    delays = []
    with subprocess.Popen(
        ["git-evidence", "watch"], cwd=repo, env=env, stdout=subprocess.PIPE, text=True
    ) as watch:
        try:
            fifo.read_text()
            for number in range(min(rounds, 20)):
                wait_until_idle(watch)
                time.sleep(number % 10 / 100)  # so that commits fall all over the polling interval
                (repo / "d0/e0/f0.txt").write_text(f"edit {number}")
                call(repo, "git", *who, "commit", "-qam", "A change")
                committed = time.perf_counter()
                fifo.read_text()
                delays.append(time.perf_counter() - committed)
            wait_until_idle(watch)
            share = idle_cpu_share(watch.pid)
        finally:
            watch.terminate()
    print(
        f"a commit, until watch starts its check, at {files:,} files:"
        f" {statistics.median(delays):.2f} s (at most {max(delays):.2f} s)"
    )
    print(f"an idle watch: {share:.2%} of a core")


def wait_until_idle(watch):
    next(line for line in watch.stdout if "nothing to run" in line)


def idle_cpu_share(pid):
    time.sleep(3)  # it looks once more, two seconds after a change
    before = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    return (cpu_seconds(pid) - before) / IDLE_SECONDS


def cpu_seconds(pid):
    """The user and system time of the process, and of the children that it has waited for."""
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, after_name[11:15])) / os.sysconf("SC_CLK_TCK")
