"""`git evidence push` runs what the gate lacks, and pushes."""

import os
import signal
import sys

import pytest
from harness import NOTES, Repo, wait_for
from harness.manual import runs

BOTH_HERE = ["tests worktree two", "lint worktree two"]


def remote_refs(repo):
    return repo.server.git("for-each-ref", "--format=%(refname:short)").split()


def edit_policy(repo, old, new):
    policy = (repo.path / ".evidence.toml").read_text()
    assert old in policy
    repo.commit(files={".evidence.toml": policy.replace(old, new, 1)})


def make_default(repo):
    """Makes HEAD the remote's main, so that its policy needs no approval, and commits on top."""
    repo.push_ungated("HEAD:main")
    repo.commit(files={"other.txt": "other\n"})


def test_it_runs_only_what_the_gate_lacks_then_pushes_and_publishes(shop, runs_made):
    shop.passes("lint")
    result = shop.must("git", "evidence", "push", "-u")
    assert runs_made() == ["lint worktree two", "tests worktree two"]
    assert result.stderr.count("admitting topic") == 1
    assert shop.server.verify("topic") == 0
    assert shop.git("rev-parse", "--abbrev-ref", "@{upstream}") == "origin/topic"


def test_a_failure_is_exit_1_with_nothing_pushed(shop):
    shop.git("branch", "good")
    shop.commit(files={"app.txt": "broken\n"})
    result = shop.evidence("push", "origin", "good", "topic")
    assert result.code == 1 and result.refused and "evidence push" not in result.stderr
    assert remote_refs(shop) == ["main"]


def test_a_worktree_with_changes_leaves_the_commit_to_a_copy(shop, runs_made):
    shop.write("app.txt", "broken\n")
    shop.must("git", "evidence", "push")
    assert runs_made() == ["tests copy two", "lint copy two"]


@pytest.mark.slow
def test_a_file_that_is_not_committed_cannot_pass_the_commit(shop):
    edit_policy(shop, "echo tests", "cat fixture.json || exit 1; echo tests")
    make_default(shop)
    shop.write("fixture.json", "{}")
    assert shop.evidence("push").code == 1 and remote_refs(shop) == ["main"]


@pytest.mark.slow
def test_an_isolated_check_runs_in_a_copy_and_its_failure_stands(shop, runs_made, switch):
    edit_policy(shop, '[checks."tests"]\n', '[checks."tests"]\nisolate = true\n')
    make_default(shop)
    switch.touch()
    assert shop.evidence("push").code == 1
    assert runs_made() == ["lint worktree two", "tests copy two"]
    assert shop.states() == {"tests": "fail", "lint": "fail"}


@pytest.mark.slow
def test_a_check_after_one_that_leaves_a_file_still_tests_the_commit(shop):
    edit_policy(shop, "echo tests", "touch leftover; echo tests")
    make_default(shop)
    assert "add to .gitignore" in shop.must("git", "evidence", "push").stderr


@pytest.mark.slow
def test_a_failure_in_an_untried_copy_is_set_aside(shop):
    edit_policy(shop, "echo tests", "cat .env || exit 1; echo tests")
    make_default(shop)
    shop.write(".env", "")
    scratch = shop.write("scratch.txt", "")
    result = shop.evidence("push")
    assert result.code == 1 and "the failure of tests is set aside" in result.stderr
    assert "add to [checks.tests] in .evidence.toml: setup = " in result.stderr
    scratch.unlink()
    shop.must("git", "evidence", "push")
    assert shop.states() == {"tests": "pass", "lint": "pass"}


@pytest.mark.slow
def test_once_a_check_has_passed_in_a_copy_its_failure_there_stands(shop, runs_made, switch):
    shop.passes("--commit", "main", "tests")
    scratch = shop.write("scratch.txt", "")
    switch.touch()
    assert shop.evidence("push").code == 1
    assert shop.states()["tests"] == "fail" and shop.states()["lint"] != "fail"
    switch.unlink()
    scratch.unlink()
    assert "flaky" in shop.must("git", "evidence", "push").stderr
    assert runs_made()[-2:] == ["lint worktree two", "tests copy two"]


@pytest.mark.slow
def test_a_check_that_works_in_a_copy_is_not_told_to_add_a_setup(shop):
    shop.passes("--commit", "main")
    shop.commit(files={"app.txt": "broken\n"})
    shop.write("scratch.txt", "")
    result = shop.evidence("push")
    assert "commit a fix" in result.stderr and "setup" not in result.stderr


