"""The two hooks, alone."""

from benchmarks.measuring import (
    COMMITS,
    POLICY,
    RECEIPTS,
    add_commits,
    call,
    hook,
    import_commit,
    make_repository,
    medians,
    prove_all,
    python,
    receipt_on,
    shared_repository,
)


def time_the_hook(folder, rounds):
    tiny, large = shared_repository(folder, 100), shared_repository(folder, 100_000, RECEIPTS)
    jobs = {"python": python}
    for outcome, branch, code in (("admits", "main", 0), ("refuses", "untested", 1)):
        jobs |= {(outcome, repo): hook(repo, branch, code) for repo in (tiny, large)}
    ms = medians(jobs, rounds)
    print(f"python -c pass: {ms['python']:.1f} ms")
    for outcome in ("admits", "refuses"):
        small, big = ms[outcome, tiny], ms[outcome, large]
        print(
            f"the hook {outcome}: {small / ms['python']:.1f} x python ({small:.0f} ms);"
            f" at 100,000 files and {RECEIPTS:,} receipts, {big / ms['python']:.1f} x"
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
    repo = make_repository(folder, 5, 0)
    receipt = receipt_on(repo)
    server = guarded(repo, f'{POLICY}[gate]\ncommits = "all"\n')
    add_commits(repo, COMMITS)
    prove_all(repo, receipt, "origin/main..main")
    log = ("git", "log", "--notes=evidence", "main..refs/incoming/main")
    return server_hook(repo, server), lambda: call(server, *log)


def time_the_server(folder, rounds):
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
