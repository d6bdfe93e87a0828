"""A repository: where its parts are, its settings, and its history."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

from git_evidence.git.command import Git, GitError, GitTooOld, wait_for_text_or_none, wait_for_output, split_z, wait_for_text
from git_evidence.git.objects import SUBMODULE, Commit, GitObject, ObjectStore, read_commit
from git_evidence.git.plumbing import READER, PlumbingObjects
from git_evidence.git.size_limit import size_guard
from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError, GcRaceError
from git_evidence.model.hints import Hint
from git_evidence.model.records import is_object_id
from git_evidence.model.refs import SNAPSHOTS_REF
from git_evidence.system.child import ChildProcess

GITLINK = SUBMODULE.decode()  # the mode of a submodule's entry
TRUE, FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "")
#: What is said, by git or by us, when an object or a draft of one has gone.
GONE: tuple[str, ...] = (
    "is missing from",
    "missing blob",
    "missing tree",
    "missing object",
    "invalid object",
)
GONE += ("bad object", "bad tree", "unable to read", "No such file")
LONGEST_GC = 12 * 3600  # seconds after which git too takes gc.pid for a leftover


class FileChange(NamedTuple):
    """A path in which two trees differ, with its id on each side that has it."""

    path: str
    old: str | None
    new: str | None
    submodule: bool


class Repository:
    """The repository that git finds from `cwd` with `env`; by default, from here.

    `while_git_starts` is called while git starts up.
    """

    #: Where policies are kept once they are parsed. Only the hooks have such a folder.
    parsed_policies: str | None = None

    def __init__(
        self,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        while_git_starts: Callable[[], object] = lambda: None,
    ) -> None:
        found_with = Git(cwd, dict(os.environ) if env is None else env)
        asking = found_with.start(
            *("rev-parse", "--is-inside-work-tree", "--path-format=absolute", "--git-dir"),
            *("--git-common-dir", "--git-path", "index"),
            *("--local-env-vars", "--show-cdup"),
        )
        self._reading_config = found_with.start("config", "-z", "-l")
        self._asked: dict[tuple[str, ...], ChildProcess] = {}
        reader = found_with.start(*READER)
        try:
            while_git_starts()
            self._locate(found_with, asking)
        except BaseException:
            for started in (asking, self._reading_config, reader):
                started.wait()
            raise
        self.objects = PlumbingObjects(self.git, size_guard(lambda: self.config), reader)
        self._gc_signs_at_first = self.gc_state()
        self._remembered_diff = lru_cache(maxsize=1)(self._diff)

    def _locate(self, found_with: Git, asking: ChildProcess) -> None:
        cwd = found_with.cwd
        try:
            answer = wait_for_text(asking, "rev-parse").split("\n")
        except GitError as error:
            if "not a git repository" in error.message:
                raise EvidenceError("not in a git repository", Hint(hints.git("init"))) from None
            raise
        if answer[1].startswith("--"):  # git repeats an option that it does not know
            raise GitTooOld
        inside, self.git_dir, self.common_dir, self.index, *rest = answer
        self._root = (
            os.path.realpath(os.path.join(cwd or ".", rest[-1])) if inside == "true" else ""
        )
        self.state_dir = os.path.join(self.common_dir, "evidence")
        self.object_folders = [os.path.join(self.common_dir, "objects")]
        #: The environment less all that would point another git at this repository.
        self.outside_env = {k: v for k, v in found_with.env.items() if k not in rest}
        pinned = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self._root} if self._root else {}
        self.git = Git(self._root or cwd, {**found_with.env, **pinned})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.objects.close()
        for started in (self._reading_config, *self._asked.values()):
            started.wait()
        if isinstance(error, EvidenceError) and self.is_caused_by_gc(error):
            raise GcRaceError(error.message) from None

    def start_query(self, *args: str) -> None:
        """Lets git work on a question, while we do other things, until `ask` wants the answer."""
        self._asked[args] = self.git.start(*args)

    def query(self, *args: str) -> str | None:
        return wait_for_text_or_none(self._asked.pop(args) if args in self._asked else self.git.start(*args))

    def reopen(self) -> "Repository":
        """The same repository, with its settings read anew."""
        return Repository(self.git.cwd, dict(self.git.env))

    def open_nested(self, path: str) -> "Repository":
        """The repository in this folder of the worktree."""
        env = {**self.outside_env, "GIT_DIR": ".git", "GIT_WORK_TREE": "."}
        return Repository(os.path.join(self.root, path), env)

    def move_ref(self, ref: str, new: str, old: GitObject | None) -> None:
        """It fails if the ref is not at `old`."""
        self.git_to_move(ref).run(
            "update-ref", "-m", "git-evidence", ref, new, old.id if old else ""
        )

    def git_to_move(self, ref: str) -> Git:
        """It starts no reflog for the snapshots, since `git gc` complains of a tree in one."""
        unlogged = self.git._replace(options=("-c", "core.logAllRefUpdates=false"))
        return unlogged if ref == SNAPSHOTS_REF else self.git

    def gc_state(self) -> tuple[bool, int]:
        """Whether `git gc` is running, and a number that each one changes."""
        is_running = False
        with suppress(FileNotFoundError):
            started = os.stat(os.path.join(self.common_dir, "gc.pid")).st_mtime
            is_running = time.time() - started < LONGEST_GC
        try:
            return is_running, os.stat(os.path.join(self.object_folders[0], "pack")).st_mtime_ns
        except FileNotFoundError:
            return is_running, 0

    def gc_may_have_run(self) -> bool:
        """Whether one may have run at any time since this was opened."""
        signs = self.gc_state()
        return signs[0] or signs != self._gc_signs_at_first

    def is_caused_by_gc(self, error: EvidenceError) -> bool:
        is_news = not isinstance(error, GcRaceError)
        return is_news and any(word in error.message for word in GONE) and self.gc_may_have_run()

    @property
    def has_worktree(self) -> bool:
        return bool(self._root)

    @property
    def root(self) -> str:
        if not self._root:
            raise EvidenceError(
                "this needs a worktree, and there is none here", Hint(advice="cd into one")
            )
        return self._root

    @cached_property
    def config(self) -> dict[str, str]:
        """The settings in force, by their names as git prints them: mostly in lower case."""
        listed = split_z(wait_for_output(self._reading_config, "config"))
        entries = (item.partition("\n") for item in listed)
        return {key: value if has_value else "true" for key, has_value, value in entries}

    @property
    def runs_no_hooks(self) -> bool:
        """As in Gemini CLI's shell."""
        return self.config.get("core.hookspath") == ""

    @cached_property
    def hooks_dir(self) -> str:
        if self.runs_no_hooks:
            raise EvidenceError(
                "core.hooksPath is empty here, so git runs no hooks",
                Hint(
                    hints.git("config", "--show-origin", "core.hooksPath"),
                    "use a shell in which it is not; see",
                ),
            )
        # Git refuses to make absolute a path that leads through a file, as a worktree's .git is.
        named = self.git.text("rev-parse", "--git-path", "hooks")
        return os.path.realpath(os.path.join(self.git.cwd or "", named))

    def flag(self, name: str, default: bool) -> bool:
        """A setting that is true or false, in any of git's spellings."""
        word = self.config.get(name, str(default)).lower()
        if word not in (*TRUE, *FALSE):
            raise EvidenceError(
                f"{name} is '{word}', and must be true or false",
                Hint(hints.git("config", name, str(not default).lower())),
            )
        return word in TRUE

    @cached_property
    def bulk_objects(self) -> ObjectStore:
        """For jobs of many objects, which repay the cost of importing pygit2."""
        # libgit2 would not fetch what a partial clone lacks, set a shared repository's
        # permissions, or look where the environment says that objects are.
        moved = {"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"} & set(self.git.env)
        if moved or self.is_partial or "core.sharedrepository" in self.config:
            return self.objects
        from git_evidence.git.libgit import LibgitObjects

        return LibgitObjects.open(self.git_dir, self.objects.size_guard) or self.objects

    @property
    def is_partial(self) -> bool:
        return any(key.endswith((".promisor", "extensions.partialclone")) for key in self.config)

    @property
    def id_length(self) -> int:
        return 64 if self.config.get("extensions.objectformat") == "sha256" else 40

    def is_valid_id(self, object_id: str) -> bool:
        return is_object_id(object_id) and len(object_id) == self.id_length

    @cached_property
    def worktrees(self) -> list[str]:
        return [path for path, _ in self.worktree_heads()]

    def worktree_heads(self) -> list[tuple[str, str | None]]:
        """Each root with its HEAD as it is now: zeros before a first commit, and None if bare."""
        lines = split_z(self.git.run("worktree", "list", "--porcelain", "-z"))
        return [
            (path.removeprefix("worktree "), head[5:] if head.startswith("HEAD ") else None)
            for path, head in pairwise(lines)
            if path.startswith("worktree ")
        ]

    def head(self) -> Commit | None:
        return read_commit(self.objects, "HEAD")

    def find_commit(self, revision: str) -> Commit | None:
        found = self.git.text_or_none("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        return read_commit(self.objects, found) if found else None

    def commit(self, revision: str) -> Commit:
        """The commit that a user named."""
        if commit := self.find_commit(revision):
            return commit
        if revision == "HEAD":
            raise EvidenceError("there is no commit yet", Hint(hints.evidence("status")))
        raise EvidenceError(
            f"'{revision}' does not name a commit", Hint(hints.git("log", "--oneline"))
        )

    def full_ref_name(self, revision: str) -> str:
        """The full name of the ref that a revision is, if it is one."""
        options = ("--verify", "--quiet", "--symbolic-full-name", "--end-of-options")
        return self.git.text_or_none("rev-parse", *options, revision) or ""

    def is_ancestor(self, commit: str, of: str) -> bool:
        return commit == of or self.git.text_or_none("merge-base", "--is-ancestor", commit, of) is not None

    def diff(self, old_tree: str, new_tree: str) -> list[FileChange]:
        """A stale check's tree is mostly HEAD's, so the last answer is often the next."""
        return list(self._remembered_diff(old_tree, new_tree)) if old_tree != new_tree else []

    def _diff(self, old_tree: str, new_tree: str) -> list[FileChange]:
        options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
        # Git would read the whole index first, and has no use for it.
        git = self.git.with_env(GIT_INDEX_FILE=f"{self.index}.none")
        words = split_z(git.run("diff-tree", *options, old_tree, new_tree, "--"))
        changes = []
        for summary, path in zip(words[::2], words[1::2], strict=True):
            *modes, old, new, status = summary[1:].split()
            sides = (None if status == "A" else old, None if status == "D" else new)
            changes.append(FileChange(path, *sides, GITLINK in modes))
        return changes

    def status(self, paths: Sequence[str] = ()) -> list[str]:
        """The entries of `git status --porcelain`, for these paths or for all."""
        git = self.git._replace(options=("--no-optional-locks", "--literal-pathspecs"))
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames")
        return (git.text_or_none("status", *options, "--", *paths) or "").split("\0")[:-1]

    def id_on_disk(self, path: str) -> str | None:
        """The id that `git add` would give a file of the worktree."""
        return self.git.text_or_none("hash-object", "--", path)
