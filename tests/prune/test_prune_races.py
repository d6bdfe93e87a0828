"""`prune` beside other writers and `git gc`, and after it was killed."""

import json
import os
import signal

import pytest
from harness import NOTES, wait_for
from harness.prune import (
    ARTIFACTS,
    SNAPSHOTS,
    abandoned_run,
    after_ref_update,
    has_object,
    prune,
    record_ids,
    run_gc,
)
from harness.read_only import sandboxed

from git_evidence.git.gc import GC_KEEP_MESSAGE
from git_evidence.git.refs import exclusive_lock, shared_lock
from git_evidence.git.repository import Repository


@pytest.mark.slow
def test_a_check_that_is_running_does_not_hold_it_up_and_loses_nothing(plain, switch, tmp_path):
    waits = ["sh", "-c", 'echo log; touch "$SWITCH"; while test -e "$SWITCH"; do sleep 0.05; done']
    plain.passes("--", "echo", "log")
    plain.write("app.txt", "edited")
    with plain.start("run", "--json", "--", *waits) as run:
        wait_for(switch.exists)
        plain.git("checkout", ".")
        try:
            done = prune(plain)
            run_gc(plain)
        finally:
            switch.unlink()
        (receipt,) = json.loads(run.communicate()[0])["receipts"]
    assert receipt["stdout_sha256"] in done["artifacts"]
    assert (
        has_object(plain, receipt["tree"])
        and plain.evidence("cat", receipt["id"]).stdout == "log\n"
    )


def waits_for_a_lock(process):
    with open("/proc/locks") as locks:
        return any("->" in line and f" {process.pid} " in line for line in locks)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "stamp", "sync", "import"])
def test_writers_and_prune_take_turns(plain, tmp_path, command):
    plain.passes("--", "true")
    bundle = plain.export("--format=bundle", "-o", tmp_path / "bundle")
    args = {"run": ["--", "true"], "stamp": ["app.txt"], "sync": [], "import": [bundle]}[command]
    with Repository(str(plain.path)) as opened:
        refs = plain.git("for-each-ref")
        with exclusive_lock(opened, pytest.fail):
            writer = plain.start(command, *args)
            wait_for(lambda: waits_for_a_lock(writer))
            assert plain.git("for-each-ref") == refs
        writer.communicate()
        with shared_lock(opened):
            pruner = plain.start("prune")
            assert b"waiting" in pruner.stderr.readline()
        pruner.communicate()
    assert writer.returncode == pruner.returncode == 0


@pytest.mark.slow
def test_what_happens_between_its_steps_is_taken_into_account(plain):
    revived = plain.commit(files={"app.txt": "two"})
    plain.passes("--", "true")
    plain.git("reset", "-q", "--hard", "HEAD~")
    lost = abandoned_run(plain, "true")
    after_ref_update(plain, ARTIFACTS, f"git branch revived {revived}; git gc -q --prune=now")
    done = prune(plain)
    assert done["records"] == [lost["id"]] and done["artifacts"]
    assert plain.verify("revived") == 0

    lost = abandoned_run(plain, "true")
    after_ref_update(plain, ARTIFACTS, "git notes --ref=evidence append -m meanwhile")
    assert prune(plain)["records"] == [lost["id"]] and "meanwhile" in plain.lines()
    run_gc(plain)


@pytest.mark.slow
def test_a_gc_between_its_steps_takes_nothing_that_it_needs(plain):
    plain.passes("--", "true")
    abandoned_run(plain, "true")
    after_ref_update(plain, ARTIFACTS, "git gc -q --prune=now")
    assert len(prune(plain)["records"]) == 1
    run_gc(plain)
    assert plain.verify() == 0


@pytest.mark.slow
@pytest.mark.parametrize("ref", [ARTIFACTS, NOTES, SNAPSHOTS])
def test_the_next_prune_finishes_what_a_killed_one_began(plain, ref):
    kept = plain.receipt("--", "true")
    lost = abandoned_run(plain, "true")
    note = plain.git("notes", "--ref=evidence", "list", lost["tree"])
    after_ref_update(plain, ref, "kill -9 0")
    with plain.start("prune", "--older-than=0", start_new_session=True) as killed:
        assert killed.wait() == -signal.SIGKILL
    plain.git("fsck", "--strict")
    assert plain.verify() == 0
    prune(plain)
    run_gc(plain)
    assert (
        record_ids(plain) == {kept["id"]}
        and not has_object(plain, lost["tree"])
        and not has_object(plain, note)
    )
    assert not list(plain.path.glob(".git/objects/pack/*.keep"))


@pytest.mark.slow
def test_a_git_that_outlives_a_killed_prune_moves_nothing(plain, switch):
    abandoned_run(plain, "true")
    refs = plain.git("for-each-ref")
    waits = 'touch "$SWITCH"; while test -e "$SWITCH"; do sleep 0.05; done'
    plain.write(".git/hooks/reference-transaction", f'#!/bin/sh\nrm "$0"; {waits}\n', True)
    with plain.start("prune", "--older-than=0") as killed:
        wait_for(switch.exists)
        killed.kill()
    switch.unlink()
    wait_for(lambda: not (plain.path / f".git/{ARTIFACTS}.lock").exists())
    assert plain.git("for-each-ref") == refs


@pytest.mark.external
def test_what_waits_in_an_outbox_is_filed_first(counted):
    lost = abandoned_run(counted)
    assert sandboxed(counted, "run").code == 0
    assert "read-only" in sandboxed(counted, "prune").stderr
    dry = counted.evidence("prune", "--dry-run")
    assert dry.code == 2 and "git evidence status" in dry.stderr
    assert lost["id"] in prune(counted)["records"]
    run_gc(counted)
    assert counted.verify() == 0 and lost["id"] not in record_ids(counted)


@pytest.mark.slow
def test_a_stale_lock_is_named(plain):
    abandoned_run(plain, "true")
    plain.write(f".git/{NOTES}.lock", "")
    result = plain.evidence("prune", "--older-than=0")
    assert result.code == 2
    plain.follow(result)
    assert len(prune(plain)["records"]) == 1


def test_it_lifts_the_mark_of_a_writer_that_was_killed_beside_a_gc(plain):
    marks = [
        plain.write(f".git/objects/pack/{n}.keep", t)
        for n, t in enumerate((GC_KEEP_MESSAGE, "theirs"))
    ]
    for mark in marks:
        os.utime(mark, (0, 0))
    prune(plain)
    assert [mark.exists() for mark in marks] == [False, True]
