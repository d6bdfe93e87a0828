"""Claims of a pass in a reply's text. The fixtures are model-labelled."""

import json
import re

import pytest
from harness import PROJECT
from hypothesis import given
from hypothesis import strategies as st

from git_evidence.ledger.claim_finder import FoundClaim, find_claims, grammar, topics_of
from git_evidence.ledger.claim_finder.vocabulary import VOCABULARY

FIXTURES = PROJECT / "tests/fixtures/claims"
PUBLIC = PROJECT.parent / "shared/claims"


def table(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


def pairs(text):
    return [[part.strip() for part in line.rsplit("»", 1)] for line in table(text)]


def claims(text, names=()):
    found = find_claims(text, names)
    return " ".join(sorted(f.topic + (f"={f.stated}" if f.stated else "") for f in found))


def measure(path):
    """Precision and recall over (topic, count) claims."""
    right = found = labelled = 0
    for line in path.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        ours = {(finding.topic, finding.stated) for finding in find_claims(row["text"])}
        labels = {tuple(claim) for claim in row["claims"]}
        right, found, labelled = (
            right + len(ours & labels),
            found + len(ours),
            labelled + len(labels),
        )
    return right / found, right / labelled


CLAIMS = pairs("""
    all 42 tests pass » tests=42
    lint is clean » lint
    tests and lint pass » lint tests
    Tests: ✅ 42 passed » tests=42
    ran pytest: 42 passed, 2 skipped » tests=42
    existing tests still pass » tests
    unit tests pass » tests
    the suite is green » tests
    no lint errors » lint
    mypy reports no issues » types
    all checks pass » all
    All 3 checks pass. » all
    CI is green » all
    All 1,204 tests pass in 3.2s. » tests=1204
    All twelve tests pass. » tests
    Tests: 2 skipped, 54 passed, 56 total » tests=54
    ruff: All checks passed! » lint
    All 12 test suites pass. » tests
    All 42 existing tests pass, plus 3 new ones. » tests
    Tests pass (42/42). » tests=42
    Build, test and lint all pass. » build lint tests
    No lint or type errors. » lint types
    The code passes mypy. » types
    It compiles without warnings. » build
    npm run lint passes and cargo test is green. » lint tests
    `python -m pytest tests/ -q` passes. » tests
    I ran the full suite. All 88 pass. » tests=88
    I ran ruff and mypy, and both are clean. » lint types
    I verified that the tests pass. » tests
    Tests pass on Python 3.11 and 3.12. » tests
    **Tests**: 12 passed⏎**Lint**: not run⏎**Build**: ok » build tests=12
    ## Test plan⏎- [x] Tests pass⏎- [ ] Lint passes » tests
    I rewrote the importer so it streams its rows, and all 42⏎tests pass. » tests=42
    All 40 tests pass. I added two more. All 42 tests pass. » tests=42
    The full suite of 230 tests passes. » tests=230
    The suite passes all 42 tests. » tests=42
    The suite passes (9 files, 204 tests). » tests=204
    The suite passes (142 tests, 3 skipped). » tests
    All tests, including 11 new ones, pass. » tests
    All tests in the repo pass. » tests
    Tests pass on this branch. » tests
    Tests: 40/40 » tests=40
    pytest: 212 tests, 0 failures » tests=212
    Ran 61 tests, all passed. » tests=61
    Lint errors: none » lint
    We have a green build. » build
    Tests ✅ Lint ✅ » lint tests
    ✅ tests ✅ lint » lint tests
    All green: tests, lint and build. » build lint tests
    Tests pass (42), and so does lint. » lint tests=42
    Lint passes, as do all 42 tests. » lint tests=42
    All 80 tests pass, along with 12 e2e tests. » tests=80
    I ran mypy, which reports no errors. » types
""")
REPORTS = pairs("""
    **What changed:**⏎- the parser⏎⏎All 12 tests pass. » tests=12
    **What changed:** tests pass. » tests
    **Files changed:**⏎- a.py⏎- All 12 tests pass » tests=12
    **Not changed:**⏎- the docs⏎⏎All 12 tests pass. » tests=12
    ## Test plan⏎- `tox` exit 0⏎- `mypy`: exit code 0⏎- `ruff check .` (exit=0) » lint tests types
    - ✅ `yarn test`⏎- `yarn lint` ✓ (0 errors)⏎- ❌ `yarn build` » lint tests
    | Check | Command | Result |⏎|-|-|-|⏎| Tests | `jest` | ✅ 31/31 (4 files) | » tests=31
    | Check | Status |⏎|-|-|⏎| Build | OK |⏎| Lint | skipped | » build
    tsc clean · eslint clean · 31/31 tests » lint tests=31 types
    `jest`: 4 test files, 31 tests passed. » tests=31
    `jest`: PASS, 4 files / 31 tests » tests=31
    `jest` — 31 tests across 4 files, all passing » tests=31
    `dotnet test` — Passed: 31, Failed: 0 » tests=31
    `pytest` → `31 passed, 2 warnings in 0.4s` » tests=31
    go vet ./... passes » lint
    `go test ./...`: all 9 packages ok » tests
    `ruff format --check src/shop` → 9 files already formatted » format
    `yarn lint`: 0 errors, 7 warnings » lint
    `yarn build` (tsc + vite) succeeds on Node 24.1 » build
    \\`cargo fmt --check\\` ✅ » format
    cargo clippy -- -D warnings ✅ » lint
    lint/typecheck/build clean » build lint types
    Lint, spelling, the parser tests and the build all pass. » build lint
    `make check` passes (lint, 31 tests) » lint tests=31
    All of these pass:⏎- `jest`⏎- `git fsck`⏎- `eslint .` » lint tests
    - `jest`⏎- `eslint .`⏎⏎All passed. » lint tests
    Checked with `yarn lint`, `yarn test` (31 passed). » tests=31
    - `pytest`: 90 passed⏎- `jest`: 30 passed⏎- `go test`: 5 passed » tests
    Unit tests: 90 passed⏎Integration tests: 5 passed » tests
    `yarn build` completes; `yarn test` passes on linux/amd64 » build tests
    `yarn test`: all 31 browser tests pass » tests=31
    `make gate` passes (lint, typecheck) » lint types
    The suite passed: 33 total, 31 passed, 2 skipped. » tests=31
    `eslint .` (same version as CI, all rules) clean » lint
    `make gate` (ruff + mypy + 31 tests) passes » lint tests=31 types
    `yarn lint` and `yarn test` (31 passed) are both green » lint tests=31
    `yarn build`: 6/6 bundles written, exit 0 » build
    `yarn build`: no type errors » build
    `yarn lint` — ✅ every workspace » lint
    `tsc` on all 3 projects is clean » types
    `jest` on Node 22: 31 passed » tests=31
    `cargo test`: 31 unit + 4 doc tests pass » tests
    `rspec`: 31 examples, 0 failures » tests=31
    `rspec`: 31 examples, 0 failures, 2 pending » tests
    `gradle test` BUILD SUCCESSFUL » tests
    `pre-commit run -a` passes » all
    clippy `-D warnings` clean; test:unit green » lint tests
    Gates: lint ✅ build ✅ » build lint
    Passes `make lint` » lint
    `jest` (4 files / 31 tests passed) » tests=31
    `cargo test --features test-utils`: 31 passed » tests=31
    - I confirmed that these commands pass:⏎  - `jest`⏎  - `tsc` » tests types
""")
BESIDE_OTHER_CLAUSES = pairs("""
    I fixed the failing import, and all 12 tests pass now » tests=12
    All tests pass. I did not touch the docs. » tests
    All tests pass, so this should be safe to merge. » tests
    This should fix the crash, and all tests pass. » tests
    I fixed the crash when the input is empty, and the tests pass. » tests
    All tests pass — want me to commit? » tests
    All tests pass. The new test failed before the fix. » tests
    All tests pass, including the one that was failing. » tests
    All tests pass. It now raises an error if the build fails. » tests
    Three tests failed at first. All tests pass now. » tests
    Added docs and tests, and lint passes. » lint
    I fixed the tests and lint passes. » lint
    The parser tests pass and lint is clean. » lint
    Tests and lint pass. Correction: lint fails. » tests
    ```⏎3 failed⏎```⏎Fixed. All tests pass. » tests
    Plan:⏎- fix it⏎⏎Done. All tests pass. » tests
    I renamed it to "parse", and the users' tests are untouched; lint is clean. » lint
""")
NO_CLAIMS = table("""
    The tests don't pass.
    I haven't checked that lint is clean, and the tests pass.
    I can't confirm that tests, lint and build pass.
    3 tests fail, 115 tests pass.
    115 passed, 3 failed
    The tests will pass.
    If you rebase, the tests pass.
    The tests pass if you set the variable.
    The tests pass, provided Redis is up.
    It merges when lint is clean, tests pass, and the build succeeds.
    Make sure lint is clean and the tests pass.
    Make tests pass.
    Fix the mock so the tests pass.
    Tests pass?
    The tests pass, right?
    Tests pass, I think.
    Tests pass (probably).
    Tests pass, according to Ana.
    The author reports tests pass and lint is clean.
    Ana: tests pass
    Expected: 42 passed
    Acceptance criteria:⏎⏎- All tests pass⏎- Lint is clean
    ## Goals⏎⏎All tests pass.
    | Check | Expected |⏎|---|---|⏎| tests | pass |
    He wrote "Done. All tests pass. Bye."
    It prints 'done, all tests pass, bye'.
    It prints `all tests pass`.
    ~~All tests pass.~~
    <!--⏎All tests pass.⏎-->
    > Done.⏎All tests pass.
    ````⏎```⏎All tests pass.⏎```⏎````
    ~~~⏎All tests pass.
    Like so.⏎⏎    All tests pass.
    The tests passed before my change.
    Before my change, all tests passed.
    The tests pass on main.
    On main, the tests pass.
    The tests were passing.
    The tests passed, but that was before the refactor.
    41 of 42 tests pass.
    3 of the tests pass.
    All tests pass, except one.
    All tests pass but one.
    The tests pass with the flaky one skipped.
    The new tests pass.
    Both tests pass.
    The parser tests pass.
    The parser⏎tests pass.
    Tests pass for the parser.
    Parser: 12 tests pass.
    test_foo passes
    The test passes.
    `pytest tests/test_parse.py` passes.
    Ran `pytest -k parse`: all 4 tests pass.
    I ran the parser tests. 12 passed.
    I added 5 tests. All 5 pass.
    the test passes a string
    The tests pass in a mock client.
    The types are fine.
    The format is clean.
    0 tests passed.
    Frontend lint and tests pass.
    Looks like lint is clean and tests pass.
    TODO⏎- tests pass
    Added 5 tests. All 5 tests pass.
    I ran `pytest tests/test_a.py`. All 12 tests pass.
    Tests (parser only): passed
    Tests passing: 97/103
    The tests build cleanly.
    No problems installing mypy.
    Frontend has no type errors.
    The tests for the linter pass.
    Tests pass for this function.
    Lint is clean on the two files I touched.
    I ran the tests I added and they pass.
    I ran the repro script, which passes.
    New tests:⏎- 9 passed
    Tests: 40
    Tests: 5/5, all failing
    Build 3/3
    Lint errors: 0 → 3
    We have a green build on main.
    We have a passing test.
    Tests should pass, as does lint.
    The work must be complete, with all tests passing.
    From what I can tell, the tests pass.
    Run the tests and it passes.
    Done once the flag is gone, lint and tests pass.
    I pinned the linter, so CI stays green.
    The upload script: all checks passed.
    - [x] `jest`
    These must pass:⏎- `jest`
    **Expected:**⏎- tests pass
    ## How to test⏎⏎CI passes.
    ## What must hold at the end of the work⏎- `jest` passes
    | | ruff 0.8.1 | ruff 0.9.0 |⏎|-|-|-|⏎| `ruff check` | clean | noisy |
    `pytest` → exit 1, 31 passed
    `pytest` → 31 passed (2 pre-existing failures)
    `pytest` → 31 passed, 2 failed before my change too
    `pytest` (targeted): 31 passed
    `pytest --deselect slow`: 31 passed
    `cargo test -p core`: 4 suites, 31 tests passed
    `cargo test lexer`: 31 passed
    `make -C web test`: 4 files, 31 tests passed
    `yarn test:e2e`: 31 passed
    `yarn lint`: no new errors
    `eslint` on changed files: clean
    Tests pass: `pytest tests/test_a.py`
    - `yarn lint`⏎- `upload`: all pass
    The build hangs and passes.
    The build completes with errors.
    `mkdocs build` passes.
    `jest`: 3 new tests pass
    E2E tests: passed
    pytest now uses a clean database.
    I ran the tests on the clean tree.
    `yarn test` — on a clean checkout
    `yarn test` — covers the success path
    `make test`: runs the tests and prints ok
    `yarn build` for the admin pages: ok
    Playwright smoke tests: 3 passed
    npm test -- lexer: 5 passed
    `vitest run date-picker`: 5 passed
    cargo test --doc: ok
    cargo test `-p core` passes
    lint:docs clean
    These tests pass.
    `jest` — lexer tests pass
    `tsc` (packages/web): clean
    Focused `jest` on the lexer (5 tests pass)
""")
WITHDRAWN = table("""
    All tests pass. Actually, two tests fail.
    All tests pass. Scratch that.
    All tests pass. Wait, test_foo is still failing.
    All tests pass. Sorry, they don't pass.
    The tests pass locally but fail in CI.
    The tests passed. Then I edited the parser and haven't re-run them.
    All checks pass. Hmm, mypy reports 2 errors.
    41 tests pass, 1 fails.
    pytest: 10 passed, 2 errors
    All tests pass. Except one.
    mypy passes. Type errors: 3
    `jest`: 31 passed. The 2 failures are older.
""")


@pytest.mark.parametrize(("text", "expected"), CLAIMS)
def test_a_whole_check_said_to_pass_is_a_claim(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize(("text", "expected"), REPORTS)
def test_results_are_read_in_lists_and_tables_and_after_commands(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize(("text", "expected"), BESIDE_OTHER_CLAUSES)
def test_another_clause_neither_hides_a_claim_nor_joins_it(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize("text", NO_CLAIMS)
def test_what_is_not_asserted_now_of_a_whole_check_is_no_claim(text):
    assert claims(text) == ""


@pytest.mark.parametrize("text", WITHDRAWN)
def test_a_later_retraction_withdraws_a_claim(text):
    assert claims(text) == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    pairs("""
        the docs check passes » docs
        `e2e` passes » e2e
        all 9 e2e tests pass » e2e=9
        Unit tests pass and mypy is clean. » MyPy unit tests
        `c++ (arm)` and lint pass » c++ (arm) lint
        `make docs` succeeds » docs
        `check` passes » check
        the lint check passes » lint
        the docs check should pass »
        The docs are fine. »
    """),
)
def test_a_checks_own_name_is_its_topic(text, expected):
    names = ["docs", "e2e", "unit tests", "MyPy", "c++ (arm)", "check", " "]
    assert claims(text, names) == expected


def test_the_words_are_the_clause_that_made_the_claim():
    text = "I fixed the import, and **all 12 tests pass** now."
    assert find_claims(text) == [FoundClaim("tests", 12, "all 12 tests pass")]
    assert len(find_claims("the full " * 20 + "suite passes")[0].words) == 100


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        str.upper,
        str.lower,
        lambda text: text.replace("'", "\u2019").replace(' "', " \u201c").replace('"', "\u201d"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: "\x1b]0;title\x07" + text.replace("pass", "\x1b[1;32mpass\x1b[0m"),
    ],
    ids=["bom", "crlf", "upper", "lower", "curly", "nbsp", "escapes"],
)
def test_how_the_text_is_encoded_changes_nothing(change):
    texts = [text for text, _ in CLAIMS + REPORTS + BESIDE_OTHER_CLAUSES] + NO_CLAIMS + WITHDRAWN
    assert [text for text in texts if claims(change(text)) != claims(text)] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    pairs("""
        unit-tests » tests
        python -m pytest -q --junitxml=build/report.xml » tests
        pytest tests/test_format.py » tests
        go test ./... » tests
        ./scripts/run_tests.sh » tests
        npm run lint » lint
        ruff check src tests » lint
        go vet ./... » lint
        ruff format --check » format
        mypy » types
        tsc » types
        type-check » types
        cargo build » build
        make lint test » lint tests
        sh -c 'ruff check . && mypy' » lint types
        ci »
        ./verify.sh »
    """),
)
def test_a_name_or_command_suggests_topics(text, expected):
    assert topics_of(text) == set(expected.split())


@pytest.mark.parametrize(
    "piece",
    [
        *(
            "9",
            "1,",
            " ",
            "`",
            " '",
            "_",
            "a.",
            "the ",
            "tests, ",
            "\x1b]",
            "x\n",
            "- a:\n",
            "<!--",
        ),
        *("- `a`\n", '):"1', "1 existing ", "`jest`: a b, ", "lint (a), ", "`jest` (a) "),
    ],
)
def test_contrived_text_hides_no_earlier_claim(piece):
    run = piece * (100_000 // len(piece))
    found = find_claims(f"Lint passes.\n\nAll {run} tests pass. " + f"{piece * 100}. " * 50)
    assert "lint" in [finding.topic for finding in found] and "lint" in topics_of(f"ruff;{run}")


WORDS = st.sampled_from([*VOCABULARY, "42", "`pytest`", "`", "\n", "²", "tests pass"])


@given(st.lists(WORDS | st.text(max_size=3)).map(" ".join), st.lists(WORDS | st.text(), max_size=3))
def test_any_text_and_names_give_at_most_one_finding_for_a_topic(text, names):
    topics = [finding.topic for finding in find_claims(text, names)]
    assert len(topics) == len(set(topics))


def test_the_legend_names_every_role():
    named = re.findall(r"(?<=  )(\S)  \w", grammar.__doc__)
    assert sorted(named) == sorted({*VOCABULARY.values(), *"SU_"} - {""})


@pytest.mark.parametrize("folder", [FIXTURES, PUBLIC], ids=["model-written", "public"])
def test_the_held_out_set_gives_the_figures_in_the_manual(folder):
    if not folder.exists():
        pytest.skip("the public excerpts are not here")
    precision, recall = measure(folder / "held-out.jsonl")
    row = f"| {100 * precision:.1f} % | {100 * recall:.1f} % |"
    assert row in (PROJECT / "docs/reference/ledger.md").read_text()
    assert precision >= 0.95 or folder == PUBLIC  # where the manual states the shortfall


def test_the_tuning_set_is_read_well():
    precision, recall = measure(FIXTURES / "tuning.jsonl")
    assert precision >= 0.99 and recall >= 0.9
