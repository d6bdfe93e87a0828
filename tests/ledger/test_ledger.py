"""A reply is not a run."""

import pytest
from harness import PYTEST, SWITCHED, forged, on_a_terminal, report, sha256

CLAIM = ("It is done.", "--claim", "tests")


def test_a_reply_and_no_run_is_a_draft(counted):
    counted.stamp(*CLAIM)
    assert counted.ledger() == [("tests", "draft")]
    counted.follow(counted.evidence("ledger"))
    assert counted.ledger() == [("tests", "candidate")]


def test_a_run_and_no_reply_is_incomplete(counted):
    assert counted.ledger() == []
    counted.passes("tests")
    (row,) = counted.evidence("ledger", "--json").json["rows"]
    assert (row["reply"], row["claim"], row["exit_code"]) == (None, None, 0)
    assert counted.ledger() == [("tests", "incomplete")]


@pytest.mark.slow
def test_a_claim_is_incomplete_if_only_another_check_ran(counted):
    counted.stamp(*CLAIM)
    counted.passes("lint")
    counted.passes("--", "true")
    assert counted.ledger() == [("tests", "incomplete")]
    assert "never started" in counted.evidence("ledger").stdout


@pytest.mark.slow
@pytest.mark.parametrize("run", ["kill -9 $$", "echo more >> app.txt"])
def test_a_claim_is_incomplete_if_its_check_did_not_finish(repo, run):
    repo.policy(tests=["sh", "-c", run])
    repo.stamp(*CLAIM)
    repo.evidence("run")
    assert repo.ledger("HEAD") == [("tests", "incomplete")]
    assert "started, and did not finish" in repo.evidence("ledger", "HEAD").stdout


@pytest.mark.parametrize(
    ("claim", "fails", "state"),
    [
        ("lint", False, "candidate"),
        ("lint=pass", True, "contradicted"),
        ("lint=FAIL", True, "candidate"),
        ("lint=fail", False, "contradicted"),
    ],
)
def test_a_claim_is_held_against_the_outcome(counted, switch, claim, fails, state):
    if fails:
        switch.touch()
    counted.stamp("See above.", "--claim", claim, "--label", "first try")
    receipt = counted.receipt("lint")
    counted.passes("tests")
    assert counted.ledger() == [("lint", state)]
    (line,) = counted.evidence("ledger").stdout.splitlines()
    cells = ("first try", "lint", f"exit {int(fails)}", receipt["host"]["name"], state)
    assert all(cell in line for cell in cells)


@pytest.mark.slow
def test_a_pass_from_before_the_last_edit_makes_no_candidate(counted):
    counted.passes()
    counted.stamp(*CLAIM)
    counted.write("app.txt", "edited\n")
    assert counted.ledger() == []
    assert "stamped on another tree" in counted.evidence("ledger").stderr
    counted.stamp(*CLAIM)
    assert counted.ledger() == [("tests", "draft")]
    assert counted.ledger("HEAD") == [("tests", "candidate")]
    counted.commit()
    assert counted.ledger("HEAD") == [("tests", "draft")]


@pytest.mark.slow
def test_neither_a_waiver_nor_a_retry_hides_a_failure(counted, switch):
    switch.touch()
    counted.stamp("Lint is clean.")
    failure = counted.receipt("lint")
    counted.must("git", "evidence", "waive", "lint", "--reason", "later")
    assert counted.ledger() == [("lint", "contradicted")]
    switch.unlink()
    counted.passes("lint")
    assert failure["id"][:8] in counted.evidence("ledger").stdout


def test_an_unsigned_pass_makes_no_candidate_where_there_are_signers(signed):
    signed.commit(files={"app.txt": "two\n"})
    signed.git("config", "evidence.sign", "false")
    signed.passes()
    signed.stamp(*CLAIM)
    assert signed.ledger() == [("tests", "incomplete")]
    signed.follow(signed.evidence("ledger"))
    assert signed.ledger() == [("tests", "candidate")]


def test_an_unsigned_waiver_does_not_turn_the_hint_from_running_to_signing(signed):
    signed.commit(files={"app.txt": "two\n"})
    signed.must("git", "-c", "evidence.sign=false", "evidence", "waive", "tests", "--reason", "x")
    signed.stamp(*CLAIM)
    signed.follow(signed.evidence("ledger"))
    assert signed.ledger() == [("tests", "candidate")]


def test_the_reply_is_kept_byte_for_byte_with_its_provenance(counted):
    data = "\ufeffAll tests pass, déjà.\r\n".encode() + b"\xff"
    prompt = counted.write("../prompt.txt", "Fix it")
    model = ("--model", "m-1", "--model-channel", "local", "--prompt", prompt)
    reply = counted.stamp(data, "--label", "L", *model)
    assert (reply["label"], reply["sha256"], reply["chars"]) == ("L", sha256(data), 24)
    assert reply["provenance"] == {"prompt_sha256": sha256("Fix it"), "model_id_reported": "m-1"}
    assert reply["model_channel"] == "local" and reply["at"].endswith("Z")
    assert counted.evidence("cat", reply["id"][:8]).bytes == data


