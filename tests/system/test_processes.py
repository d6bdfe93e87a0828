"""Timeouts, signals and streams."""

import hashlib
import os
import signal
import subprocess
import sys

import psutil
import pytest
from harness import WITH_MANY_DESCRIPTORS, seq, wait_for

from git_evidence.model.outcome import ProcessExit
from git_evidence.system.process import OutputSink, ProcessLifetime, run_process

# One child that ignores polite signals, one in a session of its own, and an orphaned daemon.
FAMILY = """
(trap '' INT TERM HUP; exec sleep 300) & echo $! >> "$PIDS.part"
python -c 'import os, time; os.setsid(); time.sleep(300)' & echo $! >> "$PIDS.part"
(python -c 'import os, time; os.setsid(); time.sleep(300)' & echo $! >> "$PIDS.part")
echo $$ >> "$PIDS.part"; echo started; sleep 0.3; mv "$PIDS.part" "$PIDS"
wait
"""


@pytest.fixture
def pids(tmp_path, monkeypatch):
    monkeypatch.setenv("PIDS", str(tmp_path / "pids"))

    def once_started():
        wait_for((tmp_path / "pids").exists)
        return [int(word) for word in (tmp_path / "pids").read_text().split()]

    return once_started


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_a_timeout_is_a_failure_and_ends_the_whole_tree(plain, pids):
    plain.policy(tests={"run": FAMILY, "timeout": 4})
    run = plain.evidence("run")
    assert run.code == 1 and "timed out after 4 s" in run.stderr
    assert wait_for(lambda: all(map(gone, pids())))
    assert plain.states() == {"tests": "fail"}


def test_the_timeout_flag_outranks_the_policy_and_keeps_the_definition(plain):
    plain.policy(tests={"run": "sleep 300", "timeout": 600})
    assert plain.evidence("run", "--timeout", "0.1").code == 1
    assert plain.states() == {"tests": "fail"}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to the tool", "as a terminal does"])
def test_an_interrupt_ends_the_whole_tree_and_is_unfinished(plain, pids, number, send):
    plain.policy(tests=FAMILY, later=["true"])
    with plain.start("run", process_group=0) as tool:
        family = pids()
        send(tool.pid, number)
        assert tool.wait(60) == 128 + number
    assert wait_for(lambda: all(map(gone, family)))
    shown = plain.show()
    assert [check["state"] for check in shown["checks"]] == ["unfinished", "missing"]
    assert plain.evidence("cat", shown["receipts"][0]["id"]).stdout == "started\n"


def test_kill_9_of_the_tool_shows_as_unfinished_and_ends_the_command(repo, pids):
    repo.policy(tests='sleep 0.3; echo $$ > "$PIDS.part"; mv "$PIDS.part" "$PIDS"; exec sleep 300')
    with repo.start("run") as tool:
        (command,) = pids()
        assert repo.states() == {"tests": "missing"}  # a live run is not taken for a dead one
        tool.kill()
    push = repo.push()
    assert push.refused and "unfinished" in push.stderr
    assert [receipt["result"] for receipt in repo.show()["receipts"]] == ["unfinished"]
    assert wait_for(lambda: gone(command))


@pytest.mark.parametrize(("name", "result"), [("SEGV", "fail"), ("KILL", "unfinished")])
def test_a_crash_is_a_failure_and_a_kill_is_not(plain, name, result):
    run = plain.evidence("run", "--json", "--", "sh", "-c", f"ulimit -c 0; kill -{name} $$")
    assert run.code == 128 + signal.Signals[f"SIG{name}"]
    assert run.json["receipts"][0]["result"] == result


@pytest.mark.slow
@pytest.mark.parametrize("lingering", ["sleep 600", "yes"])
def test_a_grandchild_that_holds_the_pipe_does_not_hang_the_run(plain, pids, lingering):
    script = f'{lingering} & echo $! > "$PIDS"'
    with plain.start("run", "--", "sh", "-c", script, stdout=subprocess.DEVNULL) as tool:
        assert tool.wait(60) == 0
    assert wait_for(lambda: gone(*pids()))


def test_output_is_shown_while_the_command_runs(plain, switch):
    script = 'printf early; until test -e "$SWITCH"; do sleep 0.02; done'
    with plain.start("run", "--timeout", "60", "--", "sh", "-c", script) as tool:
        assert tool.stdout.read(5) == b"early"
        switch.touch()
        assert tool.wait() == 0


def test_a_reader_that_goes_away_does_not_end_the_run(plain):
    plain.must("sh", "-c", f"git evidence run -- {seq(200_000)} | head -1")
    (receipt,) = plain.show()["receipts"]
    whole = "".join(f"{number}\n" for number in range(1, 200001)).encode()
    assert (receipt["result"], receipt["stdout_sha256"]) == (
        "pass",
        hashlib.sha256(whole).hexdigest(),
    )


@pytest.mark.slow
def test_a_slow_reader_gets_all_of_the_output(plain):
    counted = plain.must(
        "sh", "-c", "git evidence run -- head -c 120000 /dev/zero | (sleep 3; wc -c)"
    )
    assert int(counted.stdout) == 120000


def test_binary_output_passes_through_unchanged(plain):
    data = bytes(range(256)) * 10
    run = plain.passes("--", sys.executable, "-c", f"import os; os.write(1, {data!r})")
    assert run.bytes == data
    assert plain.evidence("cat", plain.show()["receipts"][0]["id"]).bytes == data


def test_a_check_may_run_the_tool_itself(plain):
    plain.passes("--", "git", "evidence", "run", "--", "true")
    assert len(plain.show()["receipts"]) == 2


@pytest.mark.slow
def test_a_reader_that_never_reads_does_not_defeat_the_timeout(plain):
    with plain.start("run", "--timeout", "0.5", "--", "yes") as tool:
        assert tool.wait(60) == 1
    assert plain.states() == {None: "fail"}


@pytest.mark.slow_variants
@pytest.mark.parametrize("where", [[], ["--commit", "HEAD"]], ids=["worktree", "clean copy"])
def test_the_log_is_whole_with_over_1024_descriptors_open(plain, where):
    run = plain.must(*WITH_MANY_DESCRIPTORS, "git-evidence", "run", *where, "--", "echo", "said")
    (receipt,) = plain.show()["receipts"]
    assert run.stdout == plain.evidence("cat", receipt["id"]).stdout == "said\n"


def run_with_a_broken_sink(script, lifetime=None):
    def feed(chunk):
        raise MemoryError

    sinks = OutputSink(1, feed), OutputSink(2, feed)
    return run_process(["sh", "-c", script], "/", os.environ, sinks, None, False, lifetime)


@pytest.mark.parametrize("script", ["echo said", "echo said >&2", "head -c 3000000 /dev/zero"])
def test_a_command_whose_output_was_lost_does_not_pass(script):
    ending = run_with_a_broken_sink(script)
    assert ending.unfinished == "its output could not be recorded: MemoryError"


def test_nor_does_one_in_a_clean_copy():
    with ProcessLifetime() as lifetime:
        assert lifetime.end(run_with_a_broken_sink("echo said", lifetime)).unfinished
        assert lifetime.end(run_with_a_broken_sink("true", lifetime)) == ProcessExit(0)


def test_a_failure_stands_although_output_was_lost():
    with ProcessLifetime() as lifetime:
        run_with_a_broken_sink("echo said", lifetime)
        assert lifetime.end(ProcessExit(3)) == ProcessExit(3)
