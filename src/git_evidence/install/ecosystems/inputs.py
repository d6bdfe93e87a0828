"""Gives isolated checks the `inputs` that leave out a project's prose and CI settings.

That is only a guess, which a run corrects by observing what the check reads. So a check gets none
if a cache can spare it a read.
"""

import re
from fnmatch import fnmatchcase

from git_evidence.install.ecosystems.findings import ProposedCheck
from git_evidence.install.ecosystems.project import Project
from git_evidence.model.local_packages import COPIED_FOLDER_PATTERNS, changes_copied, copied_paths

#: These are left out by a glob, since projects often add and rename such files.
MARKUP = ("*.md", "*.rst")
#: No name that these match has a character that is special in a pathspec.
PROSE_OR_CI_FOLDER = re.compile(
    r"(?ai)docs?|documentation|examples?|samples?|demos?|changelog\.d|\.changeset"
    r"|\.(?:github|gitlab|gitea|forgejo|circleci|buildkite|woodpecker)"
)
PROSE_OR_CI_FILE = re.compile(
    r"(?ai)\w[\w.-]*\.(?:markdown|adoc)"
    r"|(?:readme|changelog|changes|history|news|authors|contributors|notice|copying"
    r"|licen[cs]e(?:-[\w-]+)?)(?:\.txt)?"
    r"|\.?(?:gitlab-ci|travis|cirrus|drone|woodpecker|appveyor|azure-pipelines|bitbucket-pipelines"
    r"|readthedocs|mkdocs|codecov|pre-commit-config)\.ya?ml|\.?renovate\.json5?|Jenkinsfile"
)


def with_inputs(project: Project, group: list[ProposedCheck]) -> list[ProposedCheck]:
    """Add `inputs` to the checks of one ecosystem in one folder, wherever that is safe."""
    folder = next((it.check.dir for it in group if not it.check.each), None)
    exclusions = _exclusions(project, folder) if folder else ()
    narrowed: set[str | None] = set()
    result = []
    for proposal in group:
        check = proposal.check
        if exclusions and check.isolate and not check.each:
            if proposal.hides_reads:
                reason = f"It has no inputs, since {proposal.hides_reads} can hide what it reads."
                proposal = proposal._replace(comment=f"{proposal.comment} {reason}")
            elif narrowed.issuperset(check.needs):
                narrowed.add(check.name)
                proposal = proposal._replace(check=check._replace(inputs=exclusions))
        result.append(proposal)
    return result


def _exclusions(project: Project, folder: str) -> tuple[str, ...]:
    """Return pathspecs, for a check in the folder, that exclude its prose and that of the root.

    None of them reaches into further folders, which would make the gate walk the whole tree.
    """
    # The checks share what is installed, so only the first of them would read a copied package.
    copied = [
        path
        for lock in project.files
        if lock.rpartition("/")[2] in COPIED_FOLDER_PATTERNS
        for path in copied_paths(lock, project.text(lock))
    ]

    def names_in(start: str) -> list[str]:
        prefix = "" if start == "." else f"{start}/"
        return [
            name
            for name in _prose_and_ci(project.within(start))
            if not changes_copied(copied, [prefix + name])
            and not changes_copied([prefix + name], copied)
        ]

    own = [f":(exclude,glob){n}" if n in MARKUP else f":!{n}" for n in names_in(folder)]
    names_at_root = [] if folder == "." else names_in(".")
    return (*own, *(f":(top,exclude,glob){n}" if n in MARKUP else f":!/{n}" for n in names_at_root))


def _prose_and_ci(project: Project) -> list[str]:
    entries = {path.partition("/")[:2] for path in project.files}
    names = sorted(
        name
        for name, slash in entries
        if (PROSE_OR_CI_FOLDER if slash else PROSE_OR_CI_FILE).fullmatch(name)
    )
    has_markup = any(fnmatchcase(name, glob) for name, _ in entries for glob in MARKUP)
    return [*names, *MARKUP] if has_markup else names
