"""Commit statuses on github.com, GitHub Enterprise Cloud and GitHub Enterprise Server."""

import time
from urllib.parse import quote

from git_evidence.forges.address import kind_of_host
from git_evidence.forges.base import Forge
from git_evidence.forges.client import Answer
from git_evidence.forges.statuses import PostedStatus, Status

PAGE_SIZE = 100
SECONDS_BETWEEN_WRITES = 1  # as GitHub asks of a client that writes many times
WRITES_WITHOUT_PAUSE = 10


class GitHub(Forge):
    _writes = 0

    def commit_at(self, name: str) -> str | None:
        # The combined status needs no permission but that for statuses.
        path = f"/commits/{quote(name.removeprefix('refs/'), safe='')}/status?per_page=1"
        found = self._request(path, absent=(404, 422))
        return None if found is None else self._field(found, "sha", str)

    def statuses(self, commit: str, branch: str | None) -> dict[str, PostedStatus]:
        items = self._pages(f"/commits/{commit}/status?per_page={PAGE_SIZE}", "statuses", PAGE_SIZE)
        return {self._field(item, "context", str): self._posted(item, "state") for item in items}

    def post(self, commit: str, branch: str | None, status: Status) -> None:
        if self._writes >= WRITES_WITHOUT_PAUSE:
            time.sleep(SECONDS_BETWEEN_WRITES)
        self._writes += 1
        super().post(commit, branch, status)

    def api_url(self) -> str:
        host = self.web.host
        root = f"https://api.{host}" if kind_of_host(host) else f"{self.web.origin}/api/v3"
        return f"{root}/repos/{self.web.path}"

    def _headers(self) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {self.token.secret}",
            "Accept": "application/vnd.github+json",
        }

    def seconds_to_wait(self, answer: Answer) -> float | None:
        """GitHub also answers a rate limit with 403, and always sends its header for the reset."""
        has_run_out = answer.headers.get("x-ratelimit-remaining") == "0"
        is_limit = has_run_out or "rate limit" in str(answer.json).lower()
        if (
            answer.code == 429
            or "retry-after" in answer.headers
            or (answer.code == 403 and is_limit)
        ):
            return self._named_wait(answer, has_run_out)
        return None
