"""Sample checks, reports, patches and records."""

import json

# Passes while the file named by $SWITCH is absent. That file is outside the tree.
SWITCHED = ["sh", "-c", 'test ! -e "$SWITCH"']
COPIES_CASES = {"run": ["cp", "cases.xml", "junit.xml"], "junit": "junit.xml"}
PYTEST = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "python", "-Bm", "pytest", "-q"]
PYTEST += ["-p", "no:cacheprovider", "--junitxml=junit.xml"]
# Runs the command that follows it with all the descriptors in use that `select` can watch.
WITH_MANY_DESCRIPTORS = [
    *("python", "-c"),
    """import os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
for number in range(3, 1100):
    os.dup2(0, number)
os.execvp(sys.argv[1], sys.argv[1:])""",
]
CALC = "def add(a, b):\n    return a - b\n"


def report(*cases):
    """A JUnit report. Each case is "" for a pass, or its child: skipped, failure or error."""
    body = "".join(
        f'<testcase classname="suite" name="case{number}">{f"<{case}/>" if case else ""}</testcase>'
        for number, case in enumerate(cases)
    )
    return f'<?xml version="1.0"?><testsuites><testsuite name="s">{body}</testsuite></testsuites>'


def seq(last):
    """A shell command that prints the numbers from 1 to `last`. POSIX has no `seq`."""
    return f"awk 'BEGIN {{ while (n++ < {last}) print n }}'"


def asserting(**tests):
    """A pytest file about CALC."""
    body = "".join(f"\ndef {name}():\n    assert {claim}\n" for name, claim in tests.items())
    return f"from calc import *\n{body}"


def edit(path, old, new, prefixes=("a/", "b/")):
    """A patch that replaces a file's only line. With no `old` it creates the file."""
    source = "/dev/null" if old is None else prefixes[0] + path
    hunk = "@@ -0,0 +1 @@\n" if old is None else f"@@ -1 +1 @@\n-{old}\n"
    return f"--- {source}\n+++ {prefixes[1]}{path}\n{hunk}+{new}\n"


def writes(path, text):
    """A command that writes a file."""
    return ["sh", "-c", 'mkdir -p "$(dirname "$1")" && printf %s "$2" > "$1"', "-", path, text]


def forged(receipt, **changes):
    """A line that anyone could have written: this receipt, with other fields."""
    return json.dumps({key: value for key, value in (receipt | changes).items() if key != "id"})
