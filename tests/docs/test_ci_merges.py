"""The jobs in the docs, on the commits that a forge makes and on a fork's."""

import re
from contextlib import closing

import pytest
from harness import SIGNERS, TOOLS, Repo, need, need_program, template
from harness.forge import TOKEN, LoopbackForge
from harness.manual import find, runs
from harness.pipelines import run_pipeline, run_workflow

PAGE, GITHUB, GITLAB = "how-to/ci.md", "name: evidence", "CI_MERGE_REQUEST_ID"

#: For what follows from the choice of checks, which is the same text in both forges' jobs.
only_on_github = pytest.mark.parametrize("forge_type", ["GitHub"], indirect=True)


class Forge:
    """Makes the commits that a forge makes, and runs the documented jobs on them."""

    def __init__(self, repo, key):
        self.repo, self.server, self.key = repo, repo.server, key
        self.log = repo.path.parent / "runs"

    def merge(self, ref, *parents, squash=False):
        """Point the ref at a merge, or a squash onto the first parent, and return that commit."""
        tree = self.server.git("merge-tree", "--write-tree", *parents)
        options = [word for parent in parents[: 2 - squash] for word in ("-p", parent)]
        commit = self.server.git("commit-tree", "-m", "Merge", *options, tree)
        self.server.git("update-ref", ref, commit)
        return commit

    def outcome(self, event, commit, **options):
        """Run the jobs. Returns whether `verify` passed, and the checks that ran."""
        self.log.write_text("")
        self.jobs = self.run(event, self.server.git("rev-parse", commit), **options)
        return self.jobs["verify"].passed, sorted(self.log.read_text().split())


class GitHub(Forge):
    QUEUE = "refs/heads/gh-readonly-queue/main/pr-1"

    def run(self, event, commit, fork=None, retry=False):
        payload = {"repository": {"default_branch": "main"}}
        is_from_fork = bool(fork) and event == "request"
        if event == "request":
            source = {"full_name": "fork" if fork else "parent", "clone_url": str(fork)}
            payload["pull_request"] = {"head": {"sha": commit, "repo": source}}
            commit = self.merge("refs/pull/1/merge", "main", commit)
        github = {
            "event_name": {"request": "pull_request", "queue": "merge_group"}.get(event, event),
            "event": payload,
            "sha": commit,
            "repository": "parent",
            "token": TOKEN,
            "run_attempt": "2" if retry else "1",
        }
        secrets = {} if is_from_fork else {"EVIDENCE_SIGNING_KEY": self.key}
        return run_workflow(find(PAGE, GITHUB)[0].text, self.repo, github, secrets)


class GitLab(Forge):
    QUEUE = "refs/merge-requests/1/train"

    def run(self, event, commit, fork=None, retry=False, in_fork=False):
        kinds = {"request": "detached", "queue": "merge_train", "merged": "merged_result"}
        variables = {
            "CI_PROJECT_ID": "fork" if in_fork else "parent",
            "CI_COMMIT_SHA": commit,
            "CI_DEFAULT_BRANCH": "main",
            "RETRY": str(retry).lower(),
            "EVIDENCE_SIGNING_KEY": "" if in_fork else self.key,
        }
        request = {
            "ID": "1",
            "EVENT_TYPE": kinds.get(event),
            "PROJECT_ID": "parent",
            "PROJECT_URL": self.repo.remote.as_uri().removesuffix(".git"),
            "SOURCE_PROJECT_ID": "fork" if fork else "parent",
            "SOURCE_PROJECT_URL": (fork or self.repo.remote).as_uri().removesuffix(".git"),
        }
        if event in ("queue", "merged"):
            request["SOURCE_BRANCH_SHA"] = self.repo.git("rev-parse", "topic")
        if event == "push":
            variables["CI_COMMIT_BRANCH"] = "main"
        else:
            variables |= {f"CI_MERGE_REQUEST_{name}": value for name, value in request.items()}
        project = Repo(self.repo.path, fork) if in_fork else self.repo
        return run_pipeline(find(PAGE, GITLAB)[0].text, project, variables)


