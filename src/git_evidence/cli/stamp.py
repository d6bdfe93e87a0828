"""The `stamp` command."""

import sys
from typing import Any

import click

from git_evidence.cli.new_records import open_for_recording
from git_evidence.cli.options import (
    FILE_OR_STDIN,
    StrictCommand,
    complete_check,
    json_option,
    model_options,
    model_provenance,
)
from git_evidence.explain import documents
from git_evidence.gate.worktree import worktree_to_judge
from git_evidence.git.objects import entry_at
from git_evidence.ledger import ledger_text, replies
from git_evidence.ledger.attribution import infer_claims
from git_evidence.ledger.model_input import paths_in_worktree, read_model_input
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.record_parts import ModelChannel
from git_evidence.patches.applying import tree_with_patch
from git_evidence.system.terminal import hint_line, print_json, print_lines, warning_line


@click.command(
    cls=StrictCommand, short_help="Store a model's reply and its claims on the current tree."
)
@click.argument("file", type=FILE_OR_STDIN, metavar="FILE|-")
@click.option("--label", metavar="L", help="A name for the reply.")
@click.option(
    "--claim",
    "stated",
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
    stated: tuple[str, ...],
    model_channel: str,
    as_json: bool,
    **model: Any,
) -> None:
    """Store the reply in FILE, or on standard input, byte for byte. Nothing in it is run."""
    data = read_model_input(file, "reply")
    if not data:
        hint = Hint(advice="name the file that holds it, or pipe it in")
        raise EvidenceError("the reply is empty", hint)
    channel, provenance = ModelChannel(model_channel), model_provenance(model)
    with open_for_recording() as repo:
        target, text = worktree_to_judge(repo), replies.text_of_reply(data)
        claims = replies.stated_claims(stated, target.policy) or infer_claims(text, target.policy)
        patched = tree_with_patch(repo, target.tree, data)
        reply = replies.stamp(repo, target, data, label, claims, channel, provenance, patched)
        reply_paths = [path for path in paths_in_worktree(repo, file) if path in target.uncommitted]
        is_in_the_tree = any(entry_at(repo.objects, target.tree, path) for path in reply_paths)
    if as_json:
        print_json(documents.record_json(reply))
    else:
        print_lines(ledger_text.stamped_lines(reply, target.policy), sys.stdout)
    if not claims:
        print_lines(ledger_text.no_claim_warning(text))
    if is_in_the_tree:
        path = reply_paths[0]
        warning = f"{path} is itself part of this tree, so a run without it does not count"
        hint = Hint(advice="ignore replies, or keep them outside the worktree")
        print_lines([warning_line(warning), hint_line(hint)])
