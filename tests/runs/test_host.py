"""`run --host`, against a real sshd on loopback."""

import os
import shutil
import signal
from contextlib import suppress

import psutil
import pytest
from harness import WITH_MANY_DESCRIPTORS, Repo, report, wait_for, writes

pytestmark = pytest.mark.usefixtures("sshd", "scratch")
THERE = ("--host", "loopback")


def test_the_snapshot_runs_there_and_all_comes_back(plain, sshd, scratch):
    sshd.profile.write_text("echo Welcome; echo Beware >&2; export TZ=Etc/There\n")
    plain.commit(files={".gitignore": ".env\n", ".env": "A=1", "sub dir/gone": ""})
    script = f"""#!/bin/sh -e
        test ! -e ../.env -a ! -e gone -a -n "$SSH_CONNECTION"; mkdir -p out/é
        printf '%s|' "$@"; printf '\\0\\036\\377' | tee out/é/data >&2; cp run.sh out/tool
        echo '{report("", "skipped")}' > r.xml
    """
    plain.write("sub dir/run.sh", script, executable=True)
    (plain.path / "sub dir/gone").unlink()
    arguments = ["it's", "$(touch x)", "two\nlines", ""]
    options = ("--junit", "r.xml", "--output", "out", "--", "./run.sh", *arguments)
    receipt = plain.at("sub dir").receipt(*THERE, *options)
    assert receipt["result"] == "pass" and receipt["clean_copy"] and receipt["dirty"], receipt
    assert (receipt["host"]["class"], receipt["host"]["name"]) == ("free-server", os.uname()[1])
    assert receipt["cwd"].startswith(str(sshd.tmp)) and receipt["tests"]["skipped"] == 1
    assert receipt["environment"]["variables"]["TZ"] == "Etc/There"
    assert receipt["environment"]["uname"] == " ".join(os.uname())
    logs = [plain.evidence("cat", receipt["id"], name).bytes for name in ("stdout", "stderr")]
    assert logs == [("|".join(arguments) + "|").encode(), b"\0\x1e\xff"]
    assert not os.listdir(sshd.tmp) and not os.listdir(scratch)
    plain.commit()
    assert plain.verify() == 0
    plain.must("git", "evidence", "restore", receipt["id"])
    assert (plain.path / "sub dir/out/é/data").read_bytes() == b"\0\x1e\xff"
    assert os.access(plain.path / "sub dir/out/tool", os.X_OK)


def test_it_never_skips_and_the_same_machine_is_one_witness(plain):
    plain.policy(tests={"run": "git log -1 && git diff --exit-code HEAD", "witnesses": 2})
    here = plain.receipt()
    there = [plain.receipt(*THERE, *more) for more in ([], ["--commit", "@", "--host-class", "ci"])]
    assert [(r["result"], r["host"]["class"]) for r in there] == [
        ("pass", "free-server"),
        ("pass", "ci"),
    ]
    assert there[0]["host"]["id"] == here["host"]["id"] and plain.verify() == 1


def test_each_host_that_is_named_runs_the_check(plain):
    run = plain.evidence("run", "--json", *THERE, "--host", "again", *THERE, "--", "true")
    assert [receipt["host"]["alias"] for receipt in run.json["receipts"]] == ["loopback", "again"]
    assert run.code == 0 and "evidence: on again" in run.stderr


def test_it_works_with_over_1024_descriptors_open(plain):
    run = plain.must(*WITH_MANY_DESCRIPTORS, "git-evidence", "run", *THERE, "--", "echo", "said")
    assert run.stdout == "said\n"


def test_the_host_needs_only_sh_and_git(plain, sshd, tmp_path):
    (tools := tmp_path / "only").mkdir()
    for name in ("sh", "git"):
        (tools / name).symlink_to(shutil.which(name))
    sshd.profile.write_text(f"PATH={tools}\n")
    plain.policy(
        tests={"setup": "echo x > made", "run": "read a < made; echo $a > out", "outputs": "out"}
    )
    receipt = plain.receipt(*THERE)
    assert receipt["result"] == "pass" and receipt["outputs"] and not os.listdir(sshd.tmp)
    (tools / "git").unlink()
    assert "the host has no git" in plain.receipt(*THERE)["reason"]


