"""A receipt as an in-toto statement with the test-result predicate."""

from shlex import join
from typing import Any

from git_evidence.model.records import Record

STATEMENT = "https://in-toto.io/Statement/v1"
TEST_RESULT = "https://in-toto.io/attestation/test-result/v0.1"


def statement(receipt: Record, commit: str | None, is_flaky: bool) -> dict[str, Any]:
    """`commit` is one that has exactly the tested tree, if there is one."""
    digest = {**({"gitCommit": commit} if commit else {}), "gitTree": receipt.tree}
    configuration = {
        "name": receipt.check or join(receipt.strings("command")),
        "digest": {"sha256": receipt.definition},
        "annotations": {"spec": receipt.get("spec"), "receipt": receipt.id},
    }
    failing = receipt.strings("tests", "failing")
    return {
        "_type": STATEMENT,
        "subject": [{"name": commit or receipt.tree, "digest": digest}],
        "predicateType": TEST_RESULT,
        "predicate": {
            "result": "FAILED" if receipt.result != "pass" else "WARNED" if is_flaky else "PASSED",
            "configuration": [configuration],
            **({"failedTests": failing} if failing else {}),
        },
    }
