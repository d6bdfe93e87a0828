"""Compares a replay with the run that it repeats."""

from typing import NamedTuple

from git_evidence.model.record_parts import ImportSource, Result
from git_evidence.model.records import Receipt


class Aspect(NamedTuple):
    """One group of compared values, such as the outputs' hashes: each run's values, by name."""

    original: dict[str, object]
    replay: dict[str, object]

    @property
    def differences(self) -> dict[str, tuple[object, object]]:
        """The original's value and the replay's, for each name where they differ."""
        return {
            name: (self.original.get(name), self.replay.get(name))
            for name in self.original | self.replay
            if self.original.get(name) != self.replay.get(name)
        }


def compare(original: Receipt, replay: Receipt) -> dict[str, Aspect]:
    before, after = _compared_values(original), _compared_values(replay)
    if original.imported_from == ImportSource.BUNDLE:  # it has only a report
        before = {"result": {"result": _reported_result(original)}, "tests": before["tests"]}
    return {aspect: Aspect(before[aspect], after[aspect]) for aspect in before}


def runs_agree(original: Receipt, replay: Receipt) -> bool | None:
    """Compare the exit codes or, for another script's bundle, the results. None if unknown."""
    if original.imported_from != ImportSource.BUNDLE:
        return exit_codes_agree(original, replay)
    reported = _reported_result(original)
    return reported == replay.result if reported and replay.is_finished else None


def _reported_result(receipt: Receipt) -> Result | None:
    if not (tests := receipt.tests):
        return None
    return Result.FAIL if tests.failures or not tests.executed else Result.PASS


def exit_codes_agree(original: Receipt, replay: Receipt) -> bool | None:
    """Return whether the exit codes are equal; None if a run is unfinished or neither has one."""
    if Result.UNFINISHED in (original.result, replay.result):
        return None
    if original.exit_code is None and replay.exit_code is None:
        return None
    return original.exit_code == replay.exit_code


def _compared_values(receipt: Receipt) -> dict[str, dict[str, object]]:
    """Return the receipt's values by aspect and name, without those that it lacks."""
    versions = receipt.environment
    aspects: dict[str, dict[str, object]] = {
        "exit_code": {"exit_code": receipt.exit_code},
        "result": {"result": receipt.result},
        "tests": {},
        "outputs": dict(receipt.outputs),
        "tool_versions": {"python": versions.python, "cc": versions.cc, "tool": versions.tool},
        "lock_files": dict(receipt.environment.lock_files),
    }
    if counts := receipt.tests:
        aspects["tests"] = {
            "tests": counts.tests,
            "failed": counts.failed,
            "errored": counts.errored,
            "skipped": counts.skipped,
        }
    return {
        aspect: {name: value for name, value in values.items() if value is not None}
        for aspect, values in aspects.items()
    }
