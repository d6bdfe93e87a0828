"""Which local dependencies a lock file has its package manager copy."""

import pytest

from git_evidence.model.local_packages import changes_copied, copied_paths

POETRY = (
    '[[package]]\ndevelop = false\n\n[package.source]\ntype = "git"\nurl = "elsewhere"\n\n'
    '[[package]]\ndevelop = {}\n\n[package.source]\ntype = "directory"\nurl = "lib"\n'
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(
    ("lock", "text", "paths"),
    [
        ("app/uv.lock", 'name = "a"\nsource = { directory = "../my lib" }\n', ["my lib"]),
        ("uv.lock", 'name = "a"\nsource = { editable = "lib" }\n', []),
        ("poetry.lock", POETRY.format("false"), ["lib"]),
        ("poetry.lock", POETRY.format("true"), []),
        ("web/yarn.lock", '"@a/lib@file:./lib":\n  version "1"\n', ["web/lib"]),
        ("yarn.lock", 'lib@./lib:\n  version "1"\n', ["lib"]),
        ("yarn.lock", '"lib@file:./lib.tgz":\n  version "1"\n', ["lib.tgz"]),
        ("yarn.lock", '"lib@link:./lib":\n  version "1"\nleft-pad@^1:\n', []),
    ],
)
def test_a_copied_package_is_found_and_a_linked_one_is_not(lock, text, paths, line_end):
    assert copied_paths(lock, text.replace("\n", line_end)) == paths


@pytest.mark.parametrize(
    ("package", "changed", "is_reached"),
    [
        ("../lib", "lib/a.js", True),
        ("../lib", "library/a.js", False),
        ("../lib.tgz", "lib.tgz", True),
        ("..", "src/a.js", True),
        ("../", "a.js", True),
    ],
)
def test_a_change_reaches_the_package_that_holds_it_even_the_root(package, changed, is_reached):
    copied = copied_paths("example/yarn.lock", f'"lib@file:{package}":\n')
    assert changes_copied(copied, [changed]) == is_reached
