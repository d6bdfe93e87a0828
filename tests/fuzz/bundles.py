"""A bundle with one file replaced. The input is that file's name, a newline, and its content.

After a name that ends in `!`, SHA256SUMS is written anew, as a forger would.
"""

import json
import shutil

from harness import files_in

from git_evidence.bundles.layout import RECORDS_FILE, SUMS_FILE, sums_text

from .tool import call, project

AS_JSON = 0.6


def target(folder):
    repo, _ = project(folder)
    repo.write("new.txt", "not committed\n")
    whole, copy = repo.export(repo.receipt()["id"], "-o", folder / "whole"), folder / "copy"
    files = {str(p.relative_to(whole)): p.read_bytes() for p in whole.rglob("*") if p.is_file()}
    files.pop(SUMS_FILE)
    shutil.copytree(whole, copy)
    untouched = files_in(repo.path, skip=".git")

    def check(data):
        heading, _, content = data.partition(b"\n")
        name = heading.decode("latin-1").removesuffix("!")
        if name not in (*files, SUMS_FILE, "left-out.json"):
            return
        changed = files | {name: content}
        sums = sums_text(changed if heading.endswith(b"!") and name != SUMS_FILE else files)
        (copy / "left-out.json").unlink(missing_ok=True)
        for path, text in ({SUMS_FILE: sums} | changed).items():
            (copy / path).write_bytes(text)
        code, found = call(folder, "inspect", copy, "--json")
        assert code == {"ok": 0, "rejected": 1, "incomplete": 2}[found["state"]]
        if not heading.endswith(b"!") and name != SUMS_FILE and content != files.get(name):
            assert code == 1, "an altered file went unnoticed"
        if code != 1 and name in (RECORDS_FILE, "agent.patch", "left-out.json"):
            call(repo.path, "import", copy)
            assert files_in(repo.path, skip=".git") == untouched

    texts = files | {"provenance.json": json.dumps(json.loads(files["provenance.json"])).encode()}
    texts["left-out.json"] = b'{"tree": {"a": "why"}, "artifacts": {"stdout": "why"}}'
    seeds = [f"{name}!\n".encode() + text for name, text in texts.items() if "/" not in name]
    return [*seeds, b"env.txt\nother", f"{SUMS_FILE}\n".encode() + sums_text(files)], check
