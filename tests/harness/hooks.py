"""Other pre-push hooks, and a check that the gate works beside them."""

import os

PRE_COMMIT = """repos:
- repo: local
  hooks:
  - {{id: mark, name: mark, language: system, stages: [pre-push], always_run: true,
     pass_filenames: false, entry: "touch '{}'"}}
"""


def recording_hook(record):
    """A pre-push hook that writes down its first argument and its input."""
    loop = 'while read -r line; do echo "$line"; done'
    return f'#!/bin/sh\n{{ echo "$1"; {loop}; }} > "{record}"\n'


def assert_gate_works(repo, record=None):
    """Asserts that the second of two refs is judged, and that a recorder then sees both."""
    tag = os.urandom(4).hex()
    first = repo.commit(files={"app.txt": f"{tag} first\n"})
    repo.passes("--", "true")
    repo.commit(files={"app.txt": f"{tag} second\n"})
    refs = [f"{first}:refs/heads/{tag}-first", f"HEAD:refs/heads/{tag}-second"]
    push = repo.push(*refs)
    assert push.refused and push.output.count("evidence: refusing") == 1, push
    repo.passes("--", "true")
    push = repo.push(*refs)
    assert push.admitted, push
    if record:
        remote, *lines = record.read_text().splitlines()
        assert remote == "origin"
        assert [line.split()[2] for line in lines] == [ref.split(":")[1] for ref in refs]
