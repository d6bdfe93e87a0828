"""`report` as a command, and its Markdown. The page is opened in test_report_page.py."""

import html
import json
import os
import re
import stat

import pytest
from harness import (
    COPIES_CASES,
    NOTES,
    PYTEST,
    SWITCHED,
    Repo,
    forged,
    report,
    seq,
    sha256,
    template,
)
from harness.histories import HOSTILE, UNSEEN, add_history, hostile_history
from harness.manual import runs
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from git_evidence.explain.markdown import code, table_row
from git_evidence.history.report.excerpts import failure_excerpt
from git_evidence.history.report.text import line

FORMATS = ["markdown", "html"]
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PRINTS = ["sh", "-c", f"{seq(1000)}; echo on stderr >&2; exit 3"]


def written(repo, *args, form="markdown"):
    return repo.must("git", "evidence", "report", "--format", form, *args).bytes.decode()


def words(repo, *args, form):
    """What a reader sees, in either format."""
    shown = written(repo, *args, form=form)
    return html.unescape(re.sub("<[^>]*>", "", shown)) if form == "html" else shown


def tables(markdown):
    """Each as rows of cells, less the signs before the states."""
    found, inside = [], False
    for token in PARSER.parse(markdown):
        inside = token.type == "table_open" or (inside and token.type != "table_close")
        if token.type == "table_open":
            found.append([])
        elif token.type == "tr_open":
            found[-1].append([])
        elif inside and token.type == "inline":
            found[-1][-1].append("".join(c.content for c in token.children).split("\xa0")[-1])
    return found


@pytest.mark.slow
def test_the_table_has_the_states_of_show(counted, switch):
    repo = counted
    repo.passes()
    repo.commit("Break a test", {"cases.xml": report("", "failure")})
    repo.evidence("run")
    repo.commit("Mend it", {"cases.xml": report("", "")})
    switch.touch()
    repo.evidence("run")
    switch.unlink()
    repo.passes()
    repo.commit("Go untested", {"app.txt": "two\n"})
    repo.evidence("waive", "lint", "--reason", "the linter is away")
    markdown = written(repo, "HEAD~4..")
    (head, *rows), flaky = tables(markdown)
    assert head == ["Commit", "Verdict", "tests", "lint"]
    assert [row[1:] for row in rows] == [
        ["refused", "stale", "waived"],
        ["admitted", "pass", "flaky"],
        ["refused", "fail", "pass"],
        ["admitted", "pass", "pass"],
    ]
    assert all(row[2:] == list(repo.states(row[0][:7]).values()) for row in rows)
    assert markdown.startswith("### git-evidence: 2 of 4 commits refused\n")
    lint = [r for r in repo.show("HEAD~")["receipts"] if r["check"] == "lint"]
    runs = [next(r["id"][:8] for r in lint if r["result"] == end) for end in ("fail", "pass")]
    assert flaky[1:] == [["no test was named", "lint", "1", "1", "1", rows[1][0][:7], *runs]]
    assert "failed: suite.case1" in markdown
    assert re.search(r"lint: waived by Tester .* on 20.* UTC: the linter is away", markdown)


@runs("how-to/report.md", example="report -o report.html")
def test_a_branch_is_reported_as_the_manual_says(plain, example):
    plain.push_ungated()
    plain.commit("On the branch")
    _, branch = example.type(plain)
    assert [row[0][8:] for row in tables(branch.stdout)[0][1:]] == ["On the branch"]
    assert "2 commits refused" in (plain.path / "report.html").read_text()


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("args", "start"),
    [
        (["-o", "out/r.HTML"], "<!doctype html>"),
        (["-o", "r.md"], "### "),
        (["-o", "r.html", "--format", "Markdown"], "### "),
        (["-o", "r", "--format", "html"], "<!doctype html>"),
    ],
)
def test_the_suffix_chooses_the_format_unless_one_is_given(plain, args, start):
    assert plain.must("git", "evidence", "report", *args).stdout == ""
    assert (plain.path / args[1]).read_text().startswith(start)


@pytest.mark.slow
@pytest.mark.parametrize(
    "args", [["nowhere"], ["-n", "0"], ["-n", "1001"], ["-o", ""], ["-o", "."], ["-o", "app.txt/r"]]
)
def test_wrong_usage_is_an_error_and_leaves_the_earlier_report(plain, args):
    earlier = plain.write("r.md", "earlier")
    result = plain.evidence("report", "-o", "r.md", *args)
    assert result.code == 2 and result.stderr.startswith("error: "), result
    assert earlier.read_text() == "earlier"


