"""The pre-push hook judges with what others have published."""

import pytest
from harness import NOTES, SWITCHED, template

REFUSE_NOTES = "#!/bin/sh\n! grep -q refs/notes\n"


@pytest.fixture
@template
def topic(repo):
    """The branch `topic`, one commit ahead of main, is pushed with its pass."""
    repo.policy(tests=SWITCHED)
    repo.passes()
    assert repo.push().admitted
    repo.git("switch", "-qc", "topic")
    repo.commit("On the topic", {"app.txt": "two\n"})
    repo.passes()
    assert repo.push().admitted
    repo.git("remote", "set-head", "origin", "main")
    return repo


def fail_in_ci(repo, switch, branch="topic"):
    ci = repo.clone(f"--branch={branch}", name="ci")
    switch.touch()
    assert ci.evidence("run", "--host-class", "ci").code == 1
    switch.unlink()
    ci.sync()


def break_fetching(repo):
    repo.git("config", "remote.origin.uploadpack", "false")


@pytest.mark.slow_variants
@pytest.mark.parametrize("target", ["main", "refs/tags/v1"])
def test_a_failure_that_ci_published_refuses_the_default_branch_and_tags(topic, switch, target):
    fail_in_ci(topic, switch)
    before = topic.server.git("for-each-ref")
    push = topic.push(f"topic:{target}")
    assert push.refused and "its own host class: ci" in push.stderr
    assert topic.server.git("for-each-ref") == before


@pytest.mark.slow
def test_a_witness_that_ci_published_admits_without_a_sync(repo):
    repo.policy(tests={"run": ["true"], "host_classes": ["ci"]})
    repo.passes()
    assert repo.push("main:refs/heads/topic").admitted and repo.push("main").refused
    ci = repo.clone("--branch=topic")
    ci.passes("--host-class", "ci")
    ci.sync()
    assert repo.push("main").admitted


def test_a_failure_refuses_although_the_remote_refuses_our_notes(topic, switch):
    fail_in_ci(topic, switch)
    topic.server.write("hooks/pre-receive", REFUSE_NOTES, executable=True)
    topic.passes("--force")
    push = topic.push("topic:refs/heads/other")
    assert push.refused and "admitting" not in push.stderr


@pytest.mark.slow
@pytest.mark.parametrize("takes_notes", [True, False])
def test_a_failure_that_arrives_while_the_hook_runs_refuses(topic, switch, takes_notes):
    without_failure = topic.server.git("rev-parse", NOTES)
    fail_in_ci(topic, switch)
    with_failure = topic.server.git("rev-parse", NOTES)
    topic.server.git("update-ref", NOTES, without_failure)
    arrive = f"#!/bin/sh\ngit --git-dir='{topic.remote}' update-ref {NOTES} {with_failure}\n"
    topic.write(".git/hooks/pre-push.before-evidence", arrive, executable=True)
    if not takes_notes:
        topic.server.write("hooks/pre-receive", REFUSE_NOTES, executable=True)
    topic.passes("--force")
    assert topic.push("topic:main").refused


@pytest.mark.slow
def test_without_publishing_nothing_is_fetched(topic, switch):
    fail_in_ci(topic, switch)
    break_fetching(topic)
    topic.git("config", "evidence.publish", "false")
    push = topic.push("topic:main")
    assert push.admitted and "warning" not in push.stderr


@pytest.mark.slow_variants
@pytest.mark.parametrize("target", ["main", "refs/tags/v1"])
def test_a_fetch_that_fails_refuses_the_default_branch_and_tags(topic, target):
    break_fetching(topic)
    push = topic.push(f"topic:{target}")
    assert push.refused and push.hint() == "git evidence sync origin"
    topic.follow(push, 1)
    assert topic.push(f"topic:{target}").admitted


@pytest.mark.slow
def test_a_fetch_that_fails_stops_neither_a_topic_nor_its_evidence(topic):
    break_fetching(topic)
    topic.passes("--force")
    push = topic.push("topic:refs/heads/other")
    assert push.admitted and "warning" not in push.stderr
    assert topic.server.lines() == topic.lines()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gate", "warnings"), [({"mode": "warn"}, 1), ({"skip": ["refs/heads/main"]}, 0)]
)
def test_a_fetch_that_fails_refuses_only_where_a_failure_would(repo, gate, warnings):
    repo.policy(gate, tests=["true"])
    repo.passes()
    break_fetching(repo)
    push = repo.push()
    assert push.admitted and push.stderr.count("warning:") == warnings


@pytest.mark.slow
def test_a_remote_whose_notes_ref_holds_no_notes_gets_the_push(topic):
    topic.server.git("update-ref", NOTES, topic.git("rev-parse", "HEAD:app.txt"))
    push = topic.push("topic:main")
    assert push.admitted and "not published" in push.stderr


@pytest.mark.slow
def test_warn_mode_warns_once_of_a_commit_that_is_judged_twice(repo):
    repo.policy({"mode": "warn"}, tests=["true"], lint=["echo"])
    repo.write("app.txt", "two\n")
    repo.passes("tests")
    repo.commit()
    push = repo.push()
    assert push.admitted and push.stderr.count('only mode = "warn"') == 1


class TestATagOfACommitOnTheDefaultBranch:
    def test_with_a_standing_failure_is_admitted_with_a_warning(self, topic, switch, enforcer):
        fail_in_ci(topic, switch, "main")
        topic.git("tag", "-am", "Release", "v1", "main")
        push = enforcer(topic, "v1")
        assert push.admitted and "warning: tag v1" in push.stderr and "tests  fail" in push.stderr

    @pytest.mark.slow
    def test_that_only_lacks_a_pass_gets_no_warning(self, topic):
        topic.commit(files={"app.txt": "untested\n"})
        topic.push_ungated("topic:main")
        push = topic.push("topic:refs/tags/v1")
        assert push.admitted and "warning" not in push.stderr
