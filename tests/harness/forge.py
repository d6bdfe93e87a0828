"""A forge's API on loopback, which answers for a real bare repository, and the posters' end."""

import json
import re
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

import psutil

from harness.waiting import wait_for

TOKEN = "s3cr3t-for-the-forge"
TOKEN_VARIABLES = {
    "github": "GH_ENTERPRISE_TOKEN",
    "gitlab": "GITLAB_TOKEN",
    "gitea": "GITEA_TOKEN",
}
ROOTS = {
    "github": "/api/v3/repos/shop/app",
    "gitlab": "/api/v4/projects/shop%2Fapp",
    "gitea": "/api/v1/repos/shop/app",
}


def posters(repo):
    """Return the processes that pushes from this repository have left to post statuses."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "git_evidence.forges.poster" in process.cmdline():
                found += [process] if process.cwd() == str(repo.path) else []
    return found


def push_and_wait(repo, *args, command=("git", "push", "origin"), **options):
    """Push, and wait until the statuses are posted."""
    result = repo.call(*command, *(args or ["HEAD"]), **options)
    wait_for(lambda: not posters(repo))
    return result


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: dict | None
    time: float


class LoopbackForge:
    """Speaks as GitHub, GitLab or Gitea. `interfere` may answer a request in its place."""

    def __init__(self, kind, remote, tls=None):
        self.kind, self.remote, self.requests, self.posted = kind, remote, [], []
        self.interfere = lambda request: None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.forge = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def serve(self, repo):
        repo.git("config", "evidence.postStatus", "true")
        repo.git("config", "evidence.forge", self.kind)
        repo.git("config", "evidence.forgeUrl", f"{self.origin}/shop/app")
        return repo

    def answer_next(self, *answers, method="POST"):
        """Give these answers, each a code, a body and headers, to the next such requests."""
        left = list(answers)
        self.interfere = lambda r: left.pop(0) if left and r.method == method else None

    def add(self, commit, context, state, description):
        status = {"id": len(self.posted) + 1, "sha": commit, "description": description}
        self.posted.append(status | {"context": context, "name": context})
        self.posted[-1] |= {"state": state, "status": state}

    def latest(self, commit):
        return {status["context"]: status for status in self.posted if status["sha"] == commit}

    def states(self, commit):
        return {context: status["state"] for context, status in self.latest(commit).items()}

    def description(self, commit, context="evidence"):
        return self.latest(commit)[context]["description"]

    def answer(self, request):
        path = request.path.removeprefix(ROOTS[self.kind])
        if not {request.headers.get(name) for name in ("authorization", "private-token")} & {
            f"Bearer {TOKEN}",
            TOKEN,
        }:
            return 401, {"message": "Bad credentials"}
        if not path:
            return 200, {"id": 1}
        found = re.fullmatch(
            r"/(statuses|branches|(?:git/|repository/)?commits)/(.+?)(/status(?:es)?)?", path
        )
        if not (commit := found and self._resolve(unquote(found[2]))):
            return 404, {"message": "Not Found"}
        if request.method == "POST":
            return self._post(commit, request.body)
        if not found[3]:
            return 200, {"id": commit, "sha": commit, "commit": {"id": commit}}
        size, page = int(request.query.get("per_page", 30)), int(request.query.get("page", 1))
        statuses = list(self.latest(commit).values())[(page - 1) * size : page * size]
        return 200, statuses if self.kind == "gitlab" else {"sha": commit, "statuses": statuses}

    def _post(self, commit, body):
        context, description = body.get("context") or body["name"], body["description"]
        if len(description) > 140 or max(description) > "\uffff":
            return 422, {"message": "Validation Failed"}
        if self.kind == "gitlab" and body["state"] == self.states(commit).get(context) == "pending":
            return 400, {"message": "Cannot transition status via :enqueue from :pending"}
        self.add(commit, context, body["state"], description)
        return 201, self.posted[-1]

    def _resolve(self, name):
        argv = [
            "git",
            "--git-dir",
            self.remote,
            "rev-parse",
            "-q",
            "--verify",
            f"{name}^{{commit}}",
        ]
        return subprocess.run(argv, capture_output=True, text=True).stdout.strip()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        forge, (path, _, query) = self.server.forge, self.path.partition("?")
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = json.loads(data) if data else None
        request = Request(self.command, path, dict(parse_qsl(query)), headers, body, time.time())
        forge.requests.append(request)
        code, document, *more = forge.interfere(request) or forge.answer(request)
        data = document if isinstance(document, bytes) else json.dumps(document).encode()
        self.send_response(code)
        for name, value in {"Content-Length": len(data), **(more[0] if more else {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
