"""`run --commit`: a commit's checks in a clean copy."""

import os
import signal
import sys

import pytest
from harness import Repo, files_in, report, wait_for, writes

pytestmark = pytest.mark.usefixtures("scratch")
NEEDS_IGNORED = {".gitignore": "local.cfg\n", "local.cfg": "x"}


def test_it_tests_the_commit_while_the_user_edits_and_leaves_nothing(repo, scratch, each_git):
    editing = f'echo edited > "{repo.path}/app.txt"'
    commit = repo.policy(tests=f"grep -qx one app.txt && test ! -e draft && {editing}")
    repo.commit(files={"app.txt": "broken\n"})
    repo.write("draft", "x")
    before = repo.git("worktree", "list"), repo.git("ls-files", "-s")
    receipt = repo.receipt("--commit", "HEAD~")
    assert (receipt["result"], receipt["clean_copy"], receipt["dirty"]) == ("pass", True, False)
    assert (receipt["commit"], receipt["tree"]) == (commit, repo.git("rev-parse", "@~^{tree}"))
    assert repo.push(f"{commit}:refs/heads/main").admitted and not os.listdir(scratch)
    assert before == (repo.git("worktree", "list"), repo.git("ls-files", "-s"))


@pytest.mark.slow
def test_a_check_that_needs_an_ignored_file_fails_and_no_worktree_pass_undoes_that(repo):
    repo.commit(files=NEEDS_IGNORED)
    repo.policy(tests="test -e local.cfg || test -e $SWITCH")
    repo.passes()
    clean = repo.evidence("run", "--commit", "HEAD")
    assert clean.code == 1 and "disagree" in clean.stderr and "setup = " in clean.stderr
    assert "in a clean copy) stands" in repo.passes("--force").stderr
    push = repo.push()
    assert push.refused and repo.states() == {"tests": "fail"}
    assert "--commit" in repo.evidence("status").hint(1)
    repo.write(os.environ["SWITCH"], "")
    repo.follow(push, 1)
    assert repo.states() == {"tests": "flaky"}


def test_only_a_clean_pass_lets_it_skip(plain):
    plain.policy(tests=["true"])

    def skipped(*options):
        return plain.passes("--json", *options).json["checks"][0]["skipped"]

    assert [skipped(), skipped("--commit", "@"), skipped("--commit", "@")] == [False, False, True]
    assert skipped() and not skipped("--commit", "@", "--force")


class TestSetup:
    def test_prepares_each_copy_and_never_the_worktree(self, plain):
        first = {"setup": "echo preparing; touch made", "run": "test -e made && echo ran"}
        plain.policy(first=first, second="test ! -e made")
        receipt = plain.passes("--commit", "HEAD", "--json").json["receipts"][0]
        logs = [plain.evidence("cat", receipt["id"], name).stdout for name in ("setup", "stdout")]
        assert logs == ["preparing\n", "ran\n"] and receipt["spec"]["setup"] == first["setup"]
        assert plain.evidence("run", "--force", "first").code == 1

    @pytest.mark.slow_variants
    @pytest.mark.parametrize("setup", ["exit 3", ["no-such-program"], "sleep 60", "false | cat"])
    def test_that_fails_leaves_the_run_unfinished(self, plain, tmp_path, setup):
        plain.policy(tests={"setup": setup, "run": f"touch {tmp_path}/ran", "timeout": 2})
        run = plain.evidence("run", "--commit", "HEAD")
        assert run.code == 2 and "setup failed" in run.stderr and not (tmp_path / "ran").exists()
        assert plain.states() == {"tests": "unfinished"}

    @pytest.mark.slow
    def test_may_start_a_server_that_ends_with_the_check(self, plain, tmp_path):
        setup = f"sleep 100 & echo $! > {tmp_path}/pid"
        plain.policy(tests={"setup": setup, "run": f"sleep 1.5; kill -0 $(cat {tmp_path}/pid)"})
        plain.passes("--commit", "HEAD")
        state = plain.call("cat", f"/proc/{(tmp_path / 'pid').read_text().strip()}/stat")
        assert state.code or ") Z " in state.stdout

    @pytest.mark.slow
    def test_cannot_write_the_report_for_the_check(self, plain):
        plain.policy(tests={"setup": writes("r.xml", report("")), "run": "true", "junit": "r.xml"})
        assert "not written by this run" in plain.receipt("--commit", "HEAD")["reason"]

    def test_cannot_change_the_tree(self, plain):
        plain.policy(tests={"setup": "echo two > app.txt", "run": "grep two app.txt"})
        assert plain.receipt("--commit", "HEAD")["result"] == "void"


@pytest.mark.slow_variants
@pytest.mark.parametrize("change", ["echo owt > app.txt", "rm app.txt", "chmod +x app.txt"])
def test_a_change_voids_the_run_and_does_not_reach_the_next(plain, change):
    plain.policy(first=f"{change}; git add -A", second="grep -x one app.txt && test ! -x app.txt")
    checks = plain.evidence("run", "--commit", "HEAD", "--json").json["checks"]
    assert [check["result"] for check in checks] == ["void", "pass"]