def set_policy(repo, gate):
    """Each check logs its name. `lint` fails while the switch is on."""
    repo.write("src/a", "")
    repo.write("docs/a", "")
    log = f"'{repo.path.parent}/runs'"
    repo.policy(
        gate,
        tests=f"echo tests >>{log}",
        lint={"run": f'echo lint >>{log}; test ! -e "$SWITCH"', "inputs": ["src"]},
        docs={"run": f"echo docs >>{log}", "inputs": ["docs"]},
    )


def push_tested(repo, files, remote="origin"):
    repo.commit(files=files)
    repo.passes()
    assert repo.call("git", "push", remote, "HEAD").admitted


def start(repo, gate):
    """Push a tested main, and a tested topic that changes the inputs of `lint`."""
    set_policy(repo, gate)
    push_tested(repo, {})
    repo.git("switch", "-qc", "topic")
    push_tested(repo, {"src/topic": ""})
    return repo


def move_main(repo, path):
    repo.git("switch", "-q", "main")
    push_tested(repo, {path: ""})
    repo.git("switch", "-q", "topic")


@pytest.fixture
@template
def project(repo, keys):
    repo.write(SIGNERS, f"{keys.dev}{keys.ci}")
    repo.signs_with(keys.dev)
    return start(repo, {"signers": SIGNERS, "ci_signers": [keys.ci.name]})


@pytest.fixture(params=["GitHub", "GitLab"])
def forge_type(request):
    need_program("jq")
    return {"GitHub": GitHub, "GitLab": GitLab}[request.param]


@pytest.fixture
def forge(forge_type, project, keys):
    return forge_type(project, keys.ci.path.read_text().strip())


@pytest.fixture
def fork(project):
    """The path of a fork. It alone has the evidence for a further commit on `topic`."""
    fork = project.path.parent / "fork.git"
    project.git("clone", "-q", "--bare", project.remote, fork)
    push_tested(project, {"src/fork": ""}, fork)
    project.server.git("fetch", fork, "topic:refs/pull/1/head")
    return fork


@pytest.mark.external
@runs(PAGE, workflow=GITHUB)
def test_the_workflow_passes_actionlint(plain, workflow):
    need((program := TOOLS / "actionlint/bin/actionlint").exists(), "actionlint")
    plain.must(program, plain.write(".github/workflows/evidence.yml", workflow.text))


@runs(PAGE, workflow=GITHUB, pipeline=GITLAB)
def test_both_forges_choose_the_checks_alike(workflow, pipeline):
    ours, theirs = (re.search(r"jq -r '(.*?)'", e.text, re.S)[1] for e in (workflow, pipeline))
    assert ours.split() == theirs.split()


def test_nothing_runs_for_a_tested_tree_even_once_it_is_squashed(forge):
    assert forge.outcome("request", "topic") == (True, [])
    assert forge.outcome("queue", forge.merge(forge.QUEUE, "main", "topic")) == (True, [])
    squash = forge.merge("refs/heads/main", "main", "topic", squash=True)
    assert forge.outcome("push", squash) == (True, [])
    assert forge.jobs["checks"].passed


@only_on_github
def test_a_squashed_commit_gets_its_statuses(project, forge, monkeypatch):
    squash = forge.merge("refs/heads/main", "main", "topic", squash=True)
    with closing(LoopbackForge("github", project.remote)) as api:
        project.git("config", "--global", "evidence.forge", "github")
        project.git("config", "--global", "evidence.forgeUrl", f"{api.origin}/shop/app")
        monkeypatch.setenv("GITHUB_SERVER_URL", api.origin)
        assert forge.outcome("push", squash) == (True, [])
    contexts = [f"evidence-ci{check}" for check in ("", "/tests", "/lint", "/docs")]
    assert api.states(squash) == dict.fromkeys(contexts, "success")


@only_on_github
def test_after_update_branch_only_the_checks_of_a_new_subject_run_and_only_once(project, forge):
    move_main(project, "docs/main")
    update = forge.merge("refs/heads/topic", "topic", "main")
    assert forge.outcome("request", update) == (True, ["tests"])
    squash = forge.merge("refs/heads/main", "main", update, squash=True)
    assert forge.outcome("push", squash) == (True, [])


