"""A run that takes the project's code from another checkout, where it differs, is no pass."""

import os
import sys

import pytest
from harness import Repo, need_program

GOOD, BROKEN = "value = 1\n", "value = 2\n"
IMPORT = "python -B -c 'import mine; exit(mine.value != 1)'"


@pytest.fixture
def packages(repo, tmp_path, monkeypatch):
    """The site-packages of an activated environment."""
    repo.must(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    return next(tmp_path.glob("venv/lib/*/site-packages"))


def second_checkout(repo, kind="worktree"):
    if kind == "clone":
        repo.push_ungated()
        return repo.teammate("second")
    path = repo.path / ".claude/worktrees/a" if kind == "nested" else repo.path.parent / "second"
    repo.git("worktree", "add", "-q", "-b", "topic", path)
    return Repo(path, repo.remote)


def install(repo, packages, check=IMPORT, folder="src"):
    repo.write(f"{folder}/mine/__init__.py", GOOD)
    repo.policy(tests=check)
    repo.write(packages / "mine.pth", f"{repo.path / folder}\n")


@pytest.mark.slow_variants
@pytest.mark.parametrize("kind", ["worktree", "nested", "clone"])
def test_an_editable_install_of_another_checkout(repo, packages, kind):
    install(repo, packages)
    second = second_checkout(repo, kind)
    second.commit(files={"README": "the package is the same"})
    second.passes()
    second.commit(files={"src/mine/__init__.py": BROKEN})
    run = second.evidence("run")
    assert run.code == 2 and f"takes src/mine from the checkout at {repo.path}" in run.stderr
    assert second.push().refused
    assert second.call("sh", "-c", run.hint()).code == 1 and second.states() == {"tests": "fail"}


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "check",
    [
        ["sh", "-c", f". ../venv/bin/activate && {IMPORT}"],
        f"PATH=../venv/bin:$PATH {IMPORT}",
        f'. "$PWD/../venv/bin/activate" && {IMPORT}',
    ],
)
def test_an_environment_that_the_command_activates(repo, check):
    repo.must(sys.executable, "-m", "venv", "--without-pip", repo.path.parent / "venv")
    install(repo, next(repo.path.parent.glob("venv/lib/*/site-packages")), check)
    second = second_checkout(repo)
    second.commit(files={"src/mine/__init__.py": BROKEN})
    assert "takes src/mine from" in second.receipt()["reason"]


def test_a_module_on_pythonpath_does_not_replace_one_that_git_evidence_needs(repo):
    repo.write("src/click.py", "raise SystemExit(3)")
    repo.policy(tests=[sys.executable, "-B", "-c", "import click"])
    assert repo.receipt(env={"PYTHONPATH": f"{repo.path}/src"})["exit_code"] == 3


def test_a_clean_copy_and_its_hint(repo, packages):
    install(repo, packages)
    repo.write("src/mine/__init__.py", BROKEN)
    run = repo.evidence("run", "--commit", "HEAD")
    assert run.code == 2 and "`setup`" in run.stderr and repo.push().refused
    repo.follow(run)
    assert repo.push().admitted


@pytest.mark.slow
def test_an_import_hook(repo, packages):
    install(repo, packages)
    finder = f"""import sys, importlib.machinery as m
class Finder:
    def find_spec(name, *_): return m.PathFinder.find_spec(name, [{f"{repo.path}/src"!a}])
sys.meta_path.append(Finder)"""
    repo.write(packages / "finder.py", finder)
    repo.write(packages / "mine.pth", "import finder\n")
    origin = f'{{"url": "{repo.path.as_uri()}", "dir_info": {{"editable": true}}}}'
    repo.write(packages / "mine-1.dist-info/direct_url.json", origin)
    second = second_checkout(repo)
    second.commit(files={"src/mine/__init__.py": BROKEN})
    assert second.receipt()["result"] == "unfinished"


@pytest.mark.slow
def test_the_other_checkout_changes_during_the_run(repo, packages):
    install(repo, packages, f'echo "# edit" >> "$OTHER/src/mine/__init__.py"; {IMPORT}')
    receipt = second_checkout(repo).receipt(env={"OTHER": str(repo.path)})
    assert receipt["result"] == "unfinished"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "folder"),
    [(IMPORT, "."), (f"PYTHONPATH=$PWD/src {IMPORT}", "src"), ("test -e app.txt", "src")],
)
def test_a_check_that_does_not_use_the_other_checkout_passes(repo, packages, check, folder):
    install(repo, packages, check, folder)
    second = second_checkout(repo)
    repo.write(f"{folder}/mine/__init__.py", BROKEN)
    second.passes()


@pytest.mark.slow
def test_an_editable_install_of_another_project_is_no_obstacle(repo, packages, tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit("Another start", {"src/mine/__init__.py": GOOD, "src/shared.py": "a = 1"})
    repo.write("src/shared.py", "a = 2")
    repo.policy(tests=IMPORT)
    repo.write(packages / "mine.pth", f"{library.path}/src\n")
    repo.passes()


@pytest.mark.external
def test_node_modules_that_is_shared_with_another_worktree(repo):
    need_program("node")
    repo.commit(files={".gitignore": "node_modules\n", "packages/a/index.js": ""})
    repo.policy(tests="node -e 'require(\"@my/a\")'")
    (repo.path / "node_modules/@my").mkdir(parents=True)
    (repo.path / "node_modules/@my/a").symlink_to("../../packages/a")
    second = second_checkout(repo)
    (second.path / "node_modules").symlink_to(repo.path / "node_modules")
    second.passes()
    second.commit(files={"packages/a/index.js": "throw 1"})
    run = second.evidence("run")
    assert run.code == 2 and "Node takes packages/a" in run.stderr


def test_a_program_of_another_worktree_on_the_path(repo):
    repo.write("bin/check", "#!/bin/sh\n", executable=True)
    repo.policy(tests="check")
    second = second_checkout(repo)
    second.commit(files={"bin/check": "#!/bin/sh\nexit 1"})
    receipt = second.receipt(env={"PATH": f"{repo.path}/bin:{os.environ['PATH']}"})
    assert receipt["result"] == "unfinished" and "bin/check" in receipt["reason"]
