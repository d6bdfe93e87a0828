"""Records with any JSON in any field, judged and put into words without a repository."""

import json

from git_evidence.formats import bundle, in_toto, portable
from git_evidence.model.claims import claims_of
from git_evidence.model.comparison import compare
from git_evidence.model.ledger import rows_of
from git_evidence.model.record import parse_note, split_lines
from git_evidence.operations.explain import Explained
from git_evidence.operations.gate import Verdict
from git_evidence.operations.ledger import Ledger
from git_evidence.render import documents, ledger, markdown
from git_evidence.render import verdict as render
from git_evidence.render.terminal import plain

from git_evidence.git.objects import Commit
from git_evidence.model import sharing
from git_evidence.model.paths import escapes
from git_evidence.model.policy import Check, Policy
from git_evidence.model.ratchet import hold
from git_evidence.model.trust import ANYONE
from git_evidence.model.verdict import judge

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
            assert not any(escapes(bundle.place_of(record, name)) for name in record.artifacts)
            assert bundle.env_text(record, [], "").decode().replace("\n", "").isprintable()
            exported = [portable.portable(record), in_toto.statement(record, None, False)]
            strict_json(bundle.as_json([*exported, bundle.provenance(record, "", True)]))
            assert not any(aspect.differences for aspect in compare(record, record).values())
        shared = sharing.of_commit(commit.id, lines, {commit.tree: []})
        assert {line for own in shared.values() for line in own} <= set(lines)

    return notes_like(receipt), check


def _judge(commit, policy, note):
    checks = judge(policy, commit.tree, note.records)
    verdict = Verdict(commit, commit.tree, policy, checks, note, ANYONE)
    here = [record.fields for record in note.records if record.subject == commit.tree]
    if verdict.admitted:
        assert any(one["kind"] == "waiver" or one.get("result") == "pass" for one in here)
    backwards = judge(policy, commit.tree, reversed(note.records))
    assert verdict.admitted == (not any(check.refuses for check in backwards))
    hold(checks[0], verdict.receipts_of(checks[0]), note.receipts, commit.id)

    explained = Explained(verdict, {}, [], False)
    claims = [claims_of(verdict.receipts_of(one), ANYONE, lambda _: []) for one in checks]
    replies = [record for record in note.records if record.kind == "reply"]
    rows = Ledger(verdict, rows_of(replies, checks, note.receipts), None)
    shown = [*render.full(explained, claims), *ledger.lines(rows), *ledger.advice(rows, True)]
    assert all(plain("".join(line)).isprintable() for line in shown)
    fence, *body = markdown.summary([explained]).strip().split("\n")[2:]
    assert sum(fence.removesuffix("text") in line for line in body) == 1
    strict_json(json.dumps([documents.verdict(explained), ledger.document(rows)]))
