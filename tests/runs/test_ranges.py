"""`run --range`, and `-j`."""

import os
import signal

import pytest
from harness import on_a_terminal, report, wait_for, writes

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    (tmp_path / "log").touch()
    return lambda: (tmp_path / "log").read_text().split()


def history(repo, *contents):
    repo.git("tag", "start")
    return [repo.commit(files={"app.txt": f"{content}\n"}) for content in contents]


@pytest.mark.slow_variants
@pytest.mark.parametrize("jobs", ["1", "3"])
def test_each_distinct_subject_runs_once_and_every_commit_is_proven(repo, log, scratch, jobs):
    repo.write("README", "")
    repo.policy({"commits": "all"}, tests={"run": "cat app.txt >> $LOG", "inputs": "app.txt"})
    repo.push_ungated()
    commits = [*history(repo, "a", "b", "a", "c"), repo.commit(files={"README": "docs"})]
    push = repo.push()
    assert push.refused and "run --range" in push.hint(-1)
    run = repo.passes("--range", "start..", "-j", jobs, "--json")
    assert sorted(log()) == ["a", "b", "c"] and "5 commits: 3 runs, 2 reused" in run.stderr
    assert [check["commit"] for check in run.json["checks"]] == commits
    assert all(repo.note(commit) for commit in commits) and repo.push().admitted
    notes = repo.git("rev-parse", "refs/notes/evidence")
    repo.follow(push, -1)
    assert len(log()) == 3 and repo.git("rev-parse", "refs/notes/evidence") == notes
    assert not os.listdir(scratch)


def test_a_failure_is_named_and_does_not_stop_the_rest(plain, log):
    plain.policy(tests="cat app.txt >> $LOG; grep -qv bad app.txt")
    commits = history(plain, "a", "bad", "c", "bad")
    run = plain.evidence("run", "--range", "start..HEAD")
    assert run.code == 1 and log() == ["a", "bad", "c"]
    assert f"no pass for {commits[1][:7]}, {commits[3][:7]}" in run.stderr
    assert [plain.verify(commit) for commit in commits] == [0, 1, 0, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("number", "jobs"), [(signal.SIGINT, "2"), (signal.SIGKILL, "1")])
def test_it_resumes_where_it_was_stopped(plain, log, switch, scratch, number, jobs):
    slow = "grep -q fast app.txt || test -e $SWITCH || sleep 60"
    plain.policy(tests=f"cat app.txt >> $LOG; {slow}")
    history(plain, "fast", "slow1", "slow2", "slow3")
    with plain.start("run", "--range", "start..", "-j", jobs, start_new_session=True) as process:
        wait_for(lambda: len(log()) == 1 + int(jobs))
        os.killpg(process.pid, number)
        assert process.wait() in (130, -signal.SIGKILL)
    wait_for(lambda: not os.listdir(scratch))
    switch.touch()
    plain.passes("--range", "start..")
    assert log()[1 + int(jobs) :] == ["slow1", "slow2", "slow3"] and plain.verify("start..") == 0


def test_nothing_of_one_commit_reaches_the_next(plain):
    plain.commit(files={".gitignore": "cache/\n", "old/file": ""})
    litter = "mkdir -p cache/a empty; git init -q cache/a; chmod -w cache; git tag mine"
    untouched = 'test -z "$(git status -s --ignored; git tag -l mine)" -a ! -e empty'
    plain.policy(tests=f"{untouched} && {litter}; sh expect")
    plain.git("tag", "start")
    plain.commit(files={"expect": "test -f old/file && grep -x one app.txt"})
    plain.git("rm", "-rq", "old")
    plain.commit(files={"old": "now a file", "expect": "test -f old"})
    plain.commit(files={".gitattributes": "app.txt eol=crlf", "expect": "! grep -x one app.txt"})
    plain.passes("--range", "start..")


@pytest.mark.slow
@pytest.mark.parametrize(
    "litter",
    [
        *("mkdir ../build", "touch ../../file", "git init -q src", "mkfifo src/pipe"),
        *("chmod 700 src", "chmod 600 src/a", "ln src/a ../a"),
        "(sleep 0.5; touch late) >/dev/null 2>&1 &",
        "setsid sh -c 'sleep 0.5; touch late' >/dev/null 2>&1 &",
    ],
)
def test_each_run_finds_what_a_fresh_copy_would_give_it(plain, litter):
    plain.commit(
        files={"src/a": "", "look": "ls -A . .. ../.. src; stat -c %A%h src/a; stat -c %A src"}
    )
    plain.policy(tests=f"test -e first || sleep 1; sh look; {litter}")
    plain.git("tag", "start")
    plain.commit(files={"first": ""})
    plain.git("rm", "-q", "first")
    plain.commit()
    reused = plain.receipt("--range", "start..")
    fresh = plain.receipt("--commit", "HEAD", "--force")
    assert (reused["result"], reused["stdout_sha256"]) == ("pass", fresh["stdout_sha256"])


