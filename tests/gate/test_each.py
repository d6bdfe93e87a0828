"""A stanza with `each` stands for a check in every folder that it matches."""

import pytest
from harness import template

from git_evidence.model.policy_file import PolicyError, parse_policy
from git_evidence.model.stanzas import expand_stanzas, match_stanzas, require_matches

STANZA = {"each": "packages/*", "run": "sh t.sh"}
FOLDERS = {
    "": ["apps", "packages"],
    "apps/": ["web"],
    "packages/": [".hidden", "a", "b [é]"],
    "packages/a/": ["src"],
}


def package(name, root="packages"):
    lines = "".join(f"# line {number} of {name}\n" for number in range(20))
    return {f"{root}/{name}/t.sh": f"{lines}test ! -e broken\n", f"{root}/{name}/data": lines}


@pytest.fixture
@template
def workspace(repo):
    repo.commit(files={**package("a"), **package("b"), "packages/README.md": "r\n"})
    repo.policy(tests=STANZA)
    repo.passes()
    assert repo.push().admitted
    repo.git("switch", "-qc", "topic")
    return repo


def checks_of(text, folders=FOLDERS):
    policy = parse_policy(text.encode())
    matched = match_stanzas(policy, lambda folder: folders.get(folder, []))
    require_matches(policy, matched)
    return {check.name: check for check in expand_stanzas(policy, matched).checks}


@pytest.mark.parametrize(
    ("each", "folders"),
    [
        ('"packages/*"', ["packages/.hidden", "packages/a", "packages/b [é]"]),
        ('["./apps/*/", "packages/a", "apps/web"]', ["apps/web", "packages/a"]),
        ('["!packages/[.b]*", "*/*"]', ["apps/web", "packages/a"]),
        ('["packages/**", ":!packages/[.b]*"]', ["packages/a", "packages/a/src"]),
        ('["**/src", "**/web", "!apps"]', ["packages/a/src"]),
        ('"packages/b [é]"', ["packages/b [é]"]),
    ],
)
def test_each_folder_gets_a_check_with_that_folder_as_its_dir_and_inputs(each, folders):
    checks = checks_of(f'[checks.t]\nrun = "x"\neach = {each}')
    found = [(name, check.dir, check.inputs) for name, check in checks.items()]
    assert found == [(f"t:{folder}", folder, (".",)) for folder in folders]


def test_a_stanzas_own_paths_start_in_each_folder():
    keys = 'inputs = ["src", ":/apps"]\njunit = "../../out.xml"'
    (check,) = checks_of(f'[checks.t]\nrun = "x"\neach = "packages/a"\n{keys}').values()
    paths = ["apps/x", "packages/a/src/x", "packages/a/x"]
    assert check.among_inputs(paths) == paths[:2] and check.products == ["out.xml"]


def test_needs_may_name_a_stanza_or_one_of_its_checks():
    checks = checks_of(
        '[checks.build]\nrun = "x"\neach = ["apps/*", "packages/a"]\nneeds = "build:packages/a"\n'
        '[checks.all]\nrun = "x"\nneeds = "build"\n'
    )
    assert {name: [c.name for c in check.needed] for name, check in checks.items()} == {
        "build:apps/web": ["build:packages/a"],
        "build:packages/a": [],
        "all": ["build:packages/a", "build:apps/web"],
    }


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ('each = "package/*"', "'package/*' matches no folder"),
        ('each = ["apps/*", "!apps/web"]', "matches no folder"),
        ("each = []", "at least one folder"),
        ('each = "!apps"', "at least one folder"),
        ('each = "."', "folders below the root"),
        ("each = true", "a string or a list of strings"),
        ('each = "../*"', "leads outside the repository"),
        ('each = "apps/*"\ndir = "apps"', "both each and dir"),
        ('each = "apps/*"\ninputs = "../../.."', "leads outside the repository"),
        ('each = "apps/*"\nneeds = "t"', "makes a cycle"),
        ('each = "apps/*"\nneeds = "t:apps/gone"', "there is no check 't:apps/gone'"),
        ('each = "apps/*"\n[checks."t:apps/web"]\nrun = "y"', "two checks are named"),
    ],
)
def test_a_wrong_stanza_is_an_error_that_names_its_cause(keys, problem):
    with pytest.raises(PolicyError) as raised:
        checks_of(f'[checks.t]\nrun = "x"\n{keys}')
    assert problem in raised.value.message


