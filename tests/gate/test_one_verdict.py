"""`show`, `status`, `log` and `report` give the verdict that a push then gets."""

import random

import pytest
from harness import COPIES_CASES, SWITCHED, report


class Project:
    """A clone whose user takes random steps, and a teammate who moves main meanwhile."""

    def __init__(self, repo, switch, chooser):
        self.repo, self.switch, self.chooser = repo, switch, chooser
        self.gate = {"flaky": "warn"}
        self.checks = {"tests": COPIES_CASES | {"ratchet": True}, "lint": {"run": SWITCHED}}
        repo.write(".gitignore", "junit.xml\n")
        repo.write("cases.xml", report("", ""))
        repo.policy(self.gate, **self.checks)
        repo.passes()
        assert repo.push().admitted
        self.teammate = repo.clone()
        repo.git("config", "evidence.publish", "false")
        self.edit()

    def edit(self):
        self.repo.commit(files={"app.txt": str(self.chooser.random())})

    def change_the_number_of_tests(self):
        self.repo.commit(files={"cases.xml": report(*[""] * self.chooser.randint(1, 3))})

    def change_the_policy(self):
        table, key, values = self.chooser.choice(
            [
                (self.checks["lint"], "run", [SWITCHED, [*SWITCHED, "again"]]),
                (self.checks["lint"], "required", [True, False]),
                (self.checks["lint"], "witnesses", [1, 2]),
                (self.checks["lint"], "timeout", [60, 90]),
                (self.checks["lint"], "inputs", ["cases.xml", "app.txt"]),
                (self.gate, "flaky", ["warn", "refuse"]),
            ]
        )
        table[key] = values[0] if table.get(key) == values[1] else values[1]
        self.repo.policy(self.gate, **self.checks)

    def add_a_check(self):
        self.checks[f"check{len(self.checks)}"] = {"run": ["true"]}
        self.repo.policy(self.gate, **self.checks)

    def fail(self):
        self.switch.touch()
        self.repo.evidence("run", "--force", "lint")
        self.switch.unlink()

    def waive(self):
        self.repo.must("git-evidence", "waive", *self.checks, "--reason", "known")

    def approve(self):
        self.repo.must("git-evidence", "approve", "--yes")

    def push_and_go_on(self):
        self.repo.push()
        self.edit()

    def start_a_topic(self):
        self.repo.git("switch", "-qc", f"topic{self.chooser.random()}")

    def let_the_teammate_tighten_main(self):
        if self.repo.git("branch", "--show-current") == "main":
            self.start_a_topic()
        self.teammate.git("pull", "-q")
        self.teammate.policy({"flaky": "refuse"}, **self.checks)
        self.teammate.push_ungated()
        self.repo.git("fetch", "-q")

    def take_a_step(self):
        steps = [
            *(self.edit, self.change_the_number_of_tests, self.add_a_check, self.fail, self.waive),
            *(self.change_the_policy, self.change_the_policy, self.approve, self.approve),
            *(self.push_and_go_on, self.start_a_topic, self.let_the_teammate_tighten_main),
        ]
        self.chooser.choice(steps)()
        if self.chooser.random() < 0.8:
            self.repo.evidence("run")


def verdicts(repo):
    return {
        "status": repo.evidence("status").code == 0,
        "show": repo.show()["admitted"],
        "log": repo.evidence("log", "-1", "--json").json["commits"][0]["admitted"],
        "report": repo.evidence("report", "-n1", "--json").json["commits"][0]["admitted"],
    }


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))]
)
def test_every_command_foretells_the_push(repo, switch, seed):
    project, outcomes = Project(repo, switch, random.Random(seed)), set()
    for _ in range(8):
        project.take_a_step()
        foretold = verdicts(repo)
        push = repo.push("--dry-run", "HEAD")
        assert push.admitted or push.refused, push
        assert foretold == dict.fromkeys(foretold, push.admitted), push
        outcomes.add(push.admitted)
    assert outcomes == {True, False}, "this seed tests too little"


def test_a_changed_check_is_refused_everywhere_until_it_is_approved(repo, switch):
    project = Project(repo, switch, random.Random(0))
    repo.policy(project.gate, **project.checks | {"lint": ["true"]})
    repo.passes()
    assert not any(verdicts(repo).values()) and repo.push().refused
    project.approve()
    assert all(verdicts(repo).values()) and repo.push().admitted


@pytest.mark.parametrize(
    "gate", [{"mode": "warn"}, {"skip": "refs/heads/*"}, {"refs": "refs/tags/*"}]
)
def test_the_commands_judge_a_commit_that_the_hook_would_let_through(repo, gate):
    repo.policy(gate, tests=["true"])
    assert not any(verdicts(repo).values()) and repo.push().admitted


@pytest.mark.parametrize(("commits", "admitted"), [("tip", True), ("all", False)])
def test_log_asks_for_witnesses_on_the_commits_that_a_push_judges(repo, commits, admitted):
    repo.policy({"commits": commits}, tests={"run": ["true"], "host_classes": ["ci"]})
    repo.passes()
    repo.commit(files={"app.txt": "two\n"})
    repo.passes("--host-class", "ci")
    logged = repo.evidence("log", "-2", "--json").json["commits"]
    assert [commit["admitted"] for commit in logged] == [True, admitted]
    assert repo.push().admitted == admitted
