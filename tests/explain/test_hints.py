"""Typing the first hint of a refusal gets the push admitted."""

import json

import pytest
from harness import files_in, need_program, report, seq, writes

STORIES = {
    "a renamed file": "git mv app.txt moved.txt; git evidence run",
    "a removed file": "git rm -q app.txt; git evidence run",
    "a name that cannot be typed": "touch \"$(printf 'a\\nb')\"; git evidence run",
    "many files": f"touch $({seq(30)}); git evidence run",
    "many files and a worktree": f"git worktree add -q .trees/other; touch $({seq(30)});"
    "git evidence run",
    "a file edited after the run": "echo 1 > new; git evidence run; echo 2 > new",
    "an edit undone after the run": "echo 1 > app.txt; git evidence run; git checkout app.txt",
    "a repository inside the worktree": "git clone -q . .trees/other; git evidence run",
    "a policy that was not committed": "git rm -q --cached .evidence.toml; git commit -qm x;"
    "git evidence run",
    "a file that is now ignored": "echo app.txt > .gitignore; git evidence run;"
    "git rm -q --cached app.txt; git add -A; git commit -qm x",
}


@pytest.mark.slow_variants
@pytest.mark.parametrize("story", STORIES)
def test_the_hint_fixes_it(repo, story):
    repo.policy(tests=["true"])
    repo.must("sh", "-ec", STORIES[story])
    push = repo.push()
    assert push.refused
    repo.follow(push)
    assert repo.push().admitted
    assert "app.txt" not in push.hint() or story != "a file that is now ignored"


@pytest.mark.slow
def test_what_one_check_left_for_the_next_is_ignored_not_committed(repo):
    commit = repo.policy(
        first="mkdir -p __pycache__; touch __pycache__/a .coverage", second=["true"]
    )
    assert "the tree changed between checks" in repo.passes().stderr
    repo.follow(repo.push())
    assert repo.push().admitted and repo.git("rev-parse", "HEAD") == commit


@pytest.mark.slow
def test_a_branch_in_another_worktree_is_tested_in_a_clean_copy(each_git, repo):
    repo.policy(tests=["true"])
    repo.git("worktree", "add", "-q", "../other")
    repo.at("../other").commit(files={"app.txt": "two\n"})
    repo.follow(repo.push("other"))
    assert repo.push("other").admitted


@pytest.mark.slow
def test_the_hint_to_ignore_works_in_a_repository_whose_template_had_no_info_folder(repo):
    repo.must("rm", "-r", ".git/info")
    repo.write("__pycache__/app.pyc", "")
    repo.passes("--", "true")
    repo.follow(repo.push())
    assert repo.push().admitted


def hints_until_admitted(repo, *refs):
    """Types the first hint of each refusal, and returns those hints."""
    typed = []
    while not (push := repo.push(*refs)).admitted:
        assert push.refused and len(typed) < 3, (typed, push)
        typed.append(push.hint())
        repo.call("sh", "-c", push.hint(), env={"GIT_EDITOR": "echo as hinted >"})
    return typed


def state_of(repo):
    return files_in(repo.path, skip=".git"), repo.git("status", "-sb"), repo.git("stash", "list")


