"""A clean copy on another host, made from one here. The other side is runner/host.sh."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.resources import files

from git_evidence.git.checkout import VERBATIM_ATTRIBUTES, CleanCopy, write_pack
from git_evidence.git.command import split_z
from git_evidence.git.objects import object_format
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.outcome import ProcessExit
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import (
    HostClass,
)
from git_evidence.run.secrets import refuse_to_send_secrets
from git_evidence.run.sites.base import Console, Site, SiteDescription
from git_evidence.run.sites.host_files import HostWatch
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

EXPORTED = re.compile(r"(?m)^(?:export|declare -\w+) ([A-Za-z_]\w*)=", re.ASCII)


@contextmanager
def on_host(
    alias: str, checkout: CleanCopy, check: Check, state: str, console: Console
) -> Iterator[Site]:
    if outside := [path for path in check.products if os.path.isabs(path)]:
        raise EvidenceError(
            f"{outside[0]} lies outside the repository, so it cannot come back from {alias}",
            Hint(advice="have the command write it inside"),
        )
    refuse_to_send_secrets(checkout, alias)
    with (
        Connection(alias, checkout.source.outside_env, console.stderr) as connection,
        tempfile.TemporaryDirectory(dir=state) as inbox,
    ):
        yield (host := OnHost(alias, connection, checkout, inbox))
        if host.root and connection.ask("ev_remove") is None and not connection.lost:
            console.warn(f"{posixpath.dirname(host.root)} could not be removed on {alias}")


class OnHost(Site):
    """`inbox` is a folder here for the reports and outputs."""

    clean_copy = True

    def __init__(self, alias: str, connection: Connection, checkout: CleanCopy, inbox: str) -> None:
        self._alias = alias
        self._connection = connection
        self._checkout = checkout
        self._inbox = inbox
        self._problem: str | None = None
        self._parts = [(f"{n}", prefix, part) for n, (prefix, part) in enumerate(checkout.with_submodules())]
        self._need(quote("eval", files("git_evidence.runner").joinpath("host.sh").read_text()))
        self._machine = self._identify()
        self.variables = self._read_variables()
        self._need("command -v git", "could not start: the host has no git")
        folders = SCRATCH_PREFIX + os.urandom(8).hex(), os.path.basename(checkout.folder)
        opening = quote("ev_open", *folders, VERBATIM_ATTRIBUTES)
        self.root = os.fsdecode(self._need(opening, "could not start: no folder on the host"))
        for number, prefix, part in self._parts:
            self._send(number, prefix, part)

    @property
    def lost(self) -> str | None:
        return self._problem or self._connection.lost

    def succeeds(self, check: Check, argv: list[str]) -> bool:
        return self._ask_as(check, f"{quote(*argv)} 2>&1") is not None

    def describe(self, check: Check, program: str, host_class: HostClass) -> SiteDescription:
        cwd = self._ask_as(check, "pwd -P")
        env, version_of = {**self.variables, **check.env}, partial(self._version, check)
        host = describe_host(self._machine, host_class, self._resolve(check, program), self._alias)
        here = self._checkout.folder
        return SiteDescription(
            os.fsdecode(cwd[:-1]) if cwd else self._cwd(check),
            host,
            describe_environment(self._machine, here, check, env, version_of),
        )

    def execute(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        is_setup: bool,
    ) -> ProcessExit:
        if odd := [name for name in check.env if not (name.isascii() and name.isidentifier())]:
            return ProcessExit(None, f"could not start: sh cannot pass on the variable {odd[0]}")
        if self._ask_as(check, ":") is None:
            return ProcessExit(None, self.lost or no_directory_reason(self._cwd(check)))
        if not self._resolve(check, argv[0]):
            return ProcessExit(None, self.lost or not_found_reason(argv[0]))
        line = self._as(check, quote("ev_exec", *argv))
        return self._connection.run(
            line, ":" if is_setup else "ev_end_the_rest", sinks, check.timeout
        )

    def watch(self, patterns: list[str], any_change: bool) -> ProductWatcher:
        submodules = [prefix[:-1] for _, prefix, _ in self._parts[1:]]
        return HostWatch(
            self._need, self._connection, self._inbox, submodules, patterns, any_change
        )

    def since(self) -> tuple[list[str], list[str]]:
        changed = []
        for number, prefix, part in self._parts:
            listed = self._need(quote("ev_part", number, prefix, "ls-files", "-z", "--modified"))
            changed += [prefix + path for path in split_z(listed) if path in part.files]
        return changed, []

    def _need(self, line: str, problem: str = "a step on the host failed") -> bytes:
        answer = None if self.lost else self._connection.ask(line)
        if answer is None:
            self._problem = self.lost or problem
        return answer or b""

    def _send(self, number: str, prefix: str, part: CleanCopy) -> None:
        if self.lost:
            return
        with tempfile.TemporaryFile(dir=self._inbox) as pack:
            on_disk = write_pack(part, pack)
            pack.seek(0)
            receive = quote("ev_receive", prefix, object_format(part.tree))
            # After a failure, the rest of the pack must not be read as requests.
            self._connection.ask(f"{receive} || exit", pack)
        for tree in dict.fromkeys((part.tree, on_disk)):
            self._check_out(number, prefix, tree)
        commit = part.commit.id if part.commit else ""
        self._need(quote("ev_settle", prefix, part.tree, on_disk, commit))

    def _check_out(self, number: str, prefix: str, tree: str) -> None:
        line = quote("ev_check_out", number, prefix, tree)
        got = os.fsdecode(self._need(line, "could not start: no checkout on the host")).strip()
        if got != tree and not self.lost:
            diff = quote(
                "ev_part", number, prefix, "diff-tree", "-r", "-z", "--name-only", tree, got
            )
            paths = join_truncated([prefix + path for path in split_z(self._need(diff))])
            self._problem = (
                f"could not start: the tree is {got[:12]} on the host, not {tree[:12]}: {paths}"
            )

    def _identify(self) -> Machine:
        lines = os.fsdecode(self._need(quote("ev_identity", *MACHINE_ID_FILES))).split("\n")
        name, system, *rest, user, machine_id = [*lines, *[""] * 7][:7]
        name = name or self._alias
        return Machine((system, name, *rest), id_of_host(name, os.fsencode(machine_id)), user)

    def _read_variables(self) -> dict[str, str]:
        """Those that a receipt records, and those that are to be redacted."""
        known = (*RECORDED_VARIABLES, *IMAGE_VARIABLES)
        exported = EXPORTED.findall(os.fsdecode(self._need("export -p")))
        names = [name for name in exported if name in known or is_secret_name(name)]
        values = self._need(r"printf '%s\000' " + " ".join(f'"${name}"' for name in names))
        return dict(zip(names, split_z(values), strict=False))

    def _cwd(self, check: Check) -> str:
        return posixpath.normpath(posixpath.join(self.root, check.dir))

    def _as(self, check: Check, line: str) -> str:
        """In the check's directory, with its variables."""
        exports = "".join(f" && {quote('export', f'{k}={v}')}" for k, v in check.env.items())
        return f"{quote('cd', self._cwd(check))}{exports} && {line}"

    def _ask_as(self, check: Check, line: str) -> bytes | None:
        asked = f"({self._as(check, line)}) 2>/dev/null"
        return None if self.lost else self._connection.ask(asked)

    def _resolve(self, check: Check, program: str) -> str | None:
        found = self._ask_as(check, quote("ev_resolve", program))
        if not found:
            return None
        path = posixpath.join(self._cwd(check), os.fsdecode(found))
        return posixpath.normpath(re.sub("^/+", "/", path))

    def _version(self, check: Check, program: str) -> str | None:
        path = self._resolve(check, program) if (arguments := version_arguments(program)) else None
        if path is None:
            return None
        own = posixpath.relpath(path, self.root)
        if path.startswith(f"{self.root}/") and os.path.lexists(f"{self._checkout.folder}/{own}"):
            return None  # a script of the project only shares a tool's name
        asked = f"PYTHONDONTWRITEBYTECODE=1 {quote(path, *arguments)} 2>&1"
        return first_line(self._ask_as(check, asked) or b"") or None