@pytest.mark.slow
def test_a_reply_runs_nothing_and_prints_as_text(counted):
    text = "\x1b]0;title\x07\x1b[2J $(touch ran) `touch ran`; touch ran\nAll tests pass."
    reply = counted.stamp(text, "--label", text)
    counted.passes()
    for command in (["ledger"], ["cat", reply["id"]], ["show"]):
        shown = on_a_terminal(counted, *command, NO_COLOR="1")
        assert "\x1b" not in shown and "\x07" not in shown
        assert command == ["show"] or "$(touch ran)" in shown
    assert not (counted.path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "cause"),
    [("test", "did you mean 'tests'"), ("tests; true", "no check"), ("tests=ok", "neither")],
)
def test_an_unknown_claim_is_refused_and_nothing_is_stored(counted, claim, cause):
    result = counted.evidence("stamp", "-", "--claim", claim, stdin=b"Done.")
    assert result.code == 2 and cause in result.stderr and not counted.lines()


@pytest.mark.slow
@pytest.mark.parametrize(("size", "cause"), [(0, "empty"), ((16 << 20) + 1, "16 MiB")])
def test_a_reply_of_no_usable_size_is_refused(counted, size, cause):
    result = counted.evidence("stamp", "-", stdin=b"x" * size)
    assert result.code == 2 and cause in result.stderr


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("All 2 tests pass, and lint is clean.", [("tests", "candidate"), ("lint", "candidate")]),
        ("All checks pass.", [("tests", "candidate"), ("lint", "candidate")]),
        ("All 42 tests pass.", [("tests", "contradicted")]),
        ("All 3 tests pass.", [("tests", "contradicted")]),
        ("mypy reports no issues.", [(None, "incomplete")]),
    ],
)
def test_claims_are_inferred_and_counts_compared(counted, text, rows):
    counted.commit(files={"cases.xml": report("", "", "skipped")})
    counted.passes()
    counted.stamp(text)
    assert sorted(counted.ledger(), key=str) == sorted(rows, key=str)
    assert all("(inferred)" in line for line in counted.evidence("ledger").stdout.splitlines())
    assert counted.push().admitted


@pytest.mark.slow
def test_a_reply_that_claims_nothing_accuses_nobody(counted):
    assert counted.stamp("The tests do not pass yet. I will make the tests pass.")["claims"] == []
    assert counted.ledger() == [(None, "draft")]
    counted.passes("tests")
    assert counted.ledger() == [("tests", "incomplete")]


@pytest.mark.slow
def test_a_sentence_finds_its_check_by_the_command(repo):
    repo.policy(unit=["true", "pytest"], style=["true", "ruff", "check"], other=SWITCHED)
    assert [claim["check"] for claim in repo.stamp("All tests pass.")["claims"]] == ["unit"]


@pytest.mark.slow
def test_with_no_policy_only_a_command_that_runs_tests_bears_a_claim_out(repo):
    repo.commit(files={"test_it.py": "def test_it(): pass", ".gitignore": "junit.xml"})
    repo.stamp("All tests pass.")
    repo.passes("--", "true")
    assert repo.ledger() == [(None, "incomplete")]
    repo.passes("--", *PYTEST)
    assert repo.ledger() == [(None, "candidate")]


def test_stamping_a_file_that_is_in_the_tree_says_so(counted):
    counted.write("reply.md", "All tests pass.")
    assert "reply.md is itself part of this tree" in counted.evidence("stamp", "reply.md").stderr


@pytest.mark.slow
def test_a_reply_travels_when_asked_for_unless_it_holds_a_secret(counted):
    token = "ghp_" + "a" * 30
    open_one = counted.stamp("All tests pass.")
    secret = counted.stamp(f"All tests pass. I used {token}.", "--label", token)
    counted.passes()
    counted.add_note(forged(secret, kind="bait", outcomes=secret["sha256"], artifacts=[]))
    assert counted.push().admitted
    counted.sync("--artifacts")
    clone = counted.clone()
    clone.sync("--artifacts")
    assert clone.ledger("HEAD") == [("tests", "candidate")] * 2
    assert clone.evidence("cat", open_one["id"]).stdout == "All tests pass."
    assert clone.evidence("cat", secret["id"]).code == 2 and token not in str(clone.lines())


@pytest.mark.slow
@pytest.mark.parametrize("claims", [7, [7], [{"claim": "pass", "check": [], "stated": "x"}]])
def test_an_odd_reply_in_a_note_is_no_candidate(counted, claims):
    counted.add_note(forged(counted.stamp("Hello."), claims=claims, label={}))
    counted.passes()
    assert counted.evidence("ledger").code == 1
