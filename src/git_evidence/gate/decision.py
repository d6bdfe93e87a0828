"""The gate: gathers the evidence for a tree, and applies the rules to it."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from git_evidence.gate.default_branch import NO_DEFAULT_BRANCH, DefaultBranch
from git_evidence.gate.signatures import signature_lookup
from git_evidence.gate.subjects import Target, narrowed_subjects, target_at
from git_evidence.git.history import ShallowHistoryError
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.note import Note
from git_evidence.model.policy import BY_NAMES, Check, Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.record_parts import ReportCounts
from git_evidence.model.records import CheckRecord, Receipt, Waiver
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import (
    CheckVerdict,
    PolicyChange,
    counted_passes,
    judge_ad_hoc,
    judge_check,
    records_of,
    without_experiments,
)
from git_evidence.store.notes import Notes

#: By check, the records on its subject that do not count for the tree; see `ReuseRules`.
OutOfScope = Mapping[str | None, Mapping[CheckRecord, Receipt | None]]


class TreeEvidence(NamedTuple):
    """What a tree is judged by. No signature is verified until `trust` is asked about it."""

    policy: Policy
    narrowed: Mapping[str | None, str]
    note: Note
    trust: Trust


class Verdict(NamedTuple):
    """The gate's answer for one tree, with the evidence that it rests on."""

    commit: Commit | None  # for a worktree, its HEAD
    tree: str
    policy: Policy  # with the gate and the signers that were in force
    checks: list[CheckVerdict]
    note: Note  # all that is filed on the commit and its subjects
    trust: Trust
    narrowed: Mapping[str | None, str]  # the subjects of the checks that have `inputs`
    out_of_scope: OutOfScope
    policy_change: PolicyChange | None = None
    undecided: ShallowHistoryError | None = None  # why a ratchet or an approval went unchecked
    compared: Collection[Commit] = ()  # the commits whose runs a ratchet by names was held to

    @property
    def admitted(self) -> bool:
        return not self.refused and not self.undecided

    @property
    def refused(self) -> bool:
        """Whether the evidence says no. An undecided verdict may be neither this nor admitted."""
        return bool(self.unapproved_change) or any(check.refuses for check in self.checks)

    @property
    def unapproved_change(self) -> PolicyChange | None:
        change = self.policy_change
        return change if change and not change.approval else None

    def decided(self) -> "Verdict":
        """Return this verdict, or raise the error that left it undecided."""
        if self.undecided:
            raise self.undecided
        return self

    def subject_of(self, name: str | None) -> str:
        return self.narrowed.get(name, self.tree)

    def receipts_of(self, judged: CheckVerdict) -> list[Receipt]:
        """Return a check's receipts on its subject, without those that were set aside."""
        return without_experiments(self.all_receipts_of(judged))

    def all_receipts_of(self, judged: CheckVerdict) -> list[Receipt]:
        if check := next((c for c in self.policy.checks if c.name == judged.name), None):
            return [record for record in self.records_of(check) if isinstance(record, Receipt)]
        definition = judged.record.definition if judged.record else None
        return list(self.note.ad_hoc_receipts.get((self.tree, definition), ()))

    def records_of(self, check: Check) -> list[CheckRecord]:
        """Return the check's receipts and waivers that are about this tree."""
        subject, left_out = self.subject_of(check.name), self.out_of_scope.get(check.name, ())
        on_subject = records_of(check, subject, self.note.by_subject.get(subject, ()))
        return [record for record in on_subject if record not in left_out]

    def is_about_tree(self, receipt: Receipt) -> bool:
        """Return whether the run had this tree, or all of it that its check depends on."""
        is_left_out = receipt in self.out_of_scope.get(receipt.check, ())
        return receipt.subject == self.subject_of(receipt.check) and not is_left_out


