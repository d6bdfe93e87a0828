"""What the worktree holds besides HEAD, and the commands that commit it or set it aside."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from git_evidence.git.excludes import command_to_ignore, exclude_file, ignore_rules, tool_folder
from git_evidence.git.objects import Commit, entry_at
from git_evidence.git.repository import Repository
from git_evidence.git.tracked import ignored_paths, is_ignored
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import ShellCommand, abbreviated, chain, command, git, run_command
from git_evidence.model.policy import Check, Policy
from git_evidence.model.records import Receipt
from git_evidence.runner.products import products_among

LARGE_INDEX = 2 << 20  # bytes, about 20,000 files: beyond it `git status` is slower than the hook
MAX_PATHS_IN_A_HINT = 8
INDEX_FLAGS = ("assume-unchanged", "skip-worktree")  # either hides a file's edits from git
OPERATION_FILES = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
UNTRACKED = "??"


def user_path(repo: Repository, path: str) -> str:
    """Return a path relative to the user's folder, which in a hook is GIT_PREFIX."""
    if not repo.has_worktree:
        return path
    user_folder = os.path.join(os.getcwd(), os.environ.get("GIT_PREFIX", ""))
    return os.path.relpath(os.path.join(repo.root, path), user_folder)


class WorktreeState:
    """Asks git about the worktree, at most once for each question and only when it is asked."""

    def __init__(self, repo: Repository, policy: Policy, local_receipts: Sequence[Receipt]) -> None:
        self._repo = repo
        self._policy = policy
        self._receipts = local_receipts

    @cached_property
    def head(self) -> Commit | None:
        return self._repo.head() if self._repo.has_worktree else None

    def is_at(self, commit: Commit) -> bool:
        return bool(self.head and self.head.tree == commit.tree)

    @cached_property
    def is_assumed_clean(self) -> bool:
        """Whether looking would take too long, and the last run saw no uncommitted change."""
        return self._is_large and not any(receipt.dirty for receipt in self._receipts[:1])

    @cached_property
    def changed(self) -> list[str]:
        """The paths that differ from HEAD, apart from the checks' reports and outputs."""
        paths = [*(path for _, path in self._entries), *self._hidden]
        return [path for path in dict.fromkeys(paths) if path not in self._products]

    @cached_property
    def untracked(self) -> set[str]:
        return {path for code, path in self._entries if code == UNTRACKED}

    @cached_property
    def submodules(self) -> list[str]:
        """The changed submodules, whose changes no stash takes."""
        return [
            path for path in self.changed if self._is_repository(path) and path not in self.strays
        ]

    @cached_property
    def strays(self) -> list[str]:
        """The untracked paths that belong in no commit: secrets, repositories, a tool's files."""
        left_by_runs = {path for receipt in self._receipts for path in receipt.created_paths}
        return [
            path
            for path in self.changed
            if path in self.untracked and path.isprintable()
            if path in left_by_runs
            or tool_folder(path)
            or self._is_repository(path)
            or is_secret(path)
        ]

    def is_needed_by(self, checks: Sequence[Check]) -> bool:
        """Return whether a check may need ignored files that nothing would give a clean copy."""
        is_prepared = bool(checks) and all(
            check.has_setup or check.runs_in_copy for check in checks
        )
        return not is_prepared and bool(self.head) and (self._is_large or bool(self._ignored))

    def user_paths(self, paths: Iterable[str]) -> list[str]:
        return [user_path(self._repo, path) for path in paths]

    def ignore_command(self, paths: Iterable[str]) -> ShellCommand | None:
        file = user_path(self._repo, exclude_file(self._repo))
        rules = ignore_rules(paths)
        return command_to_ignore(self._repo, rules, file) if rules else None

    def commit_command(self, paths: Collection[str], *options: str) -> ShellCommand | None:
        """Return a command that commits these changed paths, as they are on disk, and no other.

        Returns None if one of them looks secret, or if such a command would be too long.
        """
        if any(map(is_secret, paths)):
            return None
        unstaged = {*self._hidden, *(path for code, path in self._entries if code[1] != " ")}
        staged = {path for code, path in self._entries if code[0] not in " ?"}
        commit = git("commit", *options)
        if len(paths) <= MAX_PATHS_IN_A_HINT and all(path.isprintable() for path in paths):
            to_add = self.user_paths(path for path in paths if path in unstaged)
            add = git("add", "--", *to_add) if to_add else None
            if not staged.issubset(paths):
                commit = git("commit", *options, "--", *self.user_paths(paths))
        elif (staged | unstaged).issubset(paths):
            add = git("add", "--all", *self._without_inner_worktrees())
        elif (staged | unstaged) - self.untracked == set(paths):
            add = git("add", "--update")
        else:
            return None
        return chain(*self._unhide_commands(paths), add, commit)

    def has_as_tested(self, paths: Collection[str], tested_tree: str) -> bool:
        """Return whether each path is uncommitted, and is on disk just as in the tested tree."""
        if not set(self.changed).issuperset(paths):
            return False
        from git_evidence.gate.worktree import worktree_to_judge  # spares most refusals

        try:
            since = self._repo.diff(tested_tree, worktree_to_judge(self._repo).tree)
        except EvidenceError:
            return False
        return {change.path for change in since}.isdisjoint(paths)

    def run_on(
        self, commit: Commit, run: ShellCommand, seen_by_runs: Collection[str] = ()
    ) -> ShellCommand | None:
        """Return a command that makes the worktree match the commit for `run`, then restores it.

        Returns None if git cannot do so safely. `seen_by_runs` are files that earlier runs had in
        their snapshots, and that the commit lacks.
        """
        if not self.head:
            return None
        switched = self._repo.diff(self.head.tree, commit.tree)
        stashed = [path for path in self.changed if path not in self.strays]
        overwritten = (c.path for c in switched if c.old is None and c.path not in stashed)
        if (
            self.submodules
            or any(change.submodule for change in switched)
            or any(os.path.isfile(os.path.join(self._repo.root, path)) for path in overwritten)
            or ((switched or stashed) and self._is_mid_operation())
        ):
            return None
        to_ignore = self.strays
        if any(path.endswith(".gitignore") for path in (*stashed, *(c.path for c in switched))):
            to_ignore = [*to_ignore, *self._ignored_among(seen_by_runs)]  # their rule may go
        before, after = [self.ignore_command(to_ignore)], []
        if stashed:
            before += [*self._unhide_commands(stashed), self._stash_command()]
            after.append(git("stash", "pop", "--index"))
        if switched:
            before.append(git("switch", "--detach", abbreviated(commit.id)))
            after.insert(0, git("checkout", "-"))
        return chain(*before, ShellCommand(f"{{ {run}; {chain(*after)}; }}") if after else run)

    @cached_property
    def _is_large(self) -> bool:
        return os.path.exists(self._repo.index) and os.path.getsize(self._repo.index) > LARGE_INDEX

    @cached_property
    def _entries(self) -> list[tuple[str, str]]:
        """The two letters and the path of each line of `git status`."""
        entries = self._repo.status() if self.head and not self.is_assumed_clean else []
        return [(entry[:2], entry[3:].removesuffix("/")) for entry in entries]

    @cached_property
    def _products(self) -> set[str]:
        if not self.untracked:
            return set()
        patterns = self._policy.product_patterns
        declared = products_among(self._repo.root, patterns, list(self.untracked))
        return declared.union(*(r.artifacts for r in self._receipts[:1])) & self.untracked

    @cached_property
    def _hidden(self) -> list[str]:
        """The edits that git is told to overlook, as far as the last run here found them."""
        last = next((receipt for receipt in self._receipts if not receipt.clean_copy), None)
        if not (last and self.head):
            return []
        return [
            path
            for path in last.hidden_paths
            if (entry := entry_at(self._repo.objects, self.head.tree, path))
            and entry[1] != self._repo.id_on_disk(path)
        ]

    @cached_property
    def _ignored(self) -> list[str]:
        return ignored_paths(self._repo)

    def _ignored_among(self, files: Collection[str]) -> list[str]:
        """Return the ignored files and folders that are, or hold, one of these files."""
        return [
            entry
            for entry in (self._ignored if files else ())
            if any(f"{file}/".startswith(f"{entry.removesuffix('/')}/") for file in files)
        ]

    def _is_repository(self, path: str) -> bool:
        full_path = os.path.join(self._repo.root, path)
        return os.path.lexists(os.path.join(full_path, ".git")) and not os.path.islink(full_path)

    def _without_inner_worktrees(self) -> list[str]:
        """Return the pathspecs that keep `git add --all` from adding the other worktrees."""
        inside = f"{self._repo.root}/"
        paths = (w.removeprefix(inside) for w in self._repo.worktrees if w.startswith(inside))
        excluded = [f":!/{path}" for path in paths if not is_ignored(self._repo, path)]
        return ["--", ":/", *excluded] if excluded else []

    def _is_mid_operation(self) -> bool:
        """Return whether a stash would fail, or would end a merge or the like."""
        files = (os.path.join(self._repo.git_dir, name) for name in OPERATION_FILES)
        has_open_entry = any("U" in code or code[1] == "A" for code, _ in self._entries)
        return has_open_entry or any(map(os.path.exists, files))

    def _unhide_commands(self, paths: Iterable[str]) -> list[ShellCommand]:
        hidden = self.user_paths(path for path in paths if path in self._hidden)
        return [git("update-index", f"--no-{f}", "--", *hidden) for f in INDEX_FLAGS if hidden]

    def _stash_command(self) -> ShellCommand:
        """Leave reports and outputs on disk, since git would not restore them over new ones."""
        kept = sorted(self._products)
        if len(kept) > MAX_PATHS_IN_A_HINT:
            kept = [path for group in self._policy.product_patterns for path in group.included]
        excluded = [f":!/{path}" for path in kept if not os.path.isabs(path)]
        if not excluded:
            return git("stash", "-u")
        # Given paths, git removes even the user's own folder, if the stash takes all that is in it.
        root = user_path(self._repo, ".")
        to_root = command("cd", root) if root != "." else None
        return chain(to_root, git("stash", "-u", "--", ":/", *excluded))


def command_to_test(
    repo: Repository, commit: Commit, policy: Policy, names: Sequence[str] = ()
) -> ShellCommand:
    """Return the command that runs the named or required checks on a commit, where they work."""
    worktree = WorktreeState(repo, policy, [])
    checks = policy.checks_named(names) or [check for check in policy.checks if check.required]
    here = worktree.run_on(commit, run_command(names)) if worktree.is_needed_by(checks) else None
    return here or run_command(names, commit.id)


def is_secret(path: str) -> bool:
    from git_evidence.runner.secret_files import is_secret_file  # spares most refusals

    return is_secret_file(path)
