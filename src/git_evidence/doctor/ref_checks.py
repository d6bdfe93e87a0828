"""Our refs that lead nowhere, as a crash can leave them. Readers may take one for no evidence."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shlex import join

from git_evidence.doctor.diagnosis import Problem
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.refs import ARTIFACTS_REF, NOTES_REF, SNAPSHOTS_REF, TRACKING_REFS


def broken_refs(repo: Repository) -> Iterator[Problem]:
    git = Path(repo.common_dir)
    files = (path for path in sorted((git / TRACKING_REFS).glob("*/*")) if not path.suffix)
    for ref in (NOTES_REF, ARTIFACTS_REF, SNAPSHOTS_REF, *(str(f.relative_to(git)) for f in files)):
        kind = "tree" if ref == SNAPSHOTS_REF else "commit"
        target = repo.git.ask("rev-parse", "--verify", "--quiet", ref)
        is_garbled = not target and (git / ref).is_file()
        if not (is_garbled or (target and not _is_a(repo, kind, target))):
            continue
        steps = [["rm", str(git / ref)]] if is_garbled else []  # git will not write over it
        if earlier := next((one for one in _logged(repo, ref) if _is_a(repo, kind, one)), None):
            steps.append(["git", "update-ref", ref, earlier])
            lead_in = "go back to its last good state"
        else:
            steps.append(["git", "update-ref", "-d", ref])
            lead_in = "start it anew; `sync` brings back what was published"
        cause = f"{ref} leads to no {kind}, so nothing in it can be read"
        yield Problem("ref-broken", cause, " && ".join(map(join, steps)), lead_in)


def _is_a(repo: Repository, kind: str, name: str) -> bool:
    with suppress(EvidenceError):
        return bool(repo.can_hold(name) and (one := repo.objects.read(name)) and one.kind == kind)
    return False


def _logged(repo: Repository, ref: str) -> list[str]:
    """Newest first. Git refuses to show the log of a broken ref, where that is a file."""
    log = Path(repo.common_dir, "logs", ref)
    if not log.is_file():
        return (repo.git.ask("rev-list", "--walk-reflogs", f"{ref}@{{1}}", "--") or "").split()
    entries = reversed(log.read_bytes().splitlines())
    return [os.fsdecode(new) for entry in entries for new in entry.split(b" ")[1:2]]
