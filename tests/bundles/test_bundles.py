"""Bundles: `export`, `inspect` and `import`."""

import json
import os
import random
import re
import shutil

import pytest
from harness import (
    PROJECT,
    SWITCHED,
    Repo,
    files_in,
    forged,
    need_program,
    report,
    sha256,
    template,
    writes,
)

from git_evidence.bundles.bundle_checks import inspect_path

pytestmark = pytest.mark.usefixtures("scratch")
TOKEN = "ghp_" + "a1B2" * 9
REPORTS = {"run": writes("junit.xml", report("", "")), "junit": "junit.xml"}


@pytest.fixture
@template
def project(plain):
    plain.commit(files={"old.txt": "old\n", "becomes": "a file\n", "uv.lock": "locked"})
    plain.policy(tests=REPORTS)
    plain.push_ungated()
    return plain


@pytest.fixture
@template
def bundle(project, tmp_path):
    project.write("app.txt", "two\n")
    project.passes()
    return project.export("-o", tmp_path / "a bündle")


def reseal(bundle):
    """As whoever alters a bundle on purpose would."""
    names = sorted(str(p.relative_to(bundle)) for p in bundle.rglob("*") if p.is_file())
    sums = [f"{sha256((bundle / n).read_bytes())}  {n}\n" for n in names if n != "SHA256SUMS"]
    (bundle / "SHA256SUMS").write_text("".join(sums))


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def outside(tmp_path, *args):
    return Repo(tmp_path).evidence("inspect", *args)


def test_a_dirty_run_outlives_its_repository(project, tmp_path, each_git):
    project.git("config", "diff.noprefix", "true")
    project.write("new dir/é.bin", bytes(range(256)))
    project.write("tool.sh", "#!/bin/sh\r\n  \n", executable=True)
    project.write("empty", "")
    project.must("sh", "-c", "rm old.txt becomes; ln -s app.txt becomes; chmod +x app.txt")
    project.git("add", "empty")
    receipt, clone = project.receipt(), project.clone()
    project.write("later", "after the run")
    exported = project.export()
    assert re.fullmatch(r"artifacts/run-\d{8}T\d{6}Z", str(exported.relative_to(project.path)))
    assert "artifacts" not in project.git("status", "-s")
    bundle = shutil.move(exported, tmp_path / "kept")
    shutil.rmtree(project.path)

    lines = (bundle / "env.txt").read_text().splitlines()
    assert lines[0] == f"git_sha {receipt['commit']}" and "later" not in str(lines)
    assert {"A  empty", " D old.txt", "?? tool.sh", f"{sha256('locked')}  uv.lock"} < set(lines)
    assert " ".join(os.uname()) in lines and outside(tmp_path, bundle).code == 0
    objects = clone.git("count-objects", "-v")
    assert "gives the tested tree" in clone.evidence("inspect", bundle).stdout
    assert clone.git("count-objects", "-v") == objects
    imported = clone.must("git", "evidence", "import", bundle)
    clone.git("gc", "-q", "--prune=now")
    clone.follow(imported)
    assert clone.evidence("cat", receipt["id"], "junit.xml").stdout == report("", "")
    assert clone.evidence("import", bundle, "--json").json["new"] == 0
    clone.git("apply", bundle / "agent.patch")
    clone.commit()
    assert clone.git("rev-parse", "HEAD^{tree}") == receipt["tree"]
    assert clone.show()["claims"]["ran_same"]


def test_a_bundle_of_format_1_still_opens(each_git, tmp_path):
    frozen, repo = PROJECT / "tests/fixtures/run-v1", Repo.create(tmp_path / "new")
    assert outside(tmp_path, frozen).code == 0
    receipt = repo.must("git", "evidence", "import", frozen, "--json").json["receipt"]
    repo.git("apply", frozen / "agent.patch")
    repo.commit(files={"README": "not an input"})
    assert repo.verify() == 0 and repo.evidence("restore", receipt).code == 0
    assert repo.evidence("replay", receipt, "--json").json["comparison"]["outputs"]["same"]


