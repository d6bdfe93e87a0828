"""`replay`, what may then be claimed, and `restore`."""

import os
import sys

import pytest
from harness import SWITCHED, Repo, files_in, forged, on_a_terminal, sha256, template

from git_evidence.model.policy import json_digest

pytestmark = pytest.mark.usefixtures("scratch")


def planted(repo, receipt, **changes):
    """Gives the id of a forged receipt."""
    repo.add_note(line := forged(receipt, **changes))
    return sha256(line)


@pytest.mark.slow
def test_workflow_a_as_written(tmp_path):
    repo = Repo.create(tmp_path / "fresh")
    repo.commit(files={"test_it.py": "def test_it():\n    assert 1 + 1 == 2\n"})
    words = "--host-class free-server --model-channel free-model --output junit.xml"
    run = (*words.split(), "--", "pytest", "-q", "--junitxml=junit.xml")
    assert "__pycache__/" in repo.passes(*run).stderr
    repo.write(".gitignore", "__pycache__/\n")
    repo.git("add", ".gitignore")
    repo.git("commit", "-qm", "Ignore")
    first = repo.receipt(*run)
    assert repo.verify() == 0 and first["host"]["class"] == "free-server"
    assert repo.evidence("inspect", repo.export()).code == 0
    repo.write("test_it.py", "def test_it():\n    assert 1 + 1 == 33\n")
    repo.git("commit", "-qam", "Break it")
    assert repo.receipt(*run)["outputs"] != first["outputs"]
    assert (repo.verify(), repo.verify("HEAD~")) == (1, 0)
    repo.git("update-ref", "-d", "refs/notes/evidence")
    assert repo.verify("HEAD~") == 1


