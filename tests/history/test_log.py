import random
import subprocess

import pytest
from harness import SWITCHED, Repo, forged, need_program, on_a_terminal, report, template
from harness.manual import runs

#: Reports the cases in the file $SWITCH, which is outside the tree.
REPORTS = {"run": ["sh", "-c", 'cp "$SWITCH.xml" junit.xml'], "junit": "junit.xml"}


def log(repo, *args):
    return repo.must("git", "evidence", "log", *args).stdout.splitlines()


def commits(repo, *args):
    return repo.must("git", "evidence", "log", "--json", *args).json["commits"]


def states(repo, *args):
    return [{c["name"]: c["state"] for c in one["checks"]} for one in commits(repo, *args)]


def flaky(repo, *args):
    found = repo.must("git", "evidence", "log", "--flaky", "--json", *args).json["flaky"]
    return [(t["name"], t["trees"], t["failures"], t["passes"]) for t in found]


def run_with(repo, switch, *cases):
    switch.with_suffix(".xml").write_text(report(*cases).replace("case0", "test_timeout"))
    return repo.receipt("--force", "tests")


@pytest.fixture
@template
def story(repo, switch):
    repo.write(".gitignore", "junit.xml\n")
    repo.policy(lint=SWITCHED, tests=REPORTS)
    run_with(repo, switch, "")
    repo.passes()
    assert repo.push().admitted
    repo.commit("Add a timeout", {"app.txt": "two"})
    run_with(repo, switch, "")
    switch.touch()
    repo.evidence("run")
    switch.unlink()
    repo.commit("Parse empty input", {"app.txt": "three"})
    run_with(repo, switch, "failure")
    repo.passes("lint")
    run_with(repo, switch, "")
    repo.commit("Document the parser", {"app.txt": "four"})
    repo.passes("lint")
    return repo


@runs("how-to/history.md", lines="log -n 4", options="--failed", ranking="log --flaky")
def test_each_commit_has_one_line_with_each_checks_state(story, lines, options, ranking):
    lines.type(story)
    ranking.type(story)
    ahead, failed, one_check = (result.stdout.splitlines() for result in options.type(story))
    assert len(ahead) == 3 and [line.endswith("Add a timeout") for line in failed] == [True]
    assert len(one_check) == 4 and "lint" not in "".join(one_check)
    oneline = story.git("log", "--oneline").splitlines()
    assert [line[:7] for line in log(story)] == [line[:7] for line in oneline]
    assert log(story, "--failed", "--check", "tests") == []


@pytest.mark.slow
def test_every_state_is_the_one_that_show_gives(repo, switch):
    """On a history with merges, ratchets, inputs, waivers and a gate that changes."""
    chance = random.Random(6)
    repo.write(".gitignore", "junit.xml\n")
    checks = {
        "lint": {"run": SWITCHED, "inputs": ["app.txt"]},
        "tests": REPORTS | {"ratchet": True},
    }
    repo.policy(**checks)
    for number in range(9):
        if number == 3:
            repo.policy({"flaky": "refuse"}, **checks)
            run_with(repo, switch, "", "", "")
            repo.push_ungated()
            repo.git("switch", "-c", "topic", "HEAD~")
        if number == 6:
            repo.git("merge", "-q", "--no-edit", "main")
        repo.commit(files={chance.choice(["app.txt", "other.txt"]): str(number)})
        for _ in range(number % 3):
            run_with(repo, switch, *chance.choice([["failure"], ["", ""], ["", "", ""]]))
        if number % 4 == 0:
            repo.evidence(*(["run", "lint"] if number else ["waive", "lint", "--reason", "down"]))
    repo.git("push", "-q", "origin", "--no-verify", "topic", "refs/notes/evidence")
    clone = repo.clone("--branch", "topic")
    clone.sync()
    for one in (repo, clone):
        logged = commits(one)
        shown = [one.show(entry["commit"]) for entry in logged]
        assert states(one) == [{c["name"]: c["state"] for c in s["checks"]} for s in shown]
        assert [entry["admitted"] for entry in logged] == [s["admitted"] for s in shown]
    seen = {state for entry in states(clone) for state in entry.values()}
    assert seen >= {"pass", "fail", "stale", "missing", "waived"}


@pytest.mark.slow
def test_the_default_branchs_tip_needs_its_witnesses(repo):
    repo.policy(tests={"run": ["true"], "witnesses": 2})
    repo.passes()
    assert states(repo, "-n1") == [repo.states()] == [{"tests": "missing"}]


def test_a_receipt_that_nobody_signed_is_untrusted(signed):
    signed.commit(files={"app.txt": "two"})
    signed.git("-c", "evidence.sign=false", "evidence", "run")
    assert states(signed, "-n2") == [{"tests": "untrusted"}, {"tests": "pass"}]


def test_a_broken_policy_costs_only_its_own_line(repo):
    repo.commit("Break it", {".evidence.toml": "[checks"})
    repo.policy(tests=["true"])
    assert [" ".join(line.split()[1:]) for line in log(repo)] == [
        "tests missing Set the policy",
        "policy unreadable Break it",
        "(any command) missing First",
    ]
    assert "not valid TOML" in commits(repo)[1]["error"]


@pytest.mark.slow
def test_ranges_are_gits(story):
    story.git("branch", "other", "HEAD~2")
    story.git("switch", "-q", "other")
    story.commit("Elsewhere")
    for span in (
        "main",
        "main..",
        "..main",
        "main...other",
        "main..main",
        "main^!",
        "main~^-",
        "main ^other",
        "main -2",
    ):
        expected = story.git("rev-list", *span.split()).split()
        assert [one["commit"] for one in commits(story, *span.split())] == expected


