"""Real git servers on loopback, for the tests and for the benchmark, which has no pytest."""

import base64
import os
import pwd
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

PASSWORD = "correct-horse"


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


class Relay:
    """A TCP port that leads to another. It counts connections, and can make them slow."""

    def __init__(self, port):
        self.connect_seconds = 0
        self.bytes_per_second = None  # towards the client
        self.opened = self.closed = 0
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.opened += 1
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        time.sleep(self.connect_seconds)
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            threading.Thread(target=self._copy, args=[server, client, True], daemon=True).start()
            self._copy(client, server, False)
        self.closed += 1

    def _copy(self, source, sink, is_limited):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(16384):
                if is_limited and self.bytes_per_second:
                    time.sleep(len(data) / self.bytes_per_second)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def ssh_server(folder, host_key, user_key):
    """Start sshd, which the ssh in `folder/bin` reaches by any host name, through a relay.

    Its sessions read `profile` first, and keep their temporary files in `tmp`.
    """
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    relay = Relay(port)
    host_public, user_public = (Path(f"{k}.pub").read_text().strip() for k in (host_key, user_key))
    (folder / "tmp").mkdir(parents=True)
    (profile := folder / "profile").touch()
    (folder / "known").write_text(f"[127.0.0.1]:{relay.port} {host_public}")
    (folder / "sshd_config").write_text(
        f'ListenAddress 127.0.0.1:{port}\nHostKey "{host_key}"\n'
        # sshd rightly refuses a file of keys below /tmp, which anyone can write to.
        f"AuthorizedKeysFile none\nAuthorizedKeysCommand /bin/echo {user_public}\n"
        f"AuthorizedKeysCommandUser {pwd.getpwuid(os.getuid()).pw_name}\n"
        f"PidFile {folder}/pid\nUsePAM no\nAcceptEnv GIT_PROTOCOL\n"
        f"SetEnv TMPDIR={folder}/tmp HOME={folder}\n"
        f'ForceCommand . {profile}; eval "$SSH_ORIGINAL_COMMAND"\n'
    )
    (config := folder / "ssh_config").write_text(
        f'HostName 127.0.0.1\nPort {relay.port}\nIdentityFile "{user_key}"\nBatchMode yes\n'
        f"UserKnownHostsFile {folder}/known\nKexAlgorithms curve25519-sha256\n"
    )
    # ssh finds its settings by the user's entry in passwd, not by HOME.
    write_script(folder / "bin/ssh", f'exec {shutil.which("ssh")} -F {config} "$@"')
    with subprocess.Popen(["/usr/sbin/sshd", "-Df", folder / "sshd_config"]) as server:
        try:
            while not (folder / "pid").exists():
                assert server.poll() is None
                time.sleep(0.01)
            yield SimpleNamespace(
                server=server, profile=profile, tmp=folder / "tmp", config=config, relay=relay
            )
        finally:
            server.terminate()
            relay.close()


def protect_key(sshd, key, folder):
    """Make ssh use a copy of the key that has a passphrase."""
    copy = shutil.copy(key, folder / "protected-key")
    subprocess.run(["ssh-keygen", "-qpa1", "-N", PASSWORD, "-f", copy], check=True, stdout=-3)
    text = sshd.config.read_text().replace(str(key), str(copy)).replace("BatchMode yes\n", "")
    sshd.config.write_text(text)


class Prompts:
    """Answers ssh's and git's questions for a password, and counts them."""

    def __init__(self, folder):
        self._log = folder / "prompts"
        answer = f"case $1 in Username*) echo dev; exit ;; esac\necho >> '{self._log}'"
        program = str(write_script(folder / "askpass", f"{answer}\necho {PASSWORD}"))
        self.env = {"GIT_ASKPASS": program, "SSH_ASKPASS": program, "SSH_ASKPASS_REQUIRE": "force"}

    @property
    def count(self):
        return len(self._log.read_text()) if self._log.exists() else 0


class _GitBackend(BaseHTTPRequestHandler):
    """Hands each request that has the password to `git http-backend`."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        credentials = base64.b64encode(f"dev:{PASSWORD}".encode()).decode()
        if self.headers.get("Authorization") != f"Basic {credentials}":
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        _, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.repository),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": self.path.partition("?")[0].removeprefix("/project.git"),
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "REMOTE_USER": "dev",
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        argv, env = ["git", "http-backend"], os.environ | variables
        answer = subprocess.run(argv, env=env, input=body, capture_output=True).stdout
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def http_server(repository):
    """Serve one bare repository, with a password for reading too, and yield its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _GitBackend) as server:
        server.repository = repository
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/project.git"
        finally:
            server.shutdown()
