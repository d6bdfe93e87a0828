"""The `inputs` that `init` writes."""

import pytest
from harness.first_policy import CI, Written, package, pyproject, workspace

PROSE = dict.fromkeys(("README.md", "docs/a.md", CI), "")
EXCLUDED = (":!.github", ":!docs", ":(exclude,glob)*.md", ":(exclude,glob)*.rst")
UV = {**pyproject('dependencies = ["pytest"]'), "uv.lock": ""}
CRATE = {"Cargo.toml": "[workspace]", "src/lib.rs": "#[test]"}
MAVEN = {"pom.xml": "", "src/test/java/ATest.java": ""}


@pytest.mark.parametrize(
    "files",
    [
        UV,
        pyproject('optional-dependencies.test = ["pytest"]'),
        package(test="jest", lint="eslint ."),
        workspace("pnpm-lock.yaml"),
        CRATE,
        MAVEN,
        {"CMakeLists.txt": "project(a)\nadd_test(a a)"},
        {"Makefile": "all:\ntest:\n", "a.c": ""},
    ],
)
def test_isolated_checks_leave_out_prose_and_ci_settings(files):
    policy = Written({**files, **PROSE})
    assert {check.inputs for check in policy.checks.values()} == {EXCLUDED}
    assert policy.tests.is_narrowed and "#   inputs " in policy.text
    assert "inputs" not in Written(files).text
    assert "inputs" not in Written({**files, **PROSE}, in_place=True).text


def test_a_check_in_the_worktree_has_no_inputs():
    assert "inputs" not in Written({**package(None, test="jest"), **PROSE}).text


def test_only_prose_and_ci_settings_at_the_top_are_left_out():
    prose = ["CHANGES.rst", "LICENSE", "LICENSE-MIT.txt", ".gitlab-ci.yml", ".readthedocs.yaml"]
    prose += ["examples/a.py", "CODE_OF_CONDUCT.md", ".circleci/config.yml"]
    others = ["history.py", "news/a.py", "doc", "src/README.md", "requirements.txt"]
    policy = Written({**dict.fromkeys(prose + others, ""), **UV})
    assert policy.tests.among_inputs(prose + others) == others
    assert policy.tests.among_inputs(["ADDED_LATER.md"]) == []
    assert max(map(len, policy.text.splitlines())) <= 100


def test_a_subproject_leaves_out_its_own_prose_and_that_of_the_root():
    files = {f"api/{path}": text for path, text in {**UV, "README.md": ""}.items()}
    paths = ["api/README.md", "README.md", "docs/a.md", "api/docs/a.md", "api/a.py", "shared/a.py"]
    assert Written({**files, **PROSE}).tests.among_inputs(paths) == paths[3:]


@pytest.mark.parametrize(
    ("files", "cache"),
    [
        ({"go.mod": "", "a_test.go": ""}, "Go's cache"),
        ({"build.gradle": "", "src/test/A.kt": ""}, "Gradle's cache"),
        ({**MAVEN, ".mvn/extensions.xml": "maven-build-cache-extension"}, "the build cache"),
        ({**workspace("bun.lock"), "turbo.json": {"tasks": {"test": {}}}}, "Turborepo's cache"),
        ({**workspace("bun.lock"), "nx.json": {}}, "Nx's cache"),
        (package(test="wireit"), "the cache of wireit"),
        (
            {**package(test="tsc -b"), "tsconfig.json": {"tsBuildInfoFile": "node_modules/a"}},
            "tsc's build info in node_modules",
        ),
        ({**CRATE, ".cargo/config.toml": 'build.target-dir = "../a"'}, "Cargo's build folder"),
        (
            {**CRATE, ".config/nextest.toml": 'profile.default.junit.path = "j.xml"'},
            "the build that two checks share",
        ),
        ({**UV, "uv.toml": 'cache-keys = [{file = "README.md"}]'}, "uv's cache"),
    ],
)
def test_a_cache_that_can_hide_a_read_means_no_inputs(files, cache):
    policy = Written({**files, **PROSE}, installed=["cargo-nextest"])
    assert not any(check.inputs for check in policy.checks.values())
    assert f"since {cache} can hide" in policy.text.replace("\n# ", " ")


def test_black_has_no_inputs_but_mypy_has_a_cache_of_its_own():
    settings = 'dependencies = ["pytest", "black", "mypy"]\n[tool.black]\n[tool.mypy]\nfiles = "a"'
    checks = Written({**pyproject(settings), "uv.lock": "", **PROSE}).checks
    assert [name for name, check in checks.items() if check.inputs] == ["tests", "types"]


def test_a_check_has_no_inputs_if_one_that_it_needs_has_none():
    files = {**package(build="wireit", test="jest"), **PROSE}
    files["package.json"]["main"] = "dist/a.js"
    assert Written(files).tests.needs == ("build",) and not Written(files).tests.inputs


def test_a_local_package_that_is_installed_as_a_copy_stays_among_the_inputs():
    lock = '[[package]]\nname = "b"\nsource = { directory = "docs/plugin" }\n'
    assert Written({**UV, **PROSE, "uv.lock": lock}).tests.inputs == (EXCLUDED[0], *EXCLUDED[2:])