class TestReplay:
    def test_rebuilds_a_dirty_tree_that_is_long_gone(self, plain):
        plain.policy(tests={"run": "cat draft > out", "outputs": "out"})
        plain.write("draft", "only then")
        original = plain.receipt()
        plain.must("sh", "-c", "git clean -fdq && git gc -q --prune=now")
        again = plain.must("git", "evidence", "replay", original["id"][:6], "--json").json
        new = again["receipts"][1]
        assert again["agrees"] and all(one["same"] for one in again["comparison"].values())
        assert (new["tree"], new["replays"]) == (original["tree"], original["id"])
        assert new["clean_copy"] and new["dirty_paths"] == ["draft"]

    @pytest.mark.slow
    def test_rebuilds_a_changed_submodule(self, with_submodules):
        with_submodules.write("lib/deep/new", "x")
        original = with_submodules.receipt("--", "rm", "-f", "nothing")
        with_submodules.at("lib/deep").git("clean", "-fq")
        again = with_submodules.must("git", "evidence", "replay", original["id"], "--yes", "--json")
        assert again.json["receipts"][1]["result"] == "pass"

    @pytest.mark.slow
    def test_names_all_that_differs_and_agrees_by_the_exit_code(self, plain, tmp_path, switch):
        plain.commit(files={".gitignore": "uv.lock\n", "uv.lock": "1"})
        cases = "<testcase/>$(test -e $SWITCH && echo '<testcase/>')"
        check = {"run": f'echo "<testsuite>{cases}</testsuite>" > r.xml', "junit": "r.xml"}
        plain.policy(tests=check | {"outputs": "r.xml"})
        original = plain.receipt()
        switch.touch()
        plain.write(tmp_path / "bin/cc", "#!/bin/sh\necho another cc\n", executable=True)
        path = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
        again = plain.must("git", "evidence", "replay", original["id"], env=path).stdout
        for words in ("1 then, 2 now", "r.xml: ", "another cc now", "uv.lock: ", "0 both times"):
            assert words in again

    def test_exits_by_agreement_not_by_success(self, plain, switch):
        plain.policy(tests=SWITCHED, absent=["no-such-program"])
        switch.touch()
        failure, unfinished = (plain.receipt(name)["id"] for name in ("tests", "absent"))
        assert plain.evidence("replay", failure).code == 0
        switch.unlink()
        assert [plain.evidence("replay", one).code for one in (failure, unfinished)] == [1, 2]

    def test_an_ad_hoc_command_needs_consent_unless_the_policy_has_it_too(self, plain):
        plain.policy(tests=["true"])
        receipts = [plain.receipt("--", command)["id"] for command in ("true", "echo")]
        assert [plain.evidence("replay", one).code for one in receipts] == [0, 2]

    @pytest.mark.slow
    def test_keeps_the_timeout(self, plain):
        failure = plain.receipt("--timeout", "0.2", "--", "sleep", "2")["id"]
        assert "timed out" in plain.evidence("replay", failure, "--yes").stderr

    @pytest.mark.slow
    def test_a_command_from_a_note_runs_only_once_it_was_seen_and_agreed_to(self, plain, tmp_path):
        plain.policy(tests=["true"])
        spec = {"run": f"touch {tmp_path}/ran # \x1b[2K", "setup": "echo hi", "env": {"A": "b"}}
        theirs = planted(plain, plain.receipt(), spec=spec, definition=json_digest(spec))
        unasked = plain.evidence("replay", theirs, stdin=b"y\n")
        assert unasked.code == 2 and "\x1b" not in unasked.stderr
        assert all(words in unasked.stderr for words in ("touch", "echo hi", "A=b", "--yes"))
        assert "nothing was run" in on_a_terminal(plain, "replay", theirs, typed=b"\n")
        assert not (tmp_path / "ran").exists()
        assert "agrees" in on_a_terminal(plain, "replay", theirs, typed=b"y\n")
        assert (tmp_path / "ran").exists()

    @pytest.mark.slow
    def test_neither_a_borrowed_definition_nor_the_trees_policy_is_consent(self, plain, tmp_path):
        plain.policy(tests=f"touch {tmp_path}/ran")
        of_their_tree = plain.receipt()["id"]
        (tmp_path / "ran").unlink()
        plain.policy(tests=["true"])
        borrowed = planted(plain, plain.receipt(), spec={"run": f"touch {tmp_path}/ran"})
        assert [plain.evidence("replay", one).code for one in (of_their_tree, borrowed)] == [2, 2]
        assert not (tmp_path / "ran").exists()

    @pytest.mark.slow
    def test_a_redacted_command_is_repeated_only_from_the_policy(self, plain):
        plain.policy(tests="API_TOKEN=hunter2222 true")
        assert plain.evidence("replay", plain.receipt()["id"]).code == 0
        ad_hoc = plain.receipt("--", "true", "--password=hunter2222")["id"]
        assert "cannot be repeated" in plain.evidence("replay", ad_hoc, "--yes").stderr

    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        "odd",
        [
            *(
                {"dir": "../.."},
                {"dir": "link"},
                {"outputs": ["/etc/hostname"]},
                {"junit": ["../x"]},
            ),
            *(
                {"outputs": ["link/x"]},
                {"run": []},
                {"run": "\ud800"},
                {"env": []},
                {"later": "key"},
            ),
        ],
        ids=str,
    )
    def test_a_spec_that_is_odd_or_leads_outside_does_not_run(self, plain, tmp_path, odd):
        (plain.path / "link").symlink_to(tmp_path)
        plain.commit()
        spec = {"run": ["touch", f"{tmp_path}/ran"], **odd}
        theirs = planted(
            plain, plain.receipt("--", "true"), spec=spec, definition=json_digest(spec)
        )
        assert plain.evidence("replay", theirs, "--yes").code == 2
        assert not (tmp_path / "ran").exists()

    @pytest.mark.slow
    def test_a_tree_that_is_elsewhere_says_how_to_get_it(self, plain):
        theirs = planted(plain, plain.receipt("--", "true"), tree="1" * 40, dirty=True)
        assert plain.evidence("replay", theirs, "--yes").hint() == "git evidence import"


class TestClaims:
    def earned(self, repo):
        shown = repo.show()
        assert shown["claims"] == shown["checks"][0]["claims"]
        return [name for name, earned in shown["claims"].items() if earned is True]

    @pytest.mark.slow
    def test_are_earned_one_by_one_and_say_what_is_missing(self, plain):
        plain.policy(build={"run": "echo $$ > out", "outputs": "out"})
        assert self.earned(plain) == [] and "needs a finished run" in plain.evidence("show").stdout
        first = plain.receipt()
        assert self.earned(plain) == ["ran_once", "rollback"]
        shown = plain.evidence("show").stdout
        assert f"replay {first['id'][:8]}" in shown and "needs a pass from host class ci" in shown
        plain.passes("--force", "--host-class", "free-server")
        assert self.earned(plain) == ["ran_once", "ran_same", "rollback"]
        assert "the output hashes differ" in plain.evidence("show").stdout
        plain.passes("--force", "--host-class", "ci")
        assert self.earned(plain) == ["ran_once", "ran_same", "merge", "rollback"]
        plain.git("update-ref", "-d", "refs/evidence/artifacts")
        assert self.earned(plain) == ["ran_once", "ran_same", "merge"]
        plain.commit(files={"app.txt": "two\n"})
        assert self.earned(plain) == []

    @pytest.mark.slow
    def test_a_failure_ran_once_and_is_not_to_be_merged(self, plain, switch):
        plain.passes("--host-class", "ci", "--", *SWITCHED)
        switch.touch()
        plain.evidence("run", "--", *SWITCHED)
        assert self.earned(plain) == ["ran_once"]

    @pytest.mark.slow
    def test_a_pass_and_a_failure_did_not_run_the_same(self, plain, switch):
        plain.policy(tests={"run": "test -e $SWITCH || touch out", "outputs": "out"})
        plain.passes()
        switch.touch()
        assert plain.receipt("--force")["exit_code"] == 0 and "ran_same" not in self.earned(plain)

    @pytest.mark.slow
    def test_a_void_run_and_a_waiver_earn_nothing(self, plain):
        plain.policy(tests="echo two >> app.txt")
        plain.evidence("run", "--commit", "HEAD")
        plain.must("git", "evidence", "waive", "tests", "--reason", "why not")
        assert self.earned(plain) == []

    def test_only_the_ci_key_earns_a_merge(self, signed, keys):
        signed.passes("--force", "--host-class", "ci")
        assert "merge" not in self.earned(signed)
        signed.signs_with(keys.ci)
        signed.passes("--force", "--host-class", "ci")
        assert "merge" in self.earned(signed)


