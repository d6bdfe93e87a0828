"""Two people work in two clones of one remote, and the gate must agree with a model of it.

The model imports nothing of the product. It learns of files and history from git, and of runs from
having asked for them. EVIDENCE_MODEL_STORIES=N plays N new stories, in place of the usual ones.

After a refusal that is not for a failure, typing the first hint must lead to an admission. A second
test asks that of one person with an untidy worktree and less well-behaved checks.
"""

import json
import os
import random
import re
import shutil
from collections import Counter
from functools import partial
from itertools import count
from typing import NamedTuple

import pytest
from harness import NOTES, SWITCHED, Repo, report, writes
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

STORIES = int(os.environ.get("EVIDENCE_MODEL_STORIES", 0))
READS = {"whole": ("a", "b"), "part": ("a",)}  # each check's files
OTHER = {"ana": "ben", "ben": "ana"}
MAX_HINTS = 4  # one may be a `git evidence push` whose failure in a copy is set aside


class Run(NamedTuple):
    nonce: str
    who: str
    subject: tuple
    tree: tuple
    passed: bool
    clean: bool
    knew: frozenset  # the nonces that its clone held when it started


def subjects(files):
    return [(check, *map(files.get, paths)) for check, paths in READS.items()]


def tree_of(files):
    return tuple(sorted(files.items()))


def supersedes(passed, failure):
    return failure.nonce in passed.knew and passed.clean >= failure.clean


def counting_passes(runs, subject, files):
    """No check reads a file. So a pass counts for its whole subject, until a failure stands on a
    tree of that. For a failure in a copy, only a pass on the same tree changes that.
    """
    passes = [run for run in runs if run.subject == subject and run.passed]
    failures = [run for run in runs if run.subject == subject and not run.passed]
    are_lifted = all(
        any(supersedes(p, f) and (p.tree == f.tree or not f.clean) for p in passes)
        for f in failures
    )
    return [run for run in passes if are_lifted or run.tree == tree_of(files)]


def state(runs, subject, files):
    passes = counting_passes(runs, subject, files)
    failures = [run for run in runs if run.subject == subject and not run.passed]
    if any(not any(supersedes(p, f) for p in passes) for f in failures):
        return "fail"
    return "flaky" if failures else "pass" if passes else "missing"


def admits(runs, files):
    return all(state(runs, subject, files) in ("pass", "flaky") for subject in subjects(files))


class Place(Repo):
    """A repository, and the runs that it holds according to the model."""

    def __init__(self, path):
        super().__init__(path)
        self.name = path.name
        self.runs = set()

    def on_disk(self):
        return {path.name: path.read_text() for path in self.path.glob("[ab]")}

    def files(self, commit="HEAD"):
        return dict(line.split(":")[1:] for line in self.git("grep", "^.$", commit).split())

    def commits(self, *revisions):
        return self.git("rev-list", "--ignore-missing", *revisions, "--").split()

    def runs_for(self, commits):
        wanted = {subject for commit in commits for subject in subjects(self.files(commit))}
        return {run for run in self.runs if run.subject in wanted}

    def stored(self):
        lines = self.call("git", "grep", "-h", ".", NOTES).stdout.splitlines()
        return {json.loads(line)["nonce"] for line in lines}


def nonces(runs):
    return frozenset(run.nonce for run in runs)


def follow_hints(repo, *refs):
    """Types each refusal's first hint. Returns how many it took, or None if a check has failed."""
    refusals = []
    while not (push := repo.push(*refs)).admitted:
        assert push.refused, push
        if re.search(r"(?m)^  \S+ +fail ", push.stderr):
            return None
        assert len(refusals) < MAX_HINTS, f"a dead end: {[*refusals, push]}"
        typed = repo.call("sh", "-c", push.hint(), env={"GIT_EDITOR": "echo as hinted >"})
        refusals.append((push, typed))
    return len(refusals)


