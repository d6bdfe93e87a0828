"""`ratchet = "names"` refuses once a test of the base, or one that failed, no longer runs."""

import json

import pytest
from harness import COPIES_CASES, SIGNERS, forged, report, template

from git_evidence.model.policy_change import policy_digest
from git_evidence.model.policy_file import policy_from_document

BY_NAMES = {**COPIES_CASES, "ratchet": "names"}
THREE = report("", "", "")
SWAPPED = THREE.replace("case2", "trivial")


@pytest.fixture
@template
def named(counted):
    """Three tests, on the remote's main."""
    counted.policy(tests=BY_NAMES)
    counted.passes()
    assert counted.push().admitted
    return counted


def passes_with(repo, cases, **files):
    commit = repo.commit(files={"cases.xml": cases, **files})
    repo.passes()
    return commit


def published_lists(repo):
    records = map(json.loads, repo.server.lines())
    return [record["text"] for record in records if record["kind"] == "outcomes"]


def merge_on_the_forge(repo, *options):
    """Merges a topic with a fourth test into a main that has moved. Gives a new clone."""
    repo.git("switch", "-qc", "topic")
    passes_with(repo, report("", "", "", ""))
    assert repo.push().admitted
    repo.git("switch", "-q", "main")
    passes_with(repo, THREE, other="moved\n")
    assert repo.push().admitted
    forge = repo.clone(name="forge")
    forge.git("merge", "-q", "--no-commit", *options, "origin/topic")
    forge.commit("Merge the topic")
    forge.push_ungated()
    teammate = repo.teammate("teammate")
    teammate.git("switch", "-qc", "next")
    return teammate


def test_a_new_test_does_not_hide_a_deleted_one_until_it_is_waived(named, enforcer):
    passes_with(named, SWAPPED)
    push = enforcer(named, "HEAD:refs/heads/topic")
    assert push.refused and "suite.case2" in push.output and "evidence waive" in push.output
    assert named.show()["checks"][0]["ratchet"]["lost"] == ["suite.case2"]
    named.follow(named.evidence("show"))
    assert enforcer(named, "HEAD:refs/heads/topic").admitted


@pytest.mark.slow
def test_a_test_that_failed_on_the_branch_must_run_even_on_the_bases_own_tree(named, enforcer):
    named.commit(files={"cases.xml": report("", "", "", "failure")})
    named.evidence("run")
    named.commit(files={"cases.xml": THREE})
    push = enforcer(named)
    assert push.refused and "suite.case3" in push.output
    passes_with(named, report("", "", "", ""))
    assert enforcer(named).admitted


@pytest.mark.slow
def test_the_hook_publishes_what_the_server_and_ci_need_and_no_log(named):
    named.server.must("git-evidence", "install", "--server")
    named.git("switch", "-qc", "topic")
    passes_with(named, report("", "", "", ""))
    assert named.push().admitted
    assert len(published_lists(named)) == 2
    assert not named.server.git("for-each-ref", "refs/evidence/artifacts")
    job = named.clone("--depth=1", "--branch=topic", name="job")
    assert job.verify("--fetch", "--base", "origin/main") == 0


@pytest.mark.slow
def test_ci_refuses_a_lost_test_by_name(named):
    named.git("switch", "-qc", "topic")
    passes_with(named, SWAPPED)
    named.push_ungated()
    named.sync()
    verify = named.clone("--branch=topic").evidence("verify", "--fetch", "--base", "origin/main")
    assert verify.code == 1 and "suite.case2" in verify.stdout


@pytest.mark.slow
def test_a_merge_that_nobody_ran_is_judged_by_its_parents(named):
    teammate = merge_on_the_forge(named, "--no-ff")
    named.server.must("git-evidence", "install", "--server")
    passes_with(teammate, report("", "", "", "", ""))
    assert teammate.push().admitted
    passes_with(teammate, report("skipped", "", "", "", ""))
    assert "suite.case0" in teammate.push().stderr
    passes_with(teammate, THREE)  # only one parent has the fourth test
    assert "outcomes at" in teammate.push().stderr


@pytest.mark.slow
def test_a_base_without_outcomes_is_refused_with_the_command_that_gets_them(named):
    teammate = merge_on_the_forge(named, "--squash")
    named.server.must("git-evidence", "install", "--server")
    passes_with(teammate, report("", "", "", "", ""))
    push = teammate.push()
    assert push.refused and "outcomes at" in push.stderr
    teammate.follow(push)
    assert teammate.push().admitted