def judge(
    repo: Repository,
    notes: Notes,
    default_branch: DefaultBranch,
    target: Target,
    *,
    needs_witnesses: bool = False,
    replaces_tip: bool = False,
    may_change_rules: bool = False,
    only: Sequence[Check] = (),
    receipts_only: bool = False,
) -> Verdict:
    """Return the verdict on a tree. Nothing is written, and no remote is asked.

    `needs_witnesses`: enforce `witnesses` and `host_classes`, as for the default branch or a tag.
    `replaces_tip`: the commit is pushed to the default branch, so its base is that branch's tip.
    `may_change_rules`: let it set its own gate with no approval, as `verify` without `--base` does.
    `only`: judge these checks in place of the policy's, each as if it were required.
    `receipts_only`: tell how the runs ended, each check as if it were required. Waivers, ratchets
    and approvals are left out, since they decide a push and say nothing about a run.
    """
    # 1. The policy in force: the tree's own checks, under the default branch's gate and signers.
    if may_change_rules:
        policy = default_branch.policy_once_merged(repo, target.commit, target.policy)
    else:
        policy = target.policy.with_gate_of(default_branch.policy)
    if only or receipts_only:
        policy = policy._replace(checks=_as_required(only or policy.checks))

    # 2. The evidence: the records on each subject and on the commit, and who signed them.
    evidence = gather_evidence(repo, notes, target, policy)
    _, narrowed, note, trust = evidence

    # 3. The state of each check.
    checks, out_of_scope = _judge_checks(
        repo, target.tree, evidence, needs_witnesses, receipts_only
    )
    verdict = Verdict(
        target.commit, target.tree, policy, checks, note, trust, narrowed, out_of_scope
    )
    if receipts_only:
        return verdict

    # 4. The comparisons with the base: ratchets, and changes to the policy.
    try:
        if any(check.ratchet for check in policy.checks):
            bases = default_branch.bases_of(repo, target.commit, replaces_tip)
            verdict = _with_ratchets(repo, notes, verdict, bases, default_branch.tip)
        if not may_change_rules and default_branch.policy not in (None, target.policy):
            from git_evidence.gate.approvals import find_policy_change  # spares most pushes

            change = find_policy_change(repo, notes, default_branch, target, replaces_tip)
            verdict = verdict._replace(policy_change=change)
    except ShallowHistoryError as error:
        return verdict._replace(undecided=error)
    return verdict


def gather_evidence(repo: Repository, notes: Notes, target: Target, policy: Policy) -> TreeEvidence:
    """Read the records on a tree's subjects and on its commit. `policy` is the one in force."""
    narrowed = narrowed_subjects(repo, policy, target.tree)
    note = notes.on(target.tree, *narrowed.values(), target.commit.id if target.commit else None)
    trust = Trust(policy.gate, signature_lookup(repo, policy, note.records))
    return TreeEvidence(policy, narrowed, note, trust)


class EarlierReceipts:
    """Finds checks' receipts at earlier commits, as those commits defined the checks.

    Only the receipts that count under the verdict's own signers are found.
    """

    def __init__(self, repo: Repository, notes: Notes, verdict: Verdict) -> None:
        self._repo = repo
        self._notes = notes
        self._policy = verdict.policy
        self._verdicts: dict[str, Verdict | None] = {}  # by commit; None for a broken policy

    def at(self, base: Commit, judged: CheckVerdict) -> list[Receipt]:
        if not (earlier := self.verdict_at(base)):
            return []
        return [r for r in earlier.all_receipts_of(judged) if not earlier.trust.objection(r)]

    def waivers_at(self, base: Commit, judged: CheckVerdict) -> list[Waiver]:
        if not (earlier := self.verdict_at(base)):
            return []
        checks = (check for check in earlier.policy.checks if check.name == judged.name)
        records = (record for check in checks for record in earlier.records_of(check))
        return [r for r in records if isinstance(r, Waiver) and not earlier.trust.objection(r)]

    def verdict_at(self, base: Commit) -> Verdict | None:
        if base.id not in self._verdicts:
            self._verdicts[base.id] = self._judge(base)
        return self._verdicts[base.id]

    def _judge(self, base: Commit) -> Verdict | None:
        try:
            target = target_at(self._repo, base)
            target = target._replace(policy=target.policy.with_gate_of(self._policy))
            return judge(self._repo, self._notes, NO_DEFAULT_BRANCH, target, receipts_only=True)
        except PolicyError:
            return None