def test_a_write_that_fails_halfway_leaves_the_earlier_report(plain):
    earlier = plain.write("out/r.html", "earlier")
    limited = "ulimit -f 4; PYTHONDONTWRITEBYTECODE=1 git evidence report -o out/r.html"
    result = plain.call("sh", "-c", limited)
    assert result.code == 2 and "out/r.html: File too large" in result.stderr, result
    assert list(earlier.parent.iterdir()) == [earlier] and earlier.read_text() == "earlier"


def test_a_pipe_is_written_to_and_not_replaced(plain):
    os.mkfifo(pipe := plain.path / "pipe")
    with plain.start("report", "-o", "pipe"):
        assert pipe.read_text().startswith("### git-evidence")
    assert stat.S_ISFIFO(pipe.stat().st_mode)


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMATS)
def test_no_commits_make_a_report_that_says_so(plain, tmp_path, form):
    assert "no commits" in written(plain, "HEAD..HEAD", form=form)
    assert "no commits" in written(Repo.create(tmp_path / "empty"), form=form)


@pytest.mark.slow
def test_a_bare_sha256_repository_is_reported(each_git, tmp_path):
    repo = Repo.create(tmp_path / "new", "--object-format=sha256")
    repo.policy(tests=["true"])
    repo.passes()
    repo.push_ungated("HEAD", "refs/notes/evidence")
    assert tables(written(repo.server))[0][1][1:] == ["admitted", "pass"]


@pytest.mark.slow
def test_a_history_is_cut_short_and_says_so_but_a_range_is_whole(plain):
    add_history(plain, 40)
    assert len(tables(markdown := written(plain))[0]) == 1 + 30
    assert "Cut short at the newest 30 commits" in markdown
    assert "Cut short at the newest 2 commits" in written(plain, "-n2", "HEAD~40..", form="html")
    assert len(tables(markdown := written(plain, "HEAD~40.."))[0]) == 1 + 40
    assert "Cut short" not in markdown + written(plain, "-n", "41")


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMATS)
def test_an_unreadable_policy_is_shown_and_is_not_admitted(plain, form):
    plain.commit(files={".evidence.toml": "[checks.tests]\nrnu = 'true'\n"})
    shown = written(plain, "-n1", form=form)
    assert "1 commit with an unreadable policy" in shown and "rnu" in shown


@pytest.mark.parametrize("form", FORMATS)
class TestExcerpts:
    @pytest.mark.slow_variants
    def test_a_long_log_is_cut_in_the_middle_and_cat_prints_all_of_it(self, plain, form):
        plain.evidence("run", "--", *PRINTS)
        shown = written(plain, form=form)
        assert "\n600\n[... 360 lines left out ...]\n961\n" in shown
        assert re.search(r"[>\n]1\n2\n", shown) and re.search(r"[>\n]on stderr[<\n]", shown)
        (command,) = re.findall(r"git evidence cat \w+(?: stderr)?", shown)
        assert len(plain.must(*command.split()).stdout.split()) == 1000

    @pytest.mark.slow
    def test_each_of_six_tracebacks_is_quoted_after_a_long_list_of_passes(self, plain, form):
        passing = "".join(f"def test_ok{n}(): pass\n" for n in range(700))
        failing = "".join(f"def test_{n}():\n    assert [{n}] == [-1]\n" for n in range(6))
        plain.commit(files={"test_a.py": passing + failing, ".gitignore": "junit.xml\n"})
        plain.evidence("run", "--", *PYTEST, "-vv", "--color=yes")
        shown = words(plain, form=form)
        assert re.findall(r"(?m)^E +At index 0 diff: (\d)", shown) == list("012345")
        assert "6 failed, 700 passed" in shown and "test_ok9 " not in shown

    @pytest.mark.slow
    def test_a_clone_without_the_artifacts_says_so(self, plain, form):
        plain.evidence("run", "--", *PRINTS)
        plain.git("update-ref", "-d", "refs/evidence/artifacts")
        shown = words(plain, form=form)
        assert re.search(r"is not in this repository.*git evidence cat \w+ stderr", shown)

    @pytest.mark.slow
    def test_damaged_artifacts_are_named_and_not_quoted(self, counted, form):
        repo, run = counted, "cp cases.xml junit.xml; seq 3; exit 1"
        repo.policy(tests={"run": run, "junit": "junit.xml"})
        receipt = repo.receipt()
        repo.evidence("run")
        repo.damage(sha256("1\n2\n3\n"), receipt["outcomes"])
        shown = written(repo, form=form)
        assert "is damaged" in shown and "tampered" not in shown

    @pytest.mark.slow_variants
    def test_a_reply_that_holds_a_secret_is_not_quoted(self, plain, form, monkeypatch):
        monkeypatch.setenv("SERVICE_TOKEN", secret := "k3Jx9Qw7Zp2Lm8Vb4Nt6")
        reply = plain.stamp(f"All tests pass with {secret}.")
        receipt = plain.receipt("--", "false")
        plain.add_note(forged(receipt, artifacts=[{"name": "stdout", "sha256": reply["sha256"]}]))
        shown = written(plain, form=form)
        assert "since it holds a secret" in shown and secret not in shown


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMATS)
def test_a_reviewer_is_told_of_lost_tests_and_of_a_weaker_policy(counted, form):
    counted.passes()
    assert counted.push().admitted and "Before you merge" not in written(counted, form=form)
    counted.write("cases.xml", report("", "skipped", ""))
    counted.policy(tests=COPIES_CASES)
    counted.passes()
    shown = written(counted, form=form)
    assert "suite.case1" in shown and "not approved" in shown and "lint" in shown
    assert "1 commit refused" in written(counted, "origin/main..", form=form)


