import sys
from typing import Any

import click

from git_evidence.cli.options import (
    GIVEN,
    complete_check,
    complete_revision,
    json_option,
    model_options,
    provenance_fields,
)
from git_evidence.cli.recording import recording
from git_evidence.explain import documents
from git_evidence.gate.subjects import target_at
from git_evidence.gate.worktree import worktree_target
from git_evidence.git.objects import entry_at
from git_evidence.git.read_only_repository import open_repository
from git_evidence.ledger import ledger_text, replies
from git_evidence.ledger.attribution import infer_claims
from git_evidence.ledger.model_input import paths_in_worktree, read_model_input
from git_evidence.model.errors import EvidenceError
from git_evidence.system.terminal import hint_line, print_json, print_lines, warning_line


@click.command(short_help="Store a model's reply and its claims on the current tree.")
@click.argument("file", type=GIVEN, metavar="FILE|-")
@click.option("--label", metavar="L", help="A name for the reply.")
@click.option(
    "--claim",
    "given",
    multiple=True,
    metavar="CHECK[=pass|fail]",
    shell_complete=complete_check,
    help="What the reply claims. Default: what is found in its text.",
)
@model_options
@json_option
def stamp(
    file: str,
    label: str | None,
    given: tuple[str, ...],
    model_channel: str,
    as_json: bool,
    **of_the_model: Any,
) -> None:
    """Store the reply in FILE, or on standard input, byte for byte. Nothing in it is run."""
    data = read_model_input(file, "reply")
    if not data:
        raise EvidenceError("the reply is empty", "name the file that holds it, or pipe it in")
    fields = {"model_channel": model_channel, **provenance_fields(of_the_model)}
    with recording() as repo:
        target, text = worktree_target(repo), replies.text_of_reply(data)
        claims = replies.stated_claims(given, target.policy) or infer_claims(text, target.policy)
        reply = replies.stamp(repo, target, data, label, claims, fields)
        own = [path for path in paths_in_worktree(repo, file) if path in target.uncommitted]
        is_in_the_tree = any(entry_at(repo.objects, target.tree, path) for path in own)
    if as_json:
        print_json(documents.record_json(reply))
    else:
        print_lines(ledger_text.stamped(reply), sys.stdout)
    if not claims:
        print_lines(ledger_text.no_claim(text))
    if is_in_the_tree:
        moved = f"{own[0]} is itself part of this tree, so a run without it does not count"
        print_lines(
            [warning_line(moved), hint_line("ignore replies, or keep them outside the worktree")]
        )


@click.command(short_help="Hold the claims of replies against the runs.")
@click.argument("rev", required=False, shell_complete=complete_revision)
@json_option
def ledger(rev: str | None, as_json: bool) -> int:
    """Print a line for each claim on the tree of REV, by default the worktree as it is: reply,
    claim, check, exit code, host and state.

    Exits 0 if there is a line, and every line is a candidate.
    """
    with open_repository() as repo:
        target = worktree_target(repo) if rev is None else target_at(repo, repo.commit(rev))
        found = replies.ledger_at(repo, target)
    if as_json:
        print_json(ledger_text.document(found))
    else:
        print_lines(ledger_text.lines(found), sys.stdout)
    print_lines(ledger_text.advice(found, of_worktree=rev is None))
    return 0 if found.agrees else 1
