"""Measures the tool as a user installs it, and prints ratios from this one run.

Usage: python3 tests/benchmark.py [ROUNDS]
"""

import hashlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
POLICY = '[checks.tests]\nrun = ["true"]\n'
WHO = "committer Benchmark <benchmark@example.com> 0 +0000"
RECEIPTS = 50_000
COMMITS = 1000
MESSAGE = "I changed the parser so that it takes empty input.\n\n" * 20 + "All 42 tests pass."


def call(folder, *argv, stdin=b"", expect=0):
    done = subprocess.run(argv, cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == expect, (argv, done.stderr)
    return done.stdout.decode().strip()


def import_commit(repo, ref, files, parent=""):
    changes = "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files)
    stream = f"commit {ref}\n{WHO}\ndata 0\n{parent and f'from {parent}{chr(10)}'}{changes}"
    call(repo, "git", "fast-import", "--quiet", stdin=stream.encode())


def note_path(key):
    return f"{key[:2]}/{key[2:4]}/{key[4:]}"


def make_repository(folder, files, receipts):
    """`main` has a pass and is checked out; `untested` is one commit on; the remote is behind."""
    repo = folder / f"repo-{files}-{receipts}"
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

    receipt = json.loads(call(repo, "git", "notes", "--ref=evidence", "show"))
    keys = (hashlib.sha1(b"%d" % number).hexdigest() for number in range(receipts))
    notes = ((note_path(k), json.dumps(receipt | {"subject": k})) for k in keys)
    import_commit(repo, "refs/notes/evidence", notes, "refs/notes/evidence^0")
    call(repo, "git", "gc", "-q")
    time.sleep(1.1)  # so that no file is as new as the index, which would make git reread it
    call(repo, "git", "status")
    return repo


def hook(repo, branch, expect):
    new, old = call(repo, "git", "rev-parse", branch, "origin/main").split()
    line = f"refs/heads/{branch} {new} refs/heads/main {old}\n".encode()
    argv = (".git/hooks/pre-push", "origin", f"{repo}.git")
    return lambda: call(repo, *argv, stdin=line, expect=expect)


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


def time_the_hook(python, tiny, large, rounds):
    jobs = {"python": python}
    for outcome, branch, code in (("admits", "main", 0), ("refuses", "untested", 1)):
        jobs |= {(outcome, repo): hook(repo, branch, code) for repo in (tiny, large)}
    ms = medians(jobs, rounds)
    print(f"python -c pass: {ms['python']:.1f} ms")
    for outcome in ("admits", "refuses"):
        small, big = ms[outcome, tiny], ms[outcome, large]
        print(
            f"the hook {outcome}: {small / ms['python']:.1f} x python ({small:.0f} ms);"
            f" at 100,000 files and {RECEIPTS:,} receipts, {big / small:.2f} x that"
        )


def time_the_agent_hook(python, repo, files, rounds):
    """Each turn has edited a file and claims a pass, so it is stamped and sent back."""
    turns = itertools.count()

    def send(**event):
        return call(
            repo, "git", "evidence", "agent", "hook", "claude", stdin=json.dumps(event).encode()
        )

    def end_a_turn():
        message = f"Turn {next(turns)}. {MESSAGE}"
        answer = send(
            hook_event_name="Stop", stop_hook_active=False, last_assistant_message=message
        )
        assert "block" in answer

    def edit(name):
        if name == "end":
            (repo / "d0/e0/f0.txt").write_text(f"turn {next(turns)}")

    shell = {"command": "git add -A && git commit -m 'Parse empty input' && ls | head"}
    jobs = {
        "python": python,
        "status": lambda: call(repo, "git", "status"),
        "shell": partial(send, hook_event_name="PreToolUse", tool_name="Bash", tool_input=shell),
        "end": end_a_turn,
    }
    ms = medians(jobs, rounds, edit)
    call(repo, "git", "checkout", ".")
    print(
        f"an agent's hook at {files:,} files: before a command {ms['shell'] / ms['python']:.1f} x"
        f" python ({ms['shell']:.0f} ms); at the end of a turn"
        f" {ms['end'] / (8 * ms['python'] + 2 * ms['status']):.2f} x (8 x python + 2 x git status)"
        f" ({ms['end']:.0f} ms; python {ms['python']:.1f} ms; git status {ms['status']:.0f} ms)"
    )


def guarded(repo, policy, more_files=()):
    """Gives the remote, with the server's hook, and this policy on its main."""
    import_commit(repo, "refs/heads/main", [(".evidence.toml", policy), *more_files], "main^0")
    call(repo, "git", "reset", "-q", "--hard")
    call(repo, "git", "push", "-q", "--no-verify", "origin", "main")
    call(f"{repo}.git", "git", "evidence", "install", "--server")
    return f"{repo}.git"


def server_hook(repo, server):
    """The verdict on moving the server's main to ours, once it has the objects and the notes."""
    call(repo, "git", "push", "-q", "--no-verify", "origin", "main:refs/incoming/main")
    call(repo, "git", "evidence", "sync", "--all")
    old, new = call(repo, "git", "rev-parse", "origin/main", "main").split()
    line = f"{old} {new} refs/heads/main\n".encode()
    return lambda: call(server, "hooks/pre-receive", stdin=line)


def one_signed_tip(folder):
    repo = make_repository(folder, 4, 0)
    call(folder, "ssh-keygen", "-qt", "ed25519", "-N", "", "-f", "key")
    signers = ("signers", f"benchmark@example.com {(folder / 'key.pub').read_text()}")
    server = guarded(repo, f'{POLICY}[gate]\nsigners = "signers"\n', [signers])
    import_commit(repo, "refs/heads/main", [("d0/e0/f0.txt", "changed")], "main^0")
    call(repo, "git", "reset", "-q", "--hard")
    call(
        repo, "git", "-c", f"user.signingKey={folder}/key", "-c", "evidence.sign", "evidence", "run"
    )
    return server_hook(repo, server)


def many_commits(folder):
    """Each has a receipt on itself and on its tree, as publishing leaves them."""
    repo = make_repository(folder, 5, 0)
    receipt = json.loads(call(repo, "git", "notes", "--ref=evidence", "show"))
    server = guarded(repo, f'{POLICY}[gate]\ncommits = "all"\n')
    for number in range(COMMITS):
        import_commit(repo, "refs/heads/main", [("d0/e0/f0.txt", str(number))], "main^0")
    notes = []
    for line in call(repo, "git", "log", "--format=%H %T", "origin/main..").split("\n"):
        commit, tree = line.split()
        own = json.dumps(receipt | {"commit": commit, "tree": tree, "subject": tree})
        notes += [(note_path(key), own) for key in (commit, tree)]
    import_commit(repo, "refs/notes/evidence", notes, "refs/notes/evidence^0")
    log = ("git", "log", "--notes=evidence", "main..refs/incoming/main")
    return server_hook(repo, server), lambda: call(server, *log)


def time_the_server(python, folder, rounds):
    jobs = {"python": python, "signed": one_signed_tip(folder)}
    jobs["all"], jobs["log"] = many_commits(folder)
    ms = medians(jobs, rounds)
    print(
        f"the server, one signed tip: {ms['signed'] / ms['python']:.1f} x python"
        f" ({ms['signed']:.0f} ms; python {ms['python']:.1f} ms)"
    )
    print(
        f"the server, {COMMITS:,} commits: {ms['all'] / (8 * ms['python'] + 10 * ms['log']):.2f}"
        f" x (8 x python + 10 x git log) ({ms['all']:.0f} ms; git log {ms['log']:.0f} ms)"
    )


def time_sharing(folder, rounds):
    """One new receipt at a time goes from a clone to its remote, and on to a second clone."""
    jobs, ways = {}, ("the hook publishes", "sync fetches", "sync publishes")
    for receipts in (50, RECEIPTS):
        repo = make_repository(folder, 6, receipts)
        call(repo, "git", "config", "evidence.publish", "true")
        call(repo, "git", "push", "-q", "origin", "main")
        call(repo, "git", "evidence", "sync", "--all")
        call(folder, "git", "clone", "-q", "--no-local", f"{repo}.git", f"{repo}-second")
        sync = partial(call, f"{repo}-second", "git", "evidence", "sync", "--fetch-only")
        sync()
        steps = (hook(repo, "main", 0), sync, partial(call, repo, "git", "evidence", "sync"))
        jobs |= {(way, receipts, repo): step for way, step in zip(ways, steps, strict=True)}

    def prepare(name):
        way, _, repo = name
        if "publishes" in way:
            call(repo, "git", "evidence", "run", "--force")
        if way == ways[0]:  # so that it has one receipt to fetch, not two
            call(f"{repo}-second", "git", "evidence", "sync", "--fetch-only")

    ms = {name[:2]: median for name, median in medians(jobs, rounds, prepare).items()}
    for *_, repo in jobs:
        notes = ("git", "notes", "--ref=evidence", "show", "main")
        assert call(repo, *notes) == call(f"{repo}.git", *notes)
    for way in ways:
        few, many = ms[way, 50], ms[way, RECEIPTS]
        print(f"{way} one receipt among {RECEIPTS:,}: {many / few:.2f} x among 50 ({few:.0f} ms)")


def time_a_run(python, repo, files, rounds):
    jobs = {
        "python": python,
        "status": lambda: call(repo, "git", "status"),
        "run": lambda: call(repo, "git", "evidence", "run", "--", "true"),
    }
    ms = medians(jobs, rounds)
    budget = 15 * ms["python"] + 3 * ms["status"]
    print(
        f"run -- true at {files:,} files: {ms['run'] / budget:.2f} x (15 x python + 3 x git status)"
        f" ({ms['run']:.0f} ms; git status {ms['status']:.0f} ms)"
    )


def with_history(folder, files, commits, policy=POLICY):
    """Each commit of `start..main` changes one file."""
    repo = make_repository(folder, files, 0)
    import_commit(repo, "refs/heads/main", [(".evidence.toml", policy)], "main^0")
    call(repo, "git", "tag", "start")
    for number in range(commits):
        import_commit(repo, "refs/heads/main", [("d0/e0/f0.txt", str(number))], "main^0")
    call(repo, "git", "reset", "-q", "--hard")
    time.sleep(1.1)
    call(repo, "git", "status")
    return repo


def time_new_commits(folder, rounds):
    """The making of the copy is counted, and so is the check, which prints a new log each time."""
    policy = '[checks.tests]\nrun = ["cat", "d0/e0/f0.txt"]\n'
    repo = with_history(folder, 10_001, 100, policy)
    jobs = {
        "status": lambda: [call(repo, "git", "status") for _ in range(100)],
        "range": lambda: call(repo, "git", "evidence", "run", "--range", "start..main"),
    }

    def forget(name):
        for ref in ("refs/notes/evidence", "refs/evidence/artifacts"):
            call(repo, "git", "update-ref", "-d", ref)

    ms = medians(jobs, rounds, forget)
    print(
        f"a new commit in a range of 100, at 10,000 files: {ms['range'] / ms['status']:.1f} x git"
        f" status ({ms['range'] / 100:.0f} ms; git status {ms['status'] / 100:.0f} ms)"
    )


def time_proven_commits(folder, rounds):
    for files, keys, what in ((7, "", ""), (8, 'inputs = ["d0"]\n', " with inputs")):
        repo = with_history(folder, files, COMMITS, POLICY + keys)
        over = partial(call, repo, "git", "evidence", "run", "--range")
        over("start..main", "-j2")
        call(repo, "git", "gc", "-q")
        jobs = {
            "start-up": partial(over, "main~..main"),
            "range": partial(over, "start..main"),
            "log": partial(call, repo, "git", "log", "--notes=evidence", "start..main"),
        }
        ms = medians(jobs, rounds)
        print(
            f"{COMMITS:,} proven commits{what}: {(ms['range'] - ms['start-up']) / ms['log']:.1f} x"
            f" git log, plus start-up ({ms['range']:.0f} ms; start-up {ms['start-up']:.0f} ms;"
            f" git log {ms['log']:.0f} ms)"
        )


def time_two_at_once(folder, rounds):
    busy = '[checks.tests]\nrun = ["python", "-c", "for _ in range(40_000_000): pass"]\n'
    repo = with_history(folder, 9, 6, busy)
    over = partial(call, repo, "git", "evidence", "run", "--range", "start..main", "--force", "-j")
    ms = medians({count: partial(over, count) for count in "12"}, rounds)
    print(f"-j 2 on six busy checks: {ms['1'] / ms['2']:.2f} x as fast ({ms['2']:.0f} ms)")


def weigh_a_run(repo):
    """In a fresh process, since a child's peak counts the memory of whoever started it."""
    program = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = (
        "git-evidence",
        "run",
        "--",
        "sh",
        "-c",
        "yes 'a line of a log' | head -c 1000000000",
    )
    kilobytes = int(call(repo, sys.executable, "-c", program, *command))
    print(f"a check that prints 1 GB: {kilobytes / 1000:.0f} MB at the peak")


def main(rounds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        call(folder, sys.executable, "-m", "venv", "venv")
        call(folder, "venv/bin/pip", "install", PROJECT)
        os.environ["PATH"] = f"{folder}/venv/bin:{os.environ['PATH']}"
        os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        print(call(folder, "git", "--version"), call(folder, "python", "--version"), sep=", ")

        def python():
            call(folder, "python", "-c", "pass")

        tiny, medium = make_repository(folder, 3, 0), make_repository(folder, 10_000, 0)
        large = make_repository(folder, 100_000, RECEIPTS)
        time_the_hook(python, tiny, large, rounds)
        time_the_server(python, folder, rounds)
        time_sharing(folder, rounds)
        time_a_run(python, medium, 10_000, rounds)
        time_a_run(python, large, 100_000, rounds)
        for repo, files in ((tiny, 3), (medium, 10_000), (large, 100_000)):
            time_the_agent_hook(python, repo, files, rounds)
        time_new_commits(folder, -(-rounds // 8))
        time_proven_commits(folder, rounds)
        time_two_at_once(folder, -(-rounds // 8))
        weigh_a_run(tiny)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
