import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from harness import (
    BIN,
    CALC,
    COPIES_CASES,
    PYTEST,
    SIGNERS,
    SWITCHED,
    TOOLS,
    Key,
    Repo,
    asserting,
    need,
    need_program,
    report,
    template,
)
from harness.held import Background, HeldChecks
from hypothesis import HealthCheck, settings
from servers import ssh_server

pytest_plugins = ["harness.tiers"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

OUTSIDE = dict(os.environ)
SEALED_PREFIXES = (
    *("GIT_", "SSH_", "XDG_", "PYTHON", "PYTEST_A"),
    *("GITHUB_", "GH_", "GITLAB_", "GLAB_", "CI_SERVER_", "GITEA_"),
    *("CLAUDE_CODE_", "CODEX_", "CURSOR_"),
)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Use one worker more than there are cores, because tests often wait for a process."""
    return (yield) + 1


@pytest.fixture
def tmp_path(tmp_path):
    """pytest's folder for the test, under a name that is the same for each test, as templates need.

    After a failed test it has its own name again, and can be inspected there.
    """
    current = tmp_path.rename(tmp_path.with_name("running-test"))
    yield current
    current.rename(tmp_path)


@pytest.fixture(autouse=True)
def sealed_environment(tmp_path, monkeypatch):
    """No test sees the settings of whoever runs it, nor the repository that it is run from."""
    for name in os.environ:
        if name.startswith(SEALED_PREFIXES) or name in ("CI", "NO_COLOR"):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.com\n"
        '[protocol "file"]\nallow = always\n[maintenance]\nauto = false\n'
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("SWITCH", str(tmp_path / "switch"))
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)


@pytest.fixture
def outside_env():
    """The environment of whoever runs the tests, for installers and toolchains that need it."""
    return {name: value for name, value in OUTSIDE.items() if not name.startswith("GIT_")}


@pytest.fixture
def switch(tmp_path):
    """While this file exists, the command SWITCHED fails."""
    return tmp_path / "switch"


@pytest.fixture
@template
def plain(tmp_path):
    """One commit, an empty remote, and no hook. The path is as awkward as real ones."""
    repo = Repo.create(tmp_path / "my café")
    repo.commit("First", {"app.txt": "one\n"})
    return repo


@pytest.fixture
@template
def repo(plain):
    plain.must("git-evidence", "install")
    return plain


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    need_program("ssh-keygen")
    folder = tmp_path_factory.mktemp("keys")
    return SimpleNamespace(
        **{name: Key(folder, name) for name in ("lead", "dev", "ci", "stranger")}
    )


@pytest.fixture
@template
def signed(repo, keys):
    """The developer's clone. The remote's main has a policy with signers, and a signed pass."""
    repo.write(SIGNERS, f"{keys.lead}{keys.dev}{keys.ci}")
    gate = {"signers": SIGNERS, "approvers": [keys.lead.name], "ci_signers": [keys.ci.name]}
    repo.policy(gate, tests=SWITCHED)
    repo.signs_with(keys.dev)
    repo.passes()
    assert repo.push().admitted
    return repo


@pytest.fixture(params=["hook", "server"])
def enforcer(request, plain):
    """Gives a function that pushes past one gate only: the hook's, or the server's."""
    if request.param == "hook":
        return lambda repo, *refs: repo.push(*refs)

    def push(repo, *refs):
        if not (plain.remote / "hooks/pre-receive").exists():
            plain.server.must("git-evidence", "install", "--server")
        repo.sync("--all")
        return repo.push("--no-verify", *(refs or ["HEAD"]))

    return push


@pytest.fixture
def new_git(monkeypatch):
    """Puts git 2.54 or later first on PATH."""
    git = shutil.which("git", path=f"{TOOLS / 'git/bin'}{os.pathsep}{os.environ['PATH']}")
    version = subprocess.check_output([git, "--version"], text=True).split()[2]
    need(tuple(map(int, version.split(".")[:2])) >= (2, 54), "git 2.54 or later")
    folder = os.path.join(os.environ["HOME"], "bin")
    os.mkdir(folder)
    os.symlink(git, os.path.join(folder, "git"))
    monkeypatch.setenv("PATH", folder, prepend=os.pathsep)


@pytest.fixture(params=["system git", pytest.param("new git", marks=pytest.mark.external)])
def each_git(request):
    if request.param == "new git":
        request.getfixturevalue("new_git")


@pytest.fixture
def jj(monkeypatch):
    monkeypatch.setenv("PATH", str(TOOLS / "jj/bin"), prepend=":")
    need(shutil.which("jj"), "jj")
    monkeypatch.setenv("JJ_USER", "Tester")
    monkeypatch.setenv("JJ_EMAIL", "tester@example.com")


@pytest.fixture
def sshd(tmp_path, keys, monkeypatch):
    """A real sshd on loopback, which ssh reaches as the host `loopback`."""
    need(os.path.exists("/usr/sbin/sshd"), "sshd")
    with ssh_server(tmp_path / "host", keys.stranger.path, keys.dev.path) as server:
        monkeypatch.setenv("PATH", str(tmp_path / "host/bin"), prepend=os.pathsep)
        yield server


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where temporary copies are made."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
@template
def with_submodules(each_git, plain, tmp_path):
    """`plain`, with the submodule `lib`, which has the submodule `deep`."""
    lib, deep = (Repo.create(tmp_path / name) for name in ("lib", "deep"))
    deep.commit(files={"deep.txt": "deep\n"})
    lib.git("submodule", "add", "-q", deep.path, "deep")
    lib.commit(files={"lib.txt": "lib\n"})
    plain.git("submodule", "add", "-q", lib.path, "lib")
    plain.git("submodule", "update", "-q", "--init", "--recursive")
    plain.commit()
    return plain


@pytest.fixture
def with_lfs(plain):
    """`plain`, with big.bin in Git LFS."""
    need_program("git-lfs")
    plain.git("lfs", "install", "--local")
    plain.git("lfs", "track", "*.bin")
    plain.commit(files={"big.bin": "the real content\n"})
    return plain


@pytest.fixture
@template
def calc(repo):
    """A project on the remote's main, with a pass. Its code has a fault that no test shows."""
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("calc.py", CALC)
    repo.write(
        "tests/test_calc.py", asserting(test_one="add(0, 0) == 0", test_two="add(1, 0) == 1")
    )
    repo.policy(tests={"run": PYTEST, "junit": "junit.xml"})
    repo.passes()
    assert repo.push().admitted
    (repo.path / "junit.xml").unlink()
    return repo


@pytest.fixture
@template
def counted(repo):
    """The check `tests` reports the cases that the file `cases.xml` holds; `lint` is SWITCHED."""
    repo.write(".gitignore", "junit.xml\n")
    repo.write("cases.xml", report("", "", ""))
    repo.policy(tests=COPIES_CASES, lint=SWITCHED)
    return repo


@pytest.fixture
def held(tmp_path):
    return HeldChecks(tmp_path / "held")


@pytest.fixture
def background(tmp_path):
    """Gives a function that starts a command in a repository. It is ended with the test."""
    started = []

    def start(repo, *args):
        started.append(Background(repo, args, tmp_path / f"output-{len(started)}"))
        return started[-1]

    yield start
    for command in started:
        command.stop()


@pytest.fixture
def without_inotify(tmp_path, monkeypatch):
    """Gives a function after which the tool finds no inotify in the C library, as on macOS."""

    def hide():
        Repo(tmp_path / "site").write(
            "sitecustomize.py", "import ctypes; ctypes.CDLL = lambda *args, **options: object()"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)

    return hide


@pytest.fixture
def copies_on(tmp_path, monkeypatch):
    """Gives a function that puts standing copies on Btrfs, or on a tmpfs with this option."""
    (folder := tmp_path / "mounted").mkdir()

    def mount(kind):
        source = ["-t", "tmpfs", "-o", kind, "tmpfs"]
        if kind == "btrfs":
            with open(image := tmp_path / "image", "wb") as file:
                file.truncate(128 << 20)
            subprocess.run([need_program("mkfs.btrfs"), "-q", image], check=True)
            source = ["-o", "loop", image]
        if subprocess.run([need_program("mount"), *source, folder]).returncode:
            pytest.skip(f"needs the right to mount, and a kernel that has {kind}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder))

    yield mount
    if folder.is_mount():
        subprocess.run(["umount", "--lazy", folder], check=True)
