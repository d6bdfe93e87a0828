"""Finds a program of the check whose mode on disk is not the one that a fresh clone would give it.

With `core.fileMode` or `core.symlinks` off, the tree takes modes from the index. The disk's modes
cannot replace them, since on exFAT or a Windows drive every file looks executable. So only the
programs that the check starts are compared.
"""

import os
from collections.abc import Mapping, Sequence
from itertools import takewhile

from git_evidence.git.snapshot import Snapshot
from git_evidence.model.hints import Hint, command, git, run_command
from git_evidence.model.outcome import ProcessExit
from git_evidence.model.policy import Check
from git_evidence.model.records import NOT_STARTED
from git_evidence.runner.shell import find_program
from git_evidence.runner.started_programs import StartedProgram, started_programs

REGULAR, EXECUTABLE, SYMLINK = "100644", "100755", "120000"


def mode_mismatch(
    snapshot: Snapshot, root: str, check: Check, env: Mapping[str, str], is_committed: bool
) -> ProcessExit | None:
    """Return an unfinished ending if a run in the worktree would say nothing about the snapshot.

    `is_committed` says that the snapshot is HEAD's tree, so a commit would hold only the new mode.
    """
    run_again = run_command([check.name]) if check.name else None
    for program in _before_any_chmod(check.run) + _before_any_chmod(check.setup):
        file = _file_of(program, os.path.join(root, check.dir), env)
        if not (file and file.startswith(f"{root}/")):
            continue
        if not (found := snapshot.find_entry(path := os.path.relpath(file, root))):
            continue  # it is ignored, as the programs of a virtual environment are
        holder, entry = found
        is_executable = os.access(file, os.X_OK)
        if entry.mode == REGULAR and is_executable:
            folder = ["-C", os.path.relpath(holder)] if holder != root else []
            name = entry.path if folder else os.path.relpath(file)
            problem = "is executable on disk, but not in the tree"
            commit = git("commit") if is_committed and not folder else None
            hint = Hint(git(*folder, "add", "--chmod=+x", "--", name).then(commit, run_again))
        elif entry.mode == EXECUTABLE and not is_executable:
            problem = "is executable in the tree, but not on disk"
            hint = Hint(command("chmod", "--", "+x", os.path.relpath(file)).then(run_again))
        elif entry.mode == SYMLINK:
            problem = "is a symbolic link in the tree, but a plain file on disk"
            in_a_copy = run_command([check.name], "HEAD") if check.name else None
            hint = Hint(in_a_copy, "commit, and test a clean copy")
        else:
            continue
        return ProcessExit(None, f"{NOT_STARTED}: {path} {problem}", hint=hint)
    return None


def _before_any_chmod(run: str | Sequence[str]) -> list[StartedProgram]:
    """Return the programs before any `chmod`, which may make the later ones executable."""
    programs = started_programs(run)
    return list(takewhile(lambda program: os.path.basename(program.name) != "chmod", programs))


def _file_of(program: StartedProgram, cwd: str, env: Mapping[str, str]) -> str | None:
    """Return the real path of the file that the program names, even if it cannot be executed."""
    folder = os.path.join(cwd, program.folder)
    has_folder = "/" in program.name
    file = (
        os.path.join(folder, program.name)
        if has_folder
        else find_program(program.name, folder, env)
    )
    return os.path.realpath(file) if file and os.path.isfile(file) else None
