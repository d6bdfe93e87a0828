"""Past a limit the refusal is clear and takes little memory, and nothing false is admitted."""

import io
import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from harness import NOTES, SWITCHED, Repo, forged, report

from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import MIB, ObjectTooLarge
from git_evidence.model.records import RecordTooLarge, Waiver, parse_record
from git_evidence.runner.junit import ReportError, read_report

CAP = 200 * MIB  # of address space, for the tool and for each git that it starts
HUGE = 3 * CAP
CAPPED = (
    "import os, resource, sys;"
    f"resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}));"
    "os.execvp(sys.argv[1], sys.argv[1:])"
)


def capped(repo, *argv):
    # Each thread would reserve 64 MiB of address space that it never uses.
    return repo.call(sys.executable, "-c", CAPPED, *argv, env={"MALLOC_ARENA_MAX": "1"})


def tool(repo, *args):
    return capped(repo, "git", "evidence", *args)


def sparse(path, size):
    with open(path, "ab") as file:
        file.truncate(size)
    return path


@pytest.fixture(scope="session")
def huge_blob_store(tmp_path_factory):
    """The objects folder of a repository with one huge blob, and that blob's id."""
    folder = tmp_path_factory.mktemp("huge")
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    script = "git init -q --bare && git hash-object -w zeros && rm zeros"
    sparse(folder / "zeros", HUGE)
    blob = subprocess.check_output(["sh", "-c", script], cwd=folder, env=env, text=True)
    return folder / "objects", blob.strip()


@pytest.fixture
def huge(plain, huge_blob_store):
    """The id of a huge blob that the repository and its remote can read."""
    for git_dir in (plain.path / ".git", plain.remote):
        (git_dir / "objects/info/alternates").write_text(f"{huge_blob_store[0]}\n")
    return huge_blob_store[1]


def put(repo, ref, key, blob):
    """Files a blob where the tool would, without reading it."""
    index = {"GIT_INDEX_FILE": str(repo.path / "put.index")}
    tip = repo.git("for-each-ref", "--format=%(objectname)", ref)
    repo.git("read-tree", tip or "--empty", env=index)
    entry = f"100644,{blob},{key[:2]}/{key[2:4]}/{key[4:]}"
    repo.git("update-index", "--add", "--cacheinfo", entry, env=index)
    tree = repo.git("write-tree", env=index)
    os.unlink(index["GIT_INDEX_FILE"])
    repo.git("update-ref", ref, repo.git("commit-tree", tree, "-mx", *(["-p", tip] if tip else [])))


def padding(size):
    """A record of a kind that no release knows."""
    return json.dumps({"v": 1, "kind": "pad", "nonce": os.urandom(4).hex(), "x": "x" * size})


@pytest.fixture
def small(plain):
    """Every repository's limit is 1 MiB."""
    plain.git("config", "--global", "evidence.limitMiB", "1")


@pytest.mark.slow
def test_a_huge_note_beside_a_pass_is_never_read_and_never_admits(repo, huge):
    receipt = repo.receipt("--", "true")
    put(repo, NOTES, receipt["commit"], huge)
    cause = f"the note on {receipt['commit'][:12]} takes 600 MiB, and the limit is 128 MiB"
    for command in (["verify"], ["status"], ["show"], ["run", "--", "true"]):
        result = tool(repo, *command)
        assert result.code == 2 and cause in result.stderr, result
    push = capped(repo, "git", "push", "origin", "HEAD")
    assert push.refused and cause in push.stderr


@pytest.mark.slow
def test_a_huge_note_holds_no_other_commit_up(repo, huge):
    repo.policy(tests=SWITCHED)
    put(repo, NOTES, repo.receipt()["tree"], huge)
    repo.commit(files={"app.txt": "two\n"})
    assert tool(repo, "verify").code == 1
    assert tool(repo, "run").code == 0
    states = [line.split()[1:3] for line in tool(repo, "log", "-n2").stdout.splitlines()]
    assert states == [["tests", "pass"], ["note", "unreadable"]]
    assert "1 note cannot be read" in tool(repo, "doctor").output
    assert tool(repo, "report").code == 0
    assert "no receipt's id starts" in tool(repo, "cat", "0123456").stderr
    assert capped(repo, "git", "push", "origin", "HEAD").admitted
    assert repo.clone().evidence("verify", "--fetch").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("adapter", ["objects", "bulk_objects"])
