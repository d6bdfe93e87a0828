"""What the pre-push hook says. The table is imported late, since a plain pass needs none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import count, some
from git_evidence.model.push import SNAPSHOTS_REF
from git_evidence.operations.gate import Verdict
from git_evidence.operations.push import Judged
from git_evidence.render.terminal import Line, Marked, error_lines, hint, warning

if TYPE_CHECKING:
    from git_evidence.operations.explain import Explained


def admission(judged: Sequence[Judged]) -> list[Line]:
    """One line, and more only for what was admitted without a plain pass."""
    lines: list[Line] = []
    plain: dict[str, Judged] = {}
    for one in judged:
        assert isinstance(one.outcome, Verdict)
        checks, note = one.outcome.checks, one.outcome.note
        remarkable = [c for c in checks if c.required and c.state in ("flaky", "waived")]
        if remarkable or note.unreadable:
            from git_evidence.render import verdict

            lines += [_heading("admitting", one), *verdict.brief(remarkable)]
            lines += verdict.unreadable(note)
        else:
            plain.setdefault(_name(one), one)
    if len(plain) == 1:
        lines.append(_heading("admitting", *plain.values()))
    elif plain:
        lines.append(Marked("evidence: ", "admitting", f" {some(list(plain))}"))
    return lines


def refusal(one: Judged, explained: "Explained") -> list[Line]:
    from git_evidence.render import verdict

    checks = [check for check in explained.verdict.checks if check.required]
    return [_refusing(one), *verdict.brief(checks, explained), *verdict.advice(explained)]


def broken_policy(one: Judged, error: EvidenceError) -> list[Line]:
    return [_refusing(one), *error_lines(error)]


def the_rest(unexplained: Sequence[Judged]) -> list[Line]:
    if not unexplained:
        return []
    names = some([f"{one.commit.id[:7]} ({_name(one)})" for one in unexplained])
    return [f"evidence: no pass for {count(len(unexplained), 'more commit')} either: {names}"]


def fetch_hint(remote: str, url: str) -> Line:
    # A URL may hold credentials, so only a remote's name is repeated.
    command = f"git fetch {remote}" if remote != url else "fetch from it"
    return hint(f"if the remote's default branch already holds these commits: {command}")


def snapshots_leave() -> list[Line]:
    return [
        warning(f"this push sends {SNAPSHOTS_REF}, which holds files that you never committed"),
        hint(f"to take it off the remote again: git push REMOTE --delete {SNAPSHOTS_REF}"),
    ]


def _refusing(one: Judged) -> Line:
    if one.only_warn:
        return Marked("evidence: ", "warning:", f' only mode = "warn" admits {_what(one)}')
    return _heading("refusing", one)


def _heading(verb: str, one: Judged) -> Line:
    return Marked("evidence: ", verb, f" {_what(one)}")


def _what(one: Judged) -> str:
    return f'{_name(one)} ({one.commit.id[:7]} "{one.commit.title[:72]}")'


def _name(one: Judged) -> str:
    return one.update.ref.removeprefix("refs/heads/").replace("refs/tags/", "tag ", 1)
