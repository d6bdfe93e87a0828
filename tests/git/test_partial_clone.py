"""In a partial clone, git fetches each absent object on a connection of its own. We must not."""

import re
import shutil

import pytest
from harness import COPIES_CASES, NOTES, SIGNERS, Repo, report, template
from harness.histories import add_history

POLICY = ".evidence.toml"
SHORT, LONG = 2, 4


def project(path, keys, length):
    """Return a clone whose remote has `main`, and a `topic` of so many tested commits.

    Each of them changes the policy file, the signers file, a check's inputs and another file.
    """
    repo = Repo.create(path)
    repo.server.git("config", "uploadpack.allowFilter", "true")
    repo.signs_with(keys.dev)
    repo.write(SIGNERS, str(keys.dev))
    repo.write(".gitignore", "junit.xml\n")
    repo.write("cases.xml", report("", ""))
    repo.write("src/deep/app.txt", "")
    gate = {"signers": SIGNERS, "approvers": [keys.dev.name], "commits": "all"}
    repo.policy(gate, tests=COPIES_CASES, lint={"run": ["true"], "inputs": ["src/deep/*.txt"]})
    repo.push_ungated()
    repo.git("switch", "-qc", "topic")
    for number in range(length):
        files = {name: (path / name).read_text() + "#\n" for name in (POLICY, SIGNERS)}
        repo.commit(files=files | {"src/deep/app.txt": f"{number}", "big.txt": f"big {number}"})
    repo.passes("--range", "main..topic")
    repo.push_ungated()
    repo.sync()
    return repo


@pytest.fixture
@template
def projects(tmp_path, keys):
    return [project(tmp_path / f"{length}/project", keys, length) for length in (SHORT, LONG)]


def connections(clone, command, exit_code=0):
    """Run a shell command, and return how many connections the remote served for it."""
    trace = clone.write("../trace", "")
    result = clone.call("sh", "-c", command, env={"GIT_TRACE": str(trace)})
    assert result.code == exit_code, result
    return len(re.findall(r"built-in: git (?:upload|receive)-pack", trace.read_text()))


def costs(projects, preparation, command, exit_code=0, left_out="tree:0"):
    """Return the command's connections in a new partial clone of each project."""
    counts = []
    for repo in projects:
        clone = repo.teammate("clone", f"--filter={left_out}")
        clone.must("sh", "-ec", preparation)
        counts.append(connections(clone, command, exit_code))
        held = clone.git("cat-file", "--batch-all-objects", "--batch")
        assert not re.search(r"(?m)^big \d", held), "it fetched the history's files"
        shutil.rmtree(clone.path)
        repo.server.git("update-ref", "-d", "refs/heads/copy")
    return counts


SYNC = "git evidence sync --fetch-only"
UNPUBLISHED = f"{SYNC}; echo edit >new; git evidence run -- true"
FILTERED_NOTES = f"git fetch -q origin {NOTES}:{NOTES}"
COPY = "origin origin/topic:refs/heads/copy"
COMMANDS = [
    (UNPUBLISHED, "git evidence sync"),
    (SYNC, f"git push {COPY}"),
    (SYNC, f"git evidence push {COPY}"),
    (":", "git evidence verify --fetch origin/main..origin/topic"),
    (SYNC, "git evidence verify --base origin/main origin/topic"),
    (FILTERED_NOTES, "git evidence log origin/topic"),
    (SYNC, "git evidence report origin/main..origin/topic"),
    (f"{FILTERED_NOTES}; echo edit >new; git evidence run -- true", "git evidence doctor"),
]


@pytest.mark.parametrize("left_out", ["tree:0", "blob:none"])
def test_connections_do_not_grow_with_commits(each_git, projects, left_out):
    for preparation, command in COMMANDS:
        short, long = costs(projects, preparation, command, left_out=left_out)
        assert short == long, command


def test_log_fetches_a_long_history_in_growing_batches(plain):
    plain.policy(tests=["true"])
    add_history(plain, 2500)
    plain.push_ungated()
    plain.server.git("config", "uploadpack.allowFilter", "true")
    clone = plain.clone("--filter=tree:0")
    assert connections(clone, "git evidence log --json >../log.json") == 2
    assert len(clone.must("cat", "../log.json").json["commits"]) == 2502


def test_our_own_fetch_of_the_notes_leaves_nothing_of_them_out(each_git, projects):
    clone = projects[0].clone("--filter=tree:0")
    assert connections(clone, SYNC) == 1
    assert "?" not in clone.git("rev-list", "--objects", "--missing=print", NOTES)


def test_doctor_leaves_the_remotes_newer_notes_unfetched(projects):
    clone = projects[0].teammate("clone", "--filter=tree:0")
    clone.sync()
    projects[0].passes("--", "true")
    projects[0].sync()
    assert "has notes that are not fetched" in clone.evidence("doctor").stdout


def test_a_refusal_asks_for_no_snapshot_that_only_a_teammate_has(projects):
    for repo, length in zip(projects, (SHORT, LONG), strict=True):
        for number in range(length):
            repo.commit(files={"app.txt": f"untested {number}"})
            repo.write("app.txt", f"uncommitted {number}")
            repo.passes("tests")
        repo.push_ungated()
        repo.sync("--all")
    verify = "git evidence verify origin/main..origin/topic"
    short, long = costs(projects, SYNC, verify, exit_code=1)
    assert short == long


def test_the_search_for_an_earlier_use_of_an_approval_fetches_in_batches(projects):
    for repo in projects:
        repo.git("switch", "-qc", "weaker", "main")
        repo.commit(files={POLICY: (repo.path / POLICY).read_text().replace("true", "echo")})
        repo.passes()
        repo.must("git", "evidence", "approve", "--yes")
        repo.git("switch", "-q", "topic")
        repo.commit(files={"big.txt": ""})  # a clone checks out the files of main's tip
        repo.push_ungated("weaker", "topic:main")
        repo.sync()
    verify = "git evidence verify --base origin/main origin/weaker"
    short, long = costs(projects, SYNC, verify)
    assert short == long


def test_a_refusal_fetches_no_history_into_a_shallow_partial_clone(projects):
    projects[0].commit(files={"app.txt": "untested"})
    projects[0].push_ungated()
    clone = projects[0].clone("--filter=blob:none", "--depth=1", "--branch=topic")
    clone.sync()
    assert connections(clone, "git evidence verify", exit_code=1) == 0
