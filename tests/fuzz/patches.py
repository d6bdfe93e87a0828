"""A patch is refused in words, or git finds just the paths in it that were announced.

And the diff that git makes between a file and the input gives the input again. The formats
of agents give the same diff whether they are saved with LF or with CRLF and a BOM.
"""

import os
from codecs import BOM_UTF8

from harness import Repo, edit

from git_evidence.patches.diff import DiffError, read_diff
from git_evidence.patches.diff.formats import Format, format_of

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
    b"**b c.py**\n```py\n<<<<<<< SEARCH\ndef g():\n    return 1\n=======\n>>>>>>> REPLACE\n```\n"
    b"new.txt\n<<<<<<< SEARCH\n=======\nx\n>>>>>>> REPLACE\n",
    b"<path>dos</path>\n<diff>\n------- SEARCH\n:start_line:3\n-------\nthree\n=======\n"
    b"\\=======\n+++++++ REPLACE\n</diff>\n",
    b"cd . && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: d/n\n+x\n*** Delete File: a.txt\n"
    b"*** Update File: b c.py\n*** Move to: m\n@@ def g\n-    return 1\n+    return 2\n"
    b"*** Update File: dos\n@@\n two\n-three\n*** End of File\n*** End Patch\nEOF\n",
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
        is_plain = b"\r" not in data and not data.startswith(BOM_UTF8)
        if is_plain and format_of(data.split(b"\n")) != Format.UNIFIED:
            assert read_diff(BOM_UTF8 + data.replace(b"\n", b"\r\n"), FILES.get) == diff

    def round_trip(content):
        file = repo.write("b c.py", content)
        patch = repo.must("git", "diff", "--binary").bytes
        file.write_bytes(FILES["b c.py"])
        if patch:
            repo.git("apply", stdin=read_diff(patch, FILES.get).text)
        assert file.read_bytes() == content

    return [*SEEDS, b"--- a\n+++ b\n```\n"], check
