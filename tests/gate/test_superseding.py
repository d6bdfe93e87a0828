"""A failure is superseded only by a pass in which its failing tests ran and passed."""

import pytest
from harness import PYTEST, forged

TESTS = """import os
def test_steady(): pass
def test_unsteady(): assert not os.environ.get("BREAK")
"""
BROKEN = {"BREAK": "1"}
DESELECT = {"PYTEST_ADDOPTS": "--deselect test_it.py::test_unsteady"}


@pytest.fixture
def project(repo):
    repo.write(".gitignore", "junit.xml\n")
    repo.write("test_it.py", TESTS)
    repo.policy(tests={"run": PYTEST, "junit": "junit.xml"})
    return repo


def test_a_pass_without_the_failed_test_leaves_the_failure_standing(project):
    project.evidence("run", env=BROKEN)
    assert "did not run what failed" in project.passes(env=DESELECT).stderr
    push = project.push()
    assert push.refused and "did not run what failed" in push.stderr, push
    assert "evidence waive" in push.stderr
    project.follow(push)
    assert project.states() == {"tests": "flaky"} and project.push().admitted


@pytest.mark.slow
def test_a_clone_without_the_failures_names_needs_as_many_tests(project):
    project.evidence("run", env=BROKEN)
    project.push_ungated()
    project.sync()
    clone = project.clone()
    clone.sync()
    fewer = clone.passes(env={"PYTEST_ADDOPTS": "-k unsteady"})
    assert "executed 1 test, and the failure" in fewer.stderr and clone.verify() == 1
    clone.passes()
    assert clone.states() == {"tests": "flaky"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        'import os\nassert not os.environ.get("BREAK")\ndef test_loaded(): pass\n',
        "import os, pytest\n@pytest.mark.parametrize('n', [os.urandom(4).hex()])\n"
        'def test_any(n): assert not os.environ.get("BREAK")\n',
    ],
    ids=["a module that did not load", "a generated name"],
)
def test_a_name_that_no_pass_can_have_is_superseded_by_a_whole_run(project, source):
    project.commit(files={"test_it.py": "def test_steady(): pass\n", "test_more.py": source})
    assert project.receipt(env=BROKEN)["result"] == "fail"
    project.passes(env={"PYTEST_ADDOPTS": "--ignore test_more.py"})
    assert project.states() == {"tests": "fail"}
    project.passes()
    assert project.states() == {"tests": "flaky"}


@pytest.mark.slow
def test_a_pass_of_an_earlier_release_still_supersedes_what_it_lists(project):
    failure = project.receipt(env=BROKEN)
    partial = project.receipt(env=DESELECT)
    del partial["unresolved"]
    project.add_note(forged(partial, supersedes=[failure["id"]]))
    assert project.states() == {"tests": "flaky"}
