"""`prune` frees space, and changes no verdict that anyone can ask for."""

import math
import os
import time

import pytest
from harness import Repo, edit, files_in, writes
from harness.prune import (
    SNAPSHOTS,
    abandoned_run,
    add_forged_receipt,
    has_object,
    prune,
    record_ids,
    run_gc,
)

from git_evidence.model.records import timestamp
from git_evidence.prune.age import DAY, parse_cutoff
from git_evidence.prune.rules import LineSummary, SubjectsInUse, records_to_drop


def size(repo):
    return sum(p.stat().st_size for p in (repo.path / ".git/objects").rglob("*") if p.is_file())


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        *("files", "sha256", "reflogs", "published"),
        pytest.param("sha256 on a new git", marks=pytest.mark.external),
        pytest.param("reftable", marks=pytest.mark.external),
    ],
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
    lost = abandoned_run(repo, "true", content=os.urandom(1_000_000))
    blobs = [repo.git("hash-object", "out"), repo.git("rev-parse", f"{lost['tree']}:app.txt")]
    blobs.append(repo.git("notes", "--ref=evidence", "list", lost["tree"]))
    run_gc(repo)
    assert all(has_object(repo, blob) for blob in blobs)
    before, history = size(repo), repo.git("reflog", "main")

    foretold = prune(repo, "--dry-run")["bytes"]
    result = repo.must("git-evidence", "prune", "--older-than", "0")
    assert result.stdout.startswith("dropped 1 record, 2 artifacts, 1 snapshot; git gc will free")
    repo.follow(result)
    repo.git("fsck", "--strict")
    assert not any(has_object(repo, blob) for blob in blobs)
    assert before - size(repo) == pytest.approx(foretold, rel=0.01) and foretold > 2_000_000
    assert record_ids(repo) == {kept["id"]} and repo.verify() == 0
    assert repo.git("reflog", "main") == history
    assert lost["id"] not in (repo.path / ".git/evidence/recent").read_text()


def test_a_dry_run_writes_nothing_and_foretells_the_real_one(plain):
    plain.passes("--", "echo", "kept")
    abandoned_run(plain, "false")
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


@pytest.mark.slow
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
    assert parse_cutoff(typed, 100 * DAY) == (100 - days) * DAY


@pytest.mark.slow_variants
@pytest.mark.parametrize("typed", ["", "soon", "-1", "6m", "nan", "1e9", "2025-13-01", "d"])
def test_nonsense_is_no_age(plain, typed):
    result = plain.evidence("prune", f"--older-than={typed}")
    assert result.code == 2 and "30d" in result.stderr


def test_by_default_only_what_is_thirty_days_old_goes(plain):
    fresh = abandoned_run(plain, "echo", "shared")

    def aged(days, number):
        at = timestamp(time.time() - days * DAY) if days else "some day"
        tree = str(number) * 40
        return add_forged_receipt(
            plain, fresh, started_at=at, finished_at=at, subject=tree, tree=tree
        )

    old, *_ = aged(31, 1), aged(29, 2), aged(None, 3)
    done = plain.must("git-evidence", "prune", "--json").json
    assert (done["records"], done["artifacts"], done["snapshots"]) == ([old], [], [])
    assert len(prune(plain)["records"]) == 2
    assert plain.evidence("cat", record_ids(plain).pop()).stdout == "shared\n"


@pytest.mark.slow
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
    run_gc(plain)
    plain.passes("--", "echo", "the log")
    assert plain.evidence("cat", receipt["id"]).stdout == "the log\n"


@pytest.mark.slow
def test_unreadable_lines_go_only_when_asked_and_are_printed(plain):
    plain.add_note("published nonsense")
    plain.sync("--all")
    plain.add_note("<<<<<<< \x1b[2J mine")
    assert prune(plain)["unreadable"] == [] and len(plain.lines()) == 2
    result = plain.must("git-evidence", "prune", "--unreadable")
    assert "unreadable: <<<<<<< \\x1b[2J mine\n" in result.stderr
    assert plain.lines() == {"published nonsense"}


def test_the_mark_of_a_secret_outlives_its_artifact():
    lines = {"old": LineSummary("gone", time=1, artifacts=("a",), secret_artifacts=("a",))}
    assert records_to_drop(lines, (), SubjectsInUse(), 2, {"a"}) == set()
    assert records_to_drop(lines, (), SubjectsInUse(), 2, set()) == {"old"}


@pytest.mark.slow
def test_each_command_says_what_is_gone(plain, tmp_path):
    plain.write(".gitignore", "out\n")
    plain.policy(tests={"run": writes("out", "made"), "outputs": ["out"]})
    short = plain.receipt()["id"][:8]
    plain.must("git-evidence", "freeze", "--check", "tests")
    prune(plain)
    run_gc(plain)
    assert "pruned" in plain.evidence("restore", short, "--to", tmp_path / "to").output
    assert "not in this repository" in plain.evidence("export", short, "-o", tmp_path / "b").output
    trial = plain.evidence("try", "-", stdin=edit("app.txt", "one", "two").encode())
    assert trial.code == 2 and "prune" in trial.stderr and "freeze" in trial.hint()
    assert plain.states() == {"tests": "pass"}
    cat = plain.evidence("cat", short, "out")
    assert cat.code == 2 and "prune" in cat.stderr
    plain.follow(cat)
    assert plain.evidence("cat", short, "out").stdout == "made"


@pytest.mark.slow
def test_it_says_when_only_history_goes(plain):
    for word in ("one", "two"):
        plain.add_note(word)
    run_gc(plain)
    assert plain.evidence("prune", "-n").stdout.startswith("would drop only the history of")
    assert plain.evidence("prune").stdout.startswith("dropped only the history of")
    assert plain.evidence("prune").stdout == "nothing to drop\n"


def has_reflog(repo, ref):
    return repo.call("git", "reflog", "exists", ref).code == 0


@pytest.mark.slow
def test_the_snapshots_get_no_reflog_for_gc_to_complain_of(places):
    repo, work = places
    repo.git("config", "core.logAllRefUpdates", "always")
    abandoned_run(work, "true")
    assert not has_reflog(repo, SNAPSHOTS) and repo.must("git", "gc", "-q").stderr == ""
    repo.git("update-ref", SNAPSHOTS, "HEAD^{tree}")
    assert has_reflog(repo, SNAPSHOTS)
    prune(repo, age="never")
    assert not has_reflog(repo, SNAPSHOTS) and repo.must("git", "gc", "-q").stderr == ""


def test_a_run_removes_a_reflog_that_the_snapshots_have(plain):
    plain.git("update-ref", "--create-reflog", SNAPSHOTS, plain.git("mktree", stdin=b""))
    abandoned_run(plain, "true")
    assert not has_reflog(plain, SNAPSHOTS) and plain.must("git", "gc", "-q").stderr == ""
