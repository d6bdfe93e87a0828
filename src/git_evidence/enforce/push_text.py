"""What the hooks print, apart from the explanation of a refused commit."""

from collections.abc import Sequence

from git_evidence.gate.decision import Verdict
from git_evidence.gate.push import PushedCommit
from git_evidence.model.errors import PushRejected
from git_evidence.model.hints import Hint, evidence, git, sync_command
from git_evidence.model.phrases import MANY_CHECKS, join_truncated
from git_evidence.model.refs import ARTIFACTS_REF, INBOX_REFS, INBOX_TAKEN, SNAPSHOTS_REF, RefUpdate
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.system.terminal import (
    HighlightedLine,
    Line,
    describe_error,
    error_lines,
    hint_line,
    warning_line,
)

MAX_EXPLAINED = 5  # commits; the others are only named
STOP_PUBLISHING = git("config", "evidence.publish", "false")


def admission_lines(commits: Sequence[PushedCommit]) -> list[Line]:
    """Return one line for all plain passes, and details for each commit admitted in another way."""
    lines: list[Line] = []
    plain_passes: dict[str, PushedCommit] = {}  # by ref
    warned_updates = {judged.update for judged in commits if not judged.admitted}
    for judged in commits:
        if judged.update in warned_updates or not isinstance(verdict := judged.outcome, Verdict):
            continue
        notable = [check for check in verdict.checks if _is_notable(check)]
        if notable or verdict.note.unreadable or verdict.policy_change:
            from git_evidence.explain import summary_text, verdict_text  # spares a plain pass

            lines += [heading("admitting", judged), *summary_text.cause_lines(verdict, notable)]
            lines += verdict_text.unreadable_warning(verdict.note)
        else:
            plain_passes.setdefault(ref_label(judged), judged)
    if len(plain_passes) == 1:
        lines.append(heading("admitting", *plain_passes.values()))
    elif plain_passes:
        refs = join_truncated(list(plain_passes))
        lines.append(HighlightedLine("evidence: ", "admitting", f" {refs}"))
    return lines


def _is_notable(check: CheckVerdict) -> bool:
    """Return whether a required check admits with something other than a plain pass."""
    is_unusual = check.state in (CheckState.FLAKY, CheckState.WAIVED) or check.no_baseline_reason
    return check.required and bool(is_unusual)


def rejection_lines(error: PushRejected) -> list[Line]:
    refusing = HighlightedLine("evidence: ", "refusing", f" the push: {error.message}")
    return [refusing, *map(hint_line, error.hints)]


def gate_error_lines(error: Exception) -> list[Line]:
    return ["evidence: refusing the push: the gate could not judge it", *error_lines(error)]


def own_ref_warnings(
    updates: Sequence[RefUpdate], is_mirror: bool, drops_artifacts: bool
) -> list[Line]:
    """Warn of what a push that includes our own refs sends or drops, as --mirror does."""
    sent = [update.ref for update in updates if update.new]
    lines = []
    if sent or is_mirror:
        contents = "with any work in progress that they hold"
        if SNAPSHOTS_REF in sent:
            contents = "with files that you never committed"
        refs = join_truncated(sent) or "every ref"
        lines.append(warning_line(f"local-only refs go too, {contents}: {refs}"))
    if SNAPSHOTS_REF in sent:
        delete = git("push", "REMOTE", "--delete", SNAPSHOTS_REF)
        lines.append(hint_line(Hint(delete, "to take those files off again")))
    if drops_artifacts:
        warning = f"this push drops logs and outputs that the remote has in {ARTIFACTS_REF}"
        restore = Hint(evidence("sync", "--artifacts"), "in a clone that has them")
        lines += [warning_line(warning), hint_line(restore)]
    return lines


def no_default_branch_warning() -> list[Line]:
    return [
        warning_line("this server has no default branch, so a new branch sets its own rules"),
        hint_line(Hint(git("symbolic-ref", "HEAD", "refs/heads/NAME"), "on the server")),
    ]


def failing_tag_warnings(tags: Sequence[PushedCommit]) -> list[Line]:
    """Warn of the tags whose commits have a standing failure, and go through all the same."""
    lines: list[Line] = []
    for tag in tags[:MAX_EXPLAINED]:
        from git_evidence.explain import summary_text  # imported here, to spare a plain pass

        assert isinstance(tag.outcome, Verdict)
        cause = "has a standing failure, and is admitted because the default branch holds it"
        lines.append(HighlightedLine("evidence: ", "warning:", f" {describe_commit(tag)} {cause}"))
        lines += summary_text.check_lines(tag.outcome, tag.failed_checks)
    if others := [ref_label(tag) for tag in tags[MAX_EXPLAINED:]]:
        lines.append(warning_line(f"a failure stands on these too: {join_truncated(others)}"))
    return lines


def publishing_failure_lines(error: Exception, remote: str | None = None) -> list[Line]:
    return [
        warning_line(f"the evidence was not published: {describe_error(error)[0]}"),
        hint_line(Hint(sync_command(remote), "to try again")),
        hint_line(Hint(STOP_PUBLISHING, "to stop trying")),
    ]


def slow_fetch_lines(remote: str) -> list[Line]:
    return [
        warning_line(f"the evidence on {remote} was not fetched in time, so only yours was used"),
        hint_line(Hint(sync_command(remote), "to fetch it with no time limit")),
    ]


def inbox_lines(updates: Sequence[RefUpdate]) -> list[Line]:
    """Tell the writer of an inbox ref that this server reads it."""
    has_new_ref = any(update.new and update.ref.startswith(INBOX_REFS) for update in updates)
    return [f"evidence: {INBOX_TAKEN}"] if has_new_ref else []


def testing_line(judged: PushedCommit, in_a_copy: bool) -> Line:
    place = "a copy" if in_a_copy else "the worktree"
    return f"evidence: testing {describe_commit(judged)} in {place}"


def set_aside_lines(checks: Sequence[str]) -> list[Line]:
    if len(checks) > MANY_CHECKS:
        why = "they have no setup, and have never passed in a copy"
        return [f"evidence: the failures of {join_truncated(checks, 3)} are set aside: {why}"]
    why = "it has no setup, and has never passed in a copy"
    return [f"evidence: the failure of {check} is set aside: {why}" for check in checks]


def untested_lines(commits: Sequence[PushedCommit]) -> list[Line]:
    names = join_truncated([f"{j.commit.id[:7]} ({ref_label(j)})" for j in commits])
    return [f"evidence: not tested yet: {names}"] if commits else []


def heading(verb: str, judged: PushedCommit) -> Line:
    return HighlightedLine("evidence: ", verb, f" {describe_commit(judged)}")


def describe_commit(judged: PushedCommit) -> str:
    """Return text such as `main (3f2a9c1 "Parse empty input")`."""
    return f'{ref_label(judged)} ({judged.commit.id[:7]} "{judged.commit.title[:72]}")'


def ref_label(judged: PushedCommit) -> str:
    return judged.update.ref.removeprefix("refs/heads/").replace("refs/tags/", "tag ", 1)
