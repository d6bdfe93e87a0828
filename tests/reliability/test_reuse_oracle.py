"""Random projects, changed at random: a receipt that counts has the output of a real run.

Each check prints all that it learns of the tree, and passes or fails by a hash of that. The real
run is the same script in a new clone, without git-evidence and without any cache.

Set EVIDENCE_REUSE_STORIES to try more projects than the default.
"""

import os
import random
import re
import shutil
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from harness import Repo, sha256

STORIES = int(os.environ.get("EVIDENCE_REUSE_STORIES", "3"))
CHANGES = 10
FOLDERS = ["src", "data", "data/deep", "docs", "lib/a", "lib/b"]
FILES = [f"{folder}/{name}" for folder in FOLDERS for name in ("x.txt", "y.txt", "z.md")]
LINKS = ["data/link", "lib/link"]

#: A file that is absent is not seen unless its folder is, so `absent` keeps to that stated limit.
PRELUDE = """
absent() {
    echo "no $1"; f=$1
    while f=$(dirname "$f"); [ "$f" != . ]; do ls "$f" >/dev/null; done
}
read_file() { cat "$1" || absent "$1"; }
list() { ls "$1" || absent "$1"; }
glob() { for f in "$1"/*.txt; do read_file "$f"; done; }
search() { [ -d "$1" ] || absent "$1"; find "$1" | sort; }
probe() { read_file "$(dirname "$1")/x.txt"; [ -e "$1" ] && echo is; [ -x "$1" ] && echo runs; }
link() { cat "$1" || { echo dangling; ls -R data docs lib src >/dev/null; }; }
cached() {
    c=cache-$NAME/$(echo "$1" | tr / -); mkdir -p "cache-$NAME"
    [ -f "$1" ] || { rm -f "$c"; absent "$1"; return; }
    [ "$c" -nt "$1" ] || cat "$1" > "$c"; cat "$c"
}
daemon() { echo "$PWD/$1" > "$REQUESTS"; grep . "$ANSWERS" || absent "$1"; }
by_git() { git cat-file blob ":$1"; }
"""
STEPS = {
    **dict.fromkeys(["read_file", "probe", "cached", "daemon"], FILES),
    **dict.fromkeys(["list", "glob", "search"], FOLDERS),
    "link": LINKS,
}


@pytest.fixture
def daemon(tmp_path, monkeypatch):
    """A thread of this process, and so no child of any check, that reads files on request."""
    requests, answers = tmp_path / "requests", tmp_path / "answers"
    for pipe in (requests, answers):
        os.mkfifo(pipe)
        monkeypatch.setenv(pipe.name.upper(), str(pipe))

    def serve():
        while path := requests.read_text().strip():
            content = ""
            with suppress(OSError):
                content = Path(path).read_text()
            answers.write_text(content)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    yield
    requests.write_text("")
    thread.join()


def random_script(chance, count, *always):
    chosen = [*always, *chance.sample(list(STEPS), count)]
    steps = [f"{step} {chance.choice(STEPS[step])}" for step in chosen]
    if chance.random() < 0.06:
        steps.append(f"by_git {chance.choice(FILES)}")
    return f". ./src/prelude.sh; {{ {'; '.join(steps)}; }} 2>/dev/null"


def random_check(chance, name):
    """The output of `setup`, and that of `build`, become part of what the check prints."""
    uses_build = name != "build" and chance.random() < 0.5
    earlier = f"set-up-{name}" + " out-build" * uses_build
    verdict = "true" if name == "build" else f"! cksum < out-{name} | grep -q '^[0-9]*[01] '"
    script = random_script(chance, chance.randint(1, 2), *["cached"] * (name == "one"))
    return {
        "setup": f"{random_script(chance, 1)} > set-up-{name}; true",
        "run": f"{script} > out-{name}; cat {earlier} >> out-{name}; cat out-{name}; {verdict}",
        "env": {"NAME": name},
        "inputs": ["src", *chance.sample([":!src/z.md", "lib"], chance.randint(0, 1))],
        "keep": [f"cache-{name}"],
        "isolate": True,
        **({"needs": ["build"]} if uses_build else {}),
        **({"outputs": ["out-build"]} if name == "build" and chance.random() < 0.5 else {}),
    }


def change_at_random(chance, repo, checks):
    """Some of the changes go to the files that a cache holds, or few would meet a warm cache."""
    in_caches = re.findall(r"cached ([\w/.]+)", str(checks))
    name = chance.choice(in_caches if chance.random() < 0.3 else FILES)
    path, kind = repo.path / name, chance.random()
    if kind < 0.1:
        link, target = repo.path / chance.choice(LINKS), path
        link.unlink(missing_ok=True)
        link.symlink_to(os.path.relpath(target, link.parent))
    elif kind < 0.25:
        path.unlink(missing_ok=True)
    elif kind < 0.3 and path.exists():
        path.chmod(path.stat().st_mode ^ 0o100)
    elif kind < 0.35:
        repo.write(f"{chance.choice(FOLDERS)}/.gitattributes", "*.txt text eol=crlf\n")
    else:
        repo.write(path, f"{chance.random()}\n")


def real_run(repo, checks, name, folder):
    """Return the hash of what the check prints in a new clone, and whether it passes."""
    shutil.rmtree(folder, ignore_errors=True)
    repo.git("clone", "-q", ".", folder)
    for check in (checks[one] for one in (*checks[name].get("needs", ()), name)):
        Repo(folder).must("sh", "-c", check["setup"], env=check["env"])
        result = Repo(folder).call("sh", "-c", check["run"], env=check["env"])
    return sha256(result.bytes), result.code == 0


def write_policy(repo, checks):
    tables = {name: check | {"env.NAME": name} for name, check in checks.items()}
    repo.policy(**{n: {k: v for k, v in t.items() if k != "env"} for n, t in tables.items()})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(STORIES))
def test_a_reused_receipt_agrees_with_a_real_run(plain, daemon, without_inotify, tmp_path, seed):
    if seed % 3 == 2:
        without_inotify()
    chance, seen = random.Random(seed), Counter()
    files = {path: f"{path}\n" for path in chance.sample(FILES, 14)}
    plain.commit(files={**files, "src/prelude.sh": PRELUDE, "lib/stays": "", "data/stays": ""})
    for link in LINKS:
        (plain.path / link).symlink_to(f"../{chance.choice(list(files))}")
    checks = {name: random_check(chance, name) for name in ("build", "one", "two")}
    write_policy(plain, checks)
    for _ in range(CHANGES):
        plain.evidence("run", "--commit", "HEAD", *["--force"] * (chance.random() < 0.4))
        change_at_random(chance, plain, checks)
        plain.commit()
        shown = plain.show()
        receipts = {receipt["id"]: receipt for receipt in shown["receipts"]}
        for check in shown["checks"]:
            seen[check["state"]] += 1
            if check["state"] != "stale":
                receipt = receipts[check["receipt"]]
                recorded = receipt["stdout_sha256"], check["state"] == "pass"
                assert recorded == real_run(plain, checks, check["name"], tmp_path / "real"), check
    print("states:", dict(seen))
    assert seed >= 3 or (seen["pass"] and seen["stale"])
