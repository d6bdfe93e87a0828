import json
import tomllib

import pytest
from harness import need_program

NODE_TEST = "require('node:test')('works', () => {});\n"
PROJECTS = {
    "pytest": {"tests/test_a.py": "def test_a(): pass\n"},
    "npm": {"package.json": '{"scripts": {"test": "node --test a.js"}}', "a.js": NODE_TEST},
    "cargo": {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "#[test]\nfn works() {}\n",
        ".gitignore": "Cargo.lock\n",
    },
    "make": {"Makefile": "TEST := x\nall test: \n\ttrue\n"},
}


def checks_for(repo, files):
    repo.commit(files=files)
    assert repo.evidence("init").code == 0
    return tomllib.loads((repo.path / ".evidence.toml").read_text()).get("checks", {})


@pytest.mark.external
@pytest.mark.parametrize("runner", PROJECTS)
def test_the_policy_that_init_writes_passes_with_the_real_runner(plain, runner, outside_env):
    need_program(runner)
    assert list(checks_for(plain, PROJECTS[runner])) == ["tests"]
    receipt = plain.receipt(env={"HOME": outside_env["HOME"]})
    assert receipt["result"] == "pass" and receipt["command"][0] == runner
    assert (receipt["tests"] or {}).get("tests") == (1 if runner in ("pytest", "npm") else None)
    plain.commit("With git add -A, which must not take the report")
    assert plain.push().admitted
    plain.commit(files={"app.txt": "two\n"})
    assert plain.push().refused


def test_each_runner_of_a_mixed_project_gets_a_check(plain):
    files = {**PROJECTS["pytest"], **PROJECTS["npm"], **PROJECTS["make"], "go.mod": "module a\n"}
    checks = checks_for(plain, files)
    assert list(checks) == ["pytest", "npm", "go"] and checks["go"]["run"][-1] == "./..."
    assert checks["pytest"]["junit"] != checks["npm"]["junit"]


@pytest.mark.parametrize(
    ("script", "dependencies", "has_report"),
    [
        ("vitest run", {}, True),
        ("jest", {"jest-junit": "*"}, True),
        ("jest", {}, False),
        ("vitest run && eslint .", {}, False),
    ],
)
def test_npm_gets_a_report_only_where_its_runner_can_write_one(
    plain, script, dependencies, has_report
):
    package = json.dumps({"scripts": {"test": script}, "devDependencies": dependencies})
    checks = checks_for(plain, {"package.json": package.encode("utf-8-sig")})
    assert ("junit" in checks["tests"]) == has_report


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "package", ['{"scripts": {"test": "echo \\"Error: no test specified\\""}}', "{", "[]", "{}"]
)
def test_with_no_runner_init_writes_an_example_and_still_gates(plain, package):
    assert checks_for(plain, {"package.json": package}) == {}
    plain.commit()
    assert plain.push().refused


def test_an_existing_policy_is_kept(plain):
    plain.policy(mine=["true"])
    assert list(checks_for(plain, PROJECTS["pytest"])) == ["mine"]
    assert plain.push().refused
