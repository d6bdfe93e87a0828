"""JavaScript: the build, test and lint scripts of a package or a workspace."""

import posixpath
import re
from collections.abc import Iterator

from git_evidence.install.ecosystems import node_scripts, node_workspace
from git_evidence.install.ecosystems.findings import (
    BUILD,
    NO_REPORT,
    TESTS,
    Finding,
    OpenQuestion,
    ProposedCheck,
)
from git_evidence.install.ecosystems.node_managers import (
    LOCK_FILES_BY_MANAGER,
    NodePackage,
    find_manager,
    read_package,
    workspace_members,
)
from git_evidence.install.ecosystems.node_scripts import REPORT, JunitOptions
from git_evidence.install.ecosystems.project import Project
from git_evidence.install.ecosystems.task_runners import (
    TEST_FILE,
    find_task_runner,
    only_runs_the_script,
)
from git_evidence.install.ecosystems.workspaces import each_for, stanza_comment
from git_evidence.model.policy import FROM_ROOT_MARK, Check

MANIFESTS = ("package.json",)
LOCK_FILES = tuple(name for names in LOCK_FILES_BY_MANAGER.values() for name in names)
#: The usual names of each role's script, the best first.
TEST_SCRIPTS = ("test", "test:ci", "test:run", "test:unit")
LINT_SCRIPTS = {
    "lint": ("lint:check", "lint"),
    "types": ("typecheck", "type-check", "check-types", "check:types", "test:types", "types"),
    "format": (
        *("format:check", "format-check", "check:format", "check-format", "fmt:check"),
        *("prettier:check", "format", "fmt", "prettier"),
    ),
}
TASK_RUNNER = r"(?<![\w-])(?:turbo|nx|lage|moon|rush|wireit)(?![\w-])"
MAY_BE_A_TEST = r"(?i)(?:.*[/._-])?(?:tests?|specs?)[/._-].*"


def propose(project: Project) -> Iterator[Finding]:
    if project.has(*MANIFESTS):
        yield from _NodeProject(project).findings()


