"""A run in a copy records what a check with `inputs` read outside them."""

import os

import pytest
from harness import need_program, template, wait_for
from harness.copies import last_checkout

FILES = {
    "src/a.txt": "a\n",
    "data/rates.csv": "ok\n",
    "data/other.csv": "other\n",
    "data/deep/é x.csv": "deep\n",
    "docs/guide.md": "guide\n",
}
#: It opens the file only while its kept cache is older.
CACHED = (
    "mkdir -p cache; [ cache/rates -nt data/rates.csv ] || cp data/rates.csv cache/rates;"
    " grep -q ok cache/rates"
)


@pytest.fixture
@template
def project(repo):
    repo.commit(files=FILES)
    return repo


@pytest.fixture(params=["inotify", pytest.param("access times", marks=pytest.mark.slow)])
def each_method(request, project, without_inotify):
    if request.param == "access times":
        without_inotify()


def isolated(run, **keys):
    return {"run": run, "inputs": ["src"], "isolate": True, **keys}


def reads_of(repo, *args, **options):
    reads = repo.receipt(*args, **options)["reads"]
    return {key: value for key, value in reads.items() if key != "digest"}


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("run", "files", "folders"),
    [
        ("cat src/a.txt data/rates.csv", ["data/rates.csv"], [".", "data"]),
        ("cat data/deep/*", ["data/deep/é x.csv"], [".", "data", "data/deep"]),
        ("ls docs src", [], [".", "docs"]),
        ("cp docs/guide.md copied", ["docs/guide.md"], [".", "docs"]),
        ("ln docs/guide.md linked", ["docs/guide.md"], [".", "docs"]),
        ("rm docs/guide.md", ["docs/guide.md"], [".", "docs"]),
        ("mv docs moved; cat moved/guide.md; mv moved docs", ["docs/guide.md"], [".", "docs"]),
        ("cat docs/guide.md; touch -a -t 200109090146.40 docs/*", ["docs/guide.md"], [".", "docs"]),
        ("test -s docs/guide.md", [], []),
    ],
)
def test_the_receipt_has_the_files_and_folders_outside_the_inputs(
    project, each_method, run, files, folders
):
    project.policy(tests=isolated(run))
    reads = reads_of(project)
    assert (reads.get("files", []), reads.get("folders", [])) == (files, folders)


def test_checks_that_follow_each_other_in_one_copy_have_only_their_own_reads(project, each_method):
    project.commit(files={"uv.lock": "a receipt has its hash"})
    project.policy(
        first=isolated("cat data/rates.csv; ls docs"),
        second=isolated("cat data/other.csv"),
        whole={"run": "cat docs/guide.md", "isolate": True},
        last=isolated("true"),
    )
    for _ in ("in a new copy", "in one that stands"):
        receipts = project.passes("--json", "--force").json["receipts"]
        found = [r.get("reads", {}).get("files") for r in receipts]
        assert found == [["data/rates.csv"], ["data/other.csv"], None, None]
        assert receipts[1]["reads"]["folders"] == [".", "data"] and "reads" not in receipts[2]


def test_observing_changes_neither_the_files_times_nor_what_git_says(project, each_method):
    look = 'ls -lR --full-time data; git diff-files --quiet && pwd > "$HOME/where"'
    project.policy(tests=isolated(f"cat data/rates.csv; {look}"))
    first = project.passes().stdout
    written = (last_checkout() / "data/rates.csv").stat().st_ctime
    wait_for(lambda: project.write(".git/clock", "").stat().st_ctime > written + 1)
    assert project.passes("--force").stdout == first
    project.commit(files={"docs/guide.md": "better\n"})
    assert project.passes("--force").stdout == first


