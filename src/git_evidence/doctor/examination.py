"""Looks for what silently turns the gate off, or loses evidence."""

from collections.abc import Callable, Iterator

from git_evidence.doctor import (
    content_checks,
    filing_checks,
    hook_checks,
    policy_checks,
    publishing_checks,
    setting_checks,
    signing_checks,
)
from git_evidence.doctor.diagnosis import Area, Finding
from git_evidence.git.repository import Repository

Probe = Callable[[Repository], Iterator[Finding]]

#: In the order in which to mend them: `sync` comes last, since it would publish what is damaged.
PROBES: dict[str, Probe] = {
    "hook": hook_checks.examine,
    "settings": setting_checks.own_settings,
    "refspecs": setting_checks.refspecs,
    "policy": policy_checks.examine,
    "signing": signing_checks.examine,
    "filing": filing_checks.examine,
    "notes": content_checks.lines,
    "artifacts": content_checks.artifacts,
    "publishing": publishing_checks.examine,
}
NOT_ON_A_SERVER = ("signing", "publishing")


def examine(repo: Repository) -> Iterator[Area]:
    skipped = NOT_ON_A_SERVER if hook_checks.is_server(repo) else ()
    return (_look(repo, name, probe) for name, probe in PROBES.items() if name not in skipped)


def _look(repo: Repository, name: str, probe: Probe) -> Area:
    findings: list[Finding] = []
    try:
        findings.extend(probe(repo))
    except Exception as error:  # whatever it is, it must not hide what the others find
        return Area(name, findings, error)
    return Area(name, findings)
