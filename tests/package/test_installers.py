"""The package installs in each of the usual ways, with its hooks, man page and completions."""

import os
import re
import shutil
import subprocess
import sys
from itertools import product

import pytest
from harness import BIN, PROJECT, Repo, assert_gate_works, need_package, need_program
from harness.manual import runs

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
    need_package("uv")
    need_package("pipx")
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
    assert_gate_works(plain)
    assert "<style>" in plain.must("git", "evidence", "report", "--format", "html").stdout
    assert "_git_evidence()" in plain.evidence("completion", "bash").stdout
    assert list(home.rglob("share/bash-completion/completions/git-evidence"))
    if installer != "uv":  # which leaves man pages inside its own environment
        need_program("man")
        assert "SYNOPSIS" in plain.must("git", "evidence", "--help").stdout
