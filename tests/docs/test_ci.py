"""`verify` as a CI job calls it, and a team that requires a pass from CI."""

import pytest
from harness import NOTES, SWITCHED, Repo, need_program, template
from harness.manual import runs
from harness.pipelines import checkout, run_workflow


def prove(repo, text):
    commit = repo.commit(text, {"app.txt": text})
    repo.passes()
    return commit


@pytest.fixture
@template
def topic(each_git, signed):
    """Two proven commits on a pushed branch, and main has moved on."""
    signed.commit(files={"main.txt": ""})
    signed.passes()
    assert signed.push().admitted
    signed.git("switch", "-qc", "topic", "main~")
    prove(signed, "first")
    prove(signed, "second")
    assert signed.push().admitted
    return signed


@pytest.mark.parametrize("base", ["origin/main", "main", "refs/remotes/origin/main", "its id"])
def test_the_one_line_works_in_a_shallow_checkout_and_leaves_it_shallow(topic, base):
    ci = checkout(topic, "topic")
    base = topic.git("rev-parse", "main") if base == "its id" else base
    assert ci.verify("--base", base) == 2
    assert ci.verify("HEAD", "--base", base, "--fetch") == 0
    assert ci.git("rev-list", "--count", "HEAD") == "1"


def test_a_changed_policy_is_refused_in_a_shallow_checkout_until_it_is_approved(topic, keys):
    topic.policy(tests=["true"])
    topic.passes()
    topic.push_ungated()
    topic.sync()
    ci = checkout(topic, "topic")
    ci.git("fetch", "--depth=1", "origin", "main")
    cut = ci.evidence("verify", "--base", "origin/main")
    assert cut.code == 2 and cut.hint() == "git fetch --unshallow"
    refused = ci.evidence("verify", "--base", "origin/main", "--fetch")
    assert refused.code == 1 and "- gate.signers" in refused.stdout
    topic.signs_with(keys.lead)
    topic.must("git-evidence", "approve", "--yes")
    topic.sync()
    assert checkout(topic, "topic", "again").verify("--base", "origin/main", "--fetch") == 0


@pytest.mark.parametrize("base", ["origin/main", "origin/HEAD"])
def test_fetch_brings_the_base_up_to_date(topic, keys, base):
    ci = topic.clone("--branch=topic")
    topic.git("switch", "-q", "main")
    topic.commit(files={".evidence-signers": str(keys.lead)})
    topic.push_ungated()
    ci.sync()
    assert [ci.verify("--base", base, *more) for more in ([], ["--fetch"])] == [0, 1]


def test_fetch_gets_the_branches_that_are_named(topic):
    assert checkout(topic, "main").verify("main..topic", "--fetch") == 0


def test_fetch_deepens_the_clone_for_a_commit_that_is_named_from_another(topic):
    assert checkout(topic, "topic").verify("HEAD~2..", "--base", "HEAD~2", "--fetch") == 0


def test_a_job_publishes_for_its_commit_although_the_branch_has_moved_on(topic):
    ci = checkout(topic, topic.git("rev-parse", "topic"))
    prove(topic, "third")
    topic.push()
    ci.passes()
    assert ci.sync("--json").json["published"] == 1


def test_fetch_gets_tags_and_other_refs_and_takes_no_tag_for_a_branch(topic):
    for ref, commit in (("tags/v1", "topic~2"), ("pull/1/head", "topic"), ("tags/main", "topic")):
        topic.server.git("update-ref", f"refs/{ref}", commit)
    result = checkout(topic, "topic").evidence(
        "verify", "v1..refs/pull/1/head", "--fetch", "--json"
    )
    assert result.code == 0 and len(result.json["commits"]) == 2
    shown = checkout(topic, "topic", "again").evidence("verify", "main", "--fetch", "--json")
    assert shown.json["commit"] == topic.git("rev-parse", "main")


def test_a_fetch_that_fails_is_exit_2(topic):
    assert topic.verify("--base", "origin/nowhere", "--fetch") == 2
    topic.git("remote", "set-url", "origin", "../gone.git")
    assert [topic.verify(), topic.verify("--fetch")] == [0, 2]


def test_a_range_needs_every_commit_and_is_never_cut_short(topic):
    assert topic.verify("main..topic") == 0
    topic.commit("Untested", {"app.txt": "third"})
    prove(topic, "fourth")
    assert topic.push().admitted
    result = topic.evidence("verify", "main..", "--json")
    assert result.code == 1 and not result.json["admitted"]
    assert [commit["admitted"] for commit in result.json["commits"]] == [True, False, True, True]
    ci = checkout(topic, "topic")
    ci.git("fetch", "--depth=1", "origin", "main")
    ci.sync()
    assert [ci.verify("origin/main..HEAD", *more) for more in ([], ["--fetch"])] == [2, 1]
    assert [topic.verify(range_) for range_ in ("topic..topic~", "main...topic")] == [2, 2]


