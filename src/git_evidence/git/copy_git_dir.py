"""Makes the `.git` of a clean copy, which borrows the source repository's objects."""

import shutil
from pathlib import Path

from git_evidence.git.command import Git, wait_for_output
from git_evidence.git.repository import Repository


def make_shared_git_dir(source: Repository, hash_name: str, git_dir: Path) -> None:
    """Create a git directory that uses the objects of `source`, as `git clone --shared` would.

    It has the source's branches and tags, which `git describe` and the like need.
    """
    ref_folders = ("refs/heads", "refs/remotes", "refs/tags")
    list_refs = source.git.start("for-each-ref", "--format=%(objectname) %(refname)", *ref_folders)
    git = Git(str(git_dir.parent), {**source.outside_env, "GIT_DEFAULT_REF_FORMAT": "files"})
    with list_refs:
        git.run("init", "--quiet", "--template=", f"--object-format={hash_name}", "empty")
        refs = wait_for_output(list_refs, "for-each-ref")
    with open(git_dir.parent / "empty/.git/config", "a") as config:
        # Resetting a file's access time moves its change time.
        config.write("[core]\n\tautocrlf = false\n\ttrustctime = false\n")
    if lfs_filter := source.config.get("filter.lfs.process"):
        git.run("-C", "empty", "config", "filter.lfs.process", lfs_filter)
    (git_dir.parent / "empty/.git").rename(git_dir)
    alternates = b"".join(bytes(Path(folder)) + b"\n" for folder in source.object_folders)
    (git_dir / "objects/info/alternates").write_bytes(alternates)
    (git_dir / "packed-refs").write_bytes(refs)
    if (shallow := Path(source.common_dir, "shallow")).exists():
        shutil.copy(shallow, git_dir)
