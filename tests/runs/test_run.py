"""What `run` does and records."""

import hashlib
import json
import os
import re
import shutil
import sys

import pytest
from harness import need_program, report, writes


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_a_receipt_has_every_field_and_they_are_true(plain):
    plain.commit(files={"uv.lock": "locked", "sub/keep": ""})
    script = "import sys; print('out'); print('err', file=sys.stderr); open('made', 'w').write('x')"
    command = ["python", "-c", script]
    options = ["--output", "made", "--host-class", "free-server", "--model-channel", "local"]
    run = plain.at("sub").passes(*options, "--", *command, env={"TZ": "UTC", "PRIVATE": "mine"})
    assert run.stdout == "out\n" and run.stderr.startswith("err\n")

    line = plain.note()
    assert line == plain.note("HEAD^{tree}") and line.isascii()
    receipt = json.loads(line)
    assert line == json.dumps(receipt, separators=(",", ":"))
    assert plain.show()["receipts"] == [{"id": sha256(line.encode()), **receipt}]
    spec, tree = {"dir": "sub", "outputs": ["made"], "run": command}, plain.show()["tree"]
    expected = {
        "v": 1,
        "kind": "run",
        "check": None,
        "spec": spec,
        "command": command,
        "definition": sha256(json.dumps(spec, separators=(",", ":")).encode()),
        "cwd": str(plain.path.resolve() / "sub"),
        "commit": plain.git("rev-parse", "HEAD"),
        "tree": tree,
        "subject": tree,
        "dirty": False,
        "clean_copy": False,
        "result": "pass",
        "reason": None,
        "exit_code": 0,
        "model_channel": "local",
        "stdout_sha256": sha256(b"out\n"),
        "stderr_sha256": sha256(b"err\n"),
        "outputs": [{"path": "sub/made", "sha256": sha256(b"x")}],
        "tests": None,
        "supersedes": [],
    }
    assert {key: receipt[key] for key in expected} == expected
    for key in ("started_at", "finished_at"):
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", receipt[key])
    assert [artifact["name"] for artifact in receipt["artifacts"]] == [
        "stdout",
        "stderr",
        "sub/made",
    ]
    host, environment = receipt["host"], receipt["environment"]
    assert (host["name"], host["class"]) == (os.uname().nodename, "free-server")
    assert host["executable"] == shutil.which("python") and host["user"] and host["os"]
    assert environment["tool"] == environment["python"] == f"Python {sys.version.split()[0]}"
    assert environment["lock_files"] == {"uv.lock": sha256(b"locked")}
    assert environment["variables"]["TZ"] == "UTC" and "PRIVATE" not in line


def test_an_ad_hoc_command_passes_on_its_exit_code_and_always_runs(plain):
    assert [plain.evidence("run", "--", "sh", "-c", "exit 7").code for _ in range(2)] == [7, 7]
    assert [r["exit_code"] for r in plain.show()["receipts"]] == [7, 7]
    assert [plain.passes("--", "echo", "--force").stdout for _ in range(2)] == ["--force\n"] * 2


def test_a_passing_check_is_skipped_in_one_line_unless_forced(plain):
    plain.policy(tests=["echo", "ran"])
    plain.passes()
    again = plain.passes()
    assert again.stdout == "" and len(again.stderr.splitlines()) == 1 and "skipped" in again.stderr
    assert plain.passes("--force").stdout == "ran\n"
    assert len(plain.show()["receipts"]) == 2


def test_a_skipped_run_files_the_receipt_on_the_later_commit(plain):
    plain.policy(tests=["true"])
    plain.write("app.txt", "two\n")
    receipt = plain.receipt()
    assert (receipt["dirty"], receipt["dirty_paths"]) == (True, ["app.txt"])
    plain.commit()
    plain.passes()
    assert receipt["nonce"] in plain.git("log", "-1", "--notes=evidence")


def test_a_failing_check_does_not_stop_the_others(plain):
    plain.policy(first="exit 3", second=["true"])
    run = plain.evidence("run", "--json")
    assert run.code == 1 and run.json["passed"] is False
    assert [check["result"] for check in run.json["checks"]] == ["fail", "pass"]


def test_each_check_gets_its_own_snapshot(plain):
    plain.policy(generate="touch generated", use="test -e generated")
    first, second = plain.evidence("run", "--json").json["receipts"]
    assert (first["dirty_paths"], second["dirty_paths"]) == ([], ["generated"])


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["tests", "tets"], "did you mean 'tests'"),
        (["tests", "lint", "--", "-k", "x"], "go with one check"),
        (["tets", "--", "x"], "did you mean 'tests'"),
        (["--"], "no command follows"),
        (["pytest", "-q"], "goes after --"),
        (["tests", "--junit", "r.xml"], "set outputs or junit"),
        (["--timeout", "0"], "--timeout"),
        (["--timeout", "nan"], "--timeout"),
        (["--host-class", "mars"], "laptop"),
        (["--output", ".", "--", "true"], "would hide new files"),
    ],
)
def test_wrong_usage_is_exit_2_and_nothing_runs(plain, arguments, said):
    plain.policy(tests=["echo", "ran"])
    run = plain.evidence("run", *arguments)
    assert run.code == 2 and said in run.stderr and run.stdout == ""
    assert plain.show()["receipts"] == []