people = st.sampled_from(list(OTHER))
edits = st.sampled_from([None, ("a", "0"), ("a", "1"), ("a", "2"), ("b", "0"), ("b", None)])
names = st.sampled_from([(), (), ("whole",), ("part",)])
flag = st.booleans()


class Team(RuleBasedStateMachine):
    def __init__(self, start, folder, switch, met):
        super().__init__()
        shutil.copytree(start, folder)
        self.folder, self.switch, self.met = folder, switch, met
        self.clones = {name: Place(folder / name) for name in OTHER}
        self.remote = Place(folder / "origin.git")
        self.numbers = count()

    def teardown(self):
        shutil.rmtree(self.folder)

    def edit(self, clone, edit):
        if edit and edit[1]:
            clone.write(*edit)
        elif edit:
            (clone.path / edit[0]).unlink(missing_ok=True)

    @rule(who=people, edit=edits, how=st.sampled_from(["all", "amend", "tracked"]))
    def commits(self, who, edit, how):
        """`tracked` forgets a new file."""
        self.edit(clone := self.clones[who], edit)
        clone.git("add", "-u" if how == "tracked" else "-A")
        amend = ["--amend"] if how == "amend" and clone.commits("origin/main..HEAD") else []
        clone.git("commit", "-q", "--allow-empty", *amend, "-m", f"Change {next(self.numbers)}")

    @rule(who=people, then=st.sampled_from(["rebase", "stay", *OTHER]))
    def fetches(self, who, then):
        """A name is that of a branch to go on from."""
        (clone := self.clones[who]).git("fetch", "-q")
        if then == "stay":
            return
        clone.git("clean", "-fq")
        clone.git("reset", "-q", "--hard")
        if then in OTHER:
            clone.git("reset", "-q", "--hard", f"origin/{then}")
        elif clone.call("git", "rebase", "-Xtheirs", "origin/main").code:
            clone.git("rebase", "--abort")

    @rule(who=people, edit=edits, passes=flag, force=flag, checks=names, clean=flag)
    def runs(self, who, edit, passes, force, checks, clean):
        self.edit(clone := self.clones[who], edit)
        self.switch.unlink(missing_ok=True) if passes else self.switch.touch()
        options = ["--force"] * force + ["--commit=HEAD"] * clean
        result = clone.evidence("run", "--json", *options, *checks)
        said = {check["name"]: check for check in result.json["checks"]}
        receipts = {receipt["id"]: receipt for receipt in result.json["receipts"]}
        assert said.keys() == set(checks or READS), result
        for subject in subjects(files := clone.files() if clean else clone.on_disk()):
            if check := said.get(subject[0]):
                proven = any(r.clean >= clean for r in counting_passes(clone.runs, subject, files))
                skips = proven and not force and state(clone.runs, subject, files) != "fail"
                assert check["skipped"] == skips, result
                if not skips:
                    nonce = receipts[check["receipt"]]["nonce"]
                    clone.runs.add(
                        Run(nonce, who, subject, tree_of(files), passes, clean, nonces(clone.runs))
                    )
                assert check["state"] == state(clone.runs, subject, files), result
        assert result.code == (not passes and not all(c["skipped"] for c in said.values())), result
        self.agree_on_the_stores()

    @rule(who=people)
    def syncs(self, who):
        (clone := self.clones[who]).sync()
        clone.runs |= self.remote.runs
        tips = self.remote.git("rev-parse", "--branches").split()
        self.remote.runs |= clone.runs_for(clone.commits("--remotes", *tips))
        self.agree_on_the_stores()

    @rule(who=people, edit=edits, gc=flag)
    def prunes(self, who, edit, gc):
        """A subject's runs stay if one is published, or a commit or the worktree has it."""
        self.edit(clone := self.clones[who], edit)
        clone.must("git", "evidence", "prune", "--older-than=now")
        if gc:
            clone.git("gc", "-q", "--prune=now")
        staying = clone.runs_for(clone.commits("--branches", "--remotes")) | self.remote.runs
        kept = {*subjects(clone.on_disk()), *(run.subject for run in staying & clone.runs)}
        dropped = {run for run in clone.runs if run.subject not in kept}
        clone.runs -= dropped
        self.met["runs pruned"] += len(dropped)
        self.agree_on_the_stores()

    @rule(who=people)
    def asks(self, who):
        result = (clone := self.clones[who]).evidence("status")
        assert result.code == (not admits(clone.runs, clone.on_disk())), result

    @rule(who=people, to_main=flag)
    def pushes(self, who, to_main):
        """To main if that is a fast-forward, else by force to a branch of their own."""
        clone = self.clones[who]
        history, files = clone.commits("HEAD"), clone.files()
        branch = "main" if to_main and self.remote.git("rev-parse", "main") in history else who
        old = self.remote.git("rev-parse", branch)
        held = history[0] in [old, *clone.commits("origin/main")]
        new = [history[0], *clone.commits("HEAD", "^origin/main", f"^{old}")]
        at_first = held or admits(clone.runs, files)

        push = clone.push("--force", f"HEAD:refs/heads/{branch}")

        moves, going = old != history[0], clone.runs_for(new)
        # The hook fetches evidence for main, and before it publishes any. Then that counts too.
        publishes = going - self.remote.runs or clone.stored() != nonces(clone.runs)
        if moves and (branch == "main" or (at_first and publishes)):
            clone.runs |= self.remote.runs
        expected = held or admits(clone.runs, files)
        if expected and moves:
            self.remote.runs |= going
        assert push.admitted or not expected, f"a false refusal: {push}"
        assert push.refused or expected, f"a false pass: {push}"
        assert self.remote.git("rev-parse", branch) == (history[0] if expected else old)
        self.agree_on_the_stores()
        self.met["refused for a failure that the push itself fetched"] += at_first and not expected
        if not held:
            self.count(clone, files, expected)
        if (
            "fail" not in {state(clone.runs, subject, files) for subject in subjects(files)}
            and not expected
        ):
            self.follows_the_hints(who, branch)

    def follows_the_hints(self, who, branch):
        """In a copy of all three repositories, so that the story goes on without those runs."""
        self.switch.unlink(missing_ok=True)
        copy = shutil.copytree(self.folder, self.folder.with_name("hinted"), symlinks=True)
        typed = follow_hints(Repo(copy / who), "--force", f"HEAD:refs/heads/{branch}")
        self.met["admitted after typing the hints"] += bool(typed)
        shutil.rmtree(copy)

    @rule(who=people, edit=edits, fails=flag, clean=flag, to_main=flag)
    def delivers(self, who, edit, fails, clean, to_main):
        """The steps in their usual order, which chance alone seldom finds."""
        self.commits(who, edit, "all")
        if fails:
            self.runs(who, None, False, True, ("whole",), clean)
        self.runs(who, None, True, False, (), clean)
        self.pushes(who, to_main)

    @rule(who=people, sync=flag)
    def builds_on_the_other(self, who, sync):
        self.fetches(who, OTHER[who])
        if sync:
            self.syncs(who)
        self.commits(who, None, "amend")
        self.pushes(who, False)

    @rule(who=people, clean=flag)
    def passes_where_the_other_failed(self, who, clean):
        for name in (OTHER[who], who):
            self.fetches(name, who)
            self.runs(name, None, name == who, name != who, (), clean)
        self.syncs(OTHER[who])
        self.commits(who, None, "all")
        self.pushes(who, False)
        self.runs(who, None, True, False, (), True)
        self.pushes(who, True)

    @rule(who=people, edit=edits, passes=flag)
    def gives_an_attempt_up(self, who, edit, passes):
        self.runs(who, edit, passes, False, (), False)
        self.fetches(who, "rebase")
        self.prunes(who, None, False)

    def agree_on_the_stores(self):
        for place in (*self.clones.values(), self.remote):
            assert place.stored() == nonces(place.runs), f"the records of {place.name}"

    def count(self, clone, files, admitted):
        states = {state(clone.runs, subject, files) for subject in subjects(files)}
        alone = admits([run for run in clone.runs if run.who == clone.name], files)
        self.met["admitted"] += admitted
        self.met["admitted after a superseded failure"] += admitted and "flaky" in states
        self.met["refused for want of a pass"] += "missing" in states
        self.met["refused for a failure"] += "fail" in states
        self.met["decided by the other clone's evidence"] += admitted != alone


