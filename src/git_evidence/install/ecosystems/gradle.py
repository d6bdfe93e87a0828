"""Gradle: the tests of every subproject, and the linters that its plugins add."""

import posixpath
import re
from collections.abc import Iterator

from git_evidence.install.ecosystems.findings import BUILD, TESTS, Finding, ProposedCheck
from git_evidence.install.ecosystems.jvm import has_test_sources, launcher
from git_evidence.install.ecosystems.project import Project
from git_evidence.model.policy import Check

BUILD_FILES = ("build.gradle", "build.gradle.kts")
MANIFESTS = (*BUILD_FILES, "settings.gradle", "settings.gradle.kts")
#: The task that only checks, for each plugin.
LINTERS = {
    "spotless": "spotlessCheck",
    "ktlint": "ktlintCheck",
    "detekt": "detekt",
    "checkstyle": "checkstyleMain",
}


def propose(project: Project) -> Iterator[Finding]:
    if not project.has(*MANIFESTS):
        return
    gradle = launcher(project, "gradlew", "gradle")
    scripts = re.sub(r"//.*", "", project.text(*project.matching(r".*\.gradle(?:\.kts)?")))
    builds = (posixpath.normpath(f"{folder}/build") for folder in project.folders_with(*MANIFESTS))
    folders = (".gradle", *(folder for folder in builds if not project.holds(folder)))

    def proposal(check: Check, comment: str) -> ProposedCheck:
        generated = tuple(f"/{folder}/" for folder in folders)
        check = check._replace(keep=folders, isolate=True)
        return ProposedCheck(check, "gradle", comment, generated, "Gradle's cache")

    if has_test_sources(project):
        if re.search(r"\bmultiplatform\b", scripts):
            tasks = ("cleanAllTests", "allTests")
        elif re.search(r"com\.android\.|plugins\.android\.", scripts):
            tasks = ("cleanTestDebugUnitTest", "testDebugUnitTest")
        else:
            tasks = ("cleanTest", "test")
        yield proposal(
            Check(TESTS, (*gradle, *tasks), junit=("**/build/test-results/**/TEST-*.xml",)),
            f"Builds and tests every subproject. {tasks[0]} makes Gradle write the reports anew.",
        )
    else:
        yield proposal(Check(BUILD, (*gradle, "assemble")), "Builds every subproject.")
    applied = "\n".join(re.findall(r"(?s)\bplugins\s*\{[^}]*|\bapply\W+plugin[^\n]*", scripts))
    if linters := [task for plugin, task in LINTERS.items() if plugin in applied]:
        comment = "The project's linters and formatters, in the form that changes no file."
        yield proposal(Check("lint", (*gradle, *linters)), comment)
