"""Asks git what the user's own `git push` would send, and runs that push."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from git_evidence.git.command import config_options
from git_evidence.git.history import rev_list
from git_evidence.git.remote import push_urls, remote_names
from git_evidence.git.repository import Repository
from git_evidence.git.transport import strip_credentials
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git
from git_evidence.model.push_arguments import PushArguments
from git_evidence.model.refs import RefUpdate
from git_evidence.system.child import run_in_foreground

#: These follow the user's options, and so override them.
LISTING_OPTIONS = (
    *("--no-progress", "--no-quiet", "--porcelain", "--dry-run"),
    *("--no-verify", "--recurse-submodules=no"),
)
LISTING_SETTINGS = ("core.abbrev=no", "push.negotiate=false")
#: A line of `git push --porcelain` for a fast-forward, a forced update or a new ref.
SENT_REF = re.compile(r"(?m)^[ +*]\t(.*):([^:\t]+)\t(?:([0-9a-f]+)\.{2,3}([0-9a-f]+))?")


class PlannedPush(NamedTuple):
    """What a push would send to one URL. Deletions, and refs that git rejects, are left out."""

    remote: str  # its name, or the URL as it was typed
    url: str
    updates: list[RefUpdate]


class PushWouldFail(EvidenceError):
    """Git could not even say what it would push. `lines` are its own words."""

    def __init__(self, stderr: bytes) -> None:
        super().__init__("git cannot make this push")
        self.lines = strip_credentials(stderr.decode(errors="replace")).expandtabs().splitlines()


def plan_push(
    repo: Repository, arguments: PushArguments, while_connecting: Callable[[], object]
) -> list[PlannedPush]:
    """Return what the push would send to each of its URLs."""
    remote = target_remote(repo, arguments)
    urls = push_urls(repo, remote)
    command = repo.git.with_options(*config_options(LISTING_SETTINGS))
    words = arguments.with_options(*LISTING_OPTIONS)
    exit_code, stdout, stderr = repo.connections.run(
        command, urls[0], "push", "--dry-run", *words, meanwhile=while_connecting
    )
    _, *parts = re.split(r"(?m)^To (.*)\n", stdout)
    printed_urls, listings = parts[::2], parts[1::2]
    if exit_code and not listings:
        raise PushWouldFail(stderr)
    if len(urls) != len(listings):  # `urls` are preferred, since git prints no user's name
        urls = printed_urls
    return [
        PlannedPush(remote, url, [_parse_update(repo, ref) for ref in SENT_REF.finditer(listing)])
        for url, listing in zip(urls, listings, strict=True)
    ]


def target_remote(repo: Repository, arguments: PushArguments) -> str:
    """Return the name or the URL of the remote that git pushes to."""
    if arguments.repository:
        return arguments.repository
    branch = repo.full_ref_name("HEAD").removeprefix("refs/heads/")
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    names = remote_names(repo)
    fallback = names[0] if len(names) == 1 else "origin"
    return next(filter(None, map(repo.config.get, keys)), fallback)


def unpushed_branches(repo: Repository, tip: str, remote: str) -> list[str]:
    """List the branches in the history of `tip` whose commits the remote is not known to have."""
    unpushed = set(repo.git.text("rev-list", tip, "--not", f"--remotes={remote}/*", "--").split())
    listing = repo.git.text("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads")
    pairs = (line.partition(" ") for line in listing.split("\n"))
    return [ref for commit, _, ref in pairs if commit in unpushed]


def oldest_first(repo: Repository, commits: Sequence[str], pushed: Sequence[str]) -> list[str]:
    """Sort commits so that each follows its ancestors. The walk ends at the `pushed` ones."""
    names = [*commits, *(f"^{commit}" for commit in pushed)]
    walked = rev_list(repo, names, ("--topo-order", "--reverse")) if len(commits) > 1 else ()
    positions = {os.fsdecode(line.strip()): number for number, line in enumerate(walked)}
    return sorted(commits, key=lambda commit: positions.get(commit, -1))


def run_push(
    arguments: Sequence[str], settings: Sequence[str] = (), variables: Mapping[str, str] = {}
) -> int:
    """Run `git push` as if the user had typed it, and return its exit code."""
    argv = ["git", *config_options(settings), "push", *arguments]
    return run_in_foreground(argv, {**os.environ, **variables})


def _parse_update(repo: Repository, line: re.Match[str]) -> RefUpdate:
    source, ref, old, new = line.groups()
    if not new:  # git prints no id for a new ref
        if not (found := repo.objects.read(source)):
            hint = Hint(git("branch", "NAME", source), "push it as a branch")
            raise EvidenceError(f"cannot tell which commit {source} is", hint)
        new = found.id
    return RefUpdate(source, new, ref, old)
