"""Histories for the tests of `report`."""

import re
from xml.sax.saxutils import quoteattr

from harness import NOTES, forged

HOSTILE = (
    "EVIL|` <script>x=1</script><img src=x onerror=x=1>\"' [a](b) ![c](d) @example #1 {{7*7}} ```"
)
BREAKOUTS = "\n```\n````\n</pre></details></style>\n::error::EVIL ##[x]\n\x1b[2J\0\r\u202eEVIL\n"
UNSEEN = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def hostile_history(repo):
    """Two commits with HOSTILE wherever a user, a test, a model or a note can write."""
    case = f"<testsuite><testcase name={quoteattr(f'test {HOSTILE}')}>%s</testcase></testsuite>"
    repo.write(".gitignore", "*.xml\n")
    repo.write("log", f"log {HOSTILE}{BREAKOUTS}{'w' * 300}".encode() + b"\xff")
    tests = {"run": "cat log; cp cases.xml junit.xml", "junit": "junit.xml"}
    repo.policy(tests=tests, **{"EVIL|<i>`@example": ["true"]})
    for outcome in ("<failure/>", ""):
        repo.write("cases.xml", case % outcome)
        repo.evidence("run")
    repo.commit(f"\u202e{HOSTILE}{'w' * 100}", {"app.txt": "two\n", "cases.xml": case % "<error/>"})
    receipt = repo.receipt("tests")
    odd = f"\ud800\u2066{HOSTILE}{BREAKOUTS}{'w' * 300}"
    repo.add_note(forged(receipt, host={"name": odd}, command=[odd], reason=odd, started_at=""))
    repo.add_note(forged(receipt, check=odd))
    repo.must("git", "evidence", "waive", "EVIL|<i>`@example", "--reason", f"reason {HOSTILE}")
    repo.stamp(f"reply {HOSTILE}{BREAKOUTS}", "--label", HOSTILE, "--claim", "tests")


def add_history(repo, length, receipt_for=None):
    """Commits, each with a tree of its own and a copy of the receipt that its number is given."""

    def commit(ref, message):
        return f"commit {ref}\ncommitter T <t@example.com> 1 +0000\ndata <<.\n{message}\n.\n"

    def fast_import(stream):
        repo.git("fast-import", "--quiet", stdin="".join(stream).encode())

    fast_import(
        commit("refs/heads/main", f"Change {number} of a long and uneventful history")
        + ("" if number else "from refs/heads/main^0\n")
        + f"M 644 inline app.txt\ndata <<.\n{number}\n.\n"
        for number in range(length)
    )
    if receipt_for:
        trees = repo.git("log", f"-{length}", "--reverse", "--format=%T").split()
        notes = (
            f"M 644 inline {tree[:2]}/{tree[2:]}\ndata <<.\n"
            f"{forged(receipt_for(number), subject=tree, tree=tree)}\n.\n"
            for number, tree in enumerate(trees)
        )
        fast_import([commit(NOTES, "Notes"), f"from {NOTES}^0\n", *notes])
