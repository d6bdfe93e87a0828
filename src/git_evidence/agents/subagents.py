"""Finds out from a subagent's transcript what it did, and in which worktree."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from git_evidence.agents.events import Event
from git_evidence.git.objects import read_commit
from git_evidence.git.reflog import first_head
from git_evidence.git.repository import Repository

READ_ONLY_TYPES = ("Explore", "Plan")  # Claude Code's own
READING_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "ToolSearch", "SubagentHandback")
EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


class SubagentWork(NamedTuple):
    root: str  # of the worktree to judge it in
    only_read: bool  # if so, a change to that worktree was someone else's
    message: str


def work_of(repo: Repository, event: Event) -> SubagentWork:
    """Return what a subagent did. `repo` is at the folder that the event names.

    That is usually the subagent's own worktree, but it may have edited another by absolute paths.
    """
    calls = list(_tool_calls(event.transcript))
    edited = [
        os.path.realpath(os.path.join(event.cwd or "", path))
        for tool, fields in calls
        if tool in EDITING_TOOLS
        if isinstance(path := fields.get("file_path") or fields.get("notebook_path"), str)
        if "\0" not in path
    ]
    roots = sorted(filter(os.path.isdir, map(os.path.realpath, repo.worktrees)), key=len)[::-1]
    changed = (root for path in reversed(edited) for root in roots if path.startswith(f"{root}/"))
    isolated = (r for r in roots if r.endswith(f"/.claude/worktrees/agent-{event.subagent}"))
    only_read = bool(calls) and all(tool in READING_TOOLS for tool, _ in calls)
    # With this tool, its report is the call's message, and its last words are only a sign-off.
    report = calls[-1][1].get("message") if calls and calls[-1][0] == "SubagentHandback" else None
    return SubagentWork(
        next(changed, None) or next(isolated, repo.root),
        not edited and (only_read or event.subagent_type in READ_ONLY_TYPES),
        f"{report}\n\n{event.message}" if isinstance(report, str) else event.message,
    )


def first_tree(repo: Repository) -> str | None:
    """Return the tree that a linked worktree was made with, or None for the main worktree."""
    head = first_head(repo) if repo.git_dir != repo.common_dir else None
    commit = read_commit(repo.objects, head) if head else None
    return commit.tree if commit else None


def _tool_calls(transcript: str) -> Iterator[tuple[str, dict[str, object]]]:
    """Yield each tool's name and input from a transcript of Claude Code. Others yield nothing."""
    with suppress(OSError, ValueError):
        if not os.path.isfile(transcript):
            return
        with open(transcript, "rb") as file:
            for line in (line for line in file if b'"tool_use"' in line):
                with suppress(ValueError, LookupError, TypeError, RecursionError):
                    for block in json.loads(line)["message"]["content"]:
                        if block["type"] == "tool_use" and isinstance(block["input"], dict):
                            yield str(block["name"]), block["input"]