@pytest.mark.slow
def test_the_hint_shows_the_log_of_a_check_that_printed_only_errors(repo):
    repo.policy(build={"run": "echo no such type >&2; false", "setup": "true", "isolate": True})
    hint = repo.evidence("push", "origin", "HEAD").hint()
    assert "no such type" in repo.must("sh", "-c", hint).stdout


@pytest.mark.slow
def test_a_failed_build_gets_each_hint_once_and_the_tests_that_need_it_get_none(repo):
    repo.policy(build={"run": "false", "isolate": True}, tests={"run": "true", "needs": ["build"]})
    lines = repo.evidence("push", "origin", "HEAD").stderr.splitlines()
    hints = [line for line in lines if line.startswith("hint: ")]
    assert len(set(hints)) == len(hints) and all("build" in hint for hint in hints)


@pytest.mark.slow
def test_a_stack_is_one_command_and_only_its_tips_are_tested(shop, runs_made, each_git):
    shop.git("branch", "first")
    shop.git("branch", "same")
    shop.commit(files={"app.txt": "broken\n"})
    shop.commit(files={"app.txt": "four\n"})
    shop.must("git", "evidence", "push", "origin", "topic", "same", "first")
    assert runs_made()[::2] == ["tests copy two", "tests worktree four"]
    assert {"first", "same", "topic"} < set(remote_refs(shop))


@pytest.mark.slow
def test_where_all_commits_are_judged_it_stops_at_the_oldest_that_fails(shop, runs_made):
    edit_policy(shop, "[checks", '[gate]\ncommits = "all"\n[checks')
    make_default(shop)
    shop.commit(files={"app.txt": "broken\n"})
    tip = shop.commit(files={"app.txt": "four\n"})
    result = shop.evidence("push")
    assert runs_made()[::2] == ["tests copy two", "tests copy broken"]
    assert result.code == 1 and f"not tested yet: {tip[:7]} (topic)" in result.stderr


@pytest.mark.slow
def test_what_the_gate_does_not_judge_is_not_tested(shop, runs_made):
    shop.must("git", "evidence", "push", "origin", "main:refs/heads/old")
    shop.must("git", "evidence", "push", "-d", "origin", "old")
    assert "up-to-date" in shop.must("git", "evidence", "push", "origin", "main").stderr
    assert runs_made() == [] and remote_refs(shop) == ["main"]


@pytest.mark.slow
def test_a_push_that_git_would_reject_runs_nothing(shop, runs_made):
    shop.push_ungated()
    shop.git("commit", "--amend", "-qm", "Reworded")
    result = shop.evidence("push")
    assert result.code == 1 and "non-fast-forward" in result.stderr and runs_made() == []
    shop.must("git", "evidence", "push", "--force-with-lease")
    assert runs_made() == BOTH_HERE


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        "-q --porcelain -- origin HEAD",
        "--repo origin --all",
        "origin HEAD~0:refs/heads/topic --no-verify --verify --dry-run --no-dry-run",
        "URL topic",
    ],
)
def test_git_works_out_what_is_sent(shop, runs_made, arguments):
    shop.must(
        "git", "evidence", "push", *(w.replace("URL", str(shop.remote)) for w in arguments.split())
    )
    assert runs_made() == BOTH_HERE and shop.server.verify("topic") == 0


@pytest.mark.slow
def test_an_annotated_tag_that_follows_is_tested_too(shop, runs_made):
    shop.git("tag", "-m", "A release", "v1")
    shop.commit(files={"app.txt": "three\n"})
    shop.must("git", "evidence", "push", "--follow-tags")
    assert runs_made()[::2] == ["tests copy two", "tests worktree three"]


@pytest.mark.slow
def test_each_push_url_gets_the_evidence_of_one_run(shop, runs_made, tmp_path):
    shop.git("clone", "-q", "--bare", shop.remote, mirror := tmp_path / "mirror.git")
    for url in (shop.remote, mirror):
        shop.git("remote", "set-url", "--add", "--push", "origin", url)
    shop.must("git", "evidence", "push")
    assert runs_made() == BOTH_HERE
    assert shop.server.verify("topic") == Repo(mirror).verify("topic") == 0


@pytest.mark.parametrize("option", ["--dry-run", pytest.param("-fn", marks=pytest.mark.slow)])
def test_a_dry_run_tests_and_publishes_nothing(shop, runs_made, option):
    assert "[new branch]" in shop.must("git", "evidence", "push", option).stderr
    assert runs_made() == BOTH_HERE and remote_refs(shop) == ["main"]


@pytest.mark.slow
def test_a_pass_that_the_remote_has_spares_the_run(shop, runs_made):
    shop.must("git", "evidence", "push")
    clone = shop.teammate("clone")
    clone.must("git", "evidence", "push", "origin", "origin/topic:main")
    assert runs_made() == BOTH_HERE


