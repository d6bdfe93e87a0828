"""Which commits of a push the gate judges."""

import pytest
from harness import template


@pytest.fixture
@template
def untested(repo):
    """HEAD is tested, and the branch `untested` is not."""
    repo.policy(tests=["true"])
    repo.git("switch", "-qc", "untested")
    repo.commit("Never tested", {"app.txt": "two\n"})
    repo.git("switch", "-q", "main")
    repo.passes()
    return repo


@pytest.mark.parametrize(
    "refs",
    [
        ["untested"],
        ["main", "untested"],
        ["untested", "main"],
        ["--all"],
        ["untested:refs/heads/main"],
        ["untested^{/Never tested}:refs/heads/with-spaces"],
    ],
)
def test_an_untested_branch_is_refused_although_head_is_tested(untested, refs):
    push = untested.push(*refs)
    assert push.refused and "Never tested" in push.stderr
    assert untested.git("ls-remote", "origin") == ""


def test_the_hint_for_another_branch_tests_it_and_leaves_this_one_checked_out(untested):
    untested.follow(untested.push("untested"))
    assert untested.git("branch", "--show-current") == "main"
    assert untested.push("untested").admitted


def test_a_tested_branch_is_admitted_although_head_is_not(untested):
    untested.git("switch", "-q", "untested")
    assert untested.push("main").admitted


def test_a_tag_is_peeled_to_its_commit(untested):
    untested.git("tag", "-am", "Release", "v1", "untested")
    untested.git("tag", "-am", "Tag of a tag", "v1-again", "v1")
    untested.git("tag", "-am", "Release", "v0", "main")
    assert untested.push("v1").refused and untested.push("v1-again").refused
    assert untested.push("v0").admitted


@pytest.mark.parametrize("target", ["HEAD^{tree}", "HEAD:app.txt"])
def test_a_tag_of_something_else_than_a_commit_is_not_judged(repo, target):
    repo.git("tag", "-am", "A key", "key", target)
    assert repo.push("key").admitted


def test_deleting_and_pushing_nothing_are_admitted(untested):
    untested.push_ungated("main", "untested")
    assert untested.push("untested").admitted
    assert untested.push(":untested").admitted
    assert "untested" not in untested.git("ls-remote", "origin")


def test_the_products_own_refs_are_not_judged(repo):
    repo.policy({"refs": ["refs/*"]}, tests=["false"])
    repo.evidence("run")
    assert repo.push("refs/notes/evidence", "refs/evidence/artifacts").admitted


@pytest.mark.parametrize("remote_head", ["main", "never-pushed"])
@pytest.mark.parametrize("by_url", [False, True])
def test_what_the_default_branch_holds_is_not_judged(repo, remote_head, by_url):
    repo.commit("Second", {"app.txt": "two\n"})
    repo.git("-C", repo.remote, "symbolic-ref", "HEAD", f"refs/heads/{remote_head}")
    repo.push_ungated("main")
    repo.git("tag", "-am", "Old", "v1", "HEAD~")
    target = repo.remote.as_uri() if by_url else "origin"
    assert repo.call("git", "push", target, "v1", "main:refs/heads/release").admitted


def test_the_remote_is_asked_for_its_default_branch_once(repo):
    repo.push_ungated("main")
    repo.commit(files={"app.txt": "two\n"})
    traces = [repo.push(env={"GIT_TRACE": str(repo.remote / f"trace{n}")}) for n in range(2)]
    assert all(push.refused for push in traces)
    assert ["ls-remote" in (repo.remote / f"trace{n}").read_text() for n in range(2)] == [
        True,
        False,
    ]


def test_what_only_another_branch_of_the_remote_holds_is_judged(untested):
    untested.push_ungated("main", "untested")
    assert untested.push("untested:main").refused


@pytest.mark.parametrize("which_url", [[], ["--push"]])
@pytest.mark.parametrize("ref", ["main", "main:refs/heads/release", "v1"])
def test_a_tracking_ref_does_not_vouch_for_another_remote(repo, tmp_path, which_url, ref):
    repo.push_ungated()
    repo.git("remote", "set-head", "origin", "main")
    repo.git("tag", "-am", "Release", "v1")
    repo.git("init", "-q", "--bare", tmp_path / "empty.git")
    repo.git("remote", "set-url", *which_url, "origin", tmp_path / "empty.git")
    assert repo.push(ref).refused


def test_a_tracking_ref_does_not_vouch_for_what_the_remote_has_dropped(repo):
    repo.commit(files={"app.txt": "two\n"})
    repo.push_ungated()
    repo.git("remote", "set-head", "origin", "main")
    repo.git("-C", repo.remote, "update-ref", "refs/heads/main", "main~")
    assert repo.push("main:refs/heads/release").refused


