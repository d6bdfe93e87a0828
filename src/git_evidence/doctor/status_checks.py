"""Finds why commit statuses would not be posted, or were not."""

from collections.abc import Iterator

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, Remark
from git_evidence.forges.address import ForgeAddress, locate_forge
from git_evidence.forges.base import TokenRefused
from git_evidence.forges.client import TryLater
from git_evidence.forges.last_failure import FailureFile
from git_evidence.forges.posting import open_forge
from git_evidence.forges.tokens import MissingToken
from git_evidence.git.remote import default_push_remote, push_urls
from git_evidence.git.repository import Repository
from git_evidence.git.settings import POST_STATUS, forge_kind, forge_url, publishing_enabled
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git, sync_command

TURN_OFF = Hint(git("config", POST_STATUS, "false"), "to post none")


def examine(repo: Repository) -> Iterator[Finding]:
    try:
        forge_kind(repo), forge_url(repo)
    except EvidenceError:
        yield Fine("not looked at, until the settings are valid")
        return
    if not publishing_enabled(repo):
        yield Remark("evidence.publish is false, so only `sync` posts a success")
    name, is_on_a_forge = default_push_remote(repo), False
    for url in push_urls(repo, name) if name else ():
        try:
            if address := locate_forge(repo, url):
                is_on_a_forge = True
                yield _examine_forge(repo, address, Hint(sync_command(name)))
        except EvidenceError as error:
            is_about_token = isinstance(error, MissingToken | TokenRefused)
            kind = "status-token" if is_about_token else "status-forge"
            yield Problem(kind, error.message, error.hint or TURN_OFF, error.hint and TURN_OFF)
    if not is_on_a_forge:
        yield Fine("no forge that a push would go to")


def _examine_forge(repo: Repository, address: ForgeAddress, sync: Hint) -> Finding:
    last = FailureFile(repo, address.web).read()
    if last and last.seconds_left:  # any request now could prolong the limit
        fix = Hint(sync.command, f"in {last.seconds_left:.0f} seconds")
        return Problem("status-unposted", f"a status is not posted yet: {last.cause}", fix)
    try:
        with open_forge(repo, address) as forge:
            forge.check_access()
    except TryLater as error:
        return Problem("status-forge", error.message, Hint(sync.command, "once it is back"))
    if last:
        return Problem("status-unposted", f"a status was not posted: {last.cause}", sync)
    return Fine(f"to {address.web.url}, with the token from {forge.token.source}")
