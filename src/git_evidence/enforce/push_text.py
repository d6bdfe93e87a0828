"""What the hooks say. The table is imported late, since a plain pass needs none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from git_evidence.gate.decision import Verdict
from git_evidence.gate.push import PushedCommit
from git_evidence.model.errors import EvidenceError, PushRejected
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.refs import ARTIFACTS_REF, SNAPSHOTS_REF, RefUpdate
from git_evidence.system.terminal import (
    HighlightedLine,
    Line,
    describe_error,
    error_lines,
    hint_line,
    warning_line,
)

if TYPE_CHECKING:
    from git_evidence.explain.explanation import Explanation


def admission(judged: Sequence[PushedCommit]) -> list[Line]:
    """One line, and more only for what was admitted without a plain pass."""
    lines: list[Line] = []
    plain: dict[str, PushedCommit] = {}
    warned = {one.update for one in judged if not one.admitted}
    for one in (one for one in judged if one.update not in warned):
        assert isinstance(one.outcome, Verdict)
        checks, note = one.outcome.checks, one.outcome.note
        remarkable = [
            c for c in checks if c.required and (c.state in ("flaky", "waived") or c.no_baseline_reason)
        ]
        if remarkable or note.unreadable or one.outcome.change:
            from git_evidence.explain import verdict_text

            lines += [_heading("admitting", one), *verdict_text.brief(one.outcome, remarkable)]
            lines += verdict_text.unreadable(note)
        else:
            plain.setdefault(_name(one), one)
    if len(plain) == 1:
        lines.append(_heading("admitting", *plain.values()))
    elif plain:
        lines.append(HighlightedLine("evidence: ", "admitting", f" {join_truncated(list(plain))}"))
    return lines


def refusal(one: PushedCommit, explanation: "Explanation") -> list[Line]:
    from git_evidence.explain import verdict_text

    checks = [check for check in explanation.verdict.checks if check.required]
    return [
        _refusing(one),
        *verdict_text.brief(explanation.verdict, checks, explanation.stale),
        *verdict_text.advice(explanation),
    ]


def broken_policy(one: PushedCommit, error: EvidenceError) -> list[Line]:
    return [_refusing(one), *error_lines(error)]


def the_rest(unexplained: Sequence[PushedCommit]) -> list[Line]:
    if not unexplained:
        return []
    names = join_truncated([f"{one.commit.id[:7]} ({_name(one)})" for one in unexplained])
    return [f"evidence: no pass for {pluralize(len(unexplained), 'more commit')} either: {names}"]


def all_at_once(wanting: Sequence[PushedCommit], known: str | None) -> list[Line]:
    """For several commits of one ref. `known` is a commit from which on they are new."""
    unproven = [
        one
        for one in wanting
        if isinstance(one.outcome, Verdict) and any(c.refuses for c in one.outcome.checks)
    ]
    if len(unproven) < 2 or not known or len({one.update for one in wanting}) > 1:
        return []
    span = f"{known[:12]}..{wanting[0].commit.id[:12]}"
    signed = isinstance(newest := wanting[0].outcome, Verdict) and newest.policy.gate.signers
    git = "git -c evidence.sign=true" if signed else "git"
    return [hint_line(f"or, for all of these commits: {git} evidence run --range {span}")]


def rejection(error: PushRejected) -> list[Line]:
    return [
        HighlightedLine("evidence: ", "refusing", f" the push: {error.message}"),
        *error_lines(error)[1:],
    ]


def not_judged(error: Exception) -> list[Line]:
    return ["evidence: refusing the push: the gate could not judge it", *error_lines(error)]


def own_refs_leave(updates: Sequence[RefUpdate], mirror: bool, drops_logs: bool) -> list[Line]:
    """For a push that names our refs, as --mirror does."""
    sent = [update.ref for update in updates if update.new]
    lines = []
    if sent or mirror:
        what = "with any work in progress that they hold"
        if SNAPSHOTS_REF in sent:
            what = "with files that you never committed"
        lines.append(
            warning_line(f"local-only refs go too, {what}: {join_truncated(sent) or 'every ref'}")
        )
    if SNAPSHOTS_REF in sent:
        lines.append(
            hint_line(f"to take those files off again: git push REMOTE --delete {SNAPSHOTS_REF}")
        )
    if drops_logs:
        lines.append(
            warning_line(f"this push drops logs and outputs that the remote has in {ARTIFACTS_REF}")
        )
        lines.append(hint_line("in a clone that has them: git evidence sync --artifacts"))
    return lines


def no_default_branch() -> list[Line]:
    return [
        warning_line("this server has no default branch, so a new branch sets its own rules"),
        hint_line("on the server: git symbolic-ref HEAD refs/heads/NAME"),
    ]


def not_published(error: Exception) -> list[Line]:
    return [
        warning_line(f"the evidence was not published: {describe_error(error)[0]}"),
        hint_line(
            "to try again: git evidence sync; to stop trying: git config evidence.publish false"
        ),
    ]


def _refusing(one: PushedCommit) -> Line:
    if one.only_warn:
        return HighlightedLine("evidence: ", "warning:", f' only mode = "warn" admits {_what(one)}')
    return _heading("refusing", one)


def _heading(verb: str, one: PushedCommit) -> Line:
    return HighlightedLine("evidence: ", verb, f" {_what(one)}")


def _what(one: PushedCommit) -> str:
    return f'{_name(one)} ({one.commit.id[:7]} "{one.commit.title[:72]}")'


def _name(one: PushedCommit) -> str:
    return one.update.ref.removeprefix("refs/heads/").replace("refs/tags/", "tag ", 1)
