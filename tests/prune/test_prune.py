"""`prune` frees space, and changes no verdict that anyone can ask for."""

import json
import math
import os
import random
import shutil
import signal
import time

import pytest
from harness import NOTES, SWITCHED, Repo, edit, files_in, forged, sha256, wait_for, writes
from hypothesis import given
from hypothesis import strategies as st
from test_read_only import sandboxed

from git_evidence.git.gc import MARK
from git_evidence.git.refs import alone, beside_others
from git_evidence.git.repository import Repository
from git_evidence.model.age import DAY, cutoff_of
from git_evidence.model.pruning import Facts, Reach, to_drop
from git_evidence.model.record import timestamp

ARTIFACTS = "refs/evidence/artifacts"
SNAPSHOTS = "refs/evidence/snapshots"
LONG_AGO = dict.fromkeys(("started_at", "finished_at"), "2001-01-01T00:00:00Z")


def prune(repo, *args, age="now"):
    return repo.must("git-evidence", "prune", "--json", "--older-than", age, *args).json


def ids(repo):
    return {sha256(line) for line in repo.lines()}


def abandoned(repo, *command, content=None):
    """The receipt of a run on an edit that was then undone."""
    repo.write("app.txt", content or os.urandom(8).hex())
    receipt = repo.receipt(*(["--", *command] if command else []))
    repo.git("checkout", "app.txt")
    return receipt


def has(repo, object_id):
    return repo.call("git", "cat-file", "-e", object_id).code == 0


def collect(repo):
    repo.git("gc", "-q", "--prune=now")
    repo.git("fsck", "--strict")


def size(repo):
    return sum(p.stat().st_size for p in (repo.path / ".git/objects").rglob("*") if p.is_file())


def plant(repo, receipt, **changes):
    """Files a changed copy of a receipt on HEAD, and gives its id."""
    repo.add_note(line := forged(receipt, **changes), "HEAD")
    return sha256(line)


@pytest.mark.parametrize(
    "kind", ["files", "sha256", "sha256 on a new git", "reftable", "reflogs", "published"]
)
def test_gc_frees_a_large_output_and_a_large_dirty_file(tmp_path, request, kind):
    if kind in ("reftable", "sha256 on a new git"):
        request.getfixturevalue("new_git")
    options = {"sha256": ["--object-format=sha256"], "reftable": ["--ref-format=reftable"]}
    repo = Repo.create(tmp_path / "my café", *options.get(kind.split()[0], []))
    if kind == "reflogs":
        repo.git("config", "core.logAllRefUpdates", "always")
    repo.commit(files={"app.txt": "one\n", ".gitignore": "out\n"})
    kept = repo.receipt("--output", "out", "--", "sh", "-c", "head -c 1000000 /dev/urandom > out")
    if kind == "published":
        repo.push_ungated()
        repo.sync("--artifacts")
    lost = abandoned(repo, "true", content=os.urandom(1_000_000))
    blobs = [repo.git("hash-object", "out"), repo.git("rev-parse", f"{lost['tree']}:app.txt")]
    blobs.append(repo.git("notes", "--ref=evidence", "list", lost["tree"]))
    collect(repo)
    assert all(has(repo, blob) for blob in blobs)
    before, history = size(repo), repo.git("reflog", "main")

    foretold = prune(repo, "--dry-run")["bytes"]
    result = repo.must("git-evidence", "prune", "--older-than", "0")
    assert result.stdout.startswith("dropped 1 record, 2 artifacts, 1 snapshot; git gc will free")
    repo.follow(result)
    repo.git("fsck", "--strict")
    assert not any(has(repo, blob) for blob in blobs)
    assert before - size(repo) == pytest.approx(foretold, rel=0.01) and foretold > 2_000_000
    assert ids(repo) == {kept["id"]} and repo.verify() == 0
    assert repo.git("reflog", "main") == history
    assert lost["id"] not in (repo.path / ".git/evidence/recent").read_text()


def test_a_dry_run_writes_nothing_and_foretells_the_real_one(plain):
    plain.passes("--", "echo", "kept")
    abandoned(plain, "false")
    plain.add_note("not a record")
    plain.write("new.txt", "never stored")
    before = files_in(plain.path)
    foretold = prune(plain, "--dry-run", "--unreadable")
    assert files_in(plain.path) == before
    assert all(foretold[key] for key in ("records", "artifacts", "snapshots", "unreadable"))
    assert prune(plain, "--unreadable") == foretold | {"dry_run": False}
    refs = plain.git("for-each-ref")
    assert plain.evidence("prune", "--older-than=0").stdout == "nothing to drop\n"
    assert plain.git("for-each-ref") == refs


