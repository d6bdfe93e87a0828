"""Commits a tree of evidence and pushes it, in a form that the remote's rules for commits allow."""

import re
import time
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from git_evidence.git.command import GitError
from git_evidence.git.commit_rules import commit_anonymously, commit_as_user
from git_evidence.git.history import walk_commits
from git_evidence.git.objects import ObjectStore, read_commit, write_commit
from git_evidence.git.repository import Repository
from git_evidence.git.settings import hides_identity
from git_evidence.git.transport import PushAnswer, Transport
from git_evidence.store.remote_marks import HAS_COMMIT_RULES, has_mark, set_mark
from git_evidence.store.union import PUBLISH_MESSAGE

RULES_REMEMBERED_FOR = 24 * 3600  # seconds; a refusal may have had another cause
HIDDEN_REMARK = "with a hidden identity, the commit has neither your name nor your signature"


class PushedEvidence(NamedTuple):
    commit: str
    answer: PushAnswer


def push_tree(
    transport: Transport,
    objects: ObjectStore,
    ref: str,
    tree: str,
    parent: str | None,
    public_tips: Collection[str],
) -> PushedEvidence:
    """Push a commit of the tree. `public_tips` are commits that the remote has or is being sent.

    The commit is by git-evidence and unsigned, which names nobody and needs no passphrase. If the
    remote's hooks decline it, it is made again to meet their rules, after a sample that does.
    """
    repo, parents = transport.repo, [parent] if parent else []

    def push_plain() -> PushedEvidence:
        commit = write_commit(objects, tree, parents, PUBLISH_MESSAGE, int(time.time()))
        return PushedEvidence(commit, transport.push(commit, ref))

    has_rules = has_mark(repo, transport.name, HAS_COMMIT_RULES, RULES_REMEMBERED_FOR)
    pushed = None if has_rules else push_plain()
    if pushed and not _may_break_a_rule(pushed.answer):
        return pushed
    remark = HIDDEN_REMARK if hides_identity(repo) else None
    for sample in _samples(repo, parent, public_tips):
        try:
            if hides_identity(repo):
                commit = commit_anonymously(objects, tree, parents, sample)
            else:
                commit = commit_as_user(repo, tree, parents, sample)
        except GitError:
            remark = "git cannot commit in your name; check user.name, user.email and your key"
            break
        pushed = PushedEvidence(commit, transport.push(commit, ref))
        if not _may_break_a_rule(pushed.answer):
            if not has_rules:
                set_mark(repo, transport.name, HAS_COMMIT_RULES)
            return pushed
    commit, answer = pushed or push_plain()
    if answer.rejection and remark:
        answer = answer._replace(rejection=f"{answer.rejection}; {remark}")
    return PushedEvidence(commit, answer)


def _may_break_a_rule(answer: PushAnswer) -> bool:
    """Return whether a hook or a forge's rule declined the push, and not for a lost race."""
    declined = re.search(r"declined|denied|violation|prohibited", answer.rejection or "")
    return bool(declined) and "before it last moved" not in answer.messages


def _samples(repo: Repository, parent: str | None, public_tips: Collection[str]) -> Iterator[str]:
    """Yield commits that are likely to meet the rules, and whose messages are no secret there.

    A rule may be newer than the project's newest commit, or than the remote's last notes.
    """
    newest = (commit for commit in walk_commits(repo, public_tips) if len(commit.parents) < 2)
    yield from (commit.id for commit in islice(newest, 1))
    if parent and (last := read_commit(repo.objects, parent)) and last.title != PUBLISH_MESSAGE:
        yield last.id
