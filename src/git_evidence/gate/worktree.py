"""Takes a snapshot of the worktree, and finds the policy in that snapshot."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from git_evidence.gate.inner_checkouts import refuse_inner_checkout
from git_evidence.gate.policies import policy_of
from git_evidence.gate.subjects import Target
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import Snapshot, take_snapshot
from git_evidence.model.hints import git
from git_evidence.model.policy import POLICY_FILE, Check, FilePatterns, Policy
from git_evidence.model.policy_file import MAX_POLICY_BYTES, PolicyError, parse_policy
from git_evidence.model.records import MAX_RECORDED_PATHS
from git_evidence.runner.products import products_among
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.pending import current_notes


class Worktree(NamedTuple):
    head: Commit | None
    snapshot: Snapshot
    policy: Policy
    uncommitted: list[str]  # the paths in which the snapshot differs from HEAD


def as_target(repo: Repository, worktree: Worktree) -> Target:
    """Describe the worktree for a run, with the details that its receipt records."""
    head, snapshot, policy, paths = worktree
    status = repo.status(paths[:MAX_RECORDED_PATHS]) if paths else []
    return Target(
        head, snapshot.tree, policy, paths, status, snapshot.hidden_paths, snapshot.absent_count
    )


def worktree_target(repo: Repository, without: Sequence[str] = ()) -> Target:
    """Return the worktree as `status` judges it, leaving out the untracked files in `without`."""
    return _target(repo, without, only_to_judge=False)


def worktree_to_judge(repo: Repository) -> Target:
    """Return the same target, for a caller that neither checks its tree out nor keeps it.

    Large untracked files are no error then, since they need not be stored.
    """
    return _target(repo, (), only_to_judge=True)


def _target(repo: Repository, without: Sequence[str], only_to_judge: bool) -> Target:
    with open_worktree(repo, without, as_last_run=True, only_to_judge=only_to_judge) as worktree:
        head, snapshot, policy, paths = worktree
        return Target(head, snapshot.tree, policy, paths)


@contextmanager
def open_worktree(
    repo: Repository,
    without: Sequence[str] = (),
    as_last_run: bool = False,
    ad_hoc: Check | None = None,
    only_to_judge: bool = False,
) -> Iterator[Worktree]:
    """Snapshot the worktree, without the checks' reports and outputs or the files in `without`.

    With no policy, `as_last_run` also leaves out what the last command declared as outputs, so
    that the snapshot tells whether its receipt still holds. For `only_to_judge`, see
    `take_snapshot`.
    """
    refuse_inner_checkout(repo)
    on_disk = policy_on_disk(repo)
    expected = on_disk or Policy()
    products = [FilePatterns(without), *(ad_hoc.product_patterns if ad_hoc else ())]
    if not expected.checks:
        products += _earlier_products(repo, as_last_run)
    # The policy says what the snapshot leaves out, and the snapshot says what the policy is.
    # A second round is needed only if a sparse checkout omits the file, or a stanza's folders.
    products += expected.product_patterns
    while True:
        find = partial(products_among, repo.root, products)
        with take_snapshot(repo, find, only_to_judge) as snapshot:
            policy = policy_of(repo, snapshot.tree)
            if on_disk and not policy:
                raise PolicyError(
                    "is ignored, so no commit would hold it",
                    "",
                    command=git("add", "--force", f":/{POLICY_FILE}"),
                )
            declared = policy.product_patterns if policy else []
            if not (unforeseen := [p for p in declared if p.included and p not in products]):
                head = repo.head()
                changes = repo.diff(head.tree, snapshot.tree) if head else []
                yield Worktree(head, snapshot, policy or Policy(), [c.path for c in changes])
                return
            products = [*products, *unforeseen]


def _earlier_products(repo: Repository, with_last_outputs: bool) -> list[FilePatterns]:
    """Return the reports that the latest runs declared, for a worktree with no policy.

    If they entered the snapshot, the next command would run on another tree than those runs did,
    and its failure would not count against their pass.
    """
    receipts = recent_receipts(repo, current_notes(repo))
    declared = {(r.spec.dir, tuple(r.spec.junit)) for r in receipts if r.tests}
    if receipts and with_last_outputs:
        declared.add((receipts[0].spec.dir, tuple(receipts[0].spec.outputs)))
    return [Check(None, (), folder or ".").file_patterns(entries) for folder, entries in declared]


def policy_on_disk(repo: Repository) -> Policy | None:
    path = os.path.join(repo.root, POLICY_FILE)
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        policy = parse_policy(file.read(MAX_POLICY_BYTES + 1))
    if any(table.each for table in policy.checks):
        from git_evidence.gate.stanzas import with_checks_for_worktree  # spares an agent's hook

        return with_checks_for_worktree(repo.root, policy)
    return policy
