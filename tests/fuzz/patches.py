"""A patch is refused in words, or git finds just the paths in it that were announced.

And the diff that git makes between a file and the input gives the input again.
"""

import os

from harness import Repo, edit

from git_evidence.patches.diff import DiffError, read_diff

FILES = {
    "a.txt": b"one\n",
    "b c.py": b"def f():\n    return 1\n\n\ndef g():\n    return 1\n-- x\n",
    "dos": b"\xef\xbb\xbfone\r\ntwo\r\nthree",
}
SEEDS = [
    edit("a.txt", "one", "two").encode(),
    edit("new/é", None, "x", ("", "")).encode(),
    b"Here:\n\n```diff\n--- a/b c.py\t2020-01-01 00:00:00\n+++ b/b c.py\n@@ ... @@\n def g():\n"
    b"-    return 1\n+    return 2\n```\n- Done.\n",
    b'diff --git a/a.txt "b/\\303\\251"\nsimilarity index 100%\nrename from a.txt\n'
    b'rename to "\\303\\251"\ndiff --git a/dos b/dos\nold mode 100644\nnew mode 100755\n',
    b"  --- dos\r\n  +++ dos\r\n  @@ -2,2 +2,2 @@\r\n   two\r\n"
    b"  -three\r\n  \\ No newline\r\n  +3\r\n",
    b"From %s\n\n---\ndiff --git a/a.txt b/a.txt\ndeleted file mode 100644\n--- a/a.txt\n"
    b"+++ /dev/null\n@@ -1 +0,0 @@\n-one\n-- \n2.39\n" % (b"a" * 40),
    b"diff --git a/x b/x\nnew file mode 100644\nindex 0..1\nGIT binary patch\nliteral 1\n"
    b"IcmZPo000310RR91\n\n",
]


def target(folder):
    repo = Repo.create(folder / "files")
    repo.commit(files=FILES)

    def check(data):
        try:
            diff = read_diff(data, FILES.get)
        except DiffError:
            if len(data) % 16 == 0:  # starting git for each would leave no time for the rest
                round_trip(data)
            return
        named = {os.fsencode(path) for touch in diff.touched for path in touch if path}
        listed = repo.call("git", "apply", "--numstat", "-z", stdin=diff.text).bytes
        assert {entry.split(b"\t", 2)[2] for entry in listed.split(b"\0")[:-1]} <= named

    def round_trip(content):
        file = repo.write("b c.py", content)
        patch = repo.must("git", "diff", "--binary").bytes
        file.write_bytes(FILES["b c.py"])
        if patch:
            repo.git("apply", stdin=read_diff(patch, FILES.get).text)
        assert file.read_bytes() == content

    return [*SEEDS, b"--- a\n+++ b\n```\n"], check
