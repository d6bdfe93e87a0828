"""Looks for what silently turns the gate off, or loses evidence."""

from collections.abc import Callable, Iterator

from git_evidence.git.repository import Repository
from git_evidence.model.diagnosis import Area, Finding
from git_evidence.operations.doctor import (
    contents,
    hooks,
    policy,
    publishing,
    settings,
    signing,
    waiting,
)

Probe = Callable[[Repository], Iterator[Finding]]

#: In the order in which to mend them: `sync` comes last, since it would publish what is damaged.
PROBES: dict[str, Probe] = {
    "hook": hooks.examine,
    "settings": settings.own_settings,
    "refspecs": settings.refspecs,
    "policy": policy.examine,
    "signing": signing.examine,
    "filing": waiting.examine,
    "notes": contents.lines,
    "artifacts": contents.artifacts,
    "publishing": publishing.examine,
}
NOT_ON_A_SERVER = ("signing", "publishing")


def examine(repo: Repository) -> Iterator[Area]:
    skipped = NOT_ON_A_SERVER if hooks.is_server(repo) else ()
    return (_look(repo, name, probe) for name, probe in PROBES.items() if name not in skipped)


def _look(repo: Repository, name: str, probe: Probe) -> Area:
    findings: list[Finding] = []
    try:
        findings.extend(probe(repo))
    except Exception as error:  # whatever it is, it must not hide what the others find
        return Area(name, findings, error)
    return Area(name, findings)
