"""With more than 20 checks, each command sums up those that are alike, and hints stay short."""

import pytest
from harness import template
from harness.agent import Agent
from harness.manual import runs

from git_evidence.agents.tool_results import shorten_checks, shorten_ledger
from git_evidence.explain.check_groups import names_to_run, names_to_waive
from git_evidence.explain.summary_text import shared_causes
from git_evidence.model.policy import Check, Policy
from git_evidence.model.verdict import CheckState, CheckVerdict

FOLDERS = [f"packages/p{number:02}" for number in range(22)]
BROKEN = FOLDERS[3:10]
SCRIPT = """[ -e broken ] && failure='<failure/>' && echo it broke
echo "<testsuite><testcase name='one'>$failure</testcase></testsuite>" > junit.xml
[ ! -e broken ]
"""
STANZA = {"each": "packages/*", "run": "sh t.sh", "junit": "junit.xml"}


@pytest.fixture
@template
def workspace(repo):
    """All passes on main, which is pushed. On the branch `broken`, seven packages fail."""
    scripts = {f"{folder}/t.sh": f"{SCRIPT}# {folder}\n" for folder in FOLDERS}
    repo.commit(files={**scripts, ".gitignore": "junit.xml\n"})
    repo.policy(lint="true", tests=STANZA)
    repo.passes()
    assert repo.push().admitted
    repo.git("switch", "-qc", "broken")
    repo.commit("Break some", {f"{folder}/broken": "" for folder in BROKEN})
    repo.evidence("run")
    return repo


def change_all(repo):
    repo.git("switch", "-qc", "topic", "main")
    return repo.commit("Change all", {f"{folder}/new": "" for folder in FOLDERS})


def words(text):
    return " ".join(text.split())


def test_show_sums_up_passes_and_claims_and_its_json_has_every_check(workspace):
    shown = workspace.evidence("show", "main").stdout
    assert "tests pass 22 checks, 22 tests passed" in words(shown)
    assert shown.count("what may be claimed") == 1 and "for all 23 required checks" in shown
    assert "--json has each of the 23 checks" in shown and len(shown.splitlines()) < 15
    assert len(workspace.states("main")) == 23


@pytest.mark.parametrize("command", ["status", "verify"])
def test_failures_come_first_and_all_are_named_above_their_one_cause(workspace, command):
    result = workspace.evidence(command)
    text = words(result.stdout)
    assert result.code == 1 and text.index("tests fail 7 checks") < text.index("tests pass 15")
    assert all(folder in text for folder in BROKEN) and text.count("exit code 1") == 1
    assert result.hint() == "git evidence run tests" and "waive" not in result.stderr


def test_both_hooks_refuse_in_a_few_lines_with_short_hints(workspace):
    commit = change_all(workspace)
    push = workspace.push()
    assert push.refused and "tests stale 22 checks" in words(push.stderr)
    assert "git evidence run\n" in push.stderr and len(push.stderr.splitlines()) < 30
    workspace.server.must("git", "evidence", "install", "--server")
    push = workspace.push("--no-verify", "HEAD")
    assert push.code and f"run --commit {commit[:12]} &&" not in push.stderr  # it has no setup
    assert "git evidence run &&" in push.stderr and "tests:packages" not in push.stderr


def test_a_stanza_is_waived_only_where_it_lacks_a_pass(workspace):
    assert "git evidence waive tests --reason" in workspace.evidence("waive", "--reason=x").stderr
    waivers = workspace.evidence("waive", "tests", "--reason=known", "--json").json["waivers"]
    assert [waiver["check"] for waiver in waivers] == [f"tests:{folder}" for folder in BROKEN]
    push = workspace.push()
    assert push.admitted and "tests waived 7 checks" in words(push.stderr)
    assert push.stderr.count("known") == 1
    needless = workspace.evidence("waive", "tests", "--reason=x", "--commit=main")
    assert needless.code == 2 and "no check of 'tests' needs a waiver" in needless.stderr


@runs("how-to/history.md", lines="22 pass")
def test_log_has_one_cell_for_a_stanza_and_takes_its_name(workspace, lines):
    lines.shows(workspace.evidence("log", "-2").stdout)
    (commit,) = workspace.evidence("log", "-1", "--check=tests", "--json").json["commits"]
    assert len(commit["checks"]) == 22
    one = workspace.evidence("log", "-1", "--check=tests:packages/p03").stdout
    assert words(one).endswith("tests:packages/p03 fail Break some")


def test_a_report_has_one_column_for_a_stanza_and_starts_with_what_fails(workspace):
    comment = workspace.evidence("report", "-n2").stdout
    assert "fail (7 of 22)" in comment and "pass (22)" in comment and "it broke" in comment
    assert comment.index("tests:packages/p03: fail") < comment.index("lint: pass")
    page = workspace.evidence("report", "-n2", "--format=html").stdout
    assert "7 of 22" in page and "Left out" not in page and page.count("<details") < 12
    assert 'Test count of <bdi class="label">tests</bdi></span> <b>22</b>' in page


