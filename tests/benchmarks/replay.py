"""Replays a clone's history under a policy, and reports what reuse saved and whether it was right.

Each first-parent commit, oldest first, gets the policy and a `git evidence run --commit`, with the
git-evidence that is on PATH. Each reused check is also run anyway, as a control. The commit before
the first one is run too, but not counted: it gives the receipts that a user would already have.

The given clone is only read. The exit code is 1 if a reuse was wrong.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.history import packed
from benchmarks.measuring import call

POLICY_FILE = ".evidence.toml"
PATHS_SHOWN = 6


class Outcome(NamedTuple):
    result: str
    reused: bool = False
    seconds: float = 0.0


class ReplayedCommit(NamedTuple):
    id: str  # in the given clone
    title: str
    changes: dict[str, str]  # git's status letter for each path
    is_in_group: bool
    ran: dict[str, Outcome]
    controls: dict[str, Outcome]  # for each reused check, what running it anyway gave
    problems: list[str]  # why the policy, or a check of it, could not be run

    @property
    def needed_no_run(self):
        return bool(self.controls) and not (self.ran or self.problems)

    @property
    def wrong_reuses(self):
        """Only a pass is ever reused, so any other result of the control disagrees with it."""
        return [name for name, control in self.controls.items() if control.result != "pass"]


class ScratchClone:
    """A repository with its own receipts and standing copies, and no remote."""

    def __init__(self, folder, source, tip):
        self.path, self._log = folder / source.name, folder / "output.log"
        self._environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        call(None, "git", "init", "-qb", "main", self.path)
        self.git("config", "user.name", "Replay")
        self.git("config", "user.email", "replay@example.com")
        self.git("fetch", "-q", "--tags", "--update-shallow", source, tip)
        self._head = None
        self.receipts = {}  # of all its runs, by id

    def git(self, *args):
        return call(self.path, "git", *args)

    def check_out(self, original, policy):
        """Commit the original's tree with the policy in it.

        The original is the second parent, so that a build can still find its version in a tag.
        """
        self.git("read-tree", "--reset", "-u", original)
        (self.path / POLICY_FILE).unlink(missing_ok=True)
        (self.path / POLICY_FILE).write_bytes(policy)
        self.git("add", "--force", POLICY_FILE)
        parents = [word for parent in (self._head, original) if parent for word in ("-p", parent)]
        self._head = self.git("commit-tree", *parents, "-m", original, self.git("write-tree"))
        self.git("update-ref", "HEAD", self._head)

    def run(self, *args):
        """Return each check's outcome by name, and the reasons for what was not run."""
        argv = ["git", "evidence", "run", "--commit", self._head, "--json", *args]
        with self._log.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": log}
            done = subprocess.run(argv, cwd=self.path, env=self._environment, **streams)
        answer = json.loads(done.stdout or "{}")
        if "checks" not in answer:
            last_lines = self._log.read_text(errors="replace").splitlines()[-3:]
            return {}, [f"exit code {done.returncode}: {done.stdout.decode() or last_lines}"]
        self.receipts |= {receipt["id"]: receipt for receipt in answer["receipts"]}
        outcomes = {}
        for check in answer["checks"]:
            seconds = self.receipts.get(check["receipt"], {}).get("seconds") or 0.0
            outcomes[check["name"]] = Outcome(check["result"], check["skipped"], seconds)
        problems = [entry["why"] for entry in answer["not_run"]]
        problems += [f"{entry['name']}: {entry['why']}" for entry in answer["not_started"]]
        return outcomes, problems


def changes_of(clone, commit, pathspecs=()):
    options = ("-r", "-z", "--name-status", "--no-renames", "--root", "--no-commit-id")
    against_parent = ("--diff-merges=first-parent", commit, "--", *pathspecs)
    fields = clone.git("diff-tree", *options, *against_parent).split("\0")
    return dict(zip(fields[1::2], fields[::2], strict=False))


def replay_commit(measured, control, commit, policy, group):
    measured.check_out(commit, policy)
    outcomes, problems = measured.run()
    ran = {name: outcome for name, outcome in outcomes.items() if not outcome.reused}
    controls = {}
    if reused := [name for name in outcomes if name not in ran]:
        control.check_out(commit, policy)
        forced, _ = control.run("--force", *reused)
        controls = {name: forced.get(name, Outcome("not run")) for name in reused}
        assert not any(outcome.reused for outcome in controls.values()), controls
    changes = changes_of(measured, commit)
    is_in_group = bool(group and changes) and changes_of(measured, commit, group) == changes
    title = measured.git("log", "-1", "--format=%s", commit)
    return ReplayedCommit(commit, title, changes, is_in_group, ran, controls, problems)


