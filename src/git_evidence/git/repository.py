"""An open repository: its folders, its settings, its objects, and the commonest questions."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Self

from git_evidence.git.command import (
    Git,
    GitError,
    GitTooOld,
    split_z,
    wait_for_output,
    wait_for_text,
    wait_for_text_or_none,
)
from git_evidence.git.objects import SUBMODULE, Commit, GitObject, ObjectStore, read_commit
from git_evidence.git.plumbing import READER_COMMAND, PlumbingObjects
from git_evidence.git.size_limit import make_size_guard
from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError, GcRaceError, NoRepository
from git_evidence.model.hints import Hint
from git_evidence.model.records import is_object_id
from git_evidence.model.refs import SNAPSHOTS_REF
from git_evidence.system.child import ChildProcess

if TYPE_CHECKING:
    from git_evidence.git.connections import SharedConnections

GITLINK = SUBMODULE.decode()  # the mode of a submodule's entry, as git prints it
TRUE_WORDS = ("true", "yes", "on", "1")
FALSE_WORDS = ("false", "no", "off", "0", "")
#: Parts of the errors, git's or ours, which mean that an object or its temporary file has gone.
MISSING_OBJECT_PHRASES = (
    "is missing from",
    "missing blob",
    "missing tree",
    "missing object",
    "invalid object",
    "bad object",
    "bad tree",
    "unable to read",
    "No such file",
)
STALE_GC_PID_AGE = 12 * 3600  # seconds after which git itself takes gc.pid for a leftover


class FileChange(NamedTuple):
    """A path in which two trees differ, with its id on each side that has it."""

    path: str
    old: str | None
    new: str | None
    submodule: bool


class GcState(NamedTuple):
    is_running: bool
    pack_folder_mtime_ns: int  # every `git gc` changes this


class Repository:
    """The repository that git finds from `cwd` with `env`, which default to this process's.

    Opening one starts three git processes. `while_git_starts` is called before waiting for them,
    so that a hook can do its imports in that time.
    """

    #: The folder in which parsed policies are cached. Only the hooks set one.
    policy_cache_dir: str | None = None

    def __init__(
        self,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        while_git_starts: Callable[[], object] = lambda: None,
    ) -> None:
        git = Git(cwd, dict(os.environ) if env is None else env)
        try:
            self._open(git, while_git_starts)
        except GitError as error:
            if "safe.bareRepository" not in error.message:
                raise
            from git_evidence.git.bare import with_explicit_git_dir  # spares the hooks

            self._open(with_explicit_git_dir(git), while_git_starts)

    def _open(self, git: Git, while_git_starts: Callable[[], object]) -> None:
        rev_parse = git.start(
            *("rev-parse", "--is-inside-work-tree", "--path-format=absolute", "--git-dir"),
            *("--git-common-dir", "--git-path", "index"),
            *("--local-env-vars", "--show-cdup"),
        )
        self._config_process = git.start("config", "-z", "-l")
        self._started_queries: dict[tuple[str, ...], ChildProcess] = {}
        reader = git.start(*READER_COMMAND)
        try:
            while_git_starts()
            self._read_locations(git, rev_parse)
        except BaseException:
            for process in (rev_parse, self._config_process, reader):
                process.wait()
            raise
        self.objects = PlumbingObjects(self.git, make_size_guard(lambda: self.config), reader)
        self._gc_state_when_opened = self.gc_state()
        self._cached_diff = lru_cache(maxsize=1)(self._diff)

    def _read_locations(self, git: Git, rev_parse: ChildProcess) -> None:
        """Set the repository's paths from the output of `git rev-parse`."""
        try:
            lines = wait_for_text(rev_parse, "rev-parse").split("\n")
        except GitError as error:
            if "not a git repository" in error.message:
                raise NoRepository("not in a git repository", _no_repository_hint(git)) from None
            raise
        if lines[1].startswith("--"):  # git echoes an option that it does not know
            raise GitTooOld
        # `rest` names git's per-repository variables; in a worktree, the way to its root follows.
        in_worktree, self.git_dir, self.common_dir, self.index, *rest = lines
        self._root = ""
        if in_worktree == "true":
            self._root = os.path.realpath(os.path.join(git.cwd or ".", rest[-1]))
        #: The folder for the files of git-evidence that are not in git's objects.
        self.state_dir = os.path.join(self.common_dir, "evidence")
        #: The repository's own object folder comes first, and new objects go to the last.
        self.object_folders = [os.path.join(self.common_dir, "objects")]
        #: The environment without the variables that would point another git at this repository.
        self.outside_env = {name: value for name, value in git.env.items() if name not in rest}
        locations = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self._root} if self._root else {}
        self.git = Git(self._root or git.cwd, {**git.env, **locations})

    @property
    def journal_dir(self) -> str:
        """The folder in which each run keeps its receipt until that is in the notes."""
        return os.path.join(self.state_dir, "running")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        self.objects.close()
        if "connections" in vars(self):
            self.connections.close()
        for process in (self._config_process, *self._started_queries.values()):
            process.wait()
        if isinstance(error, EvidenceError) and self.is_caused_by_gc(error):
            raise GcRaceError(error.message) from None

    def end_processes(self) -> None:
        """End the git processes that stay open between calls. The repository remains usable.

        They take six file descriptors. macOS allows 256, and there may be many submodules.
        """
        _ = self.config  # reading it ends its process
        self.objects.close()

    def start_query(self, *args: str) -> None:
        """Start a git command in the background, for a later `query` with the same arguments."""
        self._started_queries[args] = self.git.start(*args)

    def query(self, *args: str) -> str | None:
        """Return a git command's output, or None if it fails. See `start_query`."""
        process = self._started_queries.pop(args, None) or self.git.start(*args)
        return wait_for_text_or_none(process)

    def reopen(self) -> "Repository":
        """Open the same repository again, with its settings read afresh."""
        return Repository(self.git.cwd, dict(self.git.env))

    def open_nested(self, path: str) -> "Repository":
        """Open the submodule or other repository in this folder of the worktree."""
        env = {**self.outside_env, "GIT_DIR": ".git", "GIT_WORK_TREE": "."}
        return Repository(os.path.join(self.root, path), env)

    def move_ref(self, ref: str, new: str, old: GitObject | None) -> None:
        """Set the ref to `new`, or raise `GitError` if it is not at `old`.

        Most callers want `refs.advance_ref`, which retries and guards against `git gc`.
        """
        git = self.git_for_moving(ref)
        git.run("update-ref", "-m", "git-evidence", ref, new, old.id if old else "")

    def git_for_moving(self, ref: str) -> Git:
        """Return the `Git` with which to update this ref.

        The snapshots' ref gets no reflog: it names a tree, and `git gc` complains of those in one.
        """
        if ref == SNAPSHOTS_REF:
            return self.git.with_options("-c", "core.logAllRefUpdates=false")
        return self.git

    def gc_state(self) -> GcState:
        is_running, mtime_ns = False, 0
        with suppress(FileNotFoundError):
            started = os.stat(os.path.join(self.common_dir, "gc.pid")).st_mtime
            is_running = time.time() - started < STALE_GC_PID_AGE
        with suppress(FileNotFoundError):
            mtime_ns = os.stat(os.path.join(self.object_folders[0], "pack")).st_mtime_ns
        return GcState(is_running, mtime_ns)

    def gc_may_have_run(self) -> bool:
        """Return whether `git gc` may have run at any time since the repository was opened."""
        state = self.gc_state()
        return state.is_running or state != self._gc_state_when_opened

    def is_caused_by_gc(self, error: EvidenceError) -> bool:
        """Return whether the error should be reported as a `GcRaceError`, and is not one yet."""
        is_about_missing_object = any(phrase in error.message for phrase in MISSING_OBJECT_PHRASES)
        is_reported = isinstance(error, GcRaceError)
        return is_about_missing_object and not is_reported and self.gc_may_have_run()

    @property
    def has_worktree(self) -> bool:
        return bool(self._root)

    @property
    def root(self) -> str:
        """The top folder of the worktree. Raises if there is no worktree."""
        if not self._root:
            hint = Hint(advice="cd into one")
            raise EvidenceError("this needs a worktree, and there is none here", hint)
        return self._root

    @cached_property
    def config(self) -> dict[str, str]:
        """The settings in force, by their names as git prints them: mostly in lower case."""
        return parse_config(wait_for_output(self._config_process, "config"))

    @property
    def runs_no_hooks(self) -> bool:
        """Whether hooks are turned off by an empty core.hooksPath, as in Gemini CLI's shell."""
        return self.config.get("core.hookspath") == ""

    @cached_property
    def hooks_dir(self) -> str:
        if self.runs_no_hooks:
            show_origin = hints.git("config", "--show-origin", "core.hooksPath")
            raise EvidenceError(
                "core.hooksPath is empty here, so git runs no hooks",
                Hint(show_origin, "use a shell in which it is not; see"),
            )
        # Git refuses to make absolute a path that leads through a file, as a worktree's .git is.
        path = self.git.text("rev-parse", "--git-path", "hooks")
        return os.path.realpath(os.path.join(self.git.cwd or "", path))

    def flag(self, name: str, default: bool) -> bool:
        """Return a boolean setting, which may use any of git's words for true and false."""
        word = self.config.get(name, str(default)).lower()
        if word not in (*TRUE_WORDS, *FALSE_WORDS):
            raise EvidenceError(
                f"{name} is '{word}', and must be true or false",
                Hint(hints.git("config", name, str(not default).lower())),
            )
        return word in TRUE_WORDS

    def set_permissions(self, path: str | os.PathLike[str]) -> None:
        """Apply `core.sharedRepository` to a new file or folder, if it is in the git directory.

        Call this for all that is created in `state_dir`, or other users cannot write there.
        """
        setting, path = self.config.get("core.sharedrepository"), os.fspath(path)
        if setting and path.startswith(f"{self.common_dir}/"):
            from git_evidence.git.permissions import apply_shared_mode  # spares the hooks

            apply_shared_mode(setting, path, self.state_dir)

    @cached_property
    def bulk_objects(self) -> ObjectStore:
        """The object store for writing so many objects that importing pygit2 pays off."""
        # libgit2 would not fetch what a partial clone lacks, set a shared repository's
        # permissions, or look where the environment says that objects are.
        redirects = {"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"} & set(self.git.env)
        if redirects or self.is_partial or "core.sharedrepository" in self.config:
            return self.objects
        from git_evidence.git.libgit import LibgitObjects  # spares the hooks pygit2

        return LibgitObjects.open(self.git_dir, self.objects.size_guard) or self.objects

    @cached_property
    def connections(self) -> "SharedConnections":
        """The connections to remotes, which stay open until the repository is closed."""
        from git_evidence.git.connections import SharedConnections  # spares a hook that opens none

        return SharedConnections(self)

    @property
    def is_partial(self) -> bool:
        """Whether this is a partial clone, which fetches objects when they are needed."""
        return any(key.endswith((".promisor", "extensions.partialclone")) for key in self.config)

    @property
    def id_length(self) -> int:
        return 64 if self.config.get("extensions.objectformat") == "sha256" else 40

    def is_valid_id(self, text: str) -> bool:
        """Return whether the text has the form of an object id in this repository."""
        return is_object_id(text) and len(text) == self.id_length

    @cached_property
    def worktrees(self) -> list[str]:
        """The roots of all worktrees."""
        return [path for path, _ in self.worktree_heads()]

    def worktrees_among(self, untracked: Iterable[str]) -> set[str]:
        """Return the untracked paths that are other worktrees of this repository.

        Git lists such a folder as one path, with a final slash.
        """
        if not (folders := [path for path in untracked if path.endswith("/")]):
            return set()
        roots = {os.path.realpath(root) for root, _ in self.worktree_heads()}
        return {path for path in folders if os.path.realpath(f"{self.root}/{path}") in roots}

    def worktree_heads(self) -> list[tuple[str, str | None]]:
        """List each worktree's root and current HEAD: zeros before a first commit, None if bare."""
        lines = split_z(self.git.run("worktree", "list", "--porcelain", "-z"))
        return [
            (path.removeprefix("worktree "), head[5:] if head.startswith("HEAD ") else None)
            for path, head in pairwise(lines)
            if path.startswith("worktree ")
        ]

    def head(self) -> Commit | None:
        return read_commit(self.objects, "HEAD")

    def find_commit(self, revision: str) -> Commit | None:
        """Return the commit that a revision such as `main~2` names, or None if it names none."""
        options = ("--verify", "--quiet", "--end-of-options")
        object_id = self.git.text_or_none("rev-parse", *options, revision)
        return read_commit(self.objects, object_id) if object_id else None

    def commit(self, revision: str) -> Commit:
        """Return the commit that a user named, or raise an error for that user."""
        if commit := self.find_commit(revision):
            return commit
        if revision == "HEAD":
            raise EvidenceError("there is no commit yet", Hint(hints.evidence("status")))
        hint = Hint(hints.git("log", "--oneline"))
        raise EvidenceError(f"'{revision}' does not name a commit", hint)

    def full_ref_name(self, revision: str) -> str:
        """Return the full name of the ref that a revision names, or "" if it is no ref."""
        options = ("--verify", "--quiet", "--symbolic-full-name", "--end-of-options")
        return self.git.text_or_none("rev-parse", *options, revision) or ""

    def is_ancestor(self, commit: str, descendant: str) -> bool:
        """Return whether `descendant` reaches `commit`. A commit is its own ancestor."""
        if commit == descendant:
            return True
        return self.git.text_or_none("merge-base", "--is-ancestor", commit, descendant) is not None

    def diff(self, old_tree: str, new_tree: str) -> list[FileChange]:
        """List the files in which two trees differ.

        The last result is cached, since several stale checks usually ask for the same diff.
        """
        return list(self._cached_diff(old_tree, new_tree)) if old_tree != new_tree else []

    def _diff(self, old_tree: str, new_tree: str) -> list[FileChange]:
        options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
        # Git would first read the whole index, for which it has no use here.
        git = self.git.with_env(GIT_INDEX_FILE=f"{self.index}.none")
        fields = split_z(git.run("diff-tree", *options, old_tree, new_tree, "--"))
        changes = []
        for summary, path in zip(fields[::2], fields[1::2], strict=True):
            *modes, old, new, status = summary[1:].split()
            sides = (None if status == "A" else old, None if status == "D" else new)
            changes.append(FileChange(path, *sides, GITLINK in modes))
        return changes

    def status(self, paths: Sequence[str] = ()) -> list[str]:
        """Return the entries of `git status --porcelain`, for these paths or for all.

        As in a snapshot, the repository's other worktrees are left out.
        """
        git = self.git.with_options("--no-optional-locks", "--literal-pathspecs")
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames")
        entries = (git.text_or_none("status", *options, "--", *paths) or "").split("\0")[:-1]
        worktrees = self.worktrees_among(entry[3:] for entry in entries if entry.startswith("??"))
        return [entry for entry in entries if entry[3:] not in worktrees]

    def id_on_disk(self, path: str) -> str | None:
        """Return the id that `git add` would give a worktree file, or None if it is unreadable."""
        return self.git.text_or_none("hash-object", "--", path)


def parse_config(listing: bytes) -> dict[str, str]:
    """Return the settings in the output of `git config -z -l`."""
    entries = (item.partition("\n") for item in split_z(listing))
    return {key: value if has_value else "true" for key, has_value, value in entries}


def _no_repository_hint(git: Git) -> Hint:
    """Return how to get a repository here. A jj workspace has one, which git cannot find."""
    from pathlib import Path  # not at the top, to spare the hooks its import

    with suppress(OSError):
        folder = Path(git.cwd or ".").absolute()
        if any((parent / ".jj").is_dir() for parent in (folder, *folder.parents)):
            colocate = hints.command("jj", "git", "colocation", "enable")
            return Hint(colocate, "use jj's main workspace; if that has no .git either")
    return Hint(hints.git("init"))
