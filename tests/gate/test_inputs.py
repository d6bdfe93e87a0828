"""A check's `inputs` narrow its subject."""

import random

import pytest
from harness import SIGNERS, SWITCHED, Repo, template

from git_evidence.git.narrow import Narrower
from git_evidence.git.repository import Repository
from git_evidence.model.pathspec import parse_pathspec, selects


@pytest.fixture
@template
def project(repo):
    repo.commit(files={"src/a.py": "a\n", "src/notes.md": "n\n", "docs/guide.md": "g\n"})
    repo.policy(tests={"run": SWITCHED, "inputs": ["src", ":!*.md"]})
    return repo


def as_git_narrows(repo, pathspecs, folder="."):
    index = {"GIT_INDEX_FILE": str(repo.path / ".git/narrowed")}
    entries = repo.at(folder).must("git", "ls-files", "-sz", "--full-name", "--", *pathspecs).bytes
    repo.git("read-tree", "--empty", env=index)
    repo.git("update-index", "-z", "--index-info", stdin=entries, env=index)
    paths = {entry.partition(b"\t")[2] for entry in entries.split(b"\0")[:-1]}
    return repo.git("write-tree", env=index) if entries else "", paths


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sha1", "sha256"])
def test_the_subject_is_the_tree_that_git_would_make(each_git, tmp_path, kind):
    repo, chance = Repo.create(tmp_path / "r", f"--object-format={kind}"), random.Random(4)
    folders = ["", "src/", "src/in ner/", "src.d/", "Docs/", "[x]/", "src/in ner/é/"]
    files = [f + n for f in folders for n in ("a.py", "b.MD", "src.c", "x*y", ".hid")]
    repo.commit(files={name: name for name in files})
    patterns = [
        *("src", "src/", "./src/a.py", "src/../Docs", "src/in ner", ".", "a.py/", "sr", "[x]"),
        *("*.py", "src/*.py", "src*", "*/a.py", "**/a.py", "src/**", "src/**/*.c", "?.py", "docs"),
        *("[ab].*", "[!a].*", "[^b]*.py", "x\\*y", "*.md", "src/*", "*/é", "*/é/*", "\\[x]/*"),
    ]
    magic = ["", "", ":(glob)", ":(icase)", ":(literal)", ":(glob,icase)"]
    cases = [[m + p] for p in patterns for m in magic[1:]]
    for _ in range(120):
        left_out = chance.choice([":!", ":^", ":(exclude)", ":(exclude,glob)"])
        kept = [chance.choice(magic) + p for p in chance.sample(patterns, 2)]
        # Where all the others share a folder, `git ls-files` cuts that off an exclusion too.
        cases.append([*kept, "nothing", left_out + chance.choice(patterns)])
    with Repository(str(repo.path)) as opened:
        for texts in [*cases, [":!src"], [":/src"], [":(top)Docs", ":!*.MD"]]:
            pathspecs = tuple(map(parse_pathspec, texts))
            tree, paths = as_git_narrows(repo, texts)
            assert Narrower(opened.objects, pathspecs).narrow(opened.head().tree)[0] == tree, texts
            if "a.py/" not in "".join(texts):  # by its name alone, that may be a submodule
                assert {f.encode() for f in files if selects(pathspecs, f.encode())} == paths


@pytest.mark.parametrize(
    ("text", "reached"),
    [(":(glob)*.md", []), (":(glob)*/*.md", ["a"]), (":(glob)**/*.md", ["a", "a/b"])],
)
def test_a_glob_leads_into_no_folder_that_is_too_deep_for_it(text, reached):
    spec = parse_pathspec(text)
    assert [folder for folder in ("a", "a/b") if spec.reaches_into(folder.encode())] == reached


