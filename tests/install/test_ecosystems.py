"""The rules of `init`, on listings of files."""

import pytest
from harness.first_policy import CI, VITEST_REPORT, Written, package, pyproject, workspace

# Python


@pytest.mark.parametrize(
    ("declaration", "options"),
    [
        (
            '[project.optional-dependencies]\ndev = ["pytest"]\ntest = ["PyTest>=8"]',
            " --extra test",
        ),
        ('[dependency-groups]\ndev = ["pytest"]', ""),
        ('[dependency-groups]\nqa = ["pytest-cov", {include-group = "x"}]', " --group qa"),
        ('[dependency-groups]\nqa = ["pytest"]\n[tool.uv]\ndefault-groups = ["qa"]', ""),
        ('[tool.uv]\ndev-dependencies = ["pytest"]\nworkspace = {}', " --all-packages"),
    ],
)
def test_uv_installs_the_list_that_has_pytest(declaration, options):
    policy = Written({**pyproject(declaration), "uv.lock": ""})
    assert policy.setup == f"uv sync --locked{options}"
    assert policy.runs == {"tests": f"uv run --locked{options} pytest -q --junitxml=junit.xml"}
    assert policy.tests.isolate and policy.tests.keep == (".venv",) and policy.tests.junit


def test_uv_supplies_a_pytest_that_no_list_has():
    assert "--with=pytest pytest" in Written({**pyproject(""), "uv.lock": ""}).runs["tests"]


def test_uv_installs_again_a_project_whose_build_writes_into_the_tree():
    files = {**pyproject('[build-system]\nbuild-backend = "maturin"'), "uv.lock": ""}
    assert Written(files).setup.endswith("--reinstall-package=a")


def test_so_it_does_a_local_package_whose_build_does():
    sources = {"copied": "directory", "linked": "editable", "compiled": "editable"}
    lock = "".join(
        f'[[package]]\nname = "{name}"\nversion = "1"\nsource = {{ {kind} = "libs/{name}" }}\n'
        for name, kind in sources.items()
    )
    files = {**pyproject(""), "uv.lock": lock, "libs/compiled/pyproject.toml": "[tool.maturin]"}
    assert Written(files).setup.split()[3:] == ["--reinstall-package=compiled"]


def test_poetry_installs_an_optional_group_and_never_into_the_active_environment():
    groups = '[tool.poetry.group.test]\noptional = true\ndependencies.pytest = "*"'
    files = {**pyproject(groups), "poetry.lock": ""}
    assert Written(files).setup == "env -u VIRTUAL_ENV -u CONDA_PREFIX poetry install --with=test"
    assert Written(files, in_place=True).runs["tests"].startswith("poetry run pytest")


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        (pyproject('optional-dependencies.test = ["pytest"]'), "-e '.[test]'"),
        (pyproject('[dependency-groups]\ntest = ["pytest"]'), "-e . --group test"),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\nt =\n pytest"}, "-e '.[t]'"),
        (
            {"requirements.txt": "flask", "requirements-dev.txt": "pytest==8"},
            "-r requirements-dev.txt -r requirements.txt",
        ),
    ],
)
def test_pip_installs_into_the_copy_unless_the_checks_run_in_place(files, installed):
    assert Written(files).setup.endswith(f".venv/bin/python -m pip install -q {installed}")
    assert Written(files, in_place=True).runs == {"tests": "pytest -q --junitxml=junit.xml"}


def test_python_with_unknown_dependencies_runs_in_the_worktree_and_says_so():
    policy = Written(pyproject(""))
    assert not policy.tests.isolate and "run in the worktree" in policy.questions
    assert "# - found no list of dependencies" in policy.text


def test_python_linters_change_no_file_and_share_one_environment():
    settings = '[dependency-groups]\ndev = ["pytest"]\nlint = ["ruff", "mypy"]\n[tool.ruff]'
    ci = "run: ruff format src\nrun: mypy --config-file pyproject.toml src\nrun: black .\n# flake8"
    policy = Written({**pyproject(settings), "uv.lock": "", "src/a.py": "", CI: ci})
    assert [run.removeprefix("uv run --locked --group lint ") for run in policy.runs.values()] == [
        "pytest -q --junitxml=junit.xml",
        "ruff check --no-fix .",
        "ruff format --check src",
        "mypy src",
    ]
    assert policy.questions == "left out black, which is not among the dependencies"


