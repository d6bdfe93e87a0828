"""Records with any JSON in any field, judged and put into words without a repository."""

import json

from git_evidence.bundles import layout as bundle
from git_evidence.bundles import receipt_json as portable
from git_evidence.bundles.exporting import _build_statement
from git_evidence.explain import documents, status_text
from git_evidence.explain.allowed_claims import allowed_claims
from git_evidence.explain.explanation import Explanation
from git_evidence.gate.decision import Verdict
from git_evidence.git.objects import Commit
from git_evidence.ledger import ledger_text as ledger
from git_evidence.ledger.replies import Ledger
from git_evidence.ledger.rows import TreeRuns, claims_in, row_of, unclaimed_rows
from git_evidence.model.note import parse_note, split_lines
from git_evidence.model.paths import escapes_folder
from git_evidence.model.policy import Check, Policy
from git_evidence.model.ratchet import apply_ratchet
from git_evidence.model.trust import TRUST_ANYONE
from git_evidence.model.verdict import judge_ad_hoc, judge_check, records_of
from git_evidence.run.comparison import compare
from git_evidence.system.terminal import escape_controls
from git_evidence.team import sharing
from git_evidence.team.verifying import step_summary

from .tool import project, strict_json

AS_JSON = 0.8


def notes_like(receipt):
    """Each holds a receipt, and a record of another kind or result."""
    own = {key: value for key, value in receipt.items() if key != "id"}
    about = {key: own[key] for key in ("v", "subject", "commit", "check", "definition")}
    about |= {"at": own["started_at"], "author": "t@example.com"}
    claim = {"check": "tests", "claim": "pass", "inferred": True, "topic": "tests", "stated": 1}
    tests = own["tests"] | {"failed": 1, "failing": ["suite.case0"]}
    failure = own | {"result": "fail", "exit_code": 1, "reason": "exit code 1", "tests": tests}
    dirty = {"subject": "a" * 40, "tree": "a" * 40, "dirty": True, "dirty_paths": ["x"]}
    rare = {"editable": ["src"], "aside": False, "timeout": 5, "provenance": {"temperature": 1}}
    notes = [
        [own],
        [own | rare, failure],
        [own | dirty, own | {"check": None}],
        [failure, about | {"kind": "waiver", "reason": "known"}],
        [own, about | {"kind": "reply", "label": "a", "claims": [claim | {"words": "it passes"}]}],
        [own, about | {"kind": "signature", "record": receipt["id"], "signature": "-----"}],
        [about | {"kind": "approval", "from": "a" * 64, "to": "b" * 64, "after": own["commit"]}],
    ]
    return ["\n".join(map(json.dumps, records)).encode() for records in notes]


def target(folder):
    _, receipt = project(folder)
    commit = Commit(receipt["commit"], receipt["tree"], (), "A change")
    spec = {key: tuple(value) for key, value in receipt["spec"].items()}
    named = Policy((Check("tests", **spec),))

    def check(data):
        lines = split_lines(data)
        note = parse_note(lines)
        assert len(note.records) + note.unreadable == len(set(lines))
        for policy in (named, Policy()):
            _judge(commit, policy, note)
        for record in note.receipts:
            assert not any(
                escapes_folder(bundle.artifact_path(record, name)) for name in record.artifacts
            )
            assert bundle.env_text(record, [], "").decode().replace("\n", "").isprintable()
            exported = [portable.from_receipt(record), _build_statement(record, None, False)]
            strict_json(
                bundle.json_bytes([*exported, bundle.provenance_document(record, "", True)])
            )
            assert not any(aspect.differences for aspect in compare(record, record).values())
        shared = sharing.lines_for_commit(commit.id, lines, {commit.tree: []})
        assert {line for own in shared.values() for line in own} <= set(lines)

    return notes_like(receipt), check


def _judge_checks(policy, tree, records):
    own = ((check, records_of(check, tree, records)) for check in policy.checks)
    checks = [judge_check(check, TRUST_ANYONE, selected) for check, selected in own]
    return checks or judge_ad_hoc(TRUST_ANYONE, records)


def _judge(commit, policy, note):
    on_tree = note.by_subject.get(commit.tree, [])
    checks = _judge_checks(policy, commit.tree, on_tree)
    verdict = Verdict(commit, commit.tree, policy, checks, note, TRUST_ANYONE, {}, {})
    here = [record.json for record in note.records if record.subject == commit.tree]
    if verdict.admitted:
        assert any(one["kind"] == "waiver" or one.get("result") == "pass" for one in here)
    backwards = _judge_checks(policy, commit.tree, on_tree[::-1])
    assert verdict.admitted == (not any(check.refuses for check in backwards))
    apply_ratchet(
        checks[0], verdict.receipts_of(checks[0]), [], note.receipts, commit.id, lambda _: None
    )

    explained = Explanation(verdict, {}, [], False)
    claims = [
        allowed_claims(verdict.receipts_of(one), TRUST_ANYONE, lambda _: []) for one in checks
    ]
    replies = [record for record in note.records if record.kind == "reply"]
    runs = TreeRuns(checks, note.receipts, TRUST_ANYONE)
    claimed = [row_of(claim, runs, reply) for reply in replies for claim in claims_in(reply)]
    rows = Ledger(verdict, claimed or unclaimed_rows(replies, note.receipts))
    shown = [
        *status_text.verdict_lines(explained, claims),
        *ledger.lines(rows),
        *ledger.advice(repo=None, ledger=rows, of_worktree=True),
    ]
    assert all(escape_controls("".join(line)).isprintable() for line in shown)
    fence, *body = step_summary([explained]).strip().split("\n")[2:]
    assert sum(fence.removesuffix("text") in line for line in body) == 1
    strict_json(json.dumps([documents.verdict_json(explained), ledger.document(rows)]))
