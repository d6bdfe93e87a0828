"""A push to refs/for/BRANCH, as for Gerrit, is gated like a topic."""

import pytest

from git_evidence.model.refs import review_target


@pytest.mark.parametrize(
    ("ref", "target"),
    [
        ("refs/for/main", "refs/heads/main"),
        ("refs/for/main%topic=a/b,r=ana@example.com,m=50%25", "refs/heads/main"),
        ("refs/for/refs/heads/main%wip", "refs/heads/main"),
        ("refs/for/main/typo", "refs/heads/main"),
        ("refs/for/maintenance/2", "refs/heads/maintenance/2"),
        ("refs/for/refs/meta/config", "refs/meta/config"),
        ("refs/heads/refs/for/main", None),
    ],
)
def test_a_review_names_its_branch(ref, target):
    assert review_target(ref, ["refs/heads/main"]) == target


def test_a_review_needs_a_pass_but_no_witnesses(repo, enforcer):
    repo.policy({"refs": ["refs/heads/main"]}, tests={"run": ["true"], "witnesses": 2})
    repo.push_ungated()
    repo.commit(files={"app.txt": "two\n"})
    assert enforcer(repo, "HEAD:refs/for/main%topic=two").refused
    repo.passes()
    assert enforcer(repo, "HEAD:refs/for/main%topic=two").admitted
    assert enforcer(repo, "main").refused


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gate", "is_gated"),
    [
        ({}, True),
        ({"skip": ["refs/heads/wip/*"]}, False),
        ({"skip": ["refs/for/*"]}, False),
        ({"refs": ["refs/heads/main"]}, False),
        ({"refs": ["refs/for/*"]}, True),
    ],
)
def test_refs_and_skip_match_a_review_by_either_name(repo, gate, is_gated):
    repo.policy(gate, tests=["true"])
    assert repo.push("HEAD:refs/for/wip/idea").refused == is_gated


@pytest.mark.slow
def test_a_review_is_compared_with_its_merge_base(repo):
    start = repo.policy(tests=["true"])
    repo.policy({"flaky": "refuse"}, tests=["true"])
    repo.push_ungated()
    repo.git("switch", "-qc", "topic", start)
    repo.commit(files={"app.txt": "two\n"})
    repo.passes()
    assert repo.push("HEAD:refs/for/main").admitted
