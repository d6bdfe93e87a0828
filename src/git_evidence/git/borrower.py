"""The `.git` of a clean copy. It only borrows the source's objects, so whatever a check does with
it, the source does not notice.
"""

import shutil
from pathlib import Path

from git_evidence.git.command import Git
from git_evidence.git.objects import object_format
from git_evidence.git.repository import Repository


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
