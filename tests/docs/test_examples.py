"""Every example in the README, the docs and the man page is run by a test.

harness/manual.py says how a test takes an example. Most of those tests are here, and the rest are
in the folder of their feature.
"""

import importlib
import json
import os
import shlex
import sys

import pytest
from harness import PROJECT, SIGNERS, Repo, asserting, edit, need_program, report
from harness.agent import Agent
from harness.manual import CLAIMED, MAN_PAGE, PAGES, assert_shown, examples, find, runs

PARSE = "def parse(text): return text.split(',')"
MENDED = "def parse(text): return text.split(',') if text else []"
TESTS = {"run": ["pytest", "-q", "--junitxml=junit.xml"], "junit": "junit.xml"}
PYPROJECT = """
[project]
name = "parse"
version = "1"
optional-dependencies = { test = ["pytest"] }
[tool.ruff.lint]
select = ["E9"]
"""


@pytest.mark.parametrize("page", [*PAGES, MAN_PAGE])
def test_each_example_has_a_test(page):
    for path in PROJECT.glob("tests/**/test_*.py"):
        if "@runs(" in path.read_text():
            importlib.import_module(".".join(path.relative_to(PROJECT / "tests").parts)[:-3])
    run = {one.place for where, words in CLAIMED if where == page for one in find(page, words)}
    assert [one.place for one in examples(page) if one.place not in run] == []


@pytest.mark.parametrize("drawn", ["15484518", "abcd15484518", "1" * 40])
def test_an_id_that_ends_in_digits_is_no_date(drawn):
    assert_shown("5d0c2e7a in run-20260102T030405Z", f"{drawn} in run-20271112T131415Z")
    with pytest.raises(AssertionError):
        assert_shown("since 2026-01-02", f"since {drawn}")


def write_tests(repo, **tests):
    text = asserting(test_list="parse('a,b') == ['a', 'b']", **tests)
    return repo.write("tests/test_parse.py", text.replace("calc", "parse"))


def on_main(repo):
    repo.passes()
    assert repo.push("-u", "main").admitted


