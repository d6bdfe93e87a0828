"""`run CHECK -- ARGUMENTS`, a narrower run."""

import json
import subprocess

import pytest
from harness import report

from git_evidence.runner.arguments import takes_arguments, with_arguments

AWKWARD = ["a b", "$(touch made)", "; touch made", "'\"", "*", "", "--", "-x"]
PRINT = "printf '[%s]'"


@pytest.mark.parametrize(
    "script",
    [
        PRINT,
        f"{PRINT};",
        f"{PRINT} 2>&1",
        f"A='|;#$1' {PRINT}",
        f"cd . && export A=$(echo b) && {PRINT}",
        "\n# prepare\nset -e\nprintf \\\n '[%s]'\n",
        f'true; {PRINT} "$@" | cat # the end',
    ],
)
def test_a_shell_gets_the_arguments_as_they_were_typed(script, tmp_path):
    assert takes_arguments(script)
    argv = with_arguments(["sh", "-ec", script], AWKWARD)
    printed = subprocess.check_output(argv, cwd=tmp_path, text=True)
    assert printed == "".join(f"[{word}]" for word in AWKWARD)


@pytest.mark.parametrize(
    "script",
    [
        *("pytest | tee log", "pytest; rm -f log", "pytest && rm log", "pytest || true"),
        *("pytest # all $@", "pytest &", "(pytest)", "cat <<END\nEND", "pytest \\\n", "cd a &&"),
        *("for a in b; do c; done", "pytest | awk '{print $1}'"),
    ],
)
def test_a_script_that_does_not_say_where_they_go_takes_none(script):
    assert not takes_arguments(script) and not takes_arguments(["bash", "-c", script])


def test_a_narrower_pass_admits_nothing_and_lifts_nothing(repo):
    repo.policy(tests='test -n "$1"')
    repo.stamp("Done.", "--claim", "tests")
    run = repo.passes("tests", "--", "one file")
    assert "tests -- 'one file'  pass" in run.stderr and run.hint() == "git evidence run tests"
    assert repo.states() == {"tests": "missing"} and repo.ledger() == [("tests", "incomplete")]
    assert "only with added arguments" in repo.evidence("ledger").stdout
    assert repo.evidence("run").code == 1
    receipt = repo.receipt("tests", "--", "one file")
    assert (receipt["result"], receipt["supersedes"]) == ("pass", [])
    assert repo.states() == {"tests": "fail"} and repo.push().refused
    assert "a narrower run" in repo.evidence("show").stdout


@pytest.mark.slow
def test_a_narrower_failure_refuses_nothing_and_is_not_superseded(repo):
    repo.policy(tests=["test", "-d"], same=["test", "-d", "../there"])
    repo.passes("tests")
    assert repo.evidence("run", "tests", "--", "../there").code == 1
    repo.write("../there/file", "")
    again = repo.receipt("tests", "--", "../there")
    assert (again["result"], again["supersedes"]) == ("pass", [])
    assert repo.states() == {"tests": "pass", "same": "missing"}


@pytest.mark.slow_variants
@pytest.mark.parametrize("isolate", [True, False])
def test_it_has_the_checks_folder_variables_setup_and_needs(plain, isolate):
    script = 'cat built; echo "$WORD" "$@"; ls prepared; cp one.xml r.xml'
    ignored = "built\nprepared\nr.xml\n"
    plain.commit(files={"web/t.sh": script, "web/one.xml": report(""), ".gitignore": ignored})
    plain.policy(
        build={"run": "echo made > web/built", "outputs": ["web/built"]},
        tests={"run": ["sh", "t.sh"], "dir": "web", "setup": "touch prepared", "needs": ["build"]}
        | {"isolate": isolate, "junit": "r.xml", "min_tests": 50, "inputs": ["."], "timeout": 60},
    )
    plain.commit(files={".evidence.toml": plain.git("show", ":.evidence.toml") + "\nenv.WORD='hi'"})
    run = plain.passes("--json", "tests", "--", "a.py")
    assert "made\nhi a.py\n" + "prepared\n" * isolate in run.stderr
    assert [check["name"] for check in run.json["checks"]] == ["build", "tests -- a.py"]
    receipt = run.json["receipts"][-1]
    assert (receipt["clean_copy"], receipt["timeout"]) == (isolate, 60)
    assert plain.states() == {"build": "pass", "tests": "missing"}
    asked = plain.evidence("replay", receipt["id"])
    assert asked.code == 2 and "args   a.py" in asked.stderr
    replayed = plain.evidence("replay", receipt["id"], "--yes", "--json").json["receipts"][-1]
    assert (replayed["check"], replayed["definition"]) == (receipt["check"], receipt["definition"])


@pytest.mark.slow
def test_a_secret_among_the_arguments_is_not_stored(plain):
    plain.policy(tests=["true"])
    secret = "s3cr3t-value-of-mine"
    receipt = plain.receipt("tests", "--", secret, env={"API_TOKEN": secret})
    assert receipt["check"].startswith("tests -- ") and secret not in json.dumps(receipt)


@pytest.mark.slow
def test_a_pipeline_is_refused_before_its_last_program_overwrites_the_file(plain):
    plain.policy(tests="echo ran | tee log")
    run = plain.evidence("run", "tests", "--", "app.txt")
    assert run.code == 2 and '"$@"' in run.stderr and plain.git("status", "-s") == ""
