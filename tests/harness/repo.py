"""Real repositories, with a method for each thing that a user does in one."""

import json
import os
import signal
import subprocess
from pathlib import Path

NOTES = "refs/notes/evidence"


class Result:
    def __init__(self, done):
        self.code = done.returncode
        self.bytes = done.stdout
        self.stdout = done.stdout.decode(errors="replace")
        self.stderr = done.stderr.decode(errors="replace")
        self.output = self.stdout + self.stderr
        assert "Traceback" not in self.stderr and "a fault in git-evidence" not in self.stderr, self

    def __repr__(self):
        return f"<exit {self.code}\n{self.output[-3000:]}>"

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def admitted(self):
        return self.code == 0

    @property
    def refused(self):
        return self.code != 0 and "evidence: refusing" in self.output

    def hint(self, number=0):
        """The command in a hint, less the words that lead up to it."""
        hints = [line[6:] for line in self.stderr.splitlines() if line.startswith("hint: ")]
        return hints[number].rpartition(": ")[2]


class Repo:
    def __init__(self, path, remote=None):
        self.path = Path(path)
        self.remote = remote

    @classmethod
    def create(cls, path, *options):
        """An empty repository with an empty bare remote."""
        remote = Path(f"{path}.git")
        for where, bare in ((path, []), (remote, ["--bare"])):
            subprocess.run(["git", "init", "-qb", "main", *bare, *options, where], check=True)
        repo = cls(path, remote)
        repo.git("remote", "add", "origin", remote)
        return repo

    def clone(self, *options, name="clone"):
        self.git("clone", "-q", *options, self.remote.as_uri(), self.path.parent / name)
        return Repo(self.path.parent / name, self.remote)

    def at(self, folder):
        return Repo(self.path / folder, self.remote)

    def call(self, *argv, env=None, stdin=b""):
        return Result(
            subprocess.run(
                [str(word) for word in argv],
                cwd=self.path,
                env={**os.environ, **(env or {})},
                input=stdin,
                capture_output=True,
                timeout=300,
            )
        )

    def must(self, *argv, **options):
        result = self.call(*argv, **options)
        assert result.code == 0, result
        return result

    def git(self, *args, **options):
        return self.must("git", *args, **options).stdout.strip()

    def evidence(self, *args, **options):
        return self.call("git", "evidence", *args, **options)

    def start(self, *args, **options):
        """The tool itself, not under git, so that a signal reaches it."""
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {**quiet, "preexec_fn": _restore_default_signals, **options}
        return subprocess.Popen(["git-evidence", *args], cwd=self.path, **options)

    def passes(self, *args, **options):
        return self.must("git", "evidence", "run", *args, **options)

    def receipt(self, *args, **options):
        """Runs, and gives the last receipt."""
        return self.evidence("run", "--json", *args, **options).json["receipts"][-1]

    def export(self, *args, **options):
        """Gives the path that it wrote."""
        return self.path / self.must("git", "evidence", "export", *args, **options).stdout.strip()

    def push(self, *args, **options):
        return self.call("git", "push", "origin", *(args or ["HEAD"]), **options)

    def push_ungated(self, *refs):
        self.git("push", "--no-verify", "origin", *(refs or ["HEAD"]))

    def follow(self, result, number=0):
        """Types what a hint says."""
        self.must("sh", "-c", result.hint(number), env={"GIT_EDITOR": "echo as hinted >"})

    def write(self, name, content, executable=False):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if executable:
            path.chmod(0o755)
        return path

    def commit(self, message="A change", files=None):
        for name, content in (files or {}).items():
            self.write(name, content)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def policy(self, gate=None, **checks):
        """Commits a policy. A check is its `run`, or a table of keys."""
        tables = {
            f'checks."{n}"': c if isinstance(c, dict) else {"run": c} for n, c in checks.items()
        }
        lines = []
        for heading, table in {**tables, **({"gate": gate} if gate else {})}.items():
            lines += [f"[{heading}]", *(f"{key} = {json.dumps(v)}" for key, v in table.items())]
        return self.commit("Set the policy", {".evidence.toml": "\n".join(lines) + "\n"})

    def show(self, *args):
        return self.must("git", "evidence", "show", "--json", *args).json

    def states(self, *args):
        return {check["name"]: check["state"] for check in self.show(*args)["checks"]}

    def stamp(self, text, *args):
        data = text if isinstance(text, bytes) else text.encode()
        return self.must("git", "evidence", "stamp", "-", "--json", *args, stdin=data).json

    def ledger(self, *args):
        """Each line's check and state. The exit code must fit them."""
        result = self.evidence("ledger", "--json", *args)
        rows = [(row["check"], row["state"]) for row in result.json["rows"]]
        assert result.code == (0 if {state for _, state in rows} == {"candidate"} else 1), result
        return rows

    def trial(self, patch, *args):
        result = self.evidence("try", "-", "--json", *args, stdin=patch.encode())
        assert result.code == {"candidate": 0, "refused": 1}[result.json["state"]], result
        return result.json

    def add_note(self, text, on="HEAD^{tree}"):
        self.git("notes", "--ref=evidence", "append", "-F", "-", on, stdin=os.fsencode(text))

    def damage(self, *digests):
        """Leaves only these artifacts, each with other content than its hash says."""
        blob = self.git("hash-object", "-w", "--stdin", stdin=b"tampered")
        tree = self.git(
            "mktree", stdin="".join(f"100644 blob {blob}\t{d}\n" for d in digests).encode()
        )
        self.git("update-ref", "refs/evidence/artifacts", self.git("commit-tree", "-m.", tree))

    def sync(self, *args, **options):
        return self.must("git", "evidence", "sync", *args, **options)

    def verify(self, *args):
        return self.evidence("verify", *args).code

    def lines(self, ref=NOTES):
        """Every line of every note, in any commit that the ref has ever been at."""
        if not self.git("for-each-ref", ref):
            return set()
        commits = self.git("rev-list", ref).split()
        return set(self.call("git", "grep", "-ah", "-e", "", *commits).stdout.split("\n")) - {""}

    @property
    def server(self):
        return Repo(self.remote)

    def teammate(self, name, *options, key=None):
        """Another clone, with the hook, and signing if it is given a key."""
        clone = self.clone(*options, name=name)
        clone.must("git-evidence", "install")
        if key:
            clone.signs_with(key)
        return clone

    def signs_with(self, key, always=True):
        self.git("config", "user.signingKey", key.path)
        self.git("config", "evidence.sign", str(always))

    def note(self, on="HEAD"):
        return self.git("notes", "--ref=evidence", "show", on)


def _restore_default_signals():
    """A suite that was started with `&` or `nohup` ignores these signals, and so would the tool."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
