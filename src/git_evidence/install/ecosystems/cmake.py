"""CMake: the build, and then ctest."""

import re
from collections.abc import Iterator

from git_evidence.install.ecosystems.findings import BUILD, TESTS, Finding, ProposedCheck
from git_evidence.install.ecosystems.project import Project
from git_evidence.model.hints import ShellCommand, command
from git_evidence.model.policy import Check

MANIFESTS = ("CMakeLists.txt",)
FOLDER = "build-evidence"  # not `build`, which the user may have configured in another way
ADDS_TESTS = r"(?i)\b(?:add_test|gtest_add_tests|\w+_discover_tests)\s*\("
OPTION = r'(?i)\boption\s*\(\s*(\w+)\s+"[^"]*"\s*([^)\s]*)'
#: The name of an option that builds the ordinary tests, and not, say, FOO_FUZZ_TESTS.
TEST_OPTION = (
    r"(?i)(?:[a-z\d]+_)?(?:(?:BUILD|ENABLE|WITH)_)?(?:UNIT_?)?TEST(?:S|ING)?"
    r"|\w+_(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?"
)


def propose(project: Project) -> Iterator[Finding]:
    top = re.sub(r"#.*", "", project.text(*MANIFESTS))
    lists = project.text(*project.matching(r"(?:.*/)?CMakeLists\.txt|.*\.cmake"))
    if not re.search(r"(?i)\bproject\s*\(", top):
        return
    switches = [
        f"-D{name}=ON"
        for name, default in re.findall(OPTION, top)
        if re.fullmatch(TEST_OPTION, name) and default.upper() != "ON"
    ]
    processors = ShellCommand('"$(getconf _NPROCESSORS_ONLN)"')
    build = command("cmake", "-S", ".", "-B", FOLDER, *switches).then(
        command("cmake", "--build", FOLDER, "--parallel", processors)
    )
    check = Check(BUILD, str(build), keep=(FOLDER,), isolate=True)
    yield ProposedCheck(check, "cmake", "Configures and builds the project.", (f"/{FOLDER}/",))
    if re.search(ADDS_TESTS, re.sub(r"#.*", "", lists)):
        run = ("ctest", "--test-dir", FOLDER, "--output-on-failure", "--output-junit", "junit.xml")
        check = check._replace(name=TESTS, run=run, junit=(f"{FOLDER}/junit.xml",), needs=(BUILD,))
        yield ProposedCheck(check, "cmake", "The report needs CMake 3.21 or later.")
