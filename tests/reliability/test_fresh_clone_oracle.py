"""One person works carelessly, and each commit that the gate admits must pass in a fresh clone.

The oracle is that clone, with the checks' commands run by hand. It knows nothing of the product.
EVIDENCE_ORACLE_PUSHES=N plays N pushes of new stories, in place of the usual ones.
EVIDENCE_ORACLE_SEED=S starts them at a seed that an earlier run printed.
"""

import os
import random
import shutil
import subprocess
import time
from collections import Counter
from itertools import count

import pytest
from harness import Repo

PUSHES = int(os.environ.get("EVIDENCE_ORACLE_PUSHES", 0))
PUSHES_IN_A_STORY = 50

# The project's tools are as careless as real ones. The installer never removes a package, the
# build never removes an output, and the tests leave a file behind. The build's cache is right so
# long as a changed source gets a new time. A source names a path, which the tests need to exist.
INSTALL = "mkdir -p deps && for name in $(cat yarn.lock); do : > deps/$name; done"
BUILD = (
    "mkdir -p cache build && for name in $(ls src); do"
    " [ cache/$name -nt src/$name ] || cp src/$name cache/$name; cp cache/$name build/$name; done"
)
TEST = "for path in $(cat build/*); do test -e $path || bad=1; done; : > left.local; [ ! $bad ]"
PHASES = ("setup", "build", "tests")

#: Each path that a source may name, and the commands that provide it and then take it away.
DEPENDENCIES = {
    "deps/pad": ("echo base pad > yarn.lock", "echo base > yarn.lock"),
    "build/lib": ("echo src > src/lib; git add src", "rm src/lib"),
    "data.txt": (": > data.txt; git add data.txt", "git rm -q --cached data.txt"),
    "env.local": (": > env.local; git add -f env.local", "git rm -q --cached env.local"),
}
LEFT_IGNORED = ("deps/pad", "build/lib", "env.local")  # in the worktree, once taken away
HIDES_ANY_FAULT = "echo src > src/main; : > data.txt; : > env.local"
#: What a check's shell does once, in the middle of a run. Its parent is the tool.
INCIDENTS = {
    "an edit": f'(cd "$WORKTREE"; {HIDES_ANY_FAULT})',
    "a breaking edit": '(cd "$WORKTREE"; echo nothing > src/main; echo base > yarn.lock)',
    "a switch": 'git -C "$WORKTREE" checkout -qf -',
    "a change to the copy": HIDES_ANY_FAULT,
    "a kill": "kill -9 $PPID; exit 1",
    "a kill that leaves a mess": f"{HIDES_ANY_FAULT}; kill -9 $PPID; exit 1",
}
RUNS = [[], ["tests"], ["--commit=HEAD"], ["--staged"], ["-j2"], ["--force"], ["--fresh"]]


class FalsePass(AssertionError):
    pass


def checks(isolate, has_outputs):
    def in_phase(phase, command):
        incident = f'"$INCIDENTS/{phase}"'
        happens = f'what=$(cat {incident}); rm {incident}; eval "$what"'
        return f"if [ -e {incident} ]; then {happens}; fi; {command}"

    both = {"setup": in_phase("setup", INSTALL), "keep": ["deps", "cache"], "isolate": isolate}
    reusable = {"inputs": ["src", "yarn.lock"], "outputs": ["build"]} if has_outputs else {}
    return {
        "build": {"run": in_phase("build", BUILD), **both, **reusable},
        "tests": {"run": in_phase("tests", TEST), "needs": ["build"], **both},
    }


