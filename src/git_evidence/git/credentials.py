"""Asks git how it would reach a URL: the credential that a helper has stored, and its settings."""

import os
from contextlib import suppress

from git_evidence.git.repository import Repository
from git_evidence.system.programs import run_program

HELPER_TIMEOUT = 10  # seconds
NEVER_ASK = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never"}


def stored_credential(repo: Repository, url: str) -> tuple[str, str] | None:
    """Return the user and the password that git's helpers have for the URL. Nobody is asked."""
    with suppress(OSError):
        result = run_program(
            ["git", "-c", "credential.interactive=false", "credential", "fill"],
            stdin=os.fsencode(f"url={url}\n\n"),
            cwd=repo.git.cwd,
            env={**repo.git.env, **NEVER_ASK},
            timeout=HELPER_TIMEOUT,
            without_terminal=True,
        )
        return parse_credential(result.stdout)
    return None


def parse_credential(output: bytes) -> tuple[str, str] | None:
    """Return the user and the password in a credential helper's answer, if it has a password."""
    fields = dict(line.partition("=")[::2] for line in os.fsdecode(output).split("\n"))
    return (fields.get("username", ""), fields["password"]) if fields.get("password") else None


def http_setting(repo: Repository, name: str, url: str, is_path: bool = False) -> str | None:
    """Return git's setting `http.NAME` as it applies to the URL."""
    options = ["--type=path"] if is_path else []
    return repo.git.text_or_none("config", *options, "--get-urlmatch", f"http.{name}", url)
