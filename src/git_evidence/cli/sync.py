"""The `sync` command."""

import sys

import click

from git_evidence.cli.options import complete_remote, complete_revision, json_option
from git_evidence.git.repository import Repository
from git_evidence.git.settings import posts_statuses
from git_evidence.git.size_limit import LIMIT_SETTING
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.phrases import pluralize
from git_evidence.system.terminal import hint_line, print_json, print_lines, warning_line
from git_evidence.team import syncing


@click.command(short_help="Exchange evidence with a remote.")
@click.argument("remote", required=False, shell_complete=complete_remote)
@click.option("--all", "everything", is_flag=True, help="Publish work in progress too.")
@click.option(
    "--commit",
    "revs",
    multiple=True,
    metavar="REV",
    shell_complete=complete_revision,
    help="Publish for this commit too, although the remote may lack it.",
)
@click.option("--fetch-only", is_flag=True, help="Publish nothing.")
@click.option(
    "--artifacts", is_flag=True, help="Move logs, reports, outputs, replies and patches too."
)
@json_option
def sync(
    remote: str | None,
    everything: bool,
    revs: tuple[str, ...],
    fetch_only: bool,
    artifacts: bool,
    as_json: bool,
) -> None:
    """Fetch the evidence of REMOTE, merge it, and publish ours for the commits that it has.

    REMOTE is a name or a URL, by default the one that `git push` would use. Nothing is forced.
    """
    if (everything or revs) and fetch_only:
        raise click.UsageError(
            "--fetch-only publishes nothing, so it goes with neither --all nor --commit"
        )
    with Repository() as repo:
        commits = [repo.commit(rev) for rev in revs]
        scope = syncing.SyncScope(not fetch_only, everything, artifacts, commits)
        name = syncing.choose_remote(repo, remote)
        try:
            result = syncing.sync(repo, name, scope)
        except EvidenceError:
            _post_statuses(repo, name, scope, is_synced=False)  # a failure turns the tick red
            raise
        _post_statuses(repo, name, scope, is_synced=True)
    if result.left_out:
        print_lines(warning_line(f"not published: {cause}") for cause in result.left_out)
        advice = f"if all who read it have the memory, raise {LIMIT_SETTING} here and there"
        print_lines([hint_line(Hint(advice=advice))])
    if as_json:
        print_json({key: value for key, value in result._asdict().items() if value != []})
        return
    parts = ["fetched new evidence" if result.fetched else "nothing new to fetch"]
    if not fetch_only:
        stored = f" and {pluralize(result.published_artifacts, 'artifact')}" if artifacts else ""
        parts.append(f"published {pluralize(result.published, 'record')}{stored}")
    print_lines([f"{result.remote}: {'; '.join(parts)}"], sys.stdout)


def _post_statuses(repo: Repository, name: str, scope: syncing.SyncScope, is_synced: bool) -> None:
    if scope.publish and _posts_statuses(repo):
        from git_evidence.forges.for_commands import post_for_sync  # loads an HTTP library

        print_lines(post_for_sync(repo, name, scope.commits, is_synced))


def _posts_statuses(repo: Repository) -> bool:
    try:
        return posts_statuses(repo)
    except EvidenceError as error:
        print_lines([warning_line(error.message)])
        return False
