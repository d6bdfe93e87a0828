"""Checks that the policy can be read, and reports if it would refuse nothing."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, Remark, edit_command
from git_evidence.gate.policies import policy_of
from git_evidence.gate.subjects import narrowed_subjects
from git_evidence.gate.worktree import policy_on_disk
from git_evidence.git.repository import Repository
from git_evidence.git.tracked import is_ignored, project_files, tree_files
from git_evidence.model.hints import Hint, git
from git_evidence.model.pattern_mistakes import PatternMistake, find_pattern_mistakes
from git_evidence.model.phrases import pluralize
from git_evidence.model.policy import POLICY_FILE, Policy
from git_evidence.model.policy_file import MAX_POLICY_BYTES, PolicyError
from git_evidence.model.signers import parse_signers
from git_evidence.model.stanzas import expand_stanzas, match_stanzas, require_matches


def examine(repo: Repository) -> Iterator[Finding]:
    try:
        policy = local_policy(repo)
    except PolicyError as error:
        yield _unreadable_policy(repo, error)
        return
    if policy is None:
        yield Fine("none, so any passing command admits a push")
        return
    if repo.has_worktree and is_ignored(repo, POLICY_FILE):
        cause = f"{POLICY_FILE} is ignored, so no commit would hold it"
        yield Problem("policy-ignored", cause, Hint(git("add", "--force", f":/{POLICY_FILE}")))
    files = cache(partial(_files, repo))
    try:
        _require_matching_stanzas(repo, policy, files)
    except PolicyError as error:
        yield _unreadable_policy(repo, error)
        return
    try:
        _committed_policy(repo)
    except PolicyError as error:
        if repo.status([POLICY_FILE, *filter(None, [policy.gate.signers])]):
            yield Remark(f"until yours is committed, HEAD has a broken one: {error.message}")
        else:
            yield _unreadable_policy(repo, error)
    for mistake in _pattern_mistakes(policy, files):
        yield Problem(
            "policy-pattern", mistake.problem, _edit_hint(repo, POLICY_FILE, mistake.advice)
        )
    if policy.gate.mode == "warn":
        yield Remark('gate.mode is "warn", so no push is refused')
    yield Fine(f"{POLICY_FILE}, with {pluralize(len(policy.checks), 'check')}")


def _require_matching_stanzas(
    repo: Repository, policy: Policy, list_files: Callable[[], Sequence[str]]
) -> None:
    """Raise the PolicyError that a commit of these files would get for its stanzas.

    The folders on disk do not tell: some hold only ignored files, and some are not checked out.
    """
    if not (repo.has_worktree and any(table.each for table in policy.tables)):
        return  # without a worktree the policy is HEAD's, whose stanzas have been matched
    children: dict[str, set[str]] = {}
    for path in list_files():
        is_submodule = os.path.isdir(full := os.path.join(repo.root, path)) and not os.path.islink(
            full
        )
        parent = ""
        for name in path.rstrip("/").split("/") if is_submodule else path.split("/")[:-1]:
            children.setdefault(parent, set()).add(name)
            parent += f"{name}/"
    written = policy._replace(checks=policy.tables, written=())
    folders = match_stanzas(written, lambda folder: list(children.get(folder, ())))
    require_matches(written, folders)
    expand_stanzas(written, folders)


def _pattern_mistakes(
    policy: Policy, list_files: Callable[[], Sequence[str]]
) -> Iterator[PatternMistake]:
    """Yield the mistakes under the names of their tables, and so a stanza's only once."""
    checks = tuple(check._replace(name=check.stanza or check.name) for check in policy.checks)
    first_of_each: dict[tuple[str, str], PatternMistake] = {}
    for mistake in find_pattern_mistakes(policy._replace(checks=checks), list_files):
        key_and_pattern = mistake.problem.partition("' ")[0]
        first_of_each.setdefault((key_and_pattern, mistake.advice), mistake)
    yield from first_of_each.values()


def local_policy(repo: Repository) -> Policy | None:
    """Return the policy on disk with its signers, or else HEAD's.

    It takes no snapshot, so it writes nothing.
    """
    policy = policy_on_disk(repo) if repo.has_worktree else None
    if policy is None:
        return _committed_policy(repo)
    if signers := policy.gate.signers:
        policy = policy._replace(signers=_read_signers(repo, signers))
    return policy


def _read_signers(repo: Repository, name: str) -> tuple[str, ...]:
    if os.path.isfile(path := os.path.join(repo.root, name)):
        with open(path, "rb") as file:
            return parse_signers(name, file.read(MAX_POLICY_BYTES + 1))
    with suppress(PolicyError):  # a sparse checkout may leave it out
        if (committed := _committed_policy(repo)) and committed.gate.signers == name:
            return committed.signers
    raise PolicyError("is not there, and gate.signers names it", "list the team's keys in it", name)


def _committed_policy(repo: Repository) -> Policy | None:
    """Return HEAD's policy. Raises PolicyError if it is invalid, or cannot narrow HEAD's tree."""
    if not (head := repo.head()):
        return None
    if policy := policy_of(repo, head.tree):
        narrowed_subjects(repo, policy, head.tree)
    return policy


def _unreadable_policy(repo: Repository, error: PolicyError) -> Problem:
    name = error.message.removesuffix(f": {error.problem}")
    return Problem("policy", error.message, _edit_hint(repo, name, str(error.hint or "")))


def _edit_hint(repo: Repository, name: str, advice: str) -> Hint:
    if not repo.has_worktree:
        return Hint(edit_command(name), "in a clone, then push")
    return Hint(edit_command(os.path.relpath(os.path.join(repo.root, name))), advice)


def _files(repo: Repository) -> list[str]:
    if repo.has_worktree:
        return project_files(repo)
    head = repo.head()
    return tree_files(repo, head.tree) if head else []
