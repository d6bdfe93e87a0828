"""What ten times as much input costs: python tests/benchmarks/growth.py [NAME...]

Each figure is a ratio to the step before, for the whole command with the gits that it starts.
At the usual size, start-up hides the cost of the input, so it goes on to 100 and 1,000 times.
"""

import os
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from harness import BIN, COPIES_CASES, NOTES, Repo, forged, report

SCALES = (1, 10, 100, 1000)
RUNS = 3
SENTENCES = "I changed `parse()` so that it takes empty input. Now all 12 tests pass.\n\n"


def with_note(repo, lines):
    blob = repo.git("hash-object", "-w", "--stdin", stdin="\n".join(lines).encode())
    for place in ("HEAD", "HEAD^{tree}"):
        repo.git("notes", "--ref=evidence", "add", "-fC", blob, place)
    return ["show"]


def record(repo, scale):
    """a receipt with 20 outputs"""
    outputs = [{"path": f"out/{n}", "sha256": f"{n:064x}"} for n in range(20 * scale)]
    return with_note(repo, [forged(repo.receipt("--", "true"), outputs=outputs)])


def note(repo, scale):
    """a pass and a failure for each of 5 commands"""
    receipt = repo.receipt("--", "true")
    endings = [{}, {"result": "fail", "exit_code": 1}] * 5 * scale
    lines = [forged(receipt, definition=str(n // 2), **end) for n, end in enumerate(endings)]
    return with_note(repo, lines)


def junit(repo, scale):
    """500 test cases"""
    repo.write(".gitignore", "junit.xml\n")
    repo.write("cases.xml", report(*["", "", "", "", "skipped"] * 100 * scale))
    repo.policy(tests=COPIES_CASES)
    return ["run", "--force"]


def reply(repo, scale):
    """1 KB of prose"""
    repo.policy(tests="true")
    return ["stamp", repo.write("../reply", SENTENCES * 14 * scale)]


def patch(repo, scale):
    """10 hunks in 2 files, with no line numbers"""
    names = [f"src/{number}.txt" for number in range(2 * scale)]
    text = "".join(f"line {number}\n" for number in range(50))
    repo.commit(files=dict.fromkeys(names, text))
    repo.must("git", "evidence", "freeze", "--", "grep", "-q", "new", names[0])
    hunks = "".join(f"@@ @@\n line {n}\n-line {n + 1}\n+new\n" for n in range(0, 50, 10))
    return ["try", repo.write("../patch", "".join(f"--- a/{n}\n+++ b/{n}\n{hunks}" for n in names))]


def bundle(repo, scale):
    """5 new files of 1 KB, and 500 test cases"""
    junit(repo, scale)
    for number in range(5 * scale):
        repo.write(f"new/{number}", os.urandom(500).hex())
    return ["import", repo.export(repo.receipt()["id"], "-o", repo.path.parent / "bundle")]


def cost(repo, arguments):
    """CPU time and peak memory. A small process starts it, since a child inherits our peak."""
    script = (
        "import resource as r, subprocess as s, sys;"
        "code = s.call(sys.argv[1:], stdout=s.DEVNULL); u = r.getrusage(r.RUSAGE_CHILDREN);"
        "print(u.ru_utime + u.ru_stime, u.ru_maxrss); sys.exit(code)"
    )
    before = repo.git("for-each-ref", "--format=%(objectname)", NOTES)
    measured = repo.must(sys.executable, "-Sc", script, "git-evidence", *arguments)
    repo.git("update-ref", *([NOTES, before] if before else ["-d", NOTES]))
    return tuple(map(float, measured.stdout.split()))


def measure(make, scale):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        for key, value in (("user.name", "Tester"), ("user.email", "t@example.com")):
            subprocess.run(["git", "config", "--global", key, value], check=True)
        repo = Repo.create(Path(folder, "repo"))
        repo.commit(files={"app.txt": "one\n"})
        arguments = make(repo, scale)
        return arguments[0], *map(
            min, zip(*(cost(repo, arguments) for _ in range(RUNS)), strict=True)
        )


def main():
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        del os.environ[name]
    os.environ.update(PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}", GIT_CONFIG_NOSYSTEM="1")
    makers = {"record": record, "note": note, "report": junit}
    makers |= {"reply": reply, "patch": patch, "bundle": bundle}
    steps = " | ".join(f"to {scale:,}: time, memory" for scale in SCALES[1:])
    print(f"| Input | Usual size | Command | {steps} |\n{'| --- ' * (len(SCALES) + 2)}|")
    for name in sys.argv[1:] or makers:
        each = [measure(makers[name], scale) for scale in SCALES]
        cells = [
            f"{after[1] / before[1]:.1f}, {after[2] / before[2]:.1f}"
            for before, after in pairwise(each)
        ]
        usual = makers[name].__doc__
        print(f"| {name} | {usual} | `{each[0][0]}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
