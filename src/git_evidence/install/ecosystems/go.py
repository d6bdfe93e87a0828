"""Go: one module's tests, and the linters that the project uses."""

from collections.abc import Iterator

from git_evidence.install.ecosystems.findings import (
    NO_REPORT,
    TESTS,
    Finding,
    OpenQuestion,
    ProposedCheck,
)
from git_evidence.install.ecosystems.project import Project
from git_evidence.model.policy import Check

MANIFESTS = ("go.mod",)
REPORT = "junit-go.xml"
#: gofmt exits 0 even if it lists files.
GOFMT = 'files=$(gofmt -l .) && echo "$files" && test -z "$files"'


def propose(project: Project) -> Iterator[Finding]:
    if not project.has(*MANIFESTS):
        return
    setup = () if project.has("vendor/modules.txt") else ("go", "mod", "download")

    def proposal(check: Check, comment: str) -> ProposedCheck:
        # Go keeps its caches outside the project, so there is no folder to keep.
        check = check._replace(setup=setup, isolate=True)
        return ProposedCheck(check, "go", comment, hides_reads="Go's cache")

    has_test_files = bool(project.matching(r".*_test\.go"))
    if has_test_files and project.can_run("gotestsum"):
        run = ("gotestsum", f"--junitfile={REPORT}", "--", "./...")
        yield proposal(Check(TESTS, run, junit=(REPORT,)), "The tests of every package.")
    else:
        comment = f"The tests of every package. {NO_REPORT} gotestsum can write one."
        yield proposal(Check(TESTS, ("go", "test", "./...")), comment)
    if not has_test_files:
        yield OpenQuestion("found no Go test; go test passes without any")

    if project.automates("go vet"):
        yield proposal(Check("vet", ("go", "vet", "./...")), "The project uses go vet.")
    if project.matching(r"\.golangci\.(?:ya?ml|toml|json)"):
        if project.can_run("golangci-lint"):
            check = Check("lint", ("golangci-lint", "run"))
            yield proposal(check, "The project configures golangci-lint.")
        else:
            yield OpenQuestion("left out golangci-lint, which is configured but not installed")
    if project.automates("gofmt|go fmt"):
        if project.matching(r"(?:.*/)?(?:vendor|testdata)/.*\.go"):
            yield OpenQuestion("left out gofmt, which would also judge vendor or testdata")
        else:
            yield proposal(Check("format", GOFMT), "gofmt, in a form that changes no file.")
