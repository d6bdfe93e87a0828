"""Checks that a push would reach the gate, by reading the hooks without running them."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, Remark, edit_command
from git_evidence.git.config import configured_hooks, settings_matching
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.install import jj, lefthook, server_hook, shims
from git_evidence.install.detection import (
    LEFTHOOK_SCRIPT,
    LEGACY_HOOK,
    MANIFEST,
    is_lefthook_hook,
    is_our_hook,
    read_head,
    runs_legacy_hook,
)
from git_evidence.install.manifest import InstallManifest
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, evidence
from git_evidence.system.programs import run_program

IMPORT_TEST = (
    "import sys; sys.path.append(sys.argv[1]); from git_evidence.hook import main; print('yes')"
)
TIMEOUT = 30  # seconds

INSTALL = evidence("install")
INSTALL_ON_SERVER = evidence("install", "--server")
UNGATED = "so pushes are not gated"


def is_server(repo: Repository) -> bool:
    """Return whether this is a bare repository that others push to.

    A bare repository may instead just hold someone's worktrees.
    """
    if repo.has_worktree or not repo.flag("core.bare", False):
        return False
    has_server_hook = is_our_hook(Path(repo.common_dir, "hooks", server_hook.HOOK))
    is_clone_with_worktrees = remote_names(repo) and len(repo.worktrees) > 1
    return has_server_hook or not (_was_installed(repo) or is_clone_with_worktrees)


def examine(repo: Repository) -> Iterator[Finding]:
    if is_server(repo):
        yield _check_pre_receive(repo)
        return
    try:
        InstallManifest(repo).read_entries()
    except EvidenceError as error:
        cause = f"{error.message}, so the hook can be neither mended nor taken out"
        yield Problem("hook-manifest", cause, error.hint or Hint(INSTALL))
    yield (first_finding := _check_pre_push(repo))
    fixes = {first_finding.fix.command} if isinstance(first_finding, Problem) else set()
    for other in _other_worktrees(repo):
        finding = _check_pre_push(other)
        if isinstance(finding, Problem) and finding.fix.command not in fixes:
            fixes.add(finding.fix.command)
            yield finding._replace(cause=f"in the worktree {other.root}, {finding.cause}")
    if warning := jj.ungated_push_warning(repo):
        yield Remark(warning)


def _other_worktrees(repo: Repository) -> Iterator[Repository]:
    for root in repo.worktrees:
        if os.path.exists(os.path.join(root, ".git")):
            try:
                other = Repository(root, repo.outside_env)
            except EvidenceError:
                continue  # git cannot push from it either
            with other:
                if other.common_dir == repo.common_dir and other.git_dir != repo.git_dir:
                    yield other


def _check_pre_push(repo: Repository) -> Finding:
    if repo.runs_no_hooks:
        return _bypassed_by_hooks_path(repo, INSTALL)
    hook, scripts = Path(repo.hooks_dir, "pre-push"), _scripts_to_gate(repo)
    if all(map(is_our_hook, scripts)):
        return _check_scripts(scripts, INSTALL)
    if _calls_the_gate(hook, "pre-push"):
        return Fine(f"{hook} calls the gate")
    if not _was_installed(repo):
        return Problem("hook-missing", f"the hook is not installed, {UNGATED}", Hint(INSTALL))
    if _is_in_unused_folder(repo, "pre-push"):
        return _bypassed_by_hooks_path(repo, INSTALL)
    return _missing_or_overwritten(hook, INSTALL)


def _scripts_to_gate(repo: Repository) -> list[Path]:
    """Return the scripts that must be ours for a push to reach the gate, ending with its own."""
    hook, state = Path(repo.hooks_dir, "pre-push"), Path(repo.state_dir)
    if is_our_hook(hook) and _is_executable(hook):
        return [hook]
    configured = configured_hooks(repo)
    if "git-evidence" in configured:
        return [state / "standby", state / "pre-push"]
    if runs_legacy_hook(hook):
        return [hook.with_name(LEGACY_HOOK)]
    # The standby defers to the hook in git's config, even if that hook is disabled.
    has_standby = repo.has_worktree and not any("git-evidence" in name for name in configured)
    runs_lefthook = has_standby and is_lefthook_hook(hook) and _is_executable(hook)
    if runs_lefthook and lefthook.config_has_standby(repo):
        return [Path(repo.root, LEFTHOOK_SCRIPT), state / "pre-push"]
    return [hook]


def _check_pre_receive(repo: Repository) -> Finding:
    if repo.runs_no_hooks:
        return _bypassed_by_hooks_path(repo, INSTALL_ON_SERVER)
    folder = Path(repo.hooks_dir)
    hook, inner = folder / server_hook.HOOK, folder / server_hook.HOOK_IN_DIRECTORY
    called_hooks = [hook]
    if _is_executable(hook) and b".d/" in read_head(hook) and inner.parent.is_dir():
        called_hooks += inner.parent.iterdir()
    is_shared = not folder.is_relative_to(repo.common_dir)
    if our_hook := next(filter(is_our_hook, called_hooks), None):
        finding = _check_scripts([our_hook], INSTALL_ON_SERVER)
        if is_shared and isinstance(finding, Problem):
            return _needs_manual_edit(finding.cause, our_hook)
        return finding
    callers = (path for path in called_hooks if _calls_the_gate(path, server_hook.HOOK))
    if caller := next(callers, None):
        return Fine(f"{caller} calls the gate")
    if is_shared and ("core.hookspath" not in repo.config or _has_hooks(folder)):
        cause = f"the shared hook {hook} does not call the gate, {UNGATED}"
        return _needs_manual_edit(cause, hook)
    if is_shared or _is_in_unused_folder(repo, server_hook.HOOK):
        return _bypassed_by_hooks_path(repo, INSTALL_ON_SERVER)
    is_only_hook = _is_executable(hook) and not inner.parent.is_dir()
    if is_only_hook and server_hook.USES_OWN_NAME.search(read_head(hook)):
        return _needs_manual_edit(f"{hook} does not call the gate, {UNGATED}", hook)
    return _missing_or_overwritten(hook, INSTALL_ON_SERVER)


def _check_scripts(scripts: list[Path], fix: ShellCommand) -> Finding:
    """Check that each script is executable and unedited, and that the last can start the gate."""
    for script in scripts:
        if not _is_executable(script):
            cause = f"{script} is not executable, {UNGATED}"
            return Problem("hook-not-executable", cause, Hint(fix))
        if not shims.is_unedited(script):
            cause = f"{script} was edited, and may no longer gate pushes"
            return Problem("hook-edited", cause, Hint(fix, "this keeps your version beside it"))
    gate = scripts[-1]
    python, packages = shims.installation_of(gate)
    if not os.path.exists(python):
        return Problem("interpreter", f"the hook's Python, {python}, is gone", Hint(fix))
    if not Path(packages, "git_evidence", "hook.py").is_file():
        return Problem("package", f"the hook's git-evidence is gone from {packages}", Hint(fix))
    if failure := _import_failure(python, packages):
        cause = f"the hook's Python, {python}, cannot run it: {failure}"
        return Problem("interpreter", cause, Hint(fix))
    return Fine(f"{gate}, on {python}")


def _missing_or_overwritten(hook: Path, fix: ShellCommand) -> Problem:
    if hook.is_file():
        cause = f"{hook} does not lead to the gate, {UNGATED}"
        return Problem("hook-overwritten", cause, Hint(fix))
    return Problem("hook-missing", f"{hook} is missing, {UNGATED}", Hint(fix))


def _needs_manual_edit(cause: str, hook: Path) -> Problem:
    """Return the problem for a hook that `install --server` must not touch."""
    advice = f"have it run `git-evidence hook {server_hook.HOOK}` with git's input"
    return Problem("hook-missing", cause, Hint(edit_command(str(hook)), advice))


def _bypassed_by_hooks_path(repo: Repository, install: ShellCommand) -> Problem:
    settings = settings_matching(repo, r"^core\.hookspath$")
    if not settings:
        cause = f"core.hooksPath no longer leads to the gate, {UNGATED}"
        return Problem("hook-bypassed", cause, Hint(install))
    setting = settings[-1]
    what = f"is '{setting.value}'" if setting.value else "is empty"
    where = "the environment" if setting.scope == "command" else f"the {setting.scope} config"
    # A setting that `install` overrides can stay.
    outranks_install = setting.scope in ("worktree", "command")
    can_override = setting.value and install == INSTALL and not outranks_install
    fix = install if can_override else setting.unset_command.then(install)
    return Problem("hook-bypassed", f"core.hooksPath {what} in {where}, {UNGATED}", Hint(fix))


def _is_in_unused_folder(repo: Repository, name: str) -> bool:
    """Return whether our hook is in a folder that git no longer takes hooks from."""
    folders = (Path(parent, "hooks").resolve() for parent in (repo.common_dir, repo.state_dir))
    unused = [folder for folder in folders if folder != Path(repo.hooks_dir)]
    return any(is_our_hook(folder / file) for folder in unused for file in (name, f"{name}.legacy"))


def _calls_the_gate(hook: Path, name: str) -> bool:
    """Return whether a user's own hook runs `git evidence hook NAME`."""
    call = rb"(?m)^[^#\n]*\bgit[- ]evidence[\"']? hook %s\b" % name.encode()
    return _is_executable(hook) and not is_our_hook(hook) and bool(re.search(call, read_head(hook)))


def _was_installed(repo: Repository) -> bool:
    return Path(repo.state_dir, MANIFEST).exists()


def _has_hooks(folder: Path) -> bool:
    return folder.is_dir() and any(map(_is_executable, folder.iterdir()))


def _is_executable(hook: Path) -> bool:
    return hook.is_file() and os.access(hook, os.X_OK)


@cache
def _import_failure(python: str, packages: str) -> str | None:
    """Return why this Python cannot import the hook from `packages`, or None if it can."""
    argv = [python, "-I", "-S", "-B", "-X", "utf8", "-c", IMPORT_TEST, packages]
    try:
        process = run_program(argv, timeout=TIMEOUT)
    except TimeoutError:
        raise EvidenceError(f"{python} did not start in {TIMEOUT} seconds") from None
    except OSError as error:
        return error.strerror or str(error)
    if process.stdout.strip() == b"yes":
        return None
    last_line = os.fsdecode(process.stderr).strip().rpartition("\n")[2]
    return last_line[:200] or f"it exits {process.exit_code} and does nothing"
