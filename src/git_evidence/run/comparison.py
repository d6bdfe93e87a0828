"""How a replay differs from the run that it repeats."""

from typing import NamedTuple

from git_evidence.model.records import Record

COUNTS = ("tests", "failed", "errored", "skipped")
TOOLS = ("python", "cc", "tool")


class Aspect(NamedTuple):
    """What was compared: values by name, on each side."""

    original: dict[str, object]
    replay: dict[str, object]

    @property
    def differences(self) -> dict[str, tuple[object, object]]:
        pairs = {k: (self.original.get(k), self.replay.get(k)) for k in self.original | self.replay}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def compare(original: Record, replay: Record) -> dict[str, Aspect]:
    first, second = _facts(original), _facts(replay)
    return {name: Aspect(first[name], second[name]) for name in first}


def exit_codes_agree(original: Record, replay: Record) -> bool | None:
    """Whether the exit codes do. None if either run did not get to its end, or neither has one."""
    codes = [receipt.number("exit_code") for receipt in (original, replay)]
    if "unfinished" in (original.result, replay.result) or codes == [None, None]:
        return None
    return codes[0] == codes[1]


def _facts(receipt: Record) -> dict[str, dict[str, object]]:
    locks = receipt.get("environment", "lock_files")
    facts: dict[str, dict[str, object]] = {
        "exit_code": {"exit_code": receipt.number("exit_code")},
        "result": {"result": receipt.result},
        "tests": {name: receipt.number("tests", name) for name in COUNTS},
        "outputs": dict(receipt.outputs),
        "tool_versions": {name: receipt.text("environment", name) or None for name in TOOLS},
        "lock_files": locks if isinstance(locks, dict) else {},
    }
    return {key: {k: v for k, v in own.items() if v is not None} for key, own in facts.items()}
