"""What a year of receipts costs: in `log`, in the everyday commands, and on disk."""

import os
from functools import partial

from benchmarks.measuring import (
    call,
    import_commits,
    like,
    make_repository,
    medians,
    note_path,
    prove_all,
    receipt_on,
    with_history,
)

NOTES = "refs/notes/evidence"
REAL_RUNS = 200
LIKE_THEM = 10_000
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
    """Each is on a commit of its own. The notes' own commits and trees are counted too."""
    repo = with_history(folder, 100, REAL_RUNS, REPORTING)
    call(repo, "git", "update-ref", "-d", NOTES)
    call(repo, "git", "evidence", "run", "--range", "start..main")
    print(f"a receipt among {REAL_RUNS} real ones: {packed(repo) / REAL_RUNS:,.0f} bytes, packed")
    receipt = receipt_on(repo)

    def another():
        commit, tree = os.urandom(20).hex(), os.urandom(20).hex()
        line = like(receipt, commit=commit, tree=tree, subject=tree, outcomes=os.urandom(32).hex())
        return [(note_path(key), line) for key in (commit, tree)]

    more = (another() for _ in range(LIKE_THEM - REAL_RUNS))
    import_commits(repo, NOTES, more, f"{NOTES}^0")
    print(f"a receipt among {LIKE_THEM:,} like them: {packed(repo) / LIKE_THEM:,.0f} bytes, packed")


def packed(repo):
    call(repo, "git", "repack", "-adfq")  # as `git gc` packs loose objects
    return int(call(repo, "git", "rev-list", "--disk-usage", "--objects", NOTES))
