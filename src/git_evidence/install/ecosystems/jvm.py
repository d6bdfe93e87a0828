"""What Maven and Gradle have in common: wrapper scripts, and the layout of the sources."""

from git_evidence.install.ecosystems.project import Project


def launcher(project: Project, wrapper: str, program: str) -> tuple[str, ...]:
    """Return the command that starts the build tool: the project's wrapper, if it has one."""
    if not project.has(wrapper):
        return (program,)
    # A wrapper that was committed on Windows is often not executable.
    return (f"./{wrapper}",) if project.can_run(f"./{wrapper}") else ("sh", wrapper)


def has_test_sources(project: Project) -> bool:
    return bool(project.matching(r"(?:.*/)?(?:tests?|src/\w+Test)/.*\.(?:java|kt|groovy|scala)"))
