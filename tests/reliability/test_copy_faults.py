"""No fault of a standing copy gives a wrong result, and the next command works."""

import os
import random
import shutil
import signal
from contextlib import suppress
from itertools import product
from pathlib import Path

import psutil
import pytest
from harness import Repo
from harness.copies import COUNTING, as_plain_user, last_checkout, runs_seen, standing_copies
from harness.faults import TOOL, Faults, small_disk

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]

ALL = bool(os.environ.get("EVIDENCE_TESTS_ALL_FAULTS"))
#: Its installer never removes a package. It prints the packages, the files and their content.
INSTALLING = {
    "setup": "mkdir -p deps src/deps && touch deps/$(cat uv.lock) src/deps/$(cat uv.lock)",
    "run": 'LC_ALL=C ls -R; cat app.txt src/file; touch litter; pwd > "$HOME/where"',
    "keep": ["**/deps"],
    "isolate": True,
}


def results(repo):
    """The results of all receipts on the tree of HEAD, in order of name."""
    return sorted(receipt["result"] for receipt in repo.show()["receipts"])


def kill(command):
    command.process.kill()
    assert command.finish() == -signal.SIGKILL


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


class TestAKill:
    @pytest.mark.parametrize("phase", ["setup", "run"])
    def test_leaves_an_unfinished_run_and_only_the_kept_folders(
        self, plain, held, background, phase
    ):
        spoils = "touch $PWD/litter; echo bad > $(ls *.md)"
        waits = f"test ! -e '{held.path('tests')}' || {{ {spoils}; }}; {held.command('tests')}"
        check = COUNTING | {"run": "test ! -e litter && grep -q good notes.md"}
        plain.write("notes.md", "good\n")
        plain.policy(tests=check | {phase: f"{COUNTING['setup']}; {waits}; {check[phase]}"})
        held.hold("tests")
        run = background(plain, "run")
        held.wait_for("tests one")
        kill(run)
        assert plain.states() == {"tests": "unfinished"}
        held.release("tests")
        assert plain.receipt()["kept_folders"] == ["deps"] and plain.verify() == 0

    def test_after_a_lock_file_was_rewritten_drops_what_that_installed(
        self, plain, held, background
    ):
        adds = f"test ! -e '{held.path('tests')}' || echo unlisted > uv.lock"
        setup = f"{adds}; {INSTALLING['setup']}; {held.command('tests')}"
        plain.commit(files={"uv.lock": "listed\n"})
        plain.policy(tests=INSTALLING | {"setup": setup, "run": "test -e deps/unlisted"})
        held.hold("tests")
        run = background(plain, "run")
        held.wait_for("tests one")
        kill(run)
        held.release("tests")
        assert plain.receipt()["result"] == "fail"

    def test_while_git_fills_the_copy_leaves_no_git_to_write_in_the_next(
        self, plain, held, background
    ):
        plain.commit(files={".gitattributes": "late filter=held\n", "late": ""})
        plain.policy(tests=COUNTING)
        smudge = f'echo $PPID > "$HOME/git"; {held.command("smudge", then="cat")}'
        plain.git("config", "filter.held.smudge", smudge)
        held.hold("smudge")
        run = background(plain, "run")
        held.wait_for("smudge one")
        git = psutil.Process(int((Path.home() / "git").read_text()))
        kill(run)
        try:
            plain.git("config", "--unset", "filter.held.smudge")
            assert runs_seen(plain) == 1 and has_ended(git)
        finally:
            held.release("smudge")

    @pytest.mark.external
    @pytest.mark.parametrize("change", ["uv.lock", "app.txt"] if ALL else ["uv.lock"])
    def test_at_any_change_to_the_copy_leaves_the_next_run_as_in_a_new_copy(
        self, plain, tmp_path, change
    ):
        plain.commit(files={"uv.lock": "old\n", "src/file": "file\n"})
        first = plain.policy(tests=INSTALLING)
        second = plain.commit(files={change: "new\n"})

        def output_of(commit, *options):
            return plain.passes("--force", "--commit", commit, *options).stdout

        expected = {commit: output_of(commit, "--fresh") for commit in (second, first)}
        command = ["run", "--force", "--commit", second]
        faults = Faults(tmp_path / "faults", plain, command, all_threads=True)
        output_of(first)
        points = [
            point
            for point in faults.points(standing_copies()[0], only_below=True)
            if point.process.startswith((TOOL, "read-tree")) and point.whole_group
        ]
        output_of(first)
        kills = 0
        for point in random.Random(6).sample(points, len(points)):
            kills += bool(faults.kill(point))
            for lock in plain.path.glob(".git/refs/**/*.lock"):
                lock.unlink()
            for commit in (second, first)[kills % 2 :]:
                assert output_of(commit) == expected[commit], point
            if kills == 3 and not ALL:
                break
        print(f"\n{change}: {len(points)} points, {kills} kills")
        assert kills >= 3 and len(standing_copies()) == 1


