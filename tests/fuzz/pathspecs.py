"""A pathspec that is accepted selects the files that git selects."""

from harness import Repo

from git_evidence.git.narrow import Narrower
from git_evidence.git.repository import Repository
from git_evidence.model.paths import is_valid_text
from git_evidence.model.pathspec import parse_pathspec

SEEDS = [
    *(b"src", b"src/*.py", b"./a/../b", b":/src/", b":(glob)**/a.py", b":(glob)src/**", b"?"),
    *(
        b":(icase)SRC/[a-c].*",
        b":(literal)x*y",
        b"x\\*y",
        b"[!a]*",
        b":(glob,icase)*/[^b]",
        b"[]a]",
    ),
    *(b":(top)a", b"[a-]", b"*[B-a]", b":(glob)s**/b"),
]
FOLDERS = ["", "src/", "src/a b/", "Docs/", "[x]/"]
NAMES = ["a", "B", "a.py", "x*y", "-", "]", "!", "^", "\\", "é", ":"]


def target(folder):
    repo = Repo.create(folder / "files")
    files = {start + name: "" for start in FOLDERS for name in NAMES}
    repo.commit(files=files)
    tree = repo.git("rev-parse", "HEAD^{tree}")

    def check(data):
        if not is_valid_text(text := data.decode(errors="replace")):
            return
        try:
            pathspec = parse_pathspec(text)
        except ValueError:
            return
        assert not pathspec.path.startswith(b"/") and b".." not in pathspec.path.split(b"/")
        ours = {name for name in files if pathspec.matches(name.encode()) != pathspec.excludes}
        with Repository(str(repo.path)) as opened:
            assert bool(Narrower(opened.objects, (pathspec,)).narrow(tree)[0]) == bool(ours)
        if pathspec.ignores_case and any(c.isupper() for c in text.partition("[")[2]):
            return  # git folds the case of the name, and not that of a set
        theirs = repo.call("git", "ls-files", "-z", "--", text)
        assert ours == set(theirs.stdout.split("\0")) - {""}, (text, ours, theirs)

    return SEEDS, check
