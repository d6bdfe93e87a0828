"""What a push, `sync` and `verify` post, against a forge on loopback."""

import json
import os
import re
import subprocess
import threading

import pytest
from harness import COPIES_CASES, SWITCHED, report, wait_for
from harness.forge import posters, push_and_wait

GREEN = {"evidence": "success", "evidence/tests": "success"}
RED = {"evidence": "failure", "evidence/tests": "failure"}


def head(repo):
    return repo.git("rev-parse", "HEAD")


def fail(repo, switch, *args):
    switch.touch()
    assert repo.evidence("run", "--force", *args).code == 1
    switch.unlink()


def on_main(repo, gate=None, **checks):
    """Put a policy on the remote's main, and go on to a new commit of the topic."""
    repo.policy(gate, **checks)
    repo.push_ungated("HEAD:main")
    return repo.commit(files={"app.txt": "three\n"})


@pytest.fixture
def pushed(topic, forge):
    topic.passes()
    assert push_and_wait(topic).admitted
    return head(topic)


@pytest.mark.slow_variants
@pytest.mark.parametrize("forge", ["github", "gitlab", "gitea"], indirect=True)
def test_a_push_turns_the_tick_green_once_and_a_later_failure_turns_it_red(
    topic, forge, pushed, switch
):
    assert forge.states(pushed) == GREEN
    topic.passes("--force")
    topic.sync()
    assert [status["sha"] for status in forge.posted].count(pushed) == 2

    fail(topic, switch)
    assert "posted 2 statuses" in topic.sync().stderr
    assert set(forge.states(pushed).values()) == {"failed" if forge.kind == "gitlab" else "failure"}
    assert re.fullmatch(r"refused: tests failed in run \w+", forge.description(pushed))

    topic.passes()
    topic.sync()
    assert forge.states(pushed) == GREEN
    assert forge.description(pushed) == "admitted: 1 check, 1 flaky"


@pytest.mark.slow
def test_each_pushed_tip_gets_its_statuses(topic, forge):
    tagged = head(topic)
    topic.git("tag", "-m", "A release", "v1")
    tip = topic.commit("The same tree")
    topic.passes()
    assert push_and_wait(topic, "HEAD", "v1").admitted
    assert forge.states(tagged) == forge.states(tip) == GREEN


@pytest.mark.slow
def test_evidence_push_posts_without_an_installed_hook(topic, forge):
    topic.must("git", "evidence", "uninstall")
    assert push_and_wait(topic, command=("git", "evidence", "push", "origin")).admitted
    assert forge.states(head(topic)) == GREEN


def test_nothing_is_asked_or_posted_by_default(topic, forge):
    topic.git("config", "--unset", "evidence.postStatus")
    topic.passes()
    assert push_and_wait(topic).admitted and topic.sync().stderr == ""
    assert forge.requests == []


@pytest.mark.slow
@pytest.mark.parametrize("how", ["dry run", "rejected", "refused"])
def test_nothing_is_posted_for_a_commit_that_did_not_arrive(topic, forge, how):
    if how != "refused":
        topic.passes()
    if how == "rejected":  # after an `update` hook, the remote keeps the commit
        topic.server.write("hooks/update", '#!/bin/sh\n[ "${1#refs/heads/}" = "$1" ]\n', True)
    result = push_and_wait(topic, "HEAD", *(["--dry-run"] if how == "dry run" else []))
    assert result.admitted == (how == "dry run")
    topic.sync()
    assert forge.states(head(topic)) == {}


@pytest.mark.slow
def test_the_poster_waits_for_git_behind_another_hook(topic, forge):
    topic.must("git", "evidence", "uninstall")
    topic.write(".git/hooks/pre-push", '#!/bin/sh\ngit-evidence hook pre-push "$0" "$@"; :\n', True)
    topic.server.write(
        "hooks/update", '#!/bin/sh\n[ "${1#refs/heads/}" = "$1" ] || sleep 5\n', True
    )
    topic.passes()
    assert push_and_wait(topic).admitted
    assert forge.states(head(topic)) == GREEN


