"""Reading the arguments of `git push`."""

import pytest

from git_evidence.model.push_arguments import parse_push_arguments


@pytest.mark.parametrize(
    ("line", "is_dry_run", "skips_hooks", "repository"),
    [
        ("", False, False, None),
        ("origin main --dry --no-verif", True, True, "origin"),
        ("-fn --no-verify --verify", True, False, None),
        ("-n --no-dry-run --no-verbose", False, False, None),
        ("-on fork", False, False, "fork"),
        ("-fo --no-verify --push-opt -n", False, False, None),
        ("--recurse-submodules check --rep=fork", False, False, "fork"),
        ("--repo fork origin", False, False, "origin"),
        ("-o -- -n -- origin --no-verify", True, False, "origin"),
    ],
)
def test_options_are_read_as_git_reads_them(line, is_dry_run, skips_hooks, repository):
    arguments = parse_push_arguments(line.split())
    assert (arguments.is_dry_run, arguments.skips_hooks) == (is_dry_run, skips_hooks)
    assert arguments.repository == repository


def test_added_options_follow_the_users_and_precede_the_dashes():
    arguments = parse_push_arguments(["-o", "--", "-q", "--", "origin"])
    assert arguments.with_options("-v") == ["-o", "--", "-q", "-v", "--", "origin"]
