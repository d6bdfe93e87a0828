"""The output of `freeze` and `try`, as text and as JSON."""

from typing import Any

from git_evidence.explain import documents
from git_evidence.explain.weakened import weakened_document, weakened_sentences
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.policy import POLICY_FILE
from git_evidence.model.records import SHORT_ID_LENGTH
from git_evidence.patches.frozen_set import FrozenSet
from git_evidence.patches.trials import TrialResult
from git_evidence.system.terminal import HighlightedLine, Line, error_lines, hint_line, warning_line


def frozen_lines(frozen: FrozenSet) -> list[Line]:
    code = "no exit code" if frozen.exit_code is None else f"exit code {frozen.exit_code}"
    files = pluralize(len(frozen.files), "file")
    short_id = (frozen.id or "")[:SHORT_ID_LENGTH]
    return [f"evidence: froze {files} as {short_id}; the command gave {code}"]


def result_line(trial: TrialResult) -> Line:
    record = trial.record
    if trial.refusal:
        return HighlightedLine(f"trial {record.short_id}  ", "refused")
    hosts = join_truncated([receipt.host.name for receipt in trial.receipts])
    code = record.original_exit_code
    before = "" if code is None else f", exit {code} before the patch"
    verb = "applied to" if record.applied else "it changes"
    facts = f"  exit 0 on {hosts}{before}; {verb} {join_truncated(trial.paths)}"
    return HighlightedLine(f"trial {record.short_id}  ", "candidate", facts)


def advice(trial: TrialResult, retry_arguments: list[str] | None) -> list[Line]:
    """Return the errors, warnings and hints that follow a trial's result.

    `retry_arguments` are the command's arguments, if repeating them with --apply would write the
    patch.
    """
    if trial.refusal:
        return error_lines(trial.refusal)
    warnings = weakened_sentences(trial.weakened) if trial.weakened else []
    warnings += trial.rewritten.warnings
    if left_out := join_truncated(trial.left_out):
        warnings.append(f"it ran without files that came after the freeze: {left_out}")
    if POLICY_FILE in trial.paths:
        warnings.append(f"it edits {POLICY_FILE}; the command that ran is from before that")
    lines = list(map(warning_line, warnings))
    if trial.not_applied:
        return [*lines, warning_line("it was not applied"), *error_lines(trial.not_applied)]
    if retry_arguments:
        lines.append(hint_line(Hint(evidence(*retry_arguments, "--apply"), "to write it")))
    return lines


def document(trial: TrialResult) -> dict[str, Any]:
    """Return what `try --json` prints."""
    return documents.record_json(trial.record) | {
        "candidate": not trial.refusal,
        "paths": trial.paths,
        "weakened": trial.weakened and weakened_document(trial.weakened),
        "rewritten": trial.rewritten.json,
        "receipts": list(map(documents.record_json, trial.receipts)),
    }