def test_submodules_and_large_files_go_too(with_submodules, with_lfs, sshd):
    with_submodules.write("lib/deep/new.txt", "new\n")
    script = "grep real ../big.bin && cat lib.txt deep/new.txt > deep/out"
    receipt = with_submodules.receipt(
        *THERE, "--output", "lib/deep/out", "--", "sh", "-c", f"cd lib; {script}"
    )
    assert (
        receipt["result"] == "pass"
        and with_submodules.evidence("cat", receipt["id"], "lib/deep/out").stdout == "lib\nnew\n"
    )
    for path in ("big.bin", "lib/lib.txt"):
        assert with_submodules.receipt(*THERE, "--", "cp", "app.txt", path)["changed_paths"] == [
            path
        ]


def test_files_are_there_as_they_are_in_a_copy_here(plain):
    plain.commit(files={"old.bat": b"a\r\n", "new.bat": "b\n", "id": "$Id$"})
    plain.write(".gitattributes", "*.bat text eol=crlf\nid ident\n")
    plain.git("add", ".gitattributes")
    plain.git("commit", "-qm", "Attributes")
    command = ("--commit", "HEAD", "--", "sh", "-c", "cat *.bat id && git diff --quiet HEAD -- id")
    assert plain.passes(*THERE, *command).bytes == plain.passes(*command).bytes != b""


def test_a_stray_repository_and_an_edit_do_not_take_secrets_along(plain):
    plain.commit(files={".env": "A=1\n"})
    plain.git("init", "-q", "stray")
    plain.at("stray").commit(files={"x.key": "k"})
    assert "secret: stray/x.key" in plain.evidence("run", *THERE, "--", "true").stderr
    plain.write(".env", "A=2\n")
    assert "secret: .env" in plain.evidence("run", *THERE, "--", "true").stderr


def test_with_sha256(each_git, tmp_path):
    repo = Repo.create(tmp_path / "new", "--object-format=sha256")
    repo.write("file", "no commit yet")
    repo.passes(*THERE, "--output", "copy", "--", "cp", "file", "copy")


def test_nothing_runs_unless_the_tree_matches_there(plain, sshd, tmp_path):
    rots = f'case "$*" in *--reset*) echo rot | tee -a {sshd.tmp}/*/*/app.txt >&2;; esac'
    plain.write(tmp_path / "faulty/git", f'#!/bin/sh\n{shutil.which("git")} "$@" && {rots}', True)
    sshd.profile.write_text(f"PATH={tmp_path}/faulty:$PATH\n")
    run = plain.evidence("run", *THERE, "--", "touch", tmp_path / "ran")
    assert run.code == 2 and ": app.txt" in run.stderr and not (tmp_path / "ran").exists()
    assert not os.listdir(sshd.tmp)


@pytest.mark.parametrize(
    ("check", "result", "code"),
    [
        ({"run": "exit 255"}, "fail", 255),
        ({"run": "sleep 60", "timeout": 1}, "fail", None),
        ({"run": "trap '' TERM; sleep 60", "timeout": 1}, "fail", None),
        ({"run": "false | cat"}, "fail", 1),
        ({"run": "true", "setup": writes("r.xml", report("")), "junit": "r.xml"}, "fail", 0),
        ({"run": "touch out", "setup": "touch out; sleep 0.1", "outputs": "out"}, "pass", 0),
        ({"run": "sleep 60 & read -r line || true"}, "pass", 0),
        ({"run": "echo two > app.txt"}, "void", 0),
        ({"run": "kill -9 $$"}, "unfinished", 137),
        ({"run": ["no-such-program"]}, "unfinished", None),
        ({"run": "no-such-program"}, "unfinished", 127),
        ({"run": "true", "dir": "nowhere"}, "unfinished", None),
        ({"run": "true", "setup": "false"}, "unfinished", None),
    ],
    ids=str,
)
def test_it_ends_as_it_would_here(plain, sshd, check, result, code):
    plain.policy(tests=check)
    for where in (THERE, ("--commit", "HEAD", "--force")):
        receipt = plain.receipt(*where)
        assert (receipt["result"], receipt["exit_code"]) == (result, code), receipt["reason"]
    assert not os.listdir(sshd.tmp)


