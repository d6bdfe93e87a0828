"""Measures the tool as a user installs it, and prints ratios from this one run."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks import (
    agents,
    copies,
    history,
    hooks,
    libgit2,
    peers,
    push,
    reads,
    remotes,
    runs,
    sharing,
    signatures,
    watching,
    workspace,
)
from benchmarks.measuring import call

PROJECT = Path(__file__).resolve().parents[2]
PARTS = {
    "hook": [hooks.time_the_hook],
    "peers": [peers.time_the_peers],
    "push": [push.time_a_push],
    "ssh": [remotes.time_pushes],
    "races": [remotes.push_all_at_once, remotes.push_from_a_new_clone],
    "log": [history.time_the_log],
    "receipts": [history.time_many_receipts, history.weigh_a_receipt],
    "server": [hooks.time_the_server],
    "signatures": [signatures.time_signed_commits],
    "sharing": [sharing.time_sharing],
    "run": [runs.time_a_run, runs.weigh_a_run],
    "ranges": [runs.time_new_commits, runs.time_proven_commits, runs.time_two_at_once],
    "watch": [watching.time_the_watch],
    "copies": [copies.time_own_share],
    "projects": [copies.time_real_projects],
    "reads": [reads.time_observing],
    "workspace": [workspace.time_a_workspace],
    "agents": [agents.time_the_agent_hook],
    "libgit2": [libgit2.compare_with_pygit2, libgit2.time_many_outputs],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", nargs="?", type=int, default=40)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        call(folder, sys.executable, "-m", "venv", "venv")
        call(folder, "venv/bin/pip", "install", PROJECT)
        os.environ["PATH"] = f"{folder}/venv/bin:{os.environ['PATH']}"
        os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        print(call(folder, "git", "--version"), call(folder, "python", "--version"), sep=", ")
        for part in asked.only:
            for measure in PARTS[part]:
                measure(folder, asked.rounds)


if __name__ == "__main__":
    main()
