"""Follows a push from git to the gate, without running a hook."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, editing
from git_evidence.git.config import configured_hooks, settings_matching
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.install import lefthook, server_hook, shims
from git_evidence.install.detection import (
    LEFTHOOK_SCRIPT,
    LEGACY,
    MANIFEST,
    hook_text,
    is_lefthook_hook,
    is_our_hook,
    runs_legacy,
)
from git_evidence.install.manifest import InstallManifest
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, evidence
from git_evidence.system.programs import run_program

LOAD = "import sys; sys.path.append(sys.argv[1]); from git_evidence.hook import main; print('yes')"
TIMEOUT = 30  # seconds

INSTALL = evidence("install")
ON_THE_SERVER = evidence("install", "--server")
UNGATED = "so pushes are not gated"


def is_server(repo: Repository) -> bool:
    """A bare repository may also be the home of someone's worktrees."""
    if repo.has_worktree or not repo.flag("core.bare", False):
        return False
    has_its_hook = is_our_hook(Path(repo.common_dir, "hooks", server_hook.HOOK))
    is_a_clone_at_work = remote_names(repo) and len(repo.worktrees) > 1
    return has_its_hook or not (_was_installed(repo) or is_a_clone_at_work)


def examine(repo: Repository) -> Iterator[Finding]:
    if is_server(repo):
        yield _pre_receive(repo)
        return
    try:
        InstallManifest(repo).earlier()
    except EvidenceError as error:
        cause = f"{error.message}, so the hook can be neither mended nor taken out"
        yield Problem("hook-manifest", cause, error.hint or Hint(INSTALL))
    yield (own := _pre_push(repo))
    fixes = {own.fix.command} if isinstance(own, Problem) else set()
    for other in _other_worktrees(repo):
        if isinstance(found := _pre_push(other), Problem) and found.fix.command not in fixes:
            fixes.add(found.fix.command)
            yield found._replace(cause=f"in the worktree {other.root}, {found.cause}")


def _other_worktrees(repo: Repository) -> Iterator[Repository]:
    for root in repo.worktrees:
        if os.path.exists(os.path.join(root, ".git")):
            try:
                other = Repository(root, repo.outside_env)
            except EvidenceError:
                continue  # nor can git push from it
            with other:
                if other.common_dir == repo.common_dir and other.git_dir != repo.git_dir:
                    yield other


def _pre_push(repo: Repository) -> Finding:
    if repo.runs_no_hooks:
        return _bypassed(repo, INSTALL)
    hook, route = Path(repo.hooks_dir, "pre-push"), _route(repo)
    if all(map(is_our_hook, route)):
        return _along(route, INSTALL)
    if _calls_the_gate(hook, "pre-push"):
        return Fine(f"{hook} calls the gate")
    if not _was_installed(repo):
        return Problem("hook-missing", f"the hook is not installed, {UNGATED}", Hint(INSTALL))
    if _is_left_behind(repo, "pre-push"):
        return _bypassed(repo, INSTALL)
    return _gone(hook, INSTALL)


def _route(repo: Repository) -> list[Path]:
    """The files that must be ours for a push to reach the gate. The last is the gate's own."""
    hook, state = Path(repo.hooks_dir, "pre-push"), Path(repo.state_dir)
    if is_our_hook(hook) and _runs(hook):
        return [hook]
    configured = configured_hooks(repo)
    if "git-evidence" in configured:
        return [state / "standby", state / "pre-push"]
    if runs_legacy(hook):
        return [hook.with_name(LEGACY)]
    # The standby leaves it to git's config even where that entry is disabled.
    stands_by = repo.has_worktree and not any("git-evidence" in name for name in configured)
    if stands_by and is_lefthook_hook(hook) and _runs(hook) and lefthook.names_the_standby(repo):
        return [Path(repo.root, LEFTHOOK_SCRIPT), state / "pre-push"]
    return [hook]


def _pre_receive(repo: Repository) -> Finding:
    if repo.runs_no_hooks:
        return _bypassed(repo, ON_THE_SERVER)
    folder = Path(repo.hooks_dir)
    hook, inner = folder / server_hook.HOOK, folder / server_hook.IN_A_FOLDER
    called = [hook]
    if _runs(hook) and b".d/" in hook_text(hook) and inner.parent.is_dir():
        called += inner.parent.iterdir()
    is_shared = not folder.is_relative_to(repo.common_dir)
    if ours := next(filter(is_our_hook, called), None):
        found = _along([ours], ON_THE_SERVER)
        return _by_hand(found.cause, ours) if is_shared and isinstance(found, Problem) else found
    if caller := next((one for one in called if _calls_the_gate(one, server_hook.HOOK)), None):
        return Fine(f"{caller} calls the gate")
    if is_shared and ("core.hookspath" not in repo.config or _has_hooks(folder)):
        cause = f"the shared hook {hook} does not call the gate, {UNGATED}"
        return _by_hand(cause, hook)
    if is_shared or _is_left_behind(repo, server_hook.HOOK):
        return _bypassed(repo, ON_THE_SERVER)
    if (
        _runs(hook)
        and not inner.parent.is_dir()
        and server_hook.GOES_BY_ITS_NAME.search(hook_text(hook))
    ):
        return _by_hand(f"{hook} does not call the gate, {UNGATED}", hook)
    return _gone(hook, ON_THE_SERVER)


