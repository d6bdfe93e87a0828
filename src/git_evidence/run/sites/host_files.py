"""Finds the reports and outputs that a run wrote on another host, and downloads them."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from git_evidence.model.paths import escapes_folder
from git_evidence.model.policy import FilePatterns
from git_evidence.run.collecting import MAX_FILES, MIB
from git_evidence.runner.products import ProductWatcher, is_excluded
from git_evidence.runner.ssh import Connection, quote

# `git ls-files --debug` is the one way to ask for a file's times with sh and git alone.
FILE_ENTRY = re.compile(rb"([^\0]+)\0(  ctime: .*\n)((?:  \w+: .*\n){4})")
# What `git cat-file --batch` prints before the content of a file.
BLOB_HEADER = re.compile(rb"([0-9a-f]{40}) blob (\d+)\n")


class HostProductWatcher(ProductWatcher):
    """Watches files on another host. Its `root` is the local folder that they are downloaded to.

    `require` runs a shell line on the host and returns its output; see `HostSite._require`.
    """

    def __init__(
        self,
        require: Callable[[str], bytes],
        connection: Connection,
        download_dir: str,
        submodules: list[str],
        patterns: FilePatterns,
        any_change: bool,
    ) -> None:
        self._require = require
        self._connection = connection
        self._submodules = submodules
        super().__init__(download_dir, patterns, any_change)

    def _states(self) -> dict[str, object]:
        forms = (":(literal){}", ":(glob){}", ":(glob){}/**")
        pathspecs = [form.format(pattern) for pattern in self._patterns.included for form in forms]
        line = quote("ev_list", os.urandom(4).hex(), *self._submodules, "--", *pathspecs)
        return {
            os.fsdecode(path): (ctime if self._any_change else b"", other_metadata)
            for path, ctime, other_metadata in FILE_ENTRY.findall(self._require(line))
            if not escapes_folder(os.fsdecode(path))
            and not is_excluded(os.fsdecode(path), self._patterns)
        }

    def _download(self, paths: list[str]) -> None:
        wanted = [path for path in paths[: MAX_FILES + 1] if not Path(self.root, path).exists()]
        if not wanted:
            return
        with tempfile.TemporaryFile(dir=self.root) as received:
            is_complete = self._connection.stream(quote("ev_send", *wanted), received.write)
            received.seek(0)
            files = (Path(self.root, path) for path in wanted)
            if not (is_complete and all(_unpack(received, file) for file in files)):
                self._connection.lost = self._connection.lost or "the outputs did not arrive whole"


def _unpack(received: BinaryIO, target: Path) -> bool:
    """Write the next received file to `target`. Return whether it matches the host's hash."""
    executable, line = received.readline(10) == b"x\n", received.readline(100)
    if not (header := BLOB_HEADER.fullmatch(line)):
        return line == b"none missing\n"  # a link to a folder, or to nothing
    remaining, digest = int(header[2]), hashlib.sha1(b"blob %s\0" % header[2])
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(target, "wb") as file:
        while chunk := received.read(min(remaining, MIB)):
            remaining -= file.write(chunk)
            digest.update(chunk)
    target.chmod(0o755 if executable else 0o644)
    return received.read(1) == b"\n" and digest.hexdigest().encode() == header[1]