@pytest.mark.parametrize(
    "heading",
    [
        "\x1b[31m===== FAILURES =====",
        "--- FAIL: TestSum (0.00s)",
        " FAIL  src/sum.test.js",
        "failures:",
        "Traceback (most recent call last):",
        "not ok 3 - sum",
        "  2 failing",
    ],
)
def test_an_excerpt_starts_at_the_first_failure_and_cuts_no_line(heading):
    long = ["w" * 150] * 100
    lines = ["test_failures.py::test_error PASSED", *long, heading, *long, heading, *long, "end"]
    first, *middle, last = failure_excerpt("\n".join(lines).encode(), 40)[0].decode().split("\n")
    assert (first, last) == (heading, "end")
    assert set(middle) == {long[0], f"[... {301 - 100 - middle.count(long[0])} lines left out ...]"}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMATS)
class TestReasons:
    def test_an_older_commit_shows_its_own_change_to_the_policy(self, counted, form):
        counted.push_ungated()
        counted.policy(tests=COPIES_CASES)
        counted.passes()
        counted.commit("Keep the weaker policy")
        counted.policy(tests=COPIES_CASES, lint=SWITCHED)
        shown = words(counted, "origin/main..", form=form)
        assert "Before you merge" not in shown and "- checks.lint.run = " in shown
        assert (
            len(re.findall(r"(?:Keep the weaker|Set the) policy.*policy not approved", shown)) == 2
        )

    def test_stale_names_the_files_on_every_commit_and_no_age(self, plain, form):
        tested = plain.policy(tests=["true"])[:7]
        plain.passes()
        plain.commit(files={"older.txt": ""})
        plain.commit(files={"newer.txt": ""})
        shown = words(plain, form=form)
        assert len(re.findall(f"passed at {tested} on .* UTC on another tree; it", shown)) == 2
        assert [shown.count(f"{name}.txt (is in") for name in ("older", "newer")] == [2, 1]

    def test_a_flaky_check_says_when_it_refuses(self, plain, switch, form):
        plain.policy(tests=SWITCHED)
        switch.touch()
        plain.evidence("run")
        switch.unlink()
        plain.passes()
        assert "flaky" in (shown := words(plain, form=form)) and "(refuses)" not in shown
        plain.policy({"flaky": "refuse"}, tests='test ! -e "$SWITCH" || { seq 76 77; exit 1; }')
        switch.touch()
        plain.evidence("run")
        switch.unlink()
        plain.evidence("run")
        assert "flaky (refuses)" in (shown := words(plain, "-n1", form=form)) and "76\n77" in shown

    def test_every_waiver_is_shown_once_with_its_whole_reason(self, plain, form):
        plain.policy(tests=["false"], lint="false # lint")
        plain.evidence("waive", "tests", "lint", "--reason", "the first reason")
        long = "it goes on. " * 200
        line = json.loads(plain.note("HEAD^{tree}").split("\n")[0])
        plain.add_note(forged(line, reason=f"{long}\n::error::at last", at="2099-01-01T00:00:00Z"))
        plain.add_note(forged(line, reason="x" * 20_000 + "!", at="2099-01-02T00:00:00Z"))
        plain.commit("The same tree")
        section = re.split("Waivers\n", words(plain, form=form))[-1 if form == "html" else 1]
        section = section.partition("Receipts")[0]
        assert section.count("the first reason") == section.count(long) == 1
        assert "tests, lint" in section and "\\::error::at last" in section
        assert section.count("The same tree") == section.count("Set the policy") == 3
        command = re.search("The whole reason is in: (.*)", section)[1]
        assert "x" * 20_000 + "!" in plain.must(*command.split()).stdout

    def test_a_clone_is_told_to_sync_until_it_has(self, repo, form):
        def notice(clone):
            pattern = r"(fetched no|newest commit was tested).*git evidence sync"
            found = re.search(pattern, words(clone, form=form))
            return found and found[1]

        repo.policy(tests=["true"])
        assert not notice(repo)  # nobody else has these commits
        repo.passes()
        assert repo.push().admitted
        clone, shallow = repo.clone(), repo.clone("--depth=1", name="shallow")
        assert notice(clone) == notice(shallow) == "fetched no"
        clone.commit(files={"mine.txt": ""})
        clone.passes()
        assert notice(clone) == "fetched no"
        clone.sync()
        assert not notice(clone)
        repo.commit(files={"theirs.txt": ""})
        repo.passes()
        assert repo.push().admitted
        clone.git("fetch")
        clone.git("reset", "--hard", "origin/main")
        assert notice(clone) == "newest commit was tested"
        by_git = repo.clone(name="by git")
        by_git.git("fetch", "origin", f"{NOTES}:{NOTES}")
        assert not notice(by_git)


