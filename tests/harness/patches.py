"""Reads patches and applies them to trees, without the command line."""

from contextlib import contextmanager

from git_evidence.git.objects import entry_at, is_file, require_object
from git_evidence.git.patch import apply_patch
from git_evidence.git.repository import Repository
from git_evidence.patches.diff import read_diff
from harness.repo import Repo

FIVE = "one\ntwo\nthree\nfour\nfive\n"
FIXED = FIVE.replace("three", "THREE")


def raw(text):
    return text if isinstance(text, bytes) else text.encode()


def indented(text, by="   "):
    return "".join(by + line if line.strip() else line for line in text.splitlines(True))


def read(patch, files):
    return read_diff(raw(patch), {path: raw(text) for path, text in files.items()}.get)


class Project:
    def __init__(self, repo, opened):
        self.repo, self.opened, self.git = repo, opened, opened.git

    def tree(self, files):
        stream = b"commit refs/heads/made\ncommitter T <t@example.com> 0 +0000\ndata 0\n"
        for path, text in files.items():
            stream += b"M 644 inline %s\ndata %d\n%s\n" % (raw(path), len(raw(text)), raw(text))
        return self.git.text("fast-import", "--force", stdin=stream + b'ls ""\n').split()[2]

    def content(self, tree, path):
        entry = entry_at(self.opened.objects, tree, path)
        return (
            require_object(self.opened.objects, entry[1]).data
            if entry and is_file(entry[0])
            else None
        )

    def apply(self, tree, patch):
        diff = read_diff(raw(patch), lambda path: self.content(tree, path))
        result = apply_patch(self.opened, tree, diff.text, keep=True)
        changed = {change.path for change in self.opened.diff(tree, result)}
        named = {path for touch in diff.touched for path in touch if path}
        assert {touch.new or touch.old for touch in diff.touched} <= changed <= named
        return result

    def gives(self, before, patch, after):
        tree = self.tree(before)
        result = self.apply(tree, patch)
        paths = {*before, *after, *(change.path for change in self.opened.diff(tree, result))}
        found = {path: text for path in paths if (text := self.content(result, path)) is not None}
        assert found == {path: raw(text) for path, text in after.items()}, patch


@contextmanager
def empty_project(folder):
    folder.mkdir()
    repo = Repo(folder)
    repo.git("init", "-qb", "main", "--template=")
    with Repository(str(repo.path)) as opened:
        yield Project(repo, opened)
