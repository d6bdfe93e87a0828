"""What the hook publishes with a push, and what it keeps from being lost."""

import json
import os
import pwd
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import NOTES, SWITCHED, report, template, writes


def nonces(repo):
    return {json.loads(line)["nonce"] for line in repo.lines()}


def connections(repo, *refs):
    """Pushes, and gives the programs that it had the remote run."""
    trace = repo.path.parent / f"trace-{os.urandom(4).hex()}"
    assert repo.push(*refs, env={"GIT_TRACE": str(trace)}).admitted
    started = [line for line in trace.read_text().splitlines() if "built-in: git " in line]
    return [word for line in started for word in ("receive-pack", "upload-pack") if word in line]


def test_a_push_publishes_its_commits_evidence_and_no_other(each_git, repo, switch):
    repo.policy(tests=SWITCHED)
    switch.touch()
    failed = repo.receipt()
    switch.unlink()
    passed = repo.receipt()
    repo.write("app.txt", "work in progress\n")
    repo.passes()
    repo.git("switch", "-qc", "private")
    repo.commit(files={"app.txt": "not pushed\n"})
    repo.passes()
    repo.git("switch", "-q", "main")
    repo.commit(files={"app.txt": "two\n"})
    waiver = repo.evidence("waive", "tests", "--reason", "outage", "--json").json["waivers"][0]
    before = repo.lines()
    push = repo.push()
    assert push.admitted and "warning" not in push.stderr
    assert nonces(repo.server) == {record["nonce"] for record in (failed, passed, waiver)}
    assert repo.server.git("for-each-ref", "--format=%(refname)").split() == [
        "refs/heads/main",
        NOTES,
    ]
    assert repo.lines() == before
    repo.server.git("fsck", "--strict")


def test_a_receipt_from_before_the_commit_is_published_on_the_commit(repo):
    repo.write("app.txt", "two\n")
    receipt = repo.receipt("--", "true")
    repo.commit()
    assert repo.push().admitted
    assert receipt["nonce"] in repo.server.git("log", "-1", "--notes=evidence")


def test_a_refused_push_publishes_nothing(plain):
    plain.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n", executable=True)
    plain.must("git-evidence", "install")
    plain.passes("--", "true")
    assert plain.push().code != 0 and plain.git("ls-remote", "origin") == ""


@pytest.mark.slow
def test_publishing_takes_one_fetch_and_one_push_whoever_published_last(repo):
    repo.passes("--", "true")
    repo.push()
    repo.push("main:refs/heads/copy")  # learns which branch is the default
    other = repo.teammate("other")
    fetch_and_push = ["receive-pack", "upload-pack", "receive-pack"]

    def change(clone):
        clone.commit(files={"app.txt": os.urandom(4).hex()})
        clone.passes("--", "true")

    change(repo)
    assert connections(repo, "main:refs/heads/copy") == fetch_and_push
    assert connections(repo, "main:refs/heads/again") == ["receive-pack"]
    assert connections(repo, "main") == ["receive-pack", "upload-pack"]
    change(other)
    assert connections(other, "main:refs/heads/other") == fetch_and_push
    assert other.lines() == repo.server.lines() > repo.lines()


def test_a_failure_that_publishing_brings_in_refuses_the_push(repo):
    repo.passes("--", "true")
    assert repo.push("main:refs/heads/topic").admitted
    other = repo.clone("--branch=topic")
    other.evidence("run", "--", "false")
    other.sync()
    repo.passes("--", "true")
    push = repo.push("main")
    assert push.refused and "admitting" not in push.stderr


@pytest.mark.slow
def test_eight_clones_push_at_once(repo):
    repo.policy(tests=["true"])
    repo.passes()
    repo.push()
    repo.server.must("git-evidence", "install", "--server")
    clones = [repo.teammate(f"clone{number}") for number in range(8)]
    for number, clone in enumerate(clones):
        clone.git("switch", "-qc", f"topic{number}")
        clone.commit(files={"app.txt": f"{number}\n"})
        clone.passes()
    with ThreadPoolExecutor(8) as pool:
        pushes = list(pool.map(lambda clone: clone.push(), clones))
    assert [push for push in pushes if not push.admitted or "warning" in push.stderr] == []
    fresh = repo.clone()
    fresh.sync()
    assert [fresh.verify(f"origin/topic{number}") for number in range(8)] == [0] * 8


