import sys
from collections.abc import Sequence

import click

from git_evidence.cli.options import json_option, revision_argument
from git_evidence.explain import documents, record_text
from git_evidence.explain.record_text import not_signed
from git_evidence.git.repository import Repository
from git_evidence.git.settings import signing_enabled
from git_evidence.model.phrases import pluralize
from git_evidence.model.records import Record
from git_evidence.system.terminal import print_json, print_lines
from git_evidence.team.signing import sign_commit, sign_records


@click.command(short_help="Sign your own records for a commit.")
@revision_argument
@json_option
def sign(rev: str, as_json: bool) -> None:
    """Sign the receipts, waivers and approvals for REV that were made in this repository.

    It uses the SSH key that git signs with, user.signingKey. Failures are signed too.
    """
    with Repository() as repo:
        commit = repo.commit(rev)
        signatures, already, foreign = sign_commit(repo, commit)
    if as_json:
        print_json({"signatures": [documents.record_json(one) for one in signatures.values()]})
        return
    lines = [f"signed {record.short_id}  {record_text.gist(record)}" for record in signatures]
    why = [f"{pluralize(already, 'record')} signed already"] if already else []
    why += [f"{pluralize(foreign, 'record')} made elsewhere"] if foreign else []
    nothing = f"nothing to sign for {commit.id[:7]}: {', '.join(why) or 'it has no records'}"
    print_lines(lines or [nothing], sys.stdout)


def sign_if_asked(repo: Repository, records: Sequence[Record]) -> None:
    if signing_enabled(repo) and (error := sign_records(repo, records)):
        print_lines(not_signed(error))
