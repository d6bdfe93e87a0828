"""Brings the statuses on a forge in line with the verdicts, and retries while it is busy."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

from git_evidence.forges.address import ForgeAddress, locate_forge
from git_evidence.forges.base import Forge, TokenRefused
from git_evidence.forges.client import HttpClient, TryLater
from git_evidence.forges.gitea import Gitea
from git_evidence.forges.github import GitHub
from git_evidence.forges.gitlab import GitLab
from git_evidence.forges.last_failure import FailureFile
from git_evidence.forges.statuses import still_needed, unknown_failure
from git_evidence.forges.tips import Tip, TipStatuses
from git_evidence.forges.tokens import find_token, login_hint
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, sync_command
from git_evidence.system.terminal import describe_error

FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}
RETRY_WAITS = (1, 2, 4, 8, 16, 32, 64, 128)  # seconds, or longer if the forge asks

StatusSource = Callable[[Tip], TipStatuses]


class PostingResult(NamedTuple):
    posted: int = 0  # the number of statuses
    absent: Sequence[Tip] = ()  # the tips that the forge does not have
    error: Exception | None = None


@contextmanager
def open_forge(repo: Repository, address: ForgeAddress) -> Iterator[Forge]:
    token, hint = find_token(repo, address), login_hint(address, repo.outside_env)
    with closing(HttpClient(repo, address.web)) as client:
        yield FORGES[address.kind](client, address.web, token, hint)


class Posting:
    """Posts once to the forge behind a remote's URL, and waits `patience` seconds to retry.

    With `covers_all`, as in `sync`, an earlier failure is forgotten even if no tip has arrived.
    """

    def __init__(
        self, repo: Repository, url: str, patience: float, covers_all: bool = False
    ) -> None:
        self._covers_all = covers_all
        self._repo = repo
        self._url = url
        self._patience = patience
        self._posted = 0
        self._absent: list[Tip] = []

    def post(self, tips: Sequence[Tip], statuses_of: StatusSource) -> PostingResult:
        """Post what the forge lacks. An error is returned, and kept for `doctor`."""
        try:
            if address := locate_forge(self._repo, self._url):
                self._post_to(address, tips, statuses_of)
        except Exception as error:
            return PostingResult(self._posted, error=error)
        return PostingResult(self._posted, self._absent)

    def _post_to(self, address: ForgeAddress, tips: Sequence[Tip], source: StatusSource) -> None:
        failures, errors = FailureFile(self._repo, address.web), []
        try:
            with open_forge(self._repo, address) as forge:
                for tip in tips:
                    try:
                        self._retry(failures, forge, tip, source)
                    except (TryLater, TokenRefused):
                        raise
                    except EvidenceError as error:  # it need not concern the other tips
                        errors.append(error)
                if tips and len(self._absent) == len(tips):
                    forge.check_access()  # a forge hides a private repository behind a 404
            if errors:
                raise errors[0]
        except Exception as error:
            pause = error.seconds if isinstance(error, TryLater) else 0
            failures.write(describe_error(error)[0], pause)
            raise
        if self._covers_all or len(self._absent) < len(tips):
            failures.clear()

    def _retry(self, failures: FailureFile, forge: Forge, tip: Tip, source: StatusSource) -> None:
        """Each try judges and reads afresh, so no write is repeated and no verdict is outdated."""
        waits = iter(RETRY_WAITS)
        while True:
            try:
                with failures.lock():
                    if (last := failures.read()) and last.seconds_left:
                        raise TryLater(last.cause, last.seconds_left)
                    return self._post_tip(forge, tip, source(tip))
            except TryLater as error:
                if (wait := max(next(waits, math.inf), error.seconds)) > self._patience:
                    raise
                self._patience -= wait
                failures.write(error.message, error.seconds)
                self._repo.end_processes()
                time.sleep(wait)

    def _post_tip(self, forge: Forge, tip: Tip, wanted: TipStatuses) -> None:
        if not wanted.statuses:
            return
        # The branch is asked for, since a forge can hold a commit whose push it has rejected.
        if forge.commit_at(tip.ref if tip.ref and tip.branch else tip.commit) != tip.commit:
            self._absent.append(tip)
            return
        posted = forge.statuses(tip.commit, tip.branch)
        needed = still_needed(wanted.statuses, posted, forge.shows)
        if run := unknown_failure(needed, posted, wanted.receipts):
            raise EvidenceError(
                f"{tip.commit[:7]} stays red for the failed run {run}, which is not in this clone",
                Hint(sync_command(), "whoever ran it, and then you"),
            )
        for status in needed:
            forge.post(tip.commit, tip.branch, status)
            self._posted += 1
