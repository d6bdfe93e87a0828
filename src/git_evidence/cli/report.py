"""The `report` command."""

from pathlib import Path

import click

from git_evidence.cli.options import StrictCommand, complete_revision, json_option
from git_evidence.git.excludes import command_to_ignore, ignore_rule_for
from git_evidence.git.read_only_repository import open_repository
from git_evidence.history.report import comment, page
from git_evidence.history.report.gathering import DEFAULT_COMMITS, MAX_COMMITS, gather, report_json
from git_evidence.model.hints import Hint
from git_evidence.system.files import write_atomically
from git_evidence.system.terminal import hint_line, print_lines


@click.command(
    cls=StrictCommand, short_help="Write a history's evidence as a web page or as Markdown."
)
@click.argument("revision", metavar="[RANGE]", default="HEAD", shell_complete=complete_revision)
@click.option(
    "--format",
    "form",
    type=click.Choice(("html", "markdown"), case_sensitive=False),
    help="Default: html if PATH ends in .html or .htm, otherwise markdown.",
)
@click.option(
    "-o",
    "--output",
    "path",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
    default="-",
    metavar="PATH",
    help="Where to write it. Default: standard output.",
)
@click.option(
    "-n",
    "--max-count",
    type=click.IntRange(1, MAX_COMMITS),
    metavar="N",
    help=f"Only the newest N commits. Default: {DEFAULT_COMMITS},"
    f" or {MAX_COMMITS} of a range A..B.",
)
@json_option
def report(
    revision: str, form: str | None, path: str, max_count: int | None, as_json: bool
) -> None:
    """Report on the commits of a range A..B, or on those up to a revision, by default HEAD. It
    quotes logs and replies. Exits 0 whatever it shows.
    """
    if not path or path.endswith("/"):
        raise click.UsageError("-o takes the path of a file")
    if as_json and form:
        raise click.UsageError("--json is a format of its own, so it does not go with --format")
    if as_json:
        render = report_json
    elif form == "html" or (not form and path.lower().endswith((".html", ".htm"))):
        render = page.render
    else:
        render = comment.render
    with open_repository() as repo:
        data = render(gather(repo, revision, max_count)).encode()
        if path == "-":
            click.echo(data, nl=False)
            return
        write_atomically(Path(path), data)
        if rule := ignore_rule_for(repo, path):
            ignore = command_to_ignore(repo, [rule])
            hint = Hint(ignore, "it changes the tree that checks run on; to ignore it")
            print_lines([hint_line(hint)])
