"""Commit statuses on GitLab, where they are external jobs in a branch's pipeline."""

import os
from urllib.parse import quote

from git_evidence.forges.base import Forge
from git_evidence.forges.statuses import PostedStatus, Status, StatusState
from git_evidence.forges.tokens import GITLAB_HOST_VARIABLES, named_server

PAGE_SIZE = 100


class GitLab(Forge):
    reset_header = "ratelimit-reset"

    def commit_at(self, name: str) -> str | None:
        short = quote(name.removeprefix("refs/heads/"), safe="")
        found = self._request(f"/repository/commits/{short}?stats=false", absent=(404,))
        return None if found is None else self._field(found, "id", str)

    def statuses(self, commit: str, branch: str | None) -> dict[str, PostedStatus]:
        path = f"/repository/commits/{commit}/statuses?per_page={PAGE_SIZE}"
        path += f"&ref={quote(branch, safe='')}" if branch else ""
        items = sorted(self._pages(path, size=PAGE_SIZE), key=lambda i: self._field(i, "id", int))
        return {self._field(item, "name", str): self._posted(item, "status") for item in items}

    def post(self, commit: str, branch: str | None, status: Status) -> None:
        fields = {"name": status.context, "description": status.description}
        fields |= {"ref": branch} if branch else {}
        self._request(f"/statuses/{commit}", {"state": self.word_for(status), **fields})

    def shows(self, status: Status, posted: PostedStatus) -> bool:
        """GitLab refuses `pending` for a status that is pending, even with another description."""
        return posted.state == self.word_for(status) == "pending" or super().shows(status, posted)

    def word_for(self, status: Status) -> str:
        """Any job that has not passed holds up the merge, which an optional check must not."""
        if status.state != StatusState.SUCCESS and not status.is_required:
            return "skipped"
        return "failed" if status.state == StatusState.FAILURE else status.state

    def api_url(self) -> str:
        """Groups nest, so only a variable can tell that GitLab is installed below a path."""
        server = named_server(GITLAB_HOST_VARIABLES, os.environ)
        prefix = (
            f"{server.path}/" if server and server.path and server.host == self.web.host else ""
        )
        project = quote(self.web.path.removeprefix(prefix), safe="")
        return f"{self.web.origin}/{prefix}api/v4/projects/{project}"

    def _headers(self) -> dict[str, str]:
        if self.token.user is None:
            return {"PRIVATE-TOKEN": self.token.secret}
        return {"Authorization": f"Bearer {self.token.secret}"}  # a login may be an OAuth token
