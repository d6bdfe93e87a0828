"""A clean copy on another host, sent there from a clean copy on this machine.

The `ev_*` shell functions that this module calls on the host are defined in runner/host.sh.
"""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from typing import NamedTuple

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.command import split_z
from git_evidence.git.copy_pack import VERBATIM_ATTRIBUTES, write_pack
from git_evidence.git.objects import object_format
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.outcome import ProcessExit
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Check, FilePatterns
from git_evidence.model.record_parts import HostClass, Reads
from git_evidence.model.records import NOT_STARTED
from git_evidence.run.secrets import refuse_to_send_secrets
from git_evidence.run.sites.base import Console, Site, SiteDescription
from git_evidence.run.sites.host_files import HostProductWatcher
from git_evidence.runner.environment import (
    IMAGE_VARIABLES,
    RECORDED_VARIABLES,
    describe_environment,
    describe_host,
)
from git_evidence.runner.products import ProductWatcher
from git_evidence.runner.redact import is_secret_name
from git_evidence.runner.ssh import Connection, quote
from git_evidence.runner.versions import first_line, version_arguments
from git_evidence.system.identity import MACHINE_ID_FILES, Machine, id_of_host
from git_evidence.system.process import OutputSink, no_directory_reason, not_found_reason
from git_evidence.system.scratch import SCRATCH_PREFIX

#: A variable's name in the output of `export -p`.
EXPORTED_NAME = re.compile(r"(?m)^(?:export|declare -\w+) ([A-Za-z_]\w*)=", re.ASCII)


@contextmanager
def open_host_site(
    alias: str, checkout: CleanCopy, check: Check, state_dir: str, console: Console
) -> Iterator["HostSite"]:
    """Connect to the host and send it the copy. Remove the copy there afterwards."""
    if outside := [path for path in check.products if os.path.isabs(path)]:
        raise EvidenceError(
            f"{outside[0]} lies outside the repository, so it cannot come back from {alias}",
            Hint(advice="have the command write it inside"),
        )
    refuse_to_send_secrets(checkout, alias)
    with (
        Connection(alias, checkout.source.outside_env, console.stderr) as connection,
        tempfile.TemporaryDirectory(dir=state_dir) as download_dir,
    ):
        site = HostSite(alias, connection, checkout, download_dir)
        yield site
        if site.root and connection.ask("ev_remove") is None and not connection.lost:
            console.warn(f"{posixpath.dirname(site.root)} could not be removed on {alias}")


class _SentRepository(NamedTuple):
    """The top-level repository of a copy, or one of its submodules."""

    number: str  # names its index file on the host
    prefix: str  # its path with a final slash; empty at the top level
    copy: CleanCopy