@pytest.mark.slow
def test_the_gate_agrees_with_its_model(tmp_path, switch):
    first = Repo.create(tmp_path / "start/origin")
    first.write("a", "0")
    first.policy(whole=SWITCHED, part={"run": SWITCHED, "inputs": READS["part"]})
    first.push_ungated("main", "main:ana", "main:ben")
    for name in OTHER:
        first.teammate(name).git("remote", "set-url", "origin", "../origin.git")
    met = Counter()
    manner = settings(
        max_examples=STORIES or 5,
        stateful_step_count=40 if STORIES else 15,
        phases=[Phase.generate],  # shrinking would take many minutes, and say nothing meanwhile
    )
    # What a seed draws changes with Hypothesis's version, so one that leaves a case out is not all.
    for number in [random.getrandbits(32)] if STORIES else range(5):
        print("seed", number, flush=True)
        team = partial(Team, tmp_path / "start", tmp_path / "story", switch, met)
        run_state_machine_as_test(seed(number)(team), settings=manner)
        if met and all(met.values()):
            break
    print(dict(met))
    assert met and all(met.values()), met


#: Each passes on any tree of these stories, in a worktree that has the ignored `tools/ok`.
CHECKS = {
    "plain": "true",
    "part": {"run": "true part", "inputs": ["a"]},
    "installed": "tools/ok",
    "prepared": {"run": "tools/ok prepared", "setup": "mkdir tools && cp ok tools/"},
    "formats": "grep -q untidy b && echo tidy > b; true",
    "litters": "touch .lintcache",
    "reports": {"run": writes("r.xml", report("")), "junit": "r.xml"},
    "lists": "git ls-files > /dev/null",
    "disturbed": 'test ! -e "$SWITCH" || { echo meanwhile >> a; rm "$SWITCH"; false; }',
}
#: What a person does. `$N` is new each time.
STEPS = [
    *["echo $N > a", "echo $N > a; git add a", "echo untidy > b", "chmod +x a", "rm -f c"],
    *["echo $N > new$N", "echo $N > new$N; git add new$N", "git mv c moved", "echo T=$N > .env"],
    "git update-index --assume-unchanged a; echo $N > a",
    *["git commit -qam $N", "git commit -qm $N", "git add --all :!.env; git commit -qm $N"] * 2,
    *["git evidence run"] * 5,
    *["git evidence run --commit HEAD", 'touch "$SWITCH"; git evidence run --force; rm "$SWITCH"'],
    *["git checkout -q .", "git stash -uq", "git switch -qC other", "git switch -q main"],
    "git push -q --no-verify --force origin main:topic",
]


@pytest.mark.slow_variants
@pytest.mark.parametrize("number", range(STORIES or 12))
def test_the_first_hint_leads_to_an_admission(repo, switch, number):
    number = random.getrandbits(32) if STORIES else number
    chance = random.Random(number)
    names = chance.sample(list(CHECKS), 2)
    print("seed", number, "with", names)
    repo.write(".gitignore", "tools/\n")
    for path in ("ok", "tools/ok"):
        repo.write(path, "#!/bin/sh\n", executable=True)
    repo.commit(files=dict.fromkeys("abc", "first\n"))
    repo.policy(**{name: CHECKS[name] for name in names})
    repo.push_ungated("main")
    repo.commit(files={"a": "second\n"})
    for part in range(2):
        for index, step in enumerate(chance.choices(STEPS, k=6)):
            print(step)
            repo.call("sh", "-c", step, env={"N": f"{part}{index}"})
        stashes = repo.git("stash", "list")
        assert follow_hints(repo, "main") is not None
        assert repo.git("stash", "list") == stashes and ".env" not in repo.git("ls-tree", "main")
