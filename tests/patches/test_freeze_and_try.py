"""A patch earns its way in."""

import json
import os

import pytest
from harness import CALC, PYTEST, Repo, asserting, edit, files_in, forged, report, sha256, template

WANTS_TWO = ["grep", "-qx", "two", "app.txt"]
FIX = edit("app.txt", "one", "two")


@pytest.fixture
@template
def project(repo):
    repo.write("other.txt", "other\n")
    repo.policy(tests=WANTS_TWO)
    return repo


def freeze(repo, *args):
    return repo.must("git", "evidence", "freeze", "--json", *(args or ["--check", "tests"])).json


def only_app(repo, *more):
    return freeze(repo, "--file", "app.txt", *more, "--check", "tests")


def test_freezing_records_the_files_the_command_and_the_original_exit_code(project):
    project.write("dir é/b c.txt", "b\r\n")
    options = ("--file", ".", "--file", "../app.txt", "-o", "../../set.json")
    result = project.at("dir é").must(
        "git", "evidence", "freeze", *options, "--", "sh", "-c", "exit 3"
    )
    files = [("app.txt", sha256("one\n")), ("dir é/b c.txt", sha256("b\r\n"))]
    digest = sha256("\n".join(f"{hashed}  {path}" for path, hashed in files))
    document = json.loads((project.path.parent / "set.json").read_text())
    assert result.stdout == f"{digest}\n" and document["tree_sha256"] == digest
    assert document["files"] == [{"path": path, "sha256": hashed} for path, hashed in files]
    assert (document["command"], document["exit_code"]) == (["sh", "-c", "exit 3"], 3)


@pytest.mark.slow
def test_the_copy_holds_only_the_frozen_files(project):
    freeze(project, "--file", "app.txt", "--", "sh", "-c", 'test "$(ls)" = app.txt')
    assert project.trial(FIX)["state"] == "candidate"


@pytest.mark.slow
def test_inspect_says_whether_the_files_still_match_even_with_no_repository(project, tmp_path):
    only_app(project, "--new", "new.txt", "-o", "set.json")
    assert project.evidence("inspect", "set.json").code == 0
    elsewhere = Repo(tmp_path / "elsewhere")
    elsewhere.write("app.txt", "one\n")
    assert elsewhere.evidence("inspect", project.path / "set.json").code == 0
    project.write("app.txt", "one\n\n")
    project.write("new.txt", "")
    result = project.evidence("inspect", "set.json")
    assert result.code == 1 and "app.txt (changed), new.txt (no longer absent)" in result.stderr


@pytest.mark.slow_variants
@pytest.mark.parametrize("frozen", [only_app, freeze])
@pytest.mark.parametrize("drift", ["echo >> app.txt", "rm app.txt"])
def test_a_drifted_file_is_refused_on_the_hash_before_anything_runs(project, frozen, drift):
    project.commit(files={"app.txt": "one\nand\nmore\n"})
    frozen(project)
    project.must("sh", "-c", drift)
    trial = project.trial("--- a/app.txt\n+++ b/app.txt\n@@ -1,2 +1,2 @@\n-one\n+two\n and\n")
    assert (trial["stage"], trial["runs"]) == ("drift", []) and "app.txt" in trial["reason"]


@pytest.mark.slow
def test_a_changed_mode_is_drift_and_a_new_file_is_not(project):
    freeze(project, "--check", "tests", "-o", "set.json")
    freeze(project, "--check", "tests", "-o", "set.json")
    project.write("fix.patch", FIX)
    assert project.evidence("try", "fix.patch").code == 0
    (project.path / "other.txt").chmod(0o755)
    assert "other.txt (changed)" in project.trial(FIX)["reason"]


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "patch",
    [
        edit("other.txt", "other", "x"),
        edit("new.txt", None, "x"),
        "diff --git a/app.txt b/moved.txt\nrename from app.txt\nrename to moved.txt\n",
    ],
)
def test_a_path_that_was_not_frozen_is_refused_by_name(project, patch):
    only_app(project)
    trial = project.trial(patch)
    assert trial["stage"] == "paths" and ".txt (not frozen" in trial["reason"]