def test_an_empty_repository_has_nothing_to_drop(tmp_path):
    repo = Repo.create(tmp_path / "empty")
    assert repo.must("git-evidence", "prune").stdout == "nothing to drop\n"
    repo.write("a", "a")
    first = repo.receipt("--", "true")
    repo.write("a", "b")
    repo.passes("--", "true")
    assert prune(repo)["records"] == [first["id"]]


@pytest.mark.parametrize(
    ("typed", "days"),
    [
        *[(typed, 30) for typed in ("30", "30d", "30 days", " 30D ", "30.days.ago", "1 month ago")],
        *[(typed, 0) for typed in ("0", "0d", "now", "2999-01-01")],
        *[("2w", 14), ("2.weeks.ago", 14), ("12h", 0.5), ("1.5d", 1.5), ("never", math.inf)],
        *[("1970-04-01T00:00Z", 10), ("1970-04-01 12:00+12:00", 10), ("9" * 400, math.inf)],
    ],
)
def test_an_age_is_read_as_people_type_it(typed, days):
    assert cutoff_of(typed, 100 * DAY) == (100 - days) * DAY


@pytest.mark.parametrize("typed", ["", "soon", "-1", "6m", "nan", "1e9", "2025-13-01", "d"])
def test_nonsense_is_no_age(plain, typed):
    result = plain.evidence("prune", f"--older-than={typed}")
    assert result.code == 2 and "30d" in result.stderr


def test_by_default_only_what_is_thirty_days_old_goes(plain):
    fresh = abandoned(plain, "echo", "shared")

    def aged(days, number):
        at = timestamp(time.time() - days * DAY) if days else "some day"
        tree = str(number) * 40
        return plant(plain, fresh, started_at=at, finished_at=at, subject=tree, tree=tree)

    old, *_ = aged(31, 1), aged(29, 2), aged(None, 3)
    done = plain.must("git-evidence", "prune", "--json").json
    assert (done["records"], done["artifacts"], done["snapshots"]) == ([old], [], [])
    assert len(prune(plain)["records"]) == 2
    assert plain.evidence("cat", ids(plain).pop()).stdout == "shared\n"


def test_an_old_failure_stays_beside_a_newer_pass(plain):
    fresh = abandoned(plain, "true")
    plain.add_note(forged(fresh, result="fail", exit_code=1, **LONG_AGO), fresh["tree"])
    assert prune(plain, age="1d")["records"] == []
    assert len(prune(plain)["records"]) == 2


def test_every_kind_of_ref_keeps_its_evidence(each_git, plain, tmp_path):
    plain.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    linked = Repo(tmp_path / "linked")

    def tested(repo):
        commit = repo.commit(files={"app.txt": os.urandom(8).hex()})
        return commit, repo.receipt("--", "true")

    plain.git("checkout", "-q", "--detach")
    for ref in ("refs/tags/v1", "refs/remotes/origin/x", "refs/pull/1/head", None, "tree"):
        commit, receipt = tested(plain)
        if ref == "tree":
            plain.git("tag", "-am", "a tree", "tree", "HEAD^{tree}")
        elif ref:
            plain.git("update-ref", ref, commit)
        else:
            lost = receipt
        plain.git("checkout", "-q", "--detach", "main")
    for text in ("older", "newer"):
        plain.write("app.txt", text)
        plain.passes("--", "true")
        plain.git("stash", "-q")
    linked.git("update-ref", "refs/bisect/bad", tested(linked)[0])
    linked.git("checkout", "-q", "--detach", "main")
    tested(linked)
    for repo in (plain, linked):
        repo.write("app.txt", f"tested in {repo.path.name}, and not committed")
        repo.passes("--", "true")
    (plain.path / "sub").mkdir()
    assert prune(plain.at("sub"))["records"] == [lost["id"]]
    collect(plain)
    for repo in (plain, linked):
        repo.commit()
        assert repo.verify() == 0