@pytest.mark.slow
def test_a_dry_run_sees_a_failure_that_the_remote_has(shop, switch):
    shop.must("git", "evidence", "push")
    clone = shop.teammate("clone", "-b", "topic")
    switch.touch()
    clone.evidence("run", "--host-class", "ci")
    clone.sync()
    result = shop.evidence("push", "-n", "origin", "topic:main")
    assert result.code == 1 and "only CI can undo" in result.stderr


@pytest.mark.slow
def test_no_check_runs_again_for_want_of_a_witness(shop, runs_made):
    edit_policy(shop, '[checks."tests"]\n', '[checks."tests"]\nwitnesses = 2\n')
    make_default(shop)
    for _ in range(2):
        result = shop.evidence("push", "origin", "HEAD:main")
        assert result.code == 1 and "2 distinct hosts" in result.stderr
    assert runs_made() == BOTH_HERE


@pytest.mark.slow
def test_under_warn_mode_a_failure_is_run_once_and_pushed(shop, runs_made, switch):
    edit_policy(shop, "[checks", '[gate]\nmode = "warn"\n[checks')
    make_default(shop)
    shop.git("config", "evidence.autoRun", "true")
    switch.touch()
    assert shop.must("git", "evidence", "push").stderr.count('mode = "warn"') == 1
    assert runs_made() == BOTH_HERE


@pytest.mark.slow
def test_no_verify_skips_the_checks_and_the_gate(shop, runs_made):
    shop.must("git", "evidence", "push", "--no-verify")
    assert runs_made() == [] and remote_refs(shop) == ["main", "topic"]


def test_without_a_policy_it_says_what_to_run(plain):
    result = plain.evidence("push", "origin", "main")
    assert result.code == 1 and "<your test command>" in result.stderr


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--frobnicate", "unknown option"),
        ("origin nothing", "does not match any"),
        ("nowhere", "does not appear to be a git repository"),
    ],
)
def test_wrong_arguments_get_gits_own_error(shop, runs_made, arguments, said):
    result = shop.evidence("push", *arguments.split())
    assert result.code == 2 and said in result.stderr and runs_made() == []


@pytest.mark.slow
def test_an_interrupted_push_sends_nothing(shop, tmp_path):
    edit_policy(shop, "echo tests", 'touch \\"$RUNS.started\\"; sleep 60; echo tests')
    make_default(shop)
    with shop.start("push") as process:
        wait_for((tmp_path / "runs.started").exists)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130 and remote_refs(shop) == ["main"]


def test_with_nothing_to_run_it_loads_no_library_and_connects_once_more(shop, tmp_path):
    shop.passes()
    shop.git("config", "evidence.publish", "false")
    counter = f"echo >> {tmp_path}/connections; git"
    shop.git("config", "remote.origin.receivepack", f"{counter} receive-pack")
    shop.git("config", "remote.origin.uploadpack", f"{counter} upload-pack")
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
        "from git_evidence.__main__ import main; main()"
    )
    modules = shop.must(sys.executable, "-c", script, "push").stdout.split()
    assert {"click", "subprocess", "git_evidence.run", "git_evidence.explain"}.isdisjoint(modules)
    assert (tmp_path / "connections").read_text() == "\n\n"


