"""A whole push, gated by git-evidence and by each of three hook managers with a no-op hook."""

import os
import subprocess
from functools import partial

from benchmarks.measuring import call, import_commit, make_repository, medians, python

PEERS = ("prek", "lefthook", "pre-commit")
SETTINGS = {
    "lefthook.yml": "pre-push:\n  commands:\n    no-op:\n      run: 'true'\n",
    ".pre-commit-config.yaml": """repos:
  - repo: local
    hooks:
      - {id: no-op, name: no-op, entry: 'true', language: system, stages: [pre-push],
         always_run: true, pass_filenames: false}
""",
}
INSTALL = {
    "prek": ("prek", "install", "--hook-type", "pre-push"),
    "lefthook": ("lefthook", "install"),
    "pre-commit": ("pre-commit", "install", "--hook-type", "pre-push"),
    "git-evidence": ("git-evidence", "install"),
}
PROOF = {"git-evidence": "admitting", "no hook": "main -> main"}  # that the gate really ran


def time_the_peers(folder, rounds):
    call(folder, "python", "-m", "venv", "peers")
    call(folder, "peers/bin/pip", "install", *PEERS)
    os.environ["PATH"] = f"{folder}/venv/bin:{folder}/peers/bin:{os.environ['PATH']}"
    # Lefthook at its quickest: the binary, without the Python script that PyPI puts before it.
    os.environ["LEFTHOOK_BIN"] = str(next(folder.glob("peers/lib/*/*/lefthook/bin/*/lefthook")))
    os.environ |= {"PREK_HOME": f"{folder}/prek", "PRE_COMMIT_HOME": f"{folder}/pre-commit"}
    frozen = call(folder, "peers/bin/pip", "freeze").split()
    print(*(line for line in frozen if line.split("==")[0].replace("_", "-") in PEERS), sep=", ")
    for files in (100, 10_000, 100_000):
        at_one_size(make_repository(folder, files, 0), files, rounds)


def at_one_size(repo, files, rounds):
    """All push the same commit, which changes one file, from the same clean worktree."""
    for change in (SETTINGS.items(), [("d0/e0/f0.txt", "pushed")]):
        call(repo, "git", "push", "-q", "--no-verify", "origin", "main")
        import_commit(repo, "refs/heads/main", change, "main^0")
    call(repo, "git", "reset", "-q", "--hard")
    call(repo, "git", "evidence", "run")
    call(repo, "git", "evidence", "uninstall")
    slot, hooks = repo / ".git/hooks/pre-push", {}
    for tool, install in INSTALL.items():
        call(repo, *install)
        hooks[tool] = slot.rename(slot.with_name(tool))
    call(repo, "sh", "-c", "sleep 1.1; git status")  # so that no file is as new as the index
    before = call(repo, "git", "rev-parse", "origin/main")

    def rewind(tool):
        call(f"{repo}.git", "git", "update-ref", "refs/heads/main", before)
        call(repo, "git", "update-ref", "refs/remotes/origin/main", before)
        slot.unlink(missing_ok=True)
        if tool in hooks:
            slot.hardlink_to(hooks[tool])

    def push(tool):
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        said = subprocess.run(["git", "push", "origin", "main"], cwd=repo, check=True, **merged)
        assert PROOF.get(tool, "no-op") in said.stdout and "skip" not in said.stdout.lower(), said

    jobs = {tool: partial(push, tool) for tool in ("no hook", *hooks)}
    ms = medians(jobs | {"python": python}, rounds, rewind)
    ours = ms["git-evidence"]
    others = (f"{peer} {ms[peer] / ours:.2f} x ({ms[peer]:.0f} ms)" for peer in PEERS)
    print(
        f"a whole push at {files:,} files takes {ours:.0f} ms; {', '.join(others)};"
        f" with no hook {ms['no hook']:.0f} ms; python {ms['python']:.1f} ms"
    )
