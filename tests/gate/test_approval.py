"""A commit cannot authorise itself."""

import os
import pty

import pytest
from harness import SIGNERS, SWITCHED, template

POLICY = ".evidence.toml"


@pytest.fixture
@template
def team(repo):
    """The remote's main has a policy without signers, and the branch `topic` is checked out."""
    repo.policy(tests=SWITCHED)
    repo.passes()
    assert repo.push().admitted
    repo.git("switch", "-qc", "topic")
    return repo


def edit(repo, old, new, path=POLICY):
    text = (repo.path / path).read_text()
    assert old in text
    return repo.commit("Change the rules", {path: text.replace(old, new)})


def forge_merges(repo, branch):
    """As a merge button does: on the server, with no hook and no run."""
    server = repo.server
    tree = server.git("merge-tree", "--write-tree", "main", branch)
    merge = server.git("commit-tree", tree, "-p", "main", "-p", branch, "-m", "Merge")
    server.git("update-ref", "refs/heads/main", merge)
    repo.git("fetch", "-q")


@pytest.mark.parametrize("change", ["command", "deletion", "key"])
def test_a_weaker_policy_is_refused_until_approved_and_that_survives_rebase_and_merge(
    signed, keys, enforcer, change
):
    signed.git("switch", "-qc", "topic")
    if change == "command":
        edit(signed, '["sh", "-c", "test ! -e \\"$SWITCH\\""]', '["true"]')
    elif change == "key":
        edit(signed, str(keys.ci), f"{keys.ci}{keys.stranger}", SIGNERS)
    else:
        signed.git("rm", "-q", POLICY)
        signed.commit()
    run = ["--", "true"] if change == "deletion" else []
    signed.passes(*run)
    push = enforcer(signed)
    shown = {"command": '+ checks.tests.run = ["true"]', "deletion": "- checks.tests.run"}
    assert push.refused and shown.get(change, f"+ signer {keys.stranger.name}") in push.stderr
    assert signed.verify("--base", "origin/main") == 1

    assert "the approvers are lead@" in signed.evidence("approve", "--yes").stderr
    assert enforcer(signed).refused
    lead = signed.teammate("lead", key=keys.lead)
    lead.git("fetch", signed.path, "topic")
    lead.must("git", "evidence", "approve", "FETCH_HEAD", "--yes")
    lead.commit(files={"other.txt": ""})
    lead.passes()
    assert lead.push().admitted
    lead.sync()

    signed.git("pull", "-q", "--rebase", "origin", "main")
    signed.sync()
    signed.passes(*run)
    push = enforcer(signed)
    assert push.admitted and f"approved by {keys.lead.name}" in push.stderr
    signed.git("switch", "-qC", "main", "origin/main")
    signed.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
    assert enforcer(signed).admitted


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "addition",
    [
        '\n[checks.lint]\nrun = "true"\n',
        "\ntimeout = 60\n",
        "\n\n# Why\r\nrequired = true\n[gate]\n",
    ],
)
@pytest.mark.parametrize("ref", ["topic", "topic:main"])
def test_an_added_check_a_timeout_and_formatting_need_no_approval(team, enforcer, addition, ref):
    team.commit(files={POLICY: "\ufeff" + (team.path / POLICY).read_text() + addition})
    team.passes()
    assert enforcer(team, ref).admitted
    assert "nothing that needs an approval" in team.must("git-evidence", "approve").stdout


@pytest.mark.parametrize(
    "addition",
    [
        "required = false",
        'env = { SWITCH = "" }',
        '[gate]\nmode = "warn"',
        '[gate]\nskip = "refs/heads/*"',
        "[gate]\nrefs = []",
    ],
)
def test_a_commit_cannot_turn_its_own_gate_off(team, enforcer, addition):
    team.commit(files={POLICY: (team.path / POLICY).read_text() + addition})
    team.passes("tests")
    assert enforcer(team).refused


@pytest.mark.slow
def test_the_hook_publishes_the_approval_that_its_hint_makes(team):
    team.server.must("git-evidence", "install", "--server")
    team.policy(tests=["true"])
    team.passes()
    team.must("sh", "-c", team.push().hint() + " --yes")
    team.git("commit", "--amend", "-m", "Reworded")
    assert team.push().admitted


def test_an_approval_is_of_exactly_one_change(team):
    team.policy(tests=["true"])
    team.must("git-evidence", "approve", "--yes")
    team.policy(tests=["true", "more"])
    team.passes()
    assert team.push().refused
    team.must("git-evidence", "approve", "--yes")
    assert team.push("topic:main").admitted
    team.policy(tests=["true"])
    team.passes()
    assert team.push().refused