@pytest.mark.slow
def test_a_file_may_be_created_in_a_whole_snapshot_or_where_it_was_frozen_as_absent(project):
    patch = FIX + edit("sub/new.txt", None, "x")
    freeze(project)
    assert project.trial(patch)["paths"] == ["app.txt", "sub/new.txt"]
    only_app(project, "--new", "sub/new.txt")
    assert project.trial(patch)["state"] == "candidate"


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (edit("../escaped", None, "x"), "outside the tree"),
        (edit("/escaped", None, "x", ("", "")), "outside the tree"),
        (edit(".git/hooks/pre-commit", None, "x"), "in .git"),
        (edit("sub/.GIT/config", None, "x"), "in .git"),
        (edit("link/escaped", None, "x"), "beyond the link link"),
        (edit("ignored/escaped", None, "x"), "beyond the link ignored"),
        (edit("link", "..", "x"), "a link"),
        (edit("kept.env", None, "x"), "already there"),
        (f"diff --git a/l b/l\nnew file mode 120000\n{edit('l', None, '..')}", "makes a link"),
    ],
)
def test_a_path_that_leads_elsewhere_is_refused(project, patch, cause):
    for name in ("link", "ignored"):
        (project.path / name).symlink_to("..")
    project.commit(files={".gitignore": "ignored\nkept.env\n", "kept.env": "mine\n"})
    before = files_in(project.path.parent, skip=".git")
    trial = project.trial(FIX + patch, "--check", "tests", "--apply")
    assert trial["stage"] == "paths" and cause in trial["reason"]
    assert files_in(project.path.parent, skip=".git") == before


@pytest.mark.slow
def test_the_formats_of_agents_keep_to_the_frozen_set_and_are_recorded_as_written(project):
    (project.path / "link").symlink_to("app.txt")
    only_app(project, "--file", "link")
    block = "{}\n<<<<<<< SEARCH\n{}=======\ntwo\n>>>>>>> REPLACE\n".format
    envelope = "*** Begin Patch\n*** Update File: {}\n-one\n+two\n*** End Patch\n".format
    for patch, stage, cause in [
        (block("other.txt", "other\n"), "paths", "other.txt (not frozen)"),
        (block("../new.txt", ""), "paths", "outside the tree"),
        (block("app.txt", "zero\n"), "apply", "('zero') that matches nowhere in app.txt"),
        (envelope("link"), "paths", "a link"),
        (envelope("app.txt\n*** Move to: .git/x"), "paths", "in .git"),
    ]:
        trial = project.trial(patch)
        assert trial["stage"] == stage and cause in trial["reason"]
    trial = project.trial(patch := envelope(project.path / "app.txt"), "--apply")
    assert trial["patch_sha256"] == sha256(patch)
    assert (project.path / "app.txt").read_text() == "two\n"


@pytest.mark.slow
def test_a_patch_into_a_submodule_is_refused_and_one_beside_it_is_not(with_submodules):
    with_submodules.policy(tests=WANTS_TWO)
    freeze(with_submodules)
    assert "submodule lib" in with_submodules.trial(edit("lib/new.txt", None, "x"))["reason"]
    assert with_submodules.trial(FIX)["state"] == "candidate"
    with_submodules.write("lib/lib.txt", "edited\n")
    assert "lib (changed)" in with_submodules.trial(FIX)["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("patch", "cause"),
    [(edit("app.txt", "zero", "two"), "app.txt: patch does not apply"), ("Sure!", "no diff")],
)
def test_a_patch_that_does_not_apply_is_refused_with_the_reason_and_recorded(project, patch, cause):
    freeze(project)
    trial = project.trial(patch)
    assert cause in trial["reason"] and project.evidence("cat", trial["id"]).stdout == patch


