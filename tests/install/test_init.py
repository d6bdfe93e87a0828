import json
import re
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
#: In each, the first file holds the answer, and only a workspace's member or a build leads to it.
BUILT_PROJECTS = {
    "cargo": {
        "member/src/lib.rs": "#[test]\nfn answer() { assert_eq!(42, 6 * 7) }\n",
        "member/Cargo.toml": PROJECTS["cargo"]["Cargo.toml"].replace('"a"', '"member"'),
        "Cargo.toml": PROJECTS["cargo"]["Cargo.toml"] + '[workspace]\nmembers = ["member"]\n',
        "src/lib.rs": "",
    },
    "npm": {
        "packages/lib/source.js": "module.exports = 42;\n",
        "packages/lib/package.json": '{"name": "lib", "scripts": {"build": "cp s*.js index.js"}}',
        "packages/app/a.js": "require('node:test')('answer', () =>"
        " require('assert').equal(require('lib'), 6 * 7));\n",
        "packages/app/package.json": '{"name": "app", "scripts": {"test": "node --test a.js"}}',
        "package.json": '{"workspaces": ["packages/*"]}',
        "package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
    },
    "ctest": {
        "answer.sh": "test 42 = $((6 * 7))\n",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(a NONE)\n"
        "configure_file(answer.sh built.sh COPYONLY)\n"
        "enable_testing()\nadd_test(answer sh built.sh)\n",
    },
}


def toolchain_env(repo, outside_env):
    """Toolchains live in the real home folder, but the copies must not."""
    return {"HOME": outside_env["HOME"], "XDG_CACHE_HOME": str(repo.path.parent / "cache")}


def checks_for(repo, files):
    repo.commit(files=files)
    assert repo.evidence("init").code == 0
    return tomllib.loads((repo.path / ".evidence.toml").read_text()).get("checks", {})


@pytest.mark.external
@pytest.mark.parametrize("runner", PROJECTS)
def test_the_policy_that_init_writes_passes_with_the_real_runner(plain, runner, outside_env):
    need_program(runner)
    assert list(checks_for(plain, PROJECTS[runner])) == ["tests"]
    receipt = plain.receipt(env=toolchain_env(plain, outside_env))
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


def test_a_manifest_may_start_with_a_byte_order_mark(plain):
    package = json.dumps({"scripts": {"test": "vitest run"}}).encode("utf-8-sig")
    assert "junit" in checks_for(plain, {"package.json": package})["tests"]


def test_in_place_leaves_out_the_copy(plain):
    plain.commit(files=PROJECTS["cargo"])
    assert plain.evidence("init", "--in-place").code == 0
    checks = tomllib.loads((plain.path / ".evidence.toml").read_text())["checks"]
    assert checks == {"tests": {"run": ["cargo", "test", "--workspace"]}}


def test_init_says_what_it_could_not_work_out(plain):
    plain.commit(files={**PROJECTS["make"], "Gemfile": ""})
    assert "warning: wrote no check for Gemfile" in plain.evidence("init").stderr
    assert "# - wrote no check for Gemfile" in (plain.path / ".evidence.toml").read_text()


@pytest.mark.slow
def test_a_suite_in_which_no_test_runs_is_refused(plain):
    skipped = "import pytest\n@pytest.mark.skip\ndef test_a(): pass\n"
    checks_for(plain, {"tests/test_a.py": skipped})
    plain.commit("Add the policy")
    push = plain.evidence("push", "origin", "main")
    assert push.code == 1 and "0 executed tests" in push.stderr


@pytest.mark.external
@pytest.mark.parametrize("program", BUILT_PROJECTS)
def test_the_first_push_is_admitted_and_a_broken_line_is_refused(plain, program, outside_env):
    need_program(program)
    files = BUILT_PROJECTS[program]
    checks_for(plain, files)
    plain.commit("Add the policy")
    env = toolchain_env(plain, outside_env)
    first = plain.evidence("push", "origin", "main", env=env)
    assert first.code == 0, first.stdout + first.stderr
    source = next(iter(files))
    plain.commit(files={source: files[source].replace("42", "41")})
    second = plain.evidence("push", "origin", "main", env=env)
    assert second.code == 1 and re.search(r"tests +fail", second.stderr)


@pytest.mark.external
def test_clippy_hides_no_read_from_the_tests(plain, outside_env):
    need_program("cargo-clippy")
    manifest = PROJECTS["cargo"]["Cargo.toml"]
    files = {
        "Cargo.toml": manifest + '[dependencies]\nm.path = "m"\n[lints.clippy]\n',
        "src/lib.rs": "#[test]\nfn answer() { assert_eq!(m::answer!(), 6 * 7) }\n",
        "m/Cargo.toml": manifest.replace('"a"', '"m"') + "[lib]\nproc-macro = true\n",
        "m/src/lib.rs": "use proc_macro::TokenStream as T;\n#[proc_macro]\npub fn answer(_: T) -> T"
        ' { include_str!("../../README.md").parse().unwrap() }\n',
        "README.md": "42\n",
        ".gitignore": "Cargo.lock\n",
    }
    assert checks_for(plain, files)["tests"]["inputs"][0] == ":(exclude,glob)*.md"
    env = toolchain_env(plain, outside_env)
    assert [plain.evidence("run", name, env=env).code for name in ("lint", "tests")] == [0, 0]
    plain.write("README.md", "41\n")
    assert plain.evidence("run", "tests", env=env).code == 1


@pytest.mark.external
def test_a_workspace_runs_again_only_the_packages_that_a_change_reaches(plain, outside_env):
    need_program("npm")
    files = {**BUILT_PROJECTS["npm"], "README.md": ""}
    files["packages/lib/package.json"] = '{"name": "lib", "main": "source.js"}'
    files |= {f"packages/other/{path}": text for path, text in PROJECTS["npm"].items()}
    assert checks_for(plain, files)["tests"]["each"] == ["packages/*", "!packages/lib"]
    plain.commit("Add the policy")
    env = toolchain_env(plain, outside_env)
    assert plain.evidence("run", env=env).code == 0
    plain.commit(files={"README.md": "More words.\n"})
    assert plain.push().admitted
    plain.commit(files={"packages/lib/source.js": "module.exports = 41;\n"})
    refusal = plain.push().stderr
    assert (
        re.search(r"tests:packages/app +stale", refusal) and "source.js, which changed" in refusal
    )
    assert not re.search(r"tests:packages/other +stale", refusal)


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
