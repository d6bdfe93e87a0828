"""Applies every ecosystem's rules to a repository, and makes one list of checks of the result."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count
from typing import NamedTuple

from git_evidence.install.ecosystems import cargo, cmake, go, gradle, make, maven, node, python
from git_evidence.install.ecosystems.findings import (
    TESTS,
    Finding,
    OpenQuestion,
    ProposedCheck,
    has_tests,
)
from git_evidence.install.ecosystems.inputs import with_inputs
from git_evidence.install.ecosystems.project import Project
from git_evidence.install.ecosystems.workspaces import stanza_moved_to
from git_evidence.model.phrases import join_truncated


class Ecosystem(NamedTuple):
    manifests: tuple[str, ...]
    propose: Callable[[Project], Iterable[Finding]]
    own_files: tuple[str, ...] = ()  # with one of these, a subproject is not part of the outer one


ECOSYSTEMS = (
    Ecosystem(python.MANIFESTS, python.propose, python.LOCK_FILES),
    Ecosystem(node.MANIFESTS, node.propose, node.LOCK_FILES),
    Ecosystem(cargo.MANIFESTS, cargo.propose, ("Cargo.lock",)),
    Ecosystem(go.MANIFESTS, go.propose, go.MANIFESTS),
    Ecosystem(maven.MANIFESTS, maven.propose),
    Ecosystem(gradle.MANIFESTS, gradle.propose),
    Ecosystem(cmake.MANIFESTS, cmake.propose),
)
#: A folder whose manifest belongs to a sample or to someone else's code.
NOT_A_SUBPROJECT = re.compile(
    r"(?i)(?:^|/)(?:[._][^/]*|node_modules|venv|vendor|third.?party|external|deps|testdata|tests?"
    r"|fixtures?|examples?|samples?|demos?|templates?|docs?|bench(?:es|marks?)?|fuzz)(?:/|$)"
)
UNKNOWN_MANIFEST = (
    r"Gemfile|composer\.json|mix\.exs|meson\.build|MODULE\.bazel|WORKSPACE|build\.(?:sbt|zig|xml)"
    r"|Package\.swift|pubspec\.yaml|deno\.jsonc?|configure\.ac|[^/]*\.(?:sln|csproj|cabal)"
)


class Survey(NamedTuple):
    proposals: list[ProposedCheck]  # with their final names
    questions: list[str]
    has_tests: bool


def survey(project: Project) -> Survey:
    groups = _find_groups(project)
    proposed = [[it for it in group if isinstance(it, ProposedCheck)] for group in groups]
    if project.in_place:
        proposals = [
            it._replace(check=it.check._replace(setup=(), keep=(), isolate=False))
            for it in _named(proposed)
        ]
    else:
        proposals = _named([with_inputs(project, group) for group in proposed])
    questions = [it.text for group in groups for it in group if isinstance(it, OpenQuestion)]
    if malformed := sorted(project.malformed):
        questions.append(f"took nothing from {join_truncated(malformed)}: invalid syntax")
    if unknown := project.matching(UNKNOWN_MANIFEST):
        questions.append(f"wrote no check for {join_truncated(unknown)}: unknown build tool")
    questions += (f"{it} is not installed here" for it in _missing_programs(project, proposals))
    return Survey(proposals, list(dict.fromkeys(questions)), any(map(has_tests, groups)))


def _find_groups(project: Project) -> list[list[Finding]]:
    """Return the findings of each ecosystem in each folder. A check needs only its own group."""
    groups = [group for ecosystem in ECOSYSTEMS for group in _projects_of(ecosystem, project)]
    if not any(map(has_tests, groups)):
        # Where another tool has tests, a Makefile's target would only run them again.
        by_make = list(make.propose(project))
        if by_make and not project.automates("pytest"):
            groups.append(by_make)
        else:
            groups.append(list(python.propose_for_loose_tests(project)) or by_make)
    tested = [it for group in groups for it in group if isinstance(it, ProposedCheck)]
    if not any(python.runs_tests(proposal) for proposal in tested):
        groups.append(list(python.ask_about_loose_tests(project)))
    return groups


def _projects_of(ecosystem: Ecosystem, project: Project) -> Iterator[list[Finding]]:
    """Yield the findings of the root, and of each subproject with tests, such as `backend`."""
    yield (group := list(ecosystem.propose(project)))
    covered = [""] if has_tests(group) else []
    for folder in project.folders_with(*ecosystem.manifests):
        stands_alone = project.has(*(f"{folder}/{name}" for name in ecosystem.own_files))
        is_covered = folder.startswith(tuple(covered)) and not stands_alone
        if folder == "." or is_covered or NOT_A_SUBPROJECT.search(folder):
            continue
        if has_tests(group := list(ecosystem.propose(project.within(folder)))):
            covered.append(f"{folder}/")
            yield [_moved_to(folder, found) for found in group]


def _moved_to(folder: str, found: Finding) -> Finding:
    if isinstance(found, OpenQuestion):
        return OpenQuestion(f"in {folder}: {found.text}")
    label = re.sub(r"[^\w-]+", "-", folder, flags=re.ASCII).strip("-") or found.tool
    check = found.check
    moved = stanza_moved_to(folder, check) if check.each else check._replace(dir=folder)
    return found._replace(check=moved, tool=label)


def _named(groups: list[list[ProposedCheck]]) -> list[ProposedCheck]:
    """Name each check for its role if that is unique, and else also for its tool or folder."""
    roles = Counter(proposal.check.name for group in groups for proposal in group)
    named: dict[str, ProposedCheck] = {}
    for group in groups:
        names: dict[str | None, str] = {}
        for proposal in group:
            role = proposal.check.name or TESTS
            qualified = proposal.tool if role == TESTS else f"{proposal.tool}-{role}"
            stem = role if roles[role] == 1 else qualified
            candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
            names[role] = name = next(it for it in candidates if it not in named)
            needs = tuple(names[needed] for needed in proposal.check.needs)
            named[name] = proposal._replace(check=proposal.check._replace(name=name, needs=needs))
    return list(named.values())


def _missing_programs(project: Project, proposals: list[ProposedCheck]) -> list[str]:
    """Return the programs that the checks, or the setups that prepare them, cannot start."""
    programs = []
    for check in (proposal.check for proposal in proposals):
        first = check.setup or check.run
        words = first.split() if isinstance(first, str) else first
        programs.append(next((it for it in ("poetry", "npm") if it in words), words[0]))
    names = (name for name in dict.fromkeys(programs) if re.fullmatch(r"[\w-]+", name))
    return [name for name in names if not project.can_run(name)]
