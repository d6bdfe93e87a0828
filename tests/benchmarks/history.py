"""What a year of receipts costs: in `log`, in the everyday commands, and on disk."""

from functools import partial

from benchmarks.rig import call, make_repository, medians, prove_all, receipt_on, with_history

REAL_RUNS = 300
REPORTING = """[checks.tests]
run = 'echo "<testsuite><testcase/></testsuite>" > junit.xml; date +%N; date +%N >&2'
junit = "junit.xml"
"""


def time_the_log(folder, rounds):
    for commits in (1000, 10_000):
        repo = with_history(folder, 100, commits)
        prove_all(repo, receipt_on(repo, "start~"), "start..main")
        call(repo, "git", "gc", "-q")
        log = partial(call, repo, "git", "evidence", "log")
        assert log("start..main").count(" pass") == commits
        jobs = {
            "start-up": partial(log, "main~..main"),
            "log": partial(log, "start..main"),
            "git": partial(call, repo, "git", "log", "--notes=evidence", "start..main"),
        }
        ms = medians(jobs, rounds if commits == 1000 else -(-rounds // 4))
        print(
            f"log over {commits:,} commits: {(ms['log'] - ms['start-up']) / ms['git']:.1f} x git"
            f" log, plus start-up ({ms['log']:.0f} ms; start-up {ms['start-up']:.0f} ms;"
            f" git log {ms['git']:.0f} ms)"
        )


def time_many_receipts(folder, rounds):
    few, many = (make_repository(folder, 100, receipts) for receipts in (100, 100_000))
    commands = {
        "show": ("show",),
        "show, refused": ("show", "untested"),
        "status": ("status",),
        "run": ("run", "--force"),
    }
    jobs = {
        (name, repo): partial(call, repo, "git", "evidence", *words)
        for name, words in commands.items()
        for repo in (few, many)
    }
    ms = medians(jobs, rounds)
    for name in commands:
        print(
            f"{name} at 100,000 receipts: {ms[name, many] / ms[name, few]:.2f} x at 100"
            f" ({ms[name, few]:.0f} ms)"
        )


def weigh_a_receipt(folder, rounds):
    """Real runs, each on a commit of its own. All that the notes ref reaches is counted."""
    repo = with_history(folder, 100, REAL_RUNS, REPORTING)
    call(repo, "git", "update-ref", "-d", "refs/notes/evidence")
    call(repo, "git", "evidence", "run", "--range", "start..main")
    call(repo, "git", "gc", "-q")
    size = int(call(repo, "git", "rev-list", "--disk-usage", "--objects", "refs/notes/evidence"))
    line = len(call(repo, "git", "notes", "--ref=evidence", "show", "main"))
    print(f"a receipt of {line:,} bytes takes {size / REAL_RUNS:,.0f} bytes, packed")
