"""What an earlier release installed keeps working once its package is replaced by this one."""

import shutil
import subprocess
import sys

import pytest
from harness import PROJECT, Repo, report, writes
from harness.other_scripts import their_bundle, their_ledger_entry
from harness.races import inbox, lose_races

RELEASE = "1639dec"


class Installation:
    """A folder of packages with git-evidence in it, and a script that starts it."""

    def __init__(self, folder):
        self.packages = folder / "site-packages"
        self.script = Repo(folder).write(
            "bin/git-evidence",
            f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(self.packages)!r})\n"
            "from git_evidence.__main__ import main\nmain()\n",
            executable=True,
        )

    def replace_with(self, checkout):
        """Lay the package out as its wheel does."""
        shutil.rmtree(self.packages, ignore_errors=True)
        package = self.packages / "git_evidence"
        shutil.copytree(checkout / "src/git_evidence", package)
        shutil.copytree(checkout / "hooks", package / "hooks")


@pytest.fixture
def release(tmp_path):
    """The files of the release, from the project's own history."""
    command = ["git", "-c", "safe.directory=*", "archive", RELEASE, "src", "hooks"]
    archive = subprocess.run(command, cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the project lacks the commit {RELEASE}")
    (tmp_path / "release.tar").write_bytes(archive.stdout)
    shutil.unpack_archive(tmp_path / "release.tar", tmp_path / "release")
    return tmp_path / "release"


def test_hooks_and_receipts_of_the_release_work_after_an_upgrade_in_place(
    plain, release, tmp_path, monkeypatch
):
    installation = Installation(tmp_path / "installed")
    installation.replace_with(release)
    monkeypatch.setenv("PATH", str(installation.script.parent), prepend=":")
    plain.must("git-evidence", "install")
    plain.server.must("git-evidence", "install", "--server")
    plain.policy(tests=["true"])
    plain.passes()
    hooks = [plain.path / ".git/hooks/pre-push", plain.remote / "hooks/pre-receive"]
    installed = [hook.read_text() for hook in hooks]
    assert all(str(installation.packages) in text for text in installed)
    assert "Everyday work" not in plain.evidence("-h").stdout

    installation.replace_with(PROJECT)

    assert "Everyday work" in plain.evidence("-h").stdout
    assert plain.push().admitted
    plain.commit(files={"app.txt": "two\n"})
    assert plain.push().refused and plain.push("--no-verify", "HEAD").refused
    plain.passes()
    assert plain.push().admitted and plain.evidence("doctor").code == 0
    assert [hook.read_text() for hook in hooks] == installed
    plain.must("git-evidence", "uninstall")
    assert not hooks[0].exists()


@pytest.mark.slow
def test_a_server_hook_of_the_release_gets_the_notes_and_no_inbox(repo, release, tmp_path):
    installation = Installation(tmp_path / "installed")
    installation.replace_with(release)
    repo.policy(tests=["true"])
    repo.must("git", "evidence", "push", "origin", "main")
    repo.server.must(installation.script, "install", "--server")
    repo.commit(files={"app.txt": "two\n"})
    repo.passes()
    lose_races(repo, 3)
    push = repo.push()
    assert push.admitted and "warning" not in push.stderr and inbox(repo) == []


@pytest.mark.slow
def test_a_clone_of_the_release_leaves_the_inbox_as_it_is(repo, release, tmp_path):
    installation = Installation(tmp_path / "installed")
    installation.replace_with(release)
    repo.passes("--", "true")
    assert repo.push().admitted
    repo.passes("--", "echo")
    lose_races(repo, 2)
    repo.sync()
    before, older = inbox(repo), repo.clone()
    for command in (["run", "--", "true"], ["sync"], ["prune"], ["doctor", "--json"]):
        assert older.call(installation.script, *command).code in (0, 1)
    assert inbox(repo) == before != []
    older.sync()
    assert inbox(repo) == [] and repo.server.lines() == older.lines() > repo.lines()


@pytest.mark.parametrize("module", ["git_evidence.__main__", "git_evidence.cli"])
def test_each_public_entry_point_runs_commands_and_hooks(plain, module):
    def start(*arguments, stdin=""):
        script = f"import sys; from {module} import main; sys.exit(main())"
        return plain.call(sys.executable, "-c", script, *arguments, stdin=stdin.encode())

    update = f"HEAD {plain.git('rev-parse', 'HEAD')} refs/heads/main {'0' * 40}\n"
    pre_push = ("hook", "pre-push", ".git/hooks/pre-push", "origin", plain.remote)
    assert start(*pre_push, stdin=update).refused
    assert start("run", "--", "true").code == 0
    assert start(*pre_push, stdin=update).admitted
    assert start("agent", "hook", stdin="{}").code == 0  # an agent takes 2 as "block"


def test_the_version_is_a_public_name(plain):
    script = "import git_evidence; print(git_evidence.__version__)"
    version = plain.must(sys.executable, "-c", script).stdout
    assert plain.evidence("--version").stdout == f"git-evidence {version}"


@pytest.mark.slow
def test_the_release_admits_nothing_by_a_narrower_run_or_another_scripts_files(
    plain, release, tmp_path
):
    installation = Installation(tmp_path / "installed")
    installation.replace_with(release)
    command = writes("junit.xml", report(""))
    plain.commit(files={".gitignore": "junit.xml\n"})
    for path in (their_bundle(plain, *command), their_ledger_entry(plain, "true")):
        plain.must("git-evidence", "import", path)
    assert plain.call(installation.script, "verify").code == 1
    plain.policy(tests=["true"])
    plain.stamp("All tests pass.")
    narrower = plain.receipt("tests", "--", "one.py")
    assert plain.call(installation.script, "verify").code == 1
    assert "candidate" not in plain.call(installation.script, "ledger").stdout
    assert plain.call(installation.script, "replay", narrower["id"], "--yes").code == 2
    assert "skipped" not in plain.must(installation.script, "run").stderr
    assert "tests -- one.py" in plain.must(installation.script, "show").stdout