class TestWithoutTheHook:
    @pytest.fixture
    def shop(self, published, runs_made):
        return published

    def test_it_gates_and_publishes_and_installs_nothing(self, shop, scratch):
        hooks = os.listdir(shop.path / ".git/hooks")
        assert "admitting topic" in shop.must("git", "evidence", "push").stderr
        assert shop.server.verify("topic") == 0
        assert os.listdir(shop.path / ".git/hooks") == hooks and not os.listdir(scratch)

    @pytest.mark.slow
    def test_a_commit_made_during_the_run_is_not_pushed_untested(self, shop, monkeypatch):
        monkeypatch.setenv("SHOP", str(shop.path))
        commit = 'cd \\"$SHOP\\"; echo broken > app.txt; git commit -qam Later; exit 0'
        edit_policy(shop, "echo lint", f"{commit}; echo lint")
        make_default(shop)
        shop.write("scratch.txt", "")
        result = shop.evidence("push")
        assert result.code == 1 and result.refused and '"Later"' in result.stderr
        assert remote_refs(shop) == ["main"]

    @pytest.mark.slow
    def test_the_users_hook_runs_once_and_can_still_refuse(self, shop, each_git, tmp_path):
        log = tmp_path / "hook.log"
        script = f"#!/bin/sh\n{{ git config core.hooksPath; echo $1; cat; }} >> {log}; exit 1\n"
        shop.write(".git/own/pre-push", script, executable=True)
        shop.git("config", "core.hooksPath", ".git/own")
        assert shop.evidence("push").code == 1 and remote_refs(shop) == ["main"]
        assert log.read_text().split()[:3] == [".git/own", "origin", "refs/heads/topic"]
        assert len(log.read_text().splitlines()) == 3

    @pytest.mark.slow
    def test_it_gates_where_hooks_are_turned_off(self, shop):
        shop.must("git-evidence", "install")
        result = shop.must("git", "-c", "core.hooksPath=", "evidence", "push")
        assert result.stderr.count("admitting") == 1 and shop.server.verify("topic") == 0

    @pytest.mark.slow
    def test_a_mirror_push_cannot_delete_the_remotes_records(self, shop):
        shop.must("git", "evidence", "push")
        shop.git("update-ref", "-d", NOTES)
        shop.git("switch", "-q", "main")
        assert shop.evidence("push", "--mirror").code == 1
        assert shop.server.verify("topic") == 0

    @pytest.mark.slow
    def test_the_push_of_a_submodule_is_not_gated(self, shop, tmp_path):
        lib = Repo.create(tmp_path / "lib")
        lib.commit()
        lib.push_ungated()
        shop.git("submodule", "add", "-q", lib.remote, "lib")
        shop.at("lib").git("switch", "-qc", "topic")
        new = shop.at("lib").commit(files={"lib.txt": "lib\n"})
        shop.commit()
        shop.must("git", "evidence", "push", "--recurse-submodules=on-demand")
        assert lib.server.git("rev-parse", "topic") == new and shop.server.verify("topic") == 0


class TestAutoRun:
    @pytest.fixture
    def shop(self, hooked, runs_made):
        hooked.git("config", "evidence.autoRun", "true")
        return hooked

    def test_a_plain_push_runs_what_is_missing(self, shop, runs_made):
        edit_policy(shop, "echo tests", "echo noise; echo tests")
        make_default(shop)
        result = shop.must("git", "push", "--porcelain", env={"PATH": os.defpath})
        assert runs_made() == BOTH_HERE and "noise" not in result.stdout
        assert shop.server.verify("topic") == 0

    @pytest.mark.slow
    def test_a_failure_refuses_it(self, shop, runs_made):
        shop.commit(files={"app.txt": "broken\n"})
        shop.write("app.txt", "two\n")
        assert shop.push().refused and remote_refs(shop) == ["main"]
        assert runs_made() == ["tests copy broken", "lint copy broken"]

    @pytest.mark.slow
    def test_a_mistyped_value_stops_only_a_push_that_needs_it(self, shop):
        shop.git("config", "evidence.autoRun", "ture")
        assert "must be true or false" in shop.push().stderr
        shop.passes()
        assert shop.push().admitted


@pytest.mark.external
class TestJujutsu:
    @pytest.fixture
    def shop(self, published, runs_made, jj):
        published.must("jj", "git", "init", "--colocate")
        published.write("app.txt", "three\n")
        published.must("jj", "commit", "-m", "Three")
        return published

    def test_it_pushes_the_unpushed_bookmarks_up_to_the_working_copy(self, shop, runs_made):
        shop.must("jj", "new", "--no-edit", "main", "-m", "Elsewhere")
        shop.must("jj", "bookmark", "set", "elsewhere", "-r", 'subject("Elsewhere")')
        shop.must("jj", "describe", "-m", "Four")
        shop.must("jj", "bookmark", "set", "top")
        shop.write("app.txt", "four\n")
        shop.must("git", "evidence", "push")
        assert runs_made()[::2] == ["tests copy two", "tests worktree four"]
        assert remote_refs(shop) == ["main", "top", "topic", "notes/evidence"]
        assert shop.server.git("show", "top:app.txt") == "four"

    def test_with_no_such_bookmark_it_says_how_to_set_one(self, shop):
        shop.must("jj", "bookmark", "delete", "topic")
        result = shop.evidence("push")
        assert result.code == 2
        shop.follow(result)
        assert shop.server.verify("NAME") == 0


@pytest.mark.slow
@runs("how-to/push.md", first="push -u", stack="first topic", editor="autoRun")
def test_the_how_to(shop, first, stack, editor):
    first.type(shop)
    shop.git("branch", "first")
    for example in (stack, editor):
        shop.commit(files={"app.txt": example.place})
        example.type(shop)
        assert shop.server.git("show", "topic:app.txt") == example.place
