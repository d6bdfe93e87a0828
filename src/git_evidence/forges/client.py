"""Sends JSON requests to one host. Only this module uses an HTTP library."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, SSLError

from git_evidence import __version__
from git_evidence.git.credentials import http_setting
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git
from git_evidence.model.web_address import WebAddress

TIMEOUT = 10  # seconds, to connect and for each read
MAX_ANSWER_BYTES = 8 << 20
MAX_REDIRECTS = 3


class TryLater(EvidenceError):
    """The forge is down or busy. `seconds` is how long it has asked us to send nothing."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = max(0, seconds)


class Answer(NamedTuple):
    code: int
    headers: Mapping[str, str]  # by name, in lower case
    json: Any  # None if the body is no JSON


class HttpClient:
    """Keeps one connection open, through the proxy and with the certificates that git would use.

    It reads no `.netrc`, and follows a redirect only within the host.
    """

    def __init__(self, repo: Repository, web: WebAddress) -> None:
        self._host = web.host
        proxy = http_setting(repo, "proxy", web.url)
        if proxy is None:
            proxy = getproxies().get(web.scheme) or getproxies().get("all")
        certificates = repo.outside_env.get("GIT_SSL_CAINFO")
        certificates = certificates or http_setting(repo, "sslCAInfo", web.url, is_path=True)
        try:
            self._pool = _make_pool(None if proxy_bypass(web.host) else proxy, certificates)
        except HTTPError:  # its text may hold the proxy's password
            hint = Hint(git("config", f"http.{web.origin}.proxy", ""), "to use none")
            raise EvidenceError(f"the proxy for {web.host} is no HTTP proxy", hint) from None

    def close(self) -> None:
        self._pool.clear()

    def send(self, url: str, headers: Mapping[str, str], body: object = None) -> Answer:
        """GET the URL, or POST the body to it."""
        origin = "/".join(url.split("/")[:3])
        for _ in range(1 + MAX_REDIRECTS):
            answer = self._send_once(url, headers, body)
            if answer.code not in (301, 302, 307, 308):
                return answer
            with suppress(ValueError):
                url = urljoin(url, answer.headers.get("location", ""))
            if not url.startswith(f"{origin}/"):
                break
        raise EvidenceError(
            f"{self._host} redirects to an address that may not get the token",
            Hint(advice="set evidence.forgeUrl to the repository's present web address"),
        )

    def _send_once(self, url: str, headers: Mapping[str, str], body: object) -> Answer:
        try:
            response = self._pool.request(
                "GET" if body is None else "POST",
                url,
                json=body,
                headers={"User-Agent": f"git-evidence/{__version__}", **headers},
                timeout=TIMEOUT,
                retries=False,
                redirect=False,
                preload_content=False,
            )
            data = response.read(MAX_ANSWER_BYTES)
            response.close()
        except SSLError as error:
            hint = Hint(advice="name its certificate authority in git's setting http.sslCAInfo")
            raise EvidenceError(f"no secure connection to {self._host}: {error}", hint) from None
        except HTTPError:
            raise TryLater(f"{self._host} did not answer") from None
        document = None
        with suppress(ValueError, RecursionError):
            document = json.loads(data)
        return Answer(
            response.status, {k.lower(): v for k, v in response.headers.items()}, document
        )


def _make_pool(proxy: str | None, certificates: str | None) -> urllib3.PoolManager:
    if not proxy:
        return urllib3.PoolManager(ca_certs=certificates)
    parts = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=parts.auth and unquote(parts.auth))
    return urllib3.ProxyManager(parts.url, proxy_headers=login, ca_certs=certificates)
