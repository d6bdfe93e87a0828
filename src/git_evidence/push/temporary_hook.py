"""Puts the gate in front of one `git push`, in a repository where no hook of ours would run."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from git_evidence.enforce.previous_hook import PREVIOUS_PRE_PUSH
from git_evidence.git.repository import Repository
from git_evidence.install import shims
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.system.scratch import SCRATCH_PREFIX, scratch_folder

#: The hooks that git runs during a push, and the one that the gate runs after an admission.
HOOKS = ("pre-push", "reference-transaction", PREVIOUS_PRE_PUSH)


@contextmanager
def temporary_hook(repo: Repository) -> Iterator[str]:
    """Yield the setting that makes git run the gate, and then the repository's own hooks.

    It must be git's last `-c` option, since the script `hooks/temporary` takes it off again.
    """
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        if not _write_hooks(repo, Path(folder)):  # as where /tmp is mounted with noexec
            folder = stack.enter_context(TemporaryDirectory(None, SCRATCH_PREFIX, repo.git_dir))
            if not _write_hooks(repo, Path(folder)):
                raise EvidenceError(
                    "no hook can be executed, in the temporary folder or in the git directory",
                    Hint(advice="set TMPDIR to a folder that allows it"),
                )
        yield f"core.hooksPath={folder}"


def _write_hooks(repo: Repository, folder: Path) -> bool:
    """Fill the folder, and return whether git can execute its files. If not, git skips them."""
    scripts = {"gate": shims.pre_push(), **dict.fromkeys(HOOKS, shims.script("temporary"))}
    for name, script in scripts.items():
        (folder / name).write_bytes(script)
        (folder / name).chmod(0o700)
    (folder / "git-dir").symlink_to(repo.git_dir)
    return os.access(folder / "pre-push", os.X_OK)
