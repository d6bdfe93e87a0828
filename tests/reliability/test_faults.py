"""Kills, full disks, stale locks and `git gc` damage nothing, lose nothing and admit nothing.

A slice runs by default, and all of it with EVIDENCE_TESTS_ALL_FAULTS=1.
"""

import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple

import pytest
from harness import NOTES, Repo
from harness.faults import TOOL, Faults, small_disk

pytestmark = pytest.mark.external

ALL = bool(os.environ.get("EVIDENCE_TESTS_ALL_FAULTS"))
ARTIFACTS, SNAPSHOTS = "refs/evidence/artifacts", "refs/evidence/snapshots"
# It says in $TRAIL that it started, and then that it passed.
CHECK = 'echo started >> "$TRAIL"; cat app.txt; rev app.txt >&2; touch out.txt; test ! -e "$SWITCH"'
CHECK += ' && echo passed >> "$TRAIL"'


class Scenario(NamedTuple):
    command: str
    acknowledges: str  # the words by which it says that its work is done
    kills: int  # of the 500
    first: str = ":"


RAN = r"(?m)^evidence: .*\b(pass|fail)"
SCENARIOS = {
    "run": Scenario("run --force", RAN, 90, first="echo edited > app.txt; echo new > new.txt"),
    "run that fails": Scenario("run --force", RAN, 60, first='touch "$SWITCH"'),
    "run in a copy": Scenario("run --force --commit untested", RAN, 50),
    "sync": Scenario("sync --all --artifacts", "published", 120),
    "import": Scenario("import ../../bundle", "(?m)^imported", 90),
    "prune": Scenario("prune --older-than now", "dropped", 90),
}


def build(folder, *options):
    """A clone and its remote, each with evidence that the other lacks, and a teammate's bundle."""
    repo = Repo.create(folder / "here/my café", *options)
    (folder / "there").mkdir()
    repo.remote = repo.remote.rename(folder / "there/remote.git")
    repo.git("remote", "set-url", "origin", "../../there/remote.git")
    fails = {"env": {"SWITCH": str(folder)}}

    def commit(name):
        repo.git("tag", name, repo.commit(name, {"app.txt": f"{name}\n"}))

    repo.write(".gitignore", "out.txt\n")
    repo.git("tag", "base", repo.policy(tests={"run": CHECK, "outputs": "out.txt"}))
    commit("untested")
    commit("fails-there")
    repo.passes()
    repo.push_ungated()
    repo.sync("--artifacts")
    mate = repo.clone(name="mate")
    assert mate.evidence("run", "--force", **fails).code == 1
    mate.sync("--artifacts")
    mate.write("app.txt", "the teammate's edit\n")
    mate.export(mate.receipt()["id"]).rename(folder / "bundle")
    shutil.rmtree(mate.path)
    commit("fails-here")
    repo.passes()
    assert repo.evidence("run", "--force", **fails).code == 1
    repo.write("app.txt", "abandoned\n")
    repo.passes()
    commit("passes")
    repo.passes()
    for hooks in (repo.path / ".git/hooks", repo.remote / "hooks"):
        shutil.rmtree(hooks)


def stored_items(repo):
    """Each line as (NOTES, key, line), and each artifact and snapshot as (its ref, key, "")."""
    refs, found = repo.git("for-each-ref", "--format=%(refname)").split(), set()
    if NOTES in refs:
        for hit in repo.git("grep", "-a", "-e", "", NOTES).splitlines():
            _, path, line = hit.split(":", 2)
            found.add((NOTES, path.replace("/", ""), line))
    for ref in {ARTIFACTS, SNAPSHOTS}.intersection(refs):
        paths = repo.git("ls-tree", "-rt", "--name-only", ref).split()
        found.update((ref, path.replace("/", ""), "") for path in paths if path.count("/") == 2)
    return found


def comparable(held):
    """Less what differs between two like runs."""
    return {(ref, key, line and json.loads(line)["result"]) for ref, key, line in held}


