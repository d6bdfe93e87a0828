"""Publishing and fetching."""

from functools import partial

from benchmarks.measuring import (
    RECEIPTS,
    call,
    hook,
    make_repository,
    medians,
)


def time_sharing(folder, rounds):
    """One new receipt at a time goes from a clone to its remote, and on to a second clone."""
    jobs, ways = {}, ("the hook publishes", "sync fetches", "sync publishes")
    for receipts in (50, RECEIPTS):
        repo = make_repository(folder, 6, receipts)
        call(repo, "git", "config", "evidence.publish", "true")
        call(repo, "git", "push", "-q", "origin", "main")
        call(repo, "git", "evidence", "sync", "--all")
        call(folder, "git", "clone", "-q", "--no-local", f"{repo}.git", f"{repo}-second")
        sync = partial(call, f"{repo}-second", "git", "evidence", "sync", "--fetch-only")
        sync()
        steps = (hook(repo, "main", 0), sync, partial(call, repo, "git", "evidence", "sync"))
        jobs |= {(way, receipts, repo): step for way, step in zip(ways, steps, strict=True)}

    def prepare(name):
        way, _, repo = name
        if "publishes" in way:
            call(repo, "git", "evidence", "run", "--force")
        if way == ways[0]:  # so that it has one receipt to fetch, not two
            call(f"{repo}-second", "git", "evidence", "sync", "--fetch-only")

    ms = {name[:2]: median for name, median in medians(jobs, rounds, prepare).items()}
    for *_, repo in jobs:
        notes = ("git", "notes", "--ref=evidence", "show", "main")
        assert call(repo, *notes) == call(f"{repo}.git", *notes)
    for way in ways:
        few, many = ms[way, 50], ms[way, RECEIPTS]
        print(f"{way} one receipt among {RECEIPTS:,}: {many / few:.2f} x among 50 ({few:.0f} ms)")
