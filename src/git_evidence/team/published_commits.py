"""Commits a tree of evidence and pushes it, in a form that the remote's rules for commits allow."""

import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from git_evidence.git.command import GitError
from git_evidence.git.commit_rules import commit_anonymously, commit_as_user
from git_evidence.git.history import commits_among
from git_evidence.git.objects import write_commit
from git_evidence.git.remote import Remote
from git_evidence.git.settings import hides_identity
from git_evidence.git.transport import PushAnswer, Transport
from git_evidence.store.fanout import Fanout, FanoutChanges
from git_evidence.store.remote_marks import HAS_COMMIT_RULES, has_mark, set_mark
from git_evidence.store.union import PUBLISH_MESSAGE


class PushedEvidence(NamedTuple):
    commit: str
    answer: PushAnswer


def push_changes(
    transport: Transport, ref: str, parent: str | None, base: Fanout, changes: FanoutChanges
) -> PushedEvidence:
    """Push a commit that makes these changes to `base`, which is the tree of `parent`.

    The commit is by git-evidence and unsigned, which names nobody and needs no passphrase. If the
    remote's hooks decline it, it is made again to meet their rules, and so are all later ones.
    """
    repo, tree, parents = transport.repo, base.write(changes), [parent] if parent else []

    def push_plain() -> PushedEvidence:
        commit = write_commit(base.objects, tree, parents, PUBLISH_MESSAGE, int(time.time()))
        return PushedEvidence(commit, transport.push(commit, ref))

    plain = None if has_mark(repo, transport.name, HAS_COMMIT_RULES) else push_plain()
    if plain and not _may_break_a_rule(plain.answer):
        return plain
    if not (sample := _sample_commit(transport, changes)):
        return plain or push_plain()
    try:
        if hides_identity(repo):
            commit = commit_anonymously(base.objects, tree, parents, sample)
        else:
            commit = commit_as_user(repo, tree, parents, sample)
    except GitError:
        remark = "git cannot commit in your name; check user.name, user.email and your signing key"
        return _with_remark(plain or push_plain(), remark)
    pushed = PushedEvidence(commit, transport.push(commit, ref))
    if not _may_break_a_rule(pushed.answer):
        set_mark(repo, transport.name, HAS_COMMIT_RULES)
    elif hides_identity(repo):
        return _with_remark(pushed, "with a hidden identity, it has neither your name nor your key")
    return pushed


def _may_break_a_rule(answer: PushAnswer) -> bool:
    """Return whether a hook or a forge's rule declined the push, and not for a lost race."""
    declined = re.search(r"declined|denied|violation|prohibited", answer.rejection or "")
    return bool(declined) and "before it last moved" not in answer.messages


def _sample_commit(transport: Transport, keys: Iterable[str]) -> str | None:
    """Return the newest commit whose evidence is published, or else the default branch's tip."""
    commits = commits_among(transport.repo, keys)
    return commits[0].id if commits else Remote(transport.repo, transport.name).guessed_head.tip


def _with_remark(pushed: PushedEvidence, remark: str) -> PushedEvidence:
    if not (rejection := pushed.answer.rejection):
        return pushed
    return pushed._replace(answer=pushed.answer._replace(rejection=f"{rejection}; {remark}"))