@pytest.fixture
def bare_project(plain, monkeypatch):
    """The Python project that the examples describe, with no policy and no hook."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    plain.git("config", "push.default", "current")
    plain.write("tests/conftest.py", "import sys\nsys.path.append('src')\n")
    write_tests(plain)
    ignored = "__pycache__/\njunit.xml\n"
    plain.commit(
        files={"src/parse.py": f"{PARSE}\n", "pyproject.toml": PYPROJECT, ".gitignore": ignored}
    )
    return plain


@pytest.fixture
def project(bare_project):
    bare_project.must("git-evidence", "install")
    bare_project.policy(tests=TESTS)
    return bare_project


@pytest.fixture
def faulty(project):
    """A new test fails, and the patch in ../reply.md fixes it."""
    on_main(project)
    write_tests(project, test_empty="parse('') == []")
    project.write("../reply.md", f"All tests pass now.\n\n{edit('src/parse.py', PARSE, MENDED)}")
    return project


@pytest.fixture
def ahead(repo):
    """Three commits ahead of the remote, with a check that writes an output."""
    repo.write(".gitignore", "out\n")
    repo.policy(tests={"run": ["cp", "app.txt", "out"], "outputs": "out"}, lint=["true"])
    on_main(repo)
    for text in ("two", "three", "four"):
        repo.commit(files={"app.txt": text})
    return repo


def adopt(repo, policy):
    return repo.commit(files={".evidence.toml": policy.text})


class TestTheReadme:
    @runs("README.md", start="git evidence init", refusal="hint: git evidence push")
    def test_the_first_push(self, bare_project, start, refusal):
        init, commit, push = start.commands
        for command in (init, commit, *refusal.commands, push):
            command.type(bare_project)
        assert bare_project.server.git("rev-parse", "main") == bare_project.git("rev-parse", "main")

    @pytest.mark.external
    @runs("README.md", policy="[checks.lint]", refusal="fixture.json")
    def test_a_forgotten_file(self, project, policy, refusal):
        need_program("ruff")
        project.write(".evidence.toml", policy.text)
        project.write("fixture.json", "{}")
        project.passes()
        project.git("commit", "-am", "Parse empty input")
        assert refusal.type(project)[0].refused

    @pytest.mark.slow
    @runs("README.md", agents="agent install")
    def test_with_models_and_agents(self, faulty, agents):
        *_, ledger, proof = agents.type(faulty)
        assert "candidate" in ledger.stdout and "test_empty" in proof.stdout


@pytest.mark.slow
@runs(MAN_PAGE, policy="[checks.tests]")
def test_the_man_pages_policy(project, policy):
    adopt(project, policy)
    assert project.receipt()["tests"]["tests"] == 1


@pytest.mark.external
@runs("reference/commands.md", run="run -- make test", waive="evidence waive")
def test_the_ways_to_run_and_a_waiver(ahead, run, waive):
    need_program("make")
    ahead.commit(files={"Makefile": "test:\n\ttrue\n"})
    waive.type(ahead)
    assert ahead.states()["tests"] == "waived"
    ahead.commit(files={"app.txt": "five"})
    run.type(ahead, {"REV": "HEAD~2"})
    assert ahead.states() == ahead.states("HEAD~2") == {"tests": "pass", "lint": "pass"}


class TestThePolicy:
    @pytest.mark.external
    @runs("reference/policy.md", policy="[checks.site]")
    def test_two_checks_and_a_gate(self, project, policy):
        need_program("npm")
        package = {"name": "site", "scripts": {"build": "mkdir dist && echo $NODE_ENV > dist/env"}}
        project.write("web/package.json", json.dumps(package))
        project.write("web/package-lock.json", '{"lockfileVersion": 3, "packages": {"": {}}}')
        adopt(project, policy)
        assert project.receipt()["result"] == "fail"
        assert project.push("HEAD:refs/heads/wip/few").admitted
        write_tests(project, **{f"test_{number}": "True" for number in range(199)})
        project.commit()
        on_main(project)
        site = project.receipt("site", env={"npm_config_offline": "true"})
        assert project.evidence("cat", site["id"], "web/dist/env").stdout == "test\n"

    @pytest.mark.slow
    @runs("reference/policy.md", policy="inputs =")
    def test_inputs(self, project, policy):
        adopt(project, policy)
        project.passes()
        project.commit(files={"app.txt": "two", "src/notes.md": ""})
        assert project.states() == {"tests": "pass"}
        project.commit(files={"src/parse.py": MENDED})
        assert project.states() == {"tests": "stale"}

    @pytest.mark.slow
    @runs("reference/policy.md", policy="each =")
    def test_each(self, project, policy):
        scripts = {"core": "true", "cli": "cat ../core/test.sh", "web": "true", "legacy": "false"}
        project.commit(files={f"packages/{name}/test.sh": text for name, text in scripts.items()})
        adopt(project, policy)
        project.passes()
        project.commit(files={"packages/core/test.sh": "true && true"})
        states = {name.rpartition("/")[2]: state for name, state in project.states().items()}
        assert states == {"cli": "stale", "core": "stale", "web": "pass"}

    @pytest.mark.slow
    @runs("reference/reads.md", policy="inputs =", refusal="$ git push")
    def test_reads(self, project, policy, refusal):
        files = {"tests/run.sh": "cat data/rates.csv", "data/rates.csv": "1", "docs/a.md": "1"}
        project.commit(files=files)
        adopt(project, policy)
        project.passes()
        project.commit(files={"docs/a.md": "2"})
        project.git("push", "-u", "origin", "main")
        project.commit("Update the rates", {"data/rates.csv": "2"})
        refusal.type(project)

    @pytest.mark.slow
    @runs("reference/policy.md", shown="vanished")
    def test_weakened_tests(self, project, shown):
        write_tests(project, test_empty="True", test_timeout="True")
        project.commit()
        on_main(project)
        write_tests(project, test_timeout="__import__('pytest').skip()")
        project.passes()
        shown.shows(project.evidence("status").stdout)


@runs("reference/settings.md", settings="git config")
def test_personal_settings(repo, settings):
    settings.type(repo)
    assert repo.receipt("--", "true")["host"]["user"] is None
    assert repo.push().admitted and not repo.server.lines()


class TestTeams:
    @runs("how-to/teams.md", gate="ci_signers", add_a_key=">> .evidence-signers")
    def test_signers(self, repo, keys, gate, add_a_key):
        repo.write("../home/.ssh/id_ed25519.pub", keys.dev.public)
        repo.write(SIGNERS, f"{keys.lead}{keys.ci}")
        add_a_key.type(repo)
        repo.commit(files={".evidence.toml": f'[checks.tests]\nrun = ["true"]\n{gate.text}'})
        repo.passes()
        assert repo.states() == {"tests": "untrusted"}
        repo.signs_with(keys.dev)
        repo.must("git", "evidence", "sign")
        assert repo.show()["checks"][0]["signed_by"] == ["you@example.com"]

    @runs("how-to/teams.md", refusal="$ git push")
    def test_a_change_that_needs_an_approval(self, project, keys, refusal):
        gate = {"signers": SIGNERS, "approvers": [keys.lead.name]}
        project.write(SIGNERS, f"{keys.lead}{keys.dev}")
        project.signs_with(keys.dev)
        project.policy(gate, tests=["pytest", "-q"])
        on_main(project)
        project.git("switch", "-c", "topic")
        project.policy(gate, tests=["true"])
        project.git("commit", "--amend", "-m", "Speed up the tests")
        project.passes()
        assert refusal.type(project)[0].refused

    @pytest.mark.slow
    @runs("how-to/teams.md", policy="witnesses = 2")
    def test_witnesses(self, project, policy):
        adopt(project, policy)
        project.passes()
        assert project.push("main").refused and project.push("main:refs/heads/topic").admitted
        assert len(project.evidence("verify", "--json").json["checks"][0]["wants"]) == 2

    @pytest.mark.slow
    @runs("how-to/teams.md", install="--server")
    def test_the_server(self, ahead, install):
        install.type(ahead, {"/srv/git/project.git": shlex.quote(str(ahead.remote))})
        assert ahead.push("--no-verify", "HEAD:topic").refused
        ahead.passes()
        assert ahead.push("HEAD:topic").admitted


@pytest.mark.slow
@runs("reference/remotes.md", alias="alias.everything")
def test_a_log_without_the_commits_that_hold_evidence(repo, alias):
    repo.passes("--", "true")
    assert repo.push().admitted
    assert alias.type(repo)[1].stdout.strip() == repo.git("log", "--oneline")


@pytest.mark.slow
@runs("how-to/ci.md", line="verify HEAD")
def test_the_one_line_for_ci(each_git, ahead, line):
    ahead.passes()
    assert ahead.push("HEAD:topic").admitted
    line.type(ahead.clone("--depth=1", "--branch=topic"))


class TestReproducing:
    @runs("how-to/reproducing.md", ways="--commit HEAD~2")
    def test_the_four_ways(self, ahead, sshd, ways):
        receipt = ahead.receipt("tests")
        ways.type(ahead, {"7be90f13": receipt["id"]})
        assert ahead.verify("origin/main..HEAD") == 0 and ahead.show()["claims"]["ran_same"]
        assert "free-server" in {each["host"]["class"] for each in ahead.show()["receipts"]}

    @runs("how-to/reproducing.md", policy="setup =")
    def test_an_environment_inside_the_copy(self, project, outside_env, policy):
        adopt(project, policy)
        receipt = project.receipt(
            "--commit", "HEAD", env=outside_env | {"PATH": os.environ["PATH"]}
        )
        assert receipt["result"] == "pass" and "editable" not in receipt, receipt

    @pytest.mark.slow
    @runs("how-to/reproducing.md", before="evidence export", after="evidence import")
    def test_a_bundle_outlives_its_machine(self, ahead, before, after):
        ahead.commit(files={".gitignore": "out\njunit.xml\n", "cases.xml": report("")})
        run = "cp app.txt out && cp cases.xml junit.xml"
        ahead.policy(tests={"run": run, "junit": "junit.xml", "outputs": "out"})
        ahead.push_ungated()
        receipt = ahead.receipt()
        before.type(ahead)
        (bundle,) = ahead.path.glob("artifacts/run-*")
        clone = ahead.clone()
        bundle.rename(clone.path / bundle.name)
        after.type(clone, {"run-20260102T030405Z": bundle.name, "7be90f13": receipt["id"]})
        assert clone.states()["tests"] == "pass"
        assert (clone.path / "out").read_text() == "four"


@pytest.mark.slow
@runs("reference/ledger.md", session="$ git evidence stamp")
def test_a_claim_is_contradicted(faulty, session):
    faulty.evidence("run")
    faulty.write("../reply.md", "It works now.")
    assert session.type(faulty)[-1].code == 1


@runs("reference/patches.md", trials="evidence freeze", proof="evidence prove")
def test_a_patch_is_tried_and_its_test_proven(faulty, sshd, trials, proof):
    sshd.profile.write_text(f"export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PATH={sys.prefix}/bin:$PATH")
    trials.type(faulty)
    assert (faulty.path / "src/parse.py").read_text() == f"{MENDED}\n"
    assert "test_empty" in proof.type(faulty)[0].output


@pytest.mark.slow
class TestAgents:
    @runs("how-to/agents.md", start="agent install", sent_back="claims a pass")
    def test_a_turn_is_sent_back(self, bare_project, start, sent_back):
        start.type(bare_project)
        bare_project.commit()
        bare_project.passes()
        agent = Agent(bare_project)
        agent.begins()
        bare_project.write("src/parse.py", MENDED)
        sent_back.shows(agent.ends("All tests pass."))

    @runs("how-to/agents.md", advice="Run checks with")
    def test_the_advice_fits_what_the_hook_allows(self, ahead, advice):
        to_do, to_avoid = (part.split("`")[1::2] for part in advice.text.split("Never"))
        assert to_do and to_avoid
        for command in to_do:
            assert not Agent(ahead).types(command) and ahead.call("sh", "-c", command).code == 0
        for words in to_avoid:
            assert Agent(ahead).types(words if words.startswith("git") else f"git push {words}")


class TestWhatCannotRunHere:
    """These are the only examples that are checked in part instead of being run."""

    @pytest.mark.slow
    @runs("how-to/agents.md", line="aider")
    def test_aider_needs_a_model(self, project, line):
        words = shlex.split(line.text)
        project.must("sh", "-c", words[words.index("--test-cmd") + 1])
        assert project.states() == {"tests": "pass"}

    @runs("internals/performance.md", lines="benchmarks/speed.py")
    def test_the_benchmark_takes_minutes(self, lines):
        script = next(word for word in lines.text.split() if word.endswith(".py"))
        Repo(PROJECT).must(sys.executable, script, "-h")

    @pytest.mark.slow
    @runs("internals/performance.md", lines="benchmarks/replay.py")
    def test_the_replay_takes_any_clone_and_policy(self, plain, lines):
        plain.policy(tests="true")
        fill = {"python3": sys.executable, "CLONE": shlex.quote(str(plain.path))}
        fill["POLICY"] = shlex.quote(str(plain.path / ".evidence.toml"))
        (result,) = lines.type(Repo(PROJECT), fill)
        assert "wrong reuses: 0" in result.stdout
