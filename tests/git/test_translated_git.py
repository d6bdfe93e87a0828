"""With a git that speaks German, we still recognise its errors, and others keep the locale."""

import pytest
from harness import Repo, need, need_program

pytestmark = pytest.mark.external
PRINTS_LOCALE = 'echo "$LC_ALL $LANGUAGE"'


@pytest.fixture(autouse=True)
def german(each_git, tmp_path, monkeypatch):
    here = Repo(tmp_path)
    here.call(need_program("localedef"), "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    monkeypatch.setenv("LANGUAGE", "de")
    need("Kein Git-Repository" in here.call("git", "status").stderr, "git's German messages")


def test_an_error_of_git_s_is_recognised(tmp_path):
    status = Repo(tmp_path).evidence("status")
    assert "not in a git repository" in status.stderr and status.hint() == "git init"


def test_so_is_one_that_git_takes_from_the_system(plain):
    plain.write(".git/refs/notes/evidence.lock", "")
    run = plain.evidence("run", "--", "true")
    assert run.code == 2 and "File exists" in run.stderr and run.hint().startswith("rm ")


def test_checks_and_hooks_keep_the_locale(plain, tmp_path):
    log = tmp_path / "log"
    plain.write(".git/hooks/reference-transaction", f"#!/bin/sh\n{PRINTS_LOCALE} >{log}\n", True)
    run = plain.passes("--", "sh", "-c", f"{PRINTS_LOCALE}; git status")
    assert run.stdout.startswith("de_DE.UTF-8 de\nAuf Branch main")
    assert log.read_text() == "de_DE.UTF-8 de\n"