@pytest.mark.slow
def test_a_report_in_the_worktree_says_how_to_keep_it_out_of_the_tree(plain):
    plain.write("sub/keep", "")
    plain.commit()
    write = ("report", "-o", "my [report].html")
    plain.follow(plain.at("sub").evidence(*write))
    assert plain.git("status", "--porcelain") == "" == plain.at("sub").evidence(*write).stderr


@pytest.mark.slow
def test_a_program_gets_the_report_as_json(counted):
    counted.passes()
    counted.stamp("All tests pass.")
    document = counted.evidence("report", "--json", "-n1").json
    assert document["commits"] == counted.evidence("log", "--json", "-1").json["commits"]
    assert document["ledgers"] == [counted.evidence("ledger", "--json").json]
    assert document["has_older"] and document["flaky"] == []


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMATS)
def test_the_ledger_sets_a_reply_beside_the_run(counted, form):
    counted.commit(files={"cases.xml": report("failure")})
    counted.stamp("\ufeffI rewrote it.\r\nAll tests pass.\r\n" + "More.\n" * 50, "--label", "try 1")
    counted.evidence("run")
    shown = written(counted, form=form)
    assert all(words in shown for words in ("try 1", "contradicted", "claims tests=pass"))
    assert re.search(r"[>\n]I rewrote it.\nAll tests pass.\n", shown) and shown.count("More.") == 8


@pytest.mark.parametrize("form", FORMATS)
def test_receipts_that_are_less_than_they_seem_are_marked(signed, form):
    def marks():
        shown = written(signed, "-n1", form=form)
        return set(re.findall(r'(?:class="mark">|   \[)([a-z -]+)', shown))

    receipt = signed.show()["receipts"][0]
    assert marks() == set()
    signed.passes("--force", "--host-class", "ci")
    assert marks() == {"self-reported ci"}
    signed.add_note(forged(receipt, aside=True, made_up_tree=True))
    signed.write("app.txt", "edited\n")
    signed.passes()
    others = {"set aside", "made-up tree", "untrusted", "on another tree"}
    assert marks() == {"self-reported ci", *others}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMATS)
def test_any_json_in_any_field_of_a_note_is_harmless(counted, form):
    counted.policy(tests=COPIES_CASES)
    receipt, reply = counted.receipt("tests"), counted.stamp("All tests pass.")
    values = [None, True, -1e14, "\ud800", "0001-01-01T00:00+23:00", [[]], {"tests": 1.5}]
    for record in (receipt, reply):
        kept = ("v", "kind", "check", "subject", "definition", "result", "exit_code")
        for value in values:
            counted.commit(files={"app.txt": repr((record["kind"], value))})
            odd = dict.fromkeys(record.keys() - kept, value)
            subject = counted.git("rev-parse", "HEAD^{tree}")
            counted.add_note(forged(record, **odd, subject=subject))
    assert "7 of 14 commits refused" in written(counted, "-n14", form=form)