class TestACheckThatNeedsIgnoredFiles:
    NEEDS = "test -e local.cfg && ! grep -q draft app.txt"

    @pytest.fixture
    def project(self, repo):
        repo.commit(files={".gitignore": "local.cfg\n", "local.cfg": ""})
        repo.policy(tests=self.NEEDS)
        return repo

    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        "story",
        [
            "echo draft > app.txt; touch new staged; git add staged",
            "git switch -qc other; echo draft > app.txt; git commit -qam x; touch new",
            "git switch -qd HEAD~",
        ],
    )
    def test_is_run_in_the_worktree_which_is_then_restored(self, project, story):
        project.must("sh", "-ec", story)
        before = state_of(project)
        assert "--commit" not in project.push("main").stderr
        in_a_copy, here = hints_until_admitted(project, "main")
        assert in_a_copy == "git evidence push origin main" and "git evidence run" in here
        assert state_of(project) == before

    @pytest.mark.slow
    def test_that_fails_there_leaves_the_users_changes_in_place(self, project):
        project.commit(files={"app.txt": "draft\n"})
        project.write("new", "")
        before = state_of(project)
        project.call("sh", "-c", project.push().hint(1))
        assert project.states() == {"tests": "fail"} and state_of(project) == before

    @pytest.mark.slow
    def test_keeps_its_report_out_of_the_stash(self, project):
        project.policy(tests={"run": writes("r.xml", report("")), "junit": "r.xml"})
        project.write("r.xml", "old")
        project.write("sub/new", "")
        project.at("sub").follow(project.at("sub").push(), 1)
        assert project.push().admitted and project.git("stash", "list") == ""

    @pytest.mark.slow
    def test_keeps_them_ignored_while_their_rule_is_stashed(self, repo):
        repo.policy(tests="test -e deps/lib")
        repo.write(".gitignore", "deps/\n")
        repo.write("deps/lib", "")
        hints_until_admitted(repo)
        assert repo.git("ls-files", "deps") == ""

    @pytest.mark.slow
    def test_is_not_stashed_in_the_middle_of_a_merge(self, project):
        project.must("sh", "-ec", "git switch -qc other; touch x; git add x; git commit -qm x")
        project.must("sh", "-ec", "git switch -q main; git merge --no-ff --no-commit other")
        assert "stash" not in project.push().stderr

    @pytest.mark.slow
    def test_is_run_in_a_copy_that_its_setup_prepares(self, project):
        project.policy(tests={"run": self.NEEDS, "setup": "touch local.cfg"})
        project.write("app.txt", "draft")
        assert "--commit" in project.push().hint(1)
        assert hints_until_admitted(project) == ["git evidence push origin HEAD"]

    @pytest.mark.slow
    def test_is_run_in_the_worktree_once_its_setup_has_failed(self, project):
        project.policy(tests={"run": self.NEEDS, "setup": "false"})
        project.write("app.txt", "draft")
        assert ["stash" in hint for hint in hints_until_admitted(project)] == [False, True]

    @pytest.mark.slow
    def test_is_not_sent_to_a_copy_by_other_commands_or_for_a_range(self, project):
        project.policy({"commits": "all"}, tests=self.NEEDS)
        project.push_ungated()
        project.commit(files={"first": ""})
        project.commit(files={"second": ""})
        project.stamp("Done.", "--claim", "tests")
        assert "--range" not in project.push().stderr
        assert project.evidence("ledger", "HEAD").hint() == "git evidence run tests"
        assert project.evidence("export", "HEAD").hint() == "git evidence run"
        assert len(hints_until_admitted(project)) == 3

    def test_that_failed_in_a_copy_is_given_a_setup_first(self, project):
        run = project.evidence("run", "--commit", "HEAD")
        for result in (run, project.push(), project.evidence("status")):
            assert result.hint().startswith("setup = ") and "[checks.tests]" in result.stderr

    @pytest.mark.slow
    def test_that_failed_despite_its_setup_is_not_simply_run_again(self, project):
        project.policy(tests={"run": "echo the cause; false", "setup": "true"})
        project.evidence("run", "--commit", "HEAD")
        assert "the cause" in project.must("sh", "-c", project.push().hint()).stdout


@pytest.mark.external
class TestAnNpmProject:
    @pytest.fixture
    def project(self, repo, monkeypatch):
        """Its test runner is a package in a folder, so npm needs no network."""
        need_program("npm")
        for setting in ("update_notifier", "audit", "fund"):
            monkeypatch.setenv(f"npm_config_{setting}", "false")
        repo.write(".gitignore", "node_modules/\n")
        repo.write("runner/run.sh", "#!/bin/sh\n", executable=True)
        repo.write("runner/package.json", json.dumps({"name": "runner", "bin": {"t0": "run.sh"}}))
        package = {"scripts": {"test": "t0"}, "devDependencies": {"runner": "file:runner"}}
        repo.write("package.json", json.dumps(package))
        repo.must("npm", "install")
        repo.policy(tests=["npm", "test"])
        return repo

    def test_recovers_from_a_run_in_a_copy_without_node_modules(self, project):
        run = project.evidence("run", "--commit", "HEAD")
        assert run.code == 2 and run.hint() == 'setup = "npm ci"'
        project.write("notes.txt", "")
        assert len(hints_until_admitted(project)) == 1
        policy = (project.path / ".evidence.toml").read_text()
        project.commit(files={".evidence.toml": f"{policy}{run.hint()}\n"})
        project.passes("--commit", "HEAD")

    def test_is_told_to_install_its_dependencies(self, project):
        project.must("rm", "-r", "node_modules")
        assert hints_until_admitted(project)[-1] == "npm ci && git evidence run tests"


