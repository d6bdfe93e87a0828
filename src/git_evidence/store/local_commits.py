"""Keeps all unpublished work on the notes ref, or on the artifacts ref, in one commit.

`git log --all` shows our commits among the user's. So a new commit replaces the unpublished ones,
and takes the published commits below them as its parents. The ref still moves by compare-and-swap,
so no concurrent writer's lines are lost.
"""

import time
from collections.abc import Sequence

from git_evidence.git.command import GitError
from git_evidence.git.history import commits_outside, independent_commits
from git_evidence.git.objects import Commit, ObjectStore, read_commit, write_commit
from git_evidence.git.refs import targets_set_by_others
from git_evidence.git.repository import Repository
from git_evidence.model.refs import NOTES_REF, TRACKING_REFS

#: The titles of our commits that are not made to be published. Earlier releases used them too.
LOCAL_TITLES = (
    *("Add evidence", "Add artifacts", "Merge evidence"),
    *("Recover evidence", "Prune evidence"),
)


def write_local_commit(
    repo: Repository, objects: ObjectStore, tree: str, tips: Sequence[str], title: str
) -> str:
    """Return a commit with this tree that descends from all that is published among the tips."""
    assert title in LOCAL_TITLES
    parents = _commits_to_keep(repo, [c for tip in tips if (c := read_commit(objects, tip))])
    if len(parents) > 1:
        parents = independent_commits(repo, parents)
    if len(parents) == 1 and (only := read_commit(objects, parents[0])) and only.tree == tree:
        return only.id
    return write_commit(objects, tree, parents, title, int(time.time()))


def _commits_to_keep(repo: Repository, tips: Sequence[Commit]) -> list[str]:
    """Return the tips, with each commit that may be replaced giving way to its parents.

    A commit stays if a remote has it, as after `git push --mirror`, or if plain git wrote or
    fetched it. In a bare repository all stay, since others take their evidence from there.
    """
    local_tips = [tip.id for tip in tips if tip.title in LOCAL_TITLES]
    replaced: dict[str, Commit] = {}
    if local_tips and not repo.flag("core.bare", False):
        try:
            unpublished = commits_outside(repo, local_tips, f"{TRACKING_REFS}*")
            foreign = targets_set_by_others(repo, NOTES_REF)
            replaced = {
                c.id: c for c in unpublished if c.title in LOCAL_TITLES and c.id not in foreign
            }
        except GitError:
            pass  # a damaged tracking ref must not cost a record
    kept, seen, to_visit = [], set(), [tip.id for tip in reversed(tips)]
    while to_visit:
        if (commit_id := to_visit.pop()) in seen:
            continue
        seen.add(commit_id)
        if commit_id in replaced:
            to_visit += reversed(replaced[commit_id].parents)
        else:
            kept.append(commit_id)
    return kept