def test_what_a_run_left_behind_does_not_hide_the_tree_it_tested(plain):
    plain.write("app.txt", "edited")
    plain.passes("--", *writes("cache/junk", "x"))
    assert prune(plain)["records"] == []
    plain.git("commit", "-qam", "Only the edit")
    assert plain.verify() == 0


@pytest.mark.parametrize("trouble", ["folder gone", "broken policy"])
def test_a_worktree_that_cannot_be_read_keeps_all_on_its_head(each_git, plain, tmp_path, trouble):
    plain.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Repo(tmp_path / "linked")
    linked.commit(files={"app.txt": "its own"})
    linked.write("app.txt", "edited")
    linked.passes("--", "true")
    if trouble == "folder gone":
        shutil.rmtree(linked.path)
    else:
        linked.write(".evidence.toml", "[checks")
    lost = abandoned(plain, "true")
    assert prune(plain)["records"] == [lost["id"]]


def test_narrowed_subjects_stay_under_each_commits_own_policy(plain):
    plain.write("src/a", "a")
    broken = {"run": ["true"], "inputs": ["nowhere"], "required": False}
    old = plain.policy(gone=broken, tests={"run": ["true"], "inputs": ["src"]})
    plain.write("app.txt", "outside its inputs")
    kept = plain.receipt("tests")
    plain.write("src/a", "inside them")
    lost = plain.receipt("tests")
    plain.git("checkout", ".")
    plain.policy(tests=["true"])
    assert prune(plain)["records"] == [lost["id"]]
    collect(plain)
    assert plain.states(old)["tests"] == "pass" and has(plain, kept["tree"])


def test_what_it_cannot_judge_stays(plain, tmp_path):
    exported = abandoned(plain, "echo", "a log")
    plain.passes("--", "true")
    plain.must("git-evidence", "import", plain.export("--format=receipt", "-o", tmp_path / "r"))
    other = {"subject": "1" * 40, "tree": "1" * 40}
    plant(plain, exported, kind="approval", **{"from": "a" * 64, "to": "b" * 64}, **other)
    plant(plain, exported, kind="of a later release", **other)
    plant(plain, exported, **other)
    plant(plain, exported, v=2, **other)
    before = ids(plain)
    done = prune(plain)
    assert ids(plain) == before - {exported["id"]} and done["records"] == [exported["id"]]
    assert exported["stdout_sha256"] not in done["artifacts"]


def test_a_signature_goes_with_its_record_and_the_rest_can_still_be_signed(plain, keys):
    plain.passes("--", "true")
    plain.signs_with(keys.dev)
    plain.passes("--", "echo")
    abandoned(plain, "true")
    assert len(prune(plain)["records"]) == 2
    assert sorted(json.loads(line)["kind"] for line in plain.lines()) == ["run", "run", "signature"]
    assert len(plain.evidence("sign", "--json").json["signatures"]) == 1


def test_sharing_goes_on_with_a_guarded_server_and_nothing_dropped_comes_back(repo):
    repo.policy(tests=["true"])
    repo.passes()
    assert repo.push().admitted
    repo.server.must("git-evidence", "install", "--server")
    mate = repo.teammate("mate")
    published = abandoned(repo)
    repo.sync("--all")
    lost = abandoned(repo)
    theirs = abandoned(mate)
    mate.sync("--all")
    assert prune(repo)["records"] == [lost["id"]]
    collect(repo)
    seen = repo.git("for-each-ref", "--format=%(objectname)", "refs/evidence/remotes")
    assert repo.git("rev-list", f"{NOTES}..{seen}") == ""
    repo.commit(files={"app.txt": "two"})
    repo.passes()
    assert repo.push().admitted
    repo.sync("--all", "--artifacts")
    assert ids(repo) == ids(repo.server) >= {published["id"], theirs["id"]}
    assert lost["id"] not in ids(repo)

    notes = repo.server.git("rev-parse", NOTES)
    done = prune(repo.server, "--unreadable")
    assert done["artifacts"] and "bare" in done["keeps_records"]
    assert repo.server.git("rev-parse", NOTES) == notes
    collect(repo.server)
    repo.sync("--artifacts")


