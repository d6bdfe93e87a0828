"""`git evidence watch`."""

import os
import pty
import re
import signal
import time
from pathlib import Path

import psutil
import pytest
from harness import wait_for
from harness.manual import runs

from git_evidence.git.repository import Repository
from git_evidence.watch.backlog import find_backlog
from git_evidence.watch.watch_text import table_lines

IDLE = "nothing to run"


@pytest.fixture
def project(repo, held):
    """The remote's main has the checks `lint` and `tests`."""
    repo.policy(lint=held.command("lint", "true"), tests=held.command("tests"))
    repo.push_ungated()
    return repo


def commit(repo, text):
    return repo.commit(f"Say {text}", {"app.txt": text})[:7]


def results(repo, revision):
    return [(receipt["check"], receipt["result"]) for receipt in repo.show(revision)["receipts"]]


def test_a_commit_gets_its_receipts_in_a_copy_and_the_push_is_admitted(project, held, background):
    watch = background(project, "watch")
    watch.wait_for(IDLE)
    held.hold("tests")
    new = commit(project, "two")
    held.wait_for("tests two")
    project.write("app.txt", "broken, and not committed")
    held.release("tests")
    watch.wait_for(IDLE, after=f"{new} tests  pass")
    assert held.started == ["lint two", "tests two"]
    assert project.push().admitted
    assert watch.stop() == 128 + signal.SIGTERM and "\x1b" not in watch.output


@pytest.mark.slow
def test_tips_go_first_and_only_what_the_gate_will_judge_and_lacks_is_run(repo, held, background):
    gate = {"commits": "all", "skip": ["refs/heads/wip/*"]}
    repo.policy(gate, tests=held.command("tests"), slow={"run": "false", "required": False})
    repo.push_ungated()
    for branch in ("wip/idea", "pushed", "merged", "other", "current"):
        repo.git("switch", "-qc", branch, "main")
        commit(repo, f"below {branch}")
        commit(repo, branch)
    repo.push_ungated("-u", "pushed", "merged")
    repo.push_ungated(":merged")
    repo.passes("--commit", "other~")

    background(repo, "watch").wait_for(IDLE)
    assert held.started[1:] == ["tests current", "tests other", "tests below current"]
    assert repo.push("current", "other").admitted


@pytest.mark.slow
def test_a_branch_that_is_ahead_is_run_although_another_brought_its_tip_to_the_remote(
    project, held, background
):
    commit(project, "two")
    project.push_ungated("main:topic")
    project.git("switch", "-q", "--detach")
    commit(project, "detached")
    background(project, "watch").wait_for(IDLE)
    assert held.started == ["lint detached", "tests detached", "lint two", "tests two"]


@pytest.mark.slow
def test_neither_a_failure_nor_a_check_that_cannot_start_is_run_again(repo, held, background):
    repo.policy(
        build={"run": held.command("build"), "setup": "true"},
        tests={"run": held.command("tests"), "needs": ["build"]},
        absent={"run": "true", "setup": held.command("absent", "false")},
    )
    commit(repo, "broken")
    watch = background(repo, "watch")
    watch.wait_for(IDLE, after="build  fail")
    assert f"{repo.git('rev-parse', 'HEAD')[:7]} tests  not started" in watch.output
    assert "git evidence cat" in watch.output and repo.push().refused
    assert sorted(held.started) == ["absent broken", "build broken"]
    watch.stop()
    background(repo, "watch").wait_for(IDLE)
    assert held.started[2:] == ["absent broken"]


@pytest.mark.slow
def test_a_failure_that_may_be_the_copys_fault_is_set_aside(repo, held, background):
    repo.write(".gitignore", "installed\n")
    repo.write("installed", "")
    repo.policy(tests=held.command("tests", "test -e installed"))
    watch = background(repo, "watch")
    watch.wait_for(IDLE)
    assert "is set aside" in watch.output and "setup = " in watch.output
    assert repo.states() == {"tests": "missing"}
    watch.stop()
    background(repo, "watch").wait_for(IDLE)
    assert held.started == ["tests one"]
    repo.passes()
    assert repo.states() == {"tests": "pass"}


@pytest.mark.slow
def test_an_amend_ends_the_run_and_leaves_no_failure(repo, held, background):
    repo.policy(tests={"run": f"trap 'exit 1' TERM; {held.command('tests')}", "setup": "true"})
    held.hold("tests")
    watch = background(repo, "watch")
    held.wait_for("tests one")
    old = repo.git("rev-parse", "HEAD")
    repo.write("app.txt", "two")
    repo.git("commit", "-qa", "--amend", "--no-edit")
    held.wait_for("tests two")
    held.release("tests")
    watch.wait_for(IDLE)
    assert f"{old[:7]} stopped" in watch.output
    assert results(repo, old) == [("tests", "unfinished")]
    assert repo.push().admitted


@pytest.mark.slow
def test_a_run_outlives_an_amend_that_leaves_its_inputs_alone(repo, held, background):
    repo.write("README", "")
    repo.policy(tests={"run": held.command("tests"), "inputs": ["app.txt"]})
    held.hold("tests")
    watch = background(repo, "watch")
    held.wait_for("tests one")
    repo.git("commit", "-q", "--amend", "-m", "Another message")
    repo.commit(files={"README": "words"})
    repo.git("switch", "-qc", "unreadable")
    repo.commit(files={".evidence.toml": "no policy"})
    watch.wait_for("cannot be run")  # so it has seen all three
    held.release("tests")
    watch.wait_for(IDLE)
    assert held.started == ["tests one"] and repo.push("main").admitted