def test_with_no_policy_run_says_how_to_give_a_command(plain):
    run = plain.evidence("run", "pytest")
    assert run.code == 2 and "git evidence run -- pytest" in run.stderr


def test_outside_a_worktree_run_says_so(plain):
    for place, said in (
        (plain.at(".."), "not in a git repository"),
        (plain.at(".git"), "worktree"),
    ):
        run = place.evidence("run", "--", "true")
        assert run.code == 2 and said in run.stderr


@pytest.mark.slow
def test_the_host_class_comes_from_the_flag_then_the_config_then_ci(plain):
    def host_class(*flags, ci):
        return plain.receipt(*flags, "--", "true", env={"CI": ci})["host"]["class"]

    assert [host_class(ci=value) for value in ("", "false", "true")] == ["laptop", "laptop", "ci"]
    plain.git("config", "evidence.hostClass", "free-server")
    assert host_class(ci="1") == "free-server"
    assert host_class("--host-class", "laptop", ci="1") == "laptop"


def test_a_check_runs_in_its_dir_with_its_env_from_anywhere(plain):
    plain.commit(files={"api/keep": "", "web/keep": ""})
    run = 'echo "$(basename "$PWD") $MODE"; echo > log'
    plain.policy(tests={"run": run, "dir": "./api/", "env.MODE": "strict", "outputs": "log"})
    assert plain.at("web").passes().stdout == "api strict\n"
    assert plain.show()["receipts"][0]["outputs"][0]["path"] == "api/log"


def test_a_locale_without_utf_8_changes_nothing(repo):
    repo.commit(files={"né/keep": ""})
    repo.policy(café={"run": ["echo", "déjà"], "dir": "né"})
    only_ascii = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert repo.passes("café", env=only_ascii).stdout == "déjà\n"
    assert repo.push(env=only_ascii).admitted


def test_with_json_the_commands_output_goes_to_stderr(plain):
    run = plain.passes("--json", "--", "echo", "hello")
    assert run.json["passed"] is True and "hello\n" in run.stderr


def test_only_an_ad_hoc_command_reads_standard_input(plain):
    plain.policy(tests=["cat"])
    assert plain.passes("--", "cat", stdin=b"typed").stdout == "typed"
    assert plain.passes(stdin=b"typed").stdout == ""


@pytest.mark.external
def test_a_pipeline_does_not_hide_a_failure(plain):
    need_program("bash")
    plain.policy(tests="false | cat")
    assert plain.receipt()["result"] == "fail"
    assert "may hide a failure" in plain.passes("--", "sh", "-c", "false | cat").stderr


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "check",
    [
        ["no-such-program"],
        "true && no-such-program -q",
        ["./app.txt"],
        {"run": "true", "dir": "no"},
    ],
)
def test_a_check_that_cannot_start_is_unfinished(plain, check):
    plain.policy(tests=check)
    run = plain.evidence("run")
    assert run.code == 2 and "could not start" in run.stderr
    assert plain.states() == {"tests": "unfinished"}


def test_exit_127_from_the_checks_own_code_is_a_failure(plain):
    plain.policy(tests="exit 127")
    assert plain.receipt()["result"] == "fail"


def test_new_files_do_not_void_a_run_and_get_one_hint(plain):
    run = plain.passes("--", "sh", "-c", "mkdir __pycache__; touch __pycache__/a __pycache__/b log")
    hints = [line for line in run.stderr.splitlines() if line.startswith("hint:")]
    assert len(hints) == 1 and ".gitignore" in hints[0] and "__pycache__/, /log" in hints[0]
    assert plain.evidence("verify").code == 0


def test_a_check_does_not_inherit_the_way_to_this_repository(plain, tmp_path):
    pointed = {"GIT_DIR": str(plain.path / ".git"), "GIT_WORK_TREE": str(plain.path)}
    plain.passes("--", "git", "init", "-q", "--bare", tmp_path / "scratch", env=pointed)
    assert "GIT_DIR" not in plain.passes("--", "env", env=pointed).stdout
    assert plain.git("config", "core.bare") == "false"


@pytest.mark.slow
def test_only_installed_known_tools_are_asked_for_their_version_and_only_once(plain, tmp_path):
    log, programs = tmp_path / "calls", ("../deploy", "./make", "../make")
    for program in programs:
        plain.write(program, f'#!/bin/sh\necho {program} "$@" >> "{log}"; echo 4.4\n', True)
    tools = [plain.receipt("--", program)["environment"]["tool"] for program in programs * 2]
    assert tools == [None, None, "4.4"] * 2
    assert [line for line in log.read_text().splitlines() if " " in line] == ["../make --version"]


