"""A clean copy of a tree, in a folder of its own, that can be filled again and again.

The source repository writes the files, through an index of ours, so its filters, its Git LFS and
its promisor remote all work.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from git_evidence.git.command import Git, GitError, wait_for_output, join_z, split_z
from git_evidence.git.lfs import filters_of
from git_evidence.git.objects import Commit, empty_tree, entry_at, object_format, read_commit
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import OPTIONS, SETTINGS
from git_evidence.git.submodules import open_submodule
from git_evidence.git.leftovers import Sweep, Touches
from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint

#: In info/attributes, this makes git take and give every file byte for byte.
VERBATIM_ATTRIBUTES = "* -text -ident -filter -working-tree-encoding"

EXACT = ("core.autocrlf=false", "core.eol=lf", "core.fileMode=true", "core.symlinks=true")
# Whatever the user has set, a large file is fetched, and never left as its pointer.
LFS = (
    "filter.lfs.process=git-lfs filter-process",
    "filter.lfs.required=true",
    "lfs.fetchexclude=",
    "lfs.fetchinclude=",
    "lfs.skipdownloaderrors=false",
)
LFS_VARIABLES = {"GIT_LFS_SKIP_SMUDGE": "0", "GIT_LFS_SKIP_DOWNLOAD_ERRORS": "0"}
FETCH_LFS_HINT = Hint(hints.git("lfs", "fetch", "--all"), "install Git LFS, then")


class CleanCopy(ExitStack):
    """`state` is a folder for our own files. `beside` is where the user has the source's."""

    def __init__(self, source: Repository, folder: str, state: str, beside: str | None) -> None:
        super().__init__()
        self.source = source
        self.folder = folder
        self._state = Path(state)
        self._beside = beside
        self._own = self._state / os.urandom(8).hex()
        self._own.mkdir()
        places = {"GIT_DIR": source.git_dir, "GIT_WORK_TREE": folder}
        self.git = Git(
            folder,
            {**source.git.env, **places, "GIT_INDEX_FILE": f"{self._own}/index", **LFS_VARIABLES},
            tuple(word for setting in (*SETTINGS, *EXACT, *LFS) for word in ("-c", setting)),
        )
        self._submodules: dict[str, tuple[CleanCopy, str]] = {}
        self._reusable = False
        self._touches = Touches()
        self._folder_mode = 0
        self.files: set[str] = set()  # of the tree, less its submodules
        self.tree = ""
        self.commit: Commit | None = None

    def fill(self, tree: str, commit: Commit | None) -> None:
        """Leaves the files of this tree and nothing else. `commit` becomes the copy's HEAD."""
        changes = self.source.diff(self.tree, tree) if self._reusable else []
        # Attributes decide how the files that stay were written.
        anew = any(c.submodule or os.path.basename(c.path) == ".gitattributes" for c in changes)
        trees = self._sweep(tree) if self._reusable and not anew else []
        if not trees:
            self._empty()
            trees, changes = [tree], self.source.diff(empty_tree(tree), tree)
        self._reusable, self.tree, self.commit = False, tree, commit
        try:
            self.git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", *trees)
        except GitError as error:
            hint = FETCH_LFS_HINT if "lfs" in error.message else None
            raise EvidenceError(f"cannot make a clean copy: {error.message}", hint) from None
        self._give_it_a_repository()
        for change in changes:
            if not change.new:
                self.files.remove(change.path)
            elif change.submodule:
                self._submodules[change.path] = self._open(change.path, change.new), change.new
            else:
                self.files.add(change.path)
        written = self.files if trees == [tree] else (change.path for change in changes)
        self._touches.written(written, self._own / "index")
        for inner, recorded in self._submodules.values():
            if found := read_commit(inner.source.objects, recorded):
                inner.fill(found.tree, found)
            else:  # a snapshot names a changed submodule by its tree
                inner.fill(recorded, inner.source.head())
        self._reusable = True

    def with_submodules(self, prefix: str = "") -> Iterator[tuple[str, "CleanCopy"]]:
        """This and its submodules at any depth, each with the start of its files' paths."""
        yield prefix, self
        for path, (inner, _) in self._submodules.items():
            yield from inner.with_submodules(f"{prefix}{path}/")

    def mark_in_use(self) -> None:
        """To a command. The copy is used again only if `changed` then finds nothing."""
        self._reusable = False

    def changed_files(self) -> list[str]:
        """The files of the tree that differ or are gone."""
        found = []
        for prefix, part in self.with_submodules():
            if not os.path.isdir(part.folder):
                found.append(prefix or ".")
                continue
            if part.git.text_or_none("diff-files", "--quiet", "--ignore-submodules") is not None:
                continue  # that is quick, since it takes a new time for a change
            part._touches.doubt(part.files)
            listed = split_z(part.git.run("ls-files", "-z", "--modified"))
            paths = [path for path in listed if path in part.files]
            if not all(map(part._is_as_checked_out, paths)):
                found += [prefix + path for path in paths]
        self._reusable = not found
        return found

    def discard(self, path: str) -> None:
        """What cannot be removed is at least out of the way, and goes with the state."""
        if os.path.lexists(path):
            aside = tempfile.mkdtemp(dir=self._state)
            if os.path.isdir(path) and not os.path.islink(path):
                os.chmod(path, 0o700)  # or it could not move
            os.rename(path, f"{aside}/discarded")
            shutil.rmtree(aside, ignore_errors=True)

    def _is_as_checked_out(self, path: str) -> bool:
        """Git calls a file modified from the start if it was committed against its attributes."""
        file, entry = Path(self.folder, path), entry_at(self.source.objects, self.tree, path)
        if not entry or file.is_symlink() or not file.is_file():
            return False
        if entry[0] != (b"100755" if file.stat().st_mode & 0o100 else b"100644"):
            return False
        return file.read_bytes() == self.git.run("cat-file", "--filters", f":0:{path}")

    def _sweep(self, tree: str) -> list[str]:
        """The trees for git to read then: given the old one too, it looks only at what differs.
        There are none if the copy must be made anew.
        """
        sweep = Sweep(self.files, self._submodules, self._touches, self._folder_mode)
        try:
            stay = sweep.folder(self.folder)
        except (OSError, RecursionError):
            return []
        return [self.tree, tree] if stay == len(self.files) + len(self._submodules) else [tree]

    def _empty(self) -> None:
        self.close()
        self._submodules, self.files = {}, set()
        (self._own / "index").unlink(missing_ok=True)
        self.discard(self.folder)
        os.makedirs(self.folder)
        self._folder_mode = os.lstat(self.folder).st_mode

    def _give_it_a_repository(self) -> None:
        if not (template := self._own / "template").exists():
            make_borrower(self.source, self.tree, template)
        shutil.copytree(template, git_dir := f"{self.folder}/.git")
        shutil.copy2(self._own / "index", git_dir)
        head = self.commit.id if self.commit else "ref: refs/heads/no-commit-yet"
        Path(git_dir, "HEAD").write_text(f"{head}\n")

    def _open(self, path: str, recorded: str) -> "CleanCopy":
        beside = self._beside and os.path.join(self._beside, path)
        source = self.enter_context(
            open_submodule(self.source, self.folder, path, recorded, beside, str(self._state))
        )
        return self.enter_context(
            CleanCopy(source, f"{self.folder}/{path}", str(self._state), beside)
        )


