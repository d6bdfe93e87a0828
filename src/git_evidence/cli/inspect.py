"""The `inspect` command."""

import sys
from contextlib import ExitStack, suppress

import click

from git_evidence.bundles import bundle_text
from git_evidence.bundles.bundle_checks import inspect_path
from git_evidence.bundles.inspection import InspectedKind, Inspection, InspectionState
from git_evidence.cli.options import json_option
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.patches.drift import compare_with_disk
from git_evidence.run.provenance import provenance_mismatches
from git_evidence.system.terminal import print_json, print_lines

# The first state that any of the inspected paths has gives the exit code.
EXIT_CODES = {InspectionState.REJECTED: 1, InspectionState.INCOMPLETE: 2, InspectionState.OK: 0}


@click.command(short_help="Check a RECEIPT.json, a bundle, a ledger entry or a frozen set.")
@click.argument("path", type=click.Path())
@click.argument("other", type=click.Path(), required=False)
@json_option
def inspect(path: str, other: str | None, as_json: bool) -> int:
    """Check the RECEIPT.json, the ledger entry or the bundle at PATH, and recompute its hashes.
    A provenance.json stands for its bundle. No repository is needed. Exits 1 if it is rejected, and
    2 if it is incomplete. For a frozen set, it exits 1 unless the files here still match.

    With the bundle OTHER too, it also exits 1 unless the two are comparable as model evaluations.
    """
    inspections = _inspect_paths([path] if other is None else [path, other])
    states = {inspection.state for inspection in inspections}
    exit_code = next(code for state, code in EXIT_CODES.items() if state in states)
    reports = [bundle_text.inspection_document(inspection) for inspection in inspections]
    lines = [line for inspected in inspections for line in bundle_text.inspection_lines(inspected)]
    document = reports[0]
    if other is not None:
        reasons = _why_not_comparable(*inspections)
        document = {"comparable": not reasons, "reasons": reasons, "bundles": reports}
        lines += bundle_text.comparison_lines(reasons)
        exit_code = exit_code or int(bool(reasons))
    if as_json:
        print_json(document)
    else:
        print_lines(lines, sys.stdout)
    print_lines(line for inspected in inspections for line in bundle_text.cause_lines(inspected))
    return exit_code


def _inspect_paths(paths: list[str]) -> list[Inspection]:
    """Inspect each path, with the help of the current repository if there is one."""
    with ExitStack() as stack:
        repo = None
        with suppress(EvidenceError):
            repo = stack.enter_context(Repository())
        inspections = [inspect_path(repo, path) for path in paths]
        for inspection in inspections:
            if inspection.kind == InspectedKind.FROZEN:
                compare_with_disk(repo.root if repo and repo.has_worktree else ".", inspection)
    return inspections


def _why_not_comparable(first: Inspection, second: Inspection) -> list[str]:
    unsound = [
        f"{inspection.path} is no sound bundle"
        for inspection in (first, second)
        if inspection.kind != InspectedKind.BUNDLE or inspection.problems
    ]
    return unsound or provenance_mismatches(first.fields, second.fields)
