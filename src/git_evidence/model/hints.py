"""What to do about an error or a refusal, as a value that holds the command to type.

An agent's hook imports this before every shell command, so it avoids `typing`.
"""

from collections.abc import Iterable
from shlex import quote


class ShellCommand(str):
    """Text that is safe to type in a shell as it is.

    Build one with `command`, `git` or `evidence`, which quote each word. Call the class itself
    only for shell syntax or a placeholder, such as `ShellCommand("~/.ssh/id_ed25519.pub")`.
    """

    def then(self, *others: "ShellCommand | None") -> "ShellCommand":
        """Return a command that runs the others after this one succeeds."""
        return chain(self, *others)


class Hint:
    """A way to fix something: a command, advice in words, or advice that leads up to a command.

    >>> print(Hint(git("fetch", "--unshallow"), "to drop records too"))
    to drop records too: git fetch --unshallow

    `needs_person` marks a decision, such as a waiver, that is never suggested to a coding agent.
    """

    def __init__(
        self, command: ShellCommand | None = None, advice: str = "", needs_person: bool = False
    ) -> None:
        self.command = command
        self.advice = advice
        self.needs_person = needs_person

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.advice, self.command)))

    def __repr__(self) -> str:
        return f"Hint({self.command!r}, {self.advice!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hint) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(str(self))


def command(*words: str) -> ShellCommand:
    """Join the words into a command, quoting each one that is not a `ShellCommand` already."""
    return ShellCommand(" ".join(w if isinstance(w, ShellCommand) else quote(w) for w in words))


def chain(*commands: ShellCommand | None) -> ShellCommand:
    """Join the commands with `&&`, leaving out any that is None."""
    return ShellCommand(" && ".join(filter(None, commands)))


def git(*words: str) -> ShellCommand:
    return command("git", *words)


def evidence(*words: str) -> ShellCommand:
    return git("evidence", *words)


YOUR_TEST_COMMAND = ShellCommand("<your test command>")
WAIVER_REASON = command("--reason", "why it is safe")


def abbreviated(commit: str) -> str:
    """Shorten a commit id to a length that stays unambiguous when it is typed later."""
    return commit[:12]


def commit_option(commit: str | None) -> list[str]:
    return ["--commit", abbreviated(commit)] if commit else []


def run_command(
    checks: Iterable[str | None] = (), commit: str | None = None, options: Iterable[str] = ()
) -> ShellCommand:
    """Return the command that runs the checks in the worktree, or in a clean copy of `commit`."""
    return evidence("run", *commit_option(commit), *options, *filter(None, checks))


def waive_command(checks: Iterable[str | None] = (), commit: str | None = None) -> ShellCommand:
    return evidence("waive", *filter(None, checks), *commit_option(commit), WAIVER_REASON)


def sign_command(commit: str | None = None) -> ShellCommand:
    return evidence("sign", *([abbreviated(commit)] if commit else []))


def sync_command(remote: str | None = None, commit: str | None = None) -> ShellCommand:
    return evidence("sync", *([remote] if remote else []), *commit_option(commit))


def approve_command(commit: str | None = None, base: str | None = None) -> ShellCommand:
    revision = [abbreviated(commit)] if commit else []
    return evidence("approve", *revision, *(["--base", abbreviated(base)] if base else []))