def make_borrower(source: Repository, like: str, git_dir: Path) -> None:
    """With the source's branches and tags, which `git describe` and the like need."""
    git = Git(str(git_dir.parent), {**source.outside_env, "GIT_DEFAULT_REF_FORMAT": "files"})
    git.run("init", "--quiet", "--template=", f"--object-format={object_format(like)}", "empty")
    git.run("-C", "empty", "config", "core.autocrlf", "false")
    if process := source.config.get("filter.lfs.process"):
        git.run("-C", "empty", "config", "filter.lfs.process", process)
    (git_dir.parent / "empty/.git").rename(git_dir)
    common = Path(source.common_dir)
    borrowed = b"".join(bytes(Path(folder)) + b"\n" for folder in source.object_folders)
    (git_dir / "objects/info/alternates").write_bytes(borrowed)
    refs = ("--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
    (git_dir / "packed-refs").write_bytes(source.git.run("for-each-ref", *refs))
    if (common / "shallow").exists():
        shutil.copy(common / "shallow", git_dir)


def write_pack(copy: CleanCopy, file: BinaryIO) -> str:
    """The tree, the commit without its history, and a second tree, whose id it gives.

    That one has the files as they are on disk, with their line endings and their LFS content.
    Another filter may have decrypted a file, so that stays as it is stored.
    """
    plain = [p for p, name in filters_of(copy.git, copy.files).items() if name in (None, "lfs")]
    (info := Path(copy.folder, ".git/info")).mkdir()
    (info / "attributes").write_text(f"{VERBATIM_ATTRIBUTES}\n")
    own = Git(copy.folder, copy.source.outside_env, OPTIONS)
    own.run("read-tree", "--empty")
    own.run("read-tree", copy.tree)
    own.run("update-index", "-z", "--stdin", stdin=join_z(plain))
    on_disk = own.text("write-tree")
    listing = ("rev-list", "--objects", "--no-walk", "--no-object-names")
    # The source first, which fetches what a partial clone lacks.
    objects = copy.git.run(*listing, copy.tree, *([copy.commit.id] if copy.commit else []))
    objects += own.run(*listing, on_disk)
    wait_for_output(own.start("pack-objects", "--stdout", stdout=file), "pack-objects", objects)
    return on_disk
