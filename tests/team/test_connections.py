"""All that one command says to a remote goes over one ssh connection, after one password."""

import glob
import os
import signal
import subprocess
from types import SimpleNamespace

import psutil
import pytest
from harness import template, wait_for
from servers import PASSWORD, Prompts, http_server, protect_key, write_script

from git_evidence.git.connections import FOLDER_PREFIX, SSH_URL

COMMANDS = {"git push": ("git", "push"), "evidence push": ("git", "evidence", "push")}


@pytest.fixture
@template
def behind(repo):
    """A tested topic, in a clone whose teammate has just published."""
    repo.policy(tests=["true"])
    repo.must("git", "evidence", "push", "origin", "main")
    other = repo.teammate("other")
    for clone in (other, repo):
        clone.git("switch", "-qc", clone.path.name[:2])
        clone.commit(files={"app.txt": clone.path.name})
        clone.passes()
    assert other.push().admitted
    return repo


@pytest.fixture
def prompts(tmp_path, monkeypatch):
    prompts = Prompts(tmp_path)
    for name, value in prompts.env.items():
        monkeypatch.setenv(name, value)
    return prompts


@pytest.fixture
def ssh(behind, sshd, keys, prompts, tmp_path):
    protect_key(sshd, keys.dev.path, tmp_path)
    behind.git("remote", "set-url", "origin", f"loopback:{behind.remote}")
    return SimpleNamespace(**vars(sshd), prompts=prompts)


def assert_publishes(repo, command="evidence push", **options):
    push = repo.call(*COMMANDS[command], "origin", "HEAD", **options)
    assert push.admitted and "warning" not in push.stderr
    assert repo.server.lines() == repo.lines()


def own_processes(tmp_path):
    """The command lines of the processes that use a folder of sockets for this test."""
    found = (p.info for p in psutil.process_iter(["cmdline", "environ"]))
    return [
        " ".join(info["cmdline"])
        for info in found
        if (info["environ"] or {}).get("HOME") == str(tmp_path / "home")
        and FOLDER_PREFIX in " ".join(info["cmdline"])
    ]


@pytest.mark.parametrize(("command", "count"), [("git push", 2), ("evidence push", 1)])
def test_a_push_over_ssh_shares_its_connection_and_closes_it(behind, ssh, command, count):
    assert_publishes(behind, command)
    assert (ssh.relay.opened, ssh.prompts.count) == (count, count)
    wait_for(lambda: ssh.relay.closed == count)


def test_sync_and_verify_connect_once_each(behind, ssh):
    behind.sync("--all", "--artifacts")
    assert behind.verify("HEAD", "--base", "origin/main", "--fetch") == 0
    assert (ssh.relay.opened, ssh.prompts.count) == (2, 2)


def test_a_treeless_clone_fetches_what_it_lacks_on_the_same_connection(behind, ssh):
    behind.server.git("config", "uploadpack.allowFilter", "true")
    behind.git("clone", "-qn", "--filter=tree:0", f"loopback:{behind.remote}", "../treeless")
    assert behind.at("../treeless").verify("origin/main..origin/ot", "--fetch") == 0
    assert ssh.relay.opened == 2


@pytest.mark.slow_variants
@pytest.mark.parametrize(("command", "count"), [("evidence push", 1), ("git push", 2)])
def test_a_push_over_http_asks_for_its_password_once(behind, prompts, tmp_path, command, count):
    with http_server(behind.remote) as url:
        behind.git("remote", "set-url", "origin", url)
        assert_publishes(behind, command)
    assert prompts.count == count
    wait_for(lambda: not own_processes(tmp_path))


@pytest.mark.slow
def test_the_users_credential_helper_is_asked_first_and_gets_a_new_password(behind, prompts):
    stored = behind.path.parent / "credentials"
    behind.git("config", "credential.helper", f"store --file='{stored}'")
    with http_server(behind.remote) as url:
        behind.git("remote", "set-url", "origin", url)
        assert_publishes(behind)
        behind.sync()
    assert prompts.count == 1 and PASSWORD in stored.read_text()