class Experiment:
    """One scenario, which can be run many times from the same start."""

    def __init__(self, folder, built, scenario):
        self.folder, self.scenario = folder / "experiment", scenario
        self.repo = Repo(self.folder / "here/my café", self.folder / "there/remote.git")
        self._start, self._trail = folder / "start", folder / "trail"
        subprocess.run(["cp", "-a", built, self.folder], check=True)
        self.repo.must("sh", "-c", scenario.first)
        for path in self.repo.path.iterdir():  # with a fresh file, git's steps vary by the clock
            os.utime(path, (1e9, 1e9))
        subprocess.run(["cp", "-a", self.folder, self._start], check=True)
        self.faults = Faults(folder / "faults", self.repo, scenario.command.split())
        self._before, self._admitted_before = self._held(), self._admitted()
        self._without_fault = self.faults.none()
        assert re.search(scenario.acknowledges, self._without_fault.output), self._without_fault
        self._after, self._admitted_after = self._held(), self._admitted()
        assert self._admitted_before == {"fails-there", "passes"} and self._before != self._after
        self.rewind()

    def rewind(self):
        self._trail.write_text("")
        shutil.rmtree(self.folder.parent / "cache", ignore_errors=True)
        for side in ("here", "there"):
            for path in (self.folder / side).iterdir():
                shutil.rmtree(path)
            subprocess.run(["cp", "-a", f"{self._start / side}/.", self.folder / side], check=True)

    @contextmanager
    def attempt(self, what):
        self.rewind()
        try:
            yield
        except AssertionError as error:
            error.add_note(f"with {what}")
            raise

    def succeeded(self, result):
        return result.code == self._without_fault.code

    def recovers_from(self, result):
        """Asserts all that is promised after a fault. Gives the fixes that it had to type."""
        self._is_sound()
        if self.succeeded(result) or re.search(self.scenario.acknowledges, result.output):
            for now, after in zip(self._held(), self._after, strict=True):
                # A run may warn, and go without its artifacts.
                spared = ARTIFACTS if "were not stored" in result.stderr else None
                assert {one for one in comparable(after) if one[0] != spared} <= comparable(now), (
                    result
                )
        self.age_locks()
        fixes = []
        admitted = self._admitted(fixes)
        assert admitted <= self._admitted_before | self._admitted_after, result
        assert admitted >= self._admitted_before & self._admitted_after, result
        self._has_one_true_receipt_for_each_run()
        again = self._with_fixes(self.scenario.command.split(), fixes)
        assert self.succeeded(again), again
        self._is_sound()
        for now, after in zip(self._held(), self._after, strict=True):
            assert {one for one in comparable(now) if one[2] != "unfinished"} == comparable(
                after
            ), again
        return fixes

    def age_locks(self):
        """The user comes back later. Only a fresh lock is waited for."""
        for lock in self.folder.rglob("*.lock"):
            os.utime(lock, (0, 0))

    def _is_sound(self):
        sides = (self.repo, self.repo.server), self._held(), self._before, self._after
        for repo, now, before, after in zip(*sides, strict=True):
            fsck = repo.call("git", "fsck", "--strict", "--no-dangling")
            assert (fsck.code, fsck.output) == (0, ""), fsck
            assert before & after <= now

    def _has_one_true_receipt_for_each_run(self):
        if not self.scenario.command.startswith("run"):
            return
        held = stored_items(self.repo)
        new = [json.loads(line) for line in {one[2] for one in held - self._before[0]} if line]
        trail = self._trail.read_text().split()
        assert trail.count("started") <= len(new) <= 1
        for receipt in new:
            assert receipt["result"] != "pass" or "passed" in trail
            assert receipt["result"] != "fail" or "passed" not in trail
            assert all((ARTIFACTS, one["sha256"], "") in held for one in receipt["artifacts"])
            assert not receipt["dirty"] or (SNAPSHOTS, receipt["tree"], "") in held

    def _held(self):
        return stored_items(self.repo), stored_items(self.repo.server)

    def _admitted(self, fixes=None):
        answer = self._with_fixes(["verify", "base..passes", "--json"], fixes).json
        names = self.repo.git("log", "--format=%H %s", "base..passes").split()
        return {names[names.index(c["commit"]) + 1] for c in answer["commits"] if c["admitted"]}

    def _with_fixes(self, args, fixes):
        while True:
            result = self.repo.call(TOOL, *args)
            if result.code != 2 and "warning:" not in result.stderr:
                return result
            assert "hint: " in result.stderr and result.hint() not in fixes, result
            fixes.append(result.hint())
            is_remote = "in the remote's git directory" in result.stderr
            (self.repo.server if is_remote else self.repo).follow(result)


