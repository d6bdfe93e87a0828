"""The hooks. Every push pays for their imports, so click and pygit2 are not among them."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from git_evidence.git.mirror import is_mirror_push
from git_evidence.git.remote import name_for
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError, Rejected
from git_evidence.model.push import NOTES_REF, parse_received, parse_updates
from git_evidence.operations.chain import run_earlier_hook, run_earlier_server_hook
from git_evidence.operations.destination import Away, Here
from git_evidence.operations.gate import Verdict, current_notes
from git_evidence.operations.push import Judged, Push
from git_evidence.operations.settings import publishes
from git_evidence.render import push as render
from git_evidence.render.terminal import error_lines, say
from git_evidence.store.notes import Notes

if TYPE_CHECKING:
    from git_evidence.operations.explain import Explained

EXPLAINED = 5  # refused commits that get a full explanation; the rest are counted


def main(arguments: Sequence[str]) -> int:
    """Takes the hook's name, the path of the shim, and git's arguments. Shims rely on this."""
    try:
        name, shim, remote, *url = [*arguments, *[""] * (3 - len(arguments))]
        if name != "pre-receive" and (name != "pre-push" or not url):
            raise EvidenceError(
                "the hook got other arguments than git gives", "git evidence install"
            )
        stdin = sys.stdin.buffer.read()
        with Repository() as repo:
            if name == "pre-receive":
                return _pre_receive(repo, shim, stdin)
            return _pre_push(repo, shim, remote, " ".join(url), stdin)  # lefthook splits the URL
    except KeyboardInterrupt:
        return 130
    except Rejected as error:
        say(render.rejection(error))
        return 1
    except Exception as error:  # whatever went wrong, the gate cannot tell
        say(["evidence: refusing the push: the gate could not judge it", *error_lines(error)])
        return 2


def _pre_push(repo: Repository, shim: str, remote: str, url: str, stdin: bytes) -> int:
    updates, name = parse_updates(os.fsdecode(stdin)), name_for(repo, remote)
    ours = [update for update in updates if update.is_ours]
    if (mirror := is_mirror_push(repo, remote, updates)) or ours:
        from git_evidence.git.transport import HOOK_TIMEOUT, Transport
        from git_evidence.operations.own_refs import deleted_by_mirroring, keep_their_records

        transport = Transport(repo, name, url, HOOK_TIMEOUT)
        ours += deleted_by_mirroring(transport) if mirror else []
        keep_their_records(transport, ours)
    notes = current_notes(repo)
    push = Push(repo, notes, Away(repo, name, url, updates), updates)

    def explain(one: Judged, verdict: Verdict) -> "Explained":
        from git_evidence.operations.explain import explain

        return explain(repo, notes, verdict, one.update.source, remote=name)

    if not _admits(judged := list(push.judge()), explain):
        return 1
    if run_earlier_hook(repo, shim, (remote, url), stdin):
        return 1
    say(render.own_refs_leave(ours, mirror))
    # Moving the remote's notes now would make git's own push of them fail.
    sends_notes = mirror or any(update.ref == NOTES_REF for update in ours)
    if push.tips and notes.fanout.root and not sends_notes:
        _publish(repo, name, url, notes, push, judged)
    return 0


def _publish(
    repo: Repository, remote: str, url: str, notes: Notes, push: Push, judged: list[Judged]
) -> None:
    try:
        if publishes(repo):
            from git_evidence.operations.publish import publish_push

            publish_push(repo, remote, url, notes, push, judged)
    except Exception as error:  # the push was admitted, and no local record is at stake
        say(render.not_published(error))


def _pre_receive(repo: Repository, shim: str, stdin: bytes) -> int:
    from git_evidence.operations.server import keep_default_branch, notes_after

    here = Here(repo)
    updates = here.without_aliases(parse_received(os.fsdecode(stdin)))
    notes = notes_after(repo, updates)
    push = Push(repo, notes, here, updates)
    keep_default_branch(push.authority, updates)

    def explain(one: Judged, verdict: Verdict) -> "Explained":
        from git_evidence.operations.explain import explain_to_a_client

        return explain_to_a_client(repo, notes, verdict)

    admitted = _admits(list(push.judge()), explain)
    return 0 if admitted and not run_earlier_server_hook(shim, stdin) else 1


def _admits(judged: list[Judged], explain: Callable[[Judged, Verdict], "Explained"]) -> bool:
    wanting = sorted((one for one in judged if not one.admitted), key=lambda one: one.only_warn)
    for one in wanting[:EXPLAINED]:
        if isinstance(one.outcome, EvidenceError):
            say(render.broken_policy(one, one.outcome))
        else:
            say(render.refusal(one, explain(one, one.outcome)))
    say(render.the_rest(wanting[EXPLAINED:]))
    if any(not one.only_warn for one in wanting):
        return False
    warned = {one.update for one in wanting}
    say(render.admission([one for one in judged if one.update not in warned]))
    return True