@pytest.mark.parametrize(
    ("names", "problem"),
    [(["a\nb"], "cannot be part of a check's name"), (map(str, range(2001)), "more than 2000")],
)
def test_folders_that_cannot_become_checks_are_refused(names, problem):
    with pytest.raises(PolicyError, match=problem):
        checks_of('[checks.t]\nrun = "x"\neach = "*"', {"": list(names)})


def test_a_change_to_one_package_needs_only_that_packages_check(workspace):
    workspace.commit(files={"packages/b/broken": ""})
    assert workspace.states() == {"tests:packages/a": "pass", "tests:packages/b": "stale"}
    run = workspace.evidence("run", "tests", "--json")
    assert [(c["skipped"], c["result"]) for c in run.json["checks"]] == [
        (True, "pass"),
        (False, "fail"),
    ]
    assert len(workspace.passes("tests:packages/a", "--json").json["checks"]) == 1
    assert workspace.push().refused


def test_a_folder_that_is_added_deleted_or_renamed_needs_no_approval(workspace):
    workspace.git("rm", "-rq", "packages/a")
    workspace.git("mv", "packages/b", "packages/renamed")
    workspace.commit(files=package("c"))
    assert workspace.push().refused
    workspace.passes()
    assert workspace.push().admitted
    assert workspace.states() == {"tests:packages/c": "pass", "tests:packages/renamed": "pass"}


@pytest.mark.slow_variants
@pytest.mark.parametrize("way", ["moved", "moved and edited", "nested", "excluded", "not listed"])
def test_a_folder_that_leaves_the_match_and_stays_needs_an_approval(workspace, way):
    if way.startswith("moved"):
        workspace.git("mv", "packages/b", "attic")
        workspace.must("sh", "-c", f"for f in attic/*; do printf '{way[5:]}' >> $f; done")
        workspace.commit()
    elif way == "nested":
        workspace.git("mv", "packages/b", "packages/a/b")
        workspace.commit()
        workspace.passes()
    else:
        each = ["packages/*", "!packages/b"] if way == "excluded" else ["packages/a"]
        workspace.policy(tests=STANZA | {"each": each})
    push = workspace.push()
    assert push.refused and "tests:packages/b, whose files are still in the tree" in push.stderr
    workspace.must("git", "evidence", "approve", "--yes")
    assert workspace.push().admitted


@pytest.mark.slow
def test_a_list_of_folders_may_grow_and_lose_the_deleted_ones(workspace):
    workspace.policy(tests=STANZA | {"each": ["packages/a", "packages/b"]})
    assert workspace.push().refused  # a new package would no longer be tested
    workspace.push_ungated("HEAD:main")
    workspace.git("rm", "-rq", "packages/b")
    workspace.commit(files=package("web", "apps"))
    workspace.policy(tests=STANZA | {"each": ["packages/a", "apps/*"]})
    workspace.passes()
    assert workspace.push().admitted


@pytest.mark.slow
def test_reports_stay_out_of_the_snapshot_also_where_a_package_is_gone(workspace):
    report = "echo '<testsuite><testcase name=\"t\"/></testsuite>' > junit.xml"
    workspace.policy(tests=STANZA | {"run": report, "junit": "junit.xml"})
    assert not any(receipt["dirty"] for receipt in workspace.passes("--json").json["receipts"])
    workspace.git("rm", "-rq", "packages/b")
    workspace.git("commit", "-qm", "Remove b")
    assert [check["name"] for check in workspace.evidence("status", "--json").json["checks"]] == [
        "tests:packages/a"
    ]


@pytest.mark.slow
def test_a_range_runs_the_checks_that_each_commit_has(workspace):
    workspace.commit(files=package("c"))
    workspace.git("rm", "-rq", "packages/a")
    workspace.commit()
    checks = workspace.passes("tests", "--range", "main..", "--json").json["checks"]
    assert [check["name"][-1] for check in checks] == [*"abc", *"bc"]


@pytest.mark.slow
def test_folders_are_kept_in_a_package_whose_name_looks_like_a_glob(repo):
    repo.commit(files=package("[id]"))
    repo.policy(tests=STANZA | {"run": "mkdir -p cache", "keep": ["cache"], "isolate": True})
    repo.passes()
    assert repo.receipt("--force")["kept_folders"] == ["packages/[id]/cache"]


def test_a_command_for_one_check_does_not_take_a_stanza(workspace):
    result = workspace.evidence("prove", "tests", "--base", "main")
    assert result.code == 2 and "such as 'tests:packages/a'" in result.stderr
