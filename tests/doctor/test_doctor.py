"""`doctor` raises no alarm in a healthy repository, and finds bad settings and policies."""

import re
import shutil

import pytest
from harness import (
    Repo,
    files_in,
)
from harness.doctor import assert_finds, assert_healthy, assert_hint_repairs
from harness.manual import runs


@runs("reference/doctor.md", session="git evidence doctor")
def test_the_manuals_example(repo, session):
    repo.policy(tests=["true"])
    repo.git("config", "core.hooksPath", ".husky/_")
    repo.passes()
    assert repo.push().admitted
    session.type(repo)


class TestHealthy:
    def test_it_lists_what_it_looked_at_and_changes_nothing(self, pushed, tmp_path):
        pushed.write("folder/new.txt", "work in progress")
        pushed.passes("--", "true")
        before = files_in(tmp_path)
        *areas, last = assert_healthy(pushed.at("folder")).splitlines()
        document = pushed.evidence("doctor", "--json").json
        assert files_in(tmp_path) == before
        assert [line.split()[:2] for line in areas] == [
            [a["name"], "ok"] for a in document["areas"]
        ]
        assert len(areas) == 10 and last == "found no problem"
        assert document["healthy"] and document["problems"] == []

    @pytest.mark.slow
    def test_a_fresh_clone_a_linked_worktree_and_an_unpushed_commit(self, each_git, pushed):
        assert_healthy(pushed.teammate("fresh", "--depth=1"))
        pushed.git("worktree", "add", "-q", "../linked")
        linked = pushed.at("../linked")
        linked.commit(files={"app.txt": "not pushed\n"})
        linked.passes("--", "true")
        assert_healthy(linked)
        shutil.rmtree(linked.path)
        assert_healthy(pushed)
        assert_healthy(pushed.at(".git"))

    @pytest.mark.slow
    def test_no_commit_and_no_remote(self, tmp_path):
        empty = Repo.create(tmp_path / "empty")
        empty.git("remote", "remove", "origin")
        empty.evidence("install")
        empty.passes("--", "true")
        assert "no remote" in assert_healthy(empty)

    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("each_git", "form"),
        [
            ("system git", "--object-format=sha256"),
            pytest.param("new git", "--object-format=sha256", marks=pytest.mark.external),
            pytest.param("new git", "--ref-format=reftable", marks=pytest.mark.external),
        ],
        indirect=["each_git"],
    )
    def test_other_formats(self, each_git, tmp_path, form):
        repo = Repo.create(tmp_path / "other", form)
        repo.evidence("install")
        repo.policy(tests=["echo", "log"])
        repo.passes()
        repo.push_ungated()
        assert_hint_repairs(repo, "unpublished")

    @pytest.mark.slow
    def test_a_bare_clone_with_worktrees_is_no_server(self, each_git, pushed):
        bare = pushed.clone("--bare", name="home.git")
        bare.git("worktree", "add", "-q", "../work")
        assert_hint_repairs(bare, "hook-missing")
        assert "pre-push" in assert_healthy(bare.at("../work"))

    def test_outside_a_repository_it_cannot_look(self, tmp_path):
        assert Repo(tmp_path).evidence("doctor").code == 2


class TestSettingsAndThePolicy:
    @pytest.mark.slow
    def test_a_mistyped_setting_shows_what_it_was_meant_to_hide(self, repo):
        repo.git("config", "--global", "evidence.identiy", "hidden")
        assert repo.receipt("--", "true")["host"]["user"]
        assert_hint_repairs(repo, "setting-unknown", "evidence.identity")
        assert repo.receipt("--", "true")["host"]["user"] is None

    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        "name", ["publish", "sign", "hostClass", "knownUnreadable", "knownUnpublished", "limitMiB"]
    )
    def test_an_invalid_setting(self, repo, name):
        repo.git("config", "--global", f"evidence.{name}", "nope")
        repo.follow(assert_finds(repo, "setting-invalid"))
        assert "setting-invalid" not in repo.evidence("doctor", "--json").stdout

    @pytest.mark.slow
    def test_the_limit_is_a_known_setting(self, repo):
        repo.git("config", "evidence.limitMiB", "1")
        assert "means nothing" not in repo.passes("--", "true").stderr
        assert_healthy(repo)

    @pytest.mark.slow
    @pytest.mark.parametrize("last", ["timout = 1", 'inputs = ["nothing"]', "[gate"])
    def test_a_policy_that_cannot_be_read(self, repo, monkeypatch, last):
        repo.commit(files={".evidence.toml": f'[checks.tests]\nrun = "true"\n{last}\n', "a/b": ""})
        assert repo.evidence("run").code == 2
        monkeypatch.setenv("EDITOR", "sed -i $d")
        assert "HEAD has a broken one" in assert_hint_repairs(repo.at("a"), "policy")
        repo.passes()

    @pytest.mark.slow
    def test_an_ignored_policy(self, repo):
        repo.commit(
            files={".gitignore": ".*.toml\n", ".evidence.toml": '[checks.t]\nrun = "false"'}
        )
        assert_hint_repairs(repo, "policy-ignored")

    def test_a_gate_that_only_warns_is_a_remark(self, repo):
        repo.policy({"mode": "warn"}, tests=["true"])
        assert re.search(r"remark +gate.mode", assert_healthy(repo))
