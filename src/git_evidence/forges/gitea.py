"""Commit statuses on Gitea and Forgejo."""

import os
from base64 import b64encode
from urllib.parse import quote

from git_evidence.forges.base import Forge
from git_evidence.forges.statuses import PostedStatus

PAGE_SIZE = 50  # a server may allow fewer, so only an empty page is the last


class Gitea(Forge):
    def commit_at(self, name: str) -> str | None:
        if name.startswith("refs/heads/"):
            branch = quote(name.removeprefix("refs/heads/"))
            found = self._request(f"/branches/{branch}", absent=(404,))
            return (
                None
                if found is None
                else self._field(self._field(found, "commit", dict), "id", str)
            )
        path = f"/git/commits/{name}?stat=false&verification=false&files=false"
        found = self._request(path, absent=(404,))
        return None if found is None else self._field(found, "sha", str)

    def statuses(self, commit: str, branch: str | None) -> dict[str, PostedStatus]:
        items = self._pages(f"/commits/{commit}/status?limit={PAGE_SIZE}", "statuses")
        return {self._field(item, "context", str): self._posted(item, "status") for item in items}

    def api_url(self) -> str:
        *prefix, owner, name = self.web.path.split("/")
        return "/".join([self.web.origin, *prefix, "api/v1/repos", owner, name])

    def _headers(self) -> dict[str, str]:
        if self.token.user is None:
            return {"Authorization": f"Bearer {self.token.secret}"}
        login = os.fsencode(f"{self.token.user}:{self.token.secret}")  # it may be a password
        return {"Authorization": f"Basic {b64encode(login).decode()}"}
