import sys
from contextlib import ExitStack, suppress
from shlex import quote

import click

from git_evidence.bundles import bundle_text
from git_evidence.bundles.bundle_checks import inspect_path
from git_evidence.bundles.importing import import_bundle, import_receipt
from git_evidence.cli.options import json_option
from git_evidence.explain import documents
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.patches.drift import compare_with_disk
from git_evidence.run.provenance import provenance_mismatches
from git_evidence.system.terminal import print_json, print_lines

EXIT_CODES = {"rejected": 1, "incomplete": 2, "ok": 0}  # the first that applies


@click.command(short_help="Check a RECEIPT.json, a bundle or a frozen set.")
@click.argument("path", type=click.Path())
@click.argument("other", type=click.Path(), required=False)
@json_option
def inspect(path: str, other: str | None, as_json: bool) -> int:
    """Check the RECEIPT.json or the bundle at PATH, and recompute its hashes. No repository is
    needed. Exits 1 if it is rejected, and 2 if it is incomplete. For a frozen set, it exits 1
    unless the files here still match.

    With the bundle OTHER too, it also exits 1 unless the two are comparable as model evaluations.
    """
    with ExitStack() as stack:
        repo = None
        with suppress(EvidenceError):
            repo = stack.enter_context(Repository())
        each = [inspect_path(repo, one) for one in (path, other) if one is not None]
        for found in each:
            if found.kind == "frozen":
                compare_with_disk(repo.root if repo and repo.has_worktree else ".", found)
    code = next(code for state, code in EXIT_CODES.items() if any(e.state == state for e in each))
    reports = list(map(bundle_text.inspection_document, each))
    document, lines = (
        reports[0],
        [line for one in each for line in bundle_text.inspection_lines(one)],
    )
    if other is not None:
        reasons = [f"{e.path} is no sound bundle" for e in each if e.kind != "bundle" or e.problems]
        reasons = reasons or provenance_mismatches(each[0].fields, each[1].fields)
        document = {"comparable": not reasons, "reasons": reasons, "bundles": reports}
        lines += bundle_text.comparison_lines(reasons)
        code = code or int(bool(reasons))
    if as_json:
        print_json(document)
    else:
        print_lines(lines, sys.stdout)
    print_lines(line for one in each for line in bundle_text.cause_lines(one))
    return code


@click.command("import", short_help="Add a bundle or a RECEIPT.json to this repository.")
@click.argument("path", type=click.Path())
@json_option
def import_(path: str, as_json: bool) -> int:
    """Add the records, the artifacts and the tree of the bundle at PATH, ready for `replay`.

    A RECEIPT.json is added too, but admits no push. Exits 1 if PATH is altered or malformed.
    """
    with Repository() as repo:
        found = inspect_path(repo, path)
        if found.kind == "frozen":
            raise EvidenceError(
                f"{path} is a frozen set, which needs no import",
                f"git evidence try PATCH --frozen {quote(path)}",
            )
        if found.problems or found.absent_files:
            print_lines([*bundle_text.cause_lines(found), "nothing was imported"])
            return 1
        done = (import_bundle if found.kind == "bundle" else import_receipt)(repo, found)
    if as_json:
        receipts = [documents.record_json(one) for one in done.records if one.kind == "run"]
        facts = {"receipt": done.receipt.id, "new": done.new, "can_replay": done.can_replay}
        print_json({**facts, "receipts": receipts})
    else:
        print_lines([bundle_text.import_line(done)], sys.stdout)
    print_lines(bundle_text.import_advice(done, found))
    return 0