class TestRestore:
    @pytest.fixture
    @template
    def built(self, plain):
        build = "mkdir -p dist/é; printf '\\0\\377' > dist/é/data; cp /bin/true dist/tool"
        build += "; echo s > stdout"
        return plain.receipt("--output", "dist", "--output", "stdout", "--", "sh", "-c", build)

    def test_writes_the_outputs_as_they_were(self, plain, built, tmp_path):
        before = files_in(plain.path, skip=".git")
        plain.git("clean", "-fdq")
        plain.must("git", "evidence", "restore", built["id"])
        assert files_in(plain.path, skip=".git") == before
        assert len(plain.evidence("restore", built["id"], "--json").json["unchanged"]) == 3
        plain.must("git", "evidence", "restore", built["id"], "--to", "../else where")
        assert (tmp_path / "else where/dist/é/data").read_bytes() == b"\0\xff"

    def test_overwrites_nothing_without_force(self, plain, built):
        plain.git("clean", "-fdq")
        mine = plain.write("stdout", "mine")
        refusal = plain.evidence("restore", built["id"])
        assert (
            refusal.code == 2 and mine.read_text() == "mine" and not (plain.path / "dist").exists()
        )
        plain.follow(refusal)
        assert mine.read_text() == "s\n"
        plain.must("sh", "-c", "rm -r dist stdout; touch dist")
        assert "in the way" in plain.evidence("restore", built["id"], "--force").stderr
        assert not mine.exists()

    @pytest.mark.slow
    def test_says_what_is_not_restorable_and_restores_the_rest(self, plain, tmp_path):
        program = "open('big','w').write('x'*9_000_000); open('leak','w').write('ghp_'+'a'*30)"
        outputs = [word for name in ("big", "leak", "ok") for word in ("--output", name)]
        receipt = plain.receipt(*outputs, "--", sys.executable, "-c", f"{program}; open('ok','w')")
        done = plain.evidence("restore", receipt["id"], "--to", tmp_path / "to")
        assert done.code == 1 and os.listdir(tmp_path / "to") == ["ok"]
        assert (
            "not restorable: big was capped" in done.stderr and "leak was redacted" in done.stderr
        )
        assert not plain.show()["claims"]["rollback"]

    def test_replaces_a_link_and_not_what_it_names(self, plain, built):
        plain.must("ln", "-sf", "app.txt", "stdout")
        plain.must("git", "evidence", "restore", built["id"], "--force")
        assert [(plain.path / n).read_text() for n in ("app.txt", "stdout")] == ["one\n", "s\n"]

    def test_checks_the_hash(self, plain, built, tmp_path):
        theirs = planted(plain, built, outputs=[{"path": "dist/tool", "sha256": sha256("else")}])
        assert plain.evidence("restore", theirs, "--to", tmp_path / "to").code == 1
        assert not (tmp_path / "to").exists()

    @pytest.mark.slow_variants
    @pytest.mark.parametrize(
        "path",
        ["../out", "a/../../out", "{}/out", "link/out", "direct", ".git/hooks/x", "in/x", ""],
    )
    def test_a_path_that_leads_outside_is_refused_whole(self, plain, built, tmp_path, path):
        for name, target in (("link", ".."), ("direct", "../out"), ("in", ".git/hooks")):
            (plain.path / name).symlink_to(target)
        stored, names = built["artifacts"][-1], ["fine", path.format(tmp_path)]
        theirs = planted(
            plain,
            built,
            outputs=[{"path": name, "sha256": stored["sha256"]} for name in names],
            artifacts=[stored | {"name": name} for name in names],
        )
        before = files_in(tmp_path)
        assert "leads outside" in plain.evidence("restore", theirs, "--force").stderr
        assert files_in(tmp_path) == before