@pytest.mark.slow
@pytest.mark.parametrize("observed", [True, False])
def test_a_disguised_edit_in_an_observed_copy_is_put_right(project, without_inotify, observed):
    without_inotify()
    run = 'grep -q ok data/rates.csv && pwd > "$HOME/where"'
    project.policy(tests=isolated(run), whole={"run": run, "isolate": True})
    project.passes("tests")
    file = last_checkout() / "data/rates.csv"
    before = file.stat()
    file.write_text("no\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.passes("--force", "tests" if observed else "whole")


def test_on_linux_observing_leaves_even_the_change_times_alone(project):
    project.policy(tests=isolated("cat data/rates.csv; stat -c %z data/rates.csv"))
    assert project.passes().stdout == project.passes("--force").stdout


@pytest.mark.slow
def test_a_change_to_an_input_still_voids_an_observed_run(project, each_method):
    project.policy(tests=isolated("cp -p src/a.txt x; echo b > src/a.txt; touch -r x src/a.txt"))
    assert project.receipt()["result"] == "void"


def test_a_read_that_a_kept_cache_hides_is_remembered_until_fresh(project):
    project.policy(tests=isolated(f"grep -q skip src/a.txt || {{ {CACHED}; }}", keep=["cache"]))
    project.passes()
    project.commit(files={"src/a.txt": "b\n"})
    assert reads_of(project)["files"] == ["data/rates.csv"]
    project.commit(files={"src/a.txt": "skip\n"})
    assert reads_of(project)["files"] == ["data/rates.csv"]
    assert "files" not in reads_of(project, "--fresh")


@pytest.mark.slow
@pytest.mark.parametrize("earlier", ["had no inputs", "had another name", "had wider inputs"])
def test_a_cache_that_was_filled_under_another_policy_hides_no_read(project, earlier):
    check = isolated(CACHED, keep=["cache"])
    before = {
        "had no inputs": {"tests": {key: check[key] for key in check if key != "inputs"}},
        "had another name": {"unit": check},
        "had wider inputs": {"tests": check | {"inputs": ["src", "data"]}},
    }
    project.policy(**before[earlier])
    project.passes()
    project.policy(tests=check)
    assert reads_of(project, "--force")["files"] == ["data/rates.csv"]


@pytest.mark.slow
def test_a_cache_that_a_killed_run_filled_hides_no_read(project, tmp_path):
    pause = f"test -e {tmp_path}/go || {{ touch {tmp_path}/started; sleep 60; }}"
    project.policy(tests=isolated(f"{CACHED}; touch -d tomorrow cache/*; {pause}", keep=["cache"]))
    process = project.start("run")
    wait_for((tmp_path / "started").exists)
    process.kill()
    process.communicate()
    (tmp_path / "go").touch()
    assert reads_of(project)["files"] == ["data/rates.csv"]
    assert project.receipt("--force")["kept_folders"] == ["cache"]


@pytest.mark.slow
def test_a_cache_that_a_trial_filled_hides_no_read_and_is_kept(project):
    project.policy(tests=isolated(CACHED, keep=["cache"]))
    project.trial("--- a/src/a.txt\n+++ b/src/a.txt\n@@ -1 +1 @@\n-a\n+b\n", "--check", "tests")
    receipt = project.receipt()
    assert receipt["kept_folders"] and receipt["reads"]["files"] == ["data/rates.csv"]


def test_reads_by_setup_and_by_needed_checks_are_the_checks_own(project):
    project.policy(
        build=isolated("cp data/rates.csv built", outputs=["built"], setup="cat docs/guide.md"),
        tests=isolated("cat built", needs=["build"], setup="cat data/other.csv"),
    )
    expected = ["data/other.csv", "data/rates.csv", "docs/guide.md"]
    assert reads_of(project, "tests")["files"] == expected
    again = project.passes("tests", "--force", "--json").json
    assert again["checks"][0]["skipped"] and again["receipts"][1]["reads"]["files"] == expected


@pytest.mark.slow
def test_links_attributes_and_submodules_count_as_read(project, each_method):
    project.push_ungated()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", project.remote, "lib")
    (project.path / "docs/link").symlink_to("../data/rates.csv")
    (project.path / "docs/unused").symlink_to("../data/other.csv")
    project.commit(files={"data/.gitattributes": "* text\n"})
    project.policy(tests=isolated("cat docs/link"))
    files = reads_of(project)["files"]
    assert files == ["data/.gitattributes", "data/rates.csv", "docs/link", "lib"]


@pytest.mark.slow_variants
@pytest.mark.parametrize("run", ["git ls-files", "cat .git/HEAD", "cksum .git/index"])
def test_a_check_that_opens_the_repository_counts_for_its_own_tree_only(project, each_method, run):
    project.policy(build=isolated(run), tests=isolated("true", needs=["build"]))
    project.passes()
    shown = project.evidence("show").stdout
    assert "own tree only: it opened the copy's .git" in shown and "it needs build, which" in shown
    project.commit(files={"docs/guide.md": "better\n"})
    assert project.states() == {"build": "stale", "tests": "stale"}


@pytest.mark.slow
def test_a_receipt_tells_an_earlier_runs_use_of_the_repository_from_its_own(project):
    project.policy(tests=isolated("grep -q b src/a.txt || git status"))
    project.passes()
    project.commit(files={"src/a.txt": "b\n"})
    assert reads_of(project)["whole_tree"].startswith("an earlier run opened")
    assert reads_of(project, "--fresh") == {"folders": ["."]}


@pytest.mark.slow
def test_a_folder_counts_if_an_untracked_file_in_it_was_used(project):
    project.policy(tests=isolated("cat docs/generated", setup="echo > docs/generated"))
    assert reads_of(project) == {"folders": [".", "docs"]}


@pytest.mark.slow
def test_many_reads_are_folded_and_too_many_count_for_their_own_tree_only(project):
    project.commit(files={f"many/{n % 12}/{n}.txt": str(n) for n in range(1300)})
    project.policy(
        all=isolated("cat many/*/*"),
        names=isolated("find many"),
        most=isolated("cat many/*/??*.txt"),
        after=isolated("true", needs=["all", "names"]),
    )
    every, names, most, after = (r["reads"] for r in project.passes("--json").json["receipts"])
    assert every["files"] == after["files"] == ["many/"] and names["subtrees"] == ["many"]
    assert most == {"whole_tree": "it read more than 1000 paths outside its inputs"}
    project.commit(files={"many/3/3.txt": "changed"})
    assert project.states() == {"all": "stale", "names": "pass", "most": "stale", "after": "stale"}
    project.commit(files={"many/3/new.txt": ""})
    assert "looked in many/3/, which gained new.txt" in project.evidence("show").stdout


@pytest.mark.slow
def test_a_hidden_identity_leaves_the_paths_as_they_are(project):
    project.git("config", "evidence.identity", "hidden")
    project.commit(files={"c++/a/b": ""})
    project.policy(tests=isolated("cat c++/a/b"))
    receipt = project.receipt()
    assert receipt["host"]["user"] is None and receipt["reads"]["files"] == ["c++/a/b"]


@pytest.mark.external
@pytest.mark.parametrize("kind", ["noatime", "btrfs"])
def test_reads_are_seen_also_where_access_times_miss_them(project, copies_on, kind):
    copies_on(kind)
    project.commit(files={"data/tool": "", "docs/linked.md": "", "unused/file": ""})
    reads = "cp data/rates.csv copied; ls data/deep; ln docs/linked.md linked"
    project.policy(git=isolated("git status"), tests=isolated(reads), idle=isolated("true"))
    git, tests, idle = (r["reads"] for r in project.passes("--json").json["receipts"])
    assert "whole_tree" in git and idle.keys() == {"digest"}
    assert tests["files"] == ["data/rates.csv", "docs/linked.md"]
    assert tests["folders"] == [".", "data", "data/deep", "docs"]


@pytest.mark.external
@pytest.mark.parametrize("kind", ["noatime", "nodiratime", "btrfs", "strictatime"])
def test_at_inotifys_limit_only_working_access_times_observe_reads(project, copies_on, kind):
    copies_on(kind)
    run = "cat data/rates.csv"
    project.policy(tests=isolated(run), trusting=isolated(f"{run} -", isolate=False))
    # The limit is that of a user namespace, which only this command is in.
    limit = 'echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"'
    launcher = [need_program("unshare"), "--map-root-user", "sh", "-c", limit, "sh"]
    project.must(*launcher, "git", "evidence", "run", "--commit", "HEAD")
    shown = project.evidence("show").stdout
    project.commit(files={"docs/guide.md": "better\n"})
    if kind == "strictatime":
        assert "inputs: data/rates.csv" in shown and project.verify() == 0
    else:
        assert "counts for its own tree only: its reads were not observed" in shown
        assert project.states() == {"tests": "stale", "trusting": "pass"}
