"""Prepares the process when the command starts.

This module must import on every operating system, so that it can say which ones are supported.
"""

import gc
import os
import signal
import sys


def prepare_process() -> None:
    """Exit on Windows, restart Python in UTF-8 mode if need be, and reset inherited state."""
    if sys.platform == "win32":
        print("error: git-evidence does not run on Windows itself; it needs WSL", file=sys.stderr)
        sys.exit(2)
    if sys.getfilesystemencoding() != "utf-8":  # the policy is UTF-8, and names files and programs
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    _search_pythonpath_last()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # while it is ignored, exit codes are lost
    gc.set_threshold(100_000)  # records hold no cycles, and a long range makes many of them


def load_site_packages() -> None:
    """Undo the savings of a hook's start, so that it can import libraries and run for long."""
    find_libraries()
    _search_pythonpath_last()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def find_libraries() -> None:
    """Put the installed libraries on the import path, which a hook starts without."""
    import site

    if sys.flags.no_site:
        site.main()


def _search_pythonpath_last() -> None:
    """Keep the tested project's modules from replacing ours, unless we come from PYTHONPATH too."""
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    folders = {os.path.abspath(entry) for entry in entries if entry}
    if not any(__file__.startswith(f"{folder}/git_evidence/") for folder in folders):
        sys.path.sort(key=folders.__contains__)
