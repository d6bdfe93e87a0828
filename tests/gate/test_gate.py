"""Which trees the gate admits."""

import json

import pytest
from harness import SWITCHED, report, writes


def test_the_short_path_from_a_refusal_to_an_admitted_push(plain):
    plain.commit(files={"test_a.py": "def test_a(): pass\n", ".gitignore": "__pycache__/\n"})
    assert plain.evidence("install").code == 0
    push = plain.push()
    assert push.refused and "no receipt for this tree" in push.stderr
    assert "1 passed" in plain.passes("--", "pytest", "-q").stdout
    assert "admitted" in plain.evidence("show").stdout
    assert plain.push().admitted
    assert plain.git("ls-remote", "origin", "main").split()[0] == plain.git("rev-parse", "HEAD")


def test_testing_dirty_and_committing_exactly_that_is_admitted(repo):
    repo.policy(tests=["true"])
    repo.write("app.txt", "two\n")
    repo.write("new dir/né.txt", "new")
    assert "counts once you commit exactly that" in repo.passes().stderr
    repo.commit()
    assert repo.push().admitted


def test_rewording_keeps_the_receipt(repo):
    repo.passes("--", "true")
    repo.git("commit", "--amend", "-m", "Better words")
    assert repo.push().admitted


@pytest.mark.slow_variants
@pytest.mark.parametrize("how", [[], ["--amend"]])
def test_one_changed_byte_refuses_and_the_hint_fixes_it(repo, how):
    repo.policy(tests=["true"], lint=["true", "lint"])
    repo.passes()
    repo.write("app.txt", "onE\n")
    repo.git("commit", "-am", "One byte", *how)
    push = repo.push()
    assert push.refused and "app.txt" in push.stderr
    assert repo.show()["checks"][0]["differs"] == ["app.txt"]
    assert repo.states() == {"tests": "stale", "lint": "stale"}
    repo.follow(push)
    assert repo.push().admitted


@pytest.mark.parametrize("hint", [0, 1])
def test_a_file_left_out_of_the_commit_refuses_and_either_hint_fixes_it(repo, hint):
    repo.policy(tests=["true"])
    repo.write("data/my fixture.json", "{}")
    repo.passes()
    here = repo.at("data") if hint == 0 else repo
    push = here.push()
    assert push.refused
    assert "data/my fixture.json (was there for the run, is not in the commit)" in push.stderr
    here.follow(push, hint)
    assert repo.push().admitted


@pytest.mark.slow_variants
@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
@pytest.mark.parametrize("hint", [0, 1])
def test_an_edit_that_git_is_told_to_ignore_refuses(repo, mark, hint):
    repo.policy(tests=["true"])
    repo.git("update-index", mark, "app.txt")
    repo.write("app.txt", "a hidden edit\n")
    repo.passes()
    assert repo.git("status", "--porcelain") == ""
    push = repo.push()
    assert push.refused and "app.txt (assume-unchanged or skip-worktree" in push.stderr
    repo.follow(push, hint)
    assert repo.push().admitted


@pytest.mark.slow
def test_files_left_out_of_an_amended_commit_are_named_although_its_parent_is_closer(repo):
    repo.policy(tests=["true"])
    repo.passes()
    repo.commit(files={"app.txt": "two\n"})
    for name in ("left", "right"):
        repo.write(name, "")
    repo.passes()
    repo.git("commit", "--amend", "-m", "Reworded")
    assert repo.show()["checks"][0]["differs"] == ["left", "right"]


def test_a_hint_repeats_only_a_command_that_ran_here(repo):
    receipt = repo.receipt("--", "echo", "mine")
    repo.commit(files={"app.txt": "two\n"})
    assert repo.push().hint() == "git evidence run -- echo mine"
    planted = {"subject": repo.show()["tree"], "result": "fail", "spec": {"run": ["planted"]}}
    repo.add_note(json.dumps(receipt | planted))
    push = repo.push()
    assert push.refused and "planted" not in push.hint()


def test_a_changed_mode_refuses(repo):
    repo.passes("--", "true")
    (repo.path / "app.txt").chmod(0o755)
    repo.commit()
    assert "app.txt (file mode)" in repo.push().stderr


