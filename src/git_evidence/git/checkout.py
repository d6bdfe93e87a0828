"""A clean copy of a tree, in a folder of its own, that can be filled again and again.

The source repository writes the files, through an index of ours, so its filters, its Git LFS and
its promisor remote all work. The copy's own `.git` only borrows the source's objects: whatever a
check does with it, the source does not notice.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from git_evidence.git.command import Git, GitError, finish, join_z, split_z
from git_evidence.git.objects import Commit, empty_tree, entry_at, object_format, read_commit
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import SETTINGS
from git_evidence.git.submodules import open_submodule
from git_evidence.model.errors import EvidenceError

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


class Checkout(ExitStack):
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
        self._git = Git(
            folder,
            {**source.git.env, **places, "GIT_INDEX_FILE": f"{self._own}/index", **LFS_VARIABLES},
            tuple(word for setting in (*SETTINGS, *EXACT, *LFS) for word in ("-c", setting)),
        )
        self._submodules: dict[str, tuple[Checkout, str]] = {}
        self._reusable = False
        self.tree = ""
        self.commit: Commit | None = None

    def fill(self, tree: str, commit: Commit | None) -> None:
        """Leaves the files of this tree and nothing else. `commit` becomes the copy's HEAD."""
        reused = self._reusable and self._sweep(tree)
        self._reusable, self.tree, self.commit = False, tree, commit
        if not reused:
            self._empty()
        try:
            self._git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        except GitError as error:
            hint = "install Git LFS, then: git lfs fetch --all" if "lfs" in error.message else None
            raise EvidenceError(f"cannot make a clean copy: {error.message}", hint) from None
        self._give_it_a_repository()
        for change in [] if reused else self.source.diff(empty_tree(tree), tree):
            if change.submodule and change.new:
                self._submodules[change.path] = self._open(change.path, change.new), change.new
        for inner, recorded in self._submodules.values():
            if found := read_commit(inner.source.objects, recorded):
                inner.fill(found.tree, found)
            else:  # a snapshot names a changed submodule by its tree
                inner.fill(recorded, inner.source.head())
        self._reusable = True

    def parts(self, prefix: str = "") -> Iterator[tuple[str, "Checkout"]]:
        """This and its submodules at any depth, each with the start of its files' paths."""
        yield prefix, self
        for path, (inner, _) in self._submodules.items():
            yield from inner.parts(f"{prefix}{path}/")

    def changed(self) -> list[str]:
        """The files of the tree that differ or are gone."""
        found = []
        for prefix, part in self.parts():
            if not os.path.isdir(part.folder):
                found.append(prefix or ".")
                continue
            paths = part.files_among(split_z(part._git.run("ls-files", "-z", "--modified")))
            if not all(map(part._is_as_checked_out, paths)):
                found += [prefix + path for path in paths]
        self._reusable = not found
        return found

    def files_among(self, paths: list[str]) -> list[str]:
        return [path for path in paths if path not in self._submodules]

    def write_pack(self, file: BinaryIO) -> dict[str, str]:
        """The commit without its history, the tree, and as blobs the content that Git LFS keeps.

        Gives the ids of those blobs, by path.
        """
        own = Git(self.folder, self.source.outside_env)
        files = self.files_among(split_z(self._git.run("ls-files", "-z")))
        large = {
            path: own.text("hash-object", "-w", "--no-filters", "--", path)
            for path in large_among(self._git, files)
            if not Path(self.folder, path).is_symlink()
        }
        tips = [self.tree, *([self.commit.id] if self.commit else [])]
        listed = self._git.text("rev-list", "--objects", "--no-walk", "--no-object-names", *tips)
        names = "".join(f"{name}\n" for name in [listed, *large.values()])
        finish(own.start("pack-objects", "--stdout", stdout=file), "pack-objects", names.encode())
        return large

    def _is_as_checked_out(self, path: str) -> bool:
        """Git calls a file modified from the start if it was committed against its attributes."""
        file, entry = Path(self.folder, path), entry_at(self.source.objects, self.tree, path)
        if not entry or file.is_symlink() or not file.is_file():
            return False
        if entry[0] != (b"100755" if file.stat().st_mode & 0o100 else b"100644"):
            return False
        return file.read_bytes() == self._git.run("cat-file", "--filters", f":0:{path}")

    def _sweep(self, tree: str) -> bool:
        """Removes what the last run left, if the files that stay will be right for this tree."""
        for change in self.source.diff(self.tree, tree):
            if change.submodule or os.path.basename(change.path) == ".gitattributes":
                return False
        return self._git.ask("clean", "-ffdxq") is not None

    def _empty(self) -> None:
        self.close()
        self._submodules = {}
        (self._own / "index").unlink(missing_ok=True)
        self._discard(self.folder)
        os.makedirs(self.folder)

    def _discard(self, path: str) -> None:
        """What cannot be removed is at least out of the way, and goes with the state."""
        if os.path.lexists(path):
            os.rename(path, aside := self._state / os.urandom(8).hex())
            shutil.rmtree(aside, ignore_errors=True)

    def _give_it_a_repository(self) -> None:
        if not (template := self._own / "template").exists():
            self._make_template(template)
        self._discard(git_dir := f"{self.folder}/.git")
        shutil.copytree(template, git_dir)
        shutil.copy2(self._own / "index", git_dir)
        head = self.commit.id if self.commit else "ref: refs/heads/no-commit-yet"
        Path(git_dir, "HEAD").write_text(f"{head}\n")

    def _make_template(self, template: Path) -> None:
        """With the source's branches and tags, which `git describe` and the like need."""
        git = Git(str(self._own), {**self.source.outside_env, "GIT_DEFAULT_REF_FORMAT": "files"})
        options = ("--quiet", "--template=", f"--object-format={object_format(self.tree)}")
        git.run("init", *options, "empty")
        git.run("-C", "empty", "config", "core.autocrlf", "false")
        if process := self.source.config.get("filter.lfs.process"):
            git.run("-C", "empty", "config", "filter.lfs.process", process)
        (self._own / "empty/.git").rename(template)
        common = Path(self.source.common_dir)
        (template / "objects/info/alternates").write_bytes(bytes(common / "objects") + b"\n")
        refs = ("--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
        (template / "packed-refs").write_bytes(self.source.git.run("for-each-ref", *refs))
        if (common / "shallow").exists():
            shutil.copy(common / "shallow", template)

    def _open(self, path: str, recorded: str) -> "Checkout":
        beside = self._beside and os.path.join(self._beside, path)
        source = self.enter_context(
            open_submodule(self.source, self.folder, path, recorded, beside, str(self._state))
        )
        return self.enter_context(
            Checkout(source, f"{self.folder}/{path}", str(self._state), beside)
        )


def large_among(git: Git, paths: list[str]) -> list[str]:
    words = split_z(git.run("check-attr", "-z", "--stdin", "filter", stdin=join_z(paths)))
    return [path for path, value in zip(words[::3], words[2::3], strict=True) if value == "lfs"]
