"""A check that asks git for its files cannot pass on files that git does not list."""

import pytest

LINT = "git ls-files -z '*.sh' | xargs -0 -r -n1 sh -n"


@pytest.mark.parametrize(("script", "code"), [("if\n", 1), (":\n", 0)])
def test_a_file_that_git_did_not_list_was_not_tested(repo, script, code):
    repo.policy(lint=LINT)
    repo.write("new file.sh", script)
    run = repo.evidence("run")
    assert run.code == 2 and "git ls-files" in run.stderr and "new file.sh" in run.stderr
    assert repo.call("sh", "-c", run.hint()).code == code
    repo.commit()
    assert repo.push().admitted == (code == 0)


@pytest.mark.parametrize("check", ["sh lint", "! git grep -q broken", "git diff --check HEAD"])
def test_adding_the_file_afterwards_is_not_admitted(repo, check):
    repo.write("lint", LINT)
    repo.policy(lint=check)
    repo.write("new.sh", "if broken \n")
    repo.evidence("run")
    repo.commit()
    assert repo.push().refused


@pytest.mark.parametrize(
    "check",
    [
        "sh -n *.sh",
        "git describe --always --dirty && git status -s",
        "git ls-files -co --exclude-standard",
        'git init -q "$SWITCH" && git -C "$SWITCH" ls-files',
        {"run": LINT, "inputs": "app.txt"},
    ],
)
def test_other_checks_may_test_first_and_add_afterwards(repo, check):
    repo.policy(lint=check)
    repo.write("new.sh", ":\n")
    repo.passes()
    repo.commit()
    assert repo.push().admitted
