"""The size limit for a note or an artifact. Anyone can push one, and it is read into memory."""

from collections.abc import Callable, Mapping

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git

MIB = 1 << 20
DEFAULT_LIMIT_MIB = 128
LIMIT_SETTING = "evidence.limitMiB"

#: Called with an object's size in bytes before its content is read. It raises to refuse the object.
SizeGuard = Callable[[int], None]


class ObjectTooLarge(EvidenceError):
    """An object is over the limit. `size` is in bytes, and `limit` in MiB."""

    def __init__(self, size: int, limit: int, description: str = "a stored object takes") -> None:
        size_mib = -(-size // MIB)  # rounded up
        set_limit = git("config", LIMIT_SETTING, str(2 * size_mib))
        self.raise_limit = Hint(set_limit, "if there is memory for it, raise the limit")
        message = f"{description} {size_mib} MiB, and the limit is {limit} MiB"
        super().__init__(message, self.raise_limit)
        self.size, self.limit = size, limit

    def with_description(self, description: str) -> "ObjectTooLarge":
        """Return the same error with other words before the size, such as "the note takes"."""
        return ObjectTooLarge(self.size, self.limit, description)


def configured_limit(config: Mapping[str, str]) -> int:
    """Return the limit in MiB. Raises if the setting is invalid."""
    word = config.get(LIMIT_SETTING.lower(), str(DEFAULT_LIMIT_MIB)).strip()
    if not (word.isdecimal() and len(word) < 10 and int(word)):
        raise EvidenceError(
            f"{LIMIT_SETTING} is '{word}', and must be a whole number of MiB, 1 or more",
            Hint(git("config", LIMIT_SETTING, str(DEFAULT_LIMIT_MIB))),
        )
    return int(word)


def make_size_guard(read_config: Callable[[], Mapping[str, str]]) -> SizeGuard:
    """Return a guard that reads the settings only for an object of more than 1 MiB."""

    def size_guard(size: int) -> None:
        if size > MIB and size > (limit := configured_limit(read_config())) * MIB:
            raise ObjectTooLarge(size, limit)

    return size_guard


DEFAULT_SIZE_GUARD = make_size_guard(dict)
