"""Stamps a reply on a tree, and lists a tree's claims beside its runs."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from git_evidence.gate.decision import Verdict, judge
from git_evidence.gate.default_branch import fetched_default_branch
from git_evidence.gate.subjects import Target, target_at
from git_evidence.git.history import MAX_ANCESTORS
from git_evidence.git.objects import Commit
from git_evidence.git.reflog import last_head_move
from git_evidence.git.repository import Repository
from git_evidence.ledger.judging import ReplyJudge, runs_in
from git_evidence.ledger.model_input import InputRecorder
from git_evidence.ledger.rows import (
    OUTCOMES,
    LedgerRow,
    LedgerState,
    row_of,
    stated_claim,
    unclaimed_rows,
)
from git_evidence.ledger.weakened_rows import with_weakened_tests
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.record_parts import Claim, ModelChannel, Provenance, Result
from git_evidence.model.records import Receipt, Reply
from git_evidence.store.local_records import latest_local_records
from git_evidence.store.notes import Notes, TolerantNotes
from git_evidence.store.pending import current_notes

MAX_LABEL_LENGTH = 200


class Ledger(NamedTuple):
    """The claims about one tree, or on the way to one commit, each compared with its runs."""

    verdict: Verdict  # by the receipts alone
    rows: list[LedgerRow]
    reply_on_other_tree: Reply | None = None  # the newest local reply, if this tree has no reply


def all_agree(rows: Sequence[LedgerRow]) -> bool:
    return bool(rows) and all(row.state == LedgerState.CANDIDATE for row in rows)


def stated_claims(values: Sequence[str], policy: Policy) -> list[Claim]:
    """Parse the values of --claim: CHECK, CHECK=pass or CHECK=fail.

    A stanza's name claims a pass for each of its checks that no other value names.
    """
    claims: dict[str, Claim] = {}
    by_stanza: dict[str, Claim] = {}
    for text in values:
        name, equals, outcome = (part.strip() for part in text.rpartition("="))
        if not equals or any(check.is_named(text) for check in policy.checks):
            name, outcome = text.strip(), Result.PASS
        if (outcome := outcome.lower()) not in OUTCOMES:
            hint = Hint(advice=f"--claim {name}=pass")
            raise EvidenceError(f"'{text}' claims neither pass nor fail", hint)
        checks = policy.checks_named([name], Hint(evidence("init")))
        if outcome == Result.PASS and checks[0].stanza == name:
            by_stanza |= {str(c.name): stated_claim(str(c.name), Result.PASS) for c in checks}
            continue
        name = str(policy.check_named(name).name)  # a stanza does not say which check fails
        if claims.setdefault(name, stated_claim(name, Result(outcome))).result != outcome:
            hint = Hint(advice="give one of them")
            raise EvidenceError(f"{name} is claimed both to pass and to fail", hint)
    return list((by_stanza | claims).values())


def text_of_reply(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def stamp(
    repo: Repository,
    target: Target,
    data: bytes,
    label: str | None,
    claims: Sequence[Claim],
    model_channel: ModelChannel | None = None,
    provenance: Provenance | None = None,
    patched_tree: str | None = None,
) -> Reply:
    """Store a reply and its claims on the target's tree, and return the record."""
    recorder = InputRecorder(repo, target, "reply", data)
    reply = Reply(
        subject=recorder.subject,
        commit=recorder.commit,
        at=recorder.at,
        sha256=recorder.artifact.sha256,
        chars=len(text_of_reply(data)),
        label=recorder.redact(label and label[:MAX_LABEL_LENGTH]),
        claims=[Claim.from_json(recorder.redact(claim.json)) for claim in claims],
        model_channel=model_channel,
        provenance=provenance and Provenance.from_json(recorder.redact(provenance.json)),
        head_move=last_head_move(repo),
        patched_tree=patched_tree,
        artifact_list=[recorder.artifact],
    )
    return recorder.store(reply)