@pytest.mark.parametrize("way", ["core.sshCommand", "GIT_SSH_COMMAND", "GIT_SSH"])
def test_the_users_ssh_command_is_used_and_shared(behind, ssh, tmp_path, way):
    only_way = ssh.config.rename(tmp_path / "config")
    ssh.config.write_text("ProxyCommand false\n")
    program = write_script(tmp_path / "my tools/connect", f'exec /usr/bin/ssh -F {only_way} "$@"')
    value = str(program) if way == "GIT_SSH" else f"'{program}' -o Compression=no"
    if way == "core.sshCommand":
        behind.git("config", way, value)
    assert_publishes(behind, env={way: value} if way.startswith("GIT_") else {})
    wait_for(lambda: ssh.relay.closed == ssh.relay.opened == 1)


def test_the_users_own_shared_connection_is_used_and_left_open(behind, ssh, tmp_path):
    socket = f"/tmp/evidence-test-{os.urandom(4).hex()}"
    with open(ssh.config, "a") as config:
        config.write(f"ControlPath {socket}\n")
    with subprocess.Popen(["ssh", "-MN", "loopback"]) as master:
        try:
            wait_for(lambda: os.path.exists(socket))
            assert_publishes(behind)
            assert ssh.relay.opened == 1 and master.poll() is None
        finally:
            master.terminate()


@pytest.mark.parametrize(
    "script",
    [
        'exec ssh -v "$@"',
        'case $1 in -*) exit 1 ;; esac; exec ssh "$@"',  # it takes no options
        'case $* in *ControlPath*) exec ssh -o ControlPath=/no/such/%C "$@" ;; esac; ssh "$@"',
        'exec ssh -o ControlMaster=auto -o ControlPath=/tmp/evidence-test-%C "$@"',
    ],
    ids=["verbose", "not OpenSSH", "cannot make the socket", "has its own socket"],
)
def test_an_ssh_command_that_cannot_share_works_as_before(behind, ssh, tmp_path, script):
    behind.git("config", "core.sshCommand", write_script(tmp_path / "connect", script))
    assert_publishes(behind)
    wait_for(lambda: ssh.relay.closed == ssh.relay.opened > 1)


def test_two_aliases_of_one_host_share_no_connection(behind, ssh):
    behind.git("config", "remote.origin.pushurl", f"work:{behind.remote}")
    behind.sync()
    assert ssh.relay.opened == 2


def test_another_repository_keeps_its_ssh_command_in_the_users_hook(behind, ssh, tmp_path):
    other = behind.at("../other")
    other.git("config", "core.sshCommand", f"touch {tmp_path}/used; ssh")
    script = f"#!/bin/sh\ngit -C ../other ls-remote 'loopback:{behind.remote}'\n"
    behind.write(".git/hooks/pre-push.before-evidence", script, executable=True)
    assert_publishes(behind)
    assert (tmp_path / "used").exists() and ssh.relay.opened == 2


def test_a_kill_during_a_check_closes_the_connection(behind, ssh, tmp_path):
    started = tmp_path / "started"
    behind.policy(tests=["true"], slow=f"touch {started}; sleep 60")
    push = behind.start("push", "origin", "HEAD", start_new_session=True)
    wait_for(started.exists)
    folder = next(w for line in own_processes(tmp_path) for w in line.split() if "sockets-" in w)
    assert (ssh.relay.opened, ssh.relay.closed) == (1, 0)
    os.killpg(push.pid, signal.SIGKILL)
    push.communicate()
    wait_for(lambda: ssh.relay.closed == 1 and not own_processes(tmp_path))
    assert not glob.glob(folder)


def test_a_connection_that_the_server_drops_during_a_check_is_opened_again(behind, ssh):
    drop = f"import psutil; [p.kill() for p in psutil.Process({ssh.server.pid}).children(True)]"
    behind.policy(tests=["true"], drops=["python", "-c", drop])
    assert_publishes(behind)
    assert ssh.relay.opened == 2


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("git@example.com:shop.git", "git@example.com"),
        ("ssh://git@example.com:2222/shop.git", "git@example.com"),
        ("ssh://[::1]/shop.git", "[::1]"),
        ("git@[::1]:shop.git", "git@[::1]"),
        *((other, None) for other in ("/srv/a:b", "file:///a", "git://a/b", "ext::ssh a", "a")),
    ],
)
def test_the_urls_that_git_reaches_by_ssh(url, host):
    parts = SSH_URL.match(url)
    assert (parts and (parts["host"] or parts["short_host"])) == host
