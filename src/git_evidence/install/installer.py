"""Chooses how to install the hook. Installing starts by undoing any earlier installation."""

from pathlib import Path

from git_evidence.git.lfs import has_large_files
from git_evidence.git.repository import Repository
from git_evidence.git.settings import hides_identity, publishing_enabled
from git_evidence.install import hook_slot, lefthook, redirect, server_hook, shims
from git_evidence.install.detection import LEGACY, InstallResult, hook_is_active, hook_text
from git_evidence.install.manifest import InstallManifest, set_aside, write_script
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git


def install(repo: Repository) -> InstallResult:
    published = _what_is_published(repo)
    _, warnings = _undo(repo)
    try:
        with repo.reopen() as undone:
            report = _install(undone)
        with repo.reopen() as installed:
            if not hook_is_active(installed):
                raise EvidenceError(
                    f"git would still look for hooks in {installed.hooks_dir}: a setting of"
                    " core.hooksPath outranks the repository's config, or the hook cannot be run",
                    Hint(git("config", "--show-origin", "--get-all", "core.hooksPath")),
                )
    except BaseException:
        _undo(repo)
        raise
    return InstallResult(report.done + published, warnings + report.warnings)


def uninstall(repo: Repository) -> InstallResult:
    found, warnings = _undo(repo)
    with repo.reopen() as undone:
        hook = hook_text(Path(undone.hooks_dir, "pre-push"))
        on_server, more = server_hook.uninstall(undone)
    if found and has_large_files(repo) and b"lfs" not in hook:
        warnings.append("pushes may now lack their large files; to be sure: git lfs install")
    done = "took the hook out" if found or on_server else "the hook was not installed"
    return InstallResult([done], warnings + more)


def _what_is_published(repo: Repository) -> list[str]:
    if not publishing_enabled(repo):
        return ["a push publishes no evidence, since evidence.publish is false"]
    lines = [
        "a push now publishes the receipts for its commits, failures included, but not their logs",
        "  to publish none: git config evidence.publish false",
    ]
    if hides_identity(repo):
        return [
            *lines,
            "  they hold commands and failing tests' names, and hide host, user and paths",
        ]
    return [
        *lines,
        "  they hold commands, failing tests' names, and your host name, user name and paths",
        "  to hide those three: git config evidence.identity hidden",
    ]


def _install(repo: Repository) -> InstallResult:
    edits, folder = InstallManifest(repo), Path(repo.hooks_dir)
    edits.begin()
    place = hook_slot.choose(folder) if _is_own(repo, folder) and not _is_relative(repo) else None
    with_lefthook = lefthook.manages_pre_push(repo)
    if place is None:
        hook = redirect.install(repo, edits)
        beside = [f"core.hooksPath now leads there, and on to the hooks in {folder}"]
    else:
        edits.folder(folder)
        hook, earlier = place, hook_slot.clear(place)
        write_script(place, shims.pre_push(lefthook.NOTE if with_lefthook else ""))
        beside = [f"the hook that was there runs after it, as {earlier.name}"] if earlier else []
        beside += ["pre-commit or prek runs it first"] if place.name == LEGACY else []
    warnings = []
    if with_lefthook:
        warnings = lefthook.add_standby(repo, edits)
        beside.append("a script in .lefthook-local takes over if lefthook replaces it")
    return InstallResult(
        [f"installed the hook as {hook}", *(f"  {line}" for line in beside)], warnings
    )


def _undo(repo: Repository) -> tuple[bool, list[str]]:
    InstallManifest(repo).earlier()  # if that cannot be read, fail while the gate is still on
    # The slot first, so that a hooks folder of our making is empty when its turn comes.
    folders = {Path(repo.common_dir, "hooks").resolve(), Path(repo.hooks_dir)}
    restored = [hook_slot.restore(folder) for folder in folders if _is_own(repo, folder)]
    found = InstallManifest(repo).undo_all() or any(was_there for was_there, _ in restored)
    warnings = [warning for _, more in restored for warning in more]
    if (redirected := Path(repo.state_dir, "hooks")).exists():
        spare = set_aside(redirected)
        warnings.append(f"hooks that were added to our folder no longer run; they are in {spare}")
    return found, warnings


def _is_relative(repo: Repository) -> bool:
    """Then each worktree has another hooks folder, or none: in a linked one, .git is a file."""
    return not repo.config.get("core.hookspath", "/").startswith(("/", "~"))


def _is_own(repo: Repository, folder: Path) -> bool:
    """Whether a hooks folder belongs to this repository alone, and is not the one we made."""
    return folder.is_relative_to(repo.common_dir) and not folder.is_relative_to(repo.state_dir)
