"""A repository's address on the web, as a git URL gives it."""

import re
from typing import NamedTuple

EXAMPLE_URL = "https://HOST/OWNER/REPOSITORY"
#: Patterns, which `re` compiles on first use: a hook that posts nothing pays nothing for them.
URL = r"(?i)(https?|ssh|git\+ssh|git)://(?:[^/]*@)?([\w.-]+|\[[0-9a-f:]+\])(?::(\d{1,5}))?(/[^\s?#]*)?"
SCP_STYLE_URL = r"(?:[^/]*@)?([\w.-]+):(?!//)([^\s:?#]*)"
#: The hosts that offer a forge's ssh on port 443.
SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


class WebAddress(NamedTuple):
    """It holds no credentials."""

    scheme: str
    host: str  # with its port, unless that is the scheme's own
    path: str  # without a slash at either end, and without `.git`

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.path}"


def parse_remote_url(url: str) -> WebAddress | None:
    """Return the address, or None for a local path. For ssh, https on the same host is assumed.

    >>> parse_remote_url("git@example.com:shop/app.git").url
    'https://example.com/shop/app'
    """
    if found := re.fullmatch(URL, url):
        scheme, host, port, path = found[1].lower(), found[2].lower(), found[3], found[4] or ""
    elif found := re.fullmatch(SCP_STYLE_URL, url):
        scheme, host, port, path = "ssh", found[1].lower(), None, found[2]
    else:
        return None
    if not scheme.startswith("http"):
        scheme, host = "https", SSH_HOSTS.get(host, host)
    elif port and (scheme, port) not in (("http", "80"), ("https", "443")):
        host = f"{host}:{port}"
    return WebAddress(scheme, host, path.strip("/").removesuffix(".git"))
