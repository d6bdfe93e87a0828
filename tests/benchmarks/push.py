"""`git evidence push` with nothing left to run, against a gated `git push`."""

from benchmarks.measuring import call, make_repository, medians, python


def time_a_push(folder, rounds):
    for files in (100, 10_000):
        at_one_size(make_repository(folder, files, 0), files, rounds)


def at_one_size(repo, files, rounds):
    """Each round pushes the same tested commit, with publishing on and its receipt published."""
    call(repo, "git", "config", "evidence.publish", "true")
    before = call(repo, "git", "rev-parse", "origin/main")

    def rewind(name):
        call(f"{repo}.git", "git", "update-ref", "refs/heads/main", before)
        call(repo, "git", "update-ref", "refs/remotes/origin/main", before)

    jobs = {
        "python": python,
        "gated": lambda: call(repo, "git", "push", "origin", "main"),
        "ours": lambda: call(repo, "git", "evidence", "push", "origin", "main"),
    }
    ms = medians(jobs, rounds, rewind)
    print(
        f"push with nothing to run, at {files:,} files:"
        f" {(ms['ours'] - ms['gated']) / ms['python']:.1f} x python more than a gated git push"
        f" ({ms['ours']:.0f} ms against {ms['gated']:.0f} ms; python {ms['python']:.1f} ms)"
    )
