"""Finds the replies that were made on the way to each of some commits."""

from collections.abc import Sequence

from git_evidence.git.history import walk_commits
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.reflog import head_moves_by_worktree
from git_evidence.git.repository import Repository
from git_evidence.ledger.lineage import MAKES_COMMIT, Lineage
from git_evidence.ledger.rows import claims_in
from git_evidence.model.note import parse_note
from git_evidence.model.records import Reply
from git_evidence.store.local_records import latest_local_records
from git_evidence.store.notes import Notes, TolerantNotes


def replies_on_the_way(
    repo: Repository, notes: Notes, commits: Sequence[Commit]
) -> dict[Commit, list[Reply]]:
    """Return the replies for each commit that has any. `commits` must come newest first.

    Those are the replies on its tree, and those that made a claim during the work on it. No reply
    is listed twice.
    """
    by_id = {commit.id: commit for commit in commits}
    by_tree = {commit.tree: commit for commit in reversed(commits)}
    parents = {parent for commit in commits for parent in commit.parents}
    reflogs = head_moves_by_worktree(repo)
    visited = {move.commit for moves in reflogs for move in moves}
    outside = walk_commits(repo, visited, by_id.keys() - parents)
    lineage = Lineage(reflogs, list(by_id), {commit.id: commit.parents for commit in outside})
    heads = {
        move.commit
        for move in lineage.moves.values()
        if lineage.after_move(move.id) or lineage.of_commit(move.commit)
    }
    children = {next(iter(commit.parents), ""): commit.id for commit in commits}
    lines = TolerantNotes(notes).lines(*{*by_id, *by_tree, *children, *heads})
    if "" in children:  # before the first commit, a reply is filed only on its tree
        lines += [r.line for r in latest_local_records(repo, notes, Reply) if not r.commit]
    found: dict[Commit, list[Reply]] = {commit: [] for commit in commits}
    for reply in parse_note(line for line in lines if b'"reply"' in line).of_kind(Reply):
        if commit := by_tree.get(reply.patched_tree or "") or by_tree.get(reply.subject):
            found[commit].append(reply)
        elif claims_in(reply) and (led_to := _led_to(repo, reply, lineage, children)):
            found[by_id[led_to]].append(reply)
    return {commit: replies for commit, replies in found.items() if replies}


def _led_to(
    repo: Repository, reply: Reply, lineage: Lineage, children: dict[str, str]
) -> str | None:
    """Return the wanted commit that came of the work which the reply is about."""
    head, move = reply.commit or "", lineage.moves.get(reply.head_move or "")
    commit = read_commit(repo.objects, head) if repo.is_valid_id(head) else None
    is_about_head = bool(commit and commit.tree == reply.subject and not reply.patched_tree)
    if is_about_head and (not move or MAKES_COMMIT.match(move.action) or lineage.of_commit(head)):
        return lineage.of_commit(head)  # it reports on the commit that was just made
    if move:
        return lineage.after_move(move.id)
    # It is from another clone, or its worktree or reflog entry is gone.
    return children.get(head) or lineage.of_commit(head)