@pytest.mark.external
class TestAFullDisk:
    #: It needs 300 KiB. As many tools do, it takes a half-written file for a finished one.
    WRITES = "mkdir -p deps && { test -e deps/big || head -c 300000 /dev/zero > deps/big; }"
    READS = 'test "$(wc -c < deps/big)" -eq 300000 && pwd > "$HOME/where"'

    @pytest.fixture
    def fill(self, tmp_path, monkeypatch):
        (cache := tmp_path / "cache").mkdir()
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        with small_disk(cache) as fill:
            yield fill

    @pytest.mark.parametrize(
        "commands",
        [
            {"setup": WRITES, "run": READS},
            {"setup": f"{WRITES}; true", "run": READS},
            {"run": f"{WRITES} && {READS}"},
            {"run": f"{WRITES} || rm deps/big; {READS}"},
        ],
        ids=["setup", "setup that goes on", "run", "run that cleans up"],
    )
    def test_in_a_command_is_no_failure_and_spoils_no_kept_folder(
        self, plain, scratch, fill, commands
    ):
        plain.policy({"flaky": "refuse"}, tests=COUNTING | commands)
        filler = fill(50)
        run = plain.passes()
        assert "a temporary copy is used" in run.stderr and last_checkout().is_relative_to(scratch)
        filler.unlink()
        plain.passes("--force")
        assert last_checkout().is_relative_to(filler.parent)
        assert results(plain) == ["pass", "pass", "unfinished"] and plain.verify() == 0

    def test_at_any_level_gives_a_pass_with_the_files_of_a_need(self, plain, fill):
        """The disk fills up before the copy is made, in the fill, the build or between checks."""
        uses = {"needs": ["build"], "run": "cmp large built && cp built more", "isolate": True}
        plain.commit(files={"large": os.urandom(100_000)})
        plain.policy(build=COUNTING | {"run": "cp large built"}, first=uses, second=uses)
        for pages in range(130) if ALL else (0, 20, 85):
            filler = fill(pages)
            run = plain.evidence("run", "--force")
            assert run.code == 0, (pages, run)
            shutil.rmtree(filler.parent / "git-evidence", ignore_errors=True)
            filler.unlink()
        assert "fail" not in results(plain)

    def test_hides_no_real_failure(self, plain, fill):
        plain.policy(tests=COUNTING | {"run": f"{self.WRITES}; false"})
        fill(50)
        assert plain.evidence("run").code == 1 and plain.states() == {"tests": "fail"}

    @pytest.mark.parametrize("phase", ["setup", "run"])
    def test_that_also_holds_the_temporary_copy_asks_for_space(self, plain, fill, phase):
        plain.policy(tests=COUNTING | {phase: self.WRITES})
        filler = fill(50)
        on_that_disk = {"TMPDIR": str(filler.parent)}
        run = plain.evidence("run", env=on_that_disk)
        assert run.code == 2 and "hint: free some space" in run.stderr
        filler.unlink()
        plain.passes(env=on_that_disk)
        assert "fail" not in results(plain)


def test_a_failure_that_only_speaks_of_a_full_disk_is_a_failure(plain):
    if shutil.disk_usage(plain.path).free < 2 << 30:
        pytest.skip("needs a disk with room")
    plain.policy(tests=COUNTING | {"run": "echo No space left on device; false"})
    assert plain.evidence("run").code == 1 and results(plain) == ["fail"]


def test_two_worktrees_at_once_each_test_their_own_tree(plain, held, background, tmp_path):
    plain.policy(tests=COUNTING | {"run": held.command("tests")})
    plain.git("worktree", "add", "-qb", "other", tmp_path / "other")
    other = Repo(tmp_path / "other")
    other.commit(files={"app.txt": "broken\n"})
    held.hold("tests")
    runs = [background(repo, "run") for repo in (plain, other)]
    held.wait_for("tests one")
    held.wait_for("tests broken")
    held.release("tests")
    assert [run.finish() for run in runs] == [0, 1]
    assert [plain.states(), other.states()] == [{"tests": "pass"}, {"tests": "fail"}]
    assert len(standing_copies()) == 2


class TestTheRepository:
    def test_moved_during_a_run_gets_no_failure_from_it(self, plain, held, background, tmp_path):
        plain.policy(tests=COUNTING | {"run": held.command("tests", then="git log")}, next=COUNTING)
        held.hold("tests")
        run = background(plain, "run")
        held.wait_for("tests one")
        moved = Repo(plain.path.rename(tmp_path / "moved"))
        held.release("tests")
        assert run.finish() == 2 and "was moved or deleted" in run.output, run.output
        assert not plain.path.exists()
        moved.passes("tests")
        assert results(moved) == ["pass", "unfinished"]

    def test_replaced_during_a_run_gets_no_result_from_it(self, plain, held, background):
        plain.policy(tests=COUNTING | {"run": held.command("tests", then="git log")})
        held.hold("tests")
        run = background(plain, "run")
        held.wait_for("tests one")
        shutil.rmtree(plain.path)
        another = Repo.create(plain.path)
        held.release("tests")
        assert run.finish() == 2 and "was moved or deleted" in run.output, run.output
        assert not another.lines()

    @pytest.mark.parametrize("hash_name", ["sha1", "sha256"][: None if ALL else 1])
    def test_made_at_the_path_of_a_deleted_one_gets_nothing_of_that(self, plain, hash_name):
        check = COUNTING | {"run": "test ! -e old && git log -1 >&2 && wc -l < deps/runs"}
        plain.write("old", "")
        plain.policy(tests=check)
        assert plain.evidence("run").code == 1
        shutil.rmtree(plain.path)
        shutil.rmtree(plain.remote)
        another = Repo.create(plain.path, f"--object-format={hash_name}")
        another.policy(tests=check)
        assert runs_seen(another) == 1 and len(standing_copies()) == 1


