"""A remote's default branch."""

import subprocess
from typing import NamedTuple

from git_evidence.git.objects import read_commit
from git_evidence.git.repository import Repository

ASK_TIMEOUT = 20  # seconds
USUAL_DEFAULTS = ("refs/heads/main", "refs/heads/master")


class DefaultBranch(NamedTuple):
    ref: str
    tip: str | None  # the newest commit of it that is here


def default_branch(repo: Repository, remote: str, url: str) -> DefaultBranch | None:
    """From the remote-tracking refs, or else from the remote. None if it has none."""
    tracking = f"refs/remotes/{remote}/"
    target = repo.git.ask("symbolic-ref", "--quiet", f"{tracking}HEAD") if remote != url else None
    if target and (known := read_commit(repo.objects, target)):
        return DefaultBranch(f"refs/heads/{target.removeprefix(tracking)}", known.id)

    head, tips = _ask(repo, url)
    # A bare repository's HEAD often names a branch that nobody pushed.
    ref = head or next((name for name in USUAL_DEFAULTS if name in tips), None)
    if ref is None:
        return None
    target = tracking + ref.removeprefix("refs/heads/")
    fetched = read_commit(repo.objects, target) if remote != url else None
    if fetched and head:  # remember the answer as `git remote set-head --auto` would
        repo.git.ask("symbolic-ref", f"{tracking}HEAD", target)
    tip = read_commit(repo.objects, tips["HEAD" if head else ref]) or fetched
    return DefaultBranch(ref, tip.id if tip else None)


def _ask(repo: Repository, url: str) -> tuple[str | None, dict[str, str]]:
    """The branch that the remote's HEAD names, and some of its tips."""
    git = repo.git._replace(env={**repo.git.env, "GIT_TERMINAL_PROMPT": "0"})
    with git.start("ls-remote", "--symref", "--", url, "HEAD", *USUAL_DEFAULTS) as process:
        try:
            answer = process.communicate(timeout=ASK_TIMEOUT)[0].decode(errors="surrogateescape")
        except subprocess.TimeoutExpired:
            process.kill()
            answer = ""
    head, tips = None, {}
    for value, _, name in (line.partition("\t") for line in answer.split("\n")):
        if not value.startswith("ref: "):
            tips[name] = value
        elif name == "HEAD":
            head = value.removeprefix("ref: ")
    return head if "HEAD" in tips else None, tips
