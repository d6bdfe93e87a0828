"""Published commits meet a remote's rules for committers, signatures and messages."""

import pytest
from harness import NOTES

RULES = {
    "committer": "git log -1 --format=%ce $commit | grep -q '@example.com$'",
    "known user": "git log -1 --format='%an %ce' $commit | grep -qx 'Tester tester@example.com'",
    "message": "git log -1 --format=%s $commit | grep -q '^fix: SHOP-[0-9]'",
    "trailer": "git log -1 --format=%B $commit | grep -q '^Signed-off-by: '",
    "signature": "git -c gpg.ssh.allowedSignersFile=signers verify-commit $commit 2>/dev/null",
}
MESSAGE = "fix: SHOP-1 Parse empty input\n\nSigned-off-by: Tester <tester@example.com>"


def enforce(repo, *names):
    """Pushes what there is, and then has the remote check each new commit, as GitLab would."""
    repo.push_ungated()
    tests = "".join(f"{RULES[n]} || {{ echo 'GitLab: rule for {n}'; exit 1; }}\n" for n in names)
    script = f"""#!/bin/sh
while read -r old new ref; do
echo $ref >> pushes
for commit in $(git rev-list $new --not --all); do {tests} done
done
"""
    repo.server.write("hooks/pre-receive", script, executable=True)


def change_and_push(repo):
    repo.commit(MESSAGE, {"app.txt": repo.git("rev-parse", "HEAD")})
    repo.passes("--", "true")
    push = repo.push()
    assert push.admitted
    return push


def published(repo):
    return repo.server.git("log", "--format=raw", NOTES)


def test_without_rules_a_published_commit_names_nobody(repo):
    change_and_push(repo)
    assert "Tester" not in published(repo) and "SHOP" not in published(repo)


def test_the_rules_are_met_and_remembered(repo):
    enforce(repo, "known user", "message", "trailer")
    assert [
        p for p in (change_and_push(repo), change_and_push(repo)) if "warning" in p.stderr
    ] == []
    assert (repo.remote / "pushes").read_text().split().count(NOTES) == 3
    assert repo.clone().verify("HEAD", "--fetch") == 0
    assert repo.sync("--artifacts", "--json").json["published_artifacts"]


@pytest.mark.parametrize("always", [True, False])
def test_a_user_who_signs_commits_signs_the_notes(repo, keys, always):
    repo.server.write("signers", f"tester@example.com {keys.dev.public}\n")
    enforce(repo, "signature")
    for key, value in {"gpg.format": "ssh", "user.signingKey": keys.dev.path}.items():
        repo.git("config", key, value)
    repo.git("config", "commit.gpgSign", str(always))
    repo.git("commit", "-S", "-qm", MESSAGE, "--allow-empty")
    repo.passes("--", "true")
    assert repo.push().admitted and repo.server.lines() == repo.lines()


@pytest.mark.slow
def test_a_hidden_identity_meets_the_rules_that_need_no_name(repo):
    repo.git("config", "evidence.identity", "hidden")
    enforce(repo, "committer", "message")
    assert "warning" not in change_and_push(repo).stderr
    assert "tester" not in published(repo).lower() and repo.server.lines() == repo.lines()
    enforce(repo, "known user")
    assert "with a hidden identity" in change_and_push(repo).stderr
    assert "tester" not in published(repo).lower()


@pytest.mark.slow
def test_a_clone_without_an_identity_is_told_why_it_cannot_meet_them(repo):
    enforce(repo, "committer")
    repo.passes("--", "true")
    repo.git("config", "--global", "--remove-section", "user")
    result = repo.evidence("sync")
    assert result.code == 2 and "rule for committer" in result.stderr
    assert "user.email" in result.stderr


@pytest.mark.slow
def test_the_message_of_an_unpushed_commit_stays_private(repo):
    repo.commit(MESSAGE)
    enforce(repo, "message")
    repo.commit("fix: SHOP-2 An embargoed hole")
    repo.passes("--", "true")
    repo.sync("--all")
    assert "embargoed" not in published(repo) and repo.server.lines() == repo.lines()


@pytest.mark.slow
def test_the_last_notes_are_the_sample_where_the_newest_commit_breaks_the_rule(repo):
    enforce(repo, "message")
    change_and_push(repo)
    (hook := repo.remote / "hooks/pre-receive").chmod(0o644)
    repo.commit("Pushed by an administrator")
    repo.push_ungated()
    hook.chmod(0o755)
    repo.evidence("run", "--", "false")
    assert repo.sync("--json").json["published"] == 1
