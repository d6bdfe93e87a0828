"""A writer that cannot move the remote's notes uses a ref of its own, and nothing is lost."""

import pytest
from harness import NOTES, SWITCHED, template
from harness.doctor import assert_healthy
from harness.races import INBOX, calls, inbox, lose_races

from git_evidence.enforce import remote_evidence
from git_evidence.hook import main as hook


@pytest.fixture
@template
def topic(repo):
    """A tested topic that is still to be pushed. The remote has main and its receipt."""
    repo.policy(tests=SWITCHED)
    repo.must("git", "evidence", "push", "origin", "main")
    repo.git("remote", "set-head", "origin", "main")
    repo.git("switch", "-qc", "topic")
    repo.commit(files={"app.txt": "two\n"})
    repo.passes()
    return repo


@pytest.fixture
@template
def waiting(topic):
    """The topic is on a guarded server, and its receipt is in the inbox."""
    topic.server.must("git-evidence", "install", "--server")
    lose_races(topic, 2)
    push = topic.push()
    assert push.admitted and "warning" not in push.stderr
    return topic


def test_after_two_lost_races_the_server_admits_by_the_inbox(waiting):
    assert len(inbox(waiting)) == 1 and waiting.note() not in waiting.server.lines()
    assert calls(waiting) == ["receive", *["upload", "receive"] * 2, "receive"]
    assert_healthy(waiting)
    assert waiting.clone().verify("origin/topic", "--fetch") == 0 and len(inbox(waiting)) == 1


@pytest.mark.slow
def test_one_lost_race_needs_no_inbox(topic):
    lose_races(topic, 1)
    assert topic.push().admitted
    assert inbox(topic) == [] and topic.note() in topic.server.lines()


@pytest.mark.slow
def test_a_remote_without_the_hook_gets_the_inbox_too(each_git, topic):
    lose_races(topic, 9)
    push = topic.push()
    assert push.admitted and "warning" not in push.stderr and len(calls(topic)) == 7
    refs = topic.server.git("for-each-ref", "--format=%(refname)", "refs/notes").split()
    assert refs == [NOTES, *inbox(topic)] and len(refs) == 2


@pytest.mark.slow_variants
@pytest.mark.parametrize("writer", ["push", "sync"])
def test_the_next_writer_moves_the_inbox_into_the_notes(waiting, writer):
    other = waiting.teammate("other")
    if writer == "push":
        other.commit(files={"other.txt": ""})
        other.must("git", "evidence", "push", "origin", "HEAD:refs/heads/other")
    else:
        assert other.sync("--json").json["published"] == 0
    assert inbox(waiting) == [] and waiting.server.verify("topic") == 0
    assert "inbox" not in other.git("for-each-ref")


@pytest.mark.slow
def test_a_failure_in_the_inbox_refuses_at_either_gate(topic, switch, enforcer):
    assert topic.push().admitted
    ci = topic.clone("--branch=topic", name="ci")
    switch.touch()
    assert ci.evidence("run", "--host-class", "ci").code == 1
    lose_races(ci, 3)  # it lists the refs before it fetches
    assert ci.sync("--json").json["published"] == 1 and len(inbox(topic)) == 1
    topic.server.must("git-evidence", "install", "--server")
    assert topic.push("--no-verify", "topic:main").refused and topic.server.verify("topic") == 1
    push = enforcer(topic, "topic:main")
    assert push.refused and "its own host class: ci" in push.stderr


@pytest.mark.slow
def test_a_failure_follows_a_pass_that_is_in_the_inbox(waiting, switch):
    waiting.git("push", "origin", ":topic")
    switch.touch()
    failure = waiting.receipt("--force")
    waiting.sync()
    assert failure["nonce"] in "".join(waiting.server.lines())


@pytest.mark.slow
def test_the_artifacts_of_records_in_the_inbox_are_published(topic):
    topic.push_ungated()
    topic.sync("--artifacts")
    topic.passes("--", "echo", "a log")
    lose_races(topic, 3)
    assert topic.sync("--artifacts", "--json").json["published_artifacts"] == 1 and inbox(topic)


@pytest.mark.slow
def test_nobody_drops_lines_that_only_the_inbox_has(waiting):
    [ref] = inbox(waiting)
    other = waiting.teammate("other")
    other.sync("--fetch-only")
    blob = other.git("rev-parse", "HEAD:app.txt")
    for how in ([f":{ref}"], [f"+HEAD:{ref}"], ["--mirror"]):
        assert other.push(*how).refused and other.push("--no-verify", *how).refused
    for refspec in (f"{blob}:{INBOX}new", f"HEAD:{INBOX[:-1]}"):
        assert other.push("--no-verify", refspec).refused
    assert other.push("--no-verify", NOTES, f":{ref}").refused and inbox(waiting) == [ref]
    other.follow(other.push(f":{ref}"))
    assert inbox(waiting) == []


@pytest.mark.slow
def test_a_ref_in_the_inbox_that_holds_no_notes_harms_nobody(topic):
    topic.server.git("update-ref", f"{INBOX}blob", topic.git("rev-parse", "main:app.txt"))
    push = topic.push()
    assert push.admitted and "warning" not in push.stderr and topic.server.verify("topic") == 0


@pytest.mark.slow
def test_a_remote_that_refuses_the_inbox_gets_the_notes_in_the_end(topic):
    topic.server.write("hooks/update", f'#!/bin/sh\n[ "${{1#{INBOX}}}" = "$1" ]\n', True)
    lose_races(topic, 3)
    assert topic.push().admitted
    assert inbox(topic) == [] and topic.note() in topic.server.lines()


@pytest.mark.slow
def test_a_topic_goes_through_when_the_notes_cannot_be_fetched_in_time(topic, monkeypatch, capfd):
    topic.server.must("git-evidence", "install", "--server")
    new = topic.teammate("new")
    new.commit(files={"new.txt": ""})
    new.passes()
    new.git("config", "remote.origin.uploadpack", "exec sleep 5 #")
    line = f"HEAD {new.git('rev-parse', 'HEAD')} refs/heads/new {'0' * 40}\n"
    monkeypatch.setattr(remote_evidence, "TOPIC_FETCH_TIMEOUT", 0.2)
    monkeypatch.chdir(new.path)
    with open(new.write("../input", line)) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert hook(["pre-push", ".git/hooks/pre-push", "origin", str(new.remote)]) == 0
    assert "was not fetched in time" in (said := capfd.readouterr().err) and "sync" in said
    assert len(inbox(new)) == 1 and new.push("--no-verify", "HEAD:refs/heads/new").admitted
