"""Chooses the checks to run, and skips those that already pass."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from shlex import join
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import POLICY_FILE, Check, Policy, product_problem
from git_evidence.model.record import Record
from git_evidence.model.trust import ANYONE, Trust
from git_evidence.model.verdict import PASSING, CheckVerdict, judge_check, records_of, to_supersede
from git_evidence.operations.authority import Authority
from git_evidence.operations.gate import current_notes
from git_evidence.operations.receipt import Circumstances, Ran, run_check
from git_evidence.operations.seals import seals_among
from git_evidence.operations.settings import signs
from git_evidence.operations.worktree import Worktree, open_worktree
from git_evidence.runner.identity import host_id
from git_evidence.runner.shell import command_line
from git_evidence.store.notes import file_on
from git_evidence.store.recent import made_here


class Step(NamedTuple):
    """What became of one check."""

    check: Check
    worktree: Worktree
    receipt: Record
    verdict: CheckVerdict  # on this check alone, afterwards
    ran: Ran | None  # None if it was skipped
    trust: Trust = ANYONE
    not_signed: EvidenceError | None = None


Event = Step | str  # a string is a warning about the command that is about to run


def ad_hoc_check(
    repo: Repository,
    command: Sequence[str],
    junit: Sequence[str],
    outputs: Sequence[str],
    timeout: float | None,
) -> Check:
    """A command that was typed in the current directory."""
    directory = os.path.relpath(os.getcwd(), repo.root)

    def product(path: str) -> str:
        # A path inside the worktree has one spelling, however it was typed.
        folder, name = os.path.split(os.path.abspath(path))
        whole = os.path.join(os.path.realpath(folder) if os.path.isabs(path) else folder, name)
        spelled = os.path.relpath(whole) if f"{whole}/".startswith(f"{repo.root}/") else whole
        if problem := product_problem(directory, spelled):
            raise EvidenceError(f"'{path}' {problem}", "name the file that the command writes")
        return spelled

    reports, files = tuple(map(product, junit)), tuple(map(product, outputs))
    return Check(None, tuple(command), directory, junit=reports, outputs=files, timeout=timeout)


def run_ad_hoc(repo: Repository, check: Check, circumstances: Circumstances) -> Iterator[Event]:
    with open_worktree(repo, check.products) as worktree:
        yield from _run(repo, worktree, _in_force(repo, worktree), check, circumstances)


def run_named(
    repo: Repository,
    names: Sequence[str],
    timeout: float | None,
    force: bool,
    circumstances: Circumstances,
) -> Iterator[Event]:
    """With no names, every required check. A failure does not stop the rest; a signal does."""
    with ExitStack() as stack:
        worktree = stack.enter_context(open_worktree(repo))
        disturbed = False
        for check in _choose(worktree.policy, names):
            if disturbed:
                stack.close()
                worktree = stack.enter_context(open_worktree(repo))
            policy = _in_force(repo, worktree)
            if not force and (skipped := _skip(repo, worktree, policy, check, circumstances)):
                disturbed = False
                yield skipped
                continue
            disturbed = True
            timed = check._replace(timeout=timeout or check.timeout)
            for event in _run(repo, worktree, policy, timed, circumstances):
                yield event
                if isinstance(event, Step) and event.ran and event.ran.stopped_by:
                    return


def _choose(policy: Policy, names: Sequence[str]) -> list[Check]:
    if not policy.checks:
        unknown = f"there is no check '{names[0]}': " if names else ""
        raise EvidenceError(
            f"{unknown}no {POLICY_FILE} here names a check",
            f"git evidence run -- {join(names) or '<your test command>'}, or git evidence init",
        )
    if chosen := policy.named(names) or [check for check in policy.checks if check.required]:
        return chosen
    raise EvidenceError(
        f"no check in {POLICY_FILE} is required",
        f"name one: {join(['git', 'evidence', 'run', str(policy.checks[0].name)])}",
    )


def _in_force(repo: Repository, worktree: Worktree) -> Policy:
    authority = Authority.as_fetched(repo, current_notes(repo))
    return authority.once_merged(worktree.head, worktree.policy)


def _look_up(
    repo: Repository, worktree: Worktree, policy: Policy, check: Check
) -> tuple[CheckVerdict, list[Record], Trust]:
    """The check's state by its receipts alone, as if it were required; those receipts with their
    signatures; and whose count.
    """
    tree, head, notes = worktree.snapshot.tree, worktree.head, current_notes(repo)
    filed = notes.on(tree, head.id if head else None)
    trust = Trust(policy.gate, seals_among(repo, policy, filed.records))
    receipts = records_of(check, tree, filed.receipts)
    verdict = judge_check(check._replace(required=True), trust.gate, tree, receipts, trust.seal)
    ids = {receipt.id for receipt in receipts}
    return verdict, [*receipts, *(r for r in filed.records if r.signs in ids)], trust


def _skip(
    repo: Repository, worktree: Worktree, policy: Policy, check: Check, circumstances: Circumstances
) -> Step | None:
    verdict, records, trust = _look_up(repo, worktree, policy, check)
    if verdict.state not in PASSING or verdict.refuses or verdict.record is None:
        return None
    if verdict.wants and not any(
        record.result == "pass"
        and record not in verdict.untrusted
        and record.text("host", "id") == host_id()
        and record.text("host", "class") == circumstances.host_class
        for record in made_here(repo, records)
    ):
        return None  # this run may be a witness that it lacks
    if worktree.head and not worktree.dirty:
        file_on(repo, records, [worktree.head.id])
    return Step(check, worktree, verdict.record, verdict, None, trust)


def _run(
    repo: Repository, worktree: Worktree, policy: Policy, check: Check, circumstances: Circumstances
) -> Iterator[Event]:
    argv, warning = command_line(check.run, {**repo.outside_env, **check.env})
    if warning:
        yield warning
    signing, not_signed = signs(repo), None
    _, records, trust = _look_up(repo, worktree, policy, check)
    failures = to_supersede(records, circumstances.host_class, trust)
    ran = run_check(repo, worktree, check, argv, failures, circumstances)
    if signing and not ran.stopped_by:
        from git_evidence.operations.sign import sign_new

        not_signed = sign_new(repo, [ran.receipt])
    verdict, _, trust = _look_up(repo, worktree, policy, check)
    yield Step(check, worktree, ran.receipt, verdict, ran, trust, not_signed)