@pytest.mark.slow
def test_a_silent_forge_holds_up_neither_the_push_nor_a_reader_of_its_output(topic, forge):
    release = threading.Event()
    forge.interfere = lambda request: release.wait(60) and None
    topic.passes()
    reader, writer = os.pipe()
    push = ["git", "push", "origin", "HEAD"]
    subprocess.run(push, cwd=topic.path, capture_output=True, pass_fds=[writer], check=True)
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert pipe.read() == b""
    wait_for(lambda: forge.requests)
    assert len(forge.requests) == 1 and len(posters(topic)) == 1
    release.set()
    wait_for(lambda: not posters(topic))
    assert forge.states(head(topic)) == GREEN


@pytest.mark.slow
class TestTeams:
    def test_a_push_with_nothing_to_publish_still_takes_in_a_failure(
        self, topic, forge, pushed, switch
    ):
        teammate = topic.teammate("teammate", "-b", "fix/parser")
        fail(teammate, switch)
        teammate.sync()
        assert push_and_wait(topic, "HEAD:refs/heads/again").refused

    def test_no_success_is_posted_without_the_remotes_evidence(self, topic, forge, switch):
        topic.git("config", "evidence.publish", "false")
        topic.passes()
        assert push_and_wait(topic).admitted
        assert set(forge.states(head(topic)).values()) == {"pending"}
        topic.sync()
        assert push_and_wait(topic, "HEAD:refs/heads/again").admitted
        assert forge.states(head(topic)) == GREEN

    def test_no_success_is_posted_when_the_fetch_fails(self, topic, forge):
        topic.git("config", "remote.origin.uploadpack", "false")
        topic.passes()
        assert push_and_wait(topic).admitted
        assert set(forge.states(head(topic)).values()) == {"pending"}

    def test_a_status_that_was_overwritten_is_put_right(self, topic, forge, pushed):
        forge.add(pushed, "evidence", "failure", "refused: tests has no receipt")
        topic.sync()
        assert forge.states(pushed) == GREEN

    def test_a_reviewers_failure_turns_the_tick_red(self, topic, forge, pushed, switch):
        reviewer = forge.serve(topic.teammate("reviewer"))
        fail(reviewer, switch, "--commit", pushed)
        reviewer.sync()
        assert forge.states(pushed) == RED
        topic.sync()
        assert forge.states(pushed) == RED

    def test_a_failure_that_was_posted_after_our_fetch_is_not_hidden(self, topic, forge, switch):
        release = threading.Event()
        forge.interfere = lambda request: release.wait(60) and None
        topic.passes()
        assert topic.push().admitted
        wait_for(lambda: forge.requests)
        forge.interfere = lambda request: None
        teammate = forge.serve(topic.teammate("teammate", "-b", "fix/parser"))
        fail(teammate, switch)
        teammate.sync()
        release.set()
        wait_for(lambda: not posters(topic))
        assert forge.states(head(topic)) == RED

    def test_sync_posts_no_missing_receipt_on_others_branches_or_on_main(self, topic, forge):
        topic.push_ungated()
        topic.git("switch", "-q", "main")
        merge = topic.commit("As if the forge had merged", {"other.txt": "new\n"})
        topic.push_ungated()
        topic.sync()
        assert forge.posted == []
        topic.git("switch", "-q", "fix/parser")
        topic.sync()
        assert forge.states(head(topic)) == RED and forge.states(merge) == {}

    def test_the_poster_of_a_treeless_clone_makes_no_git_connection(self, topic, forge, tmp_path):
        topic.server.git("config", "uploadpack.allowFilter", "true")
        topic.push_ungated()
        clone = forge.serve(topic.teammate("treeless", "--filter=tree:0", "-b", "fix/parser"))
        log = tmp_path / "connections"
        script = (
            f'#!/bin/sh\necho "${{GIT_ALLOW_PROTOCOL-any}}" >>{log}\nexec git upload-pack "$@"\n'
        )
        clone.git("config", "remote.origin.uploadpack", clone.write("../pack", script, True))
        commit = clone.commit(files={"app.txt": "three\n"})
        clone.passes()
        assert push_and_wait(clone).admitted and forge.states(commit) == GREEN
        assert set(log.read_text().splitlines()) == {"any"}

    def test_a_backup_remote_gets_no_status(self, topic, forge):
        topic.git("init", "-q", "--bare", "../backup.git")
        topic.git("remote", "add", "backup", "../backup.git")
        topic.passes()
        topic.push_ungated()
        assert push_and_wait(topic, command=("git", "push", "backup")).admitted
        assert forge.requests == []