class TestProducts:
    @pytest.mark.parametrize("option", ["--output", "--junit"])
    @pytest.mark.parametrize("left_over", [False, True])
    def test_a_file_that_this_run_did_not_write_is_a_failure(self, plain, option, left_over):
        if left_over:
            plain.write("r.xml", report(""))
        run = plain.evidence("run", option, "r.xml", "--", "true")
        assert run.code == 1 and "r.xml was not written by this run" in run.stderr
        assert (plain.path / "r.xml").exists() == left_over

    def test_changing_an_old_reports_permissions_does_not_make_it_new(self, plain):
        plain.write("r.xml", report(""))
        assert plain.receipt("--junit", "r.xml", "--", "chmod", "600", "r.xml")["result"] == "fail"

    @pytest.mark.slow
    def test_writing_the_same_bytes_again_counts(self, plain):
        for _ in range(2):
            plain.passes("--junit", "r.xml", "--", *writes("r.xml", report("")))
            plain.passes("--output", "copy", "--", "cp", "-p", "app.txt", "copy")

    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        ("text", "reason"),
        [
            (report("", "failure"), "1 failure"),
            (report("", "error"), "1 failure"),
            (report(), "0 executed tests"),
            (report("skipped"), "0 executed tests"),
            (report("")[:-5], "truncated"),
            ("", "truncated"),
            ("<testsuite><testcase/><error/></testsuite>", "1 failure"),
            ("<html/>", "not a JUnit report"),
        ],
    )
    def test_a_bad_report_fails_a_run_that_exits_0(self, plain, text, reason):
        run = plain.evidence("run", "--json", "--junit", "r.xml", "--", *writes("r.xml", text))
        receipt = run.json["receipts"][0]
        assert (run.code, receipt["exit_code"], receipt["result"]) == (1, 0, "fail")
        assert reason in receipt["reason"]

    @pytest.mark.parametrize(("least", "result"), [(0, "pass"), (2, "pass"), (3, "fail")])
    def test_min_tests_counts_executed_tests(self, plain, least, result):
        run = writes("r.xml", report("", "", "skipped"))
        plain.policy(tests={"run": run, "junit": "r.xml", "min_tests": least})
        assert plain.receipt()["result"] == result

    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        ("body", "options"), [("pass", "--collect-only"), ("import os; os._exit(0)", "")]
    )
    def test_pytest_exiting_0_without_running_tests_is_a_failure(self, plain, body, options):
        plain.commit(files={"test_a.py": f"def test_a(): {body}\n", ".gitignore": "__pycache__"})
        command = ["--junit", "r.xml", "--", "pytest", "--junitxml=r.xml"]
        receipt = plain.receipt(*command, env={"PYTEST_ADDOPTS": options})
        assert (receipt["exit_code"], receipt["result"]) == (0, "fail")

    def test_a_glob_adds_up_the_new_reports_and_passes_over_old_ones(self, plain):
        plain.write("out/old.xml", report("failure"))
        run = f"mkdir -p out/deep; echo '{report('')}' | tee out/a.xml > out/deep/b.xml"
        plain.policy(tests={"run": run, "junit": ["out/**/*.xml"]})
        plain.git("rm", "--cached", "out/old.xml")
        receipt = plain.receipt()
        assert (receipt["result"], receipt["tests"]["tests"]) == ("pass", 2)

    def test_failing_tests_are_named(self, plain):
        run = plain.evidence("run", "--junit", "r", "--", *writes("r", report("", "failure")))
        assert "suite.case1" in run.stderr and "suite.case1" in plain.evidence("show").stdout

    @pytest.mark.slow
    def test_a_folder_of_many_outputs_is_hashed_whole_and_stored_up_to_a_limit(self, plain):
        script = "mkdir dist; for n in $(seq 100 309); do echo $n > dist/$n; done"
        receipt = plain.receipt("--output", "dist/", "--", "sh", "-c", script)
        assert (len(receipt["outputs"]), len(receipt["artifacts"])) == (210, 202)
        assert plain.evidence("cat", receipt["id"], "dist/150").stdout == "150\n"
        plain.git("fsck", "--strict")

    def test_a_path_may_be_absolute_or_look_like_a_glob(self, plain, tmp_path):
        for path in (str(tmp_path / "outside.xml"), str(plain.path / "r[1].xml")):
            receipt = plain.receipt("--junit", path, "--", *writes(path, report("")))
            assert (receipt["result"], receipt["dirty"]) == ("pass", False)
        assert receipt["spec"]["junit"] == ["r[1].xml"]

    def test_a_tracked_output_stays_in_the_snapshot(self, plain):
        run = plain.evidence("run", "--output", "app.txt", "--", *writes("app.txt", "two"))
        assert run.code == 1 and "void" in run.stderr and "git rm --cached" in run.stderr

    def test_a_directory_may_look_like_a_glob(self, plain):
        plain.commit(files={"app/[id]/page": ""})
        for _ in range(2):
            receipt = plain.at("app/[id]").receipt("--output", "*.out", "--", "touch", "x.out")
            assert (receipt["result"], receipt["dirty"]) == ("pass", False)