@pytest.mark.slow
def test_a_failing_command_keeps_the_log_the_patch_and_both_exit_codes(project):
    freeze(project, "--", "sh", "-c", "cat app.txt; grep -q one app.txt && exit 3; exit 4")
    trial = project.trial(FIX, "--apply")
    assert (trial["original_exit_code"], trial["exit_code"], trial["applied"]) == (3, 4, False)
    assert project.evidence("cat", trial["id"]).stdout == "two\n"
    assert project.evidence("cat", trial["id"], "patch").stdout == FIX
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow_variants
@pytest.mark.parametrize("patch", [FIX, edit("app.txt", "one", "three"), "nothing"])
def test_a_trial_leaves_the_worktree_the_index_and_the_branches_as_they_were(project, patch):
    project.write("other.txt", "staged\n")
    project.git("add", "other.txt")
    project.write("other.txt", "not staged\n")
    freeze(project, "--", "sh", "-c", "git branch made; touch left; grep -q two app.txt")

    def state():
        own = [(project.path / ".git" / name).read_bytes() for name in ("index", "HEAD")]
        return own, files_in(project.path, skip=".git"), project.git("branch", "-av")

    before = state()
    project.trial(patch)
    assert state() == before


def test_apply_writes_a_candidate_and_its_run_admits_the_push(project):
    reply = (
        f"Here is the fix:\r\n\r\n```diff\r\n{edit('app.txt', 'one', 'two', ('', ''))}```\r\nOK?"
    )
    project.write("fix.md", reply.replace("-1 +1", "-1,7 +1,9"))
    index = (project.path / ".git/index").read_bytes()
    project.follow(project.must("git", "evidence", "try", "fix.md", "--check", "tests"))
    assert (project.path / "app.txt").read_text() == "two\n"
    assert (project.path / ".git/index").read_bytes() == index
    project.git("commit", "-qam", "Fix")
    assert project.push().admitted


@pytest.mark.slow
def test_apply_keeps_an_edit_that_was_made_while_the_command_ran(project):
    script = 'grep -q two app.txt && echo mine >> "$0/other.txt"'
    freeze(project, "--", "sh", "-c", script, project.path)
    result = project.evidence("try", "-", "--apply", stdin=FIX.encode())
    assert result.code == 1 and "not applied" in result.stderr
    assert (project.path / "app.txt").read_text() == "one\n"


@pytest.mark.slow
def test_apply_keeps_the_line_endings_of_the_checkout(project):
    project.git("config", "core.autocrlf", "true")
    project.write("app.txt", "one\r\n")
    only_app(project)
    assert project.trial(FIX, "--apply")["applied"]
    assert (project.path / "app.txt").read_bytes() == b"two\r\n"


def test_a_patch_that_edits_the_policy_changes_nothing(project):
    old = f"run = {json.dumps(WANTS_TWO)}"
    patch = f'--- a/.evidence.toml\n+++ b/.evidence.toml\n@@\n-{old}\n+run = ["true"]\n'
    trial = project.trial(patch, "--check", "tests")
    assert trial["stage"] == "run" and trial["receipts"][0]["command"] == WANTS_TWO


@pytest.mark.slow
def test_a_refused_patch_leaves_no_failure_on_the_worktrees_subject(project):
    project.policy(tests={"run": ["grep", "-q", "other", "other.txt"], "inputs": ["app.txt"]})
    project.passes()
    assert project.trial(edit("other.txt", "other", "x"), "--check", "tests")["stage"] == "run"
    assert project.push().admitted


@pytest.mark.slow
def test_a_candidate_that_drops_a_test_says_so(counted):
    counted.commit(files={"cases.xml": report("", "failure") + "\n"})
    freeze(counted)
    trial = counted.trial(edit("cases.xml", report("", "failure"), report("")))
    assert trial["candidate"] and trial["weakened"]["vanished"] == ["suite.case1"]


