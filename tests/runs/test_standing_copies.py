"""Standing copies: what stays from one run to the next, and what never does."""

import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest
from harness import Repo, need_package, need_program, report, wait_for, writes
from harness.faults import small_disk

pytestmark = pytest.mark.usefixtures("scratch")
#: It counts the runs that the folder `deps` has seen, and notes where it ran.
COUNTS = {
    "setup": "mkdir -p deps && echo >> deps/runs",
    "run": 'grep -c "" deps/runs; pwd > "$HOME/where"',
    "keep": ["deps"],
    "isolate": True,
}
#: While the switch exists, it waits.
WAITS = 'if test -e "$SWITCH"; then touch "$HOME/waiting"; sleep 60; fi'
LOOKS = "find . -path ./.git -prune -o -path ./deps -prune -o -print | sort; cat app.txt src/*/*"


def home():
    return Path(os.environ["HOME"])


def copies():
    return sorted(home().glob("**/git-evidence/copies/*"))


def last_copy():
    return Path((home() / "where").read_text().removesuffix("\n"))


def count(repo, *options, **more):
    return int(repo.passes("--force", *options, **more).stdout)


def start_waiting(repo, switch, *options):
    switch.touch()
    process = repo.start("run", "--force", *options, start_new_session=True)
    wait_for((home() / "waiting").exists)
    switch.unlink()
    return process


def test_kept_folders_and_unchanged_files_stay_and_all_else_goes(plain, scratch):
    litter = "test ! -e litter -a ! -e src/litter && touch litter src/litter"
    plain.policy(tests=COUNTS | {"run": f"{litter} && {COUNTS['run']}"})
    plain.commit(files={"src/same": "", "src/gone": ""})
    assert "kept_folders" not in plain.receipt()
    copy = last_copy()
    before = {name: (copy / name).stat().st_mtime_ns for name in ("app.txt", "src/same")}
    os.utime(plain.write("app.txt", "two\n"), (0, 0))
    (plain.path / "src/gone").unlink()
    assert plain.receipt()["kept_folders"] == ["deps"] and last_copy() == copy
    assert (copy / "deps/runs").read_text() == "\n\n" and not (copy / "src/gone").exists()
    assert (copy / "src/same").stat().st_mtime_ns == before["src/same"]
    assert (copy / "app.txt").stat().st_mtime_ns > before["app.txt"]
    assert copy.name == plain.path.name and copy.is_relative_to(copies()[0])
    assert not os.listdir(scratch) and not (plain.path / "deps").exists()


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "path", ["web/package.json", "uv.lock", "requirements/test.txt", "install.sh", ".nvmrc"]
)
def test_a_changed_manifest_drops_the_kept_folders(plain, path):
    plain.write("install.sh", "")
    plain.policy(tests=COUNTS | {"setup": f"sh ./install.sh; {COUNTS['setup']}"})
    assert count(plain) == 1
    plain.write(path, "# changed")
    assert [count(plain), count(plain)] == [1, 2]


@pytest.mark.external
def test_so_does_a_change_in_a_local_package_that_uv_installed_as_a_copy(plain, monkeypatch):
    need_package("uv")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    manifest = '[project]\nname = "{}"\nversion = "1"\nrequires-python = ">=3.11"\n'
    backend = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
    depends = 'dependencies = ["lib"]\n[tool.uv.sources]\nlib = { path = "lib" }\n'
    plain.write("pyproject.toml", manifest.format("app") + depends)
    plain.write("lib/pyproject.toml", manifest.format("lib") + backend)
    plain.write("lib/src/lib/__init__.py", "")
    plain.must("uv", "lock")
    run = ".venv/bin/python -c 'import lib'"
    plain.policy(
        tests={"setup": "uv sync --locked", "run": run, "keep": [".venv"], "isolate": True}
    )
    plain.passes()
    plain.write("app.txt", "two\n")
    assert plain.receipt()["kept_folders"] == [".venv"]
    plain.write("lib/src/lib/__init__.py", "raise SystemExit('the new code')")
    broken = plain.evidence("run")
    assert broken.code == 1 and "the new code" in broken.stderr