@pytest.mark.slow
def test_many_commits_are_published_together(repo):
    receipt = repo.receipt("--", "true")
    for number in range(30):
        repo.commit(files={"app.txt": f"{number}\n"})
        tree = repo.git("rev-parse", "HEAD^{tree}")
        repo.add_note(json.dumps(receipt | {"subject": tree, "tree": tree}))
    assert repo.push().admitted
    assert (
        repo.server.lines() == repo.lines() and repo.server.git("rev-list", "--count", NOTES) == "1"
    )


@pytest.mark.slow
@pytest.mark.parametrize("how", ["hook", "hidden ref", "stuck lock"])
def test_a_remote_that_refuses_notes_gets_the_push_and_one_warning(repo, how):
    calls = repo.remote / "calls"
    if how == "hook":
        script = f"#!/bin/sh\n! grep refs/notes >> '{calls}' || {{ echo no notes here; exit 1; }}\n"
        repo.server.write("hooks/pre-receive", script, executable=True)
    elif how == "hidden ref":
        repo.server.git("config", "transfer.hideRefs", "refs/notes")
    else:
        repo.server.write(f"{NOTES}.lock", "")
    repo.passes("--", "true")
    before = repo.lines()
    push = repo.push()
    assert push.admitted and push.stderr.count("warning:") == 1 and "not published" in push.stderr
    assert repo.lines() == before and repo.server.git("rev-parse", "main")
    if how == "hook":
        # The second try is with a commit that would meet rules for committers and messages.
        assert "no notes here" in push.stderr and len(calls.read_text().splitlines()) == 2
    assert repo.evidence("sync").code == 2 and repo.lines() == before


@pytest.mark.slow_variants
@pytest.mark.parametrize(("value", "warned"), [("false", False), ("No", False), ("never", True)])
def test_publishing_can_be_turned_off(repo, value, warned):
    repo.git("config", "evidence.publish", value)
    repo.passes("--", "true")
    push = repo.push()
    assert push.admitted and repo.server.lines() == set()
    assert ("must be true or false" in push.stderr) == warned


def test_install_says_what_will_be_published(plain):
    said = plain.must("git-evidence", "install").stdout
    assert "host name" in said and "evidence.publish false" in said and "identity hidden" in said
    plain.git("config", "evidence.publish", "false")
    assert "publishes no evidence" in plain.must("git-evidence", "install").stdout


@pytest.mark.slow
def test_settings_for_pushes_send_nothing_more_with_the_evidence(repo):
    repo.git("config", "push.followTags", "true")
    repo.git("tag", "-am", "Private", "private")
    repo.passes("--", "true")
    assert repo.push("--no-follow-tags", "main").admitted and repo.server.lines()
    assert repo.server.git("tag") == ""


@pytest.mark.slow
def test_the_users_push_options_go_with_the_users_push_alone(each_git, repo):
    repo.server.git("config", "receive.advertisePushOptions", "true")
    script = '#!/bin/sh\nread -r _ _ ref; echo "$ref $GIT_PUSH_OPTION_0" >> options\n'
    repo.server.write("hooks/pre-receive", script, executable=True)
    repo.git("config", "push.pushOption", "merge_request.create")
    repo.passes("--", "true")
    assert repo.push().admitted
    options = (repo.remote / "options").read_text().split()
    assert options == [NOTES, "refs/heads/main", "merge_request.create"]


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["insteadOf", "pushInsteadOf"])
@pytest.mark.parametrize("command", [["push"], ["evidence", "push"], ["evidence", "sync", "--all"]])
def test_a_url_is_rewritten_once(repo, setting, command):
    folder, name = repo.remote.parent, repo.remote.name
    mirror = repo.at(f"../a=b/{name}")
    repo.git("init", "-qb", "main", "--bare", mirror.path)
    repo.git("config", f"url.{folder}/a=b/.{setting}", f"{folder}/")
    for number, remote in enumerate(("origin", repo.remote)):
        repo.commit(files={"app.txt": f"{number}\n"})
        repo.passes("--", "true")
        result = repo.must("git", *command, remote, *(["main"] if "push" in command else []))
        assert "warning" not in result.stderr and mirror.lines() == repo.lines()