@pytest.mark.slow
def test_the_copy_is_tested_where_the_environment_points_to_the_worktree(calc, monkeypatch):
    calc.git("mv", "calc.py", "tests/kept.txt")
    calc.write("src/calc.py", CALC)
    calc.write("tests/test_new.py", asserting(test_sum="add(1, 1) == 2"))
    monkeypatch.setenv("PYTHONPATH", str(calc.path / "src"))
    patch = "--- src/calc.py\n+++ src/calc.py\n@@\n-    return a - b\n+    return a + b\n"
    assert calc.trial(patch, "--check", "tests", "--apply")["applied"]
    freeze(calc, "--", *PYTEST)
    assert calc.trial(edit("app.txt", "one", "two"))["candidate"]
    assert not calc.trial("--- a/src/calc.py\n+++ /dev/null\n")["candidate"]


def test_a_candidate_must_pass_on_each_host(project, sshd):
    freeze(project, "--", "sh", "-c", 'grep -q two app.txt && test -z "$BROKEN"')
    trial = project.trial(FIX, "--host", "loopback")
    assert [r["host"].get("alias") for r in trial["receipts"]] == [None, "loopback"]
    assert trial["candidate"] and {r["tree"] for r in trial["receipts"]} == {trial["patched_tree"]}
    sshd.profile.write_text("export BROKEN=1\n")
    assert project.trial(FIX, "--host", "loopback", "--apply")["exit_code"] == 1
    sshd.server.terminate()
    sshd.server.wait()
    assert "does not finish" in project.trial(FIX, "--host", "loopback", "--apply")["reason"]
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_freeze_is_the_newest_or_is_named_by_id_hash_or_file(project):
    first = only_app(project, "-o", "../set.json")
    freeze(project, "--", "false")
    assert project.trial(FIX)["state"] == "refused"
    for name in (first["id"][:8], first["tree_sha256"].upper(), "../set.json"):
        assert project.trial(FIX, "--frozen", name)["freeze"] == first["id"]


@pytest.mark.slow
def test_three_fields_written_by_hand_are_a_frozen_set(project):
    digest = sha256("one\n")
    document = {
        "command": WANTS_TWO,
        "files": [{"path": "app.txt", "sha256": digest.upper()}],
        "tree_sha256": sha256(f"{digest}  app.txt"),
    }
    project.write("set.json", "\ufeff" + json.dumps(document, indent=1).replace("\n", "\r\n"))
    assert project.trial(FIX, "--frozen", "set.json")["candidate"]
    for change in (
        {"command": "rm x"},
        {"tree_sha256": digest},
        {"files": [{"path": "../x", "sha256": digest}]},
        {"files": 3},
    ):
        project.write("set.json", json.dumps(document | change))
        assert project.evidence("try", "-", "--frozen", "set.json", stdin=FIX.encode()).code == 2
        assert project.evidence("inspect", "set.json").code == 1


def write_set(repo, contents):
    """Writes a set as another script would, for a command that reads the file `link`."""
    files = [{"path": path, "sha256": sha256(text)} for path, text in sorted(contents.items())]
    digest = sha256("\n".join(f"{file['sha256']}  {file['path']}" for file in files))
    document = {"command": ["grep", "-x", "two", "link"], "files": files, "tree_sha256": digest}
    repo.write("../set.json", json.dumps(document))
    return digest


@pytest.mark.slow
def test_another_scripts_set_may_write_dots_and_hash_a_link_by_its_targets_content(project):
    (project.path / "link").symlink_to(project.path / "app.txt")
    digest = write_set(project, {"./app.txt": "one\n", "./link": "one\n"})
    trial = project.trial(FIX, "--frozen", "../set.json")
    assert trial["candidate"] and trial["tree_sha256"] == digest
    digest = write_set(project, {"app.txt": "one\n", "link": "one\n"})
    assert only_app(project, "--file", "link")["tree_sha256"] == digest
    write_set(project, {"app.txt": "one\n", "./app.txt": "two\n"})
    assert "listed twice" in project.evidence("inspect", "../set.json").stderr


