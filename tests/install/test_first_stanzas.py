"""The stanza that `init` writes for a workspace whose packages are tested from source."""

import json

import pytest
from harness.first_policy import PYTHON_TEST, VITEST_REPORT, Written, pyproject

VITEST = {"scripts": {"test": "vitest run"}}
BUILDS = {"scripts": {"build": "tsc"}}


def workspace(lock="pnpm-lock.yaml", globs=("packages/*",), root=(), lib=(), app=()):
    """`app` imports `lib`, and both have tests. `root`, `lib` and `app` add to the manifests."""
    return {
        "package.json": {"workspaces": globs, **dict(root)},
        "packages/app/package.json": {**VITEST, "dependencies": {"lib": "*"}, **dict(app)},
        "packages/app/a.test.js": "",
        "packages/lib/package.json": {"name": "lib", **VITEST, **dict(lib)},
        "packages/lib/test/a.js": "",
        "packages/lib/src/a.js": "",
        lock: "",
    }


@pytest.mark.parametrize(
    ("lock", "setup", "run"),
    [
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
        ("package-lock.json", 'cd "$(npm prefix)" && npm install', "npm test --"),
        ("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
        ("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    ],
)
def test_each_package_is_tested_in_its_folder_with_the_workspace_installed(lock, setup, run):
    policy = Written({**workspace(lock), "README.md": ""})
    assert policy.runs == {"tests": f"{run} {VITEST_REPORT}"} and policy.setup.startswith(setup)
    assert policy.tests.each == ("packages/*",) and not policy.tests.inputs
    assert policy.tests.keep == (":/**/node_modules",) and policy.tests.isolate
    assert policy.tests.junit == ("junit-npm.xml",) and "#   each " in policy.text
    assert not policy.questions
    assert not Written(workspace(lock), in_place=True).tests.each


@pytest.mark.parametrize(
    ("lib", "is_source"),
    [
        ({"main": "src/a", "types": "dist/a.d.ts"}, True),
        ({"exports": {".": {"types": "./dist/a.d.ts", "import": "./src/a.js"}}}, True),
        ({"exports": {"./*": "./src/*.js"}}, True),
        ({"exports": {"./*": "./dist/*.js"}}, False),
        ({"main": "src/a.js", "bin": {"a": "dist/a.js"}}, False),
        ({}, False),
    ],
)
def test_a_package_with_a_build_must_point_to_tracked_files(lib, is_source):
    tests = Written(workspace(lib={**BUILDS, **lib})).tests
    assert (bool(tests.each), tests.needs) == (is_source, () if is_source else ("build",))


@pytest.mark.parametrize(
    "files",
    [
        workspace(lib={"main": "dist/a.js"}),
        {**workspace(lib=BUILDS, app={"dependencies": {}}), "packages/app/a.js": "import 'lib/a'"},
        workspace(app={"main": "dist/a.js"}, root=BUILDS, lib={"main": "src/a.js"}),
        workspace(lib={"scripts": {"prepare": "make"}}),
        workspace(app={"dependencies": {"lib": "file:../lib"}}),
        workspace(app={"dependenciesMeta": {"lib": {"injected": True}}}),
        workspace(app={"scripts": {"test": "wireit"}}),
        workspace(root={"scripts": {"pretest": "./prepare", "test": "pnpm -r test"}}),
        {**workspace(), "pnpm-workspace.yaml": "injectWorkspacePackages: true"},
        {**workspace(), "nx.json": {}},
        workspace("no-lock-file"),
    ],
)
def test_one_check_tests_a_workspace_whose_packages_need_more_than_their_source(files):
    assert not Written(files).tests.each


@pytest.mark.parametrize(
    ("script", "each"),
    [
        ("pnpm -r run --if-present test", ("packages/*",)),
        ("pnpm run --recursive --workspace-concurrency=1 test", ("packages/*",)),
        ("npm test --workspaces --if-present", ("packages/*",)),
        ("yarn workspaces foreach -Apt run test", ("packages/*",)),
        ("bun run --filter '*' test", ("packages/*",)),
        ('pnpm -r --filter="./packages/l*" test', ("packages/l*",)),
        ("pnpm -r --filter=lib test", ()),
        ("pnpm -r test --coverage", ()),
        ("pnpm -r test && node e2e.js", ()),
        ("npm test --workspaces --include-workspace-root", ()),
        ("vitest run", ()),
    ],
)
def test_a_script_of_the_root_is_replaced_only_if_it_just_runs_those_of_the_packages(script, each):
    assert Written(workspace(root={"scripts": {"test": script}})).tests.each == each


@pytest.mark.parametrize(("needed", "is_stanza"), [("^test", True), ("^generate", False)])
def test_turborepo_stays_if_it_runs_another_script_before_the_tests(needed, is_stanza):
    files = workspace(
        root={"scripts": {"test": "turbo run test"}}, lib={"scripts": {"generate": "x"}}
    )
    tests = Written({**files, "turbo.json": {"tasks": {"test": {"dependsOn": [needed]}}}}).tests
    assert bool(tests.each) == is_stanza and (".turbo" in tests.keep) != is_stanza


@pytest.mark.parametrize(
    ("globs", "files", "each"),
    [
        (["./packages/*/", "apps/*", "site"], {}, "packages/* apps/*"),
        (["packages/app", "packages/*"], {}, "packages/*"),
        (["packages/**"], {}, "packages/*"),
        (["packages/*"], {"packages/[x]/a": ""}, "packages/* !packages/[[]x]"),
        (["packages/*"], {"packages/x/package.json": {}}, "packages/* !packages/x"),
        (["packages/*", "!packages/app"], {}, "packages/* !packages/app"),
        (
            ["packages/*", "packages/x/*"],
            {"packages/x/y/package.json": VITEST},
            "packages/app packages/lib packages/x/*",
        ),
    ],
)
def test_the_stanza_has_the_globs_of_the_workspace_without_untested_folders(globs, files, each):
    policy = Written({**workspace(globs=globs), **files})
    assert set(policy.tests.each) == set(each.split())
    assert ("take it off the list" in policy.text.replace("\n# ", " ")) == ("!" in each)


@pytest.mark.parametrize("script", ["vitest run --passWithNoTests", "mocha"])
def test_no_report_is_required_unless_every_package_can_fill_one(script):
    files = {**workspace(), "packages/x/package.json": {"scripts": {"test": script}}}
    assert Written(files).runs == {"tests": "pnpm test"} and not Written(files).tests.junit


def test_the_stanza_of_a_subproject_names_its_folders_from_the_root():
    files = {f"web/{path}": it for path, it in {**workspace(), "packages/x/a": ""}.items()}
    tests = Written(files).tests
    assert (tests.each, tests.dir) == (("!web/packages/x", "web/packages/*"), ".")
    assert tests.keep == (":/web/**/node_modules",)


def uv_workspace(settings=""):
    root = pyproject(
        f'dependencies = ["pytest"]\n[tool.uv.workspace]\nmembers = ["p/*"]\n{settings}'
    )
    return {
        "pyproject.toml": root["pyproject.toml"],
        "uv.lock": 'source = { editable = "p/a" }\nsource = { editable = "p/b" }\n',
        "p/a/pyproject.toml": "",
        "p/a/tests/test_a.py": "def test_a(): pass",
        "p/b/pyproject.toml": "",
    }


def test_each_member_of_a_uv_workspace_is_tested_in_one_environment():
    policy = Written(uv_workspace())
    assert policy.tests.each == ("!p/b", "p/*") and policy.tests.keep == (":/.venv",)
    assert policy.setup == "uv sync --locked --all-packages"


@pytest.mark.parametrize(
    "files",
    [
        uv_workspace("[tool.pytest.ini_options]"),
        {**uv_workspace(), **PYTHON_TEST},
        {**uv_workspace(), "p/b/setup.py": ""},
    ],
)
def test_one_check_tests_a_uv_workspace_with_tests_at_its_root_or_a_member_to_build(files):
    assert not Written(files).tests.each


def test_init_names_the_folders_of_a_stanza_and_ignores_their_reports(plain):
    plain.commit(files={path: json.dumps(it) for path, it in workspace().items()})
    for _ in ("wrote", "kept"):
        assert "\n  tests, in each of packages/*: pnpm test --" in plain.evidence("init").stdout
    plain.write("packages/new/junit-npm.xml", "")
    assert plain.git("status", "--porcelain").strip() == "?? .evidence.toml"
