"""Whole pushes with default settings, to remotes that are slow to reach or busy."""

import base64
import os
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from servers import Prompts, http_server, protect_key, ssh_server, write_script

from benchmarks.measuring import (
    NUMBERS,
    call,
    import_commit,
    like,
    make_repository,
    medians,
    note_path,
    receipt_on,
)

CONNECT_SECONDS = 0.3
PUSHES = {
    "plain git": ("git", "push", "--no-verify"),
    "git push": ("git", "push"),
    "git evidence push": ("git", "evidence", "push"),
}


def team_remote(folder):
    """Return a bare repository whose main has a policy and its receipt."""
    repo = make_repository(folder, 100, 0)
    call(repo, "git", "config", "--unset", "evidence.publish")
    call(repo, "git", "push", "-q", "origin", "main")
    return repo.with_suffix(".git")


def clone_of(remote):
    clone = remote.parent / f"clone-{next(NUMBERS)}"
    call(remote, "git", "clone", "-q", "--no-local", remote, clone)
    call(clone, "git", "evidence", "install")
    call(clone, "git", "switch", "-qc", clone.name)
    return clone


def commit_and_test(clone):
    ref = f"refs/heads/{clone.name}"
    import_commit(clone, ref, [("d0/e0/f0.txt", str(next(NUMBERS)))], f"{ref}^0")
    call(clone, "git", "reset", "-q", "--hard")
    call(clone, "git", "evidence", "run")


def push(clone, command=PUSHES["git push"], env=()):
    argv, options = [*command, "origin", "HEAD"], {"capture_output": True, "text": True}
    return subprocess.run(argv, cwd=clone, env=os.environ | dict(env), **options)


def push_cleanly(*arguments):
    done = push(*arguments)
    assert done.returncode == 0 and "warning" not in done.stderr, done


@contextmanager
def over_ssh(folder, clone, remote):
    """Make the clone reach the remote through a real sshd, with a key that has a passphrase."""
    (folder := folder / f"ssh-{next(NUMBERS)}").mkdir()
    for name in ("host", "user"):
        call(folder, "ssh-keygen", "-qt", "ed25519", "-N", "", "-f", name)
    with ssh_server(folder, folder / "host", folder / "user") as sshd:
        protect_key(sshd, folder / "user", folder)
        # The tests choose a quick key exchange, and a user has ssh's default.
        sshd.config.write_text(sshd.config.read_text().replace("KexAlg", "# KexAlg"))
        sshd.relay.connect_seconds = CONNECT_SECONDS
        ssh = shlex.join(["ssh", "-F", str(sshd.config)])
        call(clone, "git", "config", "core.sshCommand", ssh)
        call(clone, "git", "remote", "set-url", "origin", f"server:{remote}")
        yield sshd.relay, Prompts(folder)


def time_pushes(folder, rounds):
    """Each push sends a new, tested commit of a topic, just after a teammate has published."""
    remote = team_remote(folder)
    clone, teammate = clone_of(remote), clone_of(remote)

    def prepare(name):
        commit_and_test(teammate)
        push_cleanly(teammate)
        commit_and_test(clone)

    with over_ssh(folder, clone, remote) as (relay, prompts):
        counts = {name: set() for name in PUSHES}

        def counted_push(name):
            opened, asked = relay.opened, prompts.count
            push_cleanly(clone, PUSHES[name], prompts.env)
            counts[name].add((relay.opened - opened, prompts.count - asked))

        ms = medians({name: partial(counted_push, name) for name in PUSHES}, rounds // 2, prepare)
    for name, taken in ms.items():
        connections, asked = max(counts[name])
        print(
            f"{name} over ssh: {taken / ms['plain git']:.2f} x plain git ({taken:.0f} ms);"
            f" connections {connections}, prompts {asked}"
        )
    with http_server(remote) as url:
        call(clone, "git", "remote", "set-url", "origin", url)
        for name, command in PUSHES.items():
            prepare(name)
            asked = prompts.count
            push_cleanly(clone, command, prompts.env)
            print(f"{name} over HTTP with no credential helper: prompts {prompts.count - asked}")


def push_all_at_once(folder, rounds, count=50):
    """Each call to the remote takes 2 s to start, as if no connection could be shared."""
    remote = team_remote(folder)
    call(remote, "git", "evidence", "install", "--server")
    clones = [clone_of(remote) for _ in range(count)]
    for clone in clones:
        commit_and_test(clone)
        for kind in ("upload", "receive"):
            script = f'echo >> {clone}/.git/calls; sleep 2; exec git {kind}-pack "$1"'
            program = write_script(clone / f".git/{kind}", script)
            call(clone, "git", "config", f"remote.origin.{kind}pack", program)
    commands = [PUSHES["git push"], PUSHES["git evidence push"]] * (count // 2)
    start = time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        pushes = list(pool.map(push, clones, commands))
    seconds = time.perf_counter() - start
    waiting = len(call(remote, "git", "for-each-ref", "refs/notes/evidence-inbox").splitlines())
    call(clone_of(remote), "git", "evidence", "sync")
    assert not call(remote, "git", "for-each-ref", "refs/notes/evidence-inbox")
    notes = ("git", "notes", "--ref=evidence", "show")
    kept = sum(
        call(remote, *notes, clone.name) == call(clone, *notes)
        for clone, done in zip(clones, pushes, strict=True)
        if not done.returncode
    )
    print(
        f"{count} clones at once: {sum(bool(done.returncode) for done in pushes)} refused,"
        f" {sum('warning' in done.stderr for done in pushes)} warned, {kept} receipts in the notes"
        f" after the next sync, {waiting} by way of the inbox, at most"
        f" {max(len((clone / '.git/calls').read_text()) for clone in clones)} calls for a push;"
        f" {seconds:.0f} s in all"
    )


def push_from_a_new_clone(folder, rounds, records=100_000):
    """The remote has a year of notes and the server's hook, and sends 100 KB in a second."""
    remote = team_remote(folder)
    receipt = receipt_on(remote)

    def record(key):  # the padding stands for what else differs between real runs
        return like(receipt, subject=key, tree=key, cwd=base64.b64encode(os.urandom(150)).decode())

    keys = (os.urandom(20).hex() for _ in range(records))
    notes = ((note_path(key), record(key)) for key in keys)
    import_commit(remote, "refs/notes/evidence", notes, "refs/notes/evidence^0")
    call(remote, "git", "gc", "-q")
    call(remote, "git", "evidence", "install", "--server")
    megabytes = sum(pack.stat().st_size for pack in remote.glob("objects/pack/*.pack")) / 1e6
    for name in ("git push", "git evidence push"):
        commit_and_test(clone := clone_of(remote))
        with over_ssh(folder, clone, remote) as (relay, prompts):
            relay.bytes_per_second = 100_000
            start = time.perf_counter()
            done = push(clone, PUSHES[name], prompts.env)
        print(
            f"a new clone's first {name}, with {records:,} records ({megabytes:.0f} MB) at 100"
            f" KB/s: {'refused' if done.returncode else 'admitted'} in"
            f" {time.perf_counter() - start:.0f} s; prompts {prompts.count}"
        )
