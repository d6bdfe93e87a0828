"""The steps of the pre-push hook and of the pre-receive hook."""

import os
from collections.abc import Iterable
from contextlib import suppress

from git_evidence.enforce import push_text
from git_evidence.enforce.destination import RemoteDestination
from git_evidence.enforce.lost_test_warnings import lost_test_warnings
from git_evidence.enforce.previous_hook import run_previous_hook, run_previous_server_hook
from git_evidence.gate.policies import policy_cache
from git_evidence.gate.push import Push, PushedCommit
from git_evidence.git.push_process import find_push_process
from git_evidence.git.remote import Remote, remote_name_for
from git_evidence.git.repository import Repository
from git_evidence.git.settings import AUTO_RUN, auto_run_enabled, posts_statuses, publishing_enabled
from git_evidence.model.errors import EvidenceError
from git_evidence.model.refs import (
    NOTES_REF,
    RefUpdate,
    parse_pre_push_input,
    parse_pre_receive_input,
)
from git_evidence.store.pending import current_notes
from git_evidence.system.terminal import print_lines


def pre_push(repo: Repository, shim: str, remote: str, url: str, stdin: bytes) -> int:
    """Fetch evidence, judge, run the hook that ours replaced, and publish. Return the exit code."""
    updates, name = parse_pre_push_input(os.fsdecode(stdin)), remote_name_for(repo, remote)
    own_updates = [update for update in updates if update.is_evidence_ref]
    is_mirror, drops_artifacts = is_mirror_push(repo, remote, updates), False
    if is_mirror or own_updates:
        # Imported here, to spare an ordinary push.
        from git_evidence.enforce import own_refs
        from git_evidence.git.transport import HOOK_TIMEOUT, Transport

        transport = Transport(repo, name, url, HOOK_TIMEOUT)
        own_updates += own_refs.deleted_by_mirroring(transport) if is_mirror else []
        own_refs.protect_remote_records(transport, own_updates)
        drops_artifacts = own_refs.drops_artifacts(repo, own_updates)

    # If git is about to push the notes itself, moving them on the remote would make that fail.
    git_sends_notes = is_mirror or any(update.ref == NOTES_REF for update in own_updates)
    push = Push(repo, current_notes(repo), RemoteDestination(repo, name, url, updates), updates)
    remote_evidence = None
    with policy_cache(repo):
        if _should_run_checks(repo, push):
            from git_evidence.system.startup import load_site_packages  # spares other pushes

            load_site_packages()
            from git_evidence.enforce.missing_runs import complete_evidence

            push, exit_code = complete_evidence(repo, push, name, url)
            if exit_code:
                return exit_code
        if _may_share(repo, push):
            # Imported here, to spare the server's hook and a push that shares nothing.
            from git_evidence.enforce.remote_evidence import RemoteEvidence

            remote_evidence = RemoteEvidence(repo, name, url, publishes=not git_sends_notes)
            push = remote_evidence.take_in(push, for_statuses=_posts_statuses(repo, push))
        _report_refusals(repo, push, name)
    if push.is_refused or run_previous_hook(repo, shim, (remote, url), stdin):
        return 1

    if remote_evidence:
        reported, push = push.judged, remote_evidence.publish(push)
        _report_refusals(repo, push, name, reported)  # a lost race may have fetched a failure
        if push.is_refused:
            return 1
    if own_updates:
        own_refs.remember_as_pushed(transport, own_updates)
    if _posts_statuses(repo, push):
        from git_evidence.forges.after_push import start_poster  # spares other pushes

        is_taken_in = bool(remote_evidence and remote_evidence.is_taken_in)
        start_poster(push, Remote(repo, name, url), url, is_taken_in)
    print_lines(push_text.admission_lines(push.judged))
    print_lines(lost_test_warnings(repo, push))
    print_lines(push_text.failing_tag_warnings(push.failing_tags))
    print_lines(push_text.own_ref_warnings(own_updates, is_mirror, drops_artifacts))
    return 0


def pre_receive(repo: Repository, shim: str, stdin: bytes) -> int:
    """Judge a push by the notes that it leaves, and run the hook that ours replaced."""
    # Imported here, to spare the pre-push hook.
    from git_evidence.enforce.server import (
        ServerDestination,
        notes_after_push,
        protect_default_branch,
    )

    server = ServerDestination(repo)
    updates = server.resolve_symbolic_refs(parse_pre_receive_input(os.fsdecode(stdin)))
    push = Push(repo, notes_after_push(repo, updates), server, updates)
    protect_default_branch(push.default_branch, updates)
    _report_refusals(repo, push, None)
    if push.is_refused or run_previous_server_hook(shim, stdin):
        return 1
    print_lines(push_text.admission_lines(push.judged))
    print_lines(lost_test_warnings(repo, push))
    print_lines(push_text.failing_tag_warnings(push.failing_tags))
    print_lines(push_text.inbox_lines(updates))
    if not server.head.tip and any(update.ref not in server.head.refs for update, _ in push.tips):
        print_lines(push_text.no_default_branch_warning())
    return 0


def is_mirror_push(repo: Repository, remote: str, updates: Iterable[RefUpdate]) -> bool:
    """Return whether this is a `git push --mirror`, which git does not tell its hooks."""
    if repo.flag(f"remote.{remote}.mirror", False):
        return True
    if process := find_push_process():
        return any(w.startswith("--m") and "--mirror".startswith(w) for w in process.arguments)
    # Where command lines cannot be read: little else pushes a tracking ref under its own name.
    return any(u.source == u.ref and u.ref.startswith("refs/remotes/") for u in updates)


def _report_refusals(
    repo: Repository, push: Push, remote: str | None, reported: Iterable[PushedCommit] = ()
) -> None:
    """Explain each commit that is not admitted, unless it was not admitted in `reported` either.

    `remote` is None on the server.
    """
    known = {(judged.update, judged.commit.id) for judged in reported if not judged.admitted}
    refused = [j for j in push.judged if not j.admitted and (j.update, j.commit.id) not in known]
    if refused:
        # Imported here, to spare an admitted push the `explain` package.
        from git_evidence.enforce.refusal import refusal_lines

        print_lines(refusal_lines(repo, push, refused, remote, may_suggest_push=True))


def _should_run_checks(repo: Repository, push: Push) -> bool:
    """Return whether `evidence.autoRun` applies. A mistyped value stops no admitted push."""
    may_apply = AUTO_RUN.lower() in repo.config and not push.is_admitted
    return may_apply and auto_run_enabled(repo)


def _may_share(repo: Repository, push: Push) -> bool:
    """Return whether the hook may have evidence to take in or to publish."""
    try:
        if not (push.tips and publishing_enabled(repo)):
            return False
    except EvidenceError as error:  # whoever mistyped the setting most likely meant false
        if not push.is_refused:
            print_lines(push_text.publishing_failure_lines(error))
        return False
    has_notes = push.notes.fanout.root and not push.is_refused
    return bool(
        push.release_gates or has_notes or push.lacks_outcomes or _posts_statuses(repo, push)
    )


def _posts_statuses(repo: Repository, push: Push) -> bool:
    """Return whether statuses follow this push. A mistyped setting is for `doctor` to report."""
    with suppress(EvidenceError):
        return posts_statuses(repo) and bool(push.tips) and not push.is_refused
    return False
