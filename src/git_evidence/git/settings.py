"""Reads the user's own choices, which are the git settings under `evidence.*`."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from git_evidence.git.command import Git
from git_evidence.git.repository import Repository, parse_config
from git_evidence.git.size_limit import LIMIT_SETTING, configured_limit
from git_evidence.model.errors import EvidenceError, closest_match
from git_evidence.model.hints import Hint, git
from git_evidence.model.record_parts import HostClass
from git_evidence.model.records import HOST_CLASSES

if TYPE_CHECKING:
    from git_evidence.model.web_address import WebAddress

AUTO_RUN = "evidence.autoRun"
POST_STATUS = "evidence.postStatus"
FORGE = "evidence.forge"
FORGE_URL = "evidence.forgeUrl"
FORGE_KINDS = ("github", "gitlab", "gitea")
KNOWN_UNPUBLISHED = "evidence.knownUnpublished"
KNOWN_UNREADABLE = "evidence.knownUnreadable"


class GlobalSettings:
    """The user's settings outside any repository."""

    def __init__(self) -> None:
        self.outside_env = dict(os.environ)
        self.config = parse_config(Git(None, self.outside_env).run("config", "-z", "-l"))


def unknown_settings(repo: Repository) -> list[str]:
    """Return a message for each `evidence.*` setting that does not exist.

    A mistyped setting could publish what its user meant to hide.
    """
    known = {name.lower() for name in SETTING_READERS}
    return [
        f"the git setting {key} means nothing; did you mean {closest_match(key, SETTING_READERS)}?"
        for key in repo.config
        if key.startswith("evidence.") and key not in known
    ]


def publishing_enabled(repo: Repository) -> bool:
    return repo.flag("evidence.publish", True)


def auto_run_enabled(repo: Repository) -> bool:
    return repo.flag(AUTO_RUN.lower(), False)


def posts_statuses(repo: Repository) -> bool:
    return repo.flag(POST_STATUS.lower(), False)


def forge_kind(repo: Repository) -> str | None:
    return _read_choice(repo, FORGE, FORGE_KINDS)


def forge_url(repo: Repository) -> "WebAddress | None":
    """Return the repository's web address, if it is set. An error never repeats the value."""
    from git_evidence.model.web_address import EXAMPLE_URL, parse_remote_url  # spares the hooks

    if not (url := repo.config.get(FORGE_URL.lower(), "").strip()):
        return None
    web = parse_remote_url(url) if url.startswith(("https://", "http://")) else None
    if not web or "/" not in web.path or "@" in url:
        raise EvidenceError(
            f"{FORGE_URL} must be a repository's web address, with no user or password",
            Hint(git("config", FORGE_URL, EXAMPLE_URL)),
        )
    return web


def signing_enabled(repo: Repository) -> bool:
    return repo.flag("evidence.sign", False)


def hides_identity(repo: Repository | GlobalSettings) -> bool:
    return _read_choice(repo, "evidence.identity", ("hidden", "shown")) == "hidden"


def choose_host_class(repo: Repository | GlobalSettings, given: str | None = None) -> HostClass:
    """Return the class that was given, or else the setting, or else the default."""
    chosen = given or _read_choice(repo, "evidence.hostClass", HOST_CLASSES)
    return HostClass(chosen) if chosen else default_host_class(repo.outside_env)


def known_unpublished(repo: Repository) -> bool:
    """Return whether the user has told `doctor` to accept unpublished evidence."""
    return repo.flag(KNOWN_UNPUBLISHED.lower(), False)


def known_unreadable(repo: Repository) -> int:
    """Return how many published, unreadable lines the user has told `doctor` to accept."""
    word = repo.config.get(KNOWN_UNREADABLE.lower(), "").strip() or "0"
    if not word.isdecimal() or len(word) > 18:
        raise EvidenceError(
            f"{KNOWN_UNREADABLE} is '{word}', and must be a number",
            Hint(git("config", KNOWN_UNREADABLE, "0")),
        )
    return int(word)


#: Every setting, with its reader. For an invalid value the reader raises an error, whose hint is a
#: command that ends in a valid value.
SETTING_READERS: dict[str, Callable[[Repository], object]] = {
    "evidence.hostClass": choose_host_class,
    "evidence.publish": publishing_enabled,
    "evidence.identity": hides_identity,
    "evidence.sign": signing_enabled,
    AUTO_RUN: auto_run_enabled,
    POST_STATUS: posts_statuses,
    FORGE: forge_kind,
    FORGE_URL: forge_url,
    KNOWN_UNPUBLISHED: known_unpublished,
    KNOWN_UNREADABLE: known_unreadable,
    LIMIT_SETTING: lambda repo: configured_limit(repo.config),
}


def record_author(repo: Repository) -> str:
    """Return the author to name in a waiver or an approval."""
    # Not at the top, to spare the pre-push hook `hashlib`.
    from git_evidence.system.identity import host_id, user_name

    if hides_identity(repo):
        return host_id()
    identity = repo.git.text_or_none("var", "GIT_AUTHOR_IDENT")
    return identity.rsplit(" ", 2)[0] if identity else user_name()


def _read_choice(
    repo: Repository | GlobalSettings, name: str, choices: Sequence[str]
) -> str | None:
    """Return a setting that must be one of the choices, or None if it is unset."""
    chosen = repo.config.get(name.lower(), "").strip().lower()
    if chosen and chosen not in choices:
        raise EvidenceError(
            f"{name} is '{chosen}', and must be one of {', '.join(choices)}",
            Hint(git("config", name, closest_match(chosen, choices))),
        )
    return chosen or None


def default_host_class(env: Mapping[str, str]) -> HostClass:
    return HostClass.LAPTOP if env.get("CI", "").lower() in ("", "0", "false") else HostClass.CI