@pytest.mark.slow
def test_a_long_history_is_whole(plain):
    who = "committer T <t@example.com> 0 +0000"
    changes = (f"{who}\ndata 0\nM 644 inline f\ndata 4\n{n:04}\n" for n in range(300))
    stream = "".join(f"commit refs/heads/long\n{change}" for change in changes)
    plain.git("fast-import", "--quiet", stdin=stream.encode())
    plain.passes("--commit", "long~200", "--", "true")
    found = [one[None] for one in states(plain, "long")]
    assert len(found) == 300 and found.index("pass") == 200 and found.count("pass") == 1
    with subprocess.Popen(["true"], stdin=subprocess.PIPE) as reader:
        reader.wait()
        left = plain.start("log", "long", stdout=reader.stdin)
        assert (left.communicate()[1], left.returncode) == (b"", 0)


@pytest.mark.slow
def test_it_exits_0_with_nothing_to_show_and_2_for_a_mistake(each_git, story, tmp_path):
    assert log(Repo.create(tmp_path / "empty")) == []
    assert log(story.server)[0].split()[1:3] == ["lint", "pass"]
    assert len(log(story.clone("--depth=1"))) == 1
    for words in ("nowhere", "nowhere..", "app.txt", "HEAD:app.txt", "--failed --flaky"):
        assert story.evidence("log", *words.split()).code == 2
    assert story.evidence("log", "--check", "tests", "HEAD~4").code == 2
    mistyped = story.evidence("log", "--check", "test")
    assert mistyped.code == 2 and "did you mean 'tests'" in mistyped.stderr


@pytest.mark.external
def test_a_terminal_gets_gits_pager_and_colour(story):
    story.git("config", "core.pager", "sed 's/^/paged /' | cat")
    shown = on_a_terminal(story, "log", "-n1")
    assert shown.startswith("paged ") and "\x1b[32mpass\x1b[m" in shown
    assert "\x1b" not in on_a_terminal(story, "log", NO_COLOR="1")
    assert "paged" not in on_a_terminal(story, "log", GIT_PAGER="cat") + "".join(log(story))
    story.git("config", "core.pager", need_program("less"))
    assert "Add a timeout" in on_a_terminal(story, "log")  # it fits, so less does not wait


@pytest.mark.slow
def test_titles_and_names_cannot_steer_the_terminal(repo):
    repo.commit("A \x1b[2J title ##[error]", {"app.txt": "two"})
    passed = repo.receipt("--", "true")
    failing = {"failing": ["a\x1b[2J\n::error::b\ud800"]}
    repo.add_note(forged(passed, result="fail", tests=failing, command=["\x1b[2J"]))
    shown = "\n".join([*log(repo), *log(repo, "--flaky")])
    assert shown.count("\\x1b[2J") == 4 and "\x1b" not in shown and "##[" not in shown
    assert len(shown.split("\n")) == 3
    assert commits(repo)[0]["checks"][0]["command"] == ["\x1b[2J"]


class TestFlakyTests:
    @pytest.fixture
    def repo(self, repo):
        repo.write(".gitignore", "junit.xml\n")
        repo.policy(tests=REPORTS, lint=SWITCHED)
        return repo

    @pytest.mark.slow
    def test_those_flaky_on_the_most_trees_come_first(self, repo, switch):
        for cases in (
            ("failure", "", ""),
            ("failure", "", ""),
            ("failure", "error", ""),
            ("",) * 3,
        ):
            run_with(repo, switch, *cases)
        repo.commit("The same tree")
        repo.write("app.txt", "never committed")
        run_with(repo, switch, "", "failure", "")
        run_with(repo, switch, "", "", "")
        assert flaky(repo) == [("suite.case1", 2, 2, 4), ("suite.test_timeout", 1, 3, 1)]
        assert flaky(repo, "--check", "lint") == []

    @pytest.mark.slow
    def test_a_test_that_was_mended_or_skipped_is_not_flaky(self, repo, switch):
        run_with(repo, switch, "failure", "")
        run_with(repo, switch, "skipped", "")
        repo.commit(files={"app.txt": "mended"})
        run_with(repo, switch, "", "")
        result = repo.evidence("log", "--flaky")
        assert (result.code, result.stdout) == (0, "") and "no test both" in result.stderr

    def test_a_test_can_pass_in_a_run_that_fails(self, repo, switch):
        run_with(repo, switch, "failure", "failure")
        run_with(repo, switch, "", "failure")
        assert flaky(repo) == [("suite.test_timeout", 1, 1, 1)]

    @pytest.mark.slow
    def test_another_clone_knows_them_by_the_receipts(self, repo, switch):
        run_with(repo, switch, "failure", "")
        run_with(repo, switch, "", "")
        switch.touch()
        repo.evidence("run", "lint")
        switch.unlink()
        repo.passes()
        assert repo.push().admitted
        (clone := repo.clone()).sync()
        assert flaky(clone) == flaky(repo) == [(None, 1, 1, 1), ("suite.test_timeout", 1, 1, 1)]

    @pytest.mark.slow
    def test_damaged_outcomes_give_way_to_the_names_in_the_receipt(self, repo, switch):
        digest = run_with(repo, switch, "failure")["outcomes"]
        run_with(repo, switch, "")
        repo.damage(digest)
        assert flaky(repo) == [("suite.test_timeout", 1, 1, 1)]

    @pytest.mark.slow
    def test_a_checks_command_counts_although_it_was_first_typed(self, repo, switch):
        switch.touch()
        repo.evidence("run", "--", *SWITCHED)
        switch.unlink()
        repo.passes("lint")
        assert flaky(repo, "--check", "lint") == [(None, 1, 1, 1)]
