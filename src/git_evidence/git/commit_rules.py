"""Writes a commit that meets a remote's rules for committers, signatures and messages.

Git cannot ask a remote for its rules. So the commit copies what it needs from a sample: one of the
project's commits, which has to meet the same rules.
"""

import re
import time

from git_evidence.git.objects import ObjectStore, require_object, write_commit
from git_evidence.git.repository import Repository


def commit_as_user(repo: Repository, tree: str, parents: list[str], sample: str) -> str:
    """Commit with the user's identity and the sample's message, and sign if the user does."""
    header, message = _split_commit(repo.objects, sample)
    has_key = "user.signingkey" in repo.config
    signs = repo.flag("commit.gpgsign", False) or (has_key and b"\ngpgsig" in header)
    options = [*(["-S"] if signs else []), *(word for p in parents for word in ("-p", p))]
    git = repo.git.with_options("-c", "user.useConfigOnly=true")  # a guess would name the host
    return git.text("commit-tree", *options, tree, stdin=message)


def commit_anonymously(objects: ObjectStore, tree: str, parents: list[str], sample: str) -> str:
    """Commit with the sample's title and mail domain, and nothing that tells who made it."""
    header, message = (part.decode(errors="replace") for part in _split_commit(objects, sample))
    domain = re.search(r"(?m)^committer [^<]*<[^>]*@([\w.-]+)>", header)
    title = message.lstrip().partition("\n")[0]
    now = int(time.time())
    return write_commit(objects, tree, parents, title, now, domain[1] if domain else "localhost")


def _split_commit(objects: ObjectStore, commit: str) -> tuple[bytes, bytes]:
    header, _, message = require_object(objects, commit).data.partition(b"\n\n")
    return header, message
