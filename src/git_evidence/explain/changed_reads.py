"""Finds which of a run's reads another tree changes, and puts reads into words."""

from collections.abc import Iterator, Sequence
from posixpath import dirname
from typing import NamedTuple

from git_evidence.git.objects import ObjectStore, shared_entry_at
from git_evidence.git.repository import FileChange
from git_evidence.model.phrases import join_truncated
from git_evidence.model.record_parts import Reads

READS_SHOWN = 20  # of the files, and again of the folders


class ChangedRead(NamedTuple):
    change: FileChange
    sentence: str  # such as "read data/rates.csv, which changed"; several changes may share one


def changed_reads(
    objects: ObjectStore, reads: Reads, tested: str, tree: str, changes: Sequence[FileChange]
) -> Iterator[ChangedRead]:
    """Yield those of the changes from the tested tree that touch a file or a name that it read."""
    files, folders = {*reads.files}, {*reads.folders}
    whole_folders = tuple(path.removeprefix("./") for path in files if path.endswith("/"))
    subtrees = tuple(f"{path}/".removeprefix("./") for path in reads.subtrees)

    def changed_name(path: str) -> str | None:
        """Describe the outermost part of the path whose name or mode differs, if that was seen."""
        parts = path.split("/")
        for depth, name in enumerate(parts):
            own, folder = "/".join(parts[: depth + 1]), "/".join(parts[:depth])
            old, new = (shared_entry_at(objects, side, own) for side in (tested, tree))
            if old and new and old[0] == new[0]:
                continue
            if (folder or ".") not in folders and not own.startswith(subtrees):
                return None
            how = "gained" if not old else "lost" if not new else "has another mode for"
            return f"looked in {f'{folder}/' if folder else 'the root'}, which {how} {name}"
        return None

    def may_have_seen_name(change: FileChange) -> bool:
        """A file that both trees have can only have another mode, and its own folder shows that."""
        in_seen_folder = (dirname(change.path) or ".") in folders or change.path.startswith(
            subtrees
        )
        return in_seen_folder or not (change.old and change.new)

    for change in changes:
        is_read = change.path in files or change.path.startswith(whole_folders)
        if is_read and change.old:
            how = "changed" if change.new else "is gone"
            yield ChangedRead(change, f"read {change.path}, which {how}")
        elif is_read:
            yield ChangedRead(change, f"read all of a folder, which gained {change.path}")
        elif may_have_seen_name(change) and (sentence := changed_name(change.path)):
            yield ChangedRead(change, sentence)


def reads_lines(reads: Reads, is_isolated: bool) -> list[str]:
    """Say what a run read outside its inputs, or why that is not known."""
    if not reads.digest:
        return [scope_sentence(reads, is_isolated)]
    files = join_truncated(reads.files, READS_SHOWN) or "no file"
    folders = [f"{path}/" for path in reads.folders] + [f"{path}/**" for path in reads.subtrees]
    names = [f"and the names in {join_truncated(sorted(folders), READS_SHOWN)}"] if folders else []
    return [f"read outside its inputs: {files}", *names]


def scope_sentence(reads: Reads, is_isolated: bool) -> str:
    """Say which trees a run counts for, if it has no list of reads."""
    if not reads.unobserved:
        why = reads.whole_tree or "its reads are in a form that this release does not know"
        return f"counts for its own tree only: {why[:200]}"
    scope = "counts for its own tree only" if is_isolated else "takes its inputs on trust"
    return f"{scope}: its reads were not observed, since {reads.unobserved[:200]}"
