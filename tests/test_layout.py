"""The rules of the source's layout, as docs/internals/architecture.md states them."""

import ast
import sys
from collections import Counter

import pytest
from harness import PROJECT

SOURCE = PROJECT / "src/git_evidence"
MODULES = [path for path in sorted(SOURCE.rglob("*.py")) if path != SOURCE / "__init__.py"]

#: A package imports only from those before it.
PACKAGES = [
    *("model", "system", "git", "runner", "store", "gate", "explain", "team", "forges", "run"),
    *("enforce", "install", "push", "ledger", "bundles", "patches", "history", "agents", "prune"),
    *("doctor", "watch", "hook", "cli", "__main__"),
]
#: The one package that uses each third-party library.
LIBRARIES = {
    "click": "cli",
    "cryptography": "runner",
    "jinja2": "history",
    "markupsafe": "history",
    "pygit2": "git",
    "psutil": "system",
    "urllib3": "forges",
    "mcp": "agents",
    "anyio": "agents",
}
OS_SPECIFIC_MODULES = {
    *("ctypes", "fcntl", "getpass", "grp", "platform", "pty", "pwd", "resource", "select"),
    *("selectors", "signal", "socket", "subprocess", "termios", "tty"),
}
OS_SPECIFIC_CALLS = {
    *("os.fork", "os.execv", "os.posix_spawn", "os.posix_spawnp", "os.waitpid", "os.setsid"),
    *("os.kill", "os.killpg", "os.getuid", "os.geteuid", "os.uname", "os.O_DIRECTORY"),
    *("os.name", "sys.platform"),
}


def package_of(path):
    return path.relative_to(SOURCE).parts[0].removesuffix(".py")


def nodes(path):
    return ast.walk(ast.parse(path.read_text()))


def imported_names(tree_nodes):
    """Yield the dotted name of all that is imported, as a list of its parts."""
    for node in tree_nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def imports(path):
    return imported_names(nodes(path))


def test_a_package_imports_only_from_those_before_it():
    later = [
        (str(path), name[1])
        for path in MODULES
        for name in imports(path)
        if name[0] == "git_evidence" and name[1:] not in ([], ["__version__"])
        if PACKAGES.index(name[1]) > PACKAGES.index(package_of(path))
    ]
    assert {package_of(path) for path in MODULES} == set(PACKAGES)
    assert later == []


def test_each_library_stays_in_its_package():
    own = {*sys.stdlib_module_names, "git_evidence"}
    used = {(n[0], package_of(path)) for path in MODULES for n in imports(path) if n[0] not in own}
    assert used == set(LIBRARIES.items())


def test_what_differs_by_operating_system_is_only_in_system():
    found = set()
    for path in (path for path in MODULES if package_of(path) != "system"):
        used = {name[0] for name in imports(path)}
        used |= {ast.unparse(node) for node in nodes(path) if isinstance(node, ast.Attribute)}
        found |= {(path.name, name) for name in used & (OS_SPECIFIC_MODULES | OS_SPECIFIC_CALLS)}
    assert found == set()


def test_nothing_calls_select_which_fails_for_a_descriptor_above_1023():
    assert [path for path in MODULES if "select.select(" in path.read_text()] == []


def test_only_the_git_package_runs_git():
    def runs_git(node):
        is_argv = isinstance(node, ast.List) and node.elts and ast.unparse(node.elts[0]) == "'git'"
        is_method = isinstance(node, ast.Call) and ".git." in ast.unparse(node.func)
        return is_argv or is_method

    found = {package_of(path) for path in MODULES if any(map(runs_git, nodes(path)))}
    assert found == {"git"}


def test_no_class_name_is_used_twice():
    names = Counter(n.name for path in MODULES for n in nodes(path) if isinstance(n, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_module_says_what_it_holds():
    assert [path for path in MODULES if not ast.get_docstring(ast.parse(path.read_text()))] == []


def test_the_test_folders_mirror_the_source_and_no_test_file_imports_another():
    tests = PROJECT / "tests"
    packages = {path.name for path in SOURCE.iterdir() if (path / "__init__.py").exists()}
    folders = {path.parent.name for path in tests.glob("*/test_*.py")}
    assert packages - folders == {"run"} and "runs" in folders  # tests/run is the test command
    files = list(tests.rglob("test_*.py"))
    modules = {"conftest", *(path.stem for path in files)}
    assert [path for path in files for name in imports(path) if modules & set(name)] == []


@pytest.mark.parametrize(("tested", "posts"), [(True, False), (False, False), (True, True)])
def test_the_hook_imports_no_library(plain, tested, posts):
    plain.git("config", "evidence.postStatus", posts)
    if tested:
        plain.passes("--", "true")
    script = (
        "import sys; from git_evidence.hook import main;"
        "code = main(['pre-push', 'shim', 'origin', sys.argv[1]]); print(code, *sys.modules)"
    )
    line = f"HEAD {plain.git('rev-parse', 'HEAD')} refs/heads/main {'0' * 40}\n"
    as_git = ("sh", "-c", '"$@"; exit', "sh")  # the poster of statuses waits for its end
    result = plain.must(*as_git, sys.executable, "-c", script, plain.remote, stdin=line.encode())
    code, *modules = result.stdout.split()
    assert code == ("0" if tested else "1")
    assert ("git_evidence.forges.after_push" in modules) == posts
    assert {*LIBRARIES, "dataclasses", "subprocess", "hashlib"} & set(modules) == set()
