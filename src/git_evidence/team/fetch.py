"""Fetches what a CI job's checkout leaves out, and `verify` needs."""

import re

from git_evidence.git.history import is_shallow
from git_evidence.git.remote import Remote, remote_names
from git_evidence.git.repository import Repository
from git_evidence.model.records import is_object_id
from git_evidence.team.syncing import Scope, choose_remote, sync, transport_to


class Fetcher:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._remote = choose_remote(repo, None)

    def evidence(self) -> None:
        sync(self._repo, self._remote, Scope(publish=False))

    def revision(self, name: str) -> str:
        """Gets a commit that is not here, and brings a remote's branch up to date.

        Gives the name that it has here: for what only the remote had, a tracking ref or an id.
        """
        if name.endswith("/HEAD"):
            name = self._repo.ref_named(name) or name
        short, here = name.removeprefix("refs/remotes/"), self._repo.find_commit(name)
        if not re.fullmatch(r"[^\s~^:?*\[\\]+(?<!HEAD)", name) or "@{" in name:
            if not here and is_shallow(self._repo):  # such as HEAD~2
                self.history()
            return name
        remote = next((r for r in remote_names(self._repo) if short.startswith(f"{r}/")), None)
        if remote is None and here:
            return name
        # An existing history is never cut shorter, and a new one is no longer than is needed.
        depth = ("--depth=1",) if is_shallow(self._repo) and not here else ()
        transport = transport_to(self._repo, remote or self._remote)
        if is_object_id(name):
            transport.fetch(name, options=depth)
            return name
        if remote:
            ref = f"refs/heads/{short.removeprefix(f'{remote}/')}"
        else:  # a branch first, so that no tag can pass for the default branch
            meanings = (name, f"refs/heads/{name}", f"refs/tags/{name}")
            tips = transport.refs(*meanings).tips
            if not (ref := next((one for one in meanings if one in tips), "")):
                return name
            if not ref.startswith("refs/heads/"):
                transport.fetch(ref, options=depth)
                return tips[ref]
        tracking = Remote(self._repo, transport.name).tracking_ref(ref)
        transport.fetch(f"+{ref}:{tracking}", options=depth)
        return tracking

    def history(self) -> None:
        options = ("--quiet", "--unshallow", "--no-tags", "--no-recurse-submodules")
        self._repo.git.run("fetch", *options, "--no-write-fetch-head", "--", self._remote)
