"""Hints for evidence that is on another remote, and for people who lack the tool."""

import json

import pytest
from harness import Repo, template

from git_evidence.explain.newcomer_hints import LACKS_TOOL, shareable_source


@pytest.fixture
@template
def upstream(repo):
    repo.policy(tests=["true"])
    repo.passes()
    assert repo.push().admitted
    return repo


def clone_of_a_fork(upstream):
    """Like a forge's fork, this one copies the branches and not the notes."""
    fork = upstream.clone("--bare", name="fork.git").path
    clone = Repo(upstream.path, fork).clone(name="contributor")
    clone.git("remote", "add", "-f", "upstream", upstream.remote)
    return clone


def test_in_a_fork_the_hint_fetches_the_evidence_from_upstream_too(upstream):
    clone = clone_of_a_fork(upstream)
    refusal = clone.evidence("verify")
    assert refusal.hint() == "git evidence sync && git evidence sync --fetch-only upstream"
    clone.follow(refusal)
    assert clone.verify() == 0 and clone.server.lines() == set()


@pytest.mark.slow
def test_a_push_of_what_only_upstream_has_gets_the_hint_to_fetch_from_there(upstream):
    clone = clone_of_a_fork(upstream)
    clone.must("git-evidence", "install")
    upstream.commit(files={"app.txt": "two\n"})
    upstream.passes()
    assert upstream.push().admitted
    clone.git("pull", "-q", "--ff-only", "upstream", "main")
    push = clone.push()
    assert push.refused and push.hint() == "git evidence sync --fetch-only upstream"
    clone.follow(push)
    assert clone.push().admitted


@pytest.mark.slow
def test_the_first_hint_is_to_sync_only_until_the_remote_is_known_to_have_nothing(plain):
    plain.policy(tests=["true"])
    plain.push_ungated()
    for expected in ("git evidence sync", "git evidence run tests"):
        refusal = plain.evidence("verify")
        assert refusal.hint() == expected
        plain.follow(refusal)
    assert plain.verify() == 0


@pytest.mark.slow_variants
@pytest.mark.parametrize(("options", "env"), [(["--fetch"], {}), ([], {"CI": "true"})])
def test_ci_tells_a_contributor_how_to_get_the_tool_and_what_to_run(upstream, options, env):
    contributor = upstream.clone(name="contributor")
    contributor.commit(files={"app.txt": "two\n"})
    contributor.git("push", "origin", "HEAD:refs/heads/topic")
    assert LACKS_TOOL not in contributor.evidence("verify").stderr
    ci = upstream.clone("--branch=topic", name="ci")
    job = ci.evidence("verify", "--base", "origin/main", *options, env=env)
    assert job.code == 1 and LACKS_TOOL in job.stderr and job.hint(-2).startswith("pipx install ")
    contributor.follow(job, -1)
    assert ci.verify("--base", "origin/main", "--fetch") == 0


@pytest.mark.slow
def test_a_server_says_once_how_to_get_the_tool(upstream):
    upstream.server.must("git-evidence", "install", "--server")
    upstream.commit(files={"app.txt": "two\n"})
    push = upstream.push("--no-verify", "main", "main:refs/heads/topic")
    assert push.refused and push.stderr.count(LACKS_TOOL) == 1


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ({"url": "https://example.com/e.whl", "archive_info": {}}, "https://example.com/e.whl"),
        (
            {"url": "https://token@example.com/e", "vcs_info": {"vcs": "git", "commit_id": "1f"}},
            "git+https://example.com/e@1f",
        ),
        ({"url": "https://example.com/e.whl?token=1"}, None),
        ({"url": "file:///home/ana/e", "dir_info": {}}, None),
        ({"url": 1}, None),
        ([], None),
    ],
)
def test_only_a_source_that_others_can_use_is_named(origin, source):
    assert shareable_source(json.dumps(origin)) == source
