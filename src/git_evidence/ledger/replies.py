"""Stamps a reply on a tree, and lists a tree's claims beside its runs."""

from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.gate.decision import Verdict, judge
from git_evidence.gate.default_branch import NO_DEFAULT_BRANCH, fetched_default_branch
from git_evidence.gate.subjects import Target
from git_evidence.git.repository import Repository
from git_evidence.ledger.model_input import InputRecorder
from git_evidence.ledger.rows import OUTCOMES, LedgerRow, LedgerState, rows_of, stated_claim
from git_evidence.ledger.weakened_rows import with_weakened_tests
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.policy import Policy
from git_evidence.model.record_parts import Claim, ModelChannel, Provenance, Result
from git_evidence.model.records import Reply
from git_evidence.store.local_records import latest_local_records
from git_evidence.store.notes import Notes
from git_evidence.store.pending import current_notes

MAX_LABEL_LENGTH = 200


class Ledger(NamedTuple):
    """The claims about one tree, each compared with the runs on that tree."""

    verdict: Verdict  # by the receipts alone
    rows: list[LedgerRow]
    reply_on_other_tree: Reply | None  # the newest local reply, if this tree has no reply

    @property
    def agrees(self) -> bool:
        return bool(self.rows) and all(row.state == LedgerState.CANDIDATE for row in self.rows)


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
        artifact_list=[recorder.artifact],
    )
    return recorder.store(reply)


def ledger_at(repo: Repository, target: Target) -> Ledger:
    """File any pending records, and return the ledger of a commit or of the worktree."""
    notes, default_branch = current_notes(repo), fetched_default_branch(repo, "HEAD")
    return _ledger(repo, notes, judge(repo, notes, default_branch, target, receipts_only=True))


def ledger_of(repo: Repository, verdict: Verdict) -> Ledger:
    """Return the ledger of a tree that was judged already, under the same signers."""
    notes, target = current_notes(repo), Target(verdict.commit, verdict.tree, verdict.policy)
    return _ledger(repo, notes, judge(repo, notes, NO_DEFAULT_BRANCH, target, receipts_only=True))


def _ledger(repo: Repository, notes: Notes, verdict: Verdict) -> Ledger:
    replies = [reply for reply in verdict.note.of_kind(Reply) if reply.subject == verdict.tree]
    runs = list(filter(verdict.is_about_tree, verdict.note.receipts))
    other_reply = None if replies else next(latest_local_records(repo, notes, Reply), None)
    rows = with_weakened_tests(repo, notes, verdict, rows_of(replies, verdict.checks, runs))
    return Ledger(verdict, rows, other_reply)
