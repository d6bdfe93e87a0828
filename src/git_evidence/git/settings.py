"""Personal choices, which are git settings under `evidence.*`."""

from collections.abc import Callable, Mapping, Sequence

from git_evidence.git import size_limit
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError, closest_match
from git_evidence.model.hints import Hint, git
from git_evidence.model.record_parts import HostClass
from git_evidence.model.records import HOST_CLASSES

KNOWN_UNPUBLISHED = "evidence.knownUnpublished"
KNOWN_UNREADABLE = "evidence.knownUnreadable"


def unknown_settings(repo: Repository) -> list[str]:
    """A mistyped one would publish what its user meant to hide."""
    known = {name.lower() for name in SETTING_READERS}
    return [
        f"the git setting {key} means nothing; did you mean {closest_match(key, SETTING_READERS)}?"
        for key in repo.config
        if key.startswith("evidence.") and key not in known
    ]


def publishing_enabled(repo: Repository) -> bool:
    return repo.flag("evidence.publish", True)


def signing_enabled(repo: Repository) -> bool:
    return repo.flag("evidence.sign", False)


def hides_identity(repo: Repository) -> bool:
    return _one_of(repo, "evidence.identity", ("hidden", "shown")) == "hidden"


def choose_host_class(repo: Repository, given: str | None = None) -> HostClass:
    chosen = given or _one_of(repo, "evidence.hostClass", HOST_CLASSES)
    return HostClass(chosen) if chosen else default_host_class(repo.outside_env)


def known_unpublished(repo: Repository) -> bool:
    """Whether `doctor` lets unpublished evidence pass."""
    return repo.flag(KNOWN_UNPUBLISHED.lower(), False)


def known_unreadable(repo: Repository) -> int:
    """How many published unreadable lines `doctor` lets pass."""
    word = repo.config.get(KNOWN_UNREADABLE.lower(), "").strip() or "0"
    if not word.isdecimal() or len(word) > 18:
        raise EvidenceError(
            f"{KNOWN_UNREADABLE} is '{word}', and must be a number",
            Hint(git("config", KNOWN_UNREADABLE, "0")),
        )
    return int(word)


#: Each raises if its setting is invalid, with a hint that ends in a valid value.
SETTING_READERS: "dict[str, Callable[[Repository], object]]" = {
    "evidence.hostClass": choose_host_class,
    "evidence.publish": publishing_enabled,
    "evidence.identity": hides_identity,
    "evidence.sign": signing_enabled,
    KNOWN_UNPUBLISHED: known_unpublished,
    KNOWN_UNREADABLE: known_unreadable,
    size_limit.LIMIT_SETTING: lambda repo: size_limit.configured_limit(repo.config),
}


def record_author(repo: Repository) -> str:
    """Of a waiver or an approval."""
    from git_evidence.system.identity import host_id, user_name

    if hides_identity(repo):
        return host_id()
    identity = repo.git.text_or_none("var", "GIT_AUTHOR_IDENT")
    return identity.rsplit(" ", 2)[0] if identity else user_name()


def _one_of(repo: Repository, name: str, choices: Sequence[str]) -> str | None:
    chosen = repo.config.get(name.lower(), "").strip().lower()
    if chosen and chosen not in choices:
        raise EvidenceError(
            f"{name} is '{chosen}', and must be one of {', '.join(choices)}",
            Hint(git("config", name, closest_match(chosen, choices))),
        )
    return chosen or None


def default_host_class(env: Mapping[str, str]) -> HostClass:
    return HostClass.LAPTOP if env.get("CI", "").lower() in ("", "0", "false") else HostClass.CI
