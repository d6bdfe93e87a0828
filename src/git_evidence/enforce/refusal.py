"""What the hooks print for commits that are not admitted: the cause, then the fix."""

from collections.abc import Iterator, Sequence

from git_evidence.enforce.push_hint import push_command
from git_evidence.enforce.push_text import MAX_EXPLAINED, describe_commit, heading, ref_label
from git_evidence.explain import summary_text, verdict_text
from git_evidence.explain.explanation import Explanation, explain, explain_on_server
from git_evidence.explain.worktree_state import WorktreeState
from git_evidence.gate.decision import Verdict
from git_evidence.gate.push import Push, PushedCommit
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, ShellCommand, abbreviated, git
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.system.terminal import HighlightedLine, Line, error_lines, hint_line


def refusal_lines(
    repo: Repository,
    push: Push,
    refused: Sequence[PushedCommit],
    remote: str | None,
    may_suggest_push: bool = False,
) -> Iterator[Line]:
    """Explain the commits, first those that stop the push. `remote` is None on the server."""
    refused = sorted(refused, key=lambda judged: judged.only_warn)
    explained = refused[:MAX_EXPLAINED]
    explanations = [
        _explain(repo, push, j, remote, may_suggest_push and not j.only_warn) for j in explained
    ]
    push_would_help = all(each and each.push_would_help for each in explanations)
    retry = push_command(repo, remote, push.updates) if remote and push_would_help else None
    for judged, explanation in zip(explained, explanations, strict=True):
        yield from _commit_lines(judged, explanation, retry)
    if others := refused[MAX_EXPLAINED:]:
        names = join_truncated([f"{j.commit.id[:7]} ({ref_label(j)})" for j in others])
        yield f"evidence: no pass for {pluralize(len(others), 'more commit')} either: {names}"
    if hint := _range_hint(repo, push, refused):
        yield hint_line(hint)
    if remote is None:
        yield from _newcomer_lines(refused)


def _newcomer_lines(refused: Sequence[PushedCommit]) -> list[Line]:
    """Say how to get git-evidence, since the server cannot tell whether the client has it."""
    from git_evidence.explain import newcomer_hints  # imported here, to spare the pre-push hook

    verdicts = (judged.outcome for judged in refused if isinstance(judged.outcome, Verdict))
    lacks_run = any(map(newcomer_hints.checks_without_run, verdicts))
    return [hint_line(newcomer_hints.install_hint())] if lacks_run else []


def _explain(
    repo: Repository, push: Push, judged: PushedCommit, remote: str | None, may_suggest_push: bool
) -> Explanation | None:
    """Explain the commit's verdict. It has none if its policy is broken."""
    if not isinstance(verdict := judged.outcome, Verdict):
        return None
    if remote is None:
        return explain_on_server(repo, push.notes, verdict)
    return explain(repo, push.notes, verdict, remote=remote, may_suggest_push=may_suggest_push)


def _commit_lines(
    judged: PushedCommit, explanation: Explanation | None, retry: ShellCommand | None
) -> list[Line]:
    """Give the causes and the hints, led by `retry` if that is a `git evidence push` to suggest."""
    first = heading("refusing", judged)
    if judged.only_warn:
        admits = f' only mode = "warn" admits {describe_commit(judged)}'
        first = HighlightedLine("evidence: ", "warning:", admits)
    if not explanation:
        assert not isinstance(judged.outcome, Verdict)
        return [first, *error_lines(judged.outcome)]
    if retry:
        run, *others = explanation.hints
        without_pushing = Hint(run.command, f"or {run.advice or 'only run the checks'}")
        explanation = explanation._replace(hints=[Hint(retry), without_pushing, *others])
    checks = [check for check in explanation.verdict.checks if check.required]
    causes = summary_text.cause_lines(explanation.verdict, checks, explanation.stale)
    return [first, *causes, *verdict_text.advice_lines(explanation)]


def _range_hint(repo: Repository, push: Push, refused: Sequence[PushedCommit]) -> Hint | None:
    """Return one command that runs the checks, if several commits of one ref lack passes."""
    newest = refused[0]
    start = next(iter(push.already_pushed(newest.update)), None)
    verdicts = [judged.outcome for judged in refused if isinstance(judged.outcome, Verdict)]
    without_pass = [v for v in verdicts if any(check.refuses for check in v.checks)]
    if len(without_pass) < 2 or not start or len({judged.update for judged in refused}) > 1:
        return None
    policy = without_pass[0].policy
    required = [check for check in policy.checks if check.required]
    if len(refused) <= MAX_EXPLAINED and WorktreeState(repo, policy, []).is_needed_by(required):
        return None  # a range runs in clean copies, and each commit has a hint that does not
    has_signers = isinstance(newest.outcome, Verdict) and newest.outcome.policy.gate.signers
    signing = ["-c", "evidence.sign=true"] if has_signers else []
    span = f"{abbreviated(start)}..{abbreviated(newest.commit.id)}"
    return Hint(git(*signing, "evidence", "run", "--range", span), "or, for all of these commits")
