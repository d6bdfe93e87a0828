"""Any note in a real repository, read by the commands."""

import shutil

from harness import NOTES

from git_evidence.model.note import parse_note, split_lines

from .records import notes_like
from .tool import call, project

AS_JSON = 1


def target(folder):
    repo, receipt = project(folder)
    start, out = repo.git("rev-parse", f"{NOTES}@{{1}}"), folder / "exports"  # before that receipt
    before = {*folder.iterdir(), out}

    def check(data):
        repo.git("update-ref", NOTES, start)
        blob = repo.git("hash-object", "-w", "--stdin", stdin=data)
        repo.git("notes", "--ref=evidence", "add", "--allow-empty", "-fC", blob, "HEAD^{tree}")
        code, shown = call(repo.path, "show", "--json")
        assert code == 0, "a note must not keep its commit from being shown"
        assert call(repo.path, "verify")[0] == (0 if shown["admitted"] else 1)
        others = [["ledger"], ["log"], ["log", "--flaky", "--json"], ["status"], ["run"]]
        others += [["report"], ["report", "--format=html"], ["prune", "--dry-run"]]
        call(repo.path, *others[len(data) % len(others)])
        for record in parse_note(split_lines(data)).receipts[:2]:
            shutil.rmtree(out, ignore_errors=True)
            call(repo.path, "export", record.id, "-o", out)
            call(repo.path, "restore", record.id)
        assert set(folder.iterdir()) <= before

    return notes_like(receipt), check
