"""The `sign` command."""

import sys
from collections import Counter

import click

from git_evidence.cli.options import json_option, revision_argument
from git_evidence.explain import documents, record_text
from git_evidence.git.repository import Repository
from git_evidence.model.phrases import MANY_CHECKS, pluralize
from git_evidence.model.records import CheckRecord, Receipt, Record
from git_evidence.system.terminal import print_json, print_lines
from git_evidence.team.signing import sign_commit


@click.command(short_help="Sign your own records for a commit.")
@revision_argument
@json_option
def sign(rev: str, as_json: bool) -> None:
    """Sign the receipts, waivers and approvals for REV that were made in this repository.

    It uses the SSH key that git signs with, user.signingKey. Failures are signed too.
    """
    with Repository() as repo:
        commit = repo.commit(rev)
        signatures, already_signed, made_elsewhere = sign_commit(repo, commit)
    if as_json:
        print_json({"signatures": [documents.record_json(new) for new in signatures.values()]})
        return
    lines = _signed_lines(list(signatures))
    reasons = [f"{pluralize(already_signed, 'record')} signed already"] if already_signed else []
    reasons += [f"{pluralize(made_elsewhere, 'record')} made elsewhere"] if made_elsewhere else []
    nothing = f"nothing to sign for {commit.id[:7]}: {', '.join(reasons) or 'it has no records'}"
    print_lines(lines or [nothing], sys.stdout)


def _signed_lines(records: list[Record]) -> list[str]:
    """Return a line for each record or, if they are of many checks, a count of each sort."""
    if len({record.check for record in records if isinstance(record, CheckRecord)}) <= MANY_CHECKS:
        return [f"signed {r.short_id}  {record_text.describe_record(r)}" for r in records]
    sorts = Counter(r.result if isinstance(r, Receipt) else r.kind for r in records)
    counts = ", ".join(f"{count} {sort}" for sort, count in sorts.items())
    return [f"signed {len(records)} records: {counts}"]
