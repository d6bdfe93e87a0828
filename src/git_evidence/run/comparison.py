"""How a replay differs from the run that it repeats."""

from typing import NamedTuple

from git_evidence.model.record_parts import (
    Result,
)
from git_evidence.model.records import Receipt


class Aspect(NamedTuple):
    """What was compared: values by name, on each side."""

    original: dict[str, object]
    replay: dict[str, object]

    @property
    def differences(self) -> dict[str, tuple[object, object]]:
        pairs = {k: (self.original.get(k), self.replay.get(k)) for k in self.original | self.replay}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def compare(original: Receipt, replay: Receipt) -> dict[str, Aspect]:
    first, second = _facts(original), _facts(replay)
    return {name: Aspect(first[name], second[name]) for name in first}


def exit_codes_agree(original: Receipt, replay: Receipt) -> bool | None:
    """Whether the exit codes do. None if either run did not get to its end, or neither has one."""
    codes = [receipt.exit_code for receipt in (original, replay)]
    if Result.UNFINISHED in (original.result, replay.result) or codes == [None, None]:
        return None
    return codes[0] == codes[1]


def _facts(receipt: Receipt) -> dict[str, dict[str, object]]:
    tests, environment = receipt.tests, receipt.environment
    facts: dict[str, dict[str, object]] = {
        "exit_code": {"exit_code": receipt.exit_code},
        "result": {"result": receipt.result},
        "tests": {
            "tests": tests.tests,
            "failed": tests.failed,
            "errored": tests.errored,
            "skipped": tests.skipped,
        }
        if tests
        else {},
        "outputs": dict(receipt.outputs),
        "tool_versions": {
            "python": environment.python,
            "cc": environment.cc,
            "tool": environment.tool,
        },
        "lock_files": dict(environment.lock_files),
    }
    return {key: {k: v for k, v in own.items() if v is not None} for key, own in facts.items()}