@pytest.mark.slow
def test_with_another_push_url_and_no_remote_head_a_topic_goes_after_main_has_moved(repo):
    repo.git("config", f"url.{repo.remote.as_uri()}.pushInsteadOf", repo.remote)
    repo.push_ungated()
    other = repo.clone()
    other.commit(files={"other.txt": ""})
    other.push_ungated()
    fetched = repo.git("for-each-ref", "refs/remotes/origin/main")
    repo.commit(files={"app.txt": "two\n"})
    repo.passes("--", "true")
    assert repo.push("main:refs/heads/topic").admitted
    assert repo.git("for-each-ref", "refs/remotes/origin/main") == fetched


@pytest.mark.slow
def test_a_url_for_a_remote_and_each_of_two_push_urls_get_the_evidence(repo):
    servers = [repo.at(f"../{name} é.git") for name in ("url", "one", "two")]
    for server in servers:
        repo.git("init", "-qb", "main", "--bare", server.path)
    repo.passes("--", "true")
    assert repo.call("git", "push", servers[0].path.as_uri(), "main").admitted
    for server in servers[1:]:
        repo.git("remote", "set-url", "--add", "--push", "origin", server.path)
    assert repo.push().admitted
    assert [server.lines() for server in servers] == [repo.lines()] * 3


def test_over_ssh_to_a_guarded_server(repo, sshd):
    repo.server.must("git-evidence", "install", "--server")
    repo.git("remote", "set-url", "origin", f"loopback:{repo.remote}")
    assert repo.push("--no-verify", "main").refused
    repo.passes("--", "true")
    push = repo.push()
    assert push.admitted and "warning" not in push.stderr
    repo.git("clone", "-q", f"loopback:{repo.remote}", "../fresh")
    repo.at("../fresh").sync()
    assert repo.at("../fresh").lines() == repo.lines() != set()


class TestPushingTheNotesThemselves:
    @pytest.fixture
    @template
    def behind(self, repo):
        """A clone with records of its own, which lacks some of the remote's."""
        repo.passes("--", "true")
        repo.push()
        other = repo.teammate("other")
        other.passes("--", "echo")
        return other

    @pytest.mark.parametrize("how", [["--mirror"], ["--force", NOTES], [f":{NOTES}"]])
    def test_is_refused_if_it_would_drop_records(self, behind, how):
        before = behind.server.git("for-each-ref")
        push = behind.push(*how)
        assert push.refused and push.hint() == "git evidence sync origin"
        assert behind.server.git("for-each-ref") == before

    @pytest.mark.slow
    def test_warns_if_it_drops_logs(self, repo, behind):
        repo.sync("--artifacts")
        behind.sync()
        assert "drops logs" in behind.push("--mirror", "--dry-run").stderr
        behind.sync("--artifacts")
        assert "drops logs" not in behind.push("--mirror").stderr

    @pytest.mark.slow
    def test_and_the_next_push_merges_what_that_refusal_fetched(self, behind):
        assert behind.push("--force", NOTES).refused
        behind.commit(files={"app.txt": "two\n"})
        behind.passes("--", "true")
        assert behind.push().admitted
        assert set(behind.server.note("main~").splitlines()) < set(
            behind.note("main~").splitlines()
        )

    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("kind", "command"),
        [
            ("--no-bare", ["push", "--mirror"]),
            ("--bare", ["push", "origin", "--mir"]),
            ("--bare", ["-c", "alias.copy=push --mirror origin", "copy"]),
            ("--bare", ["-c", "remote.origin.mirror=true", "push", "origin"]),
        ],
    )
    def test_a_mirror_push_from_a_fresh_clone_would_drop_them_all(
        self, each_git, behind, kind, command
    ):
        fresh, before = behind.teammate("fresh", kind), behind.server.lines()
        push = fresh.call("git", *command)
        assert push.refused
        fresh.follow(push)
        push = fresh.call("git", *command)
        assert push.admitted and "local-only" in push.stderr and behind.server.lines() == before

    @pytest.mark.slow
    @pytest.mark.parametrize("how", [["--mirror"], ["--force", NOTES], ["main", NOTES]])
    def test_works_after_sync_with_a_warning(self, behind, how):
        behind.server.must("git-evidence", "install", "--server")
        behind.sync()
        behind.commit(files={"app.txt": "two\n"})
        behind.passes("--", "true")
        push = behind.push(*how)
        assert push.admitted and "local-only refs go too" in push.stderr
        assert behind.server.lines() == behind.lines()