def test_approve_asks_on_a_terminal_and_needs_yes_without_one(team):
    team.policy(tests=["true"])
    team.passes()
    unasked = team.evidence("approve", stdin=b"y\n")
    assert unasked.code == 2 and "--yes" in unasked.stderr and '= ["true"]' in unasked.stdout
    for answer, code in ((b"\n", 1), (b"y\n", 0)):
        assert team.push().refused
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        with team.start("approve", stdin=theirs) as process:
            assert process.wait() == code
    assert team.push().admitted
    again = team.evidence("approve", "--json").json
    assert again["approval"]["to"] == again["policy_change"]["to"]


def test_an_unapproved_change_is_refused_by_all_but_verify_without_a_base(team):
    team.policy(tests=["true"])
    team.passes()
    shown = team.evidence("show")
    assert "refused" in shown.stdout and "not approved" in shown.stdout
    assert shown.hint().startswith("git evidence approve")
    assert team.evidence("status").code == 1 and team.show()["admitted"] is False
    assert "policy not approved" in team.evidence("log", "-1").stdout
    assert "needs an approval" in team.evidence("verify").stderr
    assert [team.verify(), team.verify("--base", "origin/main")] == [0, 1]
    assert '+ checks.tests.run = ["true"]' in team.show()["policy_change"]["differences"]


class TestRevocation:
    @pytest.fixture
    @template
    def lead(self, signed, keys):
        """The developer's key is revoked on main, and the developer has a branch from before."""
        signed.git("switch", "-qc", "old")
        lead = signed.teammate("lead", key=keys.lead)
        self.set_signers(lead, f"{keys.lead}{keys.ci}")
        signed.git("fetch", "-q")
        return lead

    def set_signers(self, lead, text):
        lead.commit(files={SIGNERS: text})
        lead.passes()
        lead.must("git-evidence", "approve", "--yes")
        assert lead.push().admitted

    def test_reaches_a_branch_from_before_it(self, signed, lead, keys, enforcer):
        signed.commit(files={"app.txt": "two\n"})
        assert "does not count" in signed.passes().stderr
        push = enforcer(signed)
        assert push.refused and "untrusted" in push.stderr and "does not allow" in push.stderr
        assert signed.verify("--base", "origin/main") == signed.verify() == 1
        signed.commit(files={SIGNERS: f"{keys.lead}{keys.dev}{keys.ci}{keys.stranger}"})
        signed.passes()
        assert signed.verify() == 1

    def test_is_not_undone_by_rewinding_the_default_branch(self, signed, lead, enforcer):
        push = enforcer(signed, "+old:main")
        assert push.refused and "+ signer dev@" in push.stderr

    @pytest.mark.parametrize("trick", ["moved line", "two merge bases"])
    def test_is_not_undone_by_what_a_forges_merge_would_do(self, signed, lead, keys, trick):
        lead.git("switch", "-qc", "topic", "main~")
        if trick == "moved line":
            lead.commit(files={SIGNERS: f"{keys.dev}{keys.lead}{keys.ci}"})
        else:
            lead.git(
                "commit",
                "--allow-empty",
                "-m",
                "Newer",
                env={"GIT_COMMITTER_DATE": "2099-01-01T00:00"},
            )
            lead.push_ungated()
            forge_merges(lead, "topic")
            lead.git("merge", "-q", "-s", "ours", "-m", "Merge", "main")
        lead.passes()
        result = lead.evidence("verify", "--base", "origin/main")
        assert result.code == 1 and "+ signer dev@" in result.stdout

    @pytest.mark.parametrize("behind_a_merge", [False, True])
    def test_is_not_undone_by_the_approval_that_first_let_the_key_in(
        self, lead, keys, enforcer, behind_a_merge
    ):
        self.set_signers(lead, f"{keys.lead}{keys.ci}{keys.stranger}")
        self.set_signers(lead, f"{keys.lead}{keys.ci}")
        if behind_a_merge:
            lead.git("reset", "-q", "--hard", "main~2")
            lead.commit()
            lead.git("merge", "-q", "-m", "Merge", "origin/main")
            assert lead.push().admitted
        lead.commit(files={SIGNERS: f"{keys.lead}{keys.ci}{keys.stranger}"})
        lead.passes()
        push = enforcer(lead)
        assert push.refused and "has changed it again" in push.stderr
        lead.must("git-evidence", "approve", "--yes")
        assert enforcer(lead).admitted

    @pytest.mark.parametrize("base", ["origin/main", "a commit that is never pushed"])
    def test_is_not_undone_by_an_approval_that_was_itself_never_used(self, lead, keys, base):
        usual = f"{keys.lead}{keys.ci}"
        lead.git("switch", "-qc", "unused")
        base = base if "/" in base else lead.commit()
        lead.commit(files={SIGNERS: f"{usual}{keys.stranger}"})
        lead.must("git-evidence", "approve", "--yes", "--base", base)
        lead.git("switch", "-q", "main")
        self.set_signers(lead, f"{usual}{keys.stranger}{keys.dev}")
        self.set_signers(lead, usual)
        lead.sync()
        other = lead.teammate("other", key=keys.ci)
        other.sync()
        other.commit(files={SIGNERS: f"{usual}{keys.stranger}"})
        other.passes()
        push = other.push()
        assert push.refused and "has changed it again" in push.stderr


