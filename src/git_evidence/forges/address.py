"""Finds the forge, and the repository on it, for the URL of a remote."""

import os
import re
from typing import NamedTuple

from git_evidence.git.config import Setting, settings_matching
from git_evidence.git.remote import default_push_remote, push_urls, remote_names
from git_evidence.git.repository import Repository
from git_evidence.git.settings import FORGE, FORGE_URL, forge_kind, forge_url
from git_evidence.git.submodules import is_submodule
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git
from git_evidence.model.web_address import EXAMPLE_URL, WebAddress, parse_remote_url

PUBLIC_FORGES = {
    "github.com": "github",
    "gitlab.com": "gitlab",
    "gitea.com": "gitea",
    "codeberg.org": "gitea",
}


class ForgeAddress(NamedTuple):
    kind: str  # one of FORGE_KINDS
    web: WebAddress
    is_named_here: bool  # the user chose this forge for this clone, and not for all of them


def kind_of_host(host: str) -> str | None:
    return "github" if re.fullmatch(r"[\w-]+\.ghe\.com", host) else PUBLIC_FORGES.get(host)


def locate_forge(repo: Repository, url: str) -> ForgeAddress | None:
    """Return the forge that a push to this URL reaches. Raises if the settings cannot tell.

    `evidence.forge` and `evidence.forgeUrl` describe the main remote. So for a remote on another
    host, such as a backup, the result is None unless that host is a public forge.
    """
    settings = {s.key: s for s in settings_matching(repo, r"^evidence\.(poststatus|forge(url)?)$")}
    for setting in settings.values():
        _refuse_if_in_worktree(repo, setting)
    web, main_url, given = parse_remote_url(url), _main_url(repo) or url, forge_url(repo)
    main = given or parse_remote_url(main_url)
    if url == main_url or (web and web == parse_remote_url(main_url)):
        web = main
    elif not (web and (kind_of_host(web.host) or (main and web.origin == main.origin))):
        return None
    if not web or "/" not in web.path:
        raise EvidenceError(
            "the remote's URL does not give the repository's web address",
            Hint(git("config", FORGE_URL, EXAMPLE_URL)),
        )
    if kind := kind_of_host(web.host):
        web = web._replace(scheme="https")
    elif not (kind := forge_kind(repo)):
        hint = Hint(git("config", FORGE, "gitea"), "say which of github, gitlab and gitea")
        raise EvidenceError(f"cannot tell which kind of forge {web.host} is", hint)
    is_chosen = bool(given) or any(_is_for_this_clone(repo, s) for s in settings.values())
    return ForgeAddress(kind, web, is_chosen and main is not None and web.host == main.host)


def _main_url(repo: Repository) -> str | None:
    """Return the main remote's first push URL. That remote does not change with the branch."""
    names = remote_names(repo)
    usual = (repo.config.get("remote.pushdefault"), "origin")
    name = next((name for name in usual if name in names), None) or default_push_remote(repo)
    return push_urls(repo, name)[0] if name else None


def _is_for_this_clone(repo: Repository, setting: Setting) -> bool:
    """A submodule inherits `git -c`, and takes its URL from a tracked file."""
    if setting.scope == "command":
        return not is_submodule(repo)
    return setting.scope in ("local", "worktree")


def _refuse_if_in_worktree(repo: Repository, setting: Setting) -> None:
    """Raise for a setting that the clone includes from a file which a commit could change."""
    if not (repo.has_worktree and setting.file and setting.scope in ("local", "worktree")):
        return
    file = os.path.realpath(setting.file)
    if file.startswith(f"{repo.root}/") and not file.startswith(f"{repo.common_dir}/"):
        raise EvidenceError(
            f"{setting.key} is set in the worktree's {os.path.relpath(file, repo.root)},"
            " and no such file may choose where a token goes",
            Hint(setting.unset_command, "set it in your own config, after"),
        )