class HostSite(Site):
    """A clean copy on another host. Reports and outputs are downloaded into `download_dir`.

    A failed step does not raise. It sets `problem`, later steps do nothing, and the run is
    recorded as unfinished.
    """

    clean_copy = True

    def __init__(
        self, alias: str, connection: Connection, checkout: CleanCopy, download_dir: str
    ) -> None:
        self._alias = alias
        self._connection = connection
        self._checkout = checkout
        self._download_dir = download_dir
        self._problem: str | None = None
        self._repositories = [
            _SentRepository(str(number), prefix, copy)
            for number, (prefix, copy) in enumerate(checkout.with_submodules())
        ]
        self._require(quote("eval", files("git_evidence.runner").joinpath("host.sh").read_text()))
        self._machine = self._identify_machine()
        self.variables = self._read_variables()
        self._require("command -v git", f"{NOT_STARTED}: the host has no git")
        folders = SCRATCH_PREFIX + os.urandom(8).hex(), os.path.basename(checkout.folder)
        make_root = quote("ev_open", *folders, VERBATIM_ATTRIBUTES)
        self.root = os.fsdecode(self._require(make_root, f"{NOT_STARTED}: no folder on the host"))
        for repository in self._repositories:
            self._send(repository)

    @property
    def problem(self) -> str | None:
        return self._problem or self._connection.lost

    def succeeds(self, check: Check, argv: list[str]) -> bool:
        return self._probe(check, f"{quote(*argv)} 2>&1") is not None

    def describe(self, check: Check, program: str, host_class: HostClass) -> SiteDescription:
        cwd = self._probe(check, "pwd -P")
        env, version_of = {**self.variables, **check.env}, partial(self._tool_version, check)
        return SiteDescription(
            os.fsdecode(cwd[:-1]) if cwd else self._cwd(check),
            describe_host(self._machine, host_class, self._resolve(check, program), self._alias),
            describe_environment(self._machine, self._checkout.folder, check, env, version_of),
        )

    def execute(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        is_setup: bool,
    ) -> ProcessExit:
        for name in check.env:
            if not (name.isascii() and name.isidentifier()):
                return ProcessExit(None, f"{NOT_STARTED}: sh cannot pass on the variable {name}")
        if self._probe(check, ":") is None:
            return ProcessExit(None, self.problem or no_directory_reason(self._cwd(check)))
        if not self._resolve(check, argv[0]):
            return ProcessExit(None, self.problem or not_found_reason(argv[0]))
        line = self._in_check_environment(check, quote("ev_exec", *argv))
        cleanup = ":" if is_setup else "ev_end_the_rest"  # what `setup` starts stays for the check
        return self._connection.run(line, cleanup, sinks, check.timeout)

    def watch(self, patterns: FilePatterns, any_change: bool) -> ProductWatcher:
        submodules = [repository.prefix[:-1] for repository in self._repositories[1:]]
        return HostProductWatcher(
            self._require, self._connection, self._download_dir, submodules, patterns, any_change
        )

    def changes(self) -> tuple[list[str], list[str]]:
        changed = []
        for repository in self._repositories:
            modified = split_z(self._git(repository, "ls-files", "-z", "--modified"))
            files = repository.copy.files() if modified else ()
            changed += [repository.prefix + path for path in modified if path in files]
        return changed, []

    def reads(self) -> Reads:
        return Reads(unobserved="it ran on another host")

    def forget_downloads(self) -> None:
        """Prepare for another run in this copy, which may write files of the same names."""
        self._download_dir = tempfile.mkdtemp(dir=self._download_dir)

    def _require(self, line: str, problem: str = "a step on the host failed") -> bytes:
        """Run a shell line on the host and return its output. If it fails, set `problem`."""
        output = None if self.problem else self._connection.ask(line)
        if output is None:
            self._problem = self.problem or problem
        return output or b""

    def _git(self, repository: _SentRepository, *arguments: str) -> bytes:
        return self._require(quote("ev_part", repository.number, repository.prefix, *arguments))

    def _probe(self, check: Check, line: str) -> bytes | None:
        """Run a shell line in the check's environment. Return its output, or None if it fails."""
        subshell = f"({self._in_check_environment(check, line)}) 2>/dev/null"
        return None if self.problem else self._connection.ask(subshell)

    def _in_check_environment(self, check: Check, line: str) -> str:
        """Prefix a shell line so that it runs in the check's folder, with the check's variables."""
        exports = [quote("export", f"{name}={value}") for name, value in check.env.items()]
        return " && ".join([quote("cd", self._cwd(check)), *exports, line])

    def _cwd(self, check: Check) -> str:
        return posixpath.normpath(posixpath.join(self.root, check.dir))

    def _send(self, repository: _SentRepository) -> None:
        """Send a repository's tree as a pack, and check it out on the host."""
        if self.problem:
            return
        copy, prefix = repository.copy, repository.prefix
        with tempfile.TemporaryFile(dir=self._download_dir) as pack:
            tree_on_disk = write_pack(copy, pack)
            pack.seek(0)
            receive = quote("ev_receive", prefix, object_format(copy.tree))
            # After a failure, the shell must not read the rest of the pack as commands.
            self._connection.ask(f"{receive} || exit", pack)
        for tree in dict.fromkeys((copy.tree, tree_on_disk)):
            self._check_out(repository, tree)
        commit = copy.commit.id if copy.commit else ""
        self._require(quote("ev_settle", prefix, copy.tree, tree_on_disk, commit))

    def _check_out(self, repository: _SentRepository, tree: str) -> None:
        """Check a tree out, and set `problem` unless the host's files hash to the same tree."""
        line = quote("ev_check_out", repository.number, repository.prefix, tree)
        output = self._require(line, f"{NOT_STARTED}: no checkout on the host")
        actual = os.fsdecode(output).strip()
        if actual != tree and not self.problem:
            diff = self._git(repository, "diff-tree", "-r", "-z", "--name-only", tree, actual)
            paths = join_truncated([repository.prefix + path for path in split_z(diff)])
            self._problem = (
                f"{NOT_STARTED}: the tree is {actual[:12]} on the host, not {tree[:12]}: {paths}"
            )

    def _identify_machine(self) -> Machine:
        lines = os.fsdecode(self._require(quote("ev_identity", *MACHINE_ID_FILES))).split("\n")
        name, system, *rest_of_uname, user, machine_id = [*lines, *[""] * 7][:7]
        name = name or self._alias
        host_id = id_of_host(name, os.fsencode(machine_id))
        return Machine((system, name, *rest_of_uname), host_id, user)

    def _read_variables(self) -> dict[str, str]:
        """Return the host's variables that a receipt records, and those that must be redacted."""
        recorded = (*RECORDED_VARIABLES, *IMAGE_VARIABLES)
        exported = EXPORTED_NAME.findall(os.fsdecode(self._require("export -p")))
        names = [name for name in exported if name in recorded or is_secret_name(name)]
        values = self._require(r"printf '%s\000' " + " ".join(f'"${name}"' for name in names))
        return dict(zip(names, split_z(values), strict=False))

    def _resolve(self, check: Check, program: str) -> str | None:
        """Return the absolute path of a program on the host, or None if it is not found."""
        output = self._probe(check, quote("ev_resolve", program))
        if not output:
            return None
        path = posixpath.join(self._cwd(check), os.fsdecode(output))
        return posixpath.normpath(re.sub("^/+", "/", path))

    def _tool_version(self, check: Check, program: str) -> str | None:
        path = self._resolve(check, program) if (arguments := version_arguments(program)) else None
        if path is None:
            return None
        in_local_copy = f"{self._checkout.folder}/{posixpath.relpath(path, self.root)}"
        if path.startswith(f"{self.root}/") and os.path.lexists(in_local_copy):
            return None  # this is a script of the project, which only shares a tool's name
        line = f"PYTHONDONTWRITEBYTECODE=1 {quote(path, *arguments)} 2>&1"
        return first_line(self._probe(check, line) or b"") or None