@pytest.mark.slow_variants
@pytest.mark.parametrize("story", ["true", "touch fixture.json", "git add .env"])
def test_no_hint_commits_a_file_that_looks_secret(repo, story):
    repo.policy(tests=["true"])
    repo.write(".env", "API_TOKEN=hunter2hunter2\n")
    repo.must("sh", "-c", story)
    assert "looks secret" in repo.passes().stderr
    assert "git add" not in repo.push().stderr
    hints_until_admitted(repo)
    assert ".env" not in repo.git("ls-tree", "HEAD") and (repo.path / ".env").exists()


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("since", "is_offered"),
    [
        ("echo 3 > app.txt; git commit -qm later app.txt", False),
        ("chmod +x new", False),
        ("echo new > .git/info/exclude", False),
        ("touch staged; git add staged", True),
        ("touch draft", True),
    ],
)
def test_committing_what_was_tested_is_offered_only_if_it_gives_that_tree(repo, since, is_offered):
    repo.policy(tests=["true"])
    repo.must("sh", "-c", "rm app.txt; touch new; git evidence run")
    repo.must("sh", "-ec", since)
    assert ("commit what was tested" in repo.push().stderr) == is_offered
    assert len(hints_until_admitted(repo)) == 1


@pytest.mark.slow
def test_many_tested_files_are_not_committed_together_with_a_later_one(repo):
    repo.policy(tests=["true"])
    repo.must("sh", "-c", f"touch $({seq(30)}); git evidence run; touch later")
    assert len(hints_until_admitted(repo)) == 1 and "later" not in repo.git("ls-tree", "HEAD")


@pytest.mark.slow_variants
@pytest.mark.parametrize("where", [[], ["--commit", "HEAD"]])
def test_what_a_formatter_changed_is_committed_and_stays_tracked(repo, where):
    repo.policy(format="grep -qx tidy app.txt || echo tidy > app.txt")
    run = repo.evidence("run", *where)
    assert "void" in run.stderr and "untrack" not in run.stderr + repo.push().stderr
    hints_until_admitted(repo)
    assert repo.git("show", "HEAD:app.txt") == "tidy"


@pytest.mark.slow
def test_a_file_that_a_check_changes_on_every_run_is_untracked_in_the_end(repo):
    repo.policy(tests="echo again >> app.txt")
    assert "git rm --cached -- app.txt" in hints_until_admitted(repo)[-1]


@pytest.mark.slow
def test_a_script_that_only_the_disk_calls_executable_gets_its_mode_committed(repo):
    repo.git("config", "core.fileMode", "false")
    repo.write("t.sh", "#!/bin/sh\n", executable=True)
    repo.policy(tests=["./t.sh"])
    assert "--chmod=+x" in hints_until_admitted(repo)[-1]


@pytest.mark.slow
def test_a_refusal_repeats_the_hint_of_an_unfinished_run_from_any_folder(repo):
    repo.policy(lint="git ls-files")
    repo.write("sub/new", "")
    repo.evidence("run")
    repo.at("sub").follow(repo.at("sub").evidence("status"))
    assert repo.evidence("status").code == 0


class TestAStaleCheckIsComparedWith:
    def test_the_closest_pass_and_not_the_latest(self, repo):
        repo.policy(tests=["true"])
        repo.must("sh", "-c", "touch a b c; git evidence run; git stash -uq")
        repo.must("sh", "-c", "touch x y z; git evidence run; rm x y z; git stash pop")
        repo.commit(files={"app.txt": "two\n"})
        assert repo.show()["checks"][0]["differs"] == ["app.txt"]

    @pytest.mark.slow
    def test_its_parent_and_not_a_draft_that_was_given_up(self, repo):
        repo.policy(tests=["true"])
        repo.passes()
        repo.must("sh", "-c", "echo x | tee app.txt a b; git evidence run; rm a b")
        repo.commit(files={"app.txt": "two\n"})
        assert repo.show()["checks"][0]["differs"] == ["app.txt"]

    @pytest.mark.slow
    def test_a_pass_and_not_a_later_failure(self, repo):
        repo.policy(tests="! grep -q broken app.txt")
        passed = repo.receipt()
        repo.commit(files={"app.txt": "broken\n"})
        repo.evidence("run")
        repo.commit(files={"app.txt": "two\n"})
        assert repo.show()["checks"][0]["receipt"] == passed["id"]

    @pytest.mark.slow
    def test_a_tree_that_is_still_here(self, repo):
        repo.policy(tests=["true"])
        repo.passes()
        repo.must("sh", "-c", "touch draft; git evidence run; rm draft")
        repo.git("update-ref", "-d", "refs/evidence/snapshots")
        repo.git("gc", "-q", "--prune=now")
        repo.commit(files={"app.txt": "two\n"})
        assert repo.show()["checks"][0]["differs"] == ["app.txt"]


def test_a_long_line_of_the_policy_is_cut_so_that_the_change_shows(repo):
    start, end = "true " + "x" * 300, "y" * 300
    repo.policy(tests=f"{start} --strict {end}")
    repo.push_ungated()
    repo.policy(tests=f"{start} --lenient {end}")
    removed, added = (line for line in repo.push().stderr.splitlines() if "tests.run" in line)
    assert "--strict" in removed and "--lenient" in added and len(added) < 210
