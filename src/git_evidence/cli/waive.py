"""The `waive` command."""

import sys

import click

from git_evidence.cli.new_records import sign_if_enabled
from git_evidence.cli.options import StrictCommand, complete_check, complete_revision, json_option
from git_evidence.explain import documents
from git_evidence.explain.record_text import objection_lines
from git_evidence.explain.status import judge_commit
from git_evidence.git.history import is_pushed
from git_evidence.git.objects import Commit
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, sync_command
from git_evidence.model.phrases import MANY_CHECKS, join_truncated
from git_evidence.model.records import Waiver
from git_evidence.system.terminal import HighlightedLine, Line, hint_line, print_json, print_lines
from git_evidence.team import waiving


@click.command(cls=StrictCommand, short_help="Admit a commit without a pass, on the record.")
@click.argument("names", nargs=-1, metavar="[CHECK...]", shell_complete=complete_check)
@click.option("--reason", required=True, help="Why. It is shown wherever the waiver counts.")
@click.option(
    "--commit",
    "revs",
    multiple=True,
    default=["HEAD"],
    metavar="REV",
    shell_complete=complete_revision,
    help="A commit whose tree the waiver is for. Default: HEAD.",
)
@json_option
def waive(names: tuple[str, ...], reason: str, revs: tuple[str, ...], as_json: bool) -> None:
    """Admit a commit's tree although CHECK has no pass on it. With no policy, name no check.

    A stanza's name stands for those of its checks that lack a pass.
    """
    with Repository() as repo:
        rev_of = {repo.commit(rev): rev for rev in revs}
        waived = waiving.waive(repo, list(rev_of), names, reason)
        all_waivers = [waiver for waivers in waived.values() for waiver in waivers]
        sign_if_enabled(repo, all_waivers)
        advice: list[Line] = []
        for commit, waivers in waived.items():
            if objection := judge_commit(repo, commit).trust.objection(waivers[0]):
                advice += objection_lines(objection, commit)
            elif rev_of[commit] != "HEAD" and remote_names(repo) and not is_pushed(repo, commit):
                hint = Hint(sync_command(commit=commit.id), "if someone else will push it")
                advice.append(hint_line(hint))
    if as_json:
        print_json({"waivers": [documents.record_json(waiver) for waiver in all_waivers]})
    else:
        for commit, waivers in waived.items():
            print_lines(_waived_lines(commit, waivers), sys.stdout)
    print_lines(advice)


def _waived_lines(commit: Commit, waivers: list[Waiver]) -> list[Line]:
    where = f" for the tree of {commit.id[:7]}"
    if len(waivers) > MANY_CHECKS:
        checks = join_truncated([str(waiver.check) for waiver in waivers], 3)
        return [HighlightedLine(f"{checks} are ", "waived", where)]
    return [
        HighlightedLine(f"{w.check or 'the gate'} is ", "waived", f"{where} ({w.short_id})")
        for w in waivers
    ]