@pytest.mark.slow
def test_a_run_before_the_first_commit(tmp_path):
    first, second = (Repo.create(tmp_path / name) for name in ("first", "second"))
    first.write("a", "a")
    receipt = first.receipt("--", "cat", "a")
    second.must("git", "evidence", "import", first.export())
    assert second.must("git", "evidence", "replay", receipt["id"], "--yes").stdout.startswith("a")


@pytest.mark.slow
def test_it_takes_the_last_run_here_or_on_a_commits_tree_or_by_its_id(project):
    def exported(*args):
        return project.evidence("export", "--json", *args).json["receipt"]

    assert project.evidence("export").code == project.evidence("export", "HEAD").code == 2
    first, second = (project.receipt("--force")["id"] for _ in range(2))
    project.write("app.txt", "dirty")
    third = project.receipt()["id"]
    assert [exported(), exported("HEAD"), exported(first[:8])] == [third, second, first]
    assert len(os.listdir(project.path / "artifacts")) == 3
    assert "there already" in project.evidence("export", "-o", "artifacts").stderr


def test_earlier_failures_and_signatures_go_too_and_are_not_the_importers(signed, keys, switch):
    signed.commit(files={"app.txt": "two\n"})
    signed.git("config", "evidence.publish", "false")
    signed.push_ungated("HEAD:topic")
    switch.touch()
    signed.evidence("run")
    switch.unlink()
    signed.passes()
    clone = signed.teammate("clone", "-b", "topic", key=keys.lead)
    clone.must("git", "evidence", "import", signed.export())
    assert clone.states() == {"tests": "flaky"}
    assert "made elsewhere" in clone.evidence("sign").stdout


@pytest.mark.slow
def test_without_its_commit_it_says_so_at_both_ends(project):
    clone = project.clone()
    project.commit(files={"app.txt": "unpushed\n"})
    project.passes()
    exported = project.evidence("export", "-o", "../kept")
    assert "no remote is known to have" in exported.stderr
    early = clone.must("git", "evidence", "import", "../kept")
    assert "cannot be replayed yet" in early.stderr
    project.push_ungated()
    clone.follow(early)
    clone.follow(clone.evidence("import", "../kept"))


@pytest.mark.slow
@pytest.mark.parametrize("how", ["never written", "deleted", "truncated"])
def test_without_a_junit_report_it_is_incomplete(project, bundle, tmp_path, how):
    if how == "deleted":
        (bundle / "junit.xml").unlink()
    else:
        command = writes("r.xml", "<testsuite>") if how == "truncated" else ["true"]
        project.evidence("run", "--junit", "r.xml", "--", *command)
        bundle = project.export()
    found = outside(tmp_path, bundle)
    assert found.code == 2 and "JUnit report" in found.stderr
    assert project.clone().evidence("import", bundle).code == (how == "deleted")


@pytest.mark.slow
def test_several_reports_become_one(project, tmp_path):
    both = f"echo '{report('')}' > a.xml; echo '{report('', 'failure')}' > b.xml"
    project.evidence("run", "--junit", "?.xml", "--", "sh", "-c", both)
    bundle = project.export()
    counts = inspect_path(None, bundle).tests
    assert (counts.tests, counts.failed) == (3, 1) and outside(tmp_path, bundle).code == 0


@pytest.mark.slow
def test_any_changed_byte_is_refused(project, bundle, tmp_path):
    chance, clone = random.Random(4), project.clone()
    before = files_in(clone.path)
    for file in (path for path in sorted(bundle.rglob("*")) if path.is_file()):
        whole = file.read_bytes()
        for at in {0, len(whole) - 1, *chance.choices(range(len(whole) or 1), k=40)} - {-1}:
            file.write_bytes(
                whole[:at] + bytes([(whole[at : at + 1] or b"x")[0] ^ 1]) + whole[at + 1 :]
            )
            assert inspect_path(None, bundle).state == "rejected", (file, at)
        assert outside(tmp_path, bundle).code == clone.evidence("import", bundle).code == 1
        file.write_bytes(whole)
    assert files_in(clone.path) == before and outside(tmp_path, bundle).code == 0