@pytest.mark.parametrize("victim", ["sshd", "ssh", "us", "ctrl-c"])
def test_a_dropped_connection_is_unfinished_and_the_host_cleans_up(plain, sshd, tmp_path, victim):
    plain.policy(
        tests=f"sleep 100 & echo $! > {tmp_path}/draft; mv {tmp_path}/draft {tmp_path}/child; wait"
    )
    with plain.start("run", *THERE, start_new_session=True) as process:
        wait_for((tmp_path / "child").exists)
        child = psutil.Process(int((tmp_path / "child").read_text()))
        if victim in ("us", "ctrl-c"):
            os.killpg(process.pid, signal.SIGKILL if victim == "us" else signal.SIGINT)
        else:
            parent = psutil.Process((sshd.server if victim == "sshd" else process).pid)
            for one in [p for p in parent.children(True) if p.name().startswith(victim)]:
                with suppress(psutil.NoSuchProcess):  # it may have ended with the one before
                    one.kill()
        assert process.wait() == {"us": -9, "ctrl-c": 130}.get(victim, 2)
    assert plain.states() == {"tests": "unfinished"}
    wait_for(lambda: not os.listdir(sshd.tmp))
    with suppress(psutil.NoSuchProcess):
        wait_for(lambda: child.status() == psutil.STATUS_ZOMBIE)


def test_a_host_that_is_down_is_unfinished(plain, sshd):
    sshd.relay.close()
    run = plain.evidence("run", *THERE, "--", "true")
    assert run.code == 2 and "Connection refused" in run.stderr
    assert plain.states() == {None: "unfinished"}
    assert "cannot be a host" in plain.evidence("run", "--host=-oX=y", "--", "true").stderr


def test_untracked_secrets_are_named_and_nothing_is_sent(with_submodules, sshd, keys, tmp_path):
    sshd.profile.write_text(f"touch {tmp_path}/connected\n")
    with_submodules.commit(files={"tests/fixture.pem": "committed on purpose", ".env.example": ""})
    with_submodules.write("web/.env.local", "A=1")
    with_submodules.write("deploy", keys.ci.path.read_bytes())
    with_submodules.write("lib/server.key", "x")
    for names in ("deploy, web/.env.local", "lib/server.key"):
        run = with_submodules.evidence("run", *THERE, "--", "true")
        assert run.code == 2 and f"secret: {names}\n" in run.stderr
        assert not (tmp_path / "connected").exists()
        with_submodules.follow(run)
    with_submodules.passes(
        *THERE, "--", "test", "!", "-e", "deploy", "-a", "-e", "tests/fixture.pem"
    )


def test_the_hosts_own_secrets_and_identity_stay_out(plain, sshd):
    sshd.profile.write_text("export DEPLOY_TOKEN=only-known-over-there\n")
    plain.git("config", "evidence.identity", "hidden")
    receipt = plain.receipt(*THERE, "--", "sh", "-c", "echo $DEPLOY_TOKEN")
    assert plain.evidence("cat", receipt["id"]).stdout == "[redacted]\n"
    assert not any(word in plain.note() for word in ("loopback", os.uname()[1], str(sshd.tmp)))


def test_when_the_hosts_disagree_both_receipts_are_kept_and_shown(repo, sshd):
    sshd.profile.write_text("export BROKEN=1\n")
    repo.policy(tests='test -z "$BROKEN"')
    here = repo.receipt()
    again = repo.evidence("replay", here["id"], *THERE)
    assert again.code == 1 and "0 then, 1 now" in again.stdout
    assert [receipt["result"] for receipt in repo.show()["receipts"]] == ["pass", "fail"]
    push = repo.push()
    assert all("the runs disagree" in one.output for one in (again, push, repo.evidence("show")))
    sshd.profile.write_text("")
    repo.follow(push, 1)
    assert repo.states() == {"tests": "flaky"}


def test_a_range_side_by_side(plain):
    for text in "abc":
        plain.commit(files={"app.txt": text})
    run = plain.passes(*THERE, "--range", "@~3..", "-j2", "--", "cat", "app.txt")
    assert sorted(run.stdout) == ["a", "b", "c"]
