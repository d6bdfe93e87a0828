"""`needs`: what runs first, where, how often, and what a failure holds back."""

import os
import shutil

import pytest
from harness import Repo

pytestmark = pytest.mark.slow
BUILD = "mkdir -p dist && cp code dist/code"
TESTS = "test $(cat dist/code) = good"
in_both_places = pytest.mark.parametrize("isolate", [False, True], ids=["worktree", "copy"])


class Project(Repo):
    """A repository whose checks write their names to a log outside it as they start."""

    def checks(self, **checks):
        self.write(".gitignore", "dist\n*.made\n")
        self.write("code", "good")
        log = self.path.parent / "log"
        logged = {
            name: keys | {"run": f"echo {name} >> {log} && {keys['run']}"}
            for name, keys in checks.items()
        }
        return self.policy(**logged)

    def build_and_tests(self, isolate=False, **build):
        tests = {"run": TESTS, "needs": ["build"], "isolate": isolate}
        return self.checks(tests=tests, build={"run": BUILD, **build})

    def started(self):
        """The checks that started since the last call."""
        log = self.path.parent / "log"
        names = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return names


@pytest.fixture
def project(plain):
    return Project(plain.path, plain.remote)


@in_both_places
def test_a_need_runs_first_and_once_for_all_that_need_it(project, isolate):
    user = {"needs": ["build"], "isolate": isolate}
    project.checks(
        tests={"run": TESTS, **user}, lint={"run": "ls dist", **user}, build={"run": BUILD}
    )
    receipts = project.passes("--json", "-j3").json["receipts"]
    first, *others = project.started()
    assert (first, sorted(others)) == ("build", ["lint", "tests"])
    assert {receipt["clean_copy"] for receipt in receipts} == {isolate}
    assert (project.path / "dist").exists() != isolate
    project.passes()
    assert project.started() == []


@in_both_places
def test_a_need_that_fails_holds_back_only_what_needs_it(project, isolate):
    project.checks(
        build={"run": "false"},
        tests={"run": "true", "needs": ["build"], "isolate": isolate},
        deploy={"run": "true", "needs": ["tests"]},
        lint={"run": "true"},
    )
    run = project.evidence("run", "--json")
    assert run.code == 1 and not run.json["passed"]
    assert sorted(project.started()) == ["build", "lint"]
    held_back = [(entry["name"], entry["needs"]) for entry in run.json["not_started"]]
    assert held_back == [("tests", "build"), ("deploy", "build")]
    assert "tests  not started  it needs build, which did not pass" in run.stderr


@in_both_places
def test_a_need_without_outputs_runs_again_although_it_has_passed(project, isolate):
    project.build_and_tests(isolate)
    project.passes("build")
    project.write("dist/code", "stale")
    project.passes()
    assert project.started() == ["build", "build", "tests"]


def test_a_need_is_skipped_only_with_the_outputs_of_its_receipt(project):
    project.build_and_tests(outputs=["dist"])
    project.passes("build")
    assert "its outputs are in place" in project.passes("tests").stderr
    project.write("dist/code", "stale")
    project.passes("tests", "--force")
    shutil.rmtree(project.path / "dist")
    project.passes("tests", "--force")
    assert project.started() == ["build", "tests", "tests", "tests"]
    project.write("dist/older", "")
    project.passes("tests", "--force")
    assert project.started() == ["build", "tests"]


def test_a_copy_gets_the_outputs_of_a_copy_and_never_those_of_the_worktree(project):
    project.build_and_tests(isolate=True, outputs=["dist"])
    project.passes("build")
    project.passes("tests")
    assert project.started() == ["build", "build", "tests"]
    project.passes("tests", "--force")
    assert project.started() == ["tests"]


def test_outputs_from_someone_elses_note_are_not_restored(project):
    project.build_and_tests(outputs=["dist"])
    project.passes("build")
    (project.path / ".git/evidence/recent").unlink()
    shutil.rmtree(project.path / "dist")
    project.passes("tests")
    assert project.started() == ["build", "build", "tests"]


def test_outputs_that_name_the_folder_of_their_build_are_not_moved(project):
    build = {"run": "mkdir -p dist && pwd -P > dist/home", "outputs": ["dist"]}
    tests = {"run": 'test "$(cat dist/home)" = "$(pwd -P)"', "needs": ["build"]}
    project.checks(build=build, tests=tests)
    project.passes("build", "--commit", "HEAD")
    project.passes("tests")
    assert project.started() == ["build", "build", "tests"]


def test_a_need_runs_again_if_the_tree_changed_since_it_ran(project):
    project.checks(
        build={"run": BUILD},
        edit={"run": "printf bad > code"},
        tests={"run": TESTS, "needs": ["build"]},
    )
    run = project.evidence("run", "--json")
    assert project.started() == ["build", "edit", "build", "tests"]
    assert run.json["checks"][-1]["result"] == "fail"


def test_a_need_that_always_adds_a_file_is_not_repeated_for_ever(project):
    project.checks(
        build={"run": "touch new.$(ls | grep -c .)"}, tests={"run": "true", "needs": "build"}
    )
    run = project.evidence("run")
    assert run.code == 2 and project.started() == ["build", "build"]
    assert "the tree changed again" in run.stderr and "add to .gitignore" in run.stderr


