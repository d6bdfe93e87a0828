"""An earlier pass spares a run only while its tools and its outputs are still here."""

import os
import shutil
import sys

import pytest

BUILD = {"run": "rm -rf lib; mkdir lib; cp app.txt lib", "outputs": "lib"}


def skipped(repo, *args, **options):
    checks = repo.evidence("run", "--json", *args, **options).json["checks"]
    return {check["name"]: check["skipped"] for check in checks}


@pytest.mark.parametrize("names", [[], ["tests"]])
def test_tests_do_not_pass_on_another_trees_build(repo, names):
    repo.write(".gitignore", "lib\n")
    repo.policy(build=BUILD, tests="grep -q one lib/app.txt")
    repo.git("switch", "-qc", "bad")
    repo.commit(files={"app.txt": "broken\n"})
    assert repo.evidence("run").code == 1
    repo.git("switch", "-q", "main")
    repo.passes()
    repo.git("switch", "-q", "bad")
    run = repo.evidence("run", *names)
    assert run.code == 1 and "build runs again" in run.stderr
    assert repo.states() == {"build": "pass", "tests": "fail"} and repo.push().refused


@pytest.mark.parametrize("names", [[], ["build"]])
def test_tests_that_passed_before_the_build_run_again_after_it(repo, names):
    repo.write(".gitignore", "lib\n")
    repo.policy(build=BUILD, tests="grep -q one lib/app.txt")
    repo.passes()
    repo.commit(files={"app.txt": "broken\n"})
    repo.passes("tests")
    run = repo.evidence("run", *names)
    assert run.code == 1 and "before build renewed its outputs" in run.stderr
    assert repo.push().refused


def test_a_build_that_changes_no_output_leaves_an_earlier_pass_alone(plain):
    plain.policy(build=BUILD, tests="true")
    plain.passes()
    plain.commit(files={"README": "no part of the build"})
    plain.passes("tests")
    assert skipped(plain) == {"build": False, "tests": True}


def test_outputs_matter_only_if_something_runs(plain):
    plain.policy(build=BUILD, tests="test -e lib/app.txt")
    plain.passes("build")
    assert skipped(plain) == {"build": True, "tests": False}
    shutil.rmtree(plain.path / "lib")
    assert skipped(plain) == {"build": True, "tests": True}


def test_outputs_of_a_build_that_has_not_run_on_this_tree_get_a_warning(plain):
    plain.policy(build=BUILD, tests="true")
    plain.write("lib/app.txt", "old")
    assert "build has not passed on this tree" in plain.passes("tests").stderr


@pytest.mark.parametrize("where", [[], ["--commit", "HEAD"]])
def test_another_version_of_a_python_package(plain, tmp_path, where):
    plain.must(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "lib-1.0.dist-info").mkdir()
    plain.policy(tests=f"{tmp_path}/venv/bin/python -c ''")
    assert [skipped(plain, *where)["tests"] for _ in range(2)] == [False, True]
    (packages / "lib-1.0.dist-info").rename(packages / "lib-2.0.dist-info")
    assert [skipped(plain, *where)["tests"] for _ in range(2)] == [False, True]


def test_another_version_of_a_node_package(plain):
    plain.write(".gitignore", "node_modules\n")
    plain.policy(tests="true")
    for version in ("1.0.0", "2.0.0"):
        plain.write("node_modules/@a/b/package.json", f'{{"version": "{version}"}}')
        assert [skipped(plain)["tests"] for _ in range(2)] == [False, True]


def test_packages_that_the_check_installs_do_not_prevent_a_skip(plain):
    plain.write(".gitignore", "node_modules\n")
    plain.policy(tests="mkdir -p node_modules/a; echo {} > node_modules/a/package.json")
    assert [skipped(plain)["tests"] for _ in range(2)] == [False, True]


def test_another_executable(plain, tmp_path):
    plain.policy(tests="true && linter")
    for folder, script in [("a", ":"), ("b", ":"), ("b", ": upgraded")]:
        plain.write(tmp_path / folder / "linter", f"#!/bin/sh\n{script}", executable=True)
        env = {"PATH": f"{tmp_path / folder}:{os.environ['PATH']}"}
        assert [skipped(plain, env=env)["tests"] for _ in range(2)] == [False, True]


def test_a_failure_and_a_pass_in_different_environments_rank_no_test_as_flaky(plain, tmp_path):
    plain.must(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    plain.write(packages / "needed.py", "")
    (packages / "needed-1.dist-info").mkdir()
    plain.policy(tests="python3 -B -c 'import needed' 2>&- && test ! -e $SWITCH")
    assert plain.evidence("run").code == 1
    activated = {"PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}"}
    plain.passes(env=activated)
    shown = plain.evidence("show").stdout
    assert f"then {tmp_path}/venv/bin/python3" in shown and "installed Python packages" in shown
    assert plain.evidence("log", "--flaky", "--json").json["flaky"] == []
    (tmp_path / "switch").touch()
    plain.evidence("run", "--force", env=activated)
    (ranked,) = plain.evidence("log", "--flaky", "--json").json["flaky"]
    assert (ranked["failures"], ranked["passes"]) == (1, 1)
