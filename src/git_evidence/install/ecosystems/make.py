"""make: the usual targets of a Makefile, for a project in which no other tool has tests."""

import re
from collections.abc import Iterator

from git_evidence.install.ecosystems.findings import (
    BUILD,
    NO_REPORT,
    TESTS,
    Finding,
    OpenQuestion,
    ProposedCheck,
)
from git_evidence.install.ecosystems.project import Project
from git_evidence.model.policy import Check

MANIFESTS = ("GNUmakefile", "makefile", "Makefile")
LINTERS = {"lint": ("lint",), "format": ("format-check", "check-format", "fmt-check", "check-fmt")}
SHELL_WORDS = ("cd", "if", "for", "while", "case", "set", "export", "command", "exec", "exit")
REWRITES_FILES = r"--fix|--write|(?:clang-format|sed|gofmt|shfmt)\b.* -[iw]\b"


def propose(project: Project) -> Iterator[Finding]:
    rules = project.text(*MANIFESTS)

    def recipe(target: str) -> str | None:
        rule = rf"(?m)^(?:[\w.-]+ +)*{target}(?: +[\w.-]+)* *:(?!:?=).*((?:\n\t.*)*)"
        return match[1] if (match := re.search(rule, rules)) else None

    def first_of(*targets: str) -> str | None:
        return next((target for target in targets if recipe(target) is not None), None)

    if not (tests := first_of("test", "tests", "check")):
        return
    # A compiler is all that a C project needs. Other Makefiles tend to use an ignored environment.
    isolate = bool(project.matching(r".*\.(?:c|cc|cpp|cxx)"))
    needs = (BUILD,) if isolate and first_of("all") else ()
    if needs:
        comment = "Builds from nothing in a copy, since a Makefile may not list every header."
        yield ProposedCheck(Check(BUILD, ("make", "all"), isolate=isolate), "make", comment)
    # A folder named like the target would make it up to date, and no test would run.
    is_phony = re.search(rf"(?m)^\.PHONY *:.*(?<![\w-]){tests}(?![\w-])", rules)
    always = ("-B",) if project.holds(tests) and not is_phony else ()
    check = Check(TESTS, ("make", *always, tests), needs=needs, isolate=isolate)
    yield ProposedCheck(check, "make", f"The Makefile's tests. {NO_REPORT}")
    for role, targets in LINTERS.items():
        if target := first_of(*targets):
            programs = re.findall(r"(?m)(?<!\\)\n\t[@-]*([a-z][\w-]*) ", recipe(target) or "")
            missing = [it for it in programs if it not in SHELL_WORDS and not project.can_run(it)]
            if re.search(REWRITES_FILES, recipe(target) or ""):
                yield OpenQuestion(f"left out make {target}, which rewrites files")
            elif missing:
                yield OpenQuestion(f"left out make {target}: {missing[0]} is not installed here")
            else:
                check = Check(role, ("make", target), isolate=isolate)
                yield ProposedCheck(check, "make", f"The Makefile's target {target}.")
    if not isolate and not project.in_place:
        yield OpenQuestion(f"cannot tell what make {tests} needs, so it runs in the worktree")
