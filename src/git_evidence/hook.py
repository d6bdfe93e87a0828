"""The pre-push hook. Every push pays for its imports, so click and pygit2 are not among them."""

import os
import sys
from collections.abc import Sequence

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.push import SNAPSHOTS_REF, parse_updates
from git_evidence.operations.chain import run_earlier_hook
from git_evidence.operations.gate import current_notes
from git_evidence.operations.push import Judged, Push
from git_evidence.render import push as render
from git_evidence.render.terminal import error_lines, say
from git_evidence.store.notes import Notes

EXPLAINED = 5  # refused commits that get a full explanation; the rest are counted


def main(arguments: Sequence[str]) -> int:
    """Takes `pre-push`, the path of the shim, and git's two arguments. Shims rely on this."""
    try:
        if len(arguments) < 4 or arguments[0] != "pre-push":
            raise EvidenceError(
                "the hook got other arguments than git gives", "git evidence install"
            )
        shim, remote = arguments[1:3]
        url = " ".join(arguments[3:])  # lefthook splits it at spaces
        stdin = sys.stdin.buffer.read()
        with Repository() as repo:
            if not _admits(repo, remote, url, os.fsdecode(stdin)):
                return 1
            return 1 if run_earlier_hook(repo, shim, (remote, url), stdin) else 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # whatever went wrong, the gate cannot tell
        say(["evidence: refusing the push: the gate could not judge it", *error_lines(error)])
        return 2


def _admits(repo: Repository, remote: str, url: str, stdin: str) -> bool:
    updates = parse_updates(stdin)
    if any(update.new and update.source == SNAPSHOTS_REF for update in updates):
        say(render.snapshots_leave())
    if not any(update.new and not update.is_ours for update in updates):
        return True
    notes = current_notes(repo)
    push = Push(repo, notes, remote, url, updates)
    judged = list(push.judge())
    wanting = sorted((one for one in judged if not one.admitted), key=lambda one: one.only_warn)
    if wanting:
        _explain(repo, notes, wanting)
        if push.needs_fetch:
            say([render.fetch_hint(remote, url)])
    if any(not one.only_warn for one in wanting):
        return False
    warned = {one.update for one in wanting}
    say(render.admission([one for one in judged if one.update not in warned]))
    return True


def _explain(repo: Repository, notes: Notes, wanting: list[Judged]) -> None:
    from git_evidence.operations.explain import explain

    for one in wanting[:EXPLAINED]:
        if isinstance(one.outcome, EvidenceError):
            say(render.broken_policy(one, one.outcome))
        else:
            say(render.refusal(one, explain(repo, notes, one.outcome, one.update.source)))
    say(render.the_rest(wanting[EXPLAINED:]))
