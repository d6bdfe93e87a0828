"""Imports point down only."""

import ast
import sys

import pytest
from harness import PROJECT

SOURCE = PROJECT / "src/git_evidence"
LEVELS = [
    {"model"},
    {"git"},
    {"store", "runner", "formats"},
    {"operations"},
    {"render"},
    {"cli", "hook", "gating", "agents", "__main__"},
]
LEVEL = {layer: number for number, layers in enumerate(LEVELS) for layer in layers}
LIBRARIES = {
    "click": "cli",
    "jinja2": "render",
    "markupsafe": "render",
    "pygit2": "git",
    "psutil": "runner",
    "mcp": "agents",
    "anyio": "agents",
}
MODULES = [path for path in sorted(SOURCE.rglob("*.py")) if path != SOURCE / "__init__.py"]


def layer_of(path):
    return path.relative_to(SOURCE).parts[0].removesuffix(".py")


def nodes(path):
    return ast.walk(ast.parse(path.read_text()))


def imports(path):
    for node in nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_no_module_imports_from_a_layer_above_it():
    upward = [
        (str(path), name[1])
        for path in MODULES
        for name in imports(path)
        if name[0] == "git_evidence" and LEVEL.get("".join(name[1:2]), 0) > LEVEL[layer_of(path)]
    ]
    assert MODULES and upward == []


def test_each_library_stays_in_its_layer():
    own = {*sys.stdlib_module_names, "git_evidence"}
    used = {(n[0], layer_of(path)) for path in MODULES for n in imports(path) if n[0] not in own}
    assert used == set(LIBRARIES.items())


def test_processes_are_started_only_by_git_the_runner_and_the_hook_chain():
    starters = [path for path in MODULES if any(n[0] == "subprocess" for n in imports(path))]
    outside_git = [path for path in starters if layer_of(path) != "git"]
    assert {path.name for path in outside_git if layer_of(path) != "runner"} == {"chain.py"}
    assert [path for path in outside_git if '"git"' in path.read_text()] == []


@pytest.mark.parametrize("tested", [True, False])
def test_the_hook_imports_no_library(plain, tested):
    if tested:
        plain.passes("--", "true")
    script = (
        "import sys; from git_evidence.hook import main;"
        "code = main(['pre-push', 'shim', 'origin', 'nowhere']); print(code, *sys.modules)"
    )
    line = f"HEAD {plain.git('rev-parse', 'HEAD')} refs/heads/main {'0' * 40}\n"
    code, *modules = plain.must(sys.executable, "-c", script, stdin=line.encode()).stdout.split()
    assert code == ("0" if tested else "1")
    assert not {*LIBRARIES, "dataclasses", "subprocess", "hashlib"} & set(modules)