@pytest.mark.slow
def test_a_file_that_is_touched_seconds_after_it_was_written_is_written_anew(plain):
    plain.policy(tests=["sh", "app.txt"])
    history(plain, "sleep 1.1", "chmod 600 .evidence.toml", "stat -c %a .evidence.toml app.txt")
    modes = plain.passes("--range", "start..").stdout.split()
    assert len(modes) == 2 and modes[0] == modes[1]


def test_with_signers_the_hint_for_the_range_signs(signed):
    signed.write(".evidence.toml", (signed.path / ".evidence.toml").read_text() + 'commits = "all"')
    signed.commit()
    signed.push_ungated()
    signed.git("config", "evidence.sign", "false")
    history(signed, "a", "b")
    signed.follow(signed.push(), -1)
    assert signed.push().admitted


@pytest.mark.slow
def test_submodules_follow_each_commit(with_submodules):
    with_submodules.git("tag", "start")
    for text in ("a", "b"):
        with_submodules.at("lib").commit(files={"lib.txt": text})
        with_submodules.commit(files={"app.txt": text})
        with_submodules.commit(files={"other": text})
    with_submodules.passes(
        "--range", "start..", "--", "sh", "-c", "cmp app.txt lib/lib.txt && mkdir lib/x"
    )


@pytest.mark.slow
def test_commits_without_the_check_or_with_a_broken_policy_are_named(plain):
    old, *_ = history(plain, "before the policy")
    plain.policy(tests=["true"])
    run = plain.passes("--range", "start..", "tests")
    assert f"passing over 1 commit with no such check: {old[:7]}" in run.stderr
    assert "did you mean 'tests'" in plain.evidence("run", "--range", "start..", "test").stderr
    broken = plain.commit(files={".evidence.toml": "nonsense"})
    plain.policy(tests=["echo"])
    run = plain.evidence("run", "--range", "start..", "--json")
    assert run.code == 2 and [one["commit"] for one in run.json["not_run"]] == [broken]
    assert not run.json["passed"] and plain.verify() == 0


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "options",
    [["--range", r] for r in ("HEAD", "HEAD..HEAD", "@~...@", "nope..HEAD")]
    + [["--range", "@~..", "--commit", "@"], ["-j", "0"], ["--commit", ""], ["--commit", "@~"]],
    ids=" ".join,
)
def test_wrong_usage_says_what_to_type(plain, options):
    plain.policy(tests=["true"])
    run = plain.evidence("run", *options)
    assert run.code == 2 and run.hint() and not plain.lines()


@pytest.mark.slow
def test_the_bar_appears_only_on_a_terminal(plain):
    plain.policy(tests=["cat", "app.txt"])
    history(plain, "a", "b")
    shown = on_a_terminal(plain, "run", "--range", "start..")
    assert "[###############---------------] 1/2\r " in shown and "\rb\r\n" in shown
    assert "\r" not in plain.passes("--range", "start..", "--force").output


@pytest.mark.slow_variants
@pytest.mark.parametrize("where", [[], ["--commit", "HEAD"]], ids=["worktree", "copies"])
def test_checks_run_side_by_side_without_mixing_their_output(plain, tmp_path, where):
    def waits_for(own, other):
        meet = f"touch {tmp_path}/{own}; until test -e {tmp_path}/{other}; do sleep 0.05; done"
        return {"run": f"echo {own}1; {meet}; echo {own}2; echo {own}3 >&2", "timeout": 60}

    plain.policy(a=waits_for("a", "b"), b=waits_for("b", "a"))
    run = plain.passes("-j", "2", *where)
    assert run.stdout in ("a1\na2\nb1\nb2\n", "b1\nb2\na1\na2\n")
    assert "a3\nevidence: a  pass" in run.stderr and plain.verify() == 0


@pytest.mark.slow
def test_checks_that_could_take_each_others_report_take_turns(plain):
    honest = {"run": writes("out/r.xml", report("")), "junit": "out/r.xml"}
    plain.policy(idle={"run": "sleep 1", "junit": "out/*.xml"}, honest=honest)
    run = plain.evidence("run", "-j2")
    assert "take turns" in run.stderr and plain.states() == {"idle": "fail", "honest": "pass"}


@pytest.mark.slow
def test_commits_that_write_one_report_outside_their_copies_take_turns(plain, tmp_path):
    history(plain, "sleep 1", f"echo '{report('')}' > {tmp_path}/r.xml")
    options = ("--range", "start..", "-j2", "--junit", tmp_path / "r.xml", "--", "sh", "app.txt")
    assert plain.evidence("run", *options).code == 1 and plain.verify("HEAD~") == 1


@pytest.mark.slow
@pytest.mark.parametrize(("then", "state"), [("true", "stale"), ("rm new", "pass")])
def test_a_check_that_starts_later_names_the_tree_that_the_others_left(plain, then, state):
    plain.policy(quick=["true"], makes=f"touch new; sleep 1; {then}", later=["echo"])
    plain.passes("-j2")
    assert plain.states() == {"quick": "pass", "makes": "pass", "later": state}
