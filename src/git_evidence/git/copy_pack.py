"""Packs a clean copy, so that another host can rebuild it."""

from pathlib import Path
from typing import BinaryIO

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.command import Git, join_z, wait_for_output
from git_evidence.git.lfs import filters_of
from git_evidence.git.snapshot import PRIVATE_INDEX_OPTIONS

#: In info/attributes, this makes git read and write every file byte for byte.
VERBATIM_ATTRIBUTES = "* -text -ident -filter -working-tree-encoding"


def write_pack(copy: CleanCopy, file: BinaryIO) -> str:
    """Write a pack from which to rebuild the copy, and return the id of its on-disk tree.

    The pack holds the copy's tree, its commit without any history, and the on-disk tree. That has
    the files as they were checked out, with their line endings and their LFS content. Any other
    filter may have decrypted a file, so such a file stays as it is stored.
    """
    filters = filters_of(copy.git, copy.files())
    paths_from_disk = [path for path, name in filters.items() if name in (None, "lfs")]
    (info := Path(copy.folder, ".git/info")).mkdir()
    (info / "attributes").write_text(f"{VERBATIM_ATTRIBUTES}\n")
    copy_git = Git(copy.folder, copy.source.outside_env, PRIVATE_INDEX_OPTIONS)
    copy_git.run("read-tree", "--empty")
    copy_git.run("read-tree", copy.tree)
    copy_git.run("update-index", "-z", "--stdin", stdin=join_z(paths_from_disk))
    on_disk_tree = copy_git.text("write-tree")
    list_objects = ("rev-list", "--objects", "--no-walk", "--no-object-names")
    # The source goes first, because it fetches what a partial clone lacks.
    ids = copy.git.run(*list_objects, copy.tree, *([copy.commit.id] if copy.commit else []))
    ids += copy_git.run(*list_objects, on_disk_tree)
    wait_for_output(copy_git.start("pack-objects", "--stdout", stdout=file), "pack-objects", ids)
    return on_disk_tree
