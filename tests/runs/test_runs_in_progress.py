"""A command waits for another's run of the same check on the same subject."""

import signal

import pytest

WAITING = "waiting for a run in progress"
IN_A_COPY = ["run", "--commit=HEAD"]
PUSH = ["push", "origin", "HEAD"]


@pytest.fixture
def project(repo, held):
    repo.policy(tests=held.command("tests"))
    held.hold("tests")
    return repo


@pytest.fixture
def overlap(held, background):
    """Gives a function that starts a command, and another once the first is running `tests`."""

    def start(repo, first_args, second_args):
        first = background(repo, *first_args)
        held.wait_for(f"tests {(repo.path / 'app.txt').read_text().strip()}")
        second = background(repo, *second_args)
        second.wait_for(WAITING)
        return first, second

    return start


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "commands",
    [(["watch"], PUSH), (["run", "--force"], ["run"]), (IN_A_COPY, IN_A_COPY), (PUSH, ["watch"])],
    ids=lambda commands: " then ".join(map(" ".join, commands)),
)
def test_the_second_command_takes_the_pass_of_the_first(project, held, overlap, commands):
    _, second = overlap(project, *commands)
    held.release("tests")
    if commands[1] == ["watch"]:
        second.wait_for("nothing to run")
    else:
        assert second.finish() == 0
    assert held.started == ["tests one"] and project.states() == {"tests": "pass"}
    assert ("--force" in second.output) == (commands[1][0] == "run")  # push would force the push


@pytest.mark.slow
@pytest.mark.parametrize("command", [["run"], IN_A_COPY, PUSH], ids=" ".join)
def test_it_takes_a_failure_too(project, held, overlap, command):
    project.commit(files={"app.txt": "broken"})
    first, second = overlap(project, IN_A_COPY, command)
    assert f"process {first.process.pid}" in second.output
    held.release("tests")
    assert (first.finish(), second.finish()) == (1, 1)
    assert "tests  fail" in second.output and held.started == ["tests broken"]


@pytest.mark.slow
@pytest.mark.parametrize("isolate", [True, False])
def test_what_the_awaited_check_needs_is_not_run_again(repo, held, overlap, isolate):
    tests = {"run": held.command("tests"), "needs": ["build"], "isolate": isolate}
    repo.policy(build=held.command("build", "true"), tests=tests)
    held.hold("tests")
    _, push = overlap(repo, ["watch"], PUSH)
    held.release("tests")
    assert push.finish() == 0 and held.started == ["build one", "tests one"]


@pytest.mark.slow
def test_after_a_kill_the_waiting_command_runs_the_check(project, held, overlap):
    first, second = overlap(project, ["run"], ["run"])
    first.process.kill()
    held.wait_for("tests one", times=2)
    held.release("tests")
    assert second.finish() == 0
    assert list((project.path / ".git/evidence/locks").iterdir()) == []


@pytest.mark.slow
def test_a_failure_that_was_set_aside_does_not_stand_for_a_run_in_the_worktree(repo, held, overlap):
    repo.write(".gitignore", "installed\n")
    repo.write("installed", "")
    repo.policy(tests=held.command("tests", "test -e installed"))
    held.hold("tests")
    _, push = overlap(repo, ["watch"], PUSH)
    held.release("tests")
    assert push.finish() == 0 and len(held.started) == 2


@pytest.mark.slow
def test_a_pass_in_the_worktree_does_not_stand_for_a_run_in_a_copy(project, held, overlap):
    _, second = overlap(project, ["run"], IN_A_COPY)
    held.release("tests")
    assert second.finish() == 0 and len(held.started) == 2


@pytest.mark.slow
@pytest.mark.parametrize("command", [["run"], IN_A_COPY], ids=" ".join)
def test_ctrl_c_ends_the_wait(project, held, overlap, command):
    _, second = overlap(project, IN_A_COPY, command)
    second.process.send_signal(signal.SIGINT)
    assert second.finish() == 130 and held.started == ["tests one"]


@pytest.mark.slow
def test_a_forced_run_and_one_on_another_subject_do_not_wait(project, held, background):
    background(project, *IN_A_COPY)
    held.wait_for("tests one")
    forced = background(project, *IN_A_COPY, "--force")
    held.wait_for("tests one", times=2)
    project.write("app.txt", "two")
    other = background(project, "run")
    held.wait_for("tests two")
    assert WAITING not in forced.output + other.output


@pytest.mark.slow
def test_a_check_that_runs_another_does_not_wait_for_its_own_command(repo):
    repo.policy(everything="git evidence run lint", lint="true")
    assert WAITING not in repo.passes().output