@pytest.mark.slow
def test_a_link_brings_the_content_of_a_target_that_is_not_frozen(project):
    (project.path / "link").symlink_to("app.txt")
    assert freeze(project, "--file", "link", "--", "grep", "one", "link")["exit_code"] == 0
    assert "app.txt (not frozen" in project.trial(FIX)["reason"]
    assert "link (a link" in project.trial(edit("link", "one", "two"))["reason"]
    project.write("app.txt", "two\n")
    assert "link (changed)" in project.trial(FIX)["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["../outside", ".git/inside", "up/outside", "link"])
def test_a_link_that_leads_to_no_file_of_the_tree_is_not_followed(project, target):
    for path in ("../outside", ".git/inside"):
        project.write(path, "two\n")
    (project.path / "up").symlink_to("..")
    (project.path / "link").symlink_to(target)
    write_set(project, {"link": "two\n"})
    assert "no file in the tree" in project.evidence("inspect", "../set.json").stderr
    assert freeze(project, "--file", "link", "--", "true")["files"][0]["sha256"] == sha256(target)


@pytest.mark.slow
def test_a_link_may_be_hashed_by_its_text_and_drifts_when_it_leads_elsewhere(project):
    project.write("twin.txt", "one\n")
    (link := project.path / "link").symlink_to("app.txt")
    write_set(project, {"app.txt": "one\n", "link": "app.txt"})  # as earlier releases did
    assert project.trial(FIX, "--frozen", "../set.json")["candidate"]
    freeze(project)
    link.unlink()
    link.symlink_to("twin.txt")
    for args in ([], ["--frozen", "../set.json"]):
        assert "link (changed)" in project.trial(FIX, *args)["reason"]


def test_the_command_of_someone_elses_freeze_runs_only_with_consent(project, tmp_path):
    frozen = freeze(project, "--", "touch", tmp_path / "ran")
    os.unlink(tmp_path / "ran")
    project.push_ungated()
    project.sync("--artifacts")
    clone = project.clone()
    clone.sync("--artifacts")
    for args in ([], ["--frozen", frozen["id"]]):
        assert clone.evidence("try", "-", *args, stdin=FIX.encode()).code == 2
    assert not (tmp_path / "ran").exists()
    assert clone.trial(FIX, "--frozen", frozen["id"], "--yes")["candidate"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "--check NAME"),
        (["--check", "tests", "--", "true"], "--check NAME"),
        (["--check", "test"], "did you mean"),
        (["--file", "gone", "--", "true"], "--new gone"),
        (["--file", "../x", "--", "true"], "outside the tree"),
        (["--new", "app.txt", "--", "true"], "already there"),
        (["-o", "app.txt", "--", "true"], "one of the files"),
        (["--", "no-such-program"], "did not finish"),
    ],
)
def test_a_freeze_that_cannot_be_made_says_why(project, args, cause):
    result = project.evidence("freeze", *args)
    assert result.code == 2 and cause in result.stderr
    assert "nothing was frozen" in project.evidence("try", "-", stdin=FIX.encode()).stderr


@pytest.mark.slow
def test_a_hidden_identity_stays_out_of_freezes_and_trials(project):
    project.git("config", "evidence.identity", "hidden")
    freeze(project, "--", "test", "-e", project.path / "app.txt")
    project.trial(edit(f"{project.path}/x", None, "x", ("", "")))
    assert project.path.parent.name not in str(project.lines())


@pytest.mark.slow
@pytest.mark.parametrize("setup", [{}, {"setup": ["true"]}])
def test_a_failure_in_the_copy_stands_only_where_the_check_has_a_setup(project, setup):
    project.write(".gitignore", "deps\n")
    project.write("deps", "")
    project.policy(tests={"run": ["cat", "deps"], **setup})
    project.passes()
    assert freeze(project)["exit_code"] == 1
    assert project.push().admitted == (not setup)
    assert len(project.show()["receipts"]) == 2