@pytest.mark.slow
def test_with_a_base_commits_all_applies_as_it_does_in_the_hooks(repo):
    repo.policy({"commits": "all"}, tests=["true"])
    repo.commit("Untested", {"app.txt": "two"})
    prove(repo, "three")
    assert [repo.verify(*base) for base in ([], ["--base=HEAD~"], ["--base=HEAD~2"])] == [0, 0, 1]


def test_check_judges_one_check_even_an_optional_one(plain):
    plain.policy(tests=["true"], lint=["false"], slow={"run": ["echo"], "required": False})
    plain.evidence("run")
    codes = [plain.verify("--check", name) for name in ("tests", "lint", "slow", "test")]
    assert codes == [0, 1, 1, 2] and plain.verify("--check=tests", "--check=lint") == 1


@pytest.mark.slow
def test_the_step_summary_is_appended_and_what_it_quotes_stays_text(plain, tmp_path):
    summary = plain.write("../summary.md", "earlier\n")
    plain.commit("``` <img src=x> ##[error]")
    plain.passes("--", "true")
    plain.evidence("run", "--", "sh", "-c", "exit 3 # \n```\n::error::x")
    result = plain.evidence("verify", env={"GITHUB_STEP_SUMMARY": str(summary)})
    assert result.code == 1 and "##[" not in result.output
    start, _, rest = summary.read_text().partition("````text\n")
    assert start.startswith("earlier\n") and "refused" in start and "<img" not in start
    assert "<img src=x>" in rest and rest.count("````") == 1 and rest.endswith("\n````\n")
    unwritable = plain.evidence("verify", env={"GITHUB_STEP_SUMMARY": str(tmp_path)})
    assert unwritable.code == 1 and "summary was not written" in unwritable.stderr


@runs("how-to/ci.md", workflow="name: evidence")
def test_a_team(each_git, tmp_path, keys, switch, workflow):
    """A guarded server, a lead's and a developer's clone, and shallow checkouts in CI."""
    need_program("jq")
    lead = Repo.create(tmp_path / "lead")
    lead.server.must("git", "evidence", "install", "--server")
    lead.must("git", "evidence", "install")
    lead.signs_with(keys.lead)
    gate = {"signers": "signers", "approvers": [keys.lead.name], "ci_signers": [keys.ci.name]}
    lead.write("signers", f"{keys.lead}{keys.ci}")
    lead.policy(gate, tests=SWITCHED)
    lead.passes()
    assert lead.push().admitted

    # The developer is not a signer yet, and cannot become one alone.
    dev = lead.teammate("dev", key=keys.dev)
    dev.git("switch", "-qc", "topic")
    dev.commit(files={"signers": f"{keys.lead}{keys.ci}{keys.dev}"})
    dev.passes()
    dev.must("git", "evidence", "approve", "--yes")
    dev.sync("--all")
    assert dev.push().refused and dev.push("--no-verify", "topic").refused

    # The lead adds the key, and from now on main needs a pass in CI.
    lead.write("signers", f"{keys.lead}{keys.ci}{keys.dev}")
    lead.policy(gate, tests={"run": SWITCHED, "host_classes": ["ci"]})
    lead.passes()
    lead.must("git", "evidence", "approve", "--yes")
    assert lead.push().refused and lead.push("main:refs/heads/rules").admitted

    def ci_runs(branch, attempt=1):
        github = {
            "event_name": "push",
            "event": {"repository": {"default_branch": "main"}},
            "sha": lead.server.git("rev-parse", branch),
            "run_attempt": str(attempt),
        }
        secrets = {"EVIDENCE_SIGNING_KEY": keys.ci.path.read_text().strip()}
        first_job = workflow.text.partition("\n  verify:")[0]
        return run_workflow(first_job, lead, github, secrets)["checks"]

    assert ci_runs("rules").passed
    assert lead.push().admitted

    # The developer's change passes on the laptop and fails in CI, and only CI can undo that.
    dev.git("fetch", "-q")
    dev.git("reset", "-q", "--hard", "origin/main")
    prove(dev, "a feature")
    assert dev.push().admitted
    switch.touch()
    assert not ci_runs("topic").passed
    switch.unlink()
    dev.sync()
    dev.passes()
    assert dev.push("topic:main").refused and dev.push("--no-verify", "topic:main", NOTES).refused
    assert "evidence: tests" in ci_runs("topic", attempt=2).output
    assert "evidence: tests" not in ci_runs("topic", attempt=3).output
    assert checkout(lead, "topic").verify("HEAD", "--base", "origin/main", "--fetch") == 0
    dev.sync()
    assert dev.push("topic:main").admitted

    lead.git("pull", "-q", "origin", "main")
    lead.sync()
    assert lead.states() == {"tests": "flaky"} and lead.show()["admitted"]
    assert keys.ci.name in lead.evidence("show").stdout
    assert lead.push("--no-verify", f":{NOTES}").refused
    lead.server.git("fsck", "--strict")