class TestAHiddenIdentity:
    def test_keeps_host_user_and_paths_out_of_every_kind_of_record(self, repo, tmp_path):
        repo.git("config", "evidence.identity", "Hidden")
        repo.git("config", "--global", "--remove-section", "user")
        outside = tmp_path / "elsewhere/report.xml"
        failing = report("failure").replace("case0", f"{repo.path}/test_a.py")
        _, *arguments = writes(str(outside), failing)
        flags = {"CFLAGS": f"-I{tmp_path}/include --sysroot={tmp_path}/sys file://{tmp_path}/x"}
        receipt = repo.receipt("--junit", outside, "--", "/bin/sh", *arguments, env=flags)
        repo.evidence("run", "--", tmp_path / "no/such/program")
        repo.evidence("waive", "--reason", "to see its author")
        stored = "\n".join(repo.lines())
        private = (str(tmp_path), os.uname().nodename, "café", "caf\\u00e9", '"/')
        assert [word for word in private if word in stored] == []
        assert f'"{pwd.getpwuid(os.getuid()).pw_name}' not in stored
        assert receipt["cwd"] == "." and receipt["tests"]["failing"] == ["suite../test_a.py"]
        assert receipt["host"]["name"] in repo.evidence("show").stdout

    def test_hides_a_folder_with_a_space_and_leaves_relative_paths_whole(self, repo):
        repo.git("config", "evidence.identity", "hidden")
        program = repo.write("../my name/bin/tool", "#!/bin/sh\n", executable=True)
        words = [f"src{repo.path}/x", "at /mnt/c/Users/First Last/x.py", "https://example.com/a/b"]
        receipt = repo.receipt("--", program.resolve(), *words, env={"HOME": "/nowhere"})
        assert receipt["command"] == [".../tool", words[0], "at .../x.py", words[2]]
        assert receipt["host"]["executable"] == ".../tool"

    @pytest.mark.external
    def test_is_one_witness_however_it_shows_itself_and_another_host_is_a_second(self, repo):
        repo.policy(tests={"run": ["true"], "witnesses": 2})
        repo.passes()
        repo.git("config", "evidence.identity", "hidden")
        names = {repo.receipt("--force")["host"]["name"] for _ in range(2)}
        assert len(names) == 1 and repo.verify() == 1
        if not shutil.which("unshare") or repo.call("unshare", "-ru", "hostname", "second").code:
            pytest.skip("needs a namespace for host names")
        repo.must("unshare", "-ru", "sh", "-c", "hostname second && git evidence run")
        assert repo.verify() == 0 and '"second"' not in "".join(repo.lines())

    def test_that_is_misspelt_stops_the_run(self, repo):
        repo.git("config", "evidence.identity", "hiden")
        run = repo.evidence("run", "--", "true")
        assert run.code == 2 and run.hint().endswith("hidden") and not repo.lines()

    def test_under_a_misspelt_name_is_warned_of(self, repo):
        repo.git("config", "evidence.identiy", "hidden")
        assert "did you mean evidence.identity" in repo.passes("--", "true").stderr

    @pytest.mark.slow
    def test_gets_no_hint_to_run_a_path_that_was_taken_out(self, repo):
        repo.git("config", "evidence.identity", "hidden")
        repo.passes("--", "/bin/true")
        repo.commit(files={"app.txt": "two\n"})
        assert repo.push().hint() == "git evidence run -- <your test command>"
