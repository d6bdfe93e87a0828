"""Which files a check's `junit` and `outputs` name."""

import pytest
from harness import report, template

from git_evidence.model.policy_file import parse_policy
from git_evidence.runner.products import find_files

BUILD = "mkdir -p dist/cache; echo a > dist/app.js; date +%N > dist/cache/state"


def test_an_exclusion_takes_files_out_of_the_outputs(plain):
    plain.write(".gitignore", "dist\n")
    plain.policy(build={"run": BUILD, "outputs": ["dist", "!dist/cache"]})
    receipt = plain.receipt()
    assert receipt["result"] == "pass"
    assert [output["path"] for output in receipt["outputs"]] == ["dist/app.js"]


@pytest.mark.parametrize(
    ("exclusion", "gone"),
    [
        ("!dist/cache", {"cache/x", "cache/y.map"}),
        ("!./dist/cache/", {"cache/x", "cache/y.map"}),
        (":!dist/cache/**", {"cache/x", "cache/y.map"}),
        (":(exclude)**/cache", {"cache/x", "cache/y.map"}),
        ("!../!web/dist/cache/x", {"cache/x"}),
        (":^dist/*.map", {"a.map"}),
        ("!**/*.map", {"a.map", "cache/y.map"}),
        ("!dist/[id].js", {"[id].js"}),
        ("!nothing", set()),
    ],
)
def test_an_exclusion_is_a_file_a_folder_or_a_glob_from_dir(tmp_path, exclusion, gone):
    names = {"a.map", "[id].js", "cached", "cache/x", "cache/y.map"}
    (tmp_path / "apps/!web/dist/cache").mkdir(parents=True)
    for name in names:
        (tmp_path / "apps/!web/dist" / name).touch()
    text = f'[checks.a]\nrun = "make"\ndir = "apps/!web"\noutputs = ["{exclusion}", "dist"]'
    (check,) = parse_policy(text.encode()).checks
    found = find_files(str(tmp_path), check.file_patterns(check.outputs))
    assert found == {f"apps/!web/dist/{name}" for name in names - gone}


def test_an_excluded_file_is_in_the_snapshot_unless_another_check_writes_it(plain):
    plain.policy(
        a={"run": "touch gen/a", "outputs": ["gen", "!gen/b", "!gen/by_hand"]},
        b={"run": "touch gen/b", "outputs": "gen/b"},
    )
    for name in ("a", "b", "by_hand"):
        plain.write(f"gen/{name}", "")
    assert plain.receipt("a")["dirty_paths"] == ["gen/by_hand"]


@pytest.mark.slow
def test_a_run_that_writes_only_excluded_files_fails(plain):
    plain.policy(build={"run": BUILD, "outputs": ["dist", "!dist/cache", "!dist/*.js"]})
    assert "dist was not written by this run" in plain.receipt()["reason"]


@pytest.mark.slow
def test_a_list_with_nothing_to_exclude_from_names_a_file(plain):
    plain.policy(build={"run": "touch '!first'", "outputs": "!first"})
    assert plain.receipt()["outputs"][0]["path"] == "!first"


@pytest.mark.slow
def test_reports_and_typed_commands_take_exclusions_too(plain):
    run = f"mkdir r; echo '{report('')}' > r/a.xml; echo '<html/>' > r/index.html"
    receipt = plain.receipt("--junit", "r", "--junit", "!r/*.html", "--", "sh", "-c", run)
    assert (receipt["result"], receipt["tests"]["tests"]) == ("pass", 1)


@pytest.mark.usefixtures("sshd", "scratch")
def test_exclusions_hold_on_another_host(plain):
    plain.policy(build={"run": BUILD, "outputs": ["dist", "!dist/cache"]})
    receipt = plain.receipt("--host", "loopback")
    assert [output["path"] for output in receipt["outputs"]] == ["dist/app.js"]


@pytest.fixture
@template
def up_to_date(repo):
    """A passing check that, like Gradle, writes each module's report only if it is missing."""
    each = "mkdir -p $m/build; test -e $m/build/r.xml || cp cases.xml $m/build/r.xml"
    repo.write(".gitignore", "build\n")
    repo.write("cases.xml", report(""))
    check = {"run": f"for m in a b; do {each}; done", "junit": "*/build/*.xml", "ratchet": True}
    repo.policy(tests=check)
    repo.passes()
    assert repo.push().admitted
    repo.commit(files={"README": "words\n"})
    return repo


def test_a_report_that_is_up_to_date_does_not_count_and_the_hint_has_it_written(up_to_date):
    run = up_to_date.evidence("run")
    assert run.code == 1 and "cleanTest" in run.stderr
    push = up_to_date.push()
    assert push.refused and "delete the older one" in push.stderr
    up_to_date.at("a").follow(run)
    assert up_to_date.push().admitted


@pytest.mark.slow
def test_one_module_that_is_up_to_date_is_named_as_the_cause_of_too_few_tests(up_to_date):
    (up_to_date.path / "a/build/r.xml").unlink()
    run = up_to_date.passes()
    assert "did not count: b/build/r.xml" in run.stderr and up_to_date.push().refused
    up_to_date.follow(run)
    assert up_to_date.push().admitted


@pytest.mark.slow
def test_no_hint_deletes_a_file_that_is_no_report(up_to_date):
    up_to_date.write("a/build/notes.xml", "<notes/>")
    run = up_to_date.evidence("run")
    assert "delete the reports" in run.stderr and "git clean" not in run.stderr


@pytest.mark.slow
def test_an_output_that_is_up_to_date_has_a_way_out_too(plain):
    plain.policy(build={"run": "test -e out || touch out", "outputs": "out"})
    plain.passes()
    assert "make -B" in plain.evidence("run", "--force").stderr
