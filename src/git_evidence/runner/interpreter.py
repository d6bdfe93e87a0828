"""Asks the Python that a hook names whether it can still load the gate."""

import os
import subprocess
from functools import cache

from git_evidence.model.errors import EvidenceError

LOAD = "import sys; sys.path.append(sys.argv[1]); from git_evidence.hook import main; print('yes')"
TIMEOUT = 30  # seconds


@cache
def why_it_cannot_gate(python: str, packages: str) -> str | None:
    argv = [python, "-I", "-S", "-B", "-X", "utf8", "-c", LOAD, packages]
    try:
        done = subprocess.run(argv, input=b"", capture_output=True, timeout=TIMEOUT)
    except OSError as error:
        return error.strerror or str(error)
    except subprocess.TimeoutExpired:
        raise EvidenceError(f"{python} did not start in {TIMEOUT} seconds") from None
    if done.stdout.strip() == b"yes":
        return None
    said = os.fsdecode(done.stderr).strip().rpartition("\n")[2]
    return said[:200] or f"it exits {done.returncode} and does nothing"
