"""Rust: cargo's tests, for the whole workspace, and clippy and rustfmt."""

import re
from collections.abc import Iterator

from git_evidence.install.ecosystems.findings import (
    NO_REPORT,
    TESTS,
    Finding,
    OpenQuestion,
    ProposedCheck,
)
from git_evidence.install.ecosystems.project import Project, strings, table
from git_evidence.model.policy import Check

MANIFESTS = ("Cargo.toml",)


def propose(project: Project) -> Iterator[Finding]:
    if not project.has(*MANIFESTS):
        return
    manifest = project.toml("Cargo.toml")
    locked = ("--locked",) if project.has("Cargo.lock") else ()
    scope = ("--workspace", *locked)  # without --workspace, cargo takes only the root package
    settings = project.text(".cargo/config.toml", ".cargo/config")
    moved = "Cargo's build folder" if re.search(r"(?:target|build)-dir", settings) else ""

    def proposal(
        role: str, *words: str, comment: str, junit: tuple[str, ...] = (), cache: str = moved
    ) -> ProposedCheck:
        setup = ("cargo", "fetch", *locked)
        check = Check(role, ("cargo", *words), junit=junit, setup=setup)
        check = check._replace(keep=("target",), isolate=True)
        return ProposedCheck(check, "cargo", comment, ("/target/",), cache)

    report = strings(project.toml(".config/nextest.toml"), "profile", "default", "junit", "path")
    if report and re.fullmatch(r"[\w-][\w.-]*", report[0]) and project.can_run("cargo-nextest"):
        junit = (f"target/nextest/default/{report[0]}",)
        comment = "The tests of every crate in the workspace."
        has_doctests = bool(project.matching(r"(?:.*/)?src/lib\.rs"))
        cache = "the build that two checks share" if has_doctests else moved
        yield proposal(TESTS, "nextest", "run", *scope, comment=comment, junit=junit, cache=cache)
        if has_doctests:
            comment = "nextest runs no doctests."
            yield proposal("doctests", "test", "--doc", *scope, comment=comment, cache=cache)
    else:
        comment = f"The tests of every crate in the workspace. {NO_REPORT}"
        yield proposal(TESTS, "test", *scope, comment=comment)
        if not any(re.search(r"test\]|```", project.text(f)) for f in project.matching(r".*\.rs")):
            yield OpenQuestion("found no Rust test; cargo test passes without any")

    lints = {**table(manifest, "lints"), **table(manifest, "workspace", "lints")}
    uses_clippy = "clippy" in lints or project.has("clippy.toml", ".clippy.toml")
    if uses_clippy or project.automates(r"cargo (?:\+\S+ )?clippy"):
        is_strict = project.automates(r"clippy .*(?:-D ?|--deny[ =])warnings")
        targets: tuple[str, ...] = (
            ("--all-targets",) if project.automates("clippy .*--all-targets") else ()
        )
        comment = "The project uses clippy."
        if not project.in_place:  # else it would build macros and build scripts for the tests
            targets += ("--target-dir=target/clippy",)
            comment += " It builds in its own folder, so that it hides no read from the tests."
        options = (*scope, *targets, *(("--", "-D", "warnings") if is_strict else ()))
        yield proposal("lint", "clippy", *options, comment=comment)
    if project.automates(r"cargo \+nightly\S* fmt"):
        yield OpenQuestion("left out rustfmt, which the project takes from a nightly toolchain")
    elif project.has("rustfmt.toml", ".rustfmt.toml") or project.automates("cargo fmt"):
        check = Check("format", ("cargo", "fmt", "--all", "--check"), isolate=True)
        yield ProposedCheck(check, "cargo", "rustfmt, in the form that changes no file.")