@pytest.fixture(scope="session")
def built():
    return {}


@pytest.fixture
def experiment_for(tmp_path, tmp_path_factory, built, monkeypatch, scratch):
    monkeypatch.setenv("TRAIL", str(tmp_path / "trail"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def make(name, *options):
        if options not in built:
            build(folder := tmp_path_factory.mktemp("built"), *options)
            built[options] = folder
        return Experiment(tmp_path, built[options], SCENARIOS[name])

    return make


def shuffled(items):
    return random.Random(6).sample(items, len(items))


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_kill_at_any_point_does_no_harm(experiment_for, name):
    experiment, seen = experiment_for(name), Counter()
    wanted = experiment.scenario.kills if ALL else 3
    points = experiment.faults.points(experiment.folder.parent)
    for point in shuffled(points):
        with experiment.attempt(point):
            if not (result := experiment.faults.kill(point)):
                seen["not reached"] += 1
                continue
            seen["needed a fix"] += bool(experiment.recovers_from(result))
        seen["group" if point.whole_group else "tool" if point.process == TOOL else "git"] += 1
        if (kills := seen["group"] + seen["tool"] + seen["git"]) == wanted:
            break
    print(f"\n{name}: {len(points)} points, {dict(seen)}")
    assert kills == wanted and seen["not reached"] <= 1 + wanted // 10


@pytest.mark.parametrize(
    ("name", "disk"),
    [
        *((name, "experiment/here") for name in SCENARIOS),
        ("sync", "experiment/there"),
        ("run in a copy", "scratch"),
        ("import", "scratch"),
    ],
)
def test_a_full_disk_does_no_harm(experiment_for, tmp_path, name, disk):
    """With ever more room, until it is enough."""
    if disk == "scratch":
        (tmp_path / "cache").touch()  # so the copy is a temporary one
    experiment, short = experiment_for(name), 0
    with small_disk(tmp_path / disk) as fill:
        for pages in range(60) if ALL else (1, 10):
            with experiment.attempt(f"{pages} pages free"):
                filler = fill(pages)
                result = experiment.faults.none()
                filler.unlink()
                assert experiment.recovers_from(result) == []
                if not experiment.succeeded(result) or "warning:" in result.stderr:
                    short += 1
                    assert "hint: free some space" in result.stderr, result
                elif short:  # a TMPDIR with no room at all is passed over
                    break
    print(f"\n{name}, {disk}: {pages + 1} levels, {short} too full")
    assert 0 < short < 60


def test_a_check_that_fills_the_disk_and_fails_is_not_hidden_by_its_earlier_pass(tmp_path, switch):
    (disk := tmp_path / "disk").mkdir()
    with small_disk(disk):
        repo = Repo.create(disk / "repo")
        repo.policy(tests=f'test ! -e "$SWITCH" || cat /dev/zero > ../filler # {"long " * 250}')
        repo.passes()
        switch.touch()
        run = repo.evidence("run", "--force")
        assert run.code == 2 and "free some space" in run.stderr
        assert repo.verify() == 2
        (disk / "filler").unlink()
        assert repo.states() == {"tests": "fail"}


TRACKING = "here/*/.git/refs/evidence/remotes/*"
#: A scenario, the file that is locked, and whether the scenario needs that file.
LOCKS = [
    ("run", f"here/*/.git/{SNAPSHOTS}", True),
    ("run", f"here/*/.git/{ARTIFACTS}", True),
    ("run", "here/*/.git/index", False),
    ("run", "here/*/.git/packed-refs", False),
    ("run that fails", f"here/*/.git/{NOTES}", True),
    ("run in a copy", "here/*/.git/index", False),
    ("sync", f"here/*/.git/{NOTES}", True),
    ("sync", f"here/*/.git/{ARTIFACTS}", True),
    ("sync", f"{TRACKING}/evidence", True),
    ("sync", f"{TRACKING}/artifacts", True),
    ("sync", "here/*/.git/packed-refs", False),
    ("sync", f"there/*/{NOTES}", True),
    ("sync", f"there/*/{ARTIFACTS}", True),
    ("import", f"here/*/.git/{NOTES}", True),
    ("import", f"here/*/.git/{ARTIFACTS}", True),
    ("import", f"here/*/.git/{SNAPSHOTS}", True),
    ("import", "here/*/.git/index", False),
    ("prune", f"here/*/.git/{NOTES}", True),
    ("prune", f"here/*/.git/{ARTIFACTS}", True),
    ("prune", f"here/*/.git/{SNAPSHOTS}", True),
    ("prune", f"{TRACKING}/artifacts", True),
    ("prune", "here/*/.git/packed-refs", True),
    ("prune", "here/*/.git/index", False),
]
REFTABLE_LOCKS = [*((name, "here") for name in SCENARIOS), ("sync", "there")]


def assert_survives_stale_lock(experiment, pattern, is_needed):
    folder, _, name = pattern.rpartition("/")
    (lock := next(experiment.folder.glob(folder)) / f"{name}.lock").touch()
    if not ALL:
        experiment.age_locks()
    result = experiment.faults.none()
    assert lock.exists() and (experiment.succeeded(result) or lock.name in result.stderr), result
    fixes = experiment.recovers_from(result)
    assert len(fixes) == is_needed and lock.exists() != is_needed


@pytest.mark.parametrize(("name", "locked", "is_needed"), LOCKS if ALL else LOCKS[2::3])
def test_a_stale_lock_does_no_harm_and_the_hint_frees_it(experiment_for, name, locked, is_needed):
    assert_survives_stale_lock(experiment_for(name), locked, is_needed)


@pytest.mark.parametrize(("name", "side"), REFTABLE_LOCKS if ALL else REFTABLE_LOCKS[-1:])
def test_so_does_a_stale_lock_on_a_reftable(new_git, experiment_for, name, side):
    experiment = experiment_for(name, "--ref-format=reftable")
    assert_survives_stale_lock(experiment, f"{side}/**/reftable/tables.list", True)


WRITERS = ("add", "apply", "fetch", "hash-object", "index-pack", "push", "update-", "write-tree")


@pytest.mark.parametrize("name", SCENARIOS)
def test_git_gc_at_any_point_does_no_harm(experiment_for, name):
    experiment = experiment_for(name)
    starts = [start for start in experiment.faults.starts_of_git() if start.startswith(WRITERS)]
    starts += [f"in {start}" for start in starts if start.startswith("update-ref")]
    cases = [(start, slow) for start in starts for slow in (False, True)]
    if not ALL:
        cases = shuffled([case for case in cases if re.search("update-ref|hash-o", case[0])])[:2]
    stopped = 0
    for start, slow in cases:
        with experiment.attempt(f"a {'slow' if slow else 'whole'} gc at {start}"):
            result = experiment.faults.gc(start, slow)
            assert (experiment.folder.parent / "faults" / ("ended" if slow else "gc")).exists()
            assert experiment.recovers_from(result) == []
            stopped += not experiment.succeeded(result)
            assert experiment.succeeded(result) or "git gc" in result.stderr, result
    print(f"\n{name}: {len(cases)} times gc, which stopped the command {stopped} times")