def print_commit(commit):
    paths = [f"{status} {path}" for path, status in commit.changes.items()]
    more = [f"and {len(paths) - PATHS_SHOWN} more"] if len(paths) > PATHS_SHOWN else []
    print(f"{commit.id[:10]} {commit.title}")
    print(f"  changed{' (in the group)' * commit.is_in_group}:", end=" ")
    print(", ".join(paths[:PATHS_SHOWN] + more) or "nothing")
    for name, outcome in commit.ran.items():
        print(f"  ran: {name}  {outcome.result}  {outcome.seconds:.1f} s")
    if commit.controls:
        print(f"  reused: {len(commit.controls)}, saving {seconds_of(commit.controls):.1f} s")
    for name in commit.wrong_reuses:
        print(f"  wrong reuse: {name}  {commit.controls[name].result}")
    for problem in commit.problems:
        print(f"  not run: {problem}")
    sys.stdout.flush()


def seconds_of(outcomes):
    return sum(outcome.seconds for outcome in outcomes.values())


def summarize(commits, measured):
    spent = sum(seconds_of(commit.ran) for commit in commits)
    grouped = [commit for commit in commits if commit.is_in_group]
    receipts = len(measured.receipts)
    return {
        "commits": len(commits),
        "commits_with_no_run": sum(commit.needed_no_run for commit in commits),
        "commits_with_problems": sum(bool(commit.problems) for commit in commits),
        "group": len(grouped),
        "group_with_no_run": sum(commit.needed_no_run for commit in grouped),
        "group_adding_or_deleting": sum(bool({*c.changes.values()} & {"A", "D"}) for c in grouped),
        "results": Counter(run.result for commit in commits for run in commit.ran.values()),
        "reuses": sum(len(commit.controls) for commit in commits),
        "wrong_reuses": sum(len(commit.wrong_reuses) for commit in commits),
        "seconds_spent": spent,
        "seconds_for_everything": spent + sum(seconds_of(commit.controls) for commit in commits),
        "receipts": receipts,
        "packed_bytes_per_receipt": packed(measured.path) / receipts if receipts else 0,
    }


def print_summary(summary):
    spent, everything = summary["seconds_spent"], summary["seconds_for_everything"]
    results = ", ".join(f"{count} {result}" for result, count in summary["results"].items())
    print(
        f"\ncheck-seconds: {spent / (everything or 1):.2f} x running everything"
        f" ({spent:.0f} s; everything {everything:.0f} s; neither with setup)"
    )
    print(f"runs: {results or 'none'}")
    print(f"wrong reuses: {summary['wrong_reuses']} of {summary['reuses']}")
    print(f"commits that needed no run: {summary['commits_with_no_run']} of {summary['commits']}")
    if summary["group"]:
        print(
            f"the same, in the group: {summary['group_with_no_run']} of {summary['group']}"
            f" ({summary['group_adding_or_deleting']} add or delete a file)"
        )
    if summary["commits_with_problems"]:
        print(f"commits on which a check could not run: {summary['commits_with_problems']}")
    print(
        f"a receipt among {summary['receipts']}: {summary['packed_bytes_per_receipt']:,.0f} bytes,"
        " packed"
    )


def replay(asked, folder):
    source, policy = asked.clone.resolve(), asked.policy.read_bytes()
    newest_first = ("rev-list", "--first-parent", f"-{asked.commits + 1}", asked.tip, "--")
    ids = call(source, "git", *newest_first).split()[::-1]
    measured, control = (
        ScratchClone(folder / name, source, ids[-1]) for name in ("measured", "control")
    )
    if len(ids) > asked.commits:
        print("not counted:", end=" ")
        print_commit(replay_commit(measured, control, ids.pop(0), policy, ()))
    commits = []
    for commit in ids:
        commits.append(replay_commit(measured, control, commit, policy, asked.group))
        print_commit(commits[-1])
    return commits, summarize(commits, measured)


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone", type=Path)
    parser.add_argument("policy", type=Path)
    parser.add_argument("-n", "--commits", type=int, default=100, help="how many (default: 100)")
    parser.add_argument("--tip", default="HEAD", metavar="REV", help="the last commit")
    parser.add_argument(
        "--group",
        nargs="+",
        default=(),
        metavar="PATHSPEC",
        help="also count the commits that change only these paths",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write all the figures there")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="leave the clones and logs in this new folder"
    )
    asked = parser.parse_args()
    if asked.commits < 1:
        parser.error("--commits must be at least 1")
    if asked.keep and asked.keep.exists():
        parser.error(f"{asked.keep} exists, and its receipts would be reused")
    return asked


def main():
    asked = parse_arguments()
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    with nullcontext(asked.keep) if asked.keep else tempfile.TemporaryDirectory() as folder:
        commits, summary = replay(asked, Path(folder).resolve())
    print_summary(summary)
    if asked.json:
        document = {"summary": summary, "commits": [commit._asdict() for commit in commits]}
        asked.json.write_text(json.dumps(document, indent=2) + "\n")
    return 1 if summary["wrong_reuses"] else 0


if __name__ == "__main__":
    sys.exit(main())
