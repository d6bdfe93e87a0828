"""Repositories to measure in, and the clock."""

import functools
import hashlib
import itertools
import json
import os
import statistics
import subprocess
import time

POLICY = '[checks.tests]\nrun = ["true"]\n'
WHO = "committer Benchmark <benchmark@example.com> 0 +0000"
RECEIPTS = 50_000
COMMITS = 1000
NUMBERS = itertools.count()


def call(folder, *argv, stdin=b"", expect=0):
    done = subprocess.run(argv, cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == expect, (argv, done.stderr)
    return done.stdout.decode().strip()


def import_commit(repo, ref, files, parent=""):
    import_commits(repo, ref, [files], parent)


def import_commits(repo, ref, commits, parent):
    stream = []
    for files in commits:
        stream.append(f"commit {ref}\n{WHO}\ndata 9\nA change\n")
        stream += [f"from {parent}\n"] if parent and len(stream) == 1 else []
        stream += (f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files)
    call(repo, "git", "fast-import", "--quiet", stdin="".join(stream).encode())


def note_path(key):
    return f"{key[:2]}/{key[2:4]}/{key[4:]}"


@functools.cache
def shared_repository(folder, files, receipts=0):
    """For those who leave it as they found it."""
    return make_repository(folder, files, receipts)


def make_repository(folder, files, receipts):
    """`main` has a pass and is checked out; `untested` is one commit on; the remote is behind."""
    repo = folder / f"repo-{next(NUMBERS)}"
    call(folder, "git", "init", "-qb", "main", repo)
    call(folder, "git", "init", "-qb", "main", "--bare", f"{repo}.git")
    call(repo, "git", "remote", "add", "origin", f"{repo}.git")
    paths = (f"d{n // 2500}/e{n // 50 % 50}/f{n}.txt" for n in range(files))
    import_commit(repo, "refs/heads/main", ((path, path) for path in paths))
    call(repo, "git", "push", "-q", "origin", "main")
    call(repo, "git", "remote", "set-head", "origin", "main")
    import_commit(repo, "refs/heads/main", [(".evidence.toml", POLICY)], "main^0")
    import_commit(repo, "refs/heads/untested", [("d0/e0/f0.txt", "changed")], "main^0")
    call(repo, "git", "reset", "-q", "--hard")
    call(repo, "git", "config", "evidence.publish", "false")
    call(repo, "git", "evidence", "install")
    call(repo, "git", "evidence", "run")

    receipt = receipt_on(repo)
    keys = (hashlib.sha1(b"%d" % number).hexdigest() for number in range(receipts))
    notes = ((note_path(k), like(receipt, subject=k, tree=k)) for k in keys)
    import_commit(repo, "refs/notes/evidence", notes, "refs/notes/evidence^0")
    # The list of what was made here is as long as if they all had been.
    made = (repo / ".git/evidence/recent").read_text()
    (repo / ".git/evidence/recent").write_text(f"{'0' * 64} {'0' * 40}\n" * receipts + made)
    call(repo, "git", "gc", "-q")
    time.sleep(1.1)  # so that no file is as new as the index, which would make git reread it
    call(repo, "git", "status")
    return repo


def add_commits(repo, number):
    changes = ([("d0/e0/f0.txt", str(one))] for one in range(number))
    import_commits(repo, "refs/heads/main", changes, "main^0")


def like(receipt, **fields):
    """Another run of the same check, with its own values wherever two real runs differ."""
    logs = [one | {"sha256": os.urandom(32).hex()} for one in receipt["artifacts"][:1]]
    at = time.gmtime(1.8e9 + 1000 * next(NUMBERS))
    own = {
        "nonce": os.urandom(8).hex(),
        "seconds": int.from_bytes(os.urandom(2)) / 1000,
        "stdout_sha256": logs[0]["sha256"],
        "artifacts": logs + receipt["artifacts"][1:],
        **dict.fromkeys(("started_at", "finished_at"), time.strftime("%Y-%m-%dT%H:%M:%SZ", at)),
    }
    return json.dumps(receipt | own | fields, separators=(",", ":"))


def prove_all(repo, receipt, commits):
    """Each commit of the range gets one on itself and on its tree, as publishing leaves them."""
    notes = []
    for line in call(repo, "git", "log", "--format=%H %T", commits).split("\n"):
        commit, tree = line.split()
        own = like(receipt, commit=commit, tree=tree, subject=tree)
        notes += [(note_path(key), own) for key in (commit, tree)]
    import_commit(repo, "refs/notes/evidence", notes, "refs/notes/evidence^0")


def receipt_on(repo, commit="main"):
    return json.loads(call(repo, "git", "notes", "--ref=evidence", "show", commit).split("\n")[0])


def with_history(folder, files, commits, policy=POLICY):
    """Each commit of `start..main` changes one file."""
    repo = make_repository(folder, files, 0)
    import_commit(repo, "refs/heads/main", [(".evidence.toml", policy)], "main^0")
    call(repo, "git", "tag", "start")
    add_commits(repo, commits)
    call(repo, "git", "reset", "-q", "--hard")
    time.sleep(1.1)
    call(repo, "git", "status")
    return repo


def hook(repo, branch, expect):
    new, old = call(repo, "git", "rev-parse", branch, "origin/main").split()
    line = f"refs/heads/{branch} {new} refs/heads/main {old}\n".encode()
    argv = (".git/hooks/pre-push", "origin", f"{repo}.git")
    return lambda: call(repo, *argv, stdin=line, expect=expect)


def checks_run(repo):
    """Run the policy's checks, which must pass, and return how many were not reused."""
    checks = json.loads(call(repo, "git", "evidence", "run", "--json"))["checks"]
    return sum(not check["skipped"] for check in checks)


def medians(jobs, rounds, prepare=lambda name: None):
    """Milliseconds. The jobs take turns, so that a busy moment slows them all alike."""
    times = {name: [] for name in jobs}
    for _ in range(1 + rounds):
        for name, job in jobs.items():
            prepare(name)
            start = time.perf_counter()
            job()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def python():
    call(None, "python", "-c", "pass")