ALTERED = {
    "a log": "echo all fine > logs/stdout.log",
    "a missing log": "rm logs/stdout.log",
    "the report": "sed -i s/case0/other/ junit.xml",
    "the model": "sed -i s/unspecified/better/ provenance.json",
    "the commit": "sed -i '1s/$/0/' env.txt",
    "the records": "echo nonsense >> records.jsonl",
    "the patch": "sed -i s/two/owt/ agent.patch",
    "the patch and its hash": "sed -i s/two/owt/ agent.patch; set -- $(sha256sum agent.patch);"
    'sed -i "/patch_sha256/s/: .*/: \\"$1\\"/" provenance.json',
}


@pytest.mark.external
def test_sha256sum_can_check_a_bundle(bundle):
    Repo(bundle).must(need_program("sha256sum"), "--check", "--strict", "SHA256SUMS")


@pytest.mark.slow_variants
@pytest.mark.parametrize("what", ALTERED)
def test_new_sums_do_not_hide_a_change(project, bundle, what):
    Repo(bundle).must("sh", "-ec", ALTERED[what])
    reseal(bundle)
    clone = project.clone()
    assert clone.evidence("inspect", bundle).code == clone.evidence("import", bundle).code == 1


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("change", "code"),
    [("rm SHA256SUMS", 1), ("touch extra", 1), ("touch .DS_Store", 0), ("rm .gitignore", 0)],
)
def test_the_sums_cover_every_file_that_matters(bundle, tmp_path, change, code):
    Repo(bundle).must("sh", "-c", change)
    assert outside(tmp_path, bundle).code == code


@pytest.mark.slow_variants
@pytest.mark.parametrize("way", ["sums", "link", "folder", "pipe", "field", "record", "patch"])
def test_a_path_that_leads_outside_is_refused_and_nothing_is_written(
    project, bundle, tmp_path, way
):
    if way in ("link", "folder"):
        name = "junit.xml" if way == "link" else "logs"
        (bundle / name).symlink_to(shutil.move(bundle / name, tmp_path))
    elif way == "pipe":
        os.mkfifo(bundle / "pipe")
    elif way == "field":
        edit(bundle / "provenance.json", junit_path="../junit.xml")
    elif way == "record":
        receipt = json.loads((bundle / "records.jsonl").read_text())
        line = forged(receipt, outputs=[{"path": "../out", "sha256": sha256("")}])
        (bundle / "records.jsonl").write_text(line)
    elif way == "patch":
        patch = "diff --git a/../out b/../out\nnew file mode 100644\n"
        (bundle / "agent.patch").write_text(patch)
        edit(bundle / "provenance.json", patch_sha256=sha256(patch))
    reseal(bundle)
    if way == "sums":
        with open(bundle / "SHA256SUMS", "a") as sums:
            sums.write(f"{sha256('')}  ../out\n")
    clone = project.clone()
    before = files_in(tmp_path)
    for result in (outside(tmp_path, bundle), clone.evidence("import", bundle)):
        assert result.code == 1 and "outside" in result.stderr
    assert files_in(tmp_path) == before


def test_secrets_stay_out_and_it_says_what_was_left_out(project, keys, tmp_path):
    far = "\n".join(map(str, range(20)))
    project.commit(files={"fixture.py": f"{TOKEN}\n{far}\n", "was.txt": f"{TOKEN}\n"})
    project.push_ungated()
    project.write(".env", "DATABASE=plain-words\n")
    project.write("deploy", keys.ci.path.read_bytes())
    project.write("blob", f"\0{TOKEN}")
    project.write("was.txt", "removed\n")
    project.write("fixture.py", f"{TOKEN}\n{far}\nan honest change\n")
    leak = "echo $MY_TOKEN; head -1 fixture.py >&2; cp .env out.env"
    env = {"MY_TOKEN": "no-known-shape"}
    receipt = project.receipt("--output", "out.env", "--", "sh", "-c", leak, env=env)
    exported = project.evidence("export", "-o", tmp_path / "kept")
    everything = b"".join(data or b"" for _, data in files_in(tmp_path / "kept").values())
    for secret in (TOKEN, "plain-words", "no-known-shape", "PRIVATE KEY", "GIT binary"):
        assert secret.encode() not in everything
    assert b"an honest change" in everything
    clone = project.clone()
    for said in (
        exported,
        outside(tmp_path, "kept"),
        clone.must("git-evidence", "import", "../kept"),
    ):
        names = (".env (", "deploy", "blob", "was.txt", "out.env", "stdout", "rebuilt exactly")
        assert all(name in said.output for name in names), said
    assert clone.evidence("replay", receipt["id"], "--yes").code == 2