def _judge_checks(
    repo: Repository, tree: str, evidence: TreeEvidence, needs_witnesses: bool, receipts_only: bool
) -> tuple[list[CheckVerdict], OutOfScope]:
    """Judge each check, and find the records that what their runs read keeps from counting."""
    policy, narrowed, note, trust = evidence
    kind = Receipt if receipts_only else CheckRecord
    if not policy.checks:
        on_tree = note.by_subject.get(tree, ())
        return judge_ad_hoc(trust, [r for r in on_tree if isinstance(r, kind)]), {}
    checks, out_of_scope = [], {}
    for check in policy.checks:
        on_subject = note.by_subject.get(subject := narrowed.get(check.name, tree), ())
        records = records_of(check, subject, on_subject)
        if check.name in narrowed and any(r.json.get("tree", tree) != tree for r in on_subject):
            from git_evidence.gate.reads import reuse_rules  # spares a push of the tested tree

            rules = reuse_rules(repo, check, tree)
            out_of_scope[check.name] = rules.out_of_scope(tree, records, trust)
        left_out = out_of_scope.get(check.name, ())
        counting = [r for r in records if isinstance(r, kind) and r not in left_out]
        checks.append(judge_check(check, trust, counting, needs_witnesses))
    return checks, out_of_scope


def _as_required(checks: Sequence[Check]) -> tuple[Check, ...]:
    return tuple(check if check.required else check._replace(required=True) for check in checks)


def _with_ratchets(
    repo: Repository, notes: Notes, verdict: Verdict, bases: Sequence[Commit], tip: Commit | None
) -> Verdict:
    """Apply each check's ratchet, against every base whose tree differs from the judged one."""
    from git_evidence.model.ratchet import apply_ratchet  # spares most pushes

    def recount(receipt: Receipt) -> ReportCounts | None:
        from git_evidence.gate.recount import recount_tests  # spares a push with enough tests

        return recount_tests(repo, receipt)

    checks, earlier = [], EarlierReceipts(repo, notes, verdict)
    by_names = None
    if tip and bases and any(check.ratchet == BY_NAMES for check in verdict.policy.checks):
        from git_evidence.gate.name_ratchet import NameRatchet  # spares a ratchet by counts

        by_names = NameRatchet(repo, notes, verdict, earlier, bases, tip)
    for check, judged in zip(verdict.policy.checks, verdict.checks, strict=True):
        if check.ratchet:
            untrusted = judged.untrusted
            receipts = [r for r in verdict.receipts_of(judged) if r not in untrusted]
            receipts = counted_passes(check, receipts)
            waivers = [r for r in verdict.records_of(check) if isinstance(r, Waiver)]
            waivers = [waiver for waiver in waivers if waiver not in untrusted]
            if by_names and check.ratchet == BY_NAMES:
                judged = by_names.apply(judged, receipts, waivers)
            else:
                for base in (base for base in bases if base.tree != verdict.tree):
                    at_base = earlier.at(base, judged)
                    judged = apply_ratchet(judged, receipts, waivers, at_base, base.id, recount)
        checks.append(judged)
    if by_names and by_names.waived_notes:  # so that a waiver from there is shown with its signer
        records = [r for note in (verdict.note, *by_names.waived_notes) for r in note.records]
        signature_of = signature_lookup(repo, verdict.policy, records)
        verdict = verdict._replace(trust=verdict.trust._replace(signature_of=signature_of))
    return verdict._replace(checks=checks, compared=by_names.compared if by_names else ())
