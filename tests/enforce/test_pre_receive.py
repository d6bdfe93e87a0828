"""The pre-receive hook."""

import json
import sys

import pytest
from harness import NOTES, SWITCHED, files_in, template


@pytest.fixture
@template
def guarded(each_git, repo):
    repo.server.must("git-evidence", "install", "--server")
    repo.policy(tests=SWITCHED)
    repo.passes()
    assert repo.push().admitted
    return repo


def test_no_verify_with_an_untested_commit_is_rejected_with_the_cause(guarded):
    guarded.commit("Untested", {"app.txt": "two\n"})
    push = guarded.push("--no-verify", "main")
    assert push.refused and "stale" in push.stderr and "app.txt" in push.stderr
    assert guarded.server.git("log", "-1", "--format=%s") != "Untested"
    hint = next(line for line in push.stderr.splitlines() if "hint: " in line)
    guarded.must("sh", "-c", hint.rpartition(": ")[2])
    assert guarded.push("--no-verify", "main").admitted


@pytest.mark.slow
def test_a_check_without_setup_is_not_sent_to_a_copy_that_lacks_its_ignored_files(guarded):
    guarded.commit("Untested", {".gitignore": "node_modules/\n"})
    push = guarded.push("--no-verify", "main")
    hint = next(line for line in push.stderr.splitlines() if "hint: " in line)
    assert "run --commit" not in hint
    guarded.must("sh", "-c", hint.rpartition(": ")[2])
    assert guarded.push("--no-verify", "main").admitted


def test_evidence_that_arrives_in_the_same_push_counts(guarded):
    guarded.commit(files={"app.txt": "two\n"})
    guarded.passes()
    assert guarded.push("--no-verify", "main").refused
    assert guarded.push("--no-verify", "main", NOTES).admitted


def test_a_failure_that_only_the_server_knows_refuses(guarded, switch):
    guarded.commit(files={"app.txt": "two\n"})
    guarded.passes()
    assert guarded.push("main:refs/heads/topic").admitted
    ci = guarded.clone("--branch=topic")
    switch.touch()
    ci.evidence("run", "--host-class", "ci")
    ci.sync()
    push = guarded.push("main")
    assert push.refused and "its own host class: ci" in push.stderr
    guarded.sync()
    for push in (guarded.push("main"), guarded.push("--no-verify", "main")):
        assert "run its job again" in push.stderr and "evidence run" not in push.stderr


@pytest.mark.slow_variants
@pytest.mark.parametrize("how", ["delete", "rewind", "remove", "edit", "hide", "tree", "squash"])
def test_the_notes_are_append_only(guarded, how):
    guarded.passes("--force")
    guarded.sync()
    before, source = guarded.server.git("rev-parse", NOTES), NOTES
    if how == "remove":
        guarded.git("notes", "--ref=evidence", "remove", "HEAD^{tree}")
    elif how == "edit":
        edited = guarded.note().replace("laptop", "ci", 1)
        guarded.git("notes", "--ref=evidence", "add", "-fm", edited)
    elif how == "hide":  # every blob is still there, where no look-up finds it
        root = guarded.git("rev-parse", f"{NOTES}^{{tree}}")
        moved = guarded.git("mktree", stdin=f"040000 tree {root}\tattic\n".encode())
        source = guarded.git("commit-tree", moved, "-p", NOTES, "-m", "Tidy")
    elif how == "squash":
        source = guarded.git("commit-tree", f"{NOTES}^{{tree}}", "-m", "One commit")
    else:
        source = {"delete": "", "rewind": f"{before}~", "tree": f"{NOTES}^{{tree}}"}[how]
    push = guarded.push("--no-verify", "--force", f"{source}:{NOTES}")
    assert push.refused and "append-only" in push.stderr and "git evidence sync" in push.stderr
    assert guarded.server.git("rev-parse", NOTES) == before


def test_notes_that_are_no_commit_are_rejected_with_the_cause(guarded):
    push = guarded.push("--no-verify", "--force", f"{NOTES}^{{tree}}:{NOTES}")
    assert push.refused and "points it at something that is not a commit" in push.stderr


def test_plain_git_may_add_to_the_notes_and_reshape_them(guarded):
    guarded.add_note(json.dumps({"v": 1, "kind": "later"}), "HEAD")
    assert guarded.push("--no-verify", NOTES).admitted


def test_the_default_branch_cannot_be_deleted_or_replaced_to_be_rid_of_the_policy(guarded):
    guarded.server.git("symbolic-ref", "HEAD", "refs/heads/master")
    assert guarded.push("--no-verify", ":main").refused
    guarded.git("switch", "-q", "--orphan", "master")
    guarded.commit(files={"app.txt": ""})
    guarded.passes("--", "true")
    assert guarded.push("--no-verify", "master", NOTES).refused


@pytest.mark.parametrize(("head", "made"), [("master", "master"), ("trunk", "main")])
def test_a_branch_that_would_become_the_default_is_judged_so_even_if_ungated(plain, head, made):
    used = "main" if made == "master" else "master"
    plain.server.git("symbolic-ref", "HEAD", f"refs/heads/{head}")
    plain.policy({"refs": [f"refs/heads/{used}"]}, tests=["true"])
    plain.push(f"HEAD:refs/heads/{used}")
    plain.server.must("git-evidence", "install", "--server")
    push = plain.push(f"HEAD~:refs/heads/{made}")
    assert push.refused and "- checks.tests.run" in push.stderr


