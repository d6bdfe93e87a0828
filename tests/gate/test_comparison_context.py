"""A runner's entry is held to the tests that its file, module or package had."""

import pytest
from harness import COPIES_CASES

GOOD = '<testcase classname="ok" name="good"/>'
GO = '<testsuite name="ex.com/m/b"><testcase name="TestMain"><failure/></testcase></testsuite>'
NODE = '<testcase classname="test" name="/elsewhere/test/b.js"><failure/></testcase>'
PYTHON = '<testcase name="tests.test_b"><error/></testcase>'
MODULE = {"api/go.mod": "module ex.com/m\n", "api/b/b.go": "package b\n"}


def run_with(repo, cases, files=None):
    repo.commit(files={"cases.xml": f"<testsuites>{cases}</testsuites>", **(files or {})})
    repo.evidence("run")


@pytest.mark.slow
def test_an_entry_is_lost_only_if_its_source_has_a_test_that_did_not_run(counted):
    counted.policy(tests=COPIES_CASES)
    run_with(counted, GOOD)
    assert counted.push().admitted
    parent = '<testcase classname="test" name="parent"><failure/></testcase>'
    suite = '<testsuite name="parent"><testcase classname="test" name="child"/></testsuite>'
    helpers = {**MODULE, "test/b.js": 'it("good", f)', "app/tests/test_b.py": "import os\n"}
    run_with(counted, GOOD + GO + NODE + PYTHON + parent, helpers)
    run_with(counted, GOOD + suite)
    assert counted.show()["checks"][0]["weakened"] is None
    tests = {
        "api/b/b_test.go": "func TestNew(t *testing.T) {}\n",
        "test/b.js": 'it("saves", f)',
        "app/tests/test_b.py": "def test_b(): pass\n",
    }
    run_with(counted, GOOD + GO + NODE + PYTHON, tests)
    run_with(counted, GOOD + suite)
    assert set(counted.show()["checks"][0]["weakened"]["vanished"]) == {
        "ex.com/m/b.TestMain",
        "test./elsewhere/test/b.js",
        "tests.test_b",
    }
