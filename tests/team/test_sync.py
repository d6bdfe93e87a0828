"""`sync`: fetch, merge by union, publish."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from harness import NOTES, Repo, template, writes
from harness.doctor import assert_healthy, assert_hint_repairs
from harness.records import stored_record
from hypothesis import given, settings
from hypothesis import strategies as st

from git_evidence.git.repository import Repository
from git_evidence.store.notes import Notes, file_under_keys
from git_evidence.team.syncing import SyncScope, sync


@pytest.fixture
@template
def author(repo):
    repo.policy(tests={"run": writes("out.txt", "built"), "outputs": "out.txt"})
    repo.write(".git/info/exclude", "out.txt\n")
    repo.passes()
    assert repo.push().admitted
    return repo


@pytest.mark.slow_variants
@pytest.mark.parametrize("kind", [[], ["--depth=1"], ["--filter=blob:none"], ["--bare"]])
def test_a_fresh_clone_is_told_to_sync_and_then_has_the_authors_verdict(each_git, author, kind):
    author.server.git("config", "uploadpack.allowFilter", "true")
    fresh = author.clone(*kind)
    os.remove(os.path.expanduser("~/.gitconfig"))
    fresh.git("config", "user.useConfigOnly", "true")
    before, settings_before = fresh.evidence("show"), fresh.git("config", "--local", "-l")
    assert "refused" in before.stdout and before.hint() == "git evidence sync"
    fresh.follow(before)
    assert fresh.evidence("verify", "--json").json == author.evidence("verify", "--json").json
    assert fresh.show()["admitted"]
    assert fresh.git("config", "--local", "-l") == settings_before


@pytest.mark.slow
def test_a_shallow_clone_without_an_identity_publishes_its_own_run(each_git, author):
    author.commit(files={"app.txt": "two\n"})
    author.push_ungated()
    ci = author.clone("--depth=1")
    os.remove(os.path.expanduser("~/.gitconfig"))
    ci.passes("--host-class", "ci")
    assert ci.sync("--json").json == {
        "remote": "origin",
        "fetched": True,
        "published": 1,
        "published_artifacts": 0,
    }
    assert author.server.verify("main") == 0 and ci.git("rev-list", "--count", "HEAD") == "1"


@pytest.mark.slow
def test_what_is_published_follows_the_options(author):
    published = author.server.lines()
    author.passes("--force")
    shared = author.lines()
    author.write("app.txt", "work in progress\n")
    author.passes()
    author.commit(files={"app.txt": "not pushed\n"})
    author.passes()
    author.sync("--fetch-only")
    assert author.server.lines() == published
    assert "published 1 record" in author.sync().stdout and author.server.lines() == shared
    tip = author.server.git("rev-parse", NOTES)
    assert "published 0" in author.sync().stdout and author.server.git("rev-parse", NOTES) == tip
    author.sync("--all")
    assert author.server.lines() == author.lines() > shared
    assert "refs/evidence" not in author.server.git("for-each-ref")
    assert author.evidence("sync", "--all", "--fetch-only").code == 2


@pytest.mark.slow
def test_a_commit_is_known_to_be_there_although_its_branch_has_moved_on(author):
    other = author.clone()
    other.commit(files={"app.txt": "two\n"})
    other.push_ungated()
    author.passes("--force")
    assert author.sync("--json").json["published"] == 1


@pytest.mark.slow
def test_a_waiver_for_a_commit_that_the_remote_lacks_travels_as_its_hint_says(author):
    lead = author.clone()
    author.commit(files={"app.txt": "two\n"})
    lead.git("fetch", author.path, "main")
    lead.follow(lead.evidence("waive", "tests", "--reason", "outage", "--commit", "FETCH_HEAD"))
    author.sync()
    assert author.push().admitted


class TestAPushUrl:
    def move_main_and_fail(self, repo):
        other = repo.clone()
        other.commit(files={"other.txt": ""})
        other.push_ungated()
        return repo.receipt("--", "false")["nonce"]

    @pytest.mark.slow_variants
    @pytest.mark.parametrize("setting", ["pushurl", "pushInsteadOf"])
    def test_of_the_same_repository_gets_a_failure_once_main_has_moved(self, repo, setting):
        if setting == "pushurl":
            repo.git("config", "remote.origin.pushurl", repo.remote.as_uri())
        else:
            repo.git("config", f"url.{repo.remote.as_uri()}.pushInsteadOf", repo.remote)
        repo.push_ungated()
        failure = self.move_main_and_fail(repo)
        assert_hint_repairs(repo, "unpublished", "1 record")
        assert failure in repo.server.note("main~")

    @pytest.mark.slow
    def test_of_a_fork_gets_the_failure_of_a_commit_whose_pass_it_has(self, repo):
        repo.git("init", "-q", "--bare", "../upstream.git")
        repo.git("remote", "set-url", "origin", "../upstream.git")
        repo.git("config", "remote.origin.pushurl", repo.remote)
        repo.passes("--", "true")
        assert repo.push().admitted
        failure = self.move_main_and_fail(repo)
        assert_hint_repairs(repo, "unpublished", "1 record")
        assert failure in repo.server.note("main~")

    @pytest.mark.slow
    def test_of_another_repository_gets_nothing_for_commits_that_it_lacks(self, author, tmp_path):
        public = Repo.create(tmp_path / "public")
        public.commit("Unrelated")
        public.push_ungated()
        author.git("config", "remote.origin.pushurl", public.remote)
        assert_healthy(author)
        author.sync()
        assert public.server.lines() == set()


def test_tracking_refs_of_another_repository_publish_nothing_to_this_one(author):
    author.git("init", "-q", "--bare", "../empty.git")
    author.git("remote", "set-url", "origin", "../empty.git")
    author.sync()
    assert author.git("ls-remote", "origin") == ""


@pytest.mark.slow
def test_artifacts_move_only_when_asked_for_and_only_with_their_receipts(author):
    shared = author.show()["receipts"][0]
    author.write("app.txt", "work in progress\n")
    private = author.receipt("--", "echo", "private")
    author.sync()
    fresh = author.clone()
    fresh.sync("--artifacts")
    assert fresh.evidence("cat", shared["id"], "out.txt").hint() == "git evidence sync --artifacts"
    assert "2 artifacts" in author.sync("--artifacts").stdout
    fresh.sync("--artifacts", "--fetch-only")
    assert fresh.evidence("cat", shared["id"], "out.txt").stdout == "built"
    assert "private" not in author.server.lines("refs/evidence/artifacts")
    author.sync("--artifacts", "--all")
    fresh.passes("--", "echo", "its own")
    fresh.sync("--artifacts")
    assert fresh.evidence("cat", private["id"]).stdout == "private\n"
    assert "its own" in author.server.lines("refs/evidence/artifacts")


@pytest.mark.slow
def test_two_clones_end_with_the_same_set_in_whatever_order_they_sync(tmp_path):
    numbers = count()

    @settings(max_examples=12)
    @given(
        st.lists(st.tuples(st.integers(0, 1), st.sampled_from(["add", "git", "sync"])), max_size=10)
    )
    def converge(steps):
        first = Repo.create(tmp_path / f"{next(numbers)}/first")
        commit = first.commit(files={"app.txt": ""})
        first.push()
        clones, added = [first, first.clone()], set()
        for who, step in [*steps, (0, "sync"), (1, "sync"), (0, "sync")]:
            with Repository(str(clones[who].path)) as repo:
                if step == "sync":
                    sync(repo, None, SyncScope())
                    continue
                record = stored_record("later")
                added.add(record.line)
                if step == "add":
                    file_under_keys(repo, [record], [commit])
                else:
                    clones[who].add_note(record.line, "HEAD")
        for place in (*clones, first.server):
            with Repository(str(place.path)) as repo:
                assert set(Notes(repo.objects).lines(commit)) == added

    converge()


def test_records_from_the_future_survive_byte_for_byte(author):
    receipt = json.loads(author.note())
    lines = [
        '{ "v": 1, "kind": "from-the-future", "z": 1.0, "a": "\\u00E9 é" }',
        '{"v":2,"kind":"run"}',
        json.dumps(receipt | {"nonce": "1", "mood": [1e3]}, indent=None),
        json.dumps(receipt | {"subject": "f" * 40}),  # narrowed to some paths of this tree
        "plain words",
    ]
    author.add_note("\n".join(lines), "HEAD")
    author.sync()
    fresh = author.clone()
    fresh.passes()
    fresh.sync()
    assert set(lines) < set(fresh.note().splitlines()) == set(author.server.note().splitlines())


def test_what_either_side_removed_comes_back_and_nothing_is_lost(author):
    lines = set(author.note().splitlines())
    author.git("notes", "--ref=evidence", "remove", "HEAD", "HEAD^{tree}")
    author.sync()
    assert set(author.note().splitlines()) == lines
    author.server.git("notes", "--ref=evidence", "remove", "HEAD", "HEAD^{tree}")
    author.sync()
    assert set(author.note().splitlines()) == set(author.server.note().splitlines()) == lines
    author.server.git("update-ref", "-d", NOTES)
    author.sync()
    assert author.server.lines() == lines


@pytest.mark.slow
def test_syncs_and_runs_side_by_side_in_one_clone_lose_nothing(author):
    clone = author.clone()
    with ThreadPoolExecutor(6) as pool:
        jobs = [pool.submit(clone.passes, "--", "true") for _ in range(3)]
        jobs += [pool.submit(clone.sync) for _ in range(3)]
    assert all(job.result() for job in jobs)
    clone.sync()
    assert len(clone.note().splitlines()) == len(author.server.note().splitlines()) == 4


@pytest.mark.slow
def test_the_remote_is_the_one_that_a_push_would_go_to(author):
    author.git("init", "-q", "--bare", "../second.git")
    author.git("remote", "add", "second", "../second.git")
    assert author.sync("--json").json["remote"] == "origin"
    author.git("config", "remote.pushDefault", "second")
    author.git("config", "remote.second.mirror", "true")
    assert author.sync("--all", "--json").json["remote"] == "second"
    assert author.at("../second.git").lines() == author.lines()


def test_no_remote_and_an_unreachable_one_are_exit_2(author, tmp_path):
    for name in ("nowhere", f"file://me:hunter22@{tmp_path}/nowhere", "--upload-pack=touch ran"):
        result = author.evidence("sync", "--", name)
        assert result.code == 2 and "hunter22" not in result.output
    author.git("remote", "remove", "origin")
    assert "no remote" in author.evidence("sync").stderr and not (author.path / "ran").exists()


def test_a_remote_whose_notes_ref_holds_no_notes_changes_nothing_here(author):
    before = author.git("rev-parse", NOTES)
    author.server.git("update-ref", NOTES, author.git("rev-parse", "HEAD:app.txt"))
    result = author.evidence("sync")
    assert result.code == 2 and "points to a blob" in result.stderr
    assert author.git("rev-parse", NOTES) == before


@pytest.mark.slow
def test_sha_256(each_git, tmp_path):
    repo = Repo.create(tmp_path / "repo", "--object-format=sha256")
    repo.server.must("git-evidence", "install", "--server")
    repo.must("git-evidence", "install")
    for command in ("true", "echo"):
        repo.policy(tests=[command])
        repo.passes()
        repo.evidence("approve", "--yes")
        assert repo.push().admitted
    fresh = repo.clone()
    assert fresh.verify("HEAD", "--base", "HEAD~", "--fetch") == 0