def test_both_adapters_refuse_by_the_header_and_go_on(plain, huge, adapter):
    plain.write(".git/refs/tags/huge", huge)  # update-ref would read it
    with Repository(str(plain.path)) as opened:
        objects = getattr(opened, adapter)
        opened.objects.read_ahead([huge, opened.head().tree])
        for name in (huge, "refs/tags/huge"):
            with pytest.raises(ObjectTooLarge):
                objects.read(name, objects.size_guard)
        assert objects.read("refs/heads/main", objects.size_guard).kind == "commit"


@pytest.mark.slow
def test_a_huge_artifact_is_refused_by_its_size(plain, huge):
    receipt = plain.receipt("--", "echo", "hello")
    put(plain, "refs/evidence/artifacts", receipt["stdout_sha256"], huge)
    result = tool(plain, "cat", receipt["id"])
    assert result.code == 2 and "takes 600 MiB" in result.stderr
    assert tool(plain, "show").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", [".evidence.toml", "keys"])
def test_a_huge_policy_or_signers_file_is_refused_by_its_size(plain, huge, name):
    plain.policy({"signers": "keys"}, tests="true")
    plain.git("update-index", "--add", "--cacheinfo", f"100644,{huge},{name}")
    commit = plain.git("commit-tree", plain.git("write-tree"), "-mx")
    result = tool(plain, "verify", commit)
    assert result.code == 2 and f"{name}: is larger than 1 MiB" in result.stderr


def test_raising_the_limit_opens_a_note_and_shows_the_failure_in_it(plain, small):
    receipt = plain.receipt("--", "true")
    plain.add_note(forged(receipt, result="fail", exit_code=1, reason="x" * MIB), on="HEAD")
    refused = plain.evidence("verify")
    assert refused.code == 2
    plain.follow(refused)
    assert plain.states() == {None: "fail"}


@pytest.mark.slow
def test_a_receipt_that_overfills_a_note_is_not_lost_and_holds_no_other_up(plain, small, switch):
    plain.passes("--", "true")
    plain.commit(files={"app.txt": "two\n"})
    plain.passes("--", *SWITCHED)
    plain.add_note(padding(MIB - len(plain.note()) - 200))
    switch.touch()
    run = plain.evidence("run", "--force", "--", *SWITCHED)
    assert "takes 2 MiB" in run.stderr and (plain.verify(), plain.verify("HEAD~")) == (2, 0)
    plain.follow(run)
    assert plain.states() == {None: "fail"}


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--all"]])
def test_no_pass_is_published_beside_a_failure_that_cannot_be(plain, small, switch, options):
    plain.passes("--", *SWITCHED)
    plain.push_ungated()
    plain.commit("The same tree")
    switch.touch()
    plain.evidence("run", "--", *SWITCHED)
    plain.add_note(padding(MIB))
    assert "not published" in plain.sync(*options).stderr
    assert plain.clone().verify("--fetch") == 1


def test_a_failure_stands_however_deep_its_other_fields(plain):
    passed = plain.receipt("--", "true")
    plain.add_note(forged(passed, result="fail", extra=json.loads("[" * 99 + "]" * 99)))
    assert plain.states() == {None: "fail"}


@contextmanager
def unlimited(repo):
    repo.git("config", "evidence.limitMiB", "100")
    yield
    repo.git("config", "--unset", "evidence.limitMiB")


@pytest.mark.slow
def test_the_server_keeps_a_note_past_the_limit_out_and_its_hint_publishes_the_rest(plain, small):
    plain.server.must("git-evidence", "install", "--server")
    plain.passes("--", "true")
    plain.add_note(padding(MIB))
    plain.commit(files={"app.txt": "two\n"})
    good = plain.receipt("--", "true")
    plain.sync("--commit", "HEAD")
    plain.push_ungated()
    with unlimited(plain):
        push = plain.push("--no-verify", NOTES)
        assert push.code and "would take 2 MiB, and the limit is 1 MiB" in push.stderr
        plain.must("sh", "-c", push.stderr.partition("but that note: ")[2].split("\n")[0])
    lines = plain.server.lines()
    assert any(good["nonce"] in line for line in lines) and max(map(len, lines)) < MIB


@pytest.mark.slow
def test_a_note_past_the_limit_on_the_remote_loses_nothing_and_stops_no_sync(plain, small, switch):
    plain.push_ungated()
    other = plain.clone()
    passed = other.receipt("--", *SWITCHED)
    other.sync()
    other.add_note(padding(MIB))
    other.push_ungated(NOTES)
    plain.server.must("git-evidence", "install", "--server")
    switch.touch()
    plain.evidence("run", "--", *SWITCHED)
    plain.commit(files={"app.txt": "two\n"})
    plain.passes("--", "true")
    for _ in range(2):
        synced = plain.sync("--all", "--json")
        assert passed["tree"][:12] in synced.json["left_out"][0] in synced.stderr
    assert not synced.json["fetched"] and plain.verify("HEAD~") == 2
    assert plain.push().admitted
    with unlimited(plain):
        shown = plain.show("HEAD~")
        assert plain.note(passed["tree"]).count('"kind":"run"') == 2
    assert sorted(receipt["result"] for receipt in shown["receipts"]) == ["fail", "pass"]
    plain.git("fsck", "--strict")


