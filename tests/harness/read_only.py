"""Running the tool where .git is read-only, as in an agent's sandbox."""

import os

from harness import need_program


def sandboxed(repo, *args, **options):
    """Root could write all the same, so it gives that right up."""
    drop = [] if os.getuid() else [need_program("setpriv"), "--bounding-set=-dac_override"]
    repo.must("chmod", "-R", "a-w", ".git")
    try:
        assert repo.call(*drop, "touch", ".git/probe").code != 0
        return repo.call(*drop, "git", "evidence", *args, **options)
    finally:
        repo.must("chmod", "-R", "u+w", ".git")