def reply_after(repo: Repository, receipt: Receipt) -> Reply | None:
    """Return the last reply of the agent's turn that made a run, if its hook stored one."""
    if not (turn := receipt.provenance and receipt.provenance.turn):
        return None
    notes = current_notes(repo)
    nearby = TolerantNotes(notes).on(receipt.tree, receipt.commit).of_kind(Reply)
    replies = chain(latest_local_records(repo, notes, Reply), reversed(nearby))
    return next((r for r in replies if r.provenance and r.provenance.turn == turn), None)


def ledger_at(repo: Repository, target: Target) -> Ledger:
    """File any pending records, and return the ledger of a commit's tree or of the worktree."""
    notes = current_notes(repo)
    verdict = _by_receipts(repo, notes, target)
    replies = [
        r for r in verdict.note.of_kind(Reply) if verdict.tree in (r.subject, r.patched_tree)
    ]
    other_reply = None if replies else next(latest_local_records(repo, notes, Reply), None)
    return Ledger(verdict, _rows(repo, notes, verdict, replies), other_reply)


def ledgers_on_the_way(repo: Repository, commits: Sequence[Commit]) -> list[Ledger]:
    """Return a ledger for each commit that has replies on its tree or on the way to it.

    The commits and the ledgers come newest first, and a ledger's replies oldest first.
    """
    from git_evidence.ledger.on_the_way import replies_on_the_way  # spares an agent's hook

    notes, branch = current_notes(repo), fetched_default_branch(repo, "HEAD")
    ledgers: list[Ledger] = []
    for commit, replies in replies_on_the_way(repo, notes, commits).items():
        try:
            verdict = judge(repo, notes, branch, target_at(repo, commit), receipts_only=True)
        except PolicyError:  # the replies' own trees may well have a sound policy
            target = Target(commit, commit.tree, Policy())
            verdict = judge(repo, notes, branch, target, receipts_only=True)
        depth = MAX_ANCESTORS if ledgers else None  # the whole branch for each would be quadratic
        ledgers.append(Ledger(verdict, _rows(repo, notes, verdict, replies, depth)))
    return ledgers


def compare_claims(repo: Repository, target: Target, claims: Sequence[Claim]) -> list[LedgerRow]:
    """Compare claims with the runs on a tree, whichever tree they were made on."""
    runs = runs_in(_by_receipts(repo, current_notes(repo), target))
    return [row_of(claim, runs) for claim in claims]


def weakened_claims(repo: Repository, target: Target, rows: list[LedgerRow]) -> list[LedgerRow]:
    """Return the true claims whose pass left out a test that had failed, with that test named."""
    notes = current_notes(repo)
    remarked = with_weakened_tests(repo, notes, _by_receipts(repo, notes, target), rows)
    return [row for row in remarked if row not in rows]


def claims_left_by_trial(repo: Repository, target: Target, reply: Reply) -> list[Claim]:
    """Return the claims of a reply with a patch, without those that the patch's trial bears out."""
    notes = current_notes(repo)
    rows = ReplyJudge(repo, notes, _by_receipts(repo, notes, target)).rows(reply)
    return [row.claim for row in rows if row.claim and row.state != LedgerState.CANDIDATE]


def _by_receipts(repo: Repository, notes: Notes, target: Target) -> Verdict:
    return judge(repo, notes, fetched_default_branch(repo, "HEAD"), target, receipts_only=True)


def _rows(
    repo: Repository,
    notes: Notes,
    verdict: Verdict,
    replies: Sequence[Reply],
    depth: int | None = None,
) -> list[LedgerRow]:
    reply_judge = ReplyJudge(repo, notes, verdict)
    claimed = [row for reply in replies for row in reply_judge.rows(reply)]
    rows = claimed or unclaimed_rows(replies, runs_in(verdict).runs)
    return with_weakened_tests(repo, notes, verdict, rows, depth)
