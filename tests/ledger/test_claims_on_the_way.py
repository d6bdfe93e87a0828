"""`ledger A..B` and `report` keep the claims that were made on the way to a commit."""

import pytest
from harness import report

FALSE_THEN_TRUE = [("tests", "contradicted"), ("tests", "candidate")]
FALSE = [("tests", "contradicted")]


def claim_falsely(repo):
    repo.write("cases.xml", report("", "", "failure"))
    repo.evidence("run", "tests")
    repo.stamp("All tests pass, I am sure.")
    repo.write("cases.xml", report("", "", "", ""))


@pytest.fixture
def topic(counted):
    counted.git("switch", "-qc", "topic")
    claim_falsely(counted)
    return counted


def test_a_contradicted_claim_outlives_the_next_edit(topic):
    topic.passes()
    topic.stamp("All tests pass.")
    commit = topic.commit("Fix it")
    assert topic.ledger("main..topic") == FALSE_THEN_TRUE and topic.ledger() == FALSE_THEN_TRUE[1:]
    first = topic.evidence("ledger", "main..").stdout.splitlines()[0]
    assert first.startswith(commit[:7]) and "on the earlier tree" in first
    page = topic.evidence("report", "main..topic", "--format", "html").stdout
    assert "a run contradicted" in page.partition("</header>")[0] and "I am sure" in page
    assert "a run contradicted" in topic.evidence("report").stdout.partition("| Commit")[0]
    topic.commit("Go on", {"a": "1"})
    assert topic.ledger("HEAD~1..") == []
    assert "contradicted" not in topic.evidence("report", "HEAD~1..").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "rewrite",
    [
        "echo 3 >> b && git commit -qa --amend -m Other && git commit -q --amend -m Third",
        "git rebase -q main",
        "GIT_SEQUENCE_EDITOR='sed -i.bak 3s/pick/fixup/' git rebase -qi main",
        "git reset -q --soft HEAD~2 && git commit -qm Squashed",
        "git switch -qc copy main && git cherry-pick topic && git branch -M topic",
    ],
    ids=["amend", "rebase", "fixup", "reset", "cherry-pick"],
)
def test_a_claim_follows_its_commit_through_a_rewrite(counted, rewrite):
    counted.git("switch", "-qc", "topic")
    counted.commit("One", {"a": "1"})
    counted.commit("Two", {"a": "2"})
    claim_falsely(counted)
    counted.commit("Three", {"b": "1"})
    counted.git("switch", "-q", "main")
    counted.commit("Upstream", {"c": "1"})
    counted.git("switch", "-q", "topic")
    counted.must("sh", "-c", rewrite)
    assert counted.ledger("topic~1..topic") == FALSE
    assert counted.ledger("main~1..main") == counted.ledger("main..topic~1") == []


@pytest.mark.slow
def test_a_claim_stays_with_its_own_branch_and_worktree(topic):
    topic.git("worktree", "add", "-q", "-b", "other", "../other", "main")
    topic.at("../other").commit("Elsewhere", {"a": "1"})
    topic.commit("Fix it")
    topic.git("switch", "-qc", "sibling", "main")
    topic.commit("Unrelated", {"b": "1"})
    assert topic.ledger("main..topic") == FALSE
    assert topic.ledger("main..other") == topic.ledger("main..sibling") == []


@pytest.mark.slow
def test_a_claim_about_the_base_counts_only_if_it_was_made_on_the_branch(counted):
    counted.commit(files={"cases.xml": report("failure")})
    counted.evidence("run", "tests")
    counted.stamp("Lint is clean.")
    counted.git("switch", "-qc", "topic")
    counted.stamp("All tests pass.")
    counted.commit(files={"cases.xml": report("")})
    assert counted.ledger("main..topic") == FALSE


@pytest.mark.slow
def test_prune_keeps_it_as_long_as_its_commit(topic):
    topic.commit("Fix it")
    topic.git("commit", "-q", "--amend", "-m", "Fix it well")
    prune = ("git", "evidence", "prune", "--older-than", "0s")
    topic.must(*prune)
    topic.git("gc", "-q", "--prune=now")
    assert topic.ledger("main..topic") == FALSE
    topic.git("switch", "-q", "main")
    topic.git("branch", "-D", "topic")
    topic.must(*prune)
    assert not topic.lines()


@pytest.mark.slow
def test_it_is_published_only_with_all_the_uncommitted_work(topic):
    topic.commit("Fix it")
    topic.passes()
    assert topic.push("main:base", "--no-verify").code == 0 and topic.push("topic:main").admitted
    clone = topic.clone()
    clone.sync()
    assert clone.ledger("HEAD~1..HEAD") == []
    topic.sync("--all")
    clone.sync()
    assert clone.ledger("HEAD~1..HEAD") == FALSE