def test_a_change_to_the_docs_keeps_the_receipt_across_commits_and_rebases(project):
    project.git("switch", "-qc", "topic")
    project.commit(files={"src/a.py": "new\n"})
    receipt = project.receipt("--commit", "HEAD")
    assert project.git("ls-tree", "-r", "--name-only", receipt["subject"]) == "src/a.py"
    assert receipt["subject"] == as_git_narrows(project, ["src", ":!*.md"])[0] != receipt["tree"]
    project.git("switch", "-q", "main")
    project.commit(files={"docs/guide.md": "better\n", "src/notes.md": "more\n"})
    project.git("rebase", "-q", "main", "topic")
    assert project.verify() == 0 and project.evidence("status").code == 0
    assert "skipped: it passed on the same inputs" in project.passes().stderr
    assert receipt["nonce"] in project.note() and project.push().admitted


@pytest.mark.parametrize("change", ["echo b > src/a.py", "chmod +x src/a.py", "touch src/new"])
def test_a_change_to_an_input_is_refused_and_named(project, change):
    project.passes()
    project.must("sh", "-c", change)
    project.commit(files={"docs/guide.md": "better\n"})
    push = project.push()
    assert push.refused and "src/" in push.stderr and "guide.md" not in push.stderr


def test_a_failure_stands_on_the_same_inputs(project, switch):
    switch.touch()
    assert project.evidence("run").code == 1
    project.commit(files={"docs/guide.md": "better\n"})
    assert project.states() == {"tests": "fail"}
    switch.unlink()
    project.passes()
    assert project.states("HEAD~") == {"tests": "flaky"}


def test_a_waiver_is_for_the_inputs(project):
    project.must("git", "evidence", "waive", "tests", "--reason", "no network")
    project.commit(files={"docs/guide.md": "better\n"})
    assert project.states() == {"tests": "waived"}
    project.commit(files={"src/a.py": "b\n"})
    assert project.verify() == 1


@pytest.mark.parametrize("how", ["hook", "sync"])
def test_the_evidence_of_a_dirty_run_travels_with_a_commit_of_its_inputs(project, keys, how):
    project.write(SIGNERS, str(keys.dev))
    project.policy({"signers": SIGNERS}, tests={"run": ["true"], "inputs": "src"})
    project.write("src/a.py", "private draft\n")
    draft = project.receipt()
    project.write("src/a.py", "final\n")
    project.passes()
    project.commit(files={"docs/guide.md": "written after the run\n"})
    project.signs_with(keys.dev)
    project.must("git", "evidence", "sign")
    if how == "hook":
        project.server.must("git-evidence", "install", "--server")
        assert project.push().admitted
    else:
        project.push_ungated()
        project.sync()
    clone = project.clone()
    assert clone.verify("--fetch") == 0 and draft["nonce"] not in str(clone.lines())


def test_a_pathspec_that_matches_nothing_is_an_error_before_anything_runs(project):
    project.policy(first="touch ../ran", tests={"run": ["true"], "inputs": ["src", "tset"]})
    for result in (project.evidence("run"), project.evidence("verify")):
        assert result.code == 2 and "'tset' matches no file" in result.stderr
    push = project.push()
    assert push.refused and "'tset'" in push.stderr and not (project.path / "../ran").exists()


@pytest.mark.slow
def test_an_optional_checks_mistake_refuses_nothing(project):
    project.policy(tests=["true"], extra={"run": ["true"], "inputs": "gone", "required": False})
    project.passes()
    assert project.push().admitted and project.evidence("run", "extra").code == 2


@pytest.mark.slow_variants
@pytest.mark.parametrize("inputs", [[], [""], ["../x"], ["/src"], [":(attr:a)x"], [":!."], [3]])
def test_inputs_that_cannot_be_meant_are_named(project, inputs):
    project.policy(tests={"run": ["true"], "inputs": inputs})
    result = project.evidence("run")
    assert result.code == 2 and "checks.tests.inputs" in result.stderr


def test_they_start_in_the_checks_directory(project):
    project.policy(tests={"run": ["true"], "dir": "src", "inputs": ["*.py", ":/docs"]})
    assert project.receipt()["subject"] == as_git_narrows(project, ["*.py", ":/docs"], "src")[0]


def test_narrowing_a_check_needs_an_approval(project):
    project.passes()
    project.push()
    project.policy(tests={"run": SWITCHED, "inputs": "docs"})
    project.passes()
    assert "approve" in project.push().hint()
