"""How git is started."""

import os
import signal

import pytest

from git_evidence.git.repository import Repository
from git_evidence.system.child import ChildProcess


def sh(script):
    return ChildProcess(["sh", "-c", script], os.environ)


def test_large_input_and_both_outputs_flow_at_once():
    data = os.urandom(3 << 20)
    with sh("tee /dev/stderr; exit 3") as child:
        assert child.communicate(data) == (data, data)
    assert child.wait() == 3


def test_input_that_is_never_read_is_no_error():
    with sh("echo done") as child:
        assert child.communicate(bytes(1 << 20)) == (b"done\n", b"")
        assert child.wait() == 0


def test_a_process_that_overruns_is_ended():
    with sh("exec sleep 600") as child, pytest.raises(TimeoutError):
        child.communicate(timeout=0.05)
    assert child.wait() == -signal.SIGTERM


def test_no_pipe_of_one_child_leaks_into_the_next():
    with sh("cat") as first, sh("cat") as second:
        assert first.communicate(b"one") == (b"one", b"")  # it sees the end of its input
        assert second.communicate(b"two") == (b"two", b"")


def test_the_hook_works_with_its_output_closed(repo):
    repo.passes("--", "true")
    line = f"HEAD {repo.git('rev-parse', 'HEAD')} refs/heads/main {'0' * 40}\n"
    script = '.git/hooks/pre-push origin "$0" >&-'
    result = repo.call("sh", "-c", script, repo.remote, stdin=line.encode())
    assert result.admitted and "admitting" in result.stderr


def test_an_interrupt_does_not_wait_for_git():
    with pytest.raises(KeyboardInterrupt), sh("exec sleep 600") as child:
        raise KeyboardInterrupt
    assert child.wait() == -signal.SIGTERM


def test_a_failure_is_seen_although_our_caller_ignores_its_children(plain):
    deaf = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    with plain.start("run", "--", "sh", "-c", "exit 3", **deaf) as run:
        run.communicate()
    assert run.returncode == 3 and plain.states() == {None: "fail"}


def test_many_damaged_objects_do_not_stall_the_reader(plain):
    names = [f"00{number:038x}" for number in range(1, 2000)]
    for name in names:
        plain.write(f".git/objects/00/{name[2:]}", "")
    with Repository(str(plain.path)) as repo:
        repo.objects.read_ahead(names)
        assert not any(map(repo.objects.read, names)) and repo.head()


def test_only_what_a_gc_can_cause_is_blamed_on_one(plain):
    plain.policy(tests="true")
    plain.write(".git/gc.pid", "1 elsewhere")
    assert "git gc" not in plain.evidence("run", "missing").stderr