def test_the_notes_descend_from_each_of_three_remotes(plain, tmp_path):
    plain.commit(files={"app.txt": "two"})
    for name in "abc":
        plain.git("init", "-q", "--bare", tmp_path / name)
        plain.git("remote", "add", name, tmp_path / name)
        abandoned(plain, "true")
        plain.sync(name, "--all")
    lost = abandoned(plain, "true")
    assert prune(plain)["records"] == [lost["id"]]
    tips = [Repo(tmp_path / name).git("rev-parse", NOTES) for name in "abc"]
    assert plain.git("rev-list", *tips, "--not", NOTES) == ""
    assert prune(plain)["bytes"] == 0


def test_notes_that_were_fetched_and_not_yet_merged_are_merged_later(plain):
    plain.passes("--", "true")
    plain.push_ungated()
    plain.sync()
    mate = plain.clone()
    theirs = abandoned(mate, "true")
    mate.sync("--all")
    tracking = plain.git("for-each-ref", "--format=%(refname)", "refs/evidence/remotes")
    plain.git("fetch", "-q", "origin", f"{NOTES}:{tracking}")
    abandoned(plain, "true")
    assert len(prune(plain)["records"]) == 1
    plain.passes("--", "echo")
    plain.sync()
    assert theirs["id"] in ids(plain)


def test_records_that_were_pushed_to_this_repository_are_published(plain):
    plain.push_ungated()
    mate = plain.clone()
    abandoned(mate, "true")
    mate.sync(plain.path, "--all")
    lost = abandoned(plain, "true")
    assert prune(plain)["records"] == [lost["id"]]


def test_a_shallow_clone_drops_artifacts_and_no_record(each_git, plain):
    plain.commit()
    plain.push_ungated()
    clone = plain.clone("--depth=1")
    abandoned(clone, "true")
    result = clone.must("git-evidence", "prune", "--older-than=0")
    assert result.stdout.startswith("dropped 1 artifact;") and "shallow" in result.stderr
    clone.follow(result, -1)
    assert len(prune(clone)["records"]) == 1


def test_a_partial_clone_fetches_nothing_and_keeps_what_may_be_narrowed(each_git, plain):
    plain.policy(old={"run": ["true"], "inputs": ["app.txt"]})
    plain.policy(narrow={"run": ["true"], "inputs": ["app.txt"]}, whole=["true"])
    plain.push_ungated()
    plain.server.git("config", "uploadpack.allowFilter", "true")
    clone = plain.clone("--filter=blob:none")
    whole = abandoned(clone)
    clone.write("app.txt", "another edit")
    clone.passes("narrow")
    clone.git("checkout", ".")
    shutil.rmtree(plain.remote)
    assert prune(clone)["records"] == [whole["id"]]


@pytest.mark.parametrize("damage", ["altered", "missing", "garbled"])
def test_a_damaged_artifact_goes_at_any_age_and_can_be_stored_again(plain, damage):
    receipt = plain.receipt("--", "echo", "the log")
    blob, other = (plain.git("hash-object", "-w", "--stdin", stdin=t) for t in (b"the log\n", b"x"))
    file, wrong = (plain.path / ".git/objects" / one[:2] / one[2:] for one in (blob, other))
    file.unlink()
    if damage != "missing":
        file.write_bytes(wrong.read_bytes() if damage == "altered" else b"garbage")
    done = prune(plain, age="never")
    assert done["damaged"] == done["artifacts"] == [receipt["stdout_sha256"]]
    collect(plain)
    plain.passes("--", "echo", "the log")
    assert plain.evidence("cat", receipt["id"]).stdout == "the log\n"


def test_unreadable_lines_go_only_when_asked_and_are_printed(plain):
    plain.add_note("published nonsense")
    plain.sync("--all")
    plain.add_note("<<<<<<< \x1b[2J mine")
    assert prune(plain)["unreadable"] == [] and len(plain.lines()) == 2
    result = plain.must("git-evidence", "prune", "--unreadable")
    assert "unreadable: <<<<<<< \\x1b[2J mine\n" in result.stderr
    assert plain.lines() == {"published nonsense"}


def test_the_mark_of_a_secret_outlives_its_artifact():
    lines = {"old": Facts("gone", time=1, stored=("a",), secret=("a",))}
    assert to_drop(lines, (), Reach(), 2, {"a"}) == set()
    assert to_drop(lines, (), Reach(), 2, set()) == {"old"}


