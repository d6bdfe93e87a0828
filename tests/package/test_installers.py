"""The package installs in each of the usual ways, with its hooks, man page and completions."""

import os
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import click
import pytest
from harness import BIN, PROJECT, Repo, gates, need, need_program
from manual import runs

from git_evidence.cli import COMMANDS, evidence

SHIPPED = ("pyproject.toml", "README.md", "LICENSE", "src", "hooks", "docs")


@pytest.fixture
def source(tmp_path):
    """A repository with the project as it is on disk."""
    repo = Repo.create(tmp_path / "source")
    for name in SHIPPED:
        if (PROJECT / name).is_dir():
            shutil.copytree(PROJECT / name, repo.path / name, ignore=lambda *_: ["__pycache__"])
        else:
            shutil.copy(PROJECT / name, repo.path)
    repo.commit()
    return repo


@pytest.mark.parametrize(
    ("installer", "origin"),
    [*product(["pip", "pipx", "uv"], ["wheel", "git URL"]), ("pipx", "clone")],
)
@runs("README.md", ways="pipx install")
def test_the_installed_package_gates_a_push(
    plain, source, tmp_path, outside_env, monkeypatch, installer, origin, ways
):
    home = tmp_path / "installed"
    places = {
        "PIPX_HOME": home,
        "PIPX_BIN_DIR": home / "bin",
        "PIPX_MAN_DIR": home / "share/man",
        "UV_TOOL_DIR": home,
        "UV_TOOL_BIN_DIR": home / "bin",
    }

    def do(*argv):
        env = outside_env | {name: str(path) for name, path in places.items()}
        done = subprocess.run(argv, env=env, cwd=source.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    (line,) = re.findall(rf"\b{installer} [a-z ]+\.", ways.text)
    _, *words, what = line.split()
    if origin == "git URL":
        what = f"git+{source.path.as_uri()}"
    if origin == "wheel":
        do(BIN / "uv", "build", "--python", sys.executable, "-o", tmp_path / "dist")
        (what,) = (tmp_path / "dist").glob("*.whl")
    if installer == "pip":
        do(sys.executable, "-m", "venv", home)
        do(home / "bin/pip", *words, what)
    elif installer == "pipx":
        do(BIN / "pipx", *words, what)
    else:
        do(BIN / "uv", *words, "--python", sys.executable, what)
    shutil.rmtree(source.path)

    monkeypatch.setenv("PATH", os.environ["PATH"].replace(str(BIN), str(home / "bin")))
    plain.must("git", "evidence", "install")
    assert str(home) in (plain.path / ".git/hooks/pre-push").read_text()
    gates(plain)
    assert "<style>" in plain.must("git", "evidence", "report", "--format", "html").stdout
    assert "_git_evidence()" in plain.evidence("completion", "bash").stdout
    assert list(home.rglob("share/bash-completion/completions/git-evidence"))
    if installer != "uv":  # which leaves man pages inside its own environment
        need_program("man")
        assert "SYNOPSIS" in plain.must("git", "evidence", "--help").stdout


@pytest.mark.parametrize("page", ["git-evidence.1", "commands.md"])
def test_the_manual_names_every_command_and_option_and_no_other(page):
    text = (PROJECT / "docs" / page).read_text().replace("\\-", "-")
    commands = [evidence.get_command(click.Context(evidence), name) for name in COMMANDS]
    options = {opt for c in commands for p in c.params for opt in p.opts if opt.startswith("--")}
    of_others = {"--no-verify", "--junitxml", "--test", "--help", "--version"}
    assert set(re.findall(r"--[a-z][a-z-]+", text)) - of_others == options
    assert [name for name in COMMANDS if not re.search(rf"(\.B |## `){name}\b", text)] == []


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=" ".join)
def test_h_works_everywhere_even_outside_a_repository(tmp_path, command):
    assert "Usage: git evidence" in Repo(tmp_path).must("git", "evidence", *command, "-h").stdout


class TestCompletion:
    @pytest.fixture
    def project(self, plain):
        plain.policy(tests=["true"], lint=["true"])
        return plain

    def script(self, repo, shell):
        need_program(shell)
        return repo.write(f"../script.{shell}", repo.evidence("completion", shell).stdout)

    @pytest.mark.parametrize(
        ("line", "offered"),
        [("git evidence ver", "verify"), ("git -C . evidence run li", "lint")],
    )
    def test_bash_through_gits_own_completion(self, project, line, offered):
        gits = Path("/usr/share/bash-completion/completions/git")
        need(gits.exists(), "git's completion for bash")
        typing = f"COMP_LINE='{line}' COMP_POINT={len(line)} COMP_WORDS=({line})"
        program = (
            f"source {gits}; source '{self.script(project, 'bash')}'; {typing};"
            f"COMP_CWORD={line.count(' ')}; __git_wrap__git_main; echo ${{COMPREPLY[@]}}"
        )
        assert project.must("bash", "-c", program).stdout.split() == [offered]

    @pytest.mark.parametrize("line", ["git-evidence run li", "git evidence run li"])
    def test_fish(self, project, line):
        program = f"source '{self.script(project, 'fish')}'; complete -C '{line}'"
        assert project.must("fish", "-c", program).stdout.split() == ["lint"]

    def test_zsh_in_a_terminal(self, project):
        program = f"""
            zmodload zsh/zpty; zpty shell zsh -f
            zpty -w shell "autoload compinit; compinit -uD; source '{self.script(project, "zsh")}'"
            zpty -w shell $'git evidence run li\\t\\C-aecho typed:'
            zpty -w shell exit
            zpty -r shell
        """
        assert "typed:git evidence run lint" in project.must("zsh", "-fc", program).stdout