def _along(route: list[Path], fix: ShellCommand) -> Finding:
    for script in route:
        if not _runs(script):
            return Problem(
                "hook-not-executable", f"{script} is not executable, {UNGATED}", Hint(fix)
            )
        if not shims.is_unedited(script):
            cause = f"{script} was edited, and may no longer gate pushes"
            return Problem("hook-edited", cause, Hint(fix, "this keeps your version beside it"))
    gate = route[-1]
    python, packages = shims.installation_of(gate)
    if not os.path.exists(python):
        return Problem("interpreter", f"the hook's Python, {python}, is gone", Hint(fix))
    if not Path(packages, "git_evidence", "hook.py").is_file():
        return Problem("package", f"the hook's git-evidence is gone from {packages}", Hint(fix))
    if why := why_it_cannot_gate(python, packages):
        return Problem(
            "interpreter", f"the hook's Python, {python}, cannot run it: {why}", Hint(fix)
        )
    return Fine(f"{gate}, on {python}")


def _gone(hook: Path, fix: ShellCommand) -> Problem:
    if hook.is_file():
        return Problem(
            "hook-overwritten", f"{hook} does not lead to the gate, {UNGATED}", Hint(fix)
        )
    return Problem("hook-missing", f"{hook} is missing, {UNGATED}", Hint(fix))


def _by_hand(cause: str, hook: Path) -> Problem:
    """`install --server` must not touch this hook."""
    lead_in = f"have it run `git-evidence hook {server_hook.HOOK}` with git's input"
    return Problem("hook-missing", cause, Hint(editing(str(hook)), lead_in))


def _bypassed(repo: Repository, install: ShellCommand) -> Problem:
    settings = settings_matching(repo, r"^core\.hookspath$")
    if not settings:
        return Problem(
            "hook-bypassed", f"core.hooksPath no longer leads to the gate, {UNGATED}", Hint(install)
        )
    setting = settings[-1]
    what = f"is '{setting.value}'" if setting.value else "is empty"
    where = "the environment" if setting.scope == "command" else f"the {setting.scope} config"
    # What `install` sets outranks the rest.
    stays = setting.value and install == INSTALL and setting.scope not in ("worktree", "command")
    fix = install if stays else setting.unset_command.then(install)
    return Problem("hook-bypassed", f"core.hooksPath {what} in {where}, {UNGATED}", Hint(fix))


def _is_left_behind(repo: Repository, name: str) -> bool:
    """Whether our hook is in a folder that git no longer looks in."""
    folders = (Path(parent, "hooks").resolve() for parent in (repo.common_dir, repo.state_dir))
    unused = [folder for folder in folders if folder != Path(repo.hooks_dir)]
    return any(is_our_hook(folder / one) for folder in unused for one in (name, f"{name}.legacy"))


def _calls_the_gate(hook: Path, name: str) -> bool:
    call = rb"(?m)^[^#\n]*\bgit[- ]evidence[\"']? hook %s\b" % name.encode()
    return _runs(hook) and not is_our_hook(hook) and bool(re.search(call, hook_text(hook)))


def _was_installed(repo: Repository) -> bool:
    return Path(repo.state_dir, MANIFEST).exists()


def _has_hooks(folder: Path) -> bool:
    return folder.is_dir() and any(map(_runs, folder.iterdir()))


def _runs(hook: Path) -> bool:
    return hook.is_file() and os.access(hook, os.X_OK)


@cache
def why_it_cannot_gate(python: str, packages: str) -> str | None:
    argv = [python, "-I", "-S", "-B", "-X", "utf8", "-c", LOAD, packages]
    try:
        done = run_program(argv, timeout=TIMEOUT)
    except TimeoutError:
        raise EvidenceError(f"{python} did not start in {TIMEOUT} seconds") from None
    except OSError as error:
        return error.strerror or str(error)
    if done.stdout.strip() == b"yes":
        return None
    said = os.fsdecode(done.stderr).strip().rpartition("\n")[2]
    return said[:200] or f"it exits {done.exit_code} and does nothing"
