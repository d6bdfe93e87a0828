"""What commands other than `run` make of a stanza, however few checks it has."""

from git_evidence.ledger.attribution import infer_claims
from git_evidence.model.policy import Check, Policy


def test_a_folders_name_gives_its_check_no_topic():
    checks = [Check(f"verify:{f}", "./go.sh", dir=f, stanza="verify") for f in ("lint", "core")]

    def claimed(text):
        return [claim.check for claim in infer_claims(text, Policy(tuple(checks)))]

    assert claimed("Lint is clean.") == [None]
    assert claimed("All tests pass.") == claimed("verify passes.") == [c.name for c in checks]
    assert claimed("`verify:core` passes.") == ["verify:core"]


def test_a_setup_hint_names_the_stanzas_table_and_the_workspaces_installer(repo):
    files = {f"packages/{name}/package.json": "{}" for name in "ab"}
    repo.commit(files={**files, "pnpm-lock.yaml": ""})
    repo.policy(tests={"each": "packages/*", "run": "test -d node_modules"})
    repo.evidence("run", "--commit", "HEAD")
    hints = repo.evidence("show").stderr
    assert hints.count("add to [checks.tests] in") == 1 and "pnpm install" in hints


def test_doctor_reports_a_stanza_whose_folders_hold_nothing_to_commit(repo):
    repo.commit(files={".gitignore": "build\n"})
    repo.write("packages/a/build/x", "")
    repo.write(".evidence.toml", '[checks.tests]\neach = "packages/*"\nrun = "true"\n')
    assert "'packages/*' matches no folder" in repo.evidence("doctor").stdout


def test_doctor_reports_a_stanzas_mistake_once_and_under_its_table(repo):
    repo.commit(files={"packages/a/x": "", "packages/b/x": ""})
    repo.policy(tests={"each": "packages/*", "run": "true", "outputs": ["*.{js,map}"]})
    found = repo.evidence("doctor").stdout
    assert found.count("does not expand") == 1 and "checks.tests.outputs" in found


def test_log_lists_the_flaky_tests_of_a_stanza(repo):
    repo.commit(files={"packages/a/x": ""})
    repo.policy(tests={"each": "packages/*", "run": 'test -z "$FAIL"'})
    repo.evidence("run", env={"FAIL": "1"})
    repo.passes()
    assert "tests:packages/a" in repo.evidence("log", "--flaky", "--check", "tests").stdout