def test_each_commit_of_a_range_gets_its_own_build(project):
    start = project.build_and_tests(inputs=["code"], outputs=["dist"])
    project.commit(files={"other": ""})
    broken = project.commit(files={"code": "bad"})
    project.commit(files={"code": "good", "other": "changed"})
    run = project.evidence("run", "--json", "-j2", "--range", f"{start}..")
    assert [check["name"] for check in run.json["checks"]] == ["build", "tests"] * 3
    failed = [(c["commit"], c["name"]) for c in run.json["checks"] if c["result"] != "pass"]
    assert run.code == 1 and failed == [(broken, "tests")]


def test_a_subject_holds_the_inputs_of_all_that_is_needed(project):
    project.write("spec/a", "")
    project.write("spec/notes.md", "")
    project.write("lib/a.md", "")
    project.write("lib/unused", "")
    project.checks(
        build={"run": "true", "inputs": ["code", "lib/*.md"]},
        tests={"run": "true", "needs": ["build"], "inputs": ["spec", ":!*.md"]},
    )
    subject = project.receipt()["subject"]
    files = project.git("ls-tree", "-r", "--name-only", subject).split()
    assert files == ["code", "lib/a.md", "spec/a"]
    project.commit(files={"spec/notes.md": "more"})
    assert project.states() == {"build": "pass", "tests": "pass"}
    project.commit(files={"code": "bad"})
    assert project.states() == {"build": "stale", "tests": "stale"}


def test_a_replay_shows_and_runs_the_needs_of_its_receipt(project):
    project.build_and_tests(outputs=["dist"])
    receipt = project.receipt("--commit", "HEAD")
    project.policy(other="true")
    refusal = project.evidence("replay", receipt["id"])
    assert refusal.code != 0 and "needs  build" in refusal.stderr and BUILD in refusal.stderr
    project.must("git", "evidence", "replay", receipt["id"], "--yes")
    assert project.started() == ["build", "tests"] * 2


def test_try_and_prove_build_the_tree_that_they_test(project):
    project.build_and_tests(inputs=["code"], outputs=["dist"])
    base = project.commit(files={"code": "bad\n"})
    project.passes("build")
    fix = "--- a/code\n+++ b/code\n@@ -1 +1 @@\n-bad\n+good\n"
    assert project.trial(fix, "--check", "tests")["state"] == "candidate"
    removal = "--- a/code\n+++ /dev/null\n@@ -1 +0,0 @@\n-bad\n"
    assert "the needed check build fails" in project.trial(removal, "--check", "tests")["reason"]
    project.commit(files={"code": "good", "test_code.py": ""})
    assert project.must("git", "evidence", "prove", "tests", "--base", base, "--json").json[
        "proven"
    ]


@pytest.mark.parametrize("place", [[], ["--commit", "HEAD"]], ids=["worktree", "copy"])
def test_fail_fast_starts_nothing_after_a_failure(project, place):
    project.checks(a={"run": "true"}, b={"run": "false"}, c={"run": "true", "isolate": True})
    run = project.evidence("run", "--fail-fast", "--json", *place)
    assert run.code == 1 and project.started() == ["a", "b"]
    assert [(e["name"], e["needs"]) for e in run.json["not_started"]] == [("c", None)]


def test_on_a_host_the_needs_share_the_copy_and_no_pass_rests_on_a_siblings_file(project, sshd):
    project.checks(
        a={"run": "echo a > out.made && touch a.made", "outputs": ["out.made"]},
        b={"run": "ls a.made"},
        tests={"run": "ls a.made && echo t > out.made", "outputs": "out.made", "needs": ["a", "b"]},
    )
    first, _, last = project.passes("tests", "--host", "loopback", "--json").json["receipts"]
    assert first["cwd"] == last["cwd"] and first["outputs"] != last["outputs"]
    assert project.states()["b"] == "missing" and not os.listdir(sshd.tmp)
    assert project.evidence("run", "--host", "loopback").code == 1
    assert project.states()["b"] == "fail"


def test_push_builds_once_and_names_what_a_failed_build_held_back(repo):
    project = Project(repo.path, repo.remote)
    project.build_and_tests(isolate=True)
    project.must("git", "evidence", "push", "origin", "HEAD")
    assert project.started() == ["build", "tests"]
    project.git("rm", "code")
    project.commit()
    push = project.evidence("push", "origin", "HEAD")
    assert push.code == 1 and project.started() == ["build"]
    assert "it needs build, which did not pass" in push.stderr


def test_a_need_that_fails_leaves_nothing_to_freeze_or_to_replay(project):
    switch = project.path.parent / "broken"
    tests = {"run": "true", "needs": "build"}
    project.checks(build={"run": f"test ! -e {switch}"}, tests=tests)
    receipt = project.receipt()
    switch.touch()
    for command in (["replay", receipt["id"]], ["freeze", "--check", "tests"]):
        result = project.evidence(*command)
        assert result.code == 2 and "needs build, which did not pass" in result.stderr
