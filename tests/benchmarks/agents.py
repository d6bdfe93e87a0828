"""An agent's hook."""

import itertools
import json
from functools import partial

from benchmarks.measuring import (
    RECEIPTS,
    call,
    medians,
    python,
    shared_repository,
)

MESSAGE = "I changed the parser so that it takes empty input.\n\n" * 20 + "All 42 tests pass."


def time_the_agent_hook(folder, rounds):
    for files, receipts in ((100, 0), (10_000, 0), (100_000, RECEIPTS)):
        at_one_size(shared_repository(folder, files, receipts), files, rounds)


def at_one_size(repo, files, rounds):
    """Each turn has edited a file and claims a pass, so it is stamped and sent back."""
    turns = itertools.count()

    def send(**event):
        return call(
            repo, "git", "evidence", "agent", "hook", "claude", stdin=json.dumps(event).encode()
        )

    def end_a_turn():
        message = f"Turn {next(turns)}. {MESSAGE}"
        answer = send(
            hook_event_name="Stop", stop_hook_active=False, last_assistant_message=message
        )
        assert "block" in answer

    def edit(name):
        if name == "end":
            (repo / "d0/e0/f0.txt").write_text(f"turn {next(turns)}")

    shell = {"command": "git add -A && git commit -m 'Parse empty input' && ls | head"}
    jobs = {
        "python": python,
        "status": lambda: call(repo, "git", "status"),
        "shell": partial(send, hook_event_name="PreToolUse", tool_name="Bash", tool_input=shell),
        "end": end_a_turn,
    }
    ms = medians(jobs, rounds, edit)
    call(repo, "git", "checkout", ".")
    print(
        f"an agent's hook at {files:,} files: before a command {ms['shell'] / ms['python']:.1f} x"
        f" python ({ms['shell']:.0f} ms); at the end of a turn"
        f" {ms['end'] / (8 * ms['python'] + 2 * ms['status']):.2f} x (8 x python + 2 x git status)"
        f" ({ms['end']:.0f} ms; python {ms['python']:.1f} ms; git status {ms['status']:.0f} ms)"
    )
