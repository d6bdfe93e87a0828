"""Checks that run in standing copies, and where those copies are."""

import os
from pathlib import Path

from harness import need_program

#: It prints how many runs its kept folder has seen, and notes where it ran.
COUNTING = {
    "setup": "mkdir -p deps && echo >> deps/runs",
    "run": 'grep -c "" deps/runs; pwd > "$HOME/where"',
    "keep": ["deps"],
    "isolate": True,
}


def runs_seen(repo, *args, **options):
    """Run a check that prints as COUNTING does. A cold copy gives 1."""
    return int(repo.passes("--force", *args, **options).stdout)


def as_plain_user(repo, *args):
    """Call the tool without root's right to ignore permissions and owners."""
    rights = "--bounding-set=-dac_override,-dac_read_search,-fowner"
    drop = [] if os.getuid() else [need_program("setpriv"), rights]
    return repo.call(*drop, "git", "evidence", *args)


def standing_copies():
    return sorted(Path.home().glob("**/git-evidence/copies/*"))


def last_checkout():
    """Where the last check ran, if it noted that as COUNTING does."""
    return Path(os.fsdecode((Path.home() / "where").read_bytes()).removesuffix("\n"))