@pytest.mark.slow
def test_so_do_a_changed_setup_and_a_new_version_of_a_tool(plain, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    plain.write(tmp_path / "bin/npm", "#!/bin/sh\necho 10", executable=True)
    plain.write(tmp_path / "bin/node", "#!/bin/sh\necho v20", executable=True)
    plain.policy(tests=COUNTS)
    assert count(plain) == 1
    plain.policy(tests=COUNTS | {"setup": f"npm ci; {COUNTS['setup']}"})
    assert [count(plain), count(plain)] == [1, 2]
    plain.write(tmp_path / "bin/node", "#!/bin/sh\necho v22.1", executable=True)
    assert count(plain) == 1


@pytest.mark.slow
def test_so_does_a_run_that_rewrote_a_lock_file(plain, switch):
    plain.write("uv.lock", "")
    adds = 'test ! -e "$SWITCH" || echo more > uv.lock'
    plain.policy(tests=COUNTS | {"setup": f"{adds}; {COUNTS['setup']}"})
    switch.touch()
    assert plain.receipt()["result"] == "void"
    switch.unlink()
    assert count(plain) == 1


def test_a_check_neither_sees_nor_loses_the_folders_that_another_keeps(plain):
    plain.policy(tests=COUNTS, other={"run": "mkdir deps", "isolate": True})
    plain.passes()
    assert count(plain, "tests") == 2


@pytest.mark.slow
def test_patterns_start_in_the_checks_folder_or_at_the_root(plain):
    made = "node_modules a/node_modules .next/cache ../top old/node_modules .next/page ../other"
    plain.commit(files={"web/a/file": "", "web/old/file": ""})
    keep = ["**/node_modules", ".next/cache/", ":/top"]
    run = f"ls -d {made} 2>/dev/null; mkdir -p {made}"
    plain.policy(tests={"dir": "web", "run": run, "keep": keep, "isolate": True})
    plain.passes()
    plain.git("rm", "-rq", "web/old")
    assert set(plain.passes().stdout.split()) == set(made.split()[:4])


@pytest.mark.slow
def test_a_folder_that_was_tracked_is_not_kept(plain):
    plain.commit(files={"deps/runs": "\n\n\n"})
    plain.policy(tests=COUNTS | {"setup": "mkdir -p deps; touch deps/more", "run": "ls deps"})
    plain.passes()
    plain.git("rm", "-rq", "deps")
    assert plain.passes().stdout == "more\n"


@pytest.mark.slow
def test_a_report_in_a_kept_folder_is_written_anew_by_an_incremental_tool(plain):
    run = f"mkdir -p build; test -e build/r.xml || {shlex.join(writes('build/r.xml', report('')))}"
    plain.policy(tests={"run": run, "junit": "build/*.xml", "keep": ["build"], "isolate": True})
    plain.passes()
    assert plain.receipt("--force")["result"] == "pass"


@pytest.mark.slow
def test_each_check_gets_the_files_of_its_needs_as_they_were_made(plain):
    uses = {"needs": ["build"], "isolate": True}
    plain.policy(
        build=COUNTS | {"run": "mkdir dist; echo built > dist/app; ln -s app dist/link"},
        first=uses | {"run": "echo spoilt > dist/app; touch dist/extra"},
        second=uses | {"run": "ls dist; cat dist/link; grep -c '' deps/runs"},
    )
    assert plain.passes().stdout.split() == ["app", "link", "built", "1"]


@pytest.mark.slow
def test_commits_ranges_and_trials_use_it_and_a_replay_does_not(plain):
    plain.policy(tests=COUNTS | {"isolate": False})
    plain.commit(files={"app.txt": "two\n"})
    assert plain.passes("--range", "HEAD~2..").stdout.split() == ["1", "2"]
    receipt = plain.receipt("--commit", "HEAD", "--force")
    replay = plain.evidence("replay", receipt["id"])
    assert replay.stdout.startswith("1\n") and not last_copy().exists()
    plain.must("git", "evidence", "freeze", "--check", "tests")
    plain.trial("--- a/app.txt\n+++ b/app.txt\n@@ -1 +1 @@\n-two\n+three\n")
    assert (last_copy() / "deps/runs").read_text().count("\n") >= 4


def test_after_a_failure_with_kept_folders_the_hint_starts_from_nothing(repo):
    repo.policy(tests=COUNTS | {"run": "mkdir deps/poison"})
    repo.passes()
    run = repo.evidence("run", "--force")
    assert run.code == 1 and "--fresh" in run.hint(-1) and "--fresh" in repo.push().stderr
    assert "with kept folders" in repo.evidence("show").stdout
    repo.follow(run, -1)
    assert repo.push().admitted


@pytest.mark.slow
def test_fresh_gives_no_check_an_earlier_folder_and_always_uses_a_copy(plain):
    plain.policy(a=COUNTS, b=COUNTS | {"isolate": False})
    plain.passes("a")
    receipts = plain.passes("--fresh", "--json").json["receipts"]
    assert [(r["clean_copy"], r.get("kept_folders")) for r in receipts] == [(True, None)] * 2
    assert count(plain, "a") == 2


def test_setup_finds_the_worktree_and_the_output_leads_there(plain):
    plain.commit(files={".gitignore": ".env\n", ".env": "x"})
    split = 'printf %s "${PWD%/*}"; sleep 0.1; printf "/%s/app.txt:1 /" "${PWD##*/}"'
    setup = 'cp "$GIT_EVIDENCE_WORKTREE/.env" .'
    plain.policy(tests={"setup": setup, "run": f"test -e .env && {split}", "isolate": True})
    assert plain.passes().stdout == f"{plain.path}/app.txt:1 /"


@pytest.mark.slow
def test_an_active_environment_gives_way_to_the_one_that_the_copy_keeps(plain):
    plain.commit(files={".gitignore": ".venv\n"})
    plain.write(".venv/bin/tool", "#!/bin/sh\nexit 1", executable=True)
    setup = 'test -z "$VIRTUAL_ENV" && mkdir -p .venv/bin && install /dev/null .venv/bin/tool'
    plain.policy(tests={"setup": setup, "run": "tool", "keep": [".venv"], "isolate": True})
    venv = plain.path / ".venv"
    plain.passes(env={"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}"})


@pytest.mark.slow
def test_new_attributes_outside_the_tree_apply_to_every_file(plain):
    plain.policy(tests={"run": "wc -c < app.txt", "isolate": True})
    assert count(plain) == 4
    plain.write(".git/info/attributes", "app.txt eol=crlf")
    assert count(plain) == 5


@pytest.mark.slow
def test_a_folder_is_kept_inside_a_submodule(with_submodules):
    with_submodules.policy(tests=COUNTS | {"dir": "lib", "run": f"mkdir x && {COUNTS['run']}"})
    assert [count(with_submodules), count(with_submodules)] == [1, 2]


@pytest.mark.slow
class TestNoWrongResult:
    def test_after_a_kill_only_the_kept_folders_are_trusted(self, plain, switch):
        daemon = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(60)"
        spoils = f'echo bad > app.txt; touch litter; python -c "{daemon}" > "$HOME/pid" &'
        spoils += ' until test -s "$HOME/pid"; do sleep 0.05; done'
        run = f'if test -e "$SWITCH"; then {spoils}; fi; {WAITS}; grep -qx one app.txt'
        plain.policy(tests=COUNTS | {"run": f"{run} && test ! -e litter && {COUNTS['run']}"})
        with start_waiting(plain, switch) as process:
            os.killpg(process.pid, signal.SIGKILL)
        survivor = psutil.Process(int((home() / "pid").read_text()))
        assert count(plain) == 2
        wait_for(lambda: not survivor.is_running() or survivor.status() == psutil.STATUS_ZOMBIE)

    def test_two_runs_at_once_and_two_worktrees_each_have_a_copy(self, plain, switch, tmp_path):
        plain.policy(slow=COUNTS | {"run": WAITS, "required": False}, tests=COUNTS)
        plain.git("worktree", "add", "-q", "--detach", tmp_path / "other")
        other = Repo(tmp_path / "other")
        other.write("app.txt", "other\n")
        with start_waiting(plain, switch, "slow") as process:
            assert [count(plain), count(other), len(copies())] == [1, 1, 3]
            assert (last_copy() / "app.txt").read_text() == "other\n"
            assert "a run is using the copy" in plain.evidence("prune").stderr
            assert len(copies()) == 1
            process.terminate()
        assert count(plain) == 2

    def test_a_copy_that_is_deleted_during_its_run_gives_no_pass(self, plain, switch):
        removes = 'test ! -e "$SWITCH" || rm -rf "$HOME/.cache" "$HOME/Library"'
        plain.policy(tests=COUNTS | {"run": f"{COUNTS['run']}; {removes}"})
        switch.touch()
        assert plain.evidence("run").code != 0 and plain.verify() == 1
        switch.unlink()
        assert count(plain) == 1

    DAMAGES = (
        "cp -p app.txt ../old; echo bad > app.txt; touch -r ../old app.txt",
        "echo x > src/a/new; mkdir src/b/empty; mkfifo src/pipe",
        "rm -r src/a",
        "mv src/a x; mv src/b src/a; mv x src/b",
        'mkdir -p "$HOME/far/a/deps"; rm -r src; ln -s "$HOME/far" src',
        'rm -r deps; ln -s "$HOME/far" deps',
        "rm -rf .git; echo x > .git; chmod 0 src/a",
        "echo x > app.txt; GIT_INDEX_FILE=$PWD/../../state/checkout/index git add -A",
        "for file in ../../state/checkout/in* ../../state/*.json ../../owner; do : > $file; done",
        'cd ../..; rm -rf state copy; touch state; ln -s "$HOME/far" copy',
        'root=$PWD; cd ..; rm -rf "$root"; ln -s "$HOME/far" "$root"',
        'cd ../..; all=$PWD; cd ..; rm -rf "$all"; touch "$all"',
    )

    def test_whatever_is_damaged_by_hand_is_mended(self, plain):
        plain.commit(files={"src/a/file": "a\n", "src/b/file": "b\n"})
        plain.policy(tests=COUNTS | {"run": f'{LOOKS}; pwd > "$HOME/where"'})
        expected = plain.passes().stdout
        for damage in self.DAMAGES:
            Repo(last_copy()).must("sh", "-c", damage)
            assert plain.passes("--force").stdout == expected, damage
        assert [str(p.relative_to(home())) for p in home().glob("far/**/*")] == [
            "far/a",
            "far/a/deps",
        ]

    def test_also_in_folders_that_have_not_changed_for_a_while(self, plain):
        plain.commit(files={"src/a/file": "a\n", "src/b/file": "b\n"})
        run = (
            f'{LOOKS}; pwd > "$HOME/where"; test -e "$HOME/slept" || sleep 1.1; touch "$HOME/slept"'
        )
        plain.policy(tests=COUNTS | {"run": run})
        expected = plain.passes().stdout
        plain.passes("--force")
        Repo(last_copy()).must("sh", "-c", "echo x > src/a/file; touch src/b/new")
        assert plain.passes("--force").stdout == expected

    def test_when_git_has_dropped_the_tree_of_the_last_run(self, plain):
        plain.policy(tests=COUNTS)
        plain.write("draft", "x")
        plain.passes()
        (plain.path / "draft").unlink()
        plain.git("update-ref", "-d", "refs/evidence/snapshots")
        plain.git("gc", "-q", "--prune=now")
        assert count(plain) == 1 and not (last_copy() / "draft").exists()

    @pytest.mark.external
    def test_a_full_cache_folder_gives_way_to_a_temporary_copy(self, plain, tmp_path, monkeypatch):
        (cache := tmp_path / "cache").mkdir()
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        plain.policy(tests=COUNTS | {"run": f"cmp large large2 && {COUNTS['run']}"})
        with small_disk(cache) as fill:
            for pages in (0, 2, 5, 20):
                plain.commit(files=dict.fromkeys(("large", "large2"), os.urandom(100_000)))
                filler = fill(pages)
                assert count(plain) == 1 and not last_copy().is_relative_to(cache)
                filler.unlink()
            assert [count(plain), count(plain)] == [1, 2]


@pytest.mark.slow_variants
@pytest.mark.parametrize("cache", ["app.txt/cache", "inside"])
def test_a_temporary_copy_serves_where_the_cache_folder_will_not_do(plain, scratch, cache):
    plain.policy(tests=COUNTS)
    (scratch.parent / "app.txt").touch()
    folder = plain.path / cache if cache == "inside" else scratch.parent / cache
    assert count(plain, env={"XDG_CACHE_HOME": str(folder)}) == 1
    assert last_copy().is_relative_to(scratch) and not os.listdir(scratch) and not folder.exists()


@pytest.mark.external
def test_so_it_does_in_a_sandbox_that_cannot_write_an_existing_copy(plain, scratch):
    drop = [] if os.getuid() else [need_program("setpriv"), "--bounding-set=-dac_override,-fowner"]
    plain.policy(tests=COUNTS)
    plain.passes()
    plain.must("chmod", "-R", "a-w", copies()[0].parent)
    assert plain.must(*drop, "git", "evidence", "run", "--force").stdout == "1\n"
    assert last_copy().is_relative_to(scratch)


@pytest.mark.slow
class TestTheSpace:
    def test_doctor_shows_it_and_prune_and_uninstall_free_it(self, repo):
        repo.policy(tests=COUNTS | {"run": "mkdir -p deps/locked/in; chmod -w deps/locked"})
        repo.passes()
        assert "1 standing copy of " in repo.must("git", "evidence", "doctor").stdout
        planned = repo.evidence("prune", "--dry-run", "--json").json
        assert planned["copies"] == [str(copies()[0])] and planned["copy_bytes"] > 0
        assert "removed 1 standing copy" in repo.evidence("prune").stdout and not copies()
        repo.passes("--force")
        assert "removed 1 standing copy" in repo.evidence("uninstall").stdout and not copies()

    def test_copies_of_moved_and_deleted_repositories_go_and_others_stay(self, plain, tmp_path):
        plain.policy(tests=COUNTS)
        plain.push_ungated()
        moved, deleted, stays = (plain.clone(name=name) for name in ("moved", "deleted", "stays"))
        assert [count(repo) for repo in (moved, deleted, stays)] == [1, 1, 1]
        shutil.rmtree(deleted.path)
        moved = Repo(moved.path.rename(tmp_path / "elsewhere"))
        assert count(moved) == 1
        assert "have left 2 standing copies" in moved.evidence("doctor").stdout
        assert "removed 2 standing" in moved.evidence("prune", "--older-than", "never").stdout
        assert [count(moved), count(stays)] == [2, 2]
