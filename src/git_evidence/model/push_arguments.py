"""Reads the few things that we need to know from the arguments of `git push`."""

from collections.abc import Sequence
from typing import NamedTuple

#: The long options that matter here, each with the shortest abbreviation that git accepts.
VALUE_OPTIONS = {
    "--push-option": "--pu",
    "--repo": "--rep",
    "--receive-pack": "--rece",
    "--exec": "--ex",
    "--recurse-submodules": "--recu",
}
SELECTING_OPTIONS = {
    "--all": "--al",
    "--branches": "--b",
    "--mirror": "--m",
    "--tags": "--ta",
    "--delete": "--de",
}
LONG_OPTIONS = {
    **VALUE_OPTIONS,
    **SELECTING_OPTIONS,
    "--dry-run": "--dr",
    "--no-dry-run": "--no-dr",
    "--verify": "--veri",
    "--no-verify": "--no-veri",
}
SHORT_OPTIONS = {"n": "--dry-run", "d": "--delete", "o": "--push-option", "h": "--help"}


class PushArguments(NamedTuple):
    """The words after `git push`. Whether they are valid is for git to say."""

    words: Sequence[str]
    options: Sequence[tuple[str, str]]  # each under its full name, with its value
    operands: Sequence[str]
    end_of_options: int  # the index of the `--` that ends them, or else the number of words

    @property
    def is_dry_run(self) -> bool:
        return self._last_of("--dry-run", "--no-dry-run") == "--dry-run"

    @property
    def skips_hooks(self) -> bool:
        return self._last_of("--verify", "--no-verify") == "--no-verify"

    @property
    def asks_for_help(self) -> bool:
        return bool(self._last_of("--help"))

    @property
    def repository(self) -> str | None:
        return self.operands[0] if self.operands else self.value_of("--repo")

    @property
    def selects_refs(self) -> bool:
        """Whether the arguments say what to push, so that git's default does not apply."""
        return len(self.operands) > 1 or bool(self._last_of(*SELECTING_OPTIONS))

    def value_of(self, option: str) -> str | None:
        return dict(self.options).get(option)

    def with_options(self, *options: str) -> list[str]:
        """Return the words with these options after the user's, which they thus override."""
        return [*self.words[: self.end_of_options], *options, *self.words[self.end_of_options :]]

    def _last_of(self, *names: str) -> str | None:
        return next((name for name, _ in reversed(self.options) if name in names), None)


def parse_push_arguments(words: Sequence[str]) -> PushArguments:
    """Split the words as git does: options may be abbreviated, bundled, or follow an operand.

    >>> parse_push_arguments(["origin", "-fno", "--no-verify"]).options
    [('-f', ''), ('--dry-run', ''), ('--push-option', '--no-verify')]
    """
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = enumerate(words)
    for index, word in rest:
        if word in ("--", "--end-of-options"):
            return PushArguments(words, options, [*operands, *words[index + 1 :]], index)
        if word == "-" or not word.startswith("-"):
            operands.append(word)
            continue
        for name, value in _options_in(word):
            if value is None and name in VALUE_OPTIONS:
                _, value = next(rest, (0, ""))
            options.append((name, value or ""))
    return PushArguments(words, options, operands, len(words))


def _options_in(word: str) -> list[tuple[str, str | None]]:
    """Return the options in one word, each with the value that the word itself gives it."""
    if word.startswith("--"):
        typed, equals, value = word.partition("=")
        matches = (n for n, least in LONG_OPTIONS.items() if n.startswith(typed) and least in typed)
        return [(next(matches, typed), value if equals else None)]
    letters, takes_value, value = word[1:].partition("o")
    flags = [(SHORT_OPTIONS.get(letter, f"-{letter}"), None) for letter in letters]
    return [*flags, *([(SHORT_OPTIONS["o"], value or None)] if takes_value else [])]