def test_a_queue_tests_its_merge_and_publishes_although_its_ref_is_gone(project, forge, keys):
    move_main(project, "src/main")
    merge = forge.merge(forge.QUEUE, "main", "topic")
    forge.server.git("update-ref", "-d", forge.QUEUE)
    assert forge.outcome("queue", merge) == (True, ["lint", "tests"])
    project.git("fetch", "-q", "origin", merge)
    project.sync()
    signers = {check["name"]: check["signed_by"] for check in project.show(merge)["checks"]}
    assert signers == {"tests": [keys.ci.name], "lint": [keys.ci.name], "docs": [keys.dev.name]}


def test_a_failure_in_ci_stands_until_someone_asks_for_a_retry(project, forge, switch):
    move_main(project, "src/main")
    merge = forge.merge(forge.QUEUE, "main", "topic")
    switch.touch()
    assert forge.outcome("queue", merge) == (False, ["lint", "tests"])
    switch.unlink()
    assert forge.outcome("queue", merge) == (False, [])
    assert forge.outcome("queue", merge, retry=True) == (True, ["lint"])
    assert "flaky" in forge.jobs["verify"].output


@only_on_github
def test_an_authors_failure_follows_its_subject_into_the_merge(project, forge, switch):
    move_main(project, "docs/main")
    switch.touch()
    project.evidence("run", "--force", "lint")
    project.sync()
    switch.unlink()
    merge = forge.merge(forge.QUEUE, "main", "topic")
    assert forge.outcome("queue", merge) == (False, [])
    assert forge.outcome("queue", merge, retry=True) == (False, ["lint", "tests"])


def test_a_forks_code_runs_only_once_it_is_queued(project, forge, fork):
    notes = forge.server.git("for-each-ref", "refs/notes")
    assert forge.outcome("request", "refs/pull/1/head", fork=fork) == (True, [])
    assert list(forge.jobs) == ["verify"]
    assert forge.server.git("for-each-ref", "refs/notes") == notes
    merge = forge.merge(forge.QUEUE, "main", "refs/pull/1/head")
    assert forge.outcome("queue", merge, fork=fork) == (True, ["lint", "tests"])


@only_on_github
def test_after_update_branch_on_a_fork_its_author_runs_what_is_missing(project, forge, fork):
    move_main(project, "docs/main")
    update = forge.merge("refs/pull/1/head", "refs/pull/1/head", "main")
    Repo(fork).git("fetch", project.remote, "refs/pull/1/head:topic")
    assert forge.outcome("request", update, fork=fork) == (False, [])
    assert "git evidence run tests" in forge.jobs["verify"].output
    project.git("pull", "-q", fork, "topic")
    project.passes()
    project.sync(fork)
    assert forge.outcome("request", update, fork=fork) == (True, [])


@pytest.mark.external
@only_on_github
def test_without_signers_each_commit_that_the_gate_judges_is_tested(repo, forge_type, switch):
    start(repo, {"commits": "all"})
    move_main(repo, "src/main")
    forge = forge_type(repo, "")
    ahead = forge.merge(f"{forge.QUEUE}-ahead", "main", "topic")
    repo.git("switch", "-qc", "second", "main")
    push_tested(repo, {"docs/second": ""})
    merge = forge.merge(forge.QUEUE, ahead, "second")
    switch.touch()  # both merges have the same inputs of `lint`, and no second run may pass
    assert forge.outcome("queue", merge) == (False, ["lint", "tests"])
    switch.unlink()
    assert forge.outcome("queue", merge, retry=True) == (True, ["lint", "lint", "tests"])


@pytest.mark.parametrize("forge_type", ["GitLab"], indirect=True)
def test_gitlab_judges_the_merged_result_except_for_a_fork(project, forge, fork):
    move_main(project, "docs/main")
    of_fork = forge.merge("refs/merge-requests/2/merge", "main", "refs/pull/1/head")
    assert forge.outcome("merged", of_fork, fork=fork) == (True, [])
    assert forge.outcome("request", "refs/pull/1/head", fork=fork, in_fork=True) == (True, [])
    own = forge.merge("refs/merge-requests/1/merge", "main", "topic")
    assert forge.outcome("merged", own) == (True, ["tests"])