def test_each_command_says_what_is_gone(plain, tmp_path):
    plain.write(".gitignore", "out\n")
    plain.policy(tests={"run": writes("out", "made"), "outputs": ["out"]})
    short = plain.receipt()["id"][:8]
    plain.must("git-evidence", "freeze", "--check", "tests")
    prune(plain)
    collect(plain)
    assert "pruned" in plain.evidence("restore", short, "--to", tmp_path / "to").output
    assert "not in this repository" in plain.evidence("export", short, "-o", tmp_path / "b").output
    trial = plain.evidence("try", "-", stdin=edit("app.txt", "one", "two").encode())
    assert trial.code == 2 and "prune" in trial.stderr and "freeze" in trial.hint()
    assert plain.states() == {"tests": "pass"}
    cat = plain.evidence("cat", short, "out")
    assert cat.code == 2 and "prune" in cat.stderr
    plain.follow(cat)
    assert plain.evidence("cat", short, "out").stdout == "made"


def test_a_check_that_is_running_does_not_hold_it_up_and_loses_nothing(plain, switch, tmp_path):
    waits = ["sh", "-c", 'echo log; touch "$SWITCH"; while test -e "$SWITCH"; do sleep 0.05; done']
    plain.passes("--", "echo", "log")
    plain.write("app.txt", "edited")
    with plain.start("run", "--json", "--", *waits) as run:
        wait_for(switch.exists)
        plain.git("checkout", ".")
        try:
            done = prune(plain)
            collect(plain)
        finally:
            switch.unlink()
        (receipt,) = json.loads(run.communicate()[0])["receipts"]
    assert receipt["stdout_sha256"] in done["artifacts"]
    assert has(plain, receipt["tree"]) and plain.evidence("cat", receipt["id"]).stdout == "log\n"


def waits_for_a_lock(process):
    with open("/proc/locks") as locks:
        return any("->" in line and f" {process.pid} " in line for line in locks)


@pytest.mark.parametrize("command", ["run", "stamp", "sync", "import"])
def test_writers_and_prune_take_turns(plain, tmp_path, command):
    plain.passes("--", "true")
    bundle = plain.export("--format=bundle", "-o", tmp_path / "bundle")
    args = {"run": ["--", "true"], "stamp": ["app.txt"], "sync": [], "import": [bundle]}[command]
    with Repository(str(plain.path)) as opened:
        refs = plain.git("for-each-ref")
        with alone(opened, pytest.fail):
            writer = plain.start(command, *args)
            wait_for(lambda: waits_for_a_lock(writer))
            assert plain.git("for-each-ref") == refs
        writer.communicate()
        with beside_others(opened):
            pruner = plain.start("prune")
            assert b"waiting" in pruner.stderr.readline()
        pruner.communicate()
    assert writer.returncode == pruner.returncode == 0


def on_moving(repo, ref, script):
    """Runs a script once, just after that ref has moved."""
    hook = f'#!/bin/sh\ntest "$1" = committed && grep -q {ref} || exit 0\nrm "$0"\n{script}\n'
    repo.write(".git/hooks/reference-transaction", hook, executable=True)


def test_what_happens_between_its_steps_is_taken_into_account(plain):
    revived = plain.commit(files={"app.txt": "two"})
    plain.passes("--", "true")
    plain.git("reset", "-q", "--hard", "HEAD~")
    lost = abandoned(plain, "true")
    on_moving(plain, ARTIFACTS, f"git branch revived {revived}; git gc -q --prune=now")
    done = prune(plain)
    assert done["records"] == [lost["id"]] and done["artifacts"]
    assert plain.verify("revived") == 0

    lost = abandoned(plain, "true")
    on_moving(plain, ARTIFACTS, "git notes --ref=evidence append -m meanwhile")
    assert prune(plain)["records"] == [lost["id"]] and "meanwhile" in plain.lines()
    collect(plain)


def test_a_gc_between_its_steps_takes_nothing_that_it_needs(plain):
    plain.passes("--", "true")
    abandoned(plain, "true")
    on_moving(plain, ARTIFACTS, "git gc -q --prune=now")
    assert len(prune(plain)["records"]) == 1
    collect(plain)
    assert plain.verify() == 0