@pytest.mark.slow
class TestVerdicts:
    @pytest.mark.parametrize("forge", ["github", "gitlab"], indirect=True)
    def test_lacking_only_witnesses_is_pending(self, topic, forge):
        commit = on_main(topic, tests={"run": SWITCHED, "host_classes": ["ci", "free-server"]})
        topic.passes()
        assert push_and_wait(topic).admitted
        assert forge.description(commit) == "waiting: tests needs a pass from host class ci"
        topic.passes("--force", "--host-class", "ci")
        assert "warning" not in topic.sync().stderr
        assert set(forge.states(commit).values()) == {"pending"}
        topic.passes("--force", "--host-class", "free-server")
        topic.sync()
        assert forge.states(commit) == GREEN

    @pytest.mark.parametrize("options", [[], ["--single-branch"]])
    def test_lacking_only_an_approval_is_pending(self, topic, forge, options):
        commit = topic.policy(tests="true")
        topic.push_ungated()
        clone = forge.serve(topic.clone("-b", "fix/parser", *options))
        clone.passes()
        clone.sync()
        assert forge.states(commit) == GREEN | {"evidence": "pending"}
        topic.must("git", "evidence", "approve", "--yes")
        topic.sync()
        assert forge.states(commit) == GREEN

    def test_an_untested_commit_below_the_tip_is_red_where_all_commits_count(self, topic, forge):
        untested = on_main(topic, {"commits": "all", "mode": "warn"}, tests=SWITCHED)
        tip = topic.commit(files={"app.txt": "four\n"})
        topic.passes()
        assert push_and_wait(topic).admitted
        assert forge.states(tip) == GREEN | {"evidence": "failure"}
        assert forge.description(tip) == f"refused at {untested[:7]}: tests has no receipt"

    def test_a_broken_policy_is_red(self, topic, forge):
        commit = topic.commit(files={".evidence.toml": "[checks"})
        topic.push_ungated()
        topic.sync()
        assert forge.states(commit) == {"evidence": "failure"}

    @pytest.mark.parametrize("forge", ["gitlab"], indirect=True)
    def test_an_optional_check_never_fails_gitlabs_pipeline(self, topic, forge):
        optional = {"run": "false", "required": False}
        commit = on_main(topic, tests=SWITCHED, fuzz=optional, docs=optional | {"run": ":"})
        topic.passes("tests")
        assert topic.evidence("run", "fuzz").code == 1
        assert push_and_wait(topic).admitted
        assert forge.states(commit) == GREEN | {"evidence/fuzz": "skipped"}

    def test_a_check_has_its_counts_time_and_host_unless_the_identity_is_hidden(self, topic, forge):
        topic.write(".gitignore", "junit.xml\n")
        topic.write("cases.xml", report("", "", "skipped"))
        shown = on_main(topic, tests=COPIES_CASES)
        host = topic.receipt()["host"]
        assert push_and_wait(topic).admitted
        hidden = topic.commit("The same tree, tested before the identity was hidden")
        topic.git("config", "evidence.identity", "hidden")
        assert push_and_wait(topic).admitted
        for commit, name in ((shown, host["name"]), (hidden, host["id"])):
            description = forge.description(commit, "evidence/tests")
            assert re.fullmatch(rf"pass; 2 passed, 1 skipped; [\d.]+ s on {name}", description)

    def test_a_description_fits_githubs_limits_whatever_a_record_holds(self, topic, forge):
        topic.passes()
        receipt, commit = json.loads(topic.note()), head(topic)
        receipt["host"]["name"] = "\N{ROCKET}\n" + "k" * 300
        topic.git("notes", "--ref=evidence", "remove", "HEAD", "HEAD^{tree}")
        topic.add_note(json.dumps(receipt))
        assert push_and_wait(topic).admitted
        assert re.fullmatch(
            r"pass; .* on \?\?k+\.\.\.", forge.description(commit, "evidence/tests")
        )

    @pytest.mark.parametrize("forge", ["gitea"], indirect=True)
    def test_of_200_checks_only_the_first_that_refuse_get_a_status(self, topic, forge):
        checks = {f"check-{n}": "false" if n != 150 else "exit 1" for n in range(200)}
        commit = on_main(topic, **checks)
        topic.push_ungated()
        assert topic.evidence("run", "check-150").code == 1
        topic.sync()
        assert len(forge.posted) == 21 and forge.states(commit)["evidence/check-150"] == "failure"
        assert forge.description(commit).startswith("refused: check-150 failed in run")
        topic.must("git", "evidence", "waive", "check-0", "check-150", "--reason", "private words")
        topic.sync()
        assert len(forge.posted) == 42 and set(forge.states(commit).values()) == {"success"}
        again = topic.commit("The same tree")
        assert push_and_wait(topic).admitted
        assert forge.states(again) == {"evidence": "success"}
        assert "private" not in str(forge.posted)


