"""Starts one of our modules as a process that outlives a hook, and that git does not wait for."""

import os
import sys
from collections.abc import Mapping

#: It first closes what it inherited, such as a pipe whose reader waits for git's output to end.
#: It then finds this package as a hook's shim does, so nothing in the worktree is imported.
STARTER = """import os, runpy, sys
os.closerange(3, os.sysconf("SC_OPEN_MAX"))
sys.path.append(sys.argv[1])
from git_evidence.system.startup import load_site_packages
load_site_packages()
runpy.run_module(sys.argv[2], run_name="__main__")"""


def start_detached(module: str, stdin: bytes, env: Mapping[str, str]) -> None:
    """Run the module in a session of its own, with no terminal, and discard its output."""
    packages = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    argv = [sys.executable, "-I", "-S", "-X", "utf8", "-c", STARTER, packages, module]
    reader, writer = os.pipe()
    redirections = [
        (os.POSIX_SPAWN_DUP2, reader, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
        (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    with open(writer, "wb") as pipe:
        try:
            os.posix_spawn(argv[0], argv, env, file_actions=redirections, setsid=True)
        finally:
            os.close(reader)
        pipe.write(stdin)