def test_hostile_words_stay_text_in_markdown(plain):
    hostile_history(plain)
    markdown = written(plain, "-n2")
    tokens = PARSER.parse(markdown)
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    ours = r"<details><summary>[\w ,()]+</summary>\n|</details>\n"
    assert all(re.fullmatch(ours, t.content) for t in tokens if t.type == "html_block")
    prose = "".join(child.content for child in inline if child.type == "text")
    assert not re.search(r"EVIL|[@#<\[]|://", prose)
    assert [row[2:] for row in tables(markdown)[0][1:3]] == [["fail", "waived"], ["flaky", "pass"]]
    fenced = [token.content for token in tokens if token.type == "fence"]
    for source in ("log", "reply", "test", "reason"):
        assert any(f"{source} {HOSTILE}" in text for text in fenced), source
    assert not UNSEEN.search(markdown) and "\\u202e" in markdown and "\\ud800" in markdown
    assert not re.search(r"(?m)^\s*::|##\[", markdown)


@given(st.text("`|\\ <>*_[]@#&;\n\u202ea", min_size=1).filter(str.strip))
def test_any_text_is_one_cell_of_code(text):
    markdown = table_row(["a", "b"]) + table_row(["-", "-"]) + table_row([code(line(text)), "end"])
    cell, end = [token for token in PARSER.parse(markdown) if token.type == "inline"][2:]
    assert [child.type for child in cell.children] == ["code_inline"] and end.content == "end"
    assert cell.children[0].content == line(text).strip().replace("\\|", "\\\\x7c")


class TestSize:
    @pytest.fixture
    @template
    def receipts(self, plain):
        plain.policy(tests=SWITCHED)
        passed = plain.receipt()
        names = [f"{number}{'é<' * 150}" for number in range(10)]
        return passed, passed | {"result": "fail", "tests": {"failed": 10, "failing": names}}

    @pytest.mark.slow
    def test_old_refusals_outlast_new_passes_in_a_comment(self, plain, receipts):
        passed, failed = receipts
        add_history(plain, 1000, lambda number: failed if number < 3 else passed)
        markdown = written(plain, "-n1000")
        assert 60_000 < len(markdown.encode()) <= 65_000
        verdicts = [row[1] for row in tables(markdown)[0][1:]]
        assert verdicts[-3:] == ["refused"] * 3 and markdown.count("tests: fail") == 3
        assert f"room:** {1000 - len(verdicts)} commits" in markdown

    @pytest.mark.slow
    def test_refusals_that_do_not_fit_are_counted(self, plain, receipts):
        passed, failed = receipts
        add_history(plain, 1000, lambda number: failed if number < 990 else passed)
        markdown = written(plain, "-n1000")
        verdicts = [row[1] for row in tables(markdown)[0][1:]]
        assert len(markdown.encode()) <= 65_000 and set(verdicts) == {"refused"}
        assert f"Not admitted among those commits: {990 - len(verdicts)}." in markdown
        page = written(plain, "-n1000", form="html")
        assert len(page.encode()) < 8 << 20 and "Left out for want of room" in page
        assert page.count('<td class="verdict') == 1000

    def test_a_check_that_refuses_keeps_its_column(self, plain):
        optional = {f"c{n}": {"run": "true", "required": False} for n in range(200)}
        plain.policy(**optional, last=["true"])
        head, row = tables(markdown := written(plain, "-n1"))[0]
        assert len(head) == 2 + 12 and (head[-1], row[-1]) == ("last", "missing")
        assert "left out: 151 more checks" in markdown and "189 columns" in markdown

    @pytest.mark.slow
    def test_long_logs_give_way_to_short_ones_before_any_is_left_out(self, plain):
        plain.policy(tests="seq -f %090g 1000; exit 1")
        failed = plain.receipt()
        add_history(plain, 40, lambda number: failed)
        page, markdown = written(plain, "-n40", form="html"), written(plain, "-n7")
        assert page.count("lines left out") == 40 and len(page) < 1.3 * (1 << 20)
        assert markdown.count("lines left out") == 7 and len(markdown) <= 65_000
        assert all(0 < shown.count("[... 960 lines") < 35 for shown in (page, markdown))

    @pytest.mark.slow
    def test_a_column_has_the_state_of_a_check_that_its_commit_leaves_out(self, plain):
        plain.policy(**{f"c{n}": ["true"] for n in range(50)}, last="test ! -e broken")
        plain.passes()
        plain.commit(files={"broken": ""})
        plain.evidence("run")
        assert [row[-1] for row in tables(written(plain, "-n2"))[0]] == ["last", "fail", "pass"]