@pytest.mark.slow
def test_with_no_policy_a_frozen_failure_does_not_refuse_the_push(repo):
    repo.passes("--", "true")
    freeze(repo, "--", "false")
    assert repo.push().admitted


@pytest.mark.slow
def test_a_pass_that_may_be_another_worktrees_is_no_candidate_and_admits_nothing(
    each_git, calc, monkeypatch
):
    calc.git("worktree", "add", "-q", "../linked")
    linked = calc.at("../linked")
    monkeypatch.setenv("PYTHONPATH", str(calc.path))
    removal = "--- a/calc.py\n+++ /dev/null\n"
    assert "may have tested the worktree" in linked.trial(removal, "--check", "tests")["reason"]
    linked.git("rm", "-q", "calc.py")
    linked.commit()
    assert linked.push().refused


@pytest.mark.slow
def test_the_newest_freeze_is_this_worktrees(each_git, project):
    own = freeze(project)
    project.git("worktree", "add", "-q", "../linked")
    freeze(project.at("../linked"), "--", "true")
    assert project.trial(FIX)["freeze"] == own["id"]


@pytest.mark.slow
def test_a_candidate_names_the_files_that_came_after_the_freeze(project):
    freeze(project)
    project.write("fix.patch", FIX)
    project.write("test_new.py", "")
    assert "after the freeze: test_new.py\n" in project.evidence("try", "fix.patch").stderr


@pytest.mark.slow
def test_the_command_runs_in_its_folder_although_no_frozen_file_is_there(project):
    project.write("sub/x", "")
    freeze(project.at("sub"), "--file", "../app.txt", "--", "grep", "two", "../app.txt")
    assert project.trial(FIX)["candidate"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hunk", "result"), [("-a\n+z\n b\n", "z\nb\n"), ("+z\n a\n", "z\na\nb\n"), ("-a\n", "b\n")]
)
def test_a_file_keeps_the_bom_that_the_model_did_not_see(project, hunk, result):
    file = project.write("app.txt", "\ufeffa\nb\n")
    freeze(project, "--", "true")
    reply = f"```sh\ngit apply <<'EOF'\n--- app.txt\n+++ app.txt\n@@ -1,4 +1,9 @@\n{hunk}EOF\n```"
    assert project.trial(reply, "--apply")["applied"] and file.read_text() == f"\ufeff{result}"


@pytest.mark.slow
def test_export_passes_over_a_tree_that_was_made_up(project):
    receipt = project.receipt()
    only_app(project)
    assert project.evidence("export", "--json").json["receipt"] == receipt["id"]


@pytest.mark.slow
def test_a_second_trial_does_not_hide_that_the_first_failed(counted, switch):
    switch.touch()
    assert not counted.trial(FIX, "--check", "lint")["candidate"]
    switch.unlink()
    assert counted.trial(FIX, "--check", "lint", "--apply")["applied"]
    counted.commit()
    assert counted.states()["lint"] == "flaky"


@pytest.mark.slow
def test_a_claim_is_incomplete_beside_a_failure_that_was_set_aside(project):
    freeze(project)
    project.stamp("All tests pass.")
    assert project.ledger() == [("tests", "incomplete")]
    assert "exit 1" in project.evidence("ledger").stdout


@pytest.mark.slow
def test_a_freeze_whose_set_is_not_json_is_no_frozen_set(project):
    reply = project.stamp("Not JSON.")
    line = forged(reply, kind="freeze", artifacts=[reply["artifacts"][0] | {"name": "frozen.json"}])
    project.add_note(line)
    trial = project.evidence("try", "-", "--frozen", sha256(line), stdin=FIX.encode())
    assert trial.code == 2 and "is no frozen set" in trial.stderr
