"""Describes the programs and packages with which a check would run on this machine."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from string import Template

from git_evidence.model.policy import Check, json_digest
from git_evidence.model.record_parts import Environment
from git_evidence.runner.packages import installed_packages
from git_evidence.runner.shell import find_program
from git_evidence.runner.started_programs import started_programs
from git_evidence.runner.versions import ToolVersions, file_stamp

SHELL_WORD = re.compile(r""""[^"]*"|'[^']*'|[^\s"'=;&|]+""")
# Also within quotes and lists, as in `sh -c '. venv/bin/activate'` and `PATH=venv/bin:$PATH`.
UNQUOTED_PATH = re.compile(r"""[^\s"'=;&|():]+""")


class Toolchain:
    """The tools of one check in the tree at `root`. Tools' answers are cached in `state_dir`."""

    def __init__(
        self,
        check: Check,
        root: str,
        env: Mapping[str, str],
        state_dir: str,
        set_permissions: Callable[[Path], None],
    ) -> None:
        self._check = check
        self.root = root
        self.cwd = os.path.realpath(os.path.join(root, check.dir))
        self.env = env
        cache = os.path.join(state_dir, "versions")
        self.versions = ToolVersions(cache, root, self.cwd, env, set_permissions)

    def details(self) -> Environment:
        """Return the fields of a receipt's environment that only a local run has."""
        packages = installed_packages(self.pythons(), self.root, self.cwd, self.env, self.versions)
        return Environment(
            programs=[self._relative_if_inside(path) for path in self.programs()],
            node=self.versions.version_of("node") if "node" in packages else None,
            packages=packages,
        )

    def fingerprint(self) -> str:
        """Return a digest that changes with a program, a tool's version or an installed package.

        A program outside the tree is also known by its file, since most cannot be asked for a
        version.
        """
        versions = map(self.versions.version_of, ("python3", "cc", self._check.program))
        outside = [path for path in self.programs() if not Path(path).is_relative_to(self.root)]
        stamps = [file_stamp(path) for path in outside]
        return json_digest({**self.details().json, "versions": [*versions], "files": stamps})[:16]

    def programs(self) -> list[str]:
        """Return the paths of the programs that the command names."""
        paths = (
            find_program(program.name, os.path.join(self.cwd, program.folder), self.env)
            for program in started_programs(self._check.run)
        )
        return list(dict.fromkeys(filter(None, paths)))

    def pythons(self) -> list[str]:
        """Return the Python interpreters that the command is likely to use.

        These are the interpreters of the virtual environments that it names. Failing that, they
        are the Pythons among its programs, or else the `python3` on PATH.
        """
        programs = self.programs()
        paths = [os.path.normpath(path) for path in (*programs, *self._paths_in_command())]
        folders = {f for path in paths for f in (path, os.path.dirname(path)) if f.endswith("/bin")}
        if venv_bins := [folder for folder in folders if os.path.exists(f"{folder}/../pyvenv.cfg")]:
            return sorted(f"{folder}/python" for folder in venv_bins)
        named = [path for path in programs if os.path.basename(path).startswith("python")]
        return named or list(filter(None, [find_program("python3", self.cwd, self.env)]))

    def _paths_in_command(self) -> list[str]:
        """Return whatever in the command looks like a path, with `~` and variables expanded."""
        run, variables = self._check.run, {**self.env, "PWD": self.cwd}
        words = [w.strip("\"'") for w in SHELL_WORD.findall(run)] if isinstance(run, str) else run
        parts = {part for word in words for part in (word, *UNQUOTED_PATH.findall(word))}
        paths = (os.path.expanduser(Template(part).safe_substitute(variables)) for part in parts)
        return [os.path.join(self.cwd, path) for path in paths if "/" in path]

    def _relative_if_inside(self, path: str) -> str:
        is_inside = Path(path).is_relative_to(self.root)
        return f"./{os.path.relpath(path, self.root)}" if is_inside else path
