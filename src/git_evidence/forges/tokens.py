"""Finds a token that is meant for one forge's host."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from git_evidence.forges.address import ForgeAddress, kind_of_host
from git_evidence.git.credentials import HELPER_TIMEOUT, parse_credential, stored_credential
from git_evidence.git.repository import Repository
from git_evidence.git.settings import FORGE
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command, git
from git_evidence.model.web_address import WebAddress, parse_remote_url
from git_evidence.system.programs import run_program


class TokenVariables(NamedTuple):
    """Variables that hold a token, and what tells which host that token is for."""

    kind: str
    names: tuple[str, ...]
    host_variables: tuple[str, ...]  # the first that is set names the only host
    public: bool  # with none set: whether it is for the forge's public host
    self_hosted: bool  # and whether for another host, which the user has named for this clone


GITLAB_HOST_VARIABLES = ("GITLAB_HOST", "CI_SERVER_URL")
VARIABLES = (
    TokenVariables("github", ("GH_TOKEN", "GITHUB_TOKEN"), ("GITHUB_SERVER_URL",), True, False),
    TokenVariables(
        "github", ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"), ("GH_HOST",), False, True
    ),
    TokenVariables("gitlab", ("GITLAB_TOKEN",), GITLAB_HOST_VARIABLES, True, True),
    TokenVariables("gitea", ("GITEA_TOKEN",), ("GITHUB_SERVER_URL",), False, True),
)
CLIENTS = {"github": "gh", "gitlab": "glab"}
#: Keeps a client from calling its makers.
QUIET_CLIENT = {
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "false",
    "GLAB_CHECK_UPDATE": "false",
    "GLAB_SEND_TELEMETRY": "false",
}


class Token:
    """A secret, which stays out of this object's `repr`."""

    def __init__(self, secret: str, source: str, user: str | None = None) -> None:
        self.secret = secret
        self.source = source  # in words, for a message
        self.user = user  # given with a stored credential, which may be a password


class MissingToken(EvidenceError):
    """No usable token is meant for the forge's host."""


def find_token(repo: Repository, address: ForgeAddress) -> Token:
    """Return the token from a variable, the forge's client or git's helper. Nothing prompts."""
    if not (token := next(_tokens(repo, address), None)):
        message = f"there is no token for {address.web.host}"
        kinds = [variables for variables in VARIABLES if variables.kind == address.kind]
        if unused := [name for v in kinds for name in v.names if repo.outside_env.get(name)]:
            message += f"; {unused[0]} may be meant for another host, and is not sent there"
        raise MissingToken(message, login_hint(address, repo.outside_env))
    if not re.fullmatch(r"[ -~]+", token.secret):
        message = f"the token from {token.source} has characters that no token has"
        raise MissingToken(message, login_hint(address, repo.outside_env))
    return token


def login_hint(address: ForgeAddress, env: Mapping[str, str]) -> Hint:
    """Return how to give a token for this forge."""
    names = variables_for(address, env)
    if client := CLIENTS.get(address.kind):
        advice = f"set {names[0]} to a token that may write statuses, or" if names else ""
        return Hint(command(client, "auth", "login", "--hostname", address.web.host), advice)
    if names:
        return Hint(advice=f"set {names[0]} to a token with the scope write:repository")
    if address.is_named_here:
        return Hint(advice=f"store a token for {address.web.origin} in git's credential helper")
    return Hint(git("config", FORGE, address.kind), "if GITEA_TOKEN is for this clone's forge")


def variables_for(address: ForgeAddress, env: Mapping[str, str]) -> list[str]:
    """Return the names of the variables whose token may go to this host."""
    # Gitea has no public host of its own: a token for one server means nothing to the next.
    is_public = address.kind in CLIENTS and bool(kind_of_host(address.web.host))

    def is_meant(variables: TokenVariables) -> bool:
        if is_public and not variables.public:
            return False
        if any(env.get(name) for name in variables.host_variables):
            server = named_server(variables.host_variables, env)
            return bool(server and server.host == address.web.host)
        return is_public or (variables.self_hosted and address.is_named_here)

    return [name for v in VARIABLES if v.kind == address.kind and is_meant(v) for name in v.names]


def named_server(names: tuple[str, ...], env: Mapping[str, str]) -> WebAddress | None:
    """Return the server in the first of these variables that is set, as a URL or a host."""
    value = next(filter(None, map(env.get, names)), "")
    return parse_remote_url(value if "://" in value else f"https://{value}")


def _tokens(repo: Repository, address: ForgeAddress) -> Iterator[Token]:
    env = repo.outside_env
    for name in variables_for(address, env):
        if secret := env.get(name, "").strip():
            yield Token(secret, name)
    if (client := CLIENTS.get(address.kind)) and (login := _client_login(client, address, env)):
        yield Token(login[1], f"{client}'s login", login[0])
    if login := stored_credential(repo, f"{address.web.url}.git"):
        yield Token(login[1], "git's credential helper", login[0])


def _client_login(
    client: str, address: ForgeAddress, env: Mapping[str, str]
) -> tuple[str, str] | None:
    """Ask gh or glab for its stored login. It would offer a variable's token for any host."""
    without_tokens = {name: value for name, value in env.items() if not name.endswith("_TOKEN")}
    with suppress(OSError):
        result = run_program(
            [client, "auth", "git-credential", "get"],
            stdin=f"protocol={address.web.scheme}\nhost={address.web.host}\n\n".encode(),
            cwd="/",  # no file of the worktree has a say
            env=without_tokens | QUIET_CLIENT,
            timeout=HELPER_TIMEOUT,
            without_terminal=True,
        )
        return parse_credential(result.stdout)
    return None