@pytest.mark.parametrize("ref", [ARTIFACTS, NOTES, SNAPSHOTS])
def test_the_next_prune_finishes_what_a_killed_one_began(plain, ref):
    kept = plain.receipt("--", "true")
    lost = abandoned(plain, "true")
    note = plain.git("notes", "--ref=evidence", "list", lost["tree"])
    on_moving(plain, ref, "kill -9 0")
    with plain.start("prune", "--older-than=0", start_new_session=True) as killed:
        assert killed.wait() == -signal.SIGKILL
    plain.git("fsck", "--strict")
    assert plain.verify() == 0
    prune(plain)
    collect(plain)
    assert ids(plain) == {kept["id"]} and not has(plain, lost["tree"]) and not has(plain, note)
    assert not list(plain.path.glob(".git/objects/pack/*.keep"))


def test_a_git_that_outlives_a_killed_prune_moves_nothing(plain, switch):
    abandoned(plain, "true")
    refs = plain.git("for-each-ref")
    waits = 'touch "$SWITCH"; while test -e "$SWITCH"; do sleep 0.05; done'
    plain.write(".git/hooks/reference-transaction", f'#!/bin/sh\nrm "$0"; {waits}\n', True)
    with plain.start("prune", "--older-than=0") as killed:
        wait_for(switch.exists)
        killed.kill()
    switch.unlink()
    wait_for(lambda: not (plain.path / f".git/{ARTIFACTS}.lock").exists())
    assert plain.git("for-each-ref") == refs


def test_what_waits_in_an_outbox_is_filed_first(counted):
    lost = abandoned(counted)
    assert sandboxed(counted, "run").code == 0
    assert "read-only" in sandboxed(counted, "prune").stderr
    dry = counted.evidence("prune", "--dry-run")
    assert dry.code == 2 and "git evidence status" in dry.stderr
    assert lost["id"] in prune(counted)["records"]
    collect(counted)
    assert counted.verify() == 0 and lost["id"] not in ids(counted)


def test_a_stale_lock_is_named(plain):
    abandoned(plain, "true")
    plain.write(f".git/{NOTES}.lock", "")
    result = plain.evidence("prune", "--older-than=0")
    assert result.code == 2
    plain.follow(result)
    assert len(prune(plain)["records"]) == 1


TREES = st.sampled_from("abcd")
LINES = st.tuples(TREES, TREES, st.integers(0, 2), st.tuples(TREES)).map(
    lambda drawn: Facts(drawn[0], drawn[1], time=drawn[2], needs=drawn[3])
)


@given(st.dictionaries(st.sampled_from("abcdefgh"), LINES), st.sets(TREES), st.sets(TREES))
def test_a_subjects_records_go_together_and_only_if_nothing_keeps_one(lines, published, reached):
    dropped = to_drop(lines, published, Reach(reached), cutoff=1)
    kept = [facts for name, facts in lines.items() if name not in dropped]
    for name in dropped:
        facts = lines[name]
        assert facts.time <= 1 and name not in published and not {*facts[:2]} & reached
        assert not any(other.subject == facts.subject or name in other.needs for other in kept)


@pytest.mark.parametrize("seed", range(4))
def test_no_reachable_commits_verdict_changes(plain, switch, seed):
    chance = random.Random(seed)
    plain.write("src/a", "0")
    plain.policy(whole=SWITCHED, part={"run": SWITCHED, "inputs": ["src"]})
    plain.push_ungated()
    then = [
        "git commit -qam more",
        "git commit -qam more && git branch -f side && git reset -q --hard @~",
        "git commit -qam again --amend",
        "git stash -q",
        "git checkout -q .",
        "git evidence waive part --reason why; git checkout -q .",
        "git commit -qam more; git evidence sync --commit @; git reset -q --hard origin/main",
        "sed -i 's/src/app.txt/;t;s/app.txt/src/' .evidence.toml; git commit -qam inputs",
    ]
    for step in chance.choices(then, k=9):
        plain.write(chance.choice(["app.txt", "src/a"]), str(chance.randrange(4)))
        switch.touch() if chance.random() < 0.4 else switch.unlink(missing_ok=True)
        plain.evidence("run", "--force")
        plain.call("sh", "-c", step)
    plain.write("src/a", "abandoned")
    abandoned(plain)
    plain.git("checkout", ".")
    stashed = plain.git("stash", "list", "--format=%H").split()
    commits = plain.git("rev-list", "--branches", "--remotes", *stashed).split()

    def verdict(commit):
        """`stale` is `missing`, with a pointer to a run on another tree."""
        shown = plain.show(commit)
        return shown["admitted"], [c["state"].replace("stale", "missing") for c in shown["checks"]]

    before = list(map(verdict, commits))
    assert prune(plain)["records"]
    collect(plain)
    assert list(map(verdict, commits)) == before