@pytest.mark.parametrize("edit", ["echo more >> app.txt", "rm app.txt", "rm app.txt; exit 1"])
def test_a_check_that_changes_a_tracked_file_is_void(repo, edit):
    repo.policy(tests=edit)
    run = repo.evidence("run")
    assert run.code == 1 and "void" in run.stderr and "app.txt" in run.stderr
    assert repo.states() == {"tests": "void"}
    push = repo.push()
    assert push.refused and "app.txt" in push.stderr


def test_changing_the_command_makes_the_receipt_stale(repo):
    repo.policy(tests=["true"])
    repo.passes()
    repo.policy(tests=["true", "--other"])
    push = repo.push()
    assert push.refused and "the check has changed" in push.stderr
    assert repo.states() == {"tests": "stale"}


def test_a_failure_after_a_pass_refuses(repo, switch):
    repo.policy(tests=SWITCHED)
    repo.passes()
    switch.touch()
    assert repo.evidence("run", "--force").code == 1
    assert repo.push().refused and repo.states() == {"tests": "fail"}


def fail_then_pass(repo, switch, *first):
    switch.touch()
    failure = repo.receipt(*first)
    switch.unlink()
    return failure, repo.receipt()


def test_a_pass_after_a_failure_is_admitted_as_flaky(repo, switch):
    repo.policy(tests=SWITCHED)
    failure, passed = fail_then_pass(repo, switch)
    assert passed["supersedes"] == [failure["id"]]
    assert repo.states() == {"tests": "flaky"}
    push = repo.push()
    assert push.admitted and "flaky" in push.stderr and failure["id"][:8] in push.stderr


def test_a_policy_may_refuse_flaky_checks_until_they_are_waived(repo, switch):
    repo.policy({"flaky": "refuse"}, tests=SWITCHED)
    fail_then_pass(repo, switch)
    push = repo.push()
    assert push.refused and repo.states() == {"tests": "flaky"}
    repo.follow(push)
    assert repo.push().admitted


def test_a_laptop_does_not_supersede_a_failure_in_ci(repo, switch):
    repo.policy(tests=SWITCHED)
    _, passed = fail_then_pass(repo, switch, "--host-class", "ci")
    assert passed["result"] == "pass" and passed["supersedes"] == []
    push = repo.push()
    assert push.refused and "its own host class: ci" in push.stderr
    assert "the gate still refuses" in repo.passes().stderr
    repo.follow(push)
    assert repo.push().admitted


def test_a_pass_does_not_supersede_a_failure_that_came_while_it_ran(repo):
    inner = 'test -z "$INNER" || exit 1; INNER=1 git evidence run; true'
    repo.policy(tests=inner)
    assert repo.receipt()["result"] == "pass"
    assert repo.push().refused


def test_with_no_policy_a_failed_command_refuses_beside_a_passed_one(repo, switch):
    switch.touch()
    repo.write("sub/file", "")
    repo.commit()
    assert repo.at("sub").evidence("run", "--", *SWITCHED).code == 1
    repo.passes("--", "true")
    push = repo.push()
    assert push.refused
    switch.unlink()
    repo.follow(push)
    assert repo.push().admitted


@pytest.mark.slow
def test_with_no_policy_a_left_over_report_does_not_hide_the_next_failure(repo):
    repo.passes("--junit", "r.xml", "--", *writes("r.xml", report("")))
    repo.evidence("run", "--", "false")
    assert repo.push().refused


@pytest.mark.slow
def test_with_no_policy_a_mistyped_program_does_not_refuse(repo):
    assert repo.evidence("run", "--", "pytets").code == 2
    assert repo.push().refused
    repo.passes("--", "true")
    assert repo.push().admitted


def test_with_a_policy_only_named_checks_count(repo):
    repo.policy(tests=["true"])
    assert "only the policy's checks count" in repo.passes("--", "true").stderr
    assert repo.push().refused
    repo.evidence("run", "--", "false")
    repo.passes()
    assert repo.push().admitted


def test_a_policy_that_names_no_check_still_asks_for_a_pass(repo):
    repo.commit(files={".evidence.toml": ""})
    assert repo.push().refused
    repo.passes("--", "true")
    assert repo.push().admitted


