"""Remakes docs/report.png from a small project whose checks really run.

    .venv/bin/python tests/docs/screenshot.py [FOLDER]

With a folder, the project and its report.html stay there.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from harness import BIN, PROJECT, PYTEST, Repo
from harness.browser import chromium

MONEY = """def cents(text: str) -> int:
    whole, _, part = text.partition(".")
    return int(whole) * 100 + int(part.ljust(2, "0"))
"""
SIGNED = MONEY.replace(
    "    whole,", '    if text[0] == "-":\n        return -cents(text[1:])\n    whole,'
)
TESTS = """import os

import pytest

from money import cents


@pytest.mark.parametrize("number", range({}))
def test_round_trip(number):
    for part in range(20_000):
        assert cents(f"{{number}}.{{part % 100:02}}") == number * 100 + part % 100


def test_rates_are_fetched():
    assert not os.environ.get("SERVICE_IS_DOWN")
"""
REFUND = 'from money import cents\n\n\ndef test_refund():\n    assert cents("-1.50") == -150\n'
REPLY = "Refunds are now read as negative amounts, with a test for them.\n\nAll tests pass.\n"


def project(folder):
    repo = Repo.create(folder / "invoices")
    repo.git("config", "evidence.identity", "hidden")
    repo.write(".gitignore", "junit.xml\n.*_cache/\n")
    repo.write("money.py", MONEY)
    repo.write("test_money.py", TESTS.format(12))
    tests = {"run": PYTEST, "junit": "junit.xml"}
    repo.policy(tests=tests, lint=["ruff", "check", "--select=F"], types=["mypy", "money.py"])
    repo.git("commit", "--amend", "-qm", "Read amounts as whole cents")
    repo.passes()

    def change(title, cases=None, files=()):
        repo.commit(title, dict(files) | ({"test_money.py": TESTS.format(cases)} if cases else {}))

    change("Accept amounts without decimals", 20)
    repo.passes()
    change("Fetch exchange rates once a day", 26)
    repo.evidence("run", env={"SERVICE_IS_DOWN": "1"})
    repo.passes()
    change("Cover large invoices", 41)
    repo.passes()
    change("Import the old ledger format", 44, {"legacy.py": "import csv\n"})
    repo.evidence("run")
    repo.evidence("waive", "lint", "--reason", "legacy.py is vendored, and goes next week")
    change("Drop the old ledger format", 44, {"legacy.py": ""})
    repo.passes()
    change("Explain rounding in the README", files={"README.md": "Amounts are never rounded.\n"})
    repo.passes("lint")
    change("Read refunds", 52, {"test_refunds.py": REFUND})
    repo.stamp(REPLY, "--label", "refunds, first try")
    repo.evidence("run")
    change("Keep the sign of a refund's cents", 58, {"money.py": SIGNED})
    repo.stamp("The sign was lost on the cents. All 60 tests pass.\n", "--label", "refunds, again")
    repo.passes()
    return repo


def main(folder):
    who = {"NAME": "Developer", "EMAIL": "dev@example.com"}
    os.environ |= {f"GIT_{r}_{key}": v for r in ("AUTHOR", "COMMITTER") for key, v in who.items()}
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "PATH": f"{BIN}:{os.environ['PATH']}"}
    project(folder).must("git", "evidence", "report", "-o", page := folder / "report.html")
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 960, "height": 2000})
        tab.goto(page.as_uri())
        box = tab.locator("#trends").bounding_box()
        clip = {"x": 0, "y": 0, "width": 960, "height": box["y"] + box["height"] + 24}
        tab.screenshot(path=PROJECT / "docs/report.png", clip=clip)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary).resolve())
