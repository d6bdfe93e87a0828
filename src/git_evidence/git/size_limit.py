"""How large a note or an artifact may be. Anyone can push one, and it is read into memory whole."""

from collections.abc import Callable, Mapping

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git

MIB = 1 << 20
DEFAULT_LIMIT_MIB = 128  # MiB
LIMIT_SETTING = "evidence.limitMiB"
WITH_MEMORY = "if there is memory for it, raise the limit"

#: Is told the size of an object before its content is read, and raises to refuse it.
SizeGuard = Callable[[int], None]


class ObjectTooLarge(EvidenceError):
    def __init__(self, size: int, limit: int, what: str = "a stored object takes") -> None:
        needed = -(-size // MIB)
        self.fix = git("config", LIMIT_SETTING, str(2 * needed))
        cause = f"{what} {needed} MiB, and the limit is {limit} MiB"
        super().__init__(cause, Hint(self.fix, WITH_MEMORY))
        self.size, self.limit = size, limit

    def with_description(self, what: str) -> "ObjectTooLarge":
        return ObjectTooLarge(self.size, self.limit, what)


def configured_limit(config: Mapping[str, str]) -> int:
    """In MiB."""
    word = config.get(LIMIT_SETTING.lower(), str(DEFAULT_LIMIT_MIB)).strip()
    if not (word.isdecimal() and len(word) < 10 and int(word)):
        raise EvidenceError(
            f"{LIMIT_SETTING} is '{word}', and must be a whole number of MiB, 1 or more",
            Hint(git("config", LIMIT_SETTING, str(DEFAULT_LIMIT_MIB))),
        )
    return int(word)


def size_guard(config: Callable[[], Mapping[str, str]]) -> SizeGuard:
    """It asks for the settings only when an object is unusually large."""

    def size_guard(size: int) -> None:
        if size > MIB and size > (limit := configured_limit(config())) * MIB:
            raise ObjectTooLarge(size, limit)

    return size_guard


DEFAULT_SIZE_GUARD = size_guard(dict)