SECRET = "zq81mdk20dkw9xjq77"
LEAKS = {
    "read from .env": f"echo API_TOKEN={SECRET} > .env;"
    "git evidence run -- sh -c '. ./.env; echo $API_TOKEN'",
    "from an ignored .env": f"echo .env > .gitignore; echo 'export MY_KEY=\"{SECRET}\"' > .env;"
    "git evidence run -- cat .env",
    "all of .env": f"echo PLAIN={SECRET} > .env; git evidence run -- cat .env",
    "in other spellings": "echo .env > .gitignore;"
    f"printf 'export  A_KEY=so {SECRET} # note\\n' > .env;"
    "git evidence run -- cat .env",
    "a backup": f"echo A={SECRET} | tee .env~ '.env copy' > x.pem.bak; git evidence run",
    "known only then": f"echo {SECRET} > conf; MY_TOKEN={SECRET} git evidence run",
    "in the command": f"echo {SECRET} > conf; git evidence run -- true --password={SECRET}",
    "in UTF-16": f"echo ghp_{SECRET}{SECRET} | iconv -t utf-16 > t.txt; git evidence run",
    "mispasted": f"git evidence run --model ghp_{SECRET}{SECRET}",
}


@pytest.mark.slow_variants
@pytest.mark.parametrize("story", LEAKS)
def test_a_secret_does_not_get_in_another_way(project, story):
    project.must("sh", "-ec", LEAKS[story])
    everything = b"".join(data or b"" for _, data in files_in(project.export()).values())
    assert SECRET.encode() not in everything and b"GIT binary" not in everything


@pytest.mark.slow
def test_a_committed_env_file_and_plain_settings_hold_nothing_back(project):
    project.commit(files={".env.test": "STORAGE_KEY=app_settings_2\n", ".gitignore": ".env\n"})
    project.write(".env", "SECRET_KEY=development\nDB_PASSWORD=my_app\n")
    project.write("app.txt", "app_settings_2, my_app, development\n")
    project.passes("--", "cat", "app.txt")
    assert not any(project.evidence("export", "--json").json["left_out"].values())


@pytest.mark.slow
def test_a_patch_that_only_looks_as_if_it_led_outside(project, tmp_path):
    project.commit(files={"a.sql": "-- see ../x\n"})
    project.write("a.sql", "++ i\n")
    project.write("about .git", "x")
    project.passes()
    assert outside(tmp_path, project.export()).code == 0


@pytest.mark.slow
def test_the_hint_names_the_run_that_has_the_report(project):
    project.policy(tests=REPORTS, lint=["true"])
    project.passes()
    project.follow(project.evidence("export", "-o", "../lint"))
    assert list(project.path.glob("artifacts/*/junit.xml"))


def test_it_says_what_the_patch_only_points_to(with_submodules, with_lfs):
    with_submodules.write("big.bin", "new content")
    with_submodules.write("lib/new", "")
    with_submodules.passes("--", *SWITCHED)
    assert set(with_submodules.evidence("export", "--json").json["left_out"]["tree"]) == {
        "big.bin",
        "lib",
    }