class Story:
    def __init__(self, folder, seed, policy, met):
        self.folder, self.met = folder, met
        self.random = random.Random(seed)
        self.decks = {}
        self.numbers = count()
        self.repo = repo = Repo.create(folder / "project")
        self.incidents = folder / "incidents"
        self.incidents.mkdir()
        self.env = {
            "WORKTREE": str(repo.path),
            "INCIDENTS": str(self.incidents),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }
        repo.write(".gitignore", "deps/\ncache/\nbuild/\n*.local\n")
        repo.write("yarn.lock", "base\n")
        repo.write("src/main", "src\n")
        repo.write("version", "")
        repo.policy(**policy)
        repo.push_ungated()
        repo.must("git-evidence", "install")
        repo.git("config", "evidence.publish", "false")
        self.shell("git checkout -qb one; git commit -qm One --allow-empty; git checkout -qb two")

    def draw(self, *options):
        """Choose as from a shuffled deck, so that a short story too meets every option."""
        if not (deck := self.decks.setdefault(repr(options), [])):
            deck += self.random.sample(options, len(options))
        return deck.pop()

    def shell(self, script):
        print("$", script)
        self.repo.must("sh", "-ec", script)

    def evidence(self, *args):
        result = self.repo.call("git-evidence", *args, env=self.env)
        print("$ git evidence", *args, "# exit", result.code)
        return result

    def play(self, pushes):
        goal = self.met["pushes"] + pushes
        for path in LEFT_IGNORED[:2]:
            self.loses_a_dependency(path)
        while self.met["pushes"] < goal:
            self.draw(*[self.loses_a_dependency] * 3, self.breaks_and_fixes, self.switches)()

    def loses_a_dependency(self, path=None):
        """With a `path`, nothing is left to chance."""
        deliver = self.delivers_plainly if path else self.delivers
        path = path or self.draw(*DEPENDENCIES)
        provide, take_away = DEPENDENCIES[path]
        deliver(f"echo {path} > src/main; {provide}")
        deliver(f"echo {path} > src/main; {provide}; git add -u; {take_away}")

    def delivers_plainly(self, change):
        self.shell(f"{change}; {INSTALL}; git commit -qam Change")
        self.pushes_with_the_tool()

    def breaks_and_fixes(self):
        self.delivers(f"echo {self.draw('left.local', 'nothing')} > src/main")
        self.delivers("echo src > src/main")

    def switches(self):
        self.delivers("git checkout -qf -")

    def delivers(self, change):
        """Commit a change, perhaps run something, and push. Ignored files always stay."""
        tidy = "git clean -fq; " * self.draw(True, True, True, False)
        is_new_tree = self.draw(True, True, True, False)
        bump = f"echo {next(self.numbers)} > version; " * is_new_tree
        amend = self.draw("", "", "--amend")
        self.shell(f"{tidy}{change}; {bump}git commit -qam Change --allow-empty {amend}")
        if self.draw(True, False):
            self.shell(f"{INSTALL}; {BUILD}")
            self.met["builds by hand"] += 1
        self.draw(self.pushes_with_the_tool, self.runs_and_pushes, self.is_disturbed)()

    def pushes_with_the_tool(self):
        """Undisturbed, it must also refuse nothing that passes."""
        commit = self.repo.git("rev-parse", "HEAD")
        if not self.pushes(lambda *args: self.evidence("push", "origin", *args)):
            assert not self.passes_in_a_fresh_clone(self.repo.path, commit), "a false refusal"

    def runs_and_pushes(self):
        if self.draw(True, False):
            self.shell(HIDES_ANY_FAULT)
            self.met["runs beside uncommitted files"] += 1
        self.evidence("run", *self.draw(*RUNS))
        self.pushes(self.repo.push)

    def is_disturbed(self):
        name = self.draw(*INCIDENTS)
        (incident := self.incidents / self.draw(*PHASES)).write_text(INCIDENTS[name])
        print(f"# {name}, during {incident.name}")
        if self.draw(True, False):
            self.pushes(lambda *args: self.evidence("push", "origin", *args))
        else:
            self.evidence("run", *self.draw([], ["--commit=HEAD", "--force"]))
            self.pushes(self.repo.push)
        self.met[name] += not incident.exists()
        incident.unlink(missing_ok=True)
        if PUSHES and self.draw(True, False):  # not in the usual stories, which must repeat exactly
            self.is_killed_at_any_moment()
        self.pushes_with_the_tool()

    def is_killed_at_any_moment(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with self.repo.start("run", "--force", env=os.environ | self.env, **quiet) as tool:
            time.sleep(self.random.uniform(0.1, 0.8))
            tool.kill()
        print("# a kill at any moment; exit", tool.returncode)
        self.met["a kill at any moment"] += tool.returncode < 0

    def pushes(self, push):
        """Push HEAD as a new branch, and return whether the remote then has that branch."""
        self.met["pushes"] += 1
        branch = f"push-{next(self.numbers)}"
        result = push(f"HEAD:refs/heads/{branch}")
        is_admitted = bool(self.repo.server.git("branch", "--list", branch))
        print(f"# {branch} is", "admitted" if is_admitted else f"refused: {result}")
        assert is_admitted == result.admitted, result
        self.met["admitted" if is_admitted else "not admitted"] += 1
        if is_admitted and not self.passes_in_a_fresh_clone(self.repo.remote, f"origin/{branch}"):
            raise FalsePass(result)
        return is_admitted

    def passes_in_a_fresh_clone(self, source, revision):
        clone = Repo(self.folder / "fresh")
        self.repo.git("clone", "-qns", "--template=", source, clone.path)
        clone.git("checkout", "-q", "--detach", revision)
        result = clone.call("sh", "-c", f"({INSTALL}) && ({BUILD}) && ({TEST})")
        shutil.rmtree(clone.path)
        return result.code == 0


@pytest.mark.slow
@pytest.mark.parametrize("has_outputs", [False, True], ids=["rebuilt", "restored"])
def test_under_isolate_every_admitted_commit_passes_in_a_fresh_clone(tmp_path, capsys, has_outputs):
    """A story's steps are printed only if it fails."""
    chance = random.getrandbits(32) if PUSHES else int(has_outputs)
    seeds, met = count(int(os.environ.get("EVIDENCE_ORACLE_SEED", chance))), Counter()
    while (left := (PUSHES // 2 or 10) - met["pushes"]) > 0:
        print("seed", seed := next(seeds))
        story = Story(tmp_path / str(seed), seed, checks(True, has_outputs), met)
        story.play(min(left, PUSHES_IN_A_STORY))
        shutil.rmtree(story.folder)
        capsys.readouterr()
    print(dict(met))
    assert met["admitted"] and met["not admitted"] and any(met[name] for name in INCIDENTS), met


@pytest.mark.slow
@pytest.mark.parametrize("path", LEFT_IGNORED)
def test_without_isolate_the_oracle_finds_a_false_pass(tmp_path, path):
    with pytest.raises(FalsePass):
        Story(tmp_path, 0, checks(False, False), Counter()).loses_a_dependency(path)
