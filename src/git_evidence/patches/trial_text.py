"""What `freeze` and `try` say."""

from typing import Any

from git_evidence.explain import documents
from git_evidence.explain.weakened import weakened_document, weakened_sentences
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.policy import POLICY_FILE
from git_evidence.model.records import SHORT_ID_LENGTH
from git_evidence.patches.frozen_set import FrozenSet
from git_evidence.patches.trials import Tried
from git_evidence.system.terminal import HighlightedLine, Line, error_lines, hint_line, warning_line


def frozen_lines(frozen: FrozenSet) -> list[Line]:
    code = "no exit code" if frozen.exit_code is None else f"exit code {frozen.exit_code}"
    files = pluralize(len(frozen.files), "file")
    return [
        f"evidence: froze {files} as {(frozen.id or '')[:SHORT_ID_LENGTH]}; the command gave {code}"
    ]


def result_line(tried: Tried) -> Line:
    record = tried.record
    if tried.refusal:
        return HighlightedLine(f"trial {record.short_id}  ", "refused")
    hosts = join_truncated([receipt.host.name for receipt in tried.receipts])
    code = record.original_exit_code
    before = "" if code is None else f", exit {code} before the patch"
    verb = "applied to" if record.applied else "it changes"
    facts = f"  exit 0 on {hosts}{before}; {verb} {join_truncated(tried.paths)}"
    return HighlightedLine(f"trial {record.short_id}  ", "candidate", facts)


def advice(tried: Tried, again: list[str] | None) -> list[Line]:
    """`again` are the arguments of a trial that wrote nothing."""
    if tried.refusal:
        return error_lines(tried.refusal)
    lines = list(map(warning_line, weakened_sentences(tried.weakened) if tried.weakened else []))
    if tried.left_out:
        lines.append(
            warning_line(
                f"it ran without files that came after the freeze: {join_truncated(tried.left_out)}"
            )
        )
    if POLICY_FILE in tried.paths:
        lines.append(
            warning_line(f"it edits {POLICY_FILE}; the command that ran is from before that")
        )
    if tried.not_applied:
        return [*lines, warning_line("it was not applied"), *error_lines(tried.not_applied)]
    if again:
        lines.append(hint_line(Hint(evidence(*again, "--apply"), "to write it")))
    return lines


def document(tried: Tried) -> dict[str, Any]:
    return documents.record_json(tried.record) | {
        "candidate": not tried.refusal,
        "paths": tried.paths,
        "weakened": tried.weakened and weakened_document(tried.weakened),
        "receipts": list(map(documents.record_json, tried.receipts)),
    }