def test_work_that_was_stashed_with_its_new_files_keeps_its_receipt(repo):
    repo.write("app.txt", "edited")
    repo.write("new.txt", "untracked")
    repo.passes("--", "true")
    repo.git("stash", "-u")
    assert prune(repo)["records"] == []
    repo.git("stash", "pop")
    assert repo.evidence("status").admitted


def test_notes_that_plain_git_pushed_can_be_pushed_again(repo):
    sent = abandoned(repo, "true")
    repo.passes("--", "true")
    assert repo.push(NOTES).admitted
    unsent = abandoned(repo, "true")
    assert prune(repo)["records"] == [unsent["id"]] and sent["id"] in ids(repo)
    repo.passes("--", "echo")
    assert repo.push(NOTES).admitted


@pytest.fixture(params=["main worktree", "linked, in reftable"])
def places(request, tmp_path):
    """Where to prune, and a worktree with a detached HEAD to work in."""
    is_linked = request.param != "main worktree"
    if is_linked:
        request.getfixturevalue("new_git")
    repo = Repo.create(tmp_path / "my café", *["--ref-format=reftable"] * is_linked)
    repo.commit(files={"app.txt": "one\n"})
    if is_linked:
        repo.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
        return repo, Repo(tmp_path / "linked")
    repo.git("checkout", "-q", "--detach")
    return repo, repo


BREAK = "git -c sequence.editor='sed -i 1ibreak' rebase -i"
ELSEWHERE = "git checkout -q --detach main; echo other > app.txt; git commit -qam other"
PARKED = {
    "rebase": (f"{BREAK} main", "git rebase --abort"),
    "rebase --apply": (
        f"{ELSEWHERE}; o=$(git rev-parse @); git checkout -q $TIP; git rebase --apply $o",
        "git rebase --abort",
    ),
    "am": (
        "git format-patch -1 --stdout @~ | git am; git reset -q --hard main",
        "git am --quit",
    ),
    "bisect": ("git bisect start; git checkout -q --detach main", "git bisect reset"),
    "merge": (f"{ELSEWHERE}; git merge $TIP", "git merge --abort"),
    "cherry-pick": (f"{ELSEWHERE}; git cherry-pick $TIP", "git cherry-pick --abort"),
    "cherry-picks": (f"{ELSEWHERE}; git cherry-pick $TIP~ $TIP", "git cherry-pick --abort"),
    "revert": (f"{ELSEWHERE}; git revert $TIP", "git revert --abort"),
}


@pytest.mark.parametrize("operation", PARKED)
def test_an_unfinished_operation_keeps_its_commits_and_orig_head_does_not(places, operation):
    repo, work = places
    for text in ("two\n", "three\n"):
        tip = work.commit(files={"app.txt": text})
        work.passes("--", "true")
    begin, end = PARKED[operation]
    work.call("sh", "-c", f"TIP={tip}; {begin}")
    assert work.git("rev-parse", "HEAD") != tip
    assert prune(repo)["records"] == []
    work.must("sh", "-c", f"{end} && git reset -q --hard {tip} && git reset -q --hard main")
    assert len(prune(repo)["records"]) == 2


@pytest.mark.parametrize("operation", ["rebase", "merge"])
def test_an_autostash_keeps_its_receipt(places, operation):
    repo, work = places
    side = work.commit(files={"side.txt": "side"})
    work.git("checkout", "-q", "--detach", "main")
    work.commit(files={"own.txt": "own"})
    work.write("app.txt", "edited")
    work.write("new.txt", "untracked")
    work.passes("--", "true")
    begin = {"rebase": BREAK, "merge": "git merge --no-commit"}[operation]
    work.must("sh", "-c", f"{begin} --autostash {side}")
    assert prune(repo)["records"] == []
    work.git(operation, "--abort")
    work.commit()
    assert work.verify() == 0


def test_what_is_staged_keeps_its_receipt(places, tmp_path):
    repo, work = places
    work.policy(whole=["true"], part={"run": ["true"], "inputs": ["app.txt"]})
    lost = abandoned(work, "true")
    work.write("app.txt", "staged")
    work.write("other.txt", "outside its inputs")
    work.passes("part")
    (work.path / "other.txt").unlink()
    work.git("add", "app.txt")
    work.passes("whole")
    work.write("app.txt", "edited since")
    before = files_in(repo.path)
    assert prune(repo, "--dry-run")["records"] == [lost["id"]] and files_in(repo.path) == before
    prune(repo)
    work.git("commit", "-qm", "What was staged")
    assert work.states() == {"whole": "pass", "part": "pass"}


