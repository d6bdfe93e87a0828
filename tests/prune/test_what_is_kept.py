"""`prune` keeps the evidence of all that can still be reached."""

import json
import os
import random
import shutil

import pytest
from harness import SWITCHED, Repo, files_in, forged, writes
from harness.prune import (
    abandoned_run,
    add_forged_receipt,
    has_object,
    prune,
    record_ids,
    run_gc,
)
from hypothesis import given
from hypothesis import strategies as st

from git_evidence.prune.rules import LineSummary, SubjectsInUse, records_to_drop

LONG_AGO = dict.fromkeys(("started_at", "finished_at"), "2001-01-01T00:00:00Z")


def test_an_old_failure_stays_beside_a_newer_pass(plain):
    fresh = abandoned_run(plain, "true")
    plain.add_note(forged(fresh, result="fail", exit_code=1, **LONG_AGO), fresh["tree"])
    assert prune(plain, age="1d")["records"] == []
    assert len(prune(plain)["records"]) == 2


@pytest.mark.slow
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
    run_gc(plain)
    for repo in (plain, linked):
        repo.commit()
        assert repo.verify() == 0


@pytest.mark.slow
def test_what_a_run_left_behind_does_not_hide_the_tree_it_tested(plain):
    plain.write("app.txt", "edited")
    plain.passes("--", *writes("cache/junk", "x"))
    assert prune(plain)["records"] == []
    plain.git("commit", "-qam", "Only the edit")
    assert plain.verify() == 0


@pytest.mark.slow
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
    lost = abandoned_run(plain, "true")
    assert prune(plain)["records"] == [lost["id"]]


@pytest.mark.slow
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
    run_gc(plain)
    assert plain.states(old)["tests"] == "pass" and has_object(plain, kept["tree"])


@pytest.mark.slow
def test_what_it_cannot_judge_stays(plain, tmp_path):
    exported = abandoned_run(plain, "echo", "a log")
    plain.passes("--", "true")
    plain.must("git-evidence", "import", plain.export("--format=receipt", "-o", tmp_path / "r"))
    other = {"subject": "1" * 40, "tree": "1" * 40}
    add_forged_receipt(
        plain, exported, kind="approval", **{"from": "a" * 64, "to": "b" * 64}, **other
    )
    add_forged_receipt(plain, exported, kind="of a later release", **other)
    add_forged_receipt(plain, exported, **other)
    add_forged_receipt(plain, exported, v=2, **other)
    before = record_ids(plain)
    done = prune(plain)
    assert record_ids(plain) == before - {exported["id"]} and done["records"] == [exported["id"]]
    assert exported["stdout_sha256"] not in done["artifacts"]


def test_a_signature_goes_with_its_record_and_the_rest_can_still_be_signed(plain, keys):
    plain.passes("--", "true")
    plain.signs_with(keys.dev)
    plain.passes("--", "echo")
    abandoned_run(plain, "true")
    assert len(prune(plain)["records"]) == 2
    assert sorted(json.loads(line)["kind"] for line in plain.lines()) == ["run", "run", "signature"]
    assert len(plain.evidence("sign", "--json").json["signatures"]) == 1


TREES = st.sampled_from("abcd")
LINES = st.tuples(TREES, TREES, st.integers(0, 2), st.tuples(TREES)).map(
    lambda drawn: LineSummary(drawn[0], drawn[1], time=drawn[2], needs=drawn[3])
)


@given(st.dictionaries(st.sampled_from("abcdefgh"), LINES), st.sets(TREES), st.sets(TREES))
def test_a_subjects_records_go_together_and_only_if_nothing_keeps_one(lines, published, reached):
    dropped = records_to_drop(lines, published, SubjectsInUse(reached), cutoff=1)
    kept = [facts for name, facts in lines.items() if name not in dropped]
    for name in dropped:
        facts = lines[name]
        assert facts.time <= 1 and name not in published and not {*facts[:2]} & reached
        assert not any(other.subject == facts.subject or name in other.needs for other in kept)


@pytest.mark.slow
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
    abandoned_run(plain)
    plain.git("checkout", ".")
    stashed = plain.git("stash", "list", "--format=%H").split()
    commits = plain.git("rev-list", "--branches", "--remotes", *stashed).split()

    def verdict(commit):
        """`stale` is `missing`, with a pointer to a run on another tree."""
        shown = plain.show(commit)
        return shown["admitted"], [c["state"].replace("stale", "missing") for c in shown["checks"]]

    before = list(map(verdict, commits))
    assert prune(plain)["records"]
    run_gc(plain)
    assert list(map(verdict, commits)) == before


@pytest.mark.slow
def test_work_that_was_stashed_with_its_new_files_keeps_its_receipt(repo):
    repo.write("app.txt", "edited")
    repo.write("new.txt", "untracked")
    repo.passes("--", "true")
    repo.git("stash", "-u")
    assert prune(repo)["records"] == []
    repo.git("stash", "pop")
    assert repo.evidence("status").admitted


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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_what_is_staged_keeps_its_receipt(places, tmp_path):
    repo, work = places
    work.policy(whole=["true"], part={"run": ["true"], "inputs": ["app.txt"]})
    lost = abandoned_run(work, "true")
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
