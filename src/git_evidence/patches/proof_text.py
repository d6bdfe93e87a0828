"""The output of `prove`, as text and as JSON."""

from typing import Any

from git_evidence.explain import documents
from git_evidence.explain.record_text import failure_cause
from git_evidence.model.hints import Hint
from git_evidence.model.phrases import join_truncated, pluralize, truncate, truncate_lines
from git_evidence.model.record_parts import Result
from git_evidence.patches.experiment import failed_run_hint
from git_evidence.patches.proving import Proof
from git_evidence.system.terminal import HighlightedLine, Line, hint_line, warning_line

MAX_NAMES_SHOWN = 50


def lines(proof: Proof) -> list[Line]:
    """Return the result's line, followed by the names of the tests that the change fixed."""
    failed, not_loaded, _ = proof.fixed or ([], [], [])
    names = [*failed, *(f"{name} (could not be loaded on the base)" for name in not_loaded)]
    listed = (f"  {truncate(name, 300)}" for name in truncate_lines(names, MAX_NAMES_SHOWN))
    state = "proven" if proof.proven else "not proven"
    return [HighlightedLine(f"{proof.check.name}  ", state, f"  {reason(proof)}"), *listed]


def reason(proof: Proof) -> str:
    """Return why the change is proven or not, as a sentence."""
    red, green, base = proof.red, proof.green, proof.base.id[:7]
    tests = f"the tests in {join_truncated(proof.files, 3)}"
    if not (red.is_finished and green.is_finished):
        where, run = ("the present tree", green) if red.is_finished else ("the base", red)
        return f"the run on {where} did not finish: {failure_cause(run)}"
    if red.tree == green.tree:
        return f"only tests have changed since {base}, so they prove nothing"
    if red.result == Result.PASS:
        return f"{tests} pass without the change, so they prove nothing"
    if green.result != Result.PASS:
        return f"it fails with the change too: {failure_cause(green)}"
    if proof.fixed is None:
        return f"with {tests}, it fails on the code of {base} and passes here"
    red_cause = failure_cause(red)
    if not proof.is_decided:
        return f"it cannot tell how {tests} do on the base, which fails first: {red_cause}"
    if number := len(proof.tests):
        return f"{pluralize(number, 'test')} went from failing on the code of {base} to passing"
    return f"none of {tests} fails without the change, so they prove nothing; there, {red_cause}"


def advice(proof: Proof) -> list[Line]:
    hint = _next_step(proof)
    return [*map(warning_line, proof.rewritten.warnings), *([hint_line(hint)] if hint else [])]


def _next_step(proof: Proof) -> Hint | None:
    if proof.proven:
        return None if proof.fixed else Hint(advice="with `junit` in the check, it names the tests")
    if proof.red.result == Result.PASS and not proof.red.ran_isolated:
        fix = "if they tested the worktree, give the check a `setup` that installs the copy"
        return Hint(advice=fix)
    if proof.green.result != Result.PASS:
        return failed_run_hint(proof.green)
    if not proof.is_decided:
        return failed_run_hint(proof.red)
    return Hint(advice="write a test that fails without the change")


def document(proof: Proof) -> dict[str, Any]:
    """Return what `prove --json` prints."""
    return {
        "proven": proof.proven,
        "why": reason(proof),
        "check": proof.check.name,
        "base": proof.base.id,
        "files": proof.files,
        "tests": proof.tests,
        "not_loaded": proof.fixed.not_loaded if proof.fixed else [],
        "rewritten": proof.rewritten.json,
        "red": proof.red.id,
        "green": proof.green.id,
        "receipts": list(map(documents.record_json, dict.fromkeys((proof.red, proof.green)))),
    }