@pytest.mark.slow
def test_the_push_that_turns_it_on_publishes_the_bases_outcomes(counted):
    counted.passes()
    assert counted.push().admitted and not published_lists(counted)
    counted.server.must("git-evidence", "install", "--server")
    counted.policy(tests=BY_NAMES)
    passes_with(counted, report("", "", "", ""))
    counted.must("git", "evidence", "approve", "--yes")
    assert counted.push().admitted


@pytest.mark.slow
def test_published_outcomes_have_no_secret_no_hidden_path_and_no_log(named):
    named.git("config", "evidence.identity", "hidden")
    secret = "correct-horse-battery"
    names = f"{named.path}/data {'x' * (985 - len(str(named.path)))}{secret}"
    named.commit(files={"cases.xml": report("", "", "", "").replace("case3", names)})
    passed = named.receipt(env={"API_TOKEN": secret})
    log = next(artifact for artifact in passed["artifacts"] if artifact["name"] == "junit.xml")
    named.add_note(forged(passed, outcomes=log["sha256"], result="fail", definition="other"))
    assert named.push().admitted
    text = "".join(published_lists(named))
    assert "./data" in text
    assert not any(word in text for word in (str(named.path), secret[:3], "<testcase"))


def test_true_keeps_the_digest_that_approvals_name_and_names_has_another():
    def digest(value):
        return policy_digest(
            policy_from_document({"checks": {"t": {**BY_NAMES, "ratchet": value}}})
        )

    assert digest(True).startswith("d40612827ccb36f5") and digest("names") != digest(True)


@pytest.mark.slow
def test_another_hosts_failure_at_the_base_is_not_held_against_a_host_that_lacks_the_test(named):
    base = named.show()["receipts"][0]
    counts = base["tests"] | {"tests": 4, "failed": 1, "failing": ["suite.only_on_linux"]}
    host = base["host"] | {"id": "other", "class": "ci"}
    failure = forged(base, result="fail", host=host, tests=counts, outcomes=None)
    named.add_note(json.dumps(json.loads(failure), separators=(",", ":")))
    passes_with(named, THREE, other="a change\n")
    push = named.push()
    assert push.admitted and "only_on_linux" not in push.output + named.evidence("show").output


@pytest.mark.slow
def test_a_broken_run_of_the_base_counts_as_none_until_a_second_confirms_it(named):
    named.commit(files={"cases.xml": "broken"})
    named.evidence("run")
    named.push_ungated()
    passes_with(named, SWAPPED)
    push = named.push()
    assert push.refused and "outcomes at" in push.stderr
    named.evidence("run", "--force", "--commit", "HEAD~")
    assert "suite.case2" in named.push().stderr
    passes_with(named, THREE)
    assert named.push().admitted


@pytest.mark.slow
def test_a_waiver_covers_its_tests_on_the_rest_of_the_branch_and_no_others(named, enforcer):
    passes_with(named, SWAPPED)
    named.must("git", "evidence", "waive", "tests", "--reason", "renamed")
    passes_with(named, SWAPPED, other="a change\n")
    push = enforcer(named, "HEAD:refs/heads/topic")
    assert push.admitted and "renamed" in push.output
    passes_with(named, SWAPPED.replace("case1", "other"))
    assert enforcer(named, "HEAD:refs/heads/topic").refused
    assert named.show()["checks"][0]["ratchet"]["lost"] == ["suite.case1"]


@pytest.mark.slow
def test_prune_keeps_the_published_outcomes_and_doctor_accepts_them(named):
    teammate = named.teammate("teammate")
    teammate.sync()
    lines = teammate.git("grep", "-h", '"kind":"outcomes"', "refs/notes/evidence")
    teammate.must("git", "evidence", "prune", "--older-than", "now")
    assert teammate.git("grep", "-h", '"kind":"outcomes"', "refs/notes/evidence") == lines
    doctor = teammate.evidence("doctor")
    assert doctor.code == 0 and "warning" not in doctor.output, doctor
    passes_with(teammate, SWAPPED)
    assert "suite.case2" in teammate.push().stderr


@pytest.mark.slow
def test_an_earlier_commits_waiver_counts_only_if_signed_and_shows_its_signer(signed):
    signed.policy(tests=BY_NAMES, gate={"signers": SIGNERS})
    signed.write(".gitignore", "junit.xml\n")
    passes_with(signed, THREE)
    signed.push_ungated()
    waived = passes_with(signed, SWAPPED)
    signed.must("git", "-c", "evidence.sign=false", "evidence", "waive", "tests", "--reason", "no")
    passes_with(signed, SWAPPED, other="a change\n")
    assert signed.push().refused
    signed.must("git", "evidence", "waive", "tests", "--commit", waived, "--reason", "renamed")
    push = signed.push()
    assert push.admitted and "signed by" in push.output, push
