"""Makes the git commands that talk to a remote share one ssh connection, and one HTTP password.

Both go through sockets in a private folder: ssh's control socket, and that of git's credential
cache. A shell ends their processes and removes the folder when this process ends, even by a kill.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from git_evidence.git.command import Git
from git_evidence.model import hints
from git_evidence.system.child import ChildProcess

if TYPE_CHECKING:
    from git_evidence.git.repository import Repository

#: Tells a hook that the `git evidence push` which started it already shares its connections.
FOLDER_VARIABLE = "GIT_EVIDENCE_CONNECTIONS"
#: Not TMPDIR, since a socket's path has room for about 100 bytes, a host's name included.
FOLDER_PREFIX = "/tmp/evidence-sockets-"
SSH_OPTIONS = (
    "ControlMaster=auto",
    "ControlPersist=1h",  # matters only if the closing shell is killed too
    "SendEnv=GIT_PROTOCOL",  # or a connection that a push opened would drop it for a fetch
)
SSH_KEEP_ALIVE = "ServerAliveInterval=15"  # checks may run for minutes between two uses
SSH_URL = re.compile(
    r"(?:ssh|git\+ssh|ssh\+git)://(?P<host>[^/]+?)(?::(?P<port>\d*))?/"
    r"|(?P<short_host>(?:[^/:\[]|\[[^/\]]*\])+):(?!//|:)"
)
#: What ssh prints if it cannot use the socket, as when a wrapper runs it as another user.
SOCKET_ERROR = re.compile(
    rb"unix_listener|ControlPath too long|muxserver_listen|getsockname failed"
)
CLOSING_SCRIPT = """exec >/dev/null 2>&1
read -r word
for socket in "$1"/*; do
    case $socket in
    */credentials) git credential-cache --socket "$socket" exit ;;
    *) [ -S "$socket" ] && eval "$2"' -S "$socket" -O exit host' ;;
    esac
