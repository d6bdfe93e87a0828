"""Hints for someone whose commit CI or a server refuses, and who may not have git-evidence."""

import json
from contextlib import suppress
from urllib.parse import urlsplit

from git_evidence.explain.check_groups import names_to_run
from git_evidence.gate.decision import Verdict
from git_evidence.git.transport import strip_credentials
from git_evidence.model.hints import (
    YOUR_TEST_COMMAND,
    Hint,
    chain,
    command,
    run_command,
    sign_command,
    sync_command,
)
from git_evidence.model.verdict import CheckState

LACKS_TOOL = "if you do not have git-evidence, install it"


def contributor_hints(verdict: Verdict) -> list[Hint]:
    """Return what to type in one's own clone, for the reader of a CI job that found no run."""
    if not (verdict.commit and (names := checks_without_run(verdict))):
        return []
    run = run_command(
        names_to_run(verdict.policy, names) if any(names) else ["--", YOUR_TEST_COMMAND]
    )
    sign = sign_command() if verdict.policy.gate.signers else None
    where = "in a signer's clone" if sign else "in your own clone"
    advice = f"{where}, check out {verdict.commit.id[:7]} and type this; then restart this job"
    return [install_hint(), Hint(chain(run, sign, sync_command()), advice)]


def checks_without_run(verdict: Verdict) -> list[str | None]:
    """Return the checks that refuse because no run of theirs is known for the tree."""
    return [
        check.name
        for check in verdict.checks
        if check.refuses
        and check.state in (CheckState.MISSING, CheckState.STALE)
        and not check.missing_witnesses
    ]


def install_hint() -> Hint:
    """Return how to install git-evidence, if possible from where this installation came."""
    from importlib import metadata  # not at the top, since it is slow to import

    direct_url = None
    with suppress(metadata.PackageNotFoundError):
        direct_url = metadata.distribution("git-evidence").read_text("direct_url.json")
    if source := shareable_source(direct_url or ""):
        return Hint(command("pipx", "install", source), LACKS_TOOL)
    return Hint(command("pipx", "install", "."), f"{LACKS_TOOL} from a clone of its repository")


def shareable_source(direct_url: str) -> str | None:
    """Return the source for pip that a `direct_url.json` names, unless it is local or private.

    A URL's query may be a token.
    """
    try:
        origin = json.loads(direct_url)
        url = urlsplit(origin["url"])
        if url.scheme not in ("http", "https", "ssh", "git") or url.query:
            return None
        source = strip_credentials(origin["url"])
        if vcs := origin.get("vcs_info"):
            source = f"{vcs['vcs']}+{source}@{vcs['commit_id']}"
        folder = origin.get("subdirectory")
        return f"{source}#subdirectory={folder}" if folder else source
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
