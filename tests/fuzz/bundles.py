"""A bundle with one file replaced. The input is that file's name, a newline, and its content.

After a name that ends in `!`, SHA256SUMS is written anew, as a forger would. After one that ends
in `?`, there is no SHA256SUMS and no record, as in another script's bundle.
"""

import json
import shutil

from harness import Repo, files_in, sha256

from git_evidence.bundles.layout import RECORDS_FILE, SUMS_FILE, sums_text

from .tool import call, project

AS_JSON = 0.6
OF_A_SCRIPT = ("provenance.json", "env.txt", "agent.patch", "junit.xml")


def target(folder):
    repo, _ = project(folder)
    repo.write("new.txt", "not committed\n")
    whole, copy = repo.export(repo.receipt()["id"], "-o", folder / "whole"), folder / "copy"
    files = {str(p.relative_to(whole)): p.read_bytes() for p in whole.rglob("*") if p.is_file()}
    files.pop(SUMS_FILE)
    shutil.copytree(whole, copy)
    untouched = files_in(repo.path, skip=".git")

    def check_without_records(name, content):
        changed = {name: files[name] for name in OF_A_SCRIPT} | {name: content}
        if name == "agent.patch":
            digests = (sha256(patch).encode() for patch in (files[name], content))
            changed["provenance.json"] = changed["provenance.json"].replace(*digests)
        for path, text in changed.items():
            Repo(folder).write(f"theirs/{path}", text)
        code, done = call(repo.path, "import", folder / "theirs/provenance.json", "--json")
        assert code or done["receipts"][0]["subject"] == "UNSET"
        assert files_in(repo.path, skip=".git") == untouched

    def check(data):
        heading, _, content = data.partition(b"\n")
        if heading.endswith(b"?") and (name := heading[:-1].decode("latin-1")) in OF_A_SCRIPT:
            check_without_records(name, content)
            return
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
    seeds += [f"{name}?\n".encode() + texts[name] for name in OF_A_SCRIPT]
    return [*seeds, b"env.txt\nother", f"{SUMS_FILE}\n".encode() + sums_text(files)], check