done
rm -rf "$1"
"""


class SharedConnections:
    """The connections of one command. They are opened by the first git that needs them."""

    def __init__(self, repo: "Repository") -> None:
        self._repo = repo
        self._folder = f"{FOLDER_PREFIX}{os.urandom(4).hex()}"
        self._closer: ChildProcess | None = None
        self._variables: dict[str, dict[str, str]] = {}  # by URL

    def variables(self, url: str) -> dict[str, str]:
        """Return the environment variables with which git shares its connection to this URL."""
        if url not in self._variables:
            self._variables[url] = {}
            if not os.path.isdir(self._repo.git.env.get(FOLDER_VARIABLE, "")):
                with suppress(OSError):  # without the folder, each git connects for itself
                    self._variables[url] = self._share(url)
                    self._share_with_reader(self._variables[url])
        return self._variables[url]

    def variables_for_user(self, url: str) -> dict[str, str]:
        """Return the variables for the user's own push, which its hooks and submodules inherit.

        Another repository may have its own `core.sshCommand`, so ours is set for this one alone.
        """
        variables, env = dict(self.variables(url)), self._repo.git.env
        if "GIT_SSH_COMMAND" not in variables or env.get("GIT_SSH_COMMAND"):
            return variables
        file = f"{self._folder}/config"
        self._repo.git.run(
            "config", "-f", file, "core.sshCommand", variables.pop("GIT_SSH_COMMAND")
        )
        pattern = re.sub(r"[*?\[\\]", r"\\\g<0>", self._repo.git_dir)
        return variables | self._with_setting(f"includeIf.gitdir:{pattern}.path", file)

    def run(
        self,
        git: Git,
        url: str,
        *args: str,
        timeout: float | None = None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> tuple[int, str, bytes]:
        """Do what `Git.run_with_timeout` does, on the shared connection to the URL."""
        variables = self.variables(url)
        exit_code, stdout, stderr = git.with_env(**variables).run_with_timeout(
            *args, timeout=timeout, meanwhile=meanwhile
        )
        if variables and exit_code and SOCKET_ERROR.search(stderr):
            self._variables[url] = {}
            self._share_with_reader({})
            return git.run_with_timeout(*args, timeout=timeout)
        return exit_code, stdout, stderr

    def close(self) -> None:
        if self._closer:
            self._closer.wait()

    def _share_with_reader(self, variables: dict[str, str]) -> None:
        """In a partial clone, the git that reads objects also fetches the missing ones."""
        if self._repo.is_partial:
            self._repo.objects.restart_with(self._repo.git.with_env(**variables))

    def _share(self, url: str) -> dict[str, str]:
        if url.startswith(("http://", "https://")):
            variables = self._credential_variables()
        elif not (variables := self._ssh_variables(url)):
            return {}
        if not self._closer:
            os.mkdir(self._folder, 0o700)
            argv = ["/bin/sh", "-c", CLOSING_SCRIPT, "sh", self._folder, self._ssh_command()]
            self._closer = ChildProcess(argv, self._repo.git.env, new_session=True)
        return variables | {FOLDER_VARIABLE: self._folder}

    def _credential_variables(self) -> dict[str, str]:
        """Add git's credential cache after the user's own helpers, which are asked first."""
        helper = f"cache --timeout=86400 --socket={self._folder}/credentials"
        return self._with_setting("credential.helper", helper)

    def _with_setting(self, key: str, value: str) -> dict[str, str]:
        """Return the variable that has the effect of `git -c KEY=VALUE`."""
        quoted = "=".join("'" + text.replace("'", "'\\''") + "'" for text in (key, value))
        earlier = self._repo.git.env.get("GIT_CONFIG_PARAMETERS", "")
        return {"GIT_CONFIG_PARAMETERS": f"{earlier} {quoted}".lstrip()}

    def _ssh_variables(self, url: str) -> dict[str, str]:
        """Add the options for sharing to the user's ssh command, unless that would disturb it."""
        settings = self._ssh_settings(url)
        # With -v, the shared connection would hold git's standard error open until it ends.
        is_verbose = settings.get("loglevel", "").startswith("DEBUG")
        if "controlmaster" not in settings or "controlpath" in settings or is_verbose:
            return {}
        # By the host as it was typed, since two aliases of one host may have different keys.
        options = [*SSH_OPTIONS, f"ControlPath={self._folder}/%r@%n:%p"]
        options += [SSH_KEEP_ALIVE] if settings.get("serveraliveinterval") == "0" else []
        return {"GIT_SSH_COMMAND": " -o ".join([self._ssh_command(), *options])}

    def _ssh_settings(self, url: str) -> dict[str, str]:
        """Return what `ssh -G` says about the URL's host, or nothing unless git would use OpenSSH.

        Git asks an unknown program in the same way, and no connection is made.
        """
        repo, command = self._repo, self._ssh_command()
        variant = repo.git.env.get("GIT_SSH_VARIANT") or repo.config.get("ssh.variant", "auto")
        is_other_program = variant not in ("auto", "ssh") or re.search(r"(?i)plink|\.exe", command)
        if is_other_program or not (parts := SSH_URL.match(url)):
            return {}
        host = re.sub(r"[\[\]]", "", parts["host"] or parts["short_host"])
        if host.startswith("-"):  # git refuses such a URL
            return {}
        arguments = ["-G", *(["-p", parts["port"]] if parts["port"] else []), host]
        script = f'cd "$1" && shift && {command} "$@"'  # git runs it from there too
        argv = ["/bin/sh", "-c", script, "sh", repo.git.cwd or ".", *arguments]
        with ChildProcess(argv, repo.git.env) as process:
            lines = os.fsdecode(process.communicate(timeout=5)[0]).splitlines()
        return {} if process.wait() else dict(line.partition(" ")[::2] for line in lines)

    def _ssh_command(self) -> str:
        """Return the shell command with which git starts ssh."""
        env = self._repo.git.env
        program = str(hints.command(env.get("GIT_SSH") or "ssh"))
        return env.get("GIT_SSH_COMMAND") or self._repo.config.get("core.sshcommand") or program