@pytest.mark.slow
def test_a_new_tip_does_not_wait_for_an_older_commit(repo, held, background):
    repo.policy({"commits": "all"}, tests=held.command("tests"))
    held.hold("tests")
    watch = background(repo, "watch")
    held.wait_for("tests one")
    commit(repo, "two")
    held.wait_for("tests two")
    held.release("tests")
    watch.wait_for(IDLE)
    assert held.started == ["tests one", "tests two", "tests one"] and repo.push().admitted


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_no_process_outlives_the_watch(project, held, background, number):
    commit(project, "two")
    held.hold("lint")
    watch = background(project, "watch")
    held.wait_for("lint two")
    started = psutil.Process(watch.process.pid).children(recursive=True)
    watch.process.send_signal(number)
    assert watch.finish() in (128 + number, -number)
    wait_for(lambda: not any(map(is_alive, started)))
    assert results(project, "HEAD") == [("lint", "unfinished")]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_checks_have_a_low_priority(repo, held, background, tmp_path):
    run = f"echo $$ > '{tmp_path}/pid'; {held.command('tests')}"
    repo.policy(tests={"run": run, "setup": "true"})
    held.hold("tests")
    background(repo, "watch")
    held.wait_for("tests one")
    shell = psutil.Process(int((tmp_path / "pid").read_text()))
    assert shell.nice() == min(os.nice(0) + 10, 19)
    group = Path(f"/proc/{shell.pid}/autogroup")
    if os.access(group, os.W_OK) and group.read_text():
        wait_for(lambda: group.read_text().endswith(f"nice {shell.nice()}\n"))


@pytest.mark.slow
def test_an_idle_watch_uses_next_to_no_cpu(project, background):
    watch = background(project, "watch")
    watch.wait_for(IDLE)
    process = psutil.Process(watch.process.pid)

    def cpu_seconds_in_a_second():
        before = sum(process.cpu_times()[:4])
        time.sleep(1)
        return sum(process.cpu_times()[:4]) - before

    wait_for(lambda: cpu_seconds_in_a_second() < 0.015)
    assert watch.process.poll() is None


@pytest.mark.slow
def test_it_starts_before_the_first_commit_and_ends_when_the_repository_moves(
    each_git, plain, held, background
):
    repo = plain.at("../new")
    reftable = ["--ref-format=reftable"] * (
        "--ref-format" in plain.call("git", "init", "-h").output
    )
    plain.git("init", "-q", *reftable, repo.path)
    watch = background(repo, "watch")
    watch.wait_for(IDLE)
    repo.write("app.txt", "one")
    repo.policy(tests=held.command("tests"))
    watch.wait_for(IDLE, after="tests  pass")
    repo.path.rename(repo.path.with_name("moved"))
    assert watch.finish() == 2 and "was moved or deleted" in watch.output


def screen(output):
    """What a terminal shows after this output, which may move up and erase."""
    lines = []
    for line in re.sub(r"\x1b\[(\?7[hl]|\d*m)|\r", "", output).split("\n")[:-1]:
        if erased := re.match(r"\x1b\[(\d+)A\x1b\[J", line):
            del lines[-int(erased[1]) :]
        lines.append(line[erased.end() :] if erased else line)
    return lines


@pytest.mark.slow
@runs("how-to/watch.md", table="running")
def test_a_terminal_shows_a_live_table_of_commits_by_checks(project, held, table):
    for branch, title in (("timeout", "Add a timeout"), ("parser", "Parse empty input")):
        project.git("switch", "-qc", branch, "main")
        project.commit(title, {"app.txt": branch})
    project.git("switch", "-qc", "odd", "main")
    project.commit("A title \x1b[2J", {".evidence.toml": ""})
    project.git("switch", "-q", "parser")
    held.hold("tests")
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    env = {**os.environ, "TERM": "xterm"}
    output = bytearray()

    def shown(*patterns):
        output.extend(terminal.read() or b"")
        text = "\n".join(screen(output.decode()))
        return all(re.search(pattern, text) for pattern in patterns) and text

    with (
        open(ours, "rb", buffering=0) as terminal,
        open(theirs, "wb") as child_side,
        project.start("watch", stdout=child_side, stderr=child_side, env=env) as watch,
    ):
        try:
            table.shows(wait_for(lambda: shown("lint  pass", "pass +running", "Add a", "A title")))
            held.release("tests")
            text = wait_for(lambda: shown("parser +pass +pass", "timeout +pass +pass", IDLE))
        finally:
            watch.terminate()
    assert text.count("commit   branch") == 1 and "A title \\x1b[2J" in text


@pytest.mark.slow
def test_of_many_checks_only_those_that_do_not_pass_get_a_line(repo, background):
    repo.commit(files={f"p/{number}/x": str(number) for number in range(21)})
    repo.policy(tests={"each": "p/*", "run": "! grep -qx 7 x", "setup": "true"})
    watch = background(repo, "watch")
    watch.wait_for(IDLE, after="21 checks: 21 ran")
    assert "tests:p/7  fail" in watch.output and "tests:p/8" not in watch.output
    with Repository(str(repo.path)) as opened:
        heading, row = table_lines(find_backlog(opened), (), 10, coloured=False)
    assert heading.split() == ["commit", "branch", "tests"] and "1 fail, 20 pass" in row