@pytest.mark.slow
def test_a_branch_goes_on_after_its_approved_change_was_squashed_and_a_check_added(team):
    team.policy(tests=["true"])
    team.must("git-evidence", "approve", "--yes")
    team.git("switch", "-q", "main")
    for checks in ({}, {"lint": ["echo"]}):
        team.policy(tests=["true"], **checks)
        team.push_ungated()
    team.git("switch", "-q", "topic")
    team.commit(files={"app.txt": "two\n"})
    team.passes()
    assert team.push().admitted


@pytest.mark.slow
def test_tagging_and_branching_from_a_merge_that_the_forge_made(team, enforcer):
    for branch in ("topic", "second"):
        team.git("switch", "-qC", branch, "main")
        team.commit(files={f"{branch}.txt": ""})
        team.passes()
        assert team.push().admitted
        forge_merges(team, branch)
    team.git("tag", "-am", "Release", "v1", "origin/main")
    team.git("switch", "-qc", "next", "origin/main")
    assert team.verify() == 1 and enforcer(team, "v1", "next").admitted
    team.commit(files={"app.txt": "two\n"})
    team.passes()
    assert enforcer(team, "next").admitted


@pytest.mark.slow
def test_a_branch_from_before_a_check_was_added_needs_no_approval(repo, enforcer):
    repo.policy({"commits": "all"}, tests=["true"])
    repo.passes()
    repo.git("branch", "old")
    repo.policy({"commits": "all"}, tests=["true"], lint=["true", "lint"])
    repo.passes()
    assert enforcer(repo).admitted
    repo.git("switch", "-q", "old")
    repo.commit(files={"old.txt": ""})
    repo.passes()
    assert enforcer(repo).admitted
    push = enforcer(repo, "+old:main")
    assert push.refused and "- checks.lint.run" in push.stderr and "--base" in push.stderr
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "-m", "Merge", "old")
    repo.passes()
    assert enforcer(repo).admitted


@pytest.mark.slow
def test_an_unrelated_history_may_have_no_policy_but_not_a_weaker_one(team, enforcer):
    team.git("switch", "-q", "--orphan", "pages")
    team.commit(files={"index.html": ""})
    team.passes("--", "true")
    assert enforcer(team).admitted
    team.policy(tests=["true"])
    team.passes()
    assert enforcer(team).refused
    team.must("git-evidence", "approve", "--yes")
    assert enforcer(team).admitted


def test_a_branch_from_a_commit_with_no_policy_cannot_edit_the_signers(signed, keys):
    signed.git("rm", "-q", POLICY)
    without = signed.commit()
    signed.git("revert", "--no-edit", "HEAD")
    assert signed.push().admitted
    signed.git("switch", "-qc", "topic", without)
    for files, code in (({"app.txt": "two"}, 0), ({SIGNERS: str(keys.stranger)}, 1)):
        signed.commit(files=files)
        signed.passes("--", "true")
        assert signed.verify("--base", "origin/main") == code


def test_an_optional_check_does_not_lift_the_demand_for_some_pass(repo, enforcer):
    repo.policy({"flaky": "refuse"})
    repo.push_ungated()
    repo.policy({"flaky": "refuse"}, optional={"run": "false", "required": False})
    assert enforcer(repo).refused


