"""Running the tool on a pseudo-terminal."""

import os
import pty
from contextlib import suppress


def on_a_terminal(repo, *args, typed=b"", **env):
    """All that appears there."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", **env}
    os.write(ours, typed)
    with repo.start(*args, stdin=theirs, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()