@pytest.mark.slow
def test_a_report_gives_a_stanza_one_waiver_and_one_example_of_stale_files(workspace):
    workspace.evidence("waive", "tests", "--reason=known")
    waivers = workspace.evidence("report", "-n1").stdout.partition("#### Waivers")[2]
    waivers = waivers.partition("<details>")[0]
    assert waivers.count("known") == 1 and all(folder in waivers for folder in BROKEN)
    change_all(workspace)
    stale = workspace.evidence("report", "-n1").stdout.partition("tests: stale")[2]
    assert stale.count("/new (is in the commit") == 1 and "22 checks" in stale


def test_a_claim_for_a_stanza_is_one_for_each_of_its_checks(workspace):
    stamped = workspace.evidence("stamp", "-", stdin=b"All tests pass.").stdout
    assert "claims tests (22 checks)=pass" in stamped
    ledger = workspace.evidence("ledger")
    agreeing, contradicted = ledger.stdout.splitlines()
    assert "tests (15 checks)" in agreeing and "contradicted  tests:packages/p03" in contradicted
    claims = workspace.stamp("x", "--claim=tests:packages/p03=fail", "--claim=tests")["claims"]
    assert [c["check"] for c in claims if c["claim"] == "fail"] == ["tests:packages/p03"]
    assert len(claims) == 22
    assert "name one" in workspace.evidence("stamp", "-", "--claim=tests=fail", stdin=b"x").stderr


def test_an_agent_is_sent_back_once_with_a_short_message(workspace):
    agent = Agent(workspace)
    agent.begins()
    change_all(workspace)
    message = agent.ends()
    assert "Run: git evidence run\n" in message and len(message.splitlines()) < 30
    assert agent.ends(again=True) is None


def test_an_agent_may_delete_a_package_but_not_move_it_out_of_its_stanza(workspace):
    agent = Agent(workspace)
    agent.begins()
    workspace.git("rm", "-rq", "packages/p20")
    workspace.git("mv", "packages/p21", "elsewhere")
    assert "dropped a required check: tests:packages/p21.\n" in agent.ends()


def test_an_agents_tools_list_what_does_not_pass_and_count_the_rest(workspace):
    for command in ("status", "run"):
        short = shorten_checks(workspace.evidence(command, "--json").json)
        assert [check["name"] for check in short["checks"]] == [f"tests:{f}" for f in BROKEN]
        assert short["left_out"] == {"pass": 16} and len(short["receipts"]) == 7
    workspace.stamp("All tests pass.")
    short = shorten_ledger(workspace.evidence("ledger", "--json").json)
    assert len(short["rows"]) == 7 and short["left_out"] == {"candidate": 15}


def test_sign_counts_what_it_signed(workspace, keys):
    workspace.signs_with(keys.dev, always=False)
    assert workspace.evidence("sign").stdout == "signed 23 records: 16 pass, 7 fail\n"


def test_a_rare_cause_is_not_hidden_by_common_ones():
    causes = {f"p/{n}": [f"passed {n} minutes ago; p/{n}/x differs"] for n in range(30)}
    causes |= {f"q/{letter}": [f"cause {letter}"] for letter in "abcdef"}
    lines = shared_causes(causes)
    assert lines[:3] == ["36 checks", "q/a", "  cause a"] and "q/e, q/f" in lines
    assert "30 checks: p/0, p/1, p/2 and 27 more" in lines and len(lines) < 16


def policy_of_stanzas(**required):
    return Policy(
        tuple(
            Check(f"{stanza}:{n}", "true", stanza=stanza, required=is_required)
            for stanza, is_required in required.items()
            for n in range(11)
        )
    )


def test_a_run_hint_names_few_checks_or_their_stanzas_or_nothing():
    policy = policy_of_stanzas(a=True, b=True, extra=False)
    names = [check.name for check in policy.checks]
    assert names_to_run(policy, names[:5]) == names[:5]
    assert names_to_run(policy, names[:6]) == ["a"]
    assert names_to_run(policy, names[:22]) == []
    assert names_to_run(policy, names) == ["a", "b", "extra"]
    assert names_to_run(policy_of_stanzas(a=True), names[:11]) == names[:11]


def test_a_waiver_hint_never_stands_for_a_check_that_only_needs_a_run():
    policy = policy_of_stanzas(a=True, b=True)
    checks = [CheckVerdict(check.name, CheckState.MISSING, True) for check in policy.checks]
    names = [check.name for check in checks]
    assert names_to_waive(policy, checks, names[:12]) == ["a", "b:0"]
    assert names_to_waive(policy, checks, names[:10]) == names[:5]
