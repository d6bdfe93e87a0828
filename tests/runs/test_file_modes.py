"""A check does not start if its program's mode on disk is not the one in the tree."""

import pytest
from harness import Repo, template

SCRIPT = "#!/bin/sh\necho it ran\n"


@pytest.fixture
@template
def modeless(repo):
    """Git ignores modes, and `bin/t.sh` is executable only on disk."""
    repo.git("config", "core.fileMode", "false")
    repo.write("bin/t.sh", SCRIPT, executable=True)
    return repo


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "check",
    [
        "./bin/t.sh",
        ["bin/t.sh"],
        "true && cd bin && A=1 ./t.sh",
        {"run": "./t.sh", "dir": "bin"},
        {"run": "true", "setup": "bin/t.sh"},
    ],
)
def test_a_program_that_is_executable_only_on_disk_gives_no_pass(modeless, check):
    modeless.policy(tests=check)
    run = modeless.evidence("run")
    assert run.code == 2 and "it ran" not in run.output
    assert "bin/t.sh is executable on disk, but not in the tree" in run.stderr
    assert modeless.push().refused and modeless.states() == {"tests": "unfinished"}
    modeless.follow(run)
    assert modeless.push().admitted
    modeless.clone().passes("--force")


@pytest.mark.slow
def test_with_uncommitted_changes_the_hint_commits_nothing(modeless):
    head = modeless.policy(tests="bin/t.sh")
    modeless.write("app.txt", "in progress\n")
    modeless.follow(modeless.evidence("run"))
    assert modeless.git("rev-parse", "HEAD") == head
    modeless.follow(modeless.push())
    assert modeless.push().admitted


def test_an_untracked_program_on_the_path_is_found(modeless, monkeypatch):
    monkeypatch.setenv("PATH", str(modeless.path / "bin"), prepend=":")
    inside = modeless.at("bin")
    run = inside.evidence("run", "--", "t.sh")
    assert run.hint() == "git add --chmod=+x -- t.sh"
    inside.follow(run)
    inside.passes("--", "t.sh")


@pytest.mark.slow_variants
@pytest.mark.parametrize("run", ["sh bin/t.sh", "chmod +x bin/t.sh && bin/t.sh", "local/t.sh"])
def test_a_mode_that_a_fresh_clone_would_not_need_stops_nothing(modeless, run):
    modeless.write(".gitignore", "local/\n")
    modeless.write("local/t.sh", SCRIPT, executable=True)
    modeless.policy(tests=run)
    modeless.passes()


@pytest.mark.slow
def test_a_program_that_is_executable_only_in_the_tree_gives_no_failure(modeless):
    modeless.git("add", "--chmod=+x", "bin/t.sh")
    modeless.policy(tests="bin/t.sh")
    (modeless.path / "bin/t.sh").chmod(0o644)
    modeless.follow(modeless.evidence("run"))
    assert modeless.states() == {"tests": "pass"}


@pytest.mark.slow
def test_a_link_that_was_checked_out_as_a_file_is_tested_in_a_copy(repo):
    repo.write("real.sh", SCRIPT, executable=True)
    (repo.path / "t.sh").symlink_to("real.sh")
    repo.policy(tests="./t.sh")
    repo.git("config", "core.symlinks", "false")
    (repo.path / "t.sh").unlink()
    repo.git("checkout", "t.sh")
    run = repo.evidence("run")
    assert "t.sh is a symbolic link in the tree" in run.stderr
    repo.follow(run)
    assert repo.states() == {"tests": "pass"}


@pytest.mark.slow
def test_a_program_in_a_submodule_is_compared_with_the_submodule(repo, tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit(files={"t.sh": SCRIPT})
    repo.git("submodule", "add", "-q", library.path, "lib")
    repo.at("lib").git("config", "core.fileMode", "false")
    (repo.path / "lib/t.sh").chmod(0o755)
    assert repo.evidence("run", "--", "lib/t.sh").hint() == "git -C lib add --chmod=+x -- t.sh"
