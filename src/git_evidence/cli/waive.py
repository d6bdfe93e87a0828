import sys

import click

from git_evidence.cli.options import complete_check, complete_revision, json_option
from git_evidence.cli.sign import sign_if_asked
from git_evidence.explain import documents
from git_evidence.explain.record_text import does_not_count
from git_evidence.explain.status import judge_here
from git_evidence.git.history import is_pushed
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.system.terminal import HighlightedLine, hint_line, print_json, print_lines
from git_evidence.team import waiving


@click.command(short_help="Admit a commit without a pass, on the record.")
@click.argument("names", nargs=-1, metavar="[CHECK...]", shell_complete=complete_check)
@click.option("--reason", required=True, help="Why. It is shown wherever the waiver counts.")
@click.option(
    "--commit",
    "rev",
    default="HEAD",
    metavar="REV",
    shell_complete=complete_revision,
    help="The commit whose tree the waiver is for. Default: HEAD.",
)
@json_option
def waive(names: tuple[str, ...], reason: str, rev: str, as_json: bool) -> None:
    """Admit one commit's tree although CHECK has no pass on it. With no policy, name no check."""
    with Repository() as repo:
        commit = repo.commit(rev)
        waivers = waiving.waive(repo, commit, names, reason)
        sign_if_asked(repo, waivers)
        objection = judge_here(repo, commit).trust.objection(waivers[0])
        for_others = rev != "HEAD" and remote_names(repo) and not is_pushed(repo, commit)
    if as_json:
        print_json({"waivers": [documents.record_json(waiver) for waiver in waivers]})
    for waiver in [] if as_json else waivers:
        where = f" for the tree of {commit.id[:7]} ({waiver.short_id})"
        print_lines(
            [HighlightedLine(f"{waiver.check or 'the gate'} is ", "waived", where)], sys.stdout
        )
    print_lines(does_not_count(objection, commit))
    if for_others and not objection:
        print_lines(
            [
                hint_line(
                    f"if someone else will push it: git evidence sync --commit {commit.id[:12]}"
                )
            ]
        )
