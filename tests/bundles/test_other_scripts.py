"""What other scripts write: a RECEIPT.json, a ledger entry, and a bundle with no records."""

import json

import pytest
from harness import Repo, report, sha256
from harness.other_scripts import their_bundle, their_ledger_entry, their_receipt

SUITE = f"""
if grep -q two app.txt; then echo '{report("")}' > junit.xml
else echo '{report("failure")}' > junit.xml; exit 1; fi
"""
COMMAND = ["sh", "suite.sh"]


@pytest.fixture
def project(repo):
    repo.commit(files={"suite.sh": SUITE, ".gitignore": "junit.xml\n"})
    return repo


def imported(repo, path):
    return repo.must("git", "evidence", "import", path, "--json").json


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


class TestReceipt:
    @pytest.mark.slow_variants
    @pytest.mark.parametrize("run", [COMMAND, "sh suite.sh", None])
    def test_supports_that_it_ran_once_and_nothing_else(self, project, run):
        project.commit(files={"app.txt": "two\n"})
        if run:
            project.policy(tests=run, lint={"run": "true", "required": False})
        imported(project, their_receipt(project, "junit.xml", *COMMAND))
        shown = project.show()
        assert [name for name, earned in shown["claims"].items() if earned] == ["ran_once"]
        assert "free-server host only" in shown["checks"][0]["claim_details"]["ran_once"]
        assert not any(check["claims"]["ran_once"] for check in shown["checks"][1:])
        assert project.push().refused
        project.write("app.txt", "three\n")
        assert not project.evidence("status", "--json").json["claims"]["ran_once"]


class TestLedgerEntry:
    def test_is_inspected_and_imported_and_admits_nothing(self, repo):
        entry = their_ledger_entry(repo, "echo", "ran")
        found = Repo(entry.parent).evidence("inspect", entry)
        assert found.code == 0 and "ledger ok\n  first try   echo ran   exit 0" in found.stdout
        (receipt,) = imported(repo, entry)["receipts"]
        assert receipt["stdout_sha256"] == sha256("ran\n") and imported(repo, entry)["new"] == 0
        assert receipt["imported"] == json.loads(entry.read_text())
        assert "from a ledger entry" in repo.evidence("show").stdout
        assert repo.push().refused and repo.evidence("replay", receipt["id"], "--yes").code == 2

    @pytest.mark.slow
    def test_a_failure_is_contradicted_and_still_imported(self, plain):
        entry = their_ledger_entry(plain, "false")
        found = plain.evidence("inspect", entry)
        assert found.code == 1 and "contradicted" in found.stderr
        assert imported(plain, entry)["receipts"][0]["result"] == "fail"

    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("change", "code", "said"),
        [
            (lambda entry: entry["run"].update(code=2), 1, "agree is true, and must be false"),
            (lambda entry: entry["run"].update(cmd="true"), 1, "run.cmd"),
            (lambda entry: entry["suggestion"].pop("sha256"), 1, "suggestion.sha256 is missing"),
            (lambda entry: entry.update(suggestion="text"), 1, "must be an object"),
            (lambda entry: entry.update(run=None), 2, "it lacks run"),
        ],
    )
    def test_a_fault_is_named_and_nothing_is_imported(self, plain, change, code, said):
        edit(entry := their_ledger_entry(plain, "true"), change)
        found = plain.evidence("inspect", entry)
        assert found.code == code and said in found.stderr
        assert plain.evidence("import", entry).code == 1 and not plain.lines()