class TestProvenance:
    GIVEN = (
        *("--prompt", "app.txt", "--tool-schema", "old.txt", "--model", "small-1"),
        *("--temperature", "0", "--max-tokens", "512"),
    )

    def test_is_unknown_unless_given(self, project, bundle, tmp_path):
        fields = json.loads((bundle / "provenance.json").read_text())
        head = project.git("rev-parse", "HEAD")
        assert re.fullmatch(
            r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ){2}",
            fields.pop("started_at_utc") + fields.pop("finished_at_utc"),
        )
        assert fields == {
            "git_sha": head,
            "git_sha_line": f"git_sha {head}",
            "tree_dirty": True,
            **dict.fromkeys(("prompt_sha256", "tool_schema_sha256"), ""),
            **dict.fromkeys(("model_id_reported", "endpoint_host"), "unspecified"),
            **dict.fromkeys(("temperature", "max_tokens")),
            "junit_path": "junit.xml",
            "junit_present": True,
            "patch_path": "agent.patch",
            "patch_sha256": sha256((bundle / "agent.patch").read_bytes()),
        }
        both = outside(tmp_path, bundle, bundle)
        assert both.code == 1 and "model_id_reported is unknown in both" in both.stdout

    @pytest.mark.slow
    def test_decides_whether_two_bundles_are_comparable(self, project, tmp_path):
        def exported(option, value):
            given = dict(zip(self.GIVEN[::2], self.GIVEN[1::2], strict=True)) | {option: value}
            project.passes(*(word for pair in given.items() for word in pair))
            return project.export()

        first = exported("--endpoint", "https://me:pa55word@Models.example:8443/v1?key=abcdefgh")
        fields = json.loads((first / "provenance.json").read_text())
        assert (fields["endpoint_host"], fields["temperature"]) == ("models.example", 0)
        assert fields["prompt_sha256"] == sha256("one\n") and "pa55word" not in project.note()
        assert outside(tmp_path, first, exported("--endpoint", "other.example")).code == 0
        for option, value in (("--temperature", "0.2"), ("--prompt", "old.txt"), ("--model", "x")):
            both = outside(tmp_path, first, exported(option, value), "--json")
            assert both.code == 1 and len(both.json["reasons"]) == 1

    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        "wrong", ["--prompt=gone", "--temperature=nan", "--max-tokens=-1", "--endpoint=://"]
    )
    def test_a_wrong_option_runs_nothing(self, project, wrong):
        run = project.evidence("run", wrong)
        assert run.code == 2 and wrong.partition("=")[0] in run.stderr and not project.lines()


class TestFromAnotherScript:
    @pytest.fixture
    def theirs(self, tmp_path):
        folder, sha = Repo(tmp_path / "run-1"), "ab" * 20
        folder.write("env.txt", f"git_sha {sha}\r\nLinux\r\n".encode("utf-16"))
        folder.write("agent.patch", patch := "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-../a\n+/b\n")
        folder.write("junit.xml", report(""))
        fields = {
            "git_sha": sha,
            "git_sha_line": f"git_sha {sha}",
            "junit_present": True,
            "junit_path": "artifacts/run-1/junit.xml",
            "patch_path": "C:\\run-1\\agent.patch",
            "patch_sha256": sha256(patch).upper(),
        }
        folder.write("provenance.json", json.dumps(fields).encode("utf-8-sig"))
        return folder.path

    @pytest.mark.slow
    def test_is_checked_as_far_as_it_can_be(self, theirs, tmp_path, plain):
        assert outside(tmp_path, theirs, "--json").json["verified"] == ["patch_sha256"]
        assert "which is not here" in plain.evidence("import", theirs).stderr
        for names in ("-b ./*", "--tag *", '"$PWD"/*'):
            Repo(theirs).must("sh", "-c", f"touch SHA256SUMS; sha256sum {names} > SHA256SUMS")
            assert "agent.patch" in outside(tmp_path, theirs, "--json").json["verified"]
            assert outside(tmp_path, theirs).code == 0
        (theirs / "SHA256SUMS").unlink()
        (theirs / "agent.patch").write_text("")
        assert outside(tmp_path, theirs).code == 1

    @pytest.mark.parametrize("field", ["git_sha_line", "patch_sha256"])
    def test_is_incomplete_without(self, theirs, tmp_path, field):
        fields = json.loads((theirs / "provenance.json").read_bytes())
        (theirs / "provenance.json").write_text(json.dumps(fields | {field: ""}))
        found = outside(tmp_path, theirs)
        assert found.code == 2 and field in found.stderr