def test_an_optional_check_is_shown_and_never_refuses(repo):
    repo.policy(tests=["true"], slow={"run": ["false"], "required": False})
    assert [c["name"] for c in repo.evidence("run", "--json").json["checks"]] == ["tests"]
    assert repo.evidence("run", "slow").code == 1
    assert repo.states() == {"tests": "pass", "slow": "fail"}
    assert repo.push().admitted


@pytest.mark.slow
def test_a_report_that_one_check_leaves_does_not_stale_the_next(repo):
    repo.policy(tests={"run": writes("out/r.xml", report("")), "junit": "out/r.xml"}, lint=["true"])
    repo.passes("tests")
    repo.passes("lint")
    assert repo.evidence("status").code == 0
    assert repo.push().admitted


def test_committing_a_report_by_accident_gets_a_hint_that_fixes_it(repo):
    repo.policy(tests={"run": writes("r.xml", report("")), "junit": "r.xml"})
    repo.write("app.txt", "two\n")
    repo.passes()
    repo.commit()
    push = repo.push()
    assert push.refused and "r.xml" in push.stderr
    repo.follow(push)
    assert repo.push().admitted


@pytest.mark.parametrize("place", ["HEAD", "HEAD^{tree}"])
def test_a_note_copied_to_another_tree_is_no_pass(repo, place):
    repo.passes("--", "true")
    tested = repo.git("rev-parse", "HEAD")
    repo.commit(files={"app.txt": "two\n"})
    repo.git("notes", "--ref=evidence", "copy", tested, place)
    assert repo.push().refused and repo.evidence("verify").code == 1


def test_a_replaced_commit_is_judged_as_it_is_pushed(repo):
    repo.passes("--", "true")
    tested = repo.git("rev-parse", "HEAD")
    repo.git("checkout", "-q", "--orphan", "other")
    repo.git("replace", repo.commit(files={"app.txt": "two\n"}), tested)
    assert repo.push().refused


GARBAGE = [
    "all tests pass",
    "\udcff\udcfe\x01",
    '{"v":1,"kind":"run","result":"pass"}',
    '{"v":1,"kind":"run","subject":[],"check":5}',
    '{"v":1,"kind":"other","n":NaN}',
    '{"v":1,"kind":"other","n":1e999}',
    "[1]",
    "[" * 100_000,
    "9" * 10_000,
]


def test_garbage_is_reported_kept_and_never_a_pass(repo):
    repo.add_note("\n".join(GARBAGE))
    push = repo.push()
    assert push.refused and f"{len(GARBAGE)} unreadable lines" in push.stderr
    repo.passes("--", "true")
    assert repo.show()["unreadable_lines"] == len(GARBAGE)
    push = repo.push()
    assert push.admitted and "unreadable" in push.stderr


@pytest.mark.parametrize("change", [{"v": 2}, {"exit_code": 1}, {"result": "PASS"}])
def test_a_line_that_is_almost_a_pass_is_none(repo, change):
    receipt = repo.receipt("--", "true")
    repo.git("update-ref", "-d", "refs/notes/evidence")
    repo.add_note(json.dumps(receipt | change))
    assert repo.push().refused


def test_a_notes_ref_that_holds_no_notes_refuses_with_the_cause(repo):
    repo.git("update-ref", "refs/notes/evidence", repo.git("rev-parse", "HEAD:app.txt"))
    push = repo.push()
    assert push.refused and "refs/notes/evidence points to a blob" in push.stderr
    assert repo.evidence("verify").code == 2


def test_a_broken_policy_is_exit_2_everywhere_and_the_hook_refuses(repo):
    repo.commit(files={".evidence.toml": '[checks.tests]\nrun = "true"\ntimout = 5\n'})
    for command in (["run"], ["run", "--", "true"], ["show"], ["status"], ["verify"], ["init"]):
        result = repo.evidence(*command)
        assert result.code == 2
        assert ".evidence.toml: unknown key checks.tests.timout" in result.stderr
        assert "did you mean 'timeout'" in result.stderr
    push = repo.push()
    assert push.refused and "timout" in push.stderr


def test_a_policy_that_is_a_link_or_ignored_is_named(repo):
    repo.write("real.toml", '[checks.tests]\nrun = "true"\n')
    (repo.path / ".evidence.toml").symlink_to("real.toml")
    assert "is a link" in repo.evidence("run").stderr
    repo.write(".gitignore", ".*\n")
    assert "is ignored" in repo.evidence("run").stderr