class TestBundle:
    def test_admits_nothing_until_the_users_own_checks_have_run_on_its_tree(self, project):
        project.policy(lint="true", tests={"run": COMMAND, "junit": "junit.xml"})
        project.write("app.txt", "two\n")
        bundle = their_bundle(project, *COMMAND)
        project.git("checkout", ".")
        done = imported(project, bundle / "provenance.json")
        assert done["can_replay"] and imported(project, bundle)["new"] == 0
        assert done["receipts"][0]["provenance"] == {
            "model_id_reported": "small-1",
            "temperature": 0.2,
        }
        assert "admits nothing until" in project.evidence("show").stdout
        project.commit(files={"app.txt": "two\n"})
        assert project.push().refused
        replay = project.evidence("replay", done["receipt"], "--json")
        assert replay.code == 0 and replay.json["comparison"]["tests"]["same"]
        assert project.push().admitted

    @pytest.mark.slow
    def test_no_command_in_it_is_run(self, project, tmp_path):
        project.policy(tests={"run": COMMAND, "junit": "junit.xml"})
        theirs = ["touch", str(tmp_path / "made")]
        project.write(".evidence.toml", f"[checks.tests]\nrun = {json.dumps(theirs)}\n")
        bundle = their_bundle(project, "sh", "-c", f"echo '{report('')}' > junit.xml")
        edit(bundle / "provenance.json", lambda fields: fields.update(command=theirs, exit_code=0))
        project.git("checkout", ".")
        replay = project.evidence("replay", imported(project, bundle)["receipt"], "--yes")
        assert replay.code == 1 and "pass then, fail now" in replay.stdout
        assert not (tmp_path / "made").exists()

    @pytest.mark.slow
    def test_with_no_policy_the_user_types_the_command(self, project):
        project.commit(files={"app.txt": "two\n"})
        receipt = imported(project, their_bundle(project, *COMMAND))["receipt"]
        asked = project.evidence("replay", receipt)
        assert asked.code == 2 and f"replay {receipt[:8]} --" in asked.hint()
        assert project.push().refused and not any(project.show()["claims"].values())
        assert "<testsuite" in project.evidence("cat", receipt, "junit.xml").stdout
        assert project.evidence("inspect", project.export(receipt)).code == 0
        assert project.evidence("replay", receipt, "--", *COMMAND).code == 0
        assert project.push().admitted

    @pytest.mark.slow
    def test_a_failure_and_a_file_that_the_patch_lacks_are_shown(self, project):
        project.write("new.py", "")
        bundle, started = their_bundle(project, *COMMAND), "2026-01-02 08:30:00.5+05:30"
        edit(
            bundle / "provenance.json", lambda f: f.update(started_at_utc=started, temperature="1")
        )
        done = project.evidence("import", bundle)
        assert project.show()["receipts"][0]["started_at"] == "2026-01-02T03:00:00Z"
        assert "1 failed" in done.stdout and "lists as new: new.py" in done.stderr
        assert "temperature is no number" in done.stderr

    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("patch", "sha", "said"),
        [
            ("--- a/app.txt\n+++ b/app.txt\n@@ -1 +1 @@\n-six\n+two\n", None, "does not apply"),
            ("Here is my patch", None, "finds no change"),
            ("", "ab" * 20, "which is not here"),
            ("", "UNSET", "names no commit"),
        ],
    )
    def test_is_refused_if_its_tree_cannot_be_rebuilt(self, project, patch, sha, said):
        bundle, sha = their_bundle(project, *COMMAND), sha or project.git("rev-parse", "HEAD")
        (bundle / "env.txt").unlink()
        (bundle / "agent.patch").write_text(patch)
        fields = {"git_sha_line": f"git_sha {sha}", "patch_sha256": sha256(patch)}
        (bundle / "provenance.json").write_text(json.dumps(fields))
        done = project.evidence("import", bundle)
        assert done.code == 2 and said in done.stderr and not project.lines()

    @pytest.mark.slow
    def test_its_provenance_stands_for_it_even_among_other_files(self, project):
        bundle = their_bundle(project, *COMMAND)
        (bundle / "link").symlink_to("/")
        renamed = (bundle / "provenance.json").rename(bundle / "first.json")
        found = Repo(bundle).evidence("inspect", "first.json", "--json")
        assert found.code == 0 and found.json["verified"] == ["patch_sha256"]
        (bundle / "junit.xml").unlink()
        assert project.evidence("inspect", renamed).code == 2
        (bundle / "agent.patch").write_text("altered")
        assert project.evidence("inspect", renamed).code == 1
