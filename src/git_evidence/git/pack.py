"""A clean copy as a pack, for a host that has git and none of its filters."""

from pathlib import Path
from typing import BinaryIO

from git_evidence.git.checkout import Checkout
from git_evidence.git.command import Git, finish, join_z
from git_evidence.git.lfs import filters_of
from git_evidence.git.snapshot import OPTIONS

#: In info/attributes, this makes git take and give every file byte for byte.
AS_IT_IS = "* -text -ident -filter -working-tree-encoding"


def write_pack(copy: Checkout, file: BinaryIO) -> str:
    """The tree, the commit without its history, and a second tree, whose id it gives.

    That one has the files as they are on disk, with their line endings and their LFS content.
    Another filter may have decrypted a file, so that stays as it is stored.
    """
    plain = [p for p, name in filters_of(copy.git, copy.files).items() if name in (None, "lfs")]
    (info := Path(copy.folder, ".git/info")).mkdir()
    (info / "attributes").write_text(f"{AS_IT_IS}\n")
    own = Git(copy.folder, copy.source.outside_env, OPTIONS)
    own.run("read-tree", "--empty")
    own.run("read-tree", copy.tree)
    own.run("update-index", "-z", "--stdin", stdin=join_z(plain))
    on_disk = own.text("write-tree")
    listing = ("rev-list", "--objects", "--no-walk", "--no-object-names")
    # The source first, which fetches what a partial clone lacks.
    objects = copy.git.run(*listing, copy.tree, *([copy.commit.id] if copy.commit else []))
    objects += own.run(*listing, on_disk)
    finish(own.start("pack-objects", "--stdout", stdout=file), "pack-objects", objects)
    return on_disk