@pytest.mark.slow
def test_a_check_has_a_repository_of_its_own(plain):
    plain.git("tag", "-am", "One", "v1")
    wreck = "git tag -d v1 && git branch -D main && git config a.b c && git gc -q --prune=now"
    plain.policy(first=f'test -z "$(git status -s)" && {wreck}', second="git describe | grep ^v1-1")
    before = plain.git("for-each-ref", "refs/heads", "refs/tags"), plain.git("config", "-l")
    plain.passes("--commit", "HEAD")
    assert before == (
        plain.git("for-each-ref", "refs/heads", "refs/tags"),
        plain.git("config", "-l"),
    )
    plain.git("fsck")


@pytest.mark.slow
def test_the_users_checkout_settings_and_hooks_do_not_reach_the_copy(each_git, plain, tmp_path):
    plain.commit(files={"far/away.txt": "x\n"})
    plain.policy(tests="grep -x x far/away.txt")
    plain.git("sparse-checkout", "set", "near")
    plain.git("config", "core.autocrlf", "true")
    plain.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {tmp_path}/hooked", executable=True)
    receipt = plain.receipt("--commit", "HEAD")
    assert (receipt["result"], receipt["not_checked_out"]) == ("pass", 0)
    assert not (tmp_path / "hooked").exists()


@pytest.mark.slow
def test_a_file_committed_against_its_attributes_does_not_void_it(plain):
    plain.commit(files={"dos.txt": b"a\r\n"})
    plain.write(".gitattributes", "*.txt text\n")
    plain.git("add", ".gitattributes")
    plain.git("commit", "-qm", "Attributes")
    plain.passes("--commit", "HEAD", "--", "touch", "dos.txt")


@pytest.mark.slow
@pytest.mark.parametrize(
    "clone", [["--depth=1"], ["--filter=blob:none", "-n"], ["--bare"]], ids=str
)
def test_in_any_kind_of_clone(each_git, plain, clone):
    plain.policy(tests="grep one app.txt && git log -1")
    plain.push_ungated()
    plain.server.git("config", "uploadpack.allowFilter", "true")
    plain.clone(*clone).passes("--commit", "HEAD")


def test_with_sha256_and_reftable(tmp_path, new_git):
    repo = Repo.create(tmp_path / "new", "--object-format=sha256", "--ref-format=reftable")
    repo.policy(tests="git log -1 main")
    repo.passes("--commit", "HEAD")


@pytest.mark.slow
class TestSubmodules:
    READS = ("--", "sh", "-c", "grep -x lib lib/lib.txt && grep deep lib/deep/deep.txt")

    def test_are_as_the_commit_recorded_them(self, with_submodules):
        with_submodules.git("config", "submodule.recurse", "true")
        with_submodules.at("lib").commit(files={"lib.txt": "moved on\n"})
        with_submodules.commit()
        before = files_in(with_submodules.path / "lib") | files_in(
            with_submodules.path / ".git/modules"
        )
        with_submodules.passes("--commit", "HEAD~", *self.READS)
        assert with_submodules.evidence("run", "--commit", "HEAD", *self.READS).code == 1
        assert before == files_in(with_submodules.path / "lib") | files_in(
            with_submodules.path / ".git/modules"
        )

    def test_that_were_since_removed_need_no_network(self, with_submodules, tmp_path):
        with_submodules.git("rm", "-q", "lib")
        with_submodules.commit()
        with_submodules.must("rm", "-rf", tmp_path / "lib", tmp_path / "deep")
        with_submodules.passes("--commit", "HEAD~", *self.READS)

    def test_that_were_never_initialised_are_fetched_or_named(self, with_submodules, tmp_path):
        with_submodules.git("config", "-f", ".gitmodules", "submodule.lib.url", "../lib")
        with_submodules.commit()
        with_submodules.push_ungated()
        clone = with_submodules.clone()
        clone.passes("--commit", "HEAD", *self.READS)
        assert not os.listdir(clone.path / "lib")
        with_submodules.must("rm", "-rf", tmp_path / "lib")
        run = clone.evidence("run", "--commit", "HEAD", *self.READS)
        assert run.code == 2 and "the submodule lib" in run.stderr

    def test_void_the_run_if_they_change(self, with_submodules):
        receipt = with_submodules.receipt("--commit", "HEAD", "--", "rm", "lib/deep/deep.txt")
        assert (receipt["result"], receipt["changed_paths"]) == ("void", ["lib/deep/deep.txt"])


def test_large_files_have_their_content_or_nothing_runs(with_lfs):
    command = ("--commit", "HEAD", "--", "sh", "-c", "grep real big.bin && git diff --exit-code")
    with_lfs.git("config", "lfs.fetchexclude", "*")
    with_lfs.passes(*command, env={"GIT_LFS_SKIP_SMUDGE": "1"})
    with_lfs.must("rm", "-rf", ".git/lfs/objects")
    run = with_lfs.evidence("run", "--fresh", *command)
    assert run.code == 2 and "big.bin" in run.stderr


