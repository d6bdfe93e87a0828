"""A refusal suggests `git evidence push` first, where that would get the push through."""

import pytest
from harness import SWITCHED, template


@pytest.fixture
@template
def ahead(repo):
    repo.write(".gitignore", ".env\n")
    repo.policy(tests=SWITCHED, secrets="cat .env")
    repo.write(".env", "")
    repo.push_ungated("main")
    repo.commit(files={"app.txt": "two\n"})
    return repo


def test_it_repeats_the_arguments_of_the_push(ahead):
    push = ahead.push("-u", "HEAD:refs/heads/a#b")
    assert push.hint() == "git evidence push origin -u 'HEAD:refs/heads/a#b'"
    assert push.hint(1) == "git evidence run tests secrets"
    ahead.follow(push)
    assert ahead.server.verify("a#b") == 0


@pytest.mark.slow
def test_after_an_option_of_gits_it_names_the_refs_and_forces_with_a_lease(ahead):
    ahead.push_ungated("main:topic", "main:old")
    ahead.git("commit", "--amend", "-qm", "Reworded")
    push = ahead.call("git", "-c", "a.b=c", "push", "-f", "origin", "main", "main:topic", ":old")
    assert push.hint().startswith("git evidence push --force-with-lease=refs/heads/topic:")
    ahead.follow(push)
    assert ahead.server.git("branch", "--format=%(subject)").split() == ["Reworded"] * 2


@pytest.mark.slow
def test_it_is_not_suggested_again_after_a_failure_that_was_set_aside(ahead):
    scratch = ahead.write("scratch.txt", "")
    assert "set aside" in ahead.call("sh", "-c", ahead.push().hint()).stderr
    push = ahead.push()
    assert "evidence push" not in push.stderr and "add to [checks.secrets]" in push.stderr
    scratch.unlink()
    assert ahead.push().hint() == "git evidence push origin HEAD"


@pytest.mark.slow
def test_it_is_not_suggested_where_runs_alone_would_not_do(ahead):
    ahead.policy(tests=["true"])
    push = ahead.push()
    assert "not approved" in push.stderr and "evidence push" not in push.stderr
