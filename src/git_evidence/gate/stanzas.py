"""Finds the folders that a policy's stanzas match in a tree, and those that have left one."""

import os
from functools import cache, partial

from git_evidence.git.objects import (
    SUBMODULE,
    TREE,
    ObjectStore,
    entry_or_root,
    read_shared_tree,
    shared_entry_at,
)
from git_evidence.git.renames import deleted_files
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Check, Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.stanzas import (
    FoldersByTable,
    expand_stanzas,
    match_stanzas,
    require_matches,
)

FOLDER_MODES = (TREE, SUBMODULE)
#: The last expansion. Most commits of a history have the same one, and so share their checks.
_last_expansion: list[tuple[Policy, FoldersByTable, Policy]] = []


def with_checks_for_tree(objects: ObjectStore, policy: Policy, tree: str) -> Policy:
    """Expand the policy's stanzas for the tree. Raises PolicyError if one matches nothing."""
    folders = match_stanzas(policy, cache(partial(_folders_in_tree, objects, tree)))
    for last_policy, last_folders, expanded in list(_last_expansion):
        if last_policy is policy and last_folders == folders:
            return expanded
    require_matches(policy, folders)
    expanded = expand_stanzas(policy, folders)
    _last_expansion[:] = [(policy, folders, expanded)]
    return expanded


def with_checks_for_worktree(root: str, policy: Policy) -> Policy:
    """Expand the policy's stanzas for the folders on disk, ignored ones included.

    That is only a guess at the checks of the snapshot. So if it gives an invalid policy, as in a
    sparse checkout without those folders, the stanzas stay as they are.
    """
    folders = match_stanzas(policy, cache(partial(_folders_on_disk, root)))
    try:
        require_matches(policy, folders)
        return expand_stanzas(policy, folders)
    except PolicyError:
        return policy


def with_escaped_checks(
    repo: Repository, old: Policy, old_tree: str, new: Policy, new_tree: str
) -> Policy:
    """Return the new policy, marked with each check whose folder left its stanza and stayed.

    A folder has stayed if it is still there, or if git finds at least half of its files under
    new names, other than in a folder that is new to the stanza.
    """
    names, stanzas = {c.name for c in new.checks}, {c.stanza for c in new.checks if c.stanza}
    lost = [check for check in old.checks if check.stanza in stanzas and check.name not in names]
    old_names = {check.name for check in old.checks}
    added = [check for check in new.checks if check.name not in old_names]
    deleted = cache(partial(deleted_files, repo, old_tree, new_tree))

    def has_stayed(check: Check) -> bool:
        entry = shared_entry_at(repo.objects, new_tree, check.dir)
        if entry and entry[0] in FOLDER_MODES:
            return True
        matched = tuple(f"{c.dir}/" for c in added if c.stanza == check.stanza)
        fates = [to for path, to in deleted().items() if f"{path}/".startswith(f"{check.dir}/")]
        outside = [to for to in fates if to and not f"{to}/".startswith(matched)]
        return 2 * len(outside) >= len(fates)

    return new._replace(escaped=tuple(str(check.name) for check in lost if has_stayed(check)))


def _folders_in_tree(objects: ObjectStore, tree: str, folder: str) -> list[str]:
    entry = entry_or_root(partial(shared_entry_at, objects), tree, folder)
    entries = read_shared_tree(objects, entry[1]) if entry and entry[0] == TREE else {}
    return [os.fsdecode(name) for name, (mode, _) in entries.items() if mode in FOLDER_MODES]


def _folders_on_disk(root: str, folder: str) -> list[str]:
    try:
        entries = list(os.scandir(f"{root}/{folder}"))
    except OSError:
        return []
    return [e.name for e in entries if e.is_dir(follow_symlinks=False) and e.name != ".git"]