def test_the_tracking_refs_stand_in_for_a_remote_that_takes_pushes_but_no_questions(repo):
    repo.push_ungated()
    ssh = "#!/bin/sh\nfor last; do :; done\n"
    ssh += 'case $last in *receive-pack*) eval "$last";; *) exit 1;; esac'
    repo.git("config", "core.sshCommand", f"'{repo.write('../ssh', ssh, executable=True)}'")
    repo.git("remote", "set-url", "origin", f"localhost:{repo.remote}")
    assert repo.push("main:refs/heads/release").admitted


@pytest.mark.slow
def test_a_push_that_sends_dirty_snapshots_gets_a_warning(repo):
    repo.passes("--", "true")
    repo.write("notes to self", "")
    repo.passes("--", "true")
    assert "files that you never committed" in repo.push("--mirror").stderr


@pytest.mark.slow
def test_a_remote_that_has_moved_on_does_not_confuse_the_gate(repo):
    repo.policy({"commits": "all"}, tests=["true"])
    repo.push_ungated()
    other = repo.clone()
    other.commit(files={"other.txt": ""})
    other.push_ungated()
    repo.commit(files={"app.txt": "two\n"})
    assert repo.push("--force", "main").refused
    repo.passes()
    assert repo.push("--force", "main").admitted


def test_a_default_branch_that_was_never_fetched_gets_the_hint_to_fetch(repo):
    repo.push_ungated()
    repo.git("update-ref", "-d", "refs/remotes/origin/main")
    other = repo.clone()
    other.commit(files={"other.txt": ""})
    other.push_ungated()
    push = repo.push("main:refs/heads/old")
    assert push.refused
    repo.follow(push, -1)
    assert repo.push("main:refs/heads/old").admitted


def test_refs_and_skip_choose_the_gated_refs_by_their_remote_names(repo):
    repo.policy({"refs": ["refs/heads/*"], "skip": "refs/heads/wip/*"}, tests=["true"])
    repo.git("tag", "v1")
    repo.git("branch", "wip/local")
    assert repo.push("v1", "main:refs/heads/wip/deep/idea").admitted
    assert repo.push("wip/local:refs/heads/ready").refused


def test_warn_mode_says_what_is_wrong_and_admits(repo):
    repo.policy({"mode": "warn"}, tests=["true"])
    assert repo.evidence("verify").code == 1
    push = repo.push()
    assert push.admitted and "warning" in push.stderr and "missing" in push.stderr


def test_by_default_only_the_tip_is_judged(repo):
    repo.policy(tests=["true"])
    repo.commit(files={"app.txt": "two\n"})
    repo.passes()
    assert repo.push().admitted


def test_commits_all_judges_each_new_commit_that_has_a_policy(repo):
    repo.policy({"commits": "all"}, tests=["true"])
    repo.passes()
    assert repo.push().admitted  # the first commit has no policy and no receipt
    repo.commit("On main, untested", {"main.txt": ""})
    repo.push_ungated()
    repo.git("switch", "-qc", "topic")
    repo.commit("On the old tip, untested", {"old.txt": ""})
    repo.push_ungated("topic")
    repo.commit("In the middle", {"middle.txt": ""})
    repo.commit("At the tip", {"tip.txt": ""})
    repo.passes()
    push = repo.push("topic")
    assert push.refused and "In the middle" in push.stderr and "untested" not in push.stderr
    repo.follow(push)
    assert repo.push("topic").admitted


def test_many_refused_refs_are_counted_not_all_explained(repo):
    for number in range(12):
        repo.git("tag", f"v{number}")
    push = repo.push("--tags")
    assert push.stderr.count("refusing") == 5 and "7 more commits" in push.stderr


def test_input_that_git_would_not_give_refuses(repo):
    result = repo.call(".git/hooks/pre-push", "origin", "url", stdin=b"not four words\n")
    assert result.refused and "not four words" in result.stderr


def test_a_policy_that_the_hook_has_read_before_gives_the_same_verdict(repo):
    """The hook keeps each policy as JSON. Whatever became of that, the blob decides."""
    repo.commit(
        files={".evidence.toml": '[checks."é"]\nrun = "true"\nenv = { A = "ü" }\ntimeout = 9'}
    )
    assert repo.push().refused
    repo.passes()
    (kept,) = (repo.path / ".git/evidence/policies").iterdir()
    whole = kept.read_bytes()
    for number, content in enumerate((whole, b"", whole[:-1], b"[]", b"{}", b"\0" * 9)):
        kept.write_bytes(content)
        assert repo.push(f"HEAD:refs/heads/{number}").admitted and kept.read_bytes() == whole
    repo.policy(é="true", another="false")
    repo.passes("é")
    assert repo.push().refused


def test_the_hook_fetches_no_history_into_a_shallow_partial_clone(plain):
    for text in "abc":
        plain.commit(files={"app.txt": text})
    plain.push_ungated()
    plain.server.git("config", "uploadpack.allowFilter", "true")
    clone = plain.teammate("clone", "--depth=2", "--filter=blob:none")
    packs = sorted(clone.path.glob(".git/objects/pack/*"))
    assert clone.push("HEAD~:refs/tags/held").admitted
    assert sorted(clone.path.glob(".git/objects/pack/*")) == packs
