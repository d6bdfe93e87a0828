"""Installs and uninstalls the pre-push hook."""

from pathlib import Path

from git_evidence.git.lfs import has_large_files
from git_evidence.git.repository import Repository
from git_evidence.git.settings import hides_identity, publishing_enabled
from git_evidence.install import hook_slot, jj, lefthook, redirect, server_hook, shims
from git_evidence.install.detection import LEGACY_HOOK, InstallResult, hook_is_active, read_head
from git_evidence.install.manifest import InstallManifest, set_aside, write_script
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git


def install(repo: Repository) -> InstallResult:
    """Undo any earlier installation, install the hook, and check that git would run it.

    If that fails, the changes are undone.
    """
    notice = _publishing_notice(repo)
    _, warnings = _undo(repo)
    try:
        with repo.reopen() as undone:
            result = _install(undone)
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
    warnings += [*result.warnings, *filter(None, [jj.ungated_push_warning(repo)])]
    return InstallResult(result.messages + notice, warnings)


def uninstall(repo: Repository) -> InstallResult:
    """Remove the pre-push hook, and a server's hook too."""
    was_installed, warnings = _undo(repo)
    with repo.reopen() as undone:
        hook = read_head(Path(undone.hooks_dir, "pre-push"))
        on_server, more_warnings = server_hook.uninstall(undone)
    if was_installed and has_large_files(repo) and b"lfs" not in hook:
        hint = Hint(git("lfs", "install"), "to be sure")
        warnings.append(f"pushes may now lack their large files; {hint}")
    message = "took the hook out" if was_installed or on_server else "the hook was not installed"
    return InstallResult([message], warnings + more_warnings)


def _publishing_notice(repo: Repository) -> list[str]:
    """Return the lines that tell the user what a push will publish."""
    if not publishing_enabled(repo):
        return ["a push publishes no evidence, since evidence.publish is false"]
    turn_off = Hint(git("config", "evidence.publish", "false"), "to publish none")
    details: list[str | Hint] = [turn_off]
    if hides_identity(repo):
        details += ["they hold commands and failing tests' names, and hide host, user and paths"]
    else:
        details += [
            "they hold commands, failing tests' names, and your host name, user name and paths",
            Hint(git("config", "evidence.identity", "hidden"), "to hide those three"),
        ]
    return [
        "a push now publishes the receipts for its commits, failures included, but not their logs",
        *(f"  {detail}" for detail in details),
    ]


def _install(repo: Repository) -> InstallResult:
    """Put the hook into the hooks folder if that is safe, and otherwise redirect git to ours."""
    manifest, folder = InstallManifest(repo), Path(repo.hooks_dir)
    manifest.save()
    may_edit_folder = _is_private_folder(repo, folder) and not _has_relative_hooks_path(repo)
    slot = hook_slot.choose(folder) if may_edit_folder else None
    with_lefthook = lefthook.manages_pre_push(repo)
    if slot is None:
        hook = redirect.install(repo, manifest)
        details = [f"core.hooksPath now leads there, and on to the hooks in {folder}"]
    else:
        manifest.make_folder(folder)
        hook, previous = slot, hook_slot.move_previous_hook(slot)
        write_script(slot, shims.pre_push(lefthook.NOTE if with_lefthook else ""))
        details = [f"the hook that was there runs after it, as {previous.name}"] if previous else []
        details += ["pre-commit or prek runs it first"] if slot.name == LEGACY_HOOK else []
    warnings = []
    if with_lefthook:
        warnings = lefthook.add_standby(repo, manifest)
        details.append("a script in .lefthook-local takes over if lefthook replaces it")
    messages = [f"installed the hook as {hook}", *(f"  {line}" for line in details)]
    return InstallResult(messages, warnings)


def _undo(repo: Repository) -> tuple[bool, list[str]]:
    """Undo an earlier installation. Return whether there was one, and warnings."""
    InstallManifest(repo).read_entries()  # if it is damaged, fail while the gate is still on
    # Empty the slot first, so that a hooks folder that we created can then be removed.
    folders = {Path(repo.common_dir, "hooks").resolve(), Path(repo.hooks_dir)}
    restored = [hook_slot.restore(folder) for folder in folders if _is_private_folder(repo, folder)]
    was_installed = InstallManifest(repo).undo_all() or any(was_there for was_there, _ in restored)
    warnings = [warning for _, more_warnings in restored for warning in more_warnings]
    if (redirected := Path(repo.state_dir, "hooks")).exists():
        saved = set_aside(redirected)
        warnings.append(f"hooks that were added to our folder no longer run; they are in {saved}")
    return was_installed, warnings


def _has_relative_hooks_path(repo: Repository) -> bool:
    """Return whether core.hooksPath is relative.

    If so, each worktree has a different hooks folder, or none, as a linked worktree's .git is a
    file.
    """
    return not repo.config.get("core.hookspath", "/").startswith(("/", "~"))


def _is_private_folder(repo: Repository, folder: Path) -> bool:
    """Return whether a hooks folder belongs to this repository alone, and is not our redirect."""
    return folder.is_relative_to(repo.common_dir) and not folder.is_relative_to(repo.state_dir)
