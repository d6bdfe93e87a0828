"""`prune` in clones that share their records."""

import shutil
import signal

import pytest
from harness import NOTES, Repo
from harness.prune import (
    ARTIFACTS,
    abandoned_run,
    after_ref_update,
    has_object,
    prune,
    record_ids,
    run_gc,
)


@pytest.mark.slow
def test_sharing_goes_on_with_a_guarded_server_and_nothing_dropped_comes_back(repo):
    repo.policy(tests=["true"])
    repo.passes()
    assert repo.push().admitted
    repo.server.must("git-evidence", "install", "--server")
    mate = repo.teammate("mate")
    published = abandoned_run(repo)
    repo.sync("--all")
    lost = abandoned_run(repo)
    theirs = abandoned_run(mate)
    mate.sync("--all")
    assert prune(repo)["records"] == [lost["id"]]
    run_gc(repo)
    seen = repo.git("for-each-ref", "--format=%(objectname)", "refs/evidence/remotes")
    assert repo.git("rev-list", f"{NOTES}..{seen}") == ""
    repo.commit(files={"app.txt": "two"})
    repo.passes()
    assert repo.push().admitted
    repo.sync("--all", "--artifacts")
    assert record_ids(repo) == record_ids(repo.server) >= {published["id"], theirs["id"]}
    assert lost["id"] not in record_ids(repo)

    notes = repo.server.git("rev-parse", NOTES)
    done = prune(repo.server, "--unreadable")
    assert done["artifacts"] and "bare" in done["keeps_records"]
    assert repo.server.git("rev-parse", NOTES) == notes
    run_gc(repo.server)
    repo.sync("--artifacts")


@pytest.mark.slow
def test_the_notes_descend_from_each_of_three_remotes(plain, tmp_path):
    plain.commit(files={"app.txt": "two"})
    for name in "abc":
        plain.git("init", "-q", "--bare", tmp_path / name)
        plain.git("remote", "add", name, tmp_path / name)
        abandoned_run(plain, "true")
        plain.sync(name, "--all")
    lost = abandoned_run(plain, "true")
    assert prune(plain)["records"] == [lost["id"]]
    tips = [Repo(tmp_path / name).git("rev-parse", NOTES) for name in "abc"]
    assert plain.git("rev-list", *tips, "--not", NOTES) == ""
    assert prune(plain)["bytes"] == 0


@pytest.mark.slow
def test_notes_that_were_fetched_and_not_yet_merged_are_merged_later(plain):
    plain.passes("--", "true")
    plain.push_ungated()
    plain.sync()
    mate = plain.clone()
    theirs = abandoned_run(mate, "true")
    mate.sync("--all")
    tracking = plain.git("for-each-ref", "--format=%(refname)", "refs/evidence/remotes")
    plain.git("fetch", "-q", "origin", f"{NOTES}:{tracking}")
    abandoned_run(plain, "true")
    assert len(prune(plain)["records"]) == 1
    plain.passes("--", "echo")
    plain.sync()
    assert theirs["id"] in record_ids(plain)


@pytest.mark.slow
def test_records_that_were_pushed_to_this_repository_are_published(plain):
    plain.push_ungated()
    mate = plain.clone()
    abandoned_run(mate, "true")
    mate.sync(plain.path, "--all")
    lost = abandoned_run(plain, "true")
    assert prune(plain)["records"] == [lost["id"]]


@pytest.mark.slow
def test_a_shallow_clone_drops_artifacts_and_no_record(each_git, plain):
    plain.commit()
    plain.push_ungated()
    clone = plain.clone("--depth=1")
    abandoned_run(clone, "true")
    result = clone.must("git-evidence", "prune", "--older-than=0")
    assert result.stdout.startswith("dropped 1 artifact;") and "shallow" in result.stderr
    clone.follow(result, -1)
    assert len(prune(clone)["records"]) == 1


@pytest.mark.slow
def test_a_partial_clone_fetches_nothing_and_keeps_what_may_be_narrowed(each_git, plain):
    plain.policy(old={"run": ["true"], "inputs": ["app.txt"]})
    plain.policy(narrow={"run": ["true"], "inputs": ["app.txt"]}, whole=["true"])
    plain.push_ungated()
    plain.server.git("config", "uploadpack.allowFilter", "true")
    clone = plain.clone("--filter=blob:none")
    whole = abandoned_run(clone)
    clone.write("app.txt", "another edit")
    clone.passes("narrow")
    clone.git("checkout", ".")
    shutil.rmtree(plain.remote)
    assert prune(clone)["records"] == [whole["id"]]


@pytest.mark.slow
def test_notes_that_plain_git_pushed_can_be_pushed_again(repo):
    sent = abandoned_run(repo, "true")
    repo.passes("--", "true")
    assert repo.push(NOTES).admitted
    unsent = abandoned_run(repo, "true")
    assert prune(repo)["records"] == [unsent["id"]] and sent["id"] in record_ids(repo)
    repo.passes("--", "echo")
    assert repo.push(NOTES).admitted


OVERWRITE = f"git fetch -q origin +{NOTES}:{NOTES}"


@pytest.mark.slow
@pytest.mark.parametrize("when", ["before", "between its steps"])
def test_it_refuses_until_overwritten_records_are_merged_back(plain, when):
    plain.passes("--", "true")
    plain.sync("--all")
    failed = plain.evidence("run", "--json", "--", "sh", "-c", "echo why; false").json["receipts"]
    if when == "before":
        plain.must("sh", "-c", OVERWRITE)
        assert plain.evidence("prune", "--dry-run").code == 2
    else:
        longer = plain.git("commit-tree", "-m.", "-p", ARTIFACTS, f"{ARTIFACTS}^{{tree}}")
        plain.git("update-ref", ARTIFACTS, longer)  # so that prune moves it
        after_ref_update(plain, ARTIFACTS, OVERWRITE)
    result = plain.evidence("prune")
    assert result.code == 2 and "out of the notes" in result.stderr
    run_gc(plain)
    plain.call("sh", "-c", result.hint())
    assert prune(plain, age="30d")["artifacts"] == []
    run_gc(plain)
    assert plain.evidence("cat", failed[0]["id"]).stdout == "why\n"


@pytest.mark.slow
def test_what_a_killed_prune_dropped_is_not_taken_for_overwritten(plain):
    plain.passes("--", "true")
    plain.sync("--all")
    lost = abandoned_run(plain, "true")
    plain.must("sh", "-c", OVERWRITE)
    plain.evidence("doctor", "--recover")
    assert lost["id"] in record_ids(plain)
    after_ref_update(plain, NOTES, "kill -9 0")
    with plain.start("prune", "--older-than=0", start_new_session=True) as killed:
        assert killed.wait() == -signal.SIGKILL
    prune(plain)
    assert lost["id"] not in record_ids(plain)


@pytest.mark.slow
def test_what_a_user_removed_with_git_notes_goes_for_good(plain):
    plain.passes("--", "echo", "not for others")
    blob = plain.git("notes", "--ref=evidence", "list", "HEAD")
    plain.git("notes", "--ref=evidence", "remove", "HEAD", "HEAD^{tree}")
    prune(plain)
    run_gc(plain)
    assert not has_object(plain, blob)


@pytest.mark.slow
def test_a_push_of_the_notes_that_never_happened_keeps_them_only_until_a_sync(repo):
    unsent = abandoned_run(repo, "true")
    assert repo.push("--dry-run", NOTES).admitted
    repo.sync()
    assert prune(repo)["records"] == [unsent["id"]]