@pytest.mark.slow
def test_an_approval_survives_eight_added_checks(repo):
    repo.policy(tests=SWITCHED)
    repo.push_ungated()
    repo.policy(tests=["true"])
    repo.must("git", "evidence", "approve", "--yes")
    repo.policy(tests=["true"], **{f"c{n}": {"run": "true", "required": False} for n in range(8)})
    repo.passes()
    assert repo.push().admitted


@pytest.mark.slow
@pytest.mark.parametrize("added_on", ["main", "topic"])
def test_an_approval_survives_a_check_that_is_added_later_and_is_still_used_up(
    team, enforcer, added_on
):
    lint, original = '[checks.lint]\nrun = "true"\n', (team.path / POLICY).read_text()
    team.policy(tests=["true"])
    team.must("git-evidence", "approve", "--yes")
    weaker = (team.path / POLICY).read_text()

    def lands(text):
        team.commit(files={POLICY: text})
        team.passes()
        return enforcer(team, "HEAD:main").admitted

    if added_on == "main":
        team.git("reset", "-q", "--hard", "main")
        assert lands(original + lint)
    assert lands(weaker + lint)
    team.commit(files={POLICY: original + lint})
    team.must("git-evidence", "approve", "--yes")
    assert lands(original + lint) and not lands(weaker + lint)


@pytest.mark.slow
def test_with_no_default_branch_a_ref_is_held_to_its_old_tip(repo, enforcer):
    repo.policy(tests=SWITCHED)
    repo.passes()
    assert enforcer(repo, "HEAD:refs/heads/trunk").admitted
    repo.policy(tests=["true"])
    repo.passes()
    assert enforcer(repo, "HEAD:trunk").refused
    repo.must("sh", "-c", repo.push("HEAD:trunk").hint() + " --yes")
    assert enforcer(repo, "HEAD:trunk").admitted


@pytest.mark.slow
def test_a_fork_that_lags_behind_is_named_as_the_cause(team):
    team.git("clone", "-q", "--bare", team.remote, "../fork.git")
    team.git("remote", "add", "-f", "fork", "../fork.git")
    team.policy(tests=["true"])
    team.push_ungated("HEAD:main")
    team.passes()
    push = team.call("git", "push", "fork", "topic")
    assert push.refused and "fork's default branch is behind origin's" in push.stderr
    team.at("../fork.git").git("fetch", team.remote, "main:main")
    assert "git evidence approve" in push.hint() and "--base" in push.hint()
    team.follow(push, 1)
    assert team.call("git", "push", "fork", "topic").admitted


def test_a_mistyped_approver_is_warned_of_before_it_locks_everyone_out(signed, keys):
    edit(signed, keys.lead.name, "laed@example.com")
    for result in (signed.passes(), signed.evidence("approve")):
        assert "names none of the approvers" in result.output


@pytest.mark.slow_variants
def test_the_first_policy_needs_no_approval(repo, enforcer):
    repo.passes("--", "true")
    assert enforcer(repo).admitted
    repo.policy(tests=["true"])
    repo.passes()
    assert enforcer(repo).admitted


@pytest.mark.slow
def test_a_broken_policy_on_the_default_branch_gives_way_to_the_one_before(team, enforcer):
    good = (team.path / POLICY).read_text()
    team.commit(files={POLICY: good + "oops"})
    team.push_ungated("topic:main")
    team.policy(tests=["true"])
    team.passes()
    assert enforcer(team, "topic:main").refused
    team.commit(files={POLICY: good})
    assert enforcer(team, "topic:main").admitted


@pytest.mark.slow
def test_a_forced_push_is_held_to_the_tip_that_it_has_not_fetched(team):
    other = team.teammate("other")
    other.policy(tests=SWITCHED, lint=["true"])
    other.passes()
    assert other.push().admitted
    tracking = team.git("rev-parse", "origin/main")
    team.commit(files={"app.txt": "two\n"})
    team.passes()
    push = team.push("+topic:main")
    assert push.refused and team.git("rev-parse", "origin/main") == tracking
    team.must("sh", "-c", push.hint() + " --yes")
    assert team.push("+topic:main").admitted


@pytest.mark.slow
def test_a_clone_that_lacks_the_default_branch_is_told_to_fetch_it(team):
    assert team.push().admitted
    team.commit(files={"app.txt": "two\n"})
    team.push_ungated("topic:main")
    narrow = team.teammate("narrow", "--single-branch", "--branch=topic")
    narrow.commit(files={"new.txt": ""})
    narrow.passes()
    push = narrow.push()
    assert push.refused and "git fetch" in push.hint()
    narrow.follow(push)
    assert narrow.push().admitted