class TestDamageByHand:
    #: What takes the place of "$1".
    REPLACEMENTS = (
        ': > "$1"',
        'mkfifo "$1"',
        'mkdir -p "$1/.inside"',
        'ln -s "$HOME/far" "$1"',
        'ln -s "$HOME/far/file" "$1"',
        'ln -s "$HOME/far/nothing" "$1"',
        ":",
    )
    #: Each set is damaged at once. No part of a set hides the damage to another.
    PARTS = (
        "lock owner tmp state/kept.json state/versions state/checkout/in-use",
        "state/kept state/checkout/intact state/versions/*",
        "state/checkout/clock copy/*/app.txt copy/*/deps copy/*/.git",
        "state/checkout/index copy/*/src",
        "state/checkout/index.lock state/kept/deps",
        "state/checkout",
        "copy/*",
        "state copy",
        '"$PWD"',
    )

    def test_to_any_part_of_an_idle_copy_is_mended(self, plain):
        far = Repo(Path.home() / "far")
        before = far.write("file", "mine").stat().st_ctime_ns
        plain.commit(files={"uv.lock": "listed\n", "src/file": "file\n"})
        plain.policy(tests=INSTALLING)
        expected = plain.passes().stdout
        (copy,) = standing_copies()
        some = [
            *product(self.REPLACEMENTS[:4], self.PARTS[:2]),
            *zip(self.REPLACEMENTS, self.PARTS[2:], strict=True),
        ]
        for replacement, parts in product(self.REPLACEMENTS, self.PARTS) if ALL else some:
            damage = f'for path in {parts}; do set -- "$path"; rm -rf "$1"; {replacement}; done'
            Repo(copy).must("sh", "-c", damage)
            assert plain.passes("--force").stdout == expected, damage
            assert last_checkout().is_relative_to(copy), damage
        assert os.listdir(far.path) == ["file"], "it wrote through a link"
        assert (far.path / "file").stat().st_ctime_ns == before

    def test_that_keeps_the_size_and_time_is_mended_whatever_git_is_told(self, plain):
        for setting in ("trustctime=false", "checkStat=minimal", "ignoreStat=true"):
            plain.git("config", *f"core.{setting}".split("="))
        plain.policy(tests=COUNTING | {"run": f"grep -q one app.txt && {COUNTING['run']}"})
        plain.passes()
        (copy,) = standing_copies()
        for path in (last_checkout() / "app.txt", *copy.glob("state/checkout/in*")):
            status = path.stat()
            path.write_bytes(path.read_bytes().swapcase())
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            plain.passes("--force")
        assert results(plain) == ["pass"] * 4

    @pytest.mark.external
    def test_that_cannot_be_mended_gives_way_to_a_temporary_copy(self, plain):
        build = 'mkdir -p deps/bin && touch deps/bin/out && pwd > "$HOME/where"'
        plain.policy(tests=COUNTING | {"run": build, "outputs": "deps/bin/out"})
        plain.passes()
        (last_checkout() / "deps/bin").chmod(0o500)
        run = as_plain_user(plain, "run", "--force")
        assert run.code == 0 and "cannot be prepared (Permission denied)" in run.stderr, run
        assert not standing_copies()

    @pytest.mark.parametrize("part", ["lock", "..", "state", "."][: None if ALL else 2])
    def test_that_deletes_part_of_a_busy_copy_gives_no_failure(self, plain, held, background, part):
        reads = 'test "$(cat "$PWD/app.txt")" = one'
        plain.policy(
            first=COUNTING | {"run": held.command("first", then=reads)},
            second=COUNTING | {"run": reads},
            other=COUNTING | {"run": held.command("other", then="true"), "required": False},
        )
        broken = plain.commit(files={"app.txt": "broken\n"})
        plain.git("reset", "-q", "--hard", "HEAD~")
        held.hold("first")
        held.hold("other")
        run = background(plain, "run", "first", "second")
        held.wait_for("first one")
        plain.must("rm", "-r", os.path.normpath(standing_copies()[0] / part))
        other = background(plain, "run", "other", "--commit", broken)
        held.wait_for("other broken")
        held.release("first")
        assert run.finish() == (0 if part == "lock" else 2), run.output
        held.release("other")
        assert other.finish() == 0, other.output
        assert results(plain) == ["pass", "pass" if part == "lock" else "unfinished"], run.output
        plain.passes("first", "second")
