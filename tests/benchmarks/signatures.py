"""Many signed commits under `commits = "all"`, in CPU time, which includes child processes."""

import hashlib
import itertools
import json
import resource
import shutil
import statistics
from functools import partial

from benchmarks.hooks import guarded, server_hook
from benchmarks.measuring import (
    add_commits,
    call,
    hook,
    import_commit,
    like,
    make_repository,
    note_path,
)

NOTES = "refs/notes/evidence"
COMMITS, CHECKS = 200, 4
FLAKY_EVERY = 50  # commits
KEY_TYPES = ("ed25519", "ed25519", "ed25519", "ecdsa", "rsa")  # one for each signer
POLICY = "".join(f'[checks.c{n}]\nrun = ["true", "{n}"]\n' for n in range(CHECKS))
POLICY += '[gate]\nsigners = "signers"\ncommits = "all"\n'
VERIFY_EACH = """for file in */*.record; do
    ssh-keygen -Y verify -n git-evidence -f signers -I "${file%/*}" -s "$file.sig" <"$file" || exit
done"""


def time_signed_commits(folder, rounds):
    repo, team = make_repository(folder, 5, 0), folder / "signers"
    signers = make_keys(team)
    server = guarded(repo, POLICY, [("signers", (team / "signers").read_text())])
    receipts = json.loads(call(repo, "git", "evidence", "run", "--json"))["receipts"]
    add_commits(repo, COMMITS)
    call(repo, "git", "reset", "-q", "--hard")
    count = prove_and_sign(repo, receipts, signers)
    evidence = partial(call, repo, "git", "evidence")
    assert evidence("log", "origin/main..main").count(" pass") == count - 2 * COMMITS // FLAKY_EVERY
    assert evidence("log", "--flaky").startswith(f"{COMMITS // FLAKY_EVERY} trees")

    baseline = partial(call, team, "sh", "-c", VERIFY_EACH)
    own_program = f"gpg.ssh.program={shutil.which('ssh-keygen')}"
    verify = ("evidence", "verify", "--base", "origin/main")
    jobs = {
        "the pre-push hook": hook(repo, "main", 0),
        "the server's hook": server_hook(repo, server),
        "verify": partial(call, repo, "git", *verify),
        "log": partial(evidence, "log"),
        "log --flaky": partial(evidence, "log", "--flaky"),
        "verify, with gpg.ssh.program set": partial(call, repo, "git", "-c", own_program, *verify),
    }
    taken = [
        [cpu_seconds(job) for job in (baseline, *jobs.values())] for _ in range(min(rounds, 3))
    ]
    each, *medians = map(statistics.median, zip(*taken, strict=True))
    print(f"ssh-keygen, once for each of {count} signatures: {each:.2f} CPU-seconds")
    for name, seconds in zip(jobs, medians, strict=True):
        print(
            f"{COMMITS} signed commits with {CHECKS} checks, {name}:"
            f" {seconds / each:.2f} x ssh-keygen ({seconds:.2f} CPU-seconds)"
        )


def make_keys(team):
    """Return a folder for each signer, named after them, that holds their key."""
    signers, lines = [team / f"signer-{n}" for n in range(len(KEY_TYPES))], []
    for signer, key_type in zip(signers, KEY_TYPES, strict=True):
        signer.mkdir(parents=True)
        call(signer, "ssh-keygen", "-qt", key_type, "-N", "", "-f", "key")
        lines.append(f"{signer.name} {(signer / 'key.pub').read_text()}")
    (team / "signers").write_text("".join(lines))
    return signers


def prove_and_sign(repo, receipts, signers):
    """File signed runs on each new commit, by the signers in turn, and return how many."""
    commits = call(repo, "git", "log", "--format=%H %T", "origin/main..main").split("\n")
    files = {}
    for number, (ids, signer) in enumerate(zip(map(str.split, commits), itertools.cycle(signers))):
        for line in runs_on(*ids, receipts, is_flaky=number % FLAKY_EVERY == 0):
            (file := signer / f"{record_id(line)}.record").write_text(line)
            files[file] = ids
    for signer in signers:
        own = (file for file in files if file.parent == signer)
        call(signer, "ssh-keygen", "-Y", "sign", "-n", "git-evidence", "-f", "key", *own)
    notes = {}
    for file, (commit, tree) in files.items():
        signature = {"v": 1, "kind": "signature", "record": file.stem, "subject": tree}
        signature["signature"] = file.with_suffix(".record.sig").read_text()
        for path in map(note_path, (commit, tree)):
            notes[path] = f"{notes.get(path, '')}{file.read_text()}\n{json.dumps(signature)}\n"
    import_commit(repo, NOTES, notes.items(), f"{NOTES}^0")
    return len(files)


def runs_on(commit, tree, receipts, is_flaky):
    """Yield a pass of each check. If `is_flaky`, the first check has failed before its pass."""
    run = partial(like, commit=commit, tree=tree, subject=tree)
    failures = [run(receipts[0], result="fail", exit_code=1)] if is_flaky else []
    yield from failures
    yield run(receipts[0], supersedes=list(map(record_id, failures)))
    yield from map(run, receipts[1:])


def record_id(line):
    return hashlib.sha256(line.encode()).hexdigest()


def cpu_seconds(job):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    job()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