@pytest.mark.slow
@pytest.mark.parametrize("how", ["path file", "import hook", "none"])
def test_an_editable_install_that_points_back_is_warned_of(plain, how):
    plain.commit(files={".gitignore": ".venv\n", "src/mine.py": ""})
    plain.must(sys.executable, "-m", "venv", "--without-pip", ".venv")
    (packages,) = plain.path.glob(".venv/lib/*/site-packages")
    if how == "path file":
        plain.write(packages / "mine.pth", f"{plain.path}/src\n")
    if how == "import hook":
        origin = f'{{"url": "{plain.path.as_uri()}", "dir_info": {{"editable": true}}}}'
        plain.write(packages / "mine-1.dist-info/direct_url.json", origin)
    path = {"PATH": f"{plain.path}/.venv/bin:{os.environ['PATH']}"}
    run = plain.passes("--commit", "HEAD", "--", "python", "-c", "pass", env=path)
    assert ("points back to the worktree" in run.stderr) == (how != "none")
    assert ("editable install" in plain.evidence("show").stdout) == (how != "none")


@pytest.mark.slow
def test_a_pass_that_may_have_used_the_worktree_neither_undoes_nor_skips(plain):
    plain.commit(files={".gitignore": ".venv\n__pycache__\n", "src/mine.py": ""})
    plain.must(sys.executable, "-m", "venv", "--without-pip", ".venv")
    plain.policy(tests=f"X=1 '{plain.path}/.venv/bin/python' -c 'import mine' 2>/dev/null")
    assert plain.evidence("run", "--commit", "HEAD").code == 1
    plain.write(
        next(plain.path.glob(".venv/lib/*/site-packages")) / "mine.pth", f"{plain.path}/src"
    )
    for _ in range(2):
        run = plain.passes("--commit", "HEAD")
        assert "points back" in run.stderr and plain.states() == {"tests": "fail"}


@pytest.mark.slow
def test_the_projects_own_programs_are_the_copys(plain):
    script = plain.write("bin/check", "#!/bin/sh\nexit 3", executable=True)
    plain.commit()
    script.write_text("#!/bin/sh\n")
    path = {"PATH": f"{script.parent}:{os.environ['PATH']}"}
    assert plain.evidence("run", "--commit", "HEAD", "--", "check", env=path).code == 3
    assert plain.receipt("--commit", "HEAD", "--", script)["result"] == "unfinished"


@pytest.mark.slow
class TestNothingIsLeftOfATemporaryCopy:
    @pytest.fixture
    def running(self, plain, tmp_path, monkeypatch):
        monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
        litter = "mkdir -p a/b; touch a/b/c; chmod -w a a/b"
        plain.policy(tests=f"{litter}; touch {tmp_path}/started; sleep 60")
        with plain.start("run", "--commit", "HEAD", start_new_session=True) as process:
            wait_for((tmp_path / "started").exists)
            yield process

    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
    def test_after_a_signal(self, plain, running, scratch, number):
        os.killpg(running.pid, number)
        assert running.wait() in (128 + number, -signal.SIGKILL)
        wait_for(lambda: not os.listdir(scratch))
        assert plain.states() == {"tests": "unfinished"}

    def test_after_the_machine_went_down_but_a_live_copy_stays(self, plain, running, scratch):
        (live,) = scratch.iterdir()
        plain.must("cp", "-r", live, scratch / "git-evidence-dead")
        plain.passes("--commit", "HEAD", "--", "true")
        assert list(scratch.iterdir()) == [live]
        running.terminate()


def test_a_copy_is_never_made_inside_the_worktree(plain):
    (plain.path / "tmp").mkdir()
    inside = dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME"), f"{plain.path}/tmp")
    run = plain.evidence("run", "--commit", "@", "--", "true", env=inside)
    assert run.code == 2 and "TMPDIR" in run.stderr and not os.listdir(plain.path / "tmp")


class TestTheHint:
    @pytest.mark.parametrize("story", ["echo x > app.txt", "touch new", "git switch -qd HEAD~"])
    def test_is_a_clean_copy_wherever_the_commit_is_not_on_disk(self, signed, story):
        signed.git("config", "evidence.sign", "false")
        signed.commit(files={"app.txt": "two\n"})
        signed.must("sh", "-c", story)
        before, push = files_in(signed.path, skip=".git"), signed.push("main")
        assert "git evidence run --commit" in push.hint()
        signed.follow(push)
        assert signed.push("main").admitted and files_in(signed.path, skip=".git") == before

    @pytest.mark.slow
    def test_has_a_way_for_a_check_that_needs_ignored_files(self, repo):
        repo.commit(files=NEEDS_IGNORED)
        repo.policy(tests="test -e local.cfg")
        repo.write("todo", "")
        repo.follow(repo.push(), 1)
        assert repo.verify() == 0
        assert "setup = " in repo.evidence("run", "--commit", "HEAD").stderr
        assert all(word in repo.push().stderr for word in ("setup = ", "waive"))

    def test_is_the_worktree_if_it_only_has_a_report_more(self, repo):
        repo.policy(tests={"run": ["true"], "junit": "junit.xml"})
        repo.write("junit.xml", "")
        assert repo.push().hint(1) == "git evidence run tests"
