"""What each hook does with a push."""

import os
from collections.abc import Iterable

from git_evidence.enforce import push_text
from git_evidence.enforce.destination import RemoteDestination, ServerDestination
from git_evidence.enforce.previous_hook import run_previous_hook, run_previous_server_hook
from git_evidence.gate.push import Push
from git_evidence.git.remote import remote_name_for
from git_evidence.git.repository import Repository
from git_evidence.git.settings import publishing_enabled
from git_evidence.model.errors import EvidenceError
from git_evidence.model.refs import (
    NOTES_REF,
    RefUpdate,
    parse_pre_push_input,
    parse_pre_receive_input,
)
from git_evidence.store.pending import current_notes
from git_evidence.system.child import ancestor_command_lines
from git_evidence.system.terminal import print_lines

EXPLAINED = 5  # refused commits that get a full explanation; the rest are counted


def pre_push(repo: Repository, shim: str, remote: str, url: str, stdin: bytes) -> int:
    repo.parsed_policies = os.path.join(repo.common_dir, "evidence", "policies")
    updates, name = parse_pre_push_input(os.fsdecode(stdin)), remote_name_for(repo, remote)
    ours = [update for update in updates if update.is_ours]
    mirror, drops_logs = is_mirror_push(repo, remote, updates), False
    if mirror or ours:
        from git_evidence.enforce import own_refs
        from git_evidence.git.transport import HOOK_TIMEOUT, Transport

        transport = Transport(repo, name, url, HOOK_TIMEOUT)
        ours += own_refs.deleted_by_mirroring(transport) if mirror else []
        own_refs.keep_their_records(transport, ours)
        drops_logs = own_refs.drops_artifacts(repo, ours)
    destination = RemoteDestination(repo, name, url, updates)
    push = Push(repo, current_notes(repo), destination, updates)
    if _refuses(repo, push, name) or run_previous_hook(repo, shim, (remote, url), stdin):
        return 1
    # Moving the remote's notes now would make git's own push of them fail.
    sends_notes = mirror or any(update.ref == NOTES_REF for update in ours)
    if not sends_notes and _publish(repo, name, url, push):  # what came in may be a failure
        push = Push(repo, current_notes(repo), destination, updates)
        if _refuses(repo, push, name):
            return 1
    if ours:
        own_refs.remember_as_pushed(transport, ours)
    print_lines(
        [*push_text.admission(push.judged), *push_text.own_refs_leave(ours, mirror, drops_logs)]
    )
    return 0


def _publish(repo: Repository, remote: str, url: str, push: Push) -> bool:
    """Gives whether evidence came in meanwhile."""
    try:
        if push.tips and push.notes.fanout.root and publishing_enabled(repo):
            from git_evidence.team.publishing import publish_push

            return publish_push(repo, remote, url, push)
    except Exception as error:  # the push was admitted, and no local record is at stake
        print_lines(push_text.not_published(error))
    return False


def pre_receive(repo: Repository, shim: str, stdin: bytes) -> int:
    from git_evidence.enforce.server_rules import keep_default_branch, notes_after

    here = ServerDestination(repo)
    updates = here.without_aliases(parse_pre_receive_input(os.fsdecode(stdin)))
    push = Push(repo, notes_after(repo, updates), here, updates)
    keep_default_branch(push.authority, updates)
    if _refuses(repo, push, None) or run_previous_server_hook(shim, stdin):
        return 1
    print_lines(push_text.admission(push.judged))
    if not here.default.tip and any(update.ref not in here.default.refs for update, _ in push.tips):
        print_lines(push_text.no_default_branch())
    return 0


def _refuses(repo: Repository, push: Push, remote: str | None) -> bool:
    """Says what is wanting. `remote` is None on the server."""
    wanting = sorted(
        (one for one in push.judged if not one.admitted), key=lambda one: one.only_warn
    )
    for one in wanting[:EXPLAINED]:
        from git_evidence.explain.explanation import explain, explain_to_a_client

        if isinstance(verdict := one.outcome, EvidenceError):
            print_lines(push_text.broken_policy(one, verdict))
        elif remote is None:
            print_lines(push_text.refusal(one, explain_to_a_client(repo, push.notes, verdict)))
        else:
            source = one.update.source
            print_lines(
                push_text.refusal(one, explain(repo, push.notes, verdict, source, remote=remote))
            )
    print_lines(push_text.the_rest(wanting[EXPLAINED:]))
    for one in wanting[:1]:
        print_lines(push_text.all_at_once(wanting, next(iter(push.known_before(one.update)), None)))
    return any(not one.only_warn for one in wanting)


def is_mirror_push(repo: Repository, remote: str, updates: Iterable[RefUpdate]) -> bool:
    if repo.flag(f"remote.{remote}.mirror", False):
        return True
    for argv in ancestor_command_lines():
        if (name := os.path.basename(argv[0])) == "git-push" or (name == "git" and "push" in argv):
            return any(word.startswith("--m") and "--mirror".startswith(word) for word in argv)
    # Without /proc: little else pushes a tracking ref under its own name.
    return any(u.source == u.ref and u.ref.startswith("refs/remotes/") for u in updates)
