"""The pytest plugin that chooses between the quick tier and all the tests.

The quick tier needs only Python, git, a POSIX shell with its utilities, and the extra `test`.
It holds each test that has neither of these marks:

- `external`: needs another program, a package of the extra `dev`, or root's rights.
  A test that uses one of EXTERNAL_FIXTURES has this mark without saying so.
- `slow`: waits, generates many cases, or goes through variants that a quick test has covered once.

On a parametrized test, `slow_variants` leaves the first case quick and marks the others `slow`.

`--all` runs both tiers. So does naming a folder, a file or a test, or choosing marks with `-m`.
"""

import pytest

EXTERNAL_FIXTURES = {"keys", "sshd", "new_git", "with_lfs", "browser", "outside_env"}


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow and external tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "external: needs more than Python, git and the extra test")
    config.addinivalue_line("markers", "slow: takes too long for the quick tier")
    config.addinivalue_line("markers", "slow_variants: only the first case is in the quick tier")


def is_quick_run(config):
    names_paths = config.args_source == pytest.Config.ArgsSource.ARGS
    return not (config.getoption("all") or config.getoption("markexpr") or names_paths)


def pytest_report_header(config):
    return "tier: quick (--all runs the rest too)" if is_quick_run(config) else None


def pytest_itemcollected(item):
    if EXTERNAL_FIXTURES.intersection(item.fixturenames):
        item.add_marker("external")
    if item.get_closest_marker("slow_variants") and any(item.callspec.indices.values()):
        item.add_marker("slow")


def pytest_collection_modifyitems(config, items):
    if is_quick_run(config):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)


@pytest.fixture(autouse=True)
def tier_environment(request, monkeypatch):
    """Tell `need` that it is called in the quick tier, where that is a mistake."""
    if is_quick_run(request.config):
        monkeypatch.setenv("EVIDENCE_TESTS_QUICK", "1")


def _is_quick(item):
    return not (item.get_closest_marker("external") or item.get_closest_marker("slow"))
