"""End to end on a real Gitea. It is slow to start, so one test tells the whole story."""

import json
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
from harness import SWITCHED, TOOLS, need, wait_for
from harness.forge import push_and_wait
from harness.manual import runs

pytestmark = pytest.mark.external

PASSWORD = "a-Passw0rd-for-loopback"
APP_INI = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


class Gitea:
    """A server with the user `shop`. It refuses to run as root, so root starts it as nobody."""

    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.origin = f"http://127.0.0.1:{port}"
        (folder / "custom/conf").mkdir(parents=True)
        (folder / "custom/conf/app.ini").write_text(APP_INI.format(port=port))
        user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        env = {"HOME": folder, "GITEA_WORK_DIR": folder, "USER": user.pw_name, "PATH": os.defpath}
        options = {"cwd": folder, "env": env}
        if os.getuid() == 0:
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (folder, *folder.rglob("*")):
                os.chown(path, user.pw_uid, user.pw_gid)
        program = shutil.copy(program, folder)  # that user may not be able to reach the project
        subprocess.check_output([program, "migrate"], **options)
        account = ["--username=shop", f"--password={PASSWORD}", "--email=shop@example.com"]
        token = ["--access-token", "--access-token-scopes=write:repository,write:user"]
        create = [program, "admin", "user", "create", *account, *token]
        output = subprocess.check_output(create, text=True, **options)
        self.token = next(line for line in output.splitlines() if "token" in line).split()[-1]
        self.process = subprocess.Popen([program, "web"], **options)

    def is_up(self):
        assert self.process.poll() is None
        with suppress(OSError):
            return self.api("/version")[0] == 200

    def api(self, path, body=None):
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"{self.origin}/api/v1{path}", data, headers)
        try:
            response = urllib.request.urlopen(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, json.loads(response.read() or "null")

    def states(self, commit):
        statuses = self.api(f"/repos/shop/app/commits/{commit}/status")[1]["statuses"] or []
        more = self.api(f"/repos/shop/app/commits/{commit}/status?page=2")[1]["statuses"] or []
        return {status["context"]: status["status"] for status in [*statuses, *more]}

    def merge(self):
        """Try to merge the pull request. Return the code, and Gitea's reason if it refuses."""

        def attempt():
            code, answer = self.api("/repos/shop/app/pulls/1/merge", {"Do": "merge"})
            reason = (answer or {}).get("message", "").lower()
            return "try again later" not in reason and (code, reason)

        return wait_for(attempt)


@pytest.fixture
def gitea():
    program = need(shutil.which("gitea", path=TOOLS / "gitea/bin"), "gitea, which .ci/tools gets")
    with tempfile.TemporaryDirectory() as folder:  # only its owner may enter pytest's folder
        server = Gitea(program, Path(folder))
        with server.process:
            try:
                wait_for(server.is_up)
                yield server
            finally:
                server.process.terminate()


@runs("how-to/statuses.md", setup="evidence.postStatus")
def test_a_protected_branch_takes_a_pull_request_only_with_its_receipts(repo, gitea, switch, setup):
    assert gitea.api("/user/repos", {"name": "app", "private": True})[0] == 201
    login = gitea.origin.replace("://", f"://shop:{PASSWORD}@")
    repo.write("../home/.git-credentials", f"{login}\n")
    repo.git("config", "credential.helper", "store")
    repo.git("remote", "set-url", "origin", f"{gitea.origin}/shop/app.git")
    main = repo.policy(tests=SWITCHED, lint="true")
    setup.type(repo)
    green = dict.fromkeys(["evidence", "evidence/tests", "evidence/lint"], "success")
    wait_for(lambda: gitea.states(main) == green)
    protection = {"rule_name": "main", "block_admin_merge_override": True}
    protection |= {"enable_status_check": True, "status_check_contexts": ["evidence"]}
    assert gitea.api("/repos/shop/app/branch_protections", protection)[0] == 201

    # A push that Gitea rejects posts nothing.
    repo.git("switch", "-qc", "fix/café#1")
    repo.commit(files={"app.txt": "two\n"})
    repo.passes()
    assert "protected branch" in push_and_wait(repo, "HEAD:main").stderr
    assert "git's credential helper" in repo.must("git", "evidence", "doctor").stdout

    # Without a receipt, there is no merge.
    commit = repo.commit(files={"app.txt": "three\n"})
    repo.push_ungated()
    pull = {"title": "Fix", "head": "fix/café#1", "base": "main"}
    assert gitea.api("/repos/shop/app/pulls", pull)[0] == 201
    refusal = (405, "not all required status checks successful")
    assert gitea.merge() == refusal
    repo.sync()
    assert set(gitea.states(commit).values()) == {"failure"} and gitea.merge() == refusal

    # Nor after a later failure. Here the token comes from the variable.
    env = {"GITEA_TOKEN": gitea.token}
    commit = repo.commit(files={"app.txt": "four\n"})
    repo.passes()
    assert push_and_wait(repo, env=env).admitted and gitea.states(commit) == green
    assert repo.sync(env=env).stderr == ""
    switch.touch()
    repo.evidence("run", "--force", "tests")
    repo.sync(env=env)
    assert gitea.states(commit)["evidence"] == "failure" and gitea.merge() == refusal

    switch.unlink()
    repo.passes()
    repo.sync(env=env)
    assert "posted 3 statuses" in repo.evidence("verify", "--post-status", env=env).stderr
    assert gitea.merge() == (200, "")