def test_mypy_is_left_out_if_nothing_says_what_it_checks():
    files = {**pyproject('dependencies = ["pytest", "mypy"]\n[tool.mypy]'), "uv.lock": ""}
    assert "name no files" in Written(files).questions
    files["pyproject.toml"] += 'files = ["a"]'
    assert Written(files).runs["types"] == "uv run --locked mypy"
    assert Written(files).checks["types"].keep == (".venv", ".mypy_cache")


def test_django_without_pytest_uses_its_own_runner():
    policy = Written({"manage.py": "", "requirements.txt": "Django==5"})
    assert policy.runs == {"tests": ". .venv/bin/activate && python manage.py test"}


@pytest.mark.parametrize(
    ("files", "program"),
    [
        ({"pom.xml": "", "src/test/java/ATest.java": ""}, "mvn"),
        ({"Makefile": "test:\n\t./t.sh\n"}, "make"),
        ({}, "pytest"),
    ],
)
def test_a_stray_python_test_counts_only_if_there_are_no_others(files, program):
    policy = Written({"tools/load_test.py": "def test_load(): pass", **files})
    assert list(policy.checks) == ["tests"] and policy.tests.program == program
    assert ("left out tools/load_test.py" in policy.questions) == (program != "pytest")


# JavaScript


@pytest.mark.parametrize(
    ("files", "setup", "run"),
    [
        ({"package-lock.json": ""}, "npm install --no-save --no-audit --no-fund", "npm test --"),
        (
            {"pnpm-lock.yaml": ""},
            "pnpm install --frozen-lockfile --config.optimistic-repeat-install=false",
            "pnpm test",
        ),
        ({"yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
        ({"yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable", "yarn test"),
        ({"bun.lock": ""}, "bun install --frozen-lockfile", "bun run test"),
    ],
)
def test_the_lock_file_names_the_package_manager(files, setup, run):
    policy = Written({**package(None, test="vitest"), **files})
    assert (policy.setup, policy.runs) == (setup, {"tests": f"{run} {VITEST_REPORT}"})
    assert policy.tests.isolate and "node_modules" in policy.tests.keep


def test_the_declared_package_manager_outranks_a_leftover_lock_file():
    files = {**package(test="jest"), "pnpm-lock.yaml": ""}
    files["package.json"]["packageManager"] = "npm@10.0.0"
    assert Written(files).runs == {"tests": "npm test"}


def test_packages_without_a_lock_file_run_in_the_worktree():
    policy = Written(package(None, test="jest"))
    assert not policy.tests.isolate and "no lock file" in policy.questions


@pytest.mark.parametrize(
    ("scripts", "has_report"),
    [
        ({"test": "tsc && NODE_ENV=test vitest run"}, True),
        ({"test": "npm run unit", "unit": "vitest"}, True),
        ({"test": "node --test"}, True),
        ({"test": "vitest --watch", "test:ci": "vitest run"}, True),
        ({"test": "jest"}, False),
        ({"test": "vitest run && eslint ."}, False),
        ({"test": "cd web && vitest"}, False),
        ({"test": "npm run unit", "unit": "vitest", "pretest": "./prepare"}, False),
    ],
)
def test_a_script_gets_a_report_only_where_its_runner_can_write_one(scripts, has_report):
    assert bool(Written(package(**scripts)).tests.junit) == has_report


@pytest.mark.parametrize(("main", "needs"), [("dist/a.js", ("build",)), ("./src/a.js", ())])
def test_the_tests_need_the_build_if_the_package_points_to_built_files(main, needs):
    files = {**package(build="tsc", test="jest"), "src/a.js": ""}
    files["package.json"]["exports"] = {".": {"import": main}}
    policy = Written(files)
    assert list(policy.checks) == ["build", "tests"] and policy.tests.needs == needs


def test_what_the_test_script_runs_gets_no_check_of_its_own():
    files = package(pretest="npm run build", test="run-s lint unit", build="tsc", lint="eslint .")
    assert list(Written(files).checks) == ["tests"]


def test_pnpm_may_name_the_scripts_that_it_runs_by_a_pattern():
    scripts = {"test": 'pnpm run "/^test:.*/"', "test:types": "tsc --noEmit", "lint": "eslint ."}
    assert list(Written(package("pnpm-lock.yaml", **scripts)).checks) == ["tests", "lint"]


@pytest.mark.parametrize("listed", ["\n  - 'my app'", "\n  - my app # one", ' [x, "my app"]'])
def test_a_member_of_a_pnpm_workspace_may_have_a_space_in_its_name(listed):
    files = {**package("pnpm-lock.yaml"), "my app/package.json": {"scripts": {"test": "jest"}}}
    policy = Written({**files, "pnpm-workspace.yaml": f"packages:{listed}\n"})
    assert policy.tests.each == ("my app",)


@pytest.mark.parametrize(
    ("lock", "build", "tests"),
    [
        ("pnpm-lock.yaml", "pnpm --recursive run build", "pnpm --recursive run test --reporter"),
        ("bun.lock", "bun run '--filter=*' build", "bun run '--filter=*' test --reporter"),
        (
            "package-lock.json",
            "npm run build --workspace=packages/lib --workspace=packages/app",
            "npm run test --workspaces --if-present -- --reporter",
        ),
        (
            "yarn.lock",
            "yarn --cwd packages/lib run build && yarn --cwd packages/app run build",
            "yarn --cwd packages/app run test --reporter",
        ),
    ],
)
def test_a_workspace_builds_its_packages_in_order_before_it_tests_them(lock, build, tests):
    policy = Written(workspace(lock))
    assert policy.runs["build"] == build and policy.runs["tests"].startswith(tests)
    assert policy.tests.needs == ("build",) and policy.tests.keep == ("**/node_modules",)
    assert policy.tests.junit == ("packages/*/junit-npm.xml",)


def test_pnpm_lists_its_workspace_in_a_file_of_its_own():
    files = workspace("pnpm-lock.yaml") | {"package.json": {}}
    files["pnpm-workspace.yaml"] = "packages:\n  - 'packages/**' # all\n  - '!**/app'\nx:\n  - y"
    policy = Written(files)
    assert policy.runs["pnpm-build"] == "pnpm --recursive run build"
    assert policy.tests.dir == "packages/app"  # no member, so a project of its own


@pytest.mark.parametrize(
    ("settings", "command", "cache"),
    [
        (
            {"turbo.json": '{"tasks": {"build": {}, "test": {}, "lint": {}}} // c'},
            "turbo run",
            ".turbo",
        ),
        ({"turbo.json": {"pipeline": {"build": {}, "test": {}}}}, "turbo run", ".turbo"),
        ({"nx.json": {"targetDefaults": {"lint": {}}}}, "nx run-many -t", ".nx/cache"),
    ],
)
def test_a_task_runner_is_called_for_the_tasks_that_exist_and_keeps_its_cache(
    settings, command, cache
):
    policy = Written({**workspace("pnpm-lock.yaml"), **settings})
    assert policy.runs == {
        "build": f"pnpm exec {command} build",
        "tests": f"pnpm exec {command} test",
    }
    assert cache in policy.tests.keep and not policy.tests.junit


@pytest.mark.parametrize(("needed", "is_forced"), [([], True), (["build"], False)])
@pytest.mark.parametrize("root_scripts", [{}, {"test": "turbo run test"}])
def test_turbo_runs_anew_a_task_whose_cache_ignores_other_packages(needed, is_forced, root_scripts):
    tasks = {"build": {"dependsOn": ["^build"]}, "test": {"dependsOn": needed}}
    policy = Written({**workspace("bun.lock", root_scripts), "turbo.json": {"tasks": tasks}})
    assert ("TURBO_FORCE" in policy.tests.env) == is_forced and not policy.checks["build"].env


def test_nx_has_the_targets_that_its_plugins_infer():
    plugins = [
        "x",
        {"options": {"testTargetName": "test", "typecheck": {"targetName": "typecheck"}}},
    ]
    files = {**package(), "nx.json": {"plugins": plugins}}
    assert list(Written(files).checks) == ["types"]
    assert list(Written({**files, "a/a.spec.ts": ""}).checks) == ["tests", "types"]


def test_a_script_that_tests_only_what_changed_is_not_used():
    files = {**workspace("pnpm-lock.yaml", {"test": "nx affected -t test"}), "nx.json": {}}
    assert Written(files).runs["tests"] == "pnpm exec nx run-many -t test"
    assert "only what has changed" in Written(package(test="jest --onlyChanged")).questions


@pytest.mark.parametrize(
    ("scripts", "run"),
    [
        ({"format": "prettier -w .", "format:check": "prettier -c ."}, "pnpm run format:check"),
        ({"format": "prettier --write 'src/**'"}, "pnpm exec prettier --check 'src/**'"),
        ({"lint": "biome lint --write --unsafe"}, "pnpm exec biome lint"),
        ({"lint": "eslint . --fix"}, "pnpm exec eslint ."),
        ({"lint": "pnpm run es", "es": "eslint . --fix"}, None),
        ({"format": "./scripts/format.sh"}, None),
    ],
)
def test_a_script_that_rewrites_files_goes_in_its_checking_form_or_not_at_all(scripts, run):
    policy = Written(package("pnpm-lock.yaml", **scripts))
    assert list(policy.runs.values()) == ([run] if run else [])
    assert ("left out the script" in policy.questions) == (run is None)


def test_bun_needs_no_test_script():
    assert Written({**package("bun.lock"), "a.test.ts": ""}).tests.run[:2] == ("bun", "test")


# Compiled languages

CRATE = {"Cargo.toml": "[workspace]", "Cargo.lock": "", "a/src/lib.rs": "#[test]"}


def test_cargo_tests_the_whole_workspace_with_the_linters_of_its_ci():
    ci = "run: cargo clippy --all-targets -- -D warnings\nrun: cargo fmt"
    policy = Written({**CRATE, "a/Cargo.toml": "", CI: ci})
    assert policy.runs == {
        "tests": "cargo test --workspace --locked",
        "lint": "cargo clippy --workspace --locked --all-targets --target-dir=target/clippy"
        " -- -D warnings",
        "format": "cargo fmt --all --check",
    }
    assert policy.tests.keep == ("target",) and policy.questions == ""


def test_nextest_gives_a_report_and_leaves_the_doctests_to_cargo():
    files = {**CRATE, ".config/nextest.toml": '[profile.default.junit]\npath = "j.xml"'}
    policy = Written(files, installed=["cargo-nextest"])
    assert policy.tests.junit == ("target/nextest/default/j.xml",) and "doctests" in policy.checks


@pytest.mark.parametrize("manifest", ["Cargo.toml", "go.mod"])
def test_a_runner_that_would_pass_without_tests_is_pointed_out(manifest):
    assert "passes without any" in Written({manifest: ""}, installed=["gotestsum"]).questions


def test_each_go_module_gets_a_check():
    folders = ("", "sdk/", "examples/a/")
    files = {folder + name: "" for folder in folders for name in ("go.mod", "a_test.go")}
    policy = Written(files, installed=["gotestsum"])
    assert {name: check.dir for name, check in policy.checks.items()} == {"go": ".", "sdk": "sdk"}
    assert all(check.junit and check.isolate for check in policy.checks.values())


def test_go_gets_the_linters_that_the_project_uses():
    policy = Written({"go.mod": "", "a_test.go": "", ".golangci.yml": "", CI: "go vet\ngofmt -w"})
    assert list(policy.checks) == ["tests", "vet", "format"] and "golangci" in policy.questions


def test_maven_runs_integration_tests_and_checks_the_format():
    pom = "<a>maven-failsafe-plugin</a><a>spotless-maven-plugin</a>"
    files = {"pom.xml": pom, "mvnw": "", "a/pom.xml": "", "a/src/test/java/AIT.java": ""}
    assert Written(files).runs == {
        "tests": "./mvnw --batch-mode verify",
        "format": "./mvnw --batch-mode spotless:check",
    }
    assert Written(files, missing=["./mvnw"]).tests.run[:2] == ("sh", "mvnw")


def test_gradle_writes_its_reports_anew_and_keeps_its_build_folders():
    script = 'plugins { id("com.diffplug.spotless") }'
    policy = Written({"settings.gradle": "", "a/build.gradle": script, "a/src/test/A.kt": ""})
    assert policy.runs == {"tests": "gradle cleanTest test", "lint": "gradle spotlessCheck"}
    assert policy.tests.keep == (".gradle", "build", "a/build") and policy.tests.junit


def test_cmake_turns_on_the_ordinary_tests_and_builds_before_ctest():
    top = 'project(a)\noption(A_BUILD_TESTS "" OFF)\noption(A_FUZZ_TESTS "" OFF)'
    policy = Written(
        {"CMakeLists.txt": top, "t/CMakeLists.txt": "add_test(a a)", "Makefile": "test:"}
    )
    assert "-B build-evidence -DA_BUILD_TESTS=ON && " in policy.runs["build"]
    assert policy.tests.program == "ctest" and policy.tests.needs == ("build",)
    assert policy.tests.junit == ("build-evidence/junit.xml",)


def test_make_builds_a_c_project_in_a_copy_and_leaves_out_a_linter_that_is_missing():
    rules = "all: a\ntest:\n\t./a\nlint:\n\tclang-tidy a.c\n"
    policy = Written({"Makefile": rules, "test/a.c": ""})
    assert policy.runs == {"build": "make all", "tests": "make -B test"} and policy.tests.isolate
    assert "clang-tidy is not installed" in policy.questions


# Whole repositories


def test_subprojects_are_named_for_their_folders():
    files = {f"web app/{path}": it for path, it in workspace("pnpm-lock.yaml").items()}
    files |= {"api/CMakeLists.txt": "project(a)\nadd_test(a a)", "docs/Cargo.toml": ""}
    checks = Written(files).checks
    assert {name: (check.dir, check.needs) for name, check in checks.items()} == {
        "web-app-build": ("web app", ()),
        "web-app": ("web app", ("web-app-build",)),
        "api-build": ("api", ()),
        "api": ("api", ("api-build",)),
    }


@pytest.mark.parametrize(("lock", "names"), [("yarn.lock", ["npm", "web"]), (None, ["tests"])])
def test_a_package_below_another_is_a_project_if_it_has_its_own_lock_file(lock, names):
    inner = {f"web/{path}": it for path, it in package(lock, test="jest").items()}
    assert list(Written({**package(test="jest"), **inner}).checks) == names


def test_in_place_leaves_out_all_that_is_for_a_copy():
    policy = Written(workspace("pnpm-lock.yaml"), in_place=True)
    assert policy.tests.needs == ("build",)
    assert [key for key in ("setup", "keep", "isolate") if key in policy.text] == []


def test_a_manifest_that_cannot_be_parsed_is_named():
    policy = Written({**pyproject("="), "web/package.json": '{"scripts": {"test": "jest",}}'})
    assert "pyproject.toml, web/package.json: invalid syntax" in policy.questions


def test_missing_programs_and_unknown_build_tools_are_named():
    policy = Written({**package("bun.lock", test="x"), "Gemfile": ""}, missing=["bun"])
    assert "Gemfile" in policy.questions and "bun is not installed" in policy.questions


@pytest.mark.parametrize(
    "text",
    [
        *("", "{", "[]", "null", "\0", "[" * 5000),
        '{"scripts": {"test": 1, "lint": "eslint --fix \'"}, "workspaces": {"packages": [1, "["]}}',
        '{"scripts": {"format": "prettier -w \\ud800\\u007f\\u0000"}, "plugins": 1, "tasks": []}',
        'project = 1\ndependency-groups = [1]\n[tool]\npoetry.group.a = 1\nuv = "pytest"',
        '[profile.default.junit]\npath = "../../../../x"',
        '[dependency-groups]\n"a\\n\\u0000" = ["pytest"]',
    ],
)
def test_a_damaged_manifest_still_gives_a_valid_policy(text):
    names = ("package.json", "pyproject.toml", "setup.cfg", "Cargo.toml", ".config/nextest.toml")
    others = ("nx.json", "pnpm-workspace.yaml", "uv.lock", "CMakeLists.txt", "pom.xml")
    assert Written(dict.fromkeys(names + others, text), installed=["cargo-nextest"]).text
