"""Looks for what silently turns the gate off, or loses evidence."""

from collections.abc import Callable, Iterator

from git_evidence.doctor import content_checks as contents
from git_evidence.doctor import filing_checks as waiting
from git_evidence.doctor import hook_checks as hooks
from git_evidence.doctor import policy_checks as policy
from git_evidence.doctor import publishing_checks as publishing
from git_evidence.doctor import setting_checks as settings
from git_evidence.doctor import signing_checks as signing
from git_evidence.doctor.diagnosis import Area, Finding
from git_evidence.git.repository import Repository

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