class TestVerify:
    def test_it_fetches_the_evidence_and_posts_under_its_own_context(self, topic, forge):
        topic.push_ungated()
        job = forge.serve(topic.clone("-b", "fix/parser"))
        job.git("config", "--unset", "evidence.postStatus")
        assert job.verify("--base", "origin/main", "--post-status") == 1
        assert forge.states(head(job)) == {"evidence-ci": "failure", "evidence-ci/tests": "failure"}
        topic.passes()
        topic.must("git", "-c", "evidence.postStatus=false", "evidence", "sync")
        assert job.evidence("verify", "--post-status", "--json").json["admitted"]
        assert forge.states(head(job)) == {"evidence-ci": "success", "evidence-ci/tests": "success"}

    @pytest.mark.slow
    def test_one_check_or_one_commit_of_a_range_does_not_stand_for_all(self, topic, forge):
        tip = topic.commit(files={"app.txt": "three\n"})
        topic.passes()
        topic.push_ungated()
        assert topic.verify("--check", "tests", "--post-status") == 0
        assert forge.states(tip) == {"evidence-ci/tests": "success"}
        assert topic.verify("main..HEAD", "--post-status") == 1
        assert forge.states(tip)["evidence-ci"] == "failure"

    @pytest.mark.slow
    def test_a_status_that_cannot_be_posted_leaves_the_exit_code(self, topic, forge):
        topic.passes()
        result = topic.evidence("verify", "--post-status")
        assert result.code == 0 and "the forge does not have" in result.stderr
        topic.push_ungated()
        forge.answer_next((403, {"message": "Resource not accessible by integration"}))
        result = topic.evidence("verify", "--post-status")
        assert result.code == 0 and "not accessible" in result.stderr


@pytest.mark.slow
def test_the_rules_come_from_the_default_branch_as_it_is_now(topic, forge):
    other = topic.clone()
    other.policy({"commits": "all"}, tests=SWITCHED)
    other.push_ungated()
    topic.commit(files={"app.txt": "only the tip is tested\n"})
    topic.passes()
    assert push_and_wait(topic).admitted and forge.states(head(topic))["evidence"] == "failure"
    topic.sync()
    assert forge.states(head(topic))["evidence"] == "failure"


@pytest.mark.slow
def test_a_failure_turns_the_tick_red_although_it_cannot_be_published(topic, forge, pushed, switch):
    topic.server.write("hooks/pre-receive", "#!/bin/sh\nexit 1\n", executable=True)
    topic.passes("--force")
    assert topic.evidence("sync").code == 2 and forge.states(pushed) == GREEN
    fail(topic, switch)
    assert topic.evidence("sync").code == 2 and forge.states(pushed) == RED
