"""Claims are about the policy's checks, and what a reply only quotes claims nothing."""

from git_evidence.ledger.attribution import infer_claims
from git_evidence.ledger.replies import text_of_reply
from git_evidence.model.policy import Check, Policy

POLICY = Policy((Check("unit-tests", "pytest"), Check("lint", "ruff check")))
SEEDS = [
    b"I ran `pytest -q`: 1,042 passed, 2 skipped in 3.1s. All tests pass, and lint is clean.",
    b"## Checks\n- [x] **unit-tests**: 12/12 \xe2\x9c\x85\n- [ ] mypy\n\n| ruff | ok |\n|--|--|\n",
    b"If the build succeeds (e.g. on CI), it isn't green; 'tests pass' ~~no~~ _yet_. Now 3 fail!",
    b"\x1b[32mEverything passes\x1b[0m\r\n> quoted\n\n```\nok\n```\n<!-- x -->\nTo do:\n1. run",
    "Twelve tests passed, 100% of ٣ ² suites; no type errors — İ think.".encode(),
]


def check(data):
    text = text_of_reply(data)
    claims = infer_claims(text, POLICY)
    assert len({(claim.check, claim.topic) for claim in claims}) == len(claims)
    for claim in claims:
        assert claim.check in ("unit-tests", "lint", None) and claim.words
        assert claim.stated is None or claim.stated >= 0
    if "\x1b" not in text:
        assert not infer_claims("".join(f"> {line}\n" for line in text.splitlines()), POLICY)


def target(folder):
    return SEEDS, check
