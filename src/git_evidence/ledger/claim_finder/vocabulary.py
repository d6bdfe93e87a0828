"""The words that are known: the topic of each check, and the role of every other word.

The legend of the role letters is in grammar.py. A word under "" changes nothing and is dropped.
"""


def _phrases(table: dict[str, str]) -> dict[str, str]:
    """Map each word to its key in the table. An underscore joins the words of a set phrase."""
    return {word.replace("_", " "): key for key, words in table.items() for word in words.split()}


TOOLS = _phrases({
    "tests": """pytest unittest jest vitest mocha rspec phpunit ctest nextest junit minitest bats
        gotestsum playwright cypress jasmine karma xunit nunit exunit""",
    "lint": """ruff eslint flake8 pylint clippy rubocop golangci checkstyle shellcheck stylelint
        staticcheck ktlint swiftlint detekt oxlint biome phpcs credo clang_tidy go_vet golangci_lint
        pyflakes xo flutter_analyze dart_analyze""",
    "types": """mypy pyright basedpyright pyre ty tsgo svelte_check tsc vue_tsc sorbet phpstan
        dialyzer""",
    "format": """prettier black isort gofmt gofumpt rustfmt shfmt yapf spotless spotlesscheck
        clang_format ruff_format biome_format scalafmt dprint oxfmt""",
    "build": "webpack",
})  # fmt: skip
NOUNS = _phrases({
    "tests": "test tests specs suite suites testsuite unittests test_cases every_test tox e2e",
    "lint": "lint lints linter linters linting vet",
    "types": """types typing typecheck typechecks typechecker typechecking type_check type_checks
        type_checker type_checking typescript flow_check""",
    "format": "format formatting formatter fmt",
    "build": """build builds compile compiles compiled compilation typescript_build
        typescript_compiles typescript_compilation next_build""",
    "all": "checks ci pipeline github_actions pre_commit all_gates quality_gates quality_checks",
})  # fmt: skip
ROLES = _phrases({
    # The subject.
    "t": "test type",
    "V": "builds compiles typechecks type_checks lints",
    "N": """module modules package file old isolation individually subset changed touched modified
        affected related relevant targeted focused scoped e2e selected your their some most half
        several""",
    "n": "one two three four five six seven eight nine ten eleven twelve",
    "h": """check step steps job jobs hooks stage command commands task tasks target targets
        workflow gate""",
    "a": "all both all_of every_one_of 100%_of",
    "m": """the our full whole entire complete existing unit automated regression production release
        final local strict standard required static project_'s repo_'s unit_and_integration
        new_and_existing existing_and_new old_and_new pre_existing suite_of test_suite_of a_full
        a_final a_fresh run_of unit_+_integration unit_+_e2e unit_and_e2e""",
    "u": """npm pnpm yarn bun deno npx npm_run bun_run pnpm_run yarn_run cargo go dotnet mvn maven
        gradle gradlew ./gradlew mix swift flutter sbt bazel rake docker python_m uv_run vite
        next.js turbo""",
    "c": """code codebase project app application solution site workspace repo repository crate
        branch change changes patch implementation""",
    "i": "it they them everything these the_following",
    "I": "i we",
    "q": "which",
    "_": "test_file test_files rebased_on_main rebased_onto_main",
    "z": "no zero 0 without none none_of no_more no_remaining no_outstanding",
    "e": """error errors warning warnings issues problems violations complaints findings offenses
        failures diagnostics regressions diffs warnings/errors errors/warnings""",
    # The predicate.
    "b": """is are 's 're has have 've been remains remain stays stay continue_to continues_to
        comes_back came_back come_back back went completed finishes finished exits exited executes
        executed runs returns returned finds found gives gave raises produces produced prints there
        left does do did got""",
    "y": "reports report reported shows showed",
    "w": "was were had",
    "r": """ran run reran rerun re_ran re_run running rerunning re_running verified_with
        validated_with tested_with""",
    "p": """pass passes passed passing green clean cleanly succeed succeeds completes succeeded
        success successful successfully was_successful ok happy satisfied exits_0 exited_0 exit_0
        exit_code_0 exit_=_0 code_0 exits_zero check_out checks_out back_to_green gone_green
        turned_green keep_passing keeps_passing already_formatted warning_free error_free""",
    "g": "fine good works built",
    "Z": "nothing nothing_to_report no_output no_diff no_changes",
    "G": """have_a_green 've_a_green have_a_passing got_a_green got_a_clean got_a_successful
        successfully_ran""",
    "D": """as_does as_do as_did as_is as_are so_does so_do so_did so_is so_are does_too do_too
        is_too are_too along_with""",
    "v": "✅ ✔ ✓ ☑ 🟢",
    "x": """fail fails failed failing failure red broken flags complains timed_out interrupted
        aborted exit_1 exit_code_1 ❌ ✗ ✘ 🔴""",
    "s": "skipped ignored disabled excluded deselected commented_out pending",
    # What may follow it.
    "W": "with",
    "o": """after because since now_that under across against using via as_expected unchanged
        unmodified end_to_end even_though in_under in_about""",
    "j": "including",
    "d": "from",
    "O": "in on for at",
    "P": """me machine end latest commit head python node linux macos windows mode order platforms
        versions container sandbox seconds minutes last first_try environment pr toolchain version
        tip stable nightly checkout tree clone ubuntu rust upgrade bump""",
    # What cancels the assertion.
    "!": "not never cannot neither nor no_longer unable",
    "M": """will 'll would 'd should could may might must can need needs want that you to_get
        so_that ,_so_that going_to try trying""",
    "C": """if when whenever once until unless whether assuming provided as_long_as as_soon_as
        install revert apply""",
    "E": """before earlier previously previous originally initially yesterday ago baseline reverted
        reverting used_to prior last_week last_night last_time at_first at_the_start main master
        parent upstream base without_my without_this without_the without_these last_commit last_push
        first_commit""",
    "F": """say says said saying claim claims claimed claiming states stated told tells mentions
        writes wrote_that according_to per think thought believe guess assume suppose suspect doubt
        hope hopefully probably likely presumably maybe perhaps apparently supposedly allegedly
        reportedly seems appears theory ideally expect expects expected expecting imagine pretend
        ensure ensures make_sure verify confirm goal goals aim todo criteria acceptance requires
        e.g. unverified untested means looks_like as_far_as afaik fairly_sure pretty_sure
        from_what""",
    "L": """plan next remaining requirement requirements rule definition checklist example sample
        template message comment commented wrote description quote""",
    "X": """except exception excluding apart aside other_than besides only mostly almost barring
        save_for minus skipping ignoring at_least sometimes usually occasionally the_rest out_of""",
    "R": """correction scratch_that spoke_too_soon i_was_wrong that_was_wrong that_'s_wrong not_true
        take_that_back never_mind disregard ignore_that retract misread my_mistake since_then
        have_since 've_since oops""",
    "f": "fixed fixes fix resolved added removed cleared corrected addressed",
    # Between clauses.
    ",": ", ) · so_now",
    "&": "and & + / plus as_well_as",
    ";": "; but though although however whereas while yet",
    ":": ": → -> => =",
    "-": "— - -- | ,_so",
    "(": "(",
    "?": "?",
    "/": "or",
    "k": """verified verified_that verified_locally_that confirmed confirmed_that confirms
        confirms_that can_confirm can_confirm_that note_that with_this_fix with_this_change
        with_these_changes after_the_fix after_the_change after_this_change with_the_fix
        is_complete_with complete_,_with done_,_with""",
    "l": """status result results summary verification validation testing done update note news
        outcome state output perfect lgtm great ready evidence proof gates test_plan
        what_changed""",
    "": """any now still again also too already currently locally finally indeed fully completely
        then just here actually consistently reliably as_well this_time as_before one_last_time
        one_more_time once_more once_again across_the_board total in_total today 100% . !
        ./... 🎉""",
})  # fmt: skip
TOPICS = {**NOUNS, **TOOLS, "type": "types"}
TOPICS |= {f"make {word}": NOUNS[word] for word in ("test", "lint", "build")}
VOCABULARY = dict.fromkeys(TOPICS, "T") | ROLES
