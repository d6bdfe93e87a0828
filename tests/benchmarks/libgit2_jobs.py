"""Times one job for libgit2.py, in the current repository: libgit2_jobs.py JOB plumbing|pygit2

The clock counts the CPU time of this process and of git. It starts where a command would be: with
its modules imported, and the repository open.
"""

import hashlib
import importlib
import json
import os
import resource
import sys

import git_evidence.cli.run  # noqa: F401 (what pygit2 shares with a command is already imported)
from git_evidence.git.batch import BatchObjects
from git_evidence.git.narrow import Narrower
from git_evidence.git.objects import TREE, empty_tree, read_tree
from git_evidence.git.repository import FileChange, Repository
from git_evidence.model.pathspec import parse_pathspec
from git_evidence.store.notes import Notes


class PlumbingJobs:
    """Each job, done through the git executable."""

    def __init__(self, repo, tree, changed_tree):
        self.repo, self.tree, self.changed_tree = repo, tree, changed_tree
        self.objects = repo.objects

    def list_files(self):
        return [(c.path, c.new) for c in self.repo.diff(empty_tree(self.tree), self.tree)]

    def walk_folders(self):
        """Count the files by reading one folder at a time, as a walk that can skip some must."""

        def count(tree):
            entries = read_tree(self.objects, tree).values()
            return sum(count(raw_id.hex()) if mode == TREE else 1 for mode, raw_id in entries)

        return count(self.tree)

    def diff_one_file(self):
        return self.repo.diff(self.tree, self.changed_tree)

    def narrow_to_folder(self):
        return Narrower(self.objects, (parse_pathspec("d0/e1"),)).narrow(self.tree)[0]

    def narrow_by_suffix(self):
        return Narrower(self.objects, (parse_pathspec("*7.txt"),)).narrow(self.tree)[0]

    def search_notes(self):
        return sorted(record.id for record in Notes(self.objects).search("abc"))

    def store_outputs(self):
        with BatchObjects(self.repo) as objects:
            return write_blobs(objects)


class Pygit2Jobs(PlumbingJobs):
    """The same jobs on pygit2. The inherited ones differ only in their object store."""

    def __init__(self, repo, tree, changed_tree):
        super().__init__(repo, tree, changed_tree)
        self.objects = repo.bulk_objects
        self.libgit = self.objects._repository

    def list_files(self):
        def files(tree, prefix):
            for entry in tree:
                if entry.type_str == "tree":
                    yield from files(entry, f"{prefix}{entry.name}/")
                else:
                    yield prefix + entry.name, str(entry.id)

        return list(files(self.libgit[self.tree], ""))

    def walk_folders(self):
        def count(tree):
            return sum(count(entry) if entry.type_str == "tree" else 1 for entry in tree)

        return count(self.libgit[self.tree])

    def diff_one_file(self):
        diff = self.libgit[self.tree].diff_to_tree(self.libgit[self.changed_tree])
        return [
            FileChange(delta.new_file.path, str(delta.old_file.id), str(delta.new_file.id), False)
            for delta in diff.deltas
        ]

    def store_outputs(self):
        return write_blobs(self.objects)


def write_blobs(objects):
    return len({objects.write("blob", os.urandom(512).hex().encode()) for _ in range(200)})


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main(job, way):
    with Repository() as repo:
        trees = repo.commit("main").tree, repo.commit("untested").tree
        assert repo.config  # wait for `git config`, which is no part of the job
        start = cpu_seconds()
        if way == "pygit2":
            importlib.import_module("git_evidence.git.libgit")
        imported = cpu_seconds()
        jobs = (Pygit2Jobs if way == "pygit2" else PlumbingJobs)(repo, *trees)
        answer = getattr(jobs, job)()
    end = cpu_seconds()  # `git cat-file` is counted only once it has ended
    times = {"import_ms": 1000 * (imported - start), "job_ms": 1000 * (end - imported)}
    print(json.dumps({**times, "answer": hashlib.sha256(repr(answer).encode()).hexdigest()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
