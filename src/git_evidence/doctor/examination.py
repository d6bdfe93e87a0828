"""Runs the probe of each area."""

from collections.abc import Callable, Iterator

from git_evidence.doctor import (
    content_checks,
    copy_checks,
    filing_checks,
    hook_checks,
    policy_checks,
    publishing_checks,
    setting_checks,
    signing_checks,
)
from git_evidence.doctor.diagnosis import Area, Finding
from git_evidence.git.repository import TRUE_WORDS, Repository
from git_evidence.git.settings import POST_STATUS

Probe = Callable[[Repository], Iterator[Finding]]


def _examine_statuses(repo: Repository) -> Iterator[Finding]:
    from git_evidence.doctor import status_checks  # loads an HTTP library

    return status_checks.examine(repo)


#: By area, in the order in which to apply the fixes. Publishing and statuses come last, because
#: their fix is `sync`, which would publish damaged evidence.
PROBES: dict[str, Probe] = {
    "hook": hook_checks.examine,
    "settings": setting_checks.examine_settings,
    "refspecs": setting_checks.examine_refspecs,
    "policy": policy_checks.examine,
    "signing": signing_checks.examine,
    "filing": filing_checks.examine,
    "notes": content_checks.examine_notes,
    "artifacts": content_checks.examine_artifacts,
    "copies": copy_checks.examine,
    "publishing": publishing_checks.examine,
    "statuses": _examine_statuses,
}
NOT_ON_A_SERVER = ("signing", "publishing", "statuses")


def examine(repo: Repository) -> Iterator[Area]:
    """Yield each area as soon as its probe has finished."""
    skipped = [*NOT_ON_A_SERVER] if hook_checks.is_server(repo) else []
    if repo.config.get(POST_STATUS.lower(), "").lower() not in TRUE_WORDS:
        skipped.append("statuses")
    return (_run_probe(repo, name, probe) for name, probe in PROBES.items() if name not in skipped)


def _run_probe(repo: Repository, name: str, probe: Probe) -> Area:
    findings: list[Finding] = []
    try:
        findings.extend(probe(repo))
    except Exception as error:  # no error may hide what the other probes find
        return Area(name, findings, error)
    return Area(name, findings)
