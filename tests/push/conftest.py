import pytest
from harness import template


@pytest.fixture
def runs_made(tmp_path, monkeypatch):
    """Gives a function that lists each run so far: its check, its place, and what app.txt held."""
    monkeypatch.setenv("RUNS", str(log := tmp_path / "runs"))
    log.touch()
    return lambda: log.read_text().splitlines()


def logged(name):
    place = "$(test -e .git/refs/remotes/origin && echo worktree || echo copy)"
    passes = '! grep -q broken app.txt && test ! -e "$SWITCH"'
    return f'echo {name} {place} $(cat app.txt) >> "$RUNS"; {passes}'


@pytest.fixture
@template
def published(plain):
    """No hook. The remote's main has the checks `tests` and `lint`; `topic` is a commit ahead."""
    plain.write(".gitignore", ".env\n")
    plain.policy(tests=logged("tests"), lint=logged("lint"))
    plain.git("push", "-qu", "origin", "main")
    plain.git("remote", "set-head", "origin", "main")
    plain.git("config", "push.default", "current")
    plain.git("switch", "-qc", "topic")
    plain.commit(files={"app.txt": "two\n"})
    return plain


@pytest.fixture
@template
def hooked(published):
    published.must("git-evidence", "install")
    return published


@pytest.fixture
def shop(hooked, runs_made):
    return hooked