def test_it_says_when_only_history_goes(plain):
    for word in ("one", "two"):
        plain.passes("--", "echo", word)
    collect(plain)
    assert plain.evidence("prune", "-n").stdout.startswith("would drop only the history of")
    assert plain.evidence("prune").stdout.startswith("dropped only the history of")
    assert plain.evidence("prune").stdout == "nothing to drop\n"


def has_reflog(repo, ref):
    return repo.call("git", "reflog", "exists", ref).code == 0


def test_the_snapshots_get_no_reflog_for_gc_to_complain_of(places):
    repo, work = places
    repo.git("config", "core.logAllRefUpdates", "always")
    abandoned(work, "true")
    assert not has_reflog(repo, SNAPSHOTS) and repo.must("git", "gc", "-q").stderr == ""
    repo.git("update-ref", SNAPSHOTS, "HEAD^{tree}")
    assert has_reflog(repo, SNAPSHOTS)
    prune(repo, age="never")
    assert not has_reflog(repo, SNAPSHOTS) and repo.must("git", "gc", "-q").stderr == ""


def test_a_run_removes_a_reflog_that_the_snapshots_have(plain):
    plain.git("update-ref", "--create-reflog", SNAPSHOTS, plain.git("mktree", stdin=b""))
    abandoned(plain, "true")
    assert not has_reflog(plain, SNAPSHOTS) and plain.must("git", "gc", "-q").stderr == ""


OVERWRITE = f"git fetch -q origin +{NOTES}:{NOTES}"


@pytest.mark.parametrize("when", ["before", "between its steps"])
def test_it_refuses_until_overwritten_records_are_merged_back(plain, when):
    plain.passes("--", "true")
    plain.sync("--all")
    failed = plain.evidence("run", "--json", "--", "sh", "-c", "echo why; false").json["receipts"]
    if when == "before":
        plain.must("sh", "-c", OVERWRITE)
        assert plain.evidence("prune", "--dry-run").code == 2
    else:
        on_moving(plain, ARTIFACTS, OVERWRITE)
    result = plain.evidence("prune")
    assert result.code == 2 and "out of the notes" in result.stderr
    collect(plain)
    plain.call("sh", "-c", result.hint())
    assert prune(plain, age="30d")["artifacts"] == []
    collect(plain)
    assert plain.evidence("cat", failed[0]["id"]).stdout == "why\n"


def test_what_a_killed_prune_dropped_is_not_taken_for_overwritten(plain):
    plain.passes("--", "true")
    plain.sync("--all")
    lost = abandoned(plain, "true")
    plain.must("sh", "-c", OVERWRITE)
    plain.evidence("doctor", "--recover")
    assert lost["id"] in ids(plain)
    on_moving(plain, NOTES, "kill -9 0")
    with plain.start("prune", "--older-than=0", start_new_session=True) as killed:
        assert killed.wait() == -signal.SIGKILL
    prune(plain)
    assert lost["id"] not in ids(plain)


def test_what_a_user_removed_with_git_notes_goes_for_good(plain):
    plain.passes("--", "echo", "not for others")
    blob = plain.git("notes", "--ref=evidence", "list", "HEAD")
    plain.git("notes", "--ref=evidence", "remove", "HEAD", "HEAD^{tree}")
    prune(plain)
    collect(plain)
    assert not has(plain, blob)


def test_a_push_of_the_notes_that_never_happened_keeps_them_only_until_a_sync(repo):
    unsent = abandoned(repo, "true")
    assert repo.push("--dry-run", NOTES).admitted
    repo.sync()
    assert prune(repo)["records"] == [unsent["id"]]


def test_it_lifts_the_mark_of_a_writer_that_was_killed_beside_a_gc(plain):
    marks = [plain.write(f".git/objects/pack/{n}.keep", t) for n, t in enumerate((MARK, "theirs"))]
    for mark in marks:
        os.utime(mark, (0, 0))
    prune(plain)
    assert [mark.exists() for mark in marks] == [False, True]
