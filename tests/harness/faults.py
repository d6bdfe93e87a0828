"""Faults that are placed from outside, at points that are the same each time."""

import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

from git_evidence.git.objects import object_id
from harness import BIN, Repo, Result, need, need_program, wait_for

TOOL = "git-evidence"
CHANGES = "write,ftruncate,fsync,?rename,?renameat,renameat2,?link,linkat,?unlink,unlinkat"
# Git makes a folder only for an object whose id is the first to start so, which is chance.
OWN_CHANGES = f"{CHANGES},?mkdir,mkdirat,?rmdir,flock,?vfork,clone,clone3,wait4"
CALL = re.compile(r"(?m)^(\d+ +)?(\w+)\((.*)")
PAGE = 4096

# Stands in for git on PATH. It names each start of git, as in update-ref.2, and runs $FAULT in
# place of those that match $FAULT_AT.
GIT = """#!/bin/sh
for word; do
    case $last:$word in -[cC]:* | *:-*) last=$word ;; *) break ;; esac
done
number=1
set -C
until true 2>/dev/null >"$FAULTS/starts/$word.$number"; do number=$((number + 1)); done
set +C
log=$FAULTS/logs/$word.$number PATH=${PATH#*:}
case $word.$number in $FAULT_AT) eval "$FAULT" ;; esac
exec git "$@"
"""
# Stands in for git below `git gc`. Its prune stops at the first object that it deletes: it has
# then decided what is reachable, and has yet to look at all the other objects.
GIT_OF_GC = """#!/bin/sh
PATH=${PATH#*:}
unset GIT_EXEC_PATH
[ "$1" = prune ] || exec git "$@"
exec strace -f -o "$FAULTS/gc" -e inject=?unlink,unlinkat:signal=STOP:when=1 git "$@"
"""
GC = """(
unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
git -c core.hooksPath=/dev/null gc -q --prune=now
) </dev/null"""
WHOLE_GC = f'{GC} >"$FAULTS/gc" 2>&1'
SLOW_GC = f"""
(export GIT_EXEC_PATH="$FAULTS/below"; {GC}; : >"$FAULTS/ended") >/dev/null 2>&1 </dev/null &
until grep -qs "stopped by" "$FAULTS/gc" || [ -e "$FAULTS/ended" ]; do sleep 0.02; done
"""


class Point(NamedTuple):
    """Just before this process makes this system call for the nth time."""

    process: str
    call: str
    nth: int
    whole_group: bool


class Faults:
    """Runs one command of the tool, again and again, with a fault in it.

    Only the tool's main thread is traced, unless `all_threads`. A run in a copy is on another.
    """

    def __init__(self, folder, repo, args, all_threads=False):
        need_program("strace")
        self._strace = ["strace", *["-f", "--detach-on=execve"] * all_threads]
        self._repo, self._args, self._own = repo, args, Repo(folder)
        self._own.write("bin/git", GIT, executable=True)
        self._own.write("below/git", GIT_OF_GC, executable=True)
        path = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self._env = {**os.environ, "PATH": path, "FAULTS": str(folder)}
        self._logs = folder / "logs"

    def starts_of_git(self):
        """In the last run."""
        return sorted(os.listdir(self._own.path / "starts"))

    def points(self, below, only_below=False):
        """Each change to a file below that folder. Unless `only_below`, also the end of each git,
        and where the tool starts, feeds or awaits a process.
        """
        trace = f'exec strace -fyo "$log" -e trace={CHANGES},exit_group git "$@"'
        self._run(
            [*self._strace, "-yo", self._logs / TOOL, "-e", f"trace={OWN_CHANGES}"], "*", trace
        )
        found = {}
        for log in sorted(self._logs.iterdir()):
            calls = Counter()
            for pid, call, rest in CALL.findall(log.read_text()):
                calls[pid, call] += 1
                if only_below and below.name not in rest:
                    continue
                if log.name == TOOL or call != "write" or str(below) in rest.partition(",")[0]:
                    found[log.name, call, calls[pid, call]] = None
        return [Point(*one, whole_group) for one in sorted(found) for whole_group in (False, True)]

    def kill(self, point):
        """None if the point was not reached, so that nothing was killed."""
        inject = f"-e trace={point.call} -e inject={point.call}:signal=KILL:when={point.nth}"
        log = self._logs / point.process
        if point.process == TOOL:
            result = self._run([*self._strace, "-o", log, *inject.split()], then=point.whole_group)
        else:
            traced = f'strace -fo "$log" {inject} git "$@"'
            group = f'{traced}; code=$?; grep -q "by SIGKILL" "$log" && kill -9 0; exit $code'
            result = self._run([], point.process, group if point.whole_group else f"exec {traced}")
        if not (log.exists() and "+++ killed by SIGKILL +++" in log.read_text()):
            return None
        assert (result.code == -signal.SIGKILL) == (point.process == TOOL or point.whole_group)
        return result

    def gc(self, start, slow):
        """`git gc --prune=now` runs just before this start of git; or, for `in update-ref.N`,
        once that has checked and locked all that it will. A slow one ends after the tool has.
        """
        fault = SLOW_GC if slow else WHOLE_GC
        if start.startswith("in "):
            hook = f'#!/bin/sh\n[ "$1" = prepared ] || exit 0\n{fault}\nexit 0\n'
            self._own.write("hooks/reference-transaction", hook, executable=True)
            fault = 'exec git -c core.hooksPath="$FAULTS/hooks" "$@"'
        _add_the_first_loose_object(self._repo)
        return self._run([], start.removeprefix("in "), fault)

    def none(self):
        return self._run([])

    def _run(self, prefix, at="", fault="", then=False):
        for name in ("starts", "logs"):
            shutil.rmtree(self._own.path / name, ignore_errors=True)
            (self._own.path / name).mkdir()
        for name in ("gc", "ended"):
            (self._own.path / name).unlink(missing_ok=True)
        with subprocess.Popen(
            [*prefix, BIN / TOOL, *self._args],
            cwd=self._repo.path,
            env={**self._env, "FAULT_AT": at, "FAULT": fault},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as tool:
            try:
                output = tool.communicate(timeout=300)
                _signal(tool.pid, signal.SIGKILL if then else signal.SIGCONT)
                wait_for(lambda: not any(_is_alive_in(tool.pid, pid) for pid in psutil.pids()))
            finally:
                _signal(tool.pid, signal.SIGKILL)
        return Result(subprocess.CompletedProcess([], tool.returncode, *output))


def _signal(group, number):
    with suppress(ProcessLookupError):
        os.killpg(group, number)


def _is_alive_in(group, pid):
    with suppress(ProcessLookupError, psutil.NoSuchProcess):
        return os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _add_the_first_loose_object(repo):
    """Garbage in the folder where `git prune` begins."""
    like = repo.git("rev-parse", "HEAD")
    texts = (b"garbage %d" % number for number in count())
    garbage = next(text for text in texts if object_id("blob", text, like).startswith("00"))
    repo.git("hash-object", "-w", "--stdin", stdin=garbage)


@contextmanager
def small_disk(folder):
    """Mounts one on the folder. Gives a function that fills all but so many pages of it, and
    gives the file that does.
    """
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder])
    need(mount.returncode == 0, "the right to mount")

    def fill(pages_left):
        filler = Path(folder, "filler")
        filler.write_bytes(bytes(shutil.disk_usage(folder).free - pages_left * PAGE))
        assert shutil.disk_usage(folder).free == pages_left * PAGE
        return filler

    try:
        yield fill
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
