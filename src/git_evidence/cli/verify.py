"""The `verify` command."""

import os
import sys

import click

from git_evidence.cli.options import (
    StrictCommand,
    base_option,
    checks_option,
    json_option,
    revision_argument,
)
from git_evidence.explain import documents, status_text, verdict_text
from git_evidence.git.read_only_repository import open_repository
from git_evidence.system.terminal import print_json, print_lines, warning_line
from git_evidence.team import syncing, verifying


@click.command(
    cls=StrictCommand, short_help="Give the verdict on a commit or a range as an exit code."
)
@revision_argument
@base_option("The default branch's tip: its gate and signers rule, and a change needs an approval.")
@click.option(
    "--fetch", is_flag=True, help="First fetch the evidence, and commits that are missing."
)
@checks_option("Judge only this check.")
@click.option(
    "--post-status",
    is_flag=True,
    help="Fetch the evidence, and post the verdict to the forge as the status evidence-ci.",
)
@json_option
def verify(
    rev: str,
    base: str | None,
    fetch: bool,
    checks: tuple[str, ...],
    post_status: bool,
    as_json: bool,
) -> int:
    """Exit 0 if the gate admits REV, by default HEAD, and 1 if it refuses.

    For a range A..B, it must admit every commit.
    """
    with open_repository() as repo:
        if post_status and not fetch:
            syncing.sync(repo, None, syncing.SyncScope(publish=False))
        results = verifying.verify(repo, verifying.VerifyRequest(rev, base, checks), fetch)
        if post_status:
            from git_evidence.forges.for_commands import post_for_verify  # loads an HTTP library

            print_lines(post_for_verify(repo, [result.verdict for result in results], bool(checks)))
    if as_json:
        print_json(documents.verdicts_json(results))
    for result in results:
        if not as_json:
            print_lines(status_text.summary_lines(result), sys.stdout)
        print_lines(verdict_text.advice_lines(result))
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(verifying.step_summary(results))
        except OSError as error:
            print_lines([warning_line(f"the step summary was not written: {error.strerror}")])
    return 0 if all(result.verdict.admitted for result in results) else 1
