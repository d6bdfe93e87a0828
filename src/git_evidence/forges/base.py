"""The interface of a forge, and what the forges' APIs have in common."""

import time
from abc import ABC, abstractmethod
from collections.abc import Container, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from git_evidence.forges.client import Answer, HttpClient, TryLater
from git_evidence.forges.statuses import DETAILS, PostedStatus, Status
from git_evidence.forges.tokens import Token
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.phrases import truncate
from git_evidence.model.web_address import WebAddress

Value = TypeVar("Value")

MAX_PAGES = 50
RATE_LIMIT_SECONDS = 60  # the wait after a rate limit that names none


class TokenRefused(EvidenceError):
    """The forge does not know the token, or lets it neither see the repository nor write to it."""


class Forge(ABC):
    """One repository on a forge. Each method raises `TryLater` if a later call may succeed."""

    #: The header that gives the end of a rate limit, in seconds since 1970.
    reset_header = "x-ratelimit-reset"

    def __init__(self, client: HttpClient, web: WebAddress, token: Token, login_hint: Hint) -> None:
        self.web = web
        self.token = token
        self._client = client
        self._login_hint = login_hint

    @abstractmethod
    def commit_at(self, name: str) -> str | None:
        """Return the commit that the forge has under a branch's full name, or under an id."""

    @abstractmethod
    def statuses(self, commit: str, branch: str | None) -> dict[str, PostedStatus]:
        """Return the commit's latest status for each context."""

    def post(self, commit: str, branch: str | None, status: Status) -> None:
        fields = {"context": status.context, "description": status.description}
        self._request(f"/statuses/{commit}", {"state": self.word_for(status), **fields})

    def shows(self, status: Status, posted: PostedStatus) -> bool:
        """Return whether the posted status already gives this one's verdict."""
        verdicts = {each.description.partition(DETAILS)[0] for each in (status, posted)}
        return posted.state == self.word_for(status) and len(verdicts) == 1

    def word_for(self, status: Status) -> str:
        """Return the forge's word for the status's state."""
        return status.state

    def check_access(self) -> None:
        """Raise unless the token can see the repository."""
        self._field(self._request(""), "id", int)

    @abstractmethod
    def api_url(self) -> str:
        """Return the repository's URL in the API."""

    @abstractmethod
    def _headers(self) -> dict[str, str]:
        """Return the headers for every request, with the token."""

    def seconds_to_wait(self, answer: Answer) -> float | None:
        """Return how long the forge asks us to send nothing, or None if this is no rate limit."""
        if answer.code != 429 and "retry-after" not in answer.headers:
            return None
        return self._named_wait(answer, has_run_out=True)

    def _named_wait(self, answer: Answer, has_run_out: bool) -> float:
        """Return the wait that a rate limit's headers give, by the forge's own clock."""
        retry_after, now = answer.headers.get("retry-after", ""), time.time()
        with suppress(ValueError):
            now = parsedate_to_datetime(answer.headers.get("date", "")).timestamp()
        with suppress(ValueError, OverflowError):
            if retry_after.isdecimal():
                return float(int(retry_after))
            if retry_after:
                return parsedate_to_datetime(retry_after).timestamp() - now
            if has_run_out:
                return int(answer.headers.get(self.reset_header, "")) - now + 1
        return RATE_LIMIT_SECONDS

    def _request(self, path: str, body: object = None, absent: Container[int] = ()) -> Any:
        """Return the JSON of the answer, or None if its code is among `absent`."""
        answer = self._client.send(self.api_url() + path, self._headers(), body)
        if answer.code < 300 and answer.json is None:
            raise self._not_an_api()
        if answer.code < 300:
            return answer.json
        if answer.code in absent:
            return None
        said = answer.json.get("message") if isinstance(answer.json, dict) else None
        said = truncate(str(said or "").replace(self.token.secret, "[redacted]"), 200)
        message = f"{self.web.host} answered {answer.code}{f' ({said})' if said else ''}"
        if (seconds := self.seconds_to_wait(answer)) is not None:
            raise TryLater(f"{message}, and asks for a pause", seconds)
        if answer.code >= 500 or answer.code == 409:  # GitLab: another status is being written
            raise TryLater(message)
        if answer.code in (401, 403, 404):
            asked = f"for {self.web.path}, with the token from {self.token.source}"
            raise TokenRefused(f"{message} {asked}", self._login_hint)
        raise EvidenceError(message)

    def _pages(self, path: str, key: str | None = None, size: int | None = None) -> Iterator[Any]:
        """Yield the items of a list, until a page is empty or has fewer than `size`.

        `path` ends in a query. With `key`, each page is an object that holds its items there.
        """
        for number in range(1, MAX_PAGES + 1):
            page = self._request(f"{path}&page={number}")
            items = self._field(page, key, list, []) if key else page
            if not isinstance(items, list):
                raise self._not_an_api()
            yield from items
            if len(items) < (size or 1):
                return

    def _posted(self, item: Any, state_key: str) -> PostedStatus:
        description = self._field(item, "description", str, "")
        return PostedStatus(self._field(item, state_key, str), description)

    def _field(self, document: Any, key: str, kind: type[Value], default: object = None) -> Value:
        """Return a field of a JSON object, or raise if it is not of this type."""
        value = document.get(key) if isinstance(document, dict) else None
        value = default if value is None and isinstance(document, dict) else value
        if not isinstance(value, kind):
            raise self._not_an_api()
        return value

    def _not_an_api(self) -> EvidenceError:
        return EvidenceError(
            f"{self.web.host} does not answer as {type(self).__name__} does",
            Hint(advice="correct evidence.forge or evidence.forgeUrl"),
        )
