"""How large a note or an artifact may be. Anyone can push one, and it is read into memory whole."""

from collections.abc import Callable, Mapping

from git_evidence.model.errors import EvidenceError

MIB = 1 << 20
USUAL = 128  # MiB
SETTING = "evidence.limitMiB"
WITH_MEMORY = "if there is memory for it, raise the limit"

#: Is told the size of an object before its content is read, and raises to refuse it.
Admit = Callable[[int], None]


class TooLarge(EvidenceError):
    def __init__(self, size: int, limit: int, what: str = "a stored object takes") -> None:
        needed = -(-size // MIB)
        self.fix = f"git config {SETTING} {2 * needed}"
        cause = f"{what} {needed} MiB, and the limit is {limit} MiB"
        super().__init__(cause, f"{WITH_MEMORY}: {self.fix}")
        self.size, self.limit = size, limit

    def about(self, what: str) -> "TooLarge":
        return TooLarge(self.size, self.limit, what)


def limit_in(config: Mapping[str, str]) -> int:
    """In MiB."""
    word = config.get(SETTING.lower(), str(USUAL)).strip()
    if not (word.isdecimal() and len(word) < 10 and int(word)):
        raise EvidenceError(
            f"{SETTING} is '{word}', and must be a whole number of MiB, 1 or more",
            f"git config {SETTING} {USUAL}",
        )
    return int(word)


def limited(config: Callable[[], Mapping[str, str]]) -> Admit:
    """It asks for the settings only when an object is unusually large."""

    def admit(size: int) -> None:
        if size > MIB and size > (limit := limit_in(config())) * MIB:
            raise TooLarge(size, limit)

    return admit


AS_USUAL = limited(dict)
