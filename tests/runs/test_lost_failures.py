"""A failure counts against an earlier pass, and only for the check and tree that it is about."""

import pytest

UNLESS_SWITCHED = 'test ! -e "$SWITCH"'
MANY_FILES = "mkdir -p .c; for n in $(seq 30); do touch .c/$n; done; touch z"


@pytest.mark.parametrize("leave", ["touch .lintcache", "echo $$ > .lintcache", MANY_FILES])
def test_a_failure_counts_although_an_earlier_run_left_files(repo, switch, leave):
    repo.policy(lint=f"{leave}; {UNLESS_SWITCHED}")
    repo.passes()
    switch.touch()
    assert repo.evidence("run").code == 1
    push = repo.push()
    assert push.refused and "what an earlier run left" in push.stderr
    switch.unlink()
    repo.git("clean", "-fdq")
    repo.passes()
    assert repo.push().admitted


def test_a_failure_beside_the_users_own_new_file_does_not_count_for_the_commit(repo):
    repo.policy(lint="touch .lintcache; test ! -e draft.txt")
    repo.passes()
    repo.write("draft.txt", "")
    assert repo.evidence("run").code == 1
    assert repo.push().admitted


@pytest.mark.parametrize("named", [True, False])
def test_a_void_run_that_failed_takes_a_new_pass(repo, switch, named):
    line = f"{UNLESS_SWITCHED} || {{ echo edit >> app.txt; exit 1; }}"
    if named:
        repo.policy({"flaky": "refuse"}, tests=line)
    command = [] if named else ["--", "sh", "-c", line]
    repo.passes(*command)
    switch.touch()
    receipt = repo.receipt("--force", *command)
    assert (receipt["result"], receipt["void_failure"]) == ("void", "exit code 1")
    repo.git("checkout", "app.txt")
    push = repo.push()
    assert push.refused and "needs a new pass" in push.stderr
    switch.unlink()
    repo.passes(*command)
    assert set(repo.states().values()) == {"pass"} and repo.push().admitted


def test_a_void_run_that_did_not_fail_leaves_the_pass(repo, switch):
    repo.policy(tests=f"{UNLESS_SWITCHED} || echo edit >> app.txt")
    repo.passes()
    switch.touch()
    assert repo.receipt("--force")["result"] == "void"
    repo.git("checkout", "app.txt")
    assert repo.push().admitted


@pytest.mark.parametrize(("edited", "result"), [("notes.txt", "pass"), ("app.txt", "void")])
@pytest.mark.parametrize("where", [[], ["--commit", "HEAD"]])
def test_only_an_edit_to_the_inputs_voids_a_run(plain, edited, result, where):
    plain.write("notes.txt", "")
    plain.policy(tests={"run": f"echo edit >> {edited}", "inputs": "app.txt"})
    assert plain.receipt(*where)["result"] == result


def test_another_checks_short_timeout_fails_only_that_check(repo):
    repo.policy(tests="sleep 0.5", quick={"run": "sleep 0.5", "timeout": 0.05, "required": False})
    repo.passes()
    assert repo.receipt("quick")["result"] == "fail"
    assert repo.states() == {"tests": "pass", "quick": "fail"} and repo.push().admitted


def test_another_checks_slow_pass_does_not_count_under_a_short_timeout(repo):
    repo.policy(tests={"run": "sleep 0.2", "timeout": 0.1}, slow={"run": "sleep 0.2"})
    repo.passes("slow")
    assert repo.push().refused
