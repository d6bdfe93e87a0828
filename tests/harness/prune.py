"""Calling `prune`, and making evidence for it to drop."""

import os

from harness import forged, sha256

ARTIFACTS = "refs/evidence/artifacts"
SNAPSHOTS = "refs/evidence/snapshots"


def prune(repo, *args, age="now"):
    return repo.must("git-evidence", "prune", "--json", "--older-than", age, *args).json


def record_ids(repo):
    return {sha256(line) for line in repo.lines()}


def abandoned_run(repo, *command, content=None):
    """The receipt of a run on an edit that was then undone."""
    repo.write("app.txt", content or os.urandom(8).hex())
    receipt = repo.receipt(*(["--", *command] if command else []))
    repo.git("checkout", "app.txt")
    return receipt


def has_object(repo, object_id):
    return repo.call("git", "cat-file", "-e", object_id).code == 0


def run_gc(repo):
    repo.git("gc", "-q", "--prune=now")
    repo.git("fsck", "--strict")


def add_forged_receipt(repo, receipt, **changes):
    """Files a changed copy of a receipt on HEAD, and gives its id."""
    repo.add_note(line := forged(receipt, **changes), "HEAD")
    return sha256(line)


def after_ref_update(repo, ref, script):
    """Runs a script once, just after that ref has moved."""
    hook = f'#!/bin/sh\ntest "$1" = committed && grep -q {ref} || exit 0\nrm "$0"\n{script}\n'
    repo.write(".git/hooks/reference-transaction", hook, executable=True)