@pytest.mark.slow
def test_two_notes_that_are_too_large_to_join_are_both_still_read(plain, small):
    plain.push_ungated()
    other = plain.clone()
    for repo, command in ((other, "false"), (plain, "true")):
        receipt = repo.receipt("--", command)
        repo.git("update-ref", "-d", NOTES)
        line = forged(receipt, x="x" * (MIB * 2 // 3)).encode()
        put(repo, NOTES, receipt["tree"], repo.git("hash-object", "-w", "--stdin", stdin=line))
    other.push_ungated(NOTES)
    assert plain.sync("--json").json["left_out"]
    assert len(plain.show()["receipts"]) == 2 and plain.verify() == 1


@pytest.mark.slow
def test_a_record_past_the_limit_is_not_made_and_a_stored_one_still_opens():
    with pytest.raises(RecordTooLarge, match="larger than 32 MiB, mostly by its reason"):
        Waiver(check=None, definition=None, author="", reason="x" * 32 * MIB)
    assert parse_record(padding(33 * MIB).encode()).kind == "pad"


@pytest.mark.slow
def test_a_run_whose_outputs_overfill_its_record_fails_and_says_so(plain):
    make = (
        "import os; os.makedirs(d := 'out/' + '/'.join(['\\1' * 250] * 14));"
        "[open(f'{d}/{n}', 'w') for n in range(1500)]"
    )
    plain.commit(files={".gitignore": "out\n"})
    receipt = plain.receipt("--output", "out", "--", sys.executable, "-c", make)
    assert receipt["result"] == "fail" and "declare an archive" in receipt["reason"]
    assert plain.verify() == 1


def test_a_failing_test_s_name_is_cut_short_in_the_receipt(counted):
    counted.write("cases.xml", report("failure").replace("case0", "x" * 100_000))
    assert counted.receipt("tests")["tests"]["failing"] == [("suite." + "x" * 1000)[:1000]]


def test_a_huge_report_fails_the_run_unread(plain):
    grow = f"open('junit.xml', 'w').truncate({1 << 40})"
    run = tool(plain, "run", "--junit", "junit.xml", "--", sys.executable, "-c", grow)
    assert run.code == 1 and "junit.xml is larger than 1 GiB" in run.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "size", "cause"),
    [
        (b'<testsuite><testcase name="', 34 * MIB, "more than 32 MiB"),
        (b"<testsuite><!--", 34 * MIB, "more than 32 MiB"),
        (b'<!DOCTYPE a [<!ATTLIST testcase name CDATA "x">]>', 0, "declares"),
    ],
)
def test_a_report_whose_cost_would_outgrow_it_is_refused(start, size, cause):
    with pytest.raises(ReportError, match=cause):
        read_report(io.BytesIO(start + b"x" * size))


@pytest.mark.slow
@pytest.mark.parametrize("markup", [b"%s", b"<![CDATA[%s]]>"])
def test_a_test_s_output_may_be_longer_than_any_tag(markup):
    case = b"<testcase><system-out>%s</system-out></testcase>" % markup % (b"x" * 40 * MIB)
    assert read_report(io.BytesIO(b"<testsuite>%s</testsuite>" % case)).tests == 1


@pytest.mark.slow_variants
@pytest.mark.parametrize("command", ["stamp", "try"])
def test_a_huge_reply_or_patch_is_refused(plain, tmp_path, command):
    plain.evidence("freeze", "--", "false")
    result = tool(plain, command, sparse(tmp_path / "given", 1 << 40))
    assert result.code == 2 and "larger than 16 MiB" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ({"agent.patch": 1 << 40}, "agent.patch is larger than 1 GiB"),
        (dict.fromkeys(map(str, range(1000)), 1 << 30), "more than 4 GiB"),
        ({"provenance.json": HUGE}, "provenance.json is larger than 64 MiB"),
    ],
)
def test_a_huge_bundle_is_rejected(plain, tmp_path, sizes, cause):
    bundle = Repo(tmp_path / "bundle")
    bundle.write("provenance.json", "{}")
    for name, size in sizes.items():
        sparse(bundle.path / name, size)
    result = tool(plain, "import", bundle.path)
    assert result.code == 1 and cause in result.stderr