class _NodeProject:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._manager = find_manager(project)
        root = read_package(project)
        self._partial_scripts = {
            name
            for name in root.scripts
            if node_scripts.depends_on_history(node_scripts.full_text(root, name))
        }
        whole = {name: it for name, it in root.scripts.items() if name not in self._partial_scripts}
        self._root = root._replace(scripts=whole)
        self._members = workspace_members(project)
        self._runner = find_task_runner(project, root, self._members)
        self._is_workspace = bool(self._members or self._runner)
        self._has_dependencies = self._is_workspace or bool(self._root.dependencies)

    def findings(self) -> Iterator[Finding]:
        scripts = [name for name in TEST_SCRIPTS if self._command(name)]
        tests = next((it for it in scripts if not node_scripts.never_ends(self._text(it))), None)
        covered = node_scripts.scripts_run_by(self._root, tests) if tests else set()
        build = self._command("build")
        needs = (BUILD,) if build and self._imports_its_build() else ()
        # In a workspace the linters need the build too, so it is a check even if the tests build.
        if build and ("build" not in covered or self._is_workspace):
            yield self._proposal("build", Check(BUILD, build), "The build script.")
        else:
            needs = ()
        if check := self._stanza(tests) or self._tests(tests):
            comment = stanza_comment(check.each) if check.each else "The tests."
            comment += " With CI set, a runner neither watches nor writes snapshots."
            check = check._replace(env={"CI": "true", **check.env})
            check = check._replace(needs=() if "build" in covered or check.each else needs)
            comment += "" if check.junit else f" {NO_REPORT}"
            yield self._proposal(tests or "test", check, comment)
        elif scripts:
            yield OpenQuestion(f"left out the script {scripts[0]}, which watches and never ends")
        elif "test" in self._partial_scripts:
            yield OpenQuestion("left out the script test, which tests only what has changed")
        for role, names in LINT_SCRIPTS.items():
            name = next(filter(self._command, names), None)
            generates_types = name == "types" and "--noEmit" not in self._text(name)
            if name and name not in covered and not generates_types:
                yield self._linter(role, name, needs if self._members and role != "format" else ())
        if check and not self._can_isolate and not self._project.in_place:
            yield OpenQuestion(
                f"found no lock file of {self._manager.name}, so its checks run in the worktree,"
                " with the packages that you installed"
            )

    @property
    def _can_isolate(self) -> bool:
        return self._manager.has_lock_file or not self._has_dependencies

    def _command(self, script: str) -> str | tuple[str, ...] | None:
        """Return the command for a script: the root's, or else the one of every member."""
        if script in self._root.scripts:
            return self._manager.script(script)
        if self._runner and script in self._runner.tasks:
            return self._manager.program(*self._runner.command, script)
        if any(script in member.scripts for member in self._members):
            return self._manager.in_members(script, self._members)
        return None

    def _text(self, script: str) -> str:
        """Return all that the script's command may run, in the root and in the members."""
        own = node_scripts.full_text(self._root, script)
        if own and not re.search(rf"(?:turbo|nx|lerna|pnpm|npm|yarn|bun) .*\b{script}\b", own):
            return own
        return " && ".join([own, *(node_scripts.full_text(it, script) for it in self._members)])

    def _imports_its_build(self) -> bool:
        """Return whether tests may load built files: other packages, or an untracked entry."""
        manifest = self._project.json("package.json")
        entries = str([manifest.get(key) for key in ("main", "module", "exports", "bin")])
        paths = re.findall(r"'([^'*]+\.[cm]?js)'", entries)
        return self._is_workspace or not all(map(self._project.holds, paths))

    def _stanza(self, script: str | None) -> Check | None:
        """Return a stanza that tests each package by itself, if that needs no build."""
        project, root, members = self._project, self._root, self._members
        if not script or project.in_place or not self._can_isolate:
            return None
        script = node_scripts.without_alias(root, script)
        globs, tested = node_workspace.tested_packages(project, root, members, script)
        used = node_workspace.used_packages(project, root, members, tested)
        texts = " ".join(node_scripts.full_text(package, script) for package in tested)
        needs_task_runner = self._runner and not (
            "turbo" in self._runner.command and only_runs_the_script(project, script, tested + used)
        )
        if (
            needs_task_runner
            or self._shared_cache(texts)
            or node_workspace.installs_from_the_tree(project, root, members)
            or not node_workspace.are_tested_from_source(project, root, tested, used)
            or not (each := each_for(project, globs, [package.folder for package in tested]))
        ):
            return None
        check = Check(TESTS, self._manager.script(script), each=each)
        options = self._common_junit_options(script, tested)
        # A report would fail the check of a package that has the script, but no test yet.
        if options and all(project.within(it.folder).matching(MAY_BE_A_TEST) for it in tested):
            run = self._manager.passing(self._manager.script(script), options.arguments)
            return check._replace(run=run, env=options.env, junit=(REPORT,))
        return check

    def _tests(self, script: str | None) -> Check | None:
        script = script and node_scripts.without_alias(self._root, script)
        run = self._command(script) if script else None
        if not (script and run):
            uses_bun = self._manager.name == "bun" and "test" not in self._root.scripts
            if uses_bun and self._project.matching(TEST_FILE):
                report = node_scripts.junit_options("bun test", frozenset()) or JunitOptions()
                return Check(TESTS, ("bun", "test", *report.arguments), junit=(REPORT,))
            return None
        options, reports = self._reports(script)
        if options is None:
            return Check(TESTS, run)
        if isinstance(run, str):  # a command for each package
            run = " && ".join(" ".join((it, *options.arguments)) for it in run.split(" && "))
        else:
            run = self._manager.passing(run, options.arguments)
        return Check(TESTS, run, env=options.env, junit=reports)

    def _reports(self, script: str) -> tuple[JunitOptions | None, tuple[str, ...]]:
        """Return what makes the script write reports, if one way serves all, and their paths."""
        own = self._root.scripts.get(script)
        if own and not node_scripts.runs_in_members(own, script):
            return node_scripts.junit_options(own, self._root.dependencies), (REPORT,)
        tested = [member for member in self._members if script in member.scripts]
        options = self._common_junit_options(script, tested)
        # A task that comes from a cache writes no report.
        if options is None or (self._runner and not own):
            return None, ()
        parents = sorted({posixpath.dirname(member.folder) for member in tested})
        if len(parents) > 1 and re.search("--filter|-F", own or ""):
            return None, ()  # the filter may leave out a whole folder
        return options, tuple(posixpath.join(parent, "*", REPORT) for parent in parents)

    def _common_junit_options(self, script: str, tested: list[NodePackage]) -> JunitOptions | None:
        ways = [
            node_scripts.junit_options(
                it.scripts[script], it.dependencies | self._root.dependencies
            )
            for it in tested
        ]
        return ways[0] if ways and ways.count(ways[0]) == len(ways) else None

    def _linter(self, role: str, script: str, needs: tuple[str, ...]) -> Finding:
        run, text = self._command(script), self._text(script)
        if run and node_scripts.only_checks(script, text):
            return self._proposal(script, Check(role, run, needs=needs), f"The script {script}.")
        if words := node_scripts.checking_form(self._root.scripts.get(script, "")):
            check = Check(role, self._manager.program(*words), needs=needs)
            comment = f"The script {script}, in the form that changes no file."
            return self._proposal(script, check, comment)
        return OpenQuestion(f"left out the script {script}: found no form of it that only checks")

    def _shared_cache(self, commands: str) -> str:
        """Name a cache that these commands use, and that another check may have filled."""
        if runner := re.search(TASK_RUNNER, commands):
            return f"the cache of {runner[0]}"
        if re.search(r"\btsc\b[^&;|]* (?:-b|--build)\b", commands):
            settings = self._project.text(*self._project.matching(r"(?:.*/)?tsconfig[^/]*\.json"))
            if re.search(r'"(?:tsBuildInfoFile|outDir)"\s*:\s*"[^"]*node_modules', settings):
                return "tsc's build info in node_modules"
        return ""

    def _proposal(self, script: str, check: Check, comment: str) -> ProposedCheck:
        caches: list[str] = []
        hides_reads = "" if check.each else self._shared_cache(self._text(script))
        if self._runner and not check.each:
            hides_reads = f"{self._runner.name}'s cache"
            caches += self._runner.caches
            env = {**check.env, **self._runner.env}
            words = {script, *node_scripts.full_text(self._root, script).split()}
            if words & self._runner.unsafe_to_cache and "turbo" in (*words, *check.run):
                env["TURBO_FORCE"] = "true"
                comment += (
                    " It bypasses Turborepo's cache, which would miss a change in another package"
                    ' unless the task depends on one such as "^build".'
                )
            check = check._replace(env=env)
        if self._manager.is_modern_yarn:
            caches += [".yarn/cache", ".yarn/unplugged"]
        caches = [folder for folder in caches if not self._project.holds(folder)]
        if self._manager.has_lock_file:
            modules = "**/node_modules" if self._members else "node_modules"
            check = check._replace(setup=self._manager.install, keep=(modules, *caches))
        if check.each:  # its checks start in the packages' folders
            keep = tuple(FROM_ROOT_MARK + folder for folder in check.keep)
            check = check._replace(setup=self._manager.install_from_member, keep=keep)
        generated = ("node_modules/", *(f"{folder}/" for folder in caches))
        check = check._replace(isolate=self._can_isolate)
        return ProposedCheck(check, self._manager.name, comment, generated, hides_reads)