def test_a_symbolic_ref_is_judged_as_the_ref_that_it_moves(guarded):
    for alias, ref in (("refs/heads/old", "refs/heads/main"), ("refs/notes/old", NOTES)):
        guarded.server.git("symbolic-ref", alias, ref)
        assert guarded.push("--no-verify", f"+main~:{alias}").refused


def test_no_ref_may_block_the_notes_and_no_tree_may_be_endless(plain):
    plain.server.must("git-evidence", "install", "--server")
    assert plain.push(f"HEAD:{NOTES}/x").refused
    tree = plain.git("rev-parse", "HEAD^{tree}")
    for _ in range(6):
        entries = "".join(f"040000 tree {tree}\t{number:02x}\n" for number in range(256))
        tree = plain.git("mktree", stdin=entries.encode())
    push = plain.push(f"{plain.git('commit-tree', tree, '-m', 'Endless')}:{NOTES}")
    assert push.refused and "repeats its folders" in push.stderr


def test_nothing_from_the_pushed_tree_is_run(guarded, tmp_path):
    ran = tmp_path / "ran"
    program = f"open({str(ran)!r}, 'w')"
    files = dict.fromkeys(("json.py", "sitecustomize.py", "git_evidence/hook.py"), program)
    guarded.commit(files=files)
    guarded.policy(tests=SWITCHED, extra=["touch", str(ran)])
    assert guarded.push("--no-verify", "main").refused and not ran.exists()


def test_the_gates_keys_come_from_the_default_branch(repo):
    repo.server.must("git-evidence", "install", "--server")
    repo.policy({"skip": "refs/heads/wip/*", "commits": "all"}, tests=["true"])
    repo.passes()
    assert repo.push().admitted
    repo.commit("In the middle", {"app.txt": "two\n"})
    repo.commit(files={"app.txt": "three\n"})
    assert repo.push("--no-verify", "main:refs/heads/wip/idea").admitted
    repo.passes()
    push = repo.push("--no-verify", "main", NOTES)
    assert push.refused and "In the middle" in push.stderr


@pytest.mark.slow
def test_the_hook_publishes_for_each_commit_that_the_server_will_judge(repo):
    repo.server.must("git-evidence", "install", "--server")
    repo.policy({"skip": "refs/heads/wip/*", "commits": "all"}, tests=["true"])
    repo.push_ungated("main:refs/heads/wip/idea")
    repo.passes()
    repo.commit(files={"app.txt": "two\n"})
    repo.passes()
    assert repo.push("main:wip/idea", "main").admitted


class TestInstalling:
    @pytest.mark.slow
    def test_keeps_the_hook_that_was_there_and_uninstall_puts_it_back(self, repo):
        script = '#!/bin/sh\ncat >> "$(dirname "$0")/../seen"\n! grep -q banned seen\n'
        repo.server.write("hooks/pre-receive", script, executable=True)
        before = files_in(repo.remote / "hooks")
        for _ in range(2):
            repo.server.must("git-evidence", "install", "--server")
        repo.passes("--", "true")
        assert repo.push().admitted and "refs/heads/main" in (repo.remote / "seen").read_text()
        assert repo.push("main:refs/heads/banned").code != 0
        assert "took the hook out" in repo.server.must("git-evidence", "uninstall").stdout
        assert files_in(repo.remote / "hooks") == before

    @pytest.mark.slow
    def test_joins_a_folder_of_hooks(self, plain):
        script = '#!/bin/sh\nfor h in hooks/$(basename "$0").d/*; do "$h" || exit; done\n'
        plain.server.write("hooks/pre-receive", script, executable=True)
        assert "another name" in plain.server.evidence("install", "--server").stderr
        (plain.remote / "hooks/pre-receive.d").mkdir()
        before = files_in(plain.remote / "hooks")
        plain.server.must("git-evidence", "install", "--server")
        assert plain.push().refused
        plain.server.must("git-evidence", "uninstall", "--server")
        assert files_in(plain.remote / "hooks") == before

    def test_leaves_a_shared_folder_alone_and_gives_the_line_to_add(self, plain, tmp_path):
        plain.server.git("config", "core.hooksPath", tmp_path / "shared")
        result = plain.server.evidence("install", "--server")
        assert result.code == 2 and not (tmp_path / "shared").exists()
        plain.write("../shared/pre-receive", f"#!/bin/sh\n{result.hint()}\n", executable=True)
        assert plain.push().refused

    def test_is_for_bare_repositories(self, plain):
        assert plain.evidence("install", "--server").code == 2
        assert plain.at(".git").evidence("install", "--server").code == 2

    def test_warns_where_no_branch_is_the_default(self, plain):
        plain.push("main:refs/heads/trunk")
        assert (
            "symbolic-ref HEAD refs/heads/trunk"
            in plain.server.evidence("install", "--server").stderr
        )

    def test_a_server_whose_installation_is_gone_refuses(self, plain):
        plain.server.must("git-evidence", "install", "--server")
        hook = plain.remote / "hooks/pre-receive"
        hook.write_text(hook.read_text().replace(sys.executable, "/gone/python"))
        plain.passes("--", "true")
        push = plain.push("main", NOTES, env={"PATH": "/usr/bin:/bin"})
        assert push.refused and "install --server" in push.stderr
        assert plain.push("main", NOTES).admitted
