"""Maven: the tests of every module, and Spotless."""

import re
from collections.abc import Iterator

from git_evidence.install.ecosystems.findings import BUILD, TESTS, Finding, ProposedCheck
from git_evidence.install.ecosystems.jvm import has_test_sources, launcher
from git_evidence.install.ecosystems.project import Project
from git_evidence.model.policy import Check

MANIFESTS = ("pom.xml",)
#: The goal that only checks, for each plugin that can also rewrite the sources.
FORMATTERS = {
    "spotless-maven-plugin": "spotless:check",
    "fmt-maven-plugin": "fmt:check",
    "spring-javaformat-maven-plugin": "spring-javaformat:validate",
}


def propose(project: Project) -> Iterator[Finding]:
    if not project.has(*MANIFESTS):
        return
    maven = (*launcher(project, "mvnw", "mvn"), "--batch-mode")
    poms = project.text(*project.matching(r"(?:.*/)?pom\.xml"))
    extensions = project.text(".mvn/extensions.xml")
    has_cache = re.search("build-cache|develocity|gradle-enterprise", extensions)
    cache = "the build cache" if has_cache else ""

    def proposal(check: Check, comment: str) -> ProposedCheck:
        return ProposedCheck(check._replace(isolate=True), "maven", comment, ("target/",), cache)

    if has_test_sources(project):
        # Integration tests run in `verify`, as do the linters that a pom binds to its build.
        plugins = ("failsafe", "checkstyle", "pmd")
        goal = "verify" if any(f"maven-{name}-plugin" in poms for name in plugins) else "test"
        signing = ("-Dgpg.skip",) if goal == "verify" and "maven-gpg-plugin" in poms else ()
        yield proposal(
            Check(TESTS, (*maven, goal, *signing), junit=("**/target/*-reports/TEST-*.xml",)),
            "Builds and tests every module. Maven leaves stale files in target, so none is kept.",
        )
    else:
        yield proposal(Check(BUILD, (*maven, "package")), "Builds every module.")
    root_pom = project.text("pom.xml")
    if goals := [goal for plugin, goal in FORMATTERS.items() if f">{plugin}<" in root_pom]:
        comment = "The project's formatter, in the form that changes no file."
        yield proposal(Check("format", (*maven, *goals)), comment)
    if project.automates("checkstyle:check"):
        yield proposal(Check("lint", (*maven, "checkstyle:check")), "The project uses Checkstyle.")
