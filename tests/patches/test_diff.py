"""A patch, as a model writes it, gives the tree that the model meant."""

import os
import re

import pytest
from harness import edit
from harness.patches import FIVE, FIXED, empty_project, indented, raw, read
from hypothesis import given, settings
from hypothesis import strategies as st

from git_evidence.git.command import GitError
from git_evidence.patches.diff import DiffError, FilePaths

HEAD = "--- a/f\n+++ b/f\n"
BODY = " two\n-three\n+THREE\n four\n"
FIX = f"{HEAD}@@ -2,3 +2,3 @@\n{BODY}"
BARE = f"{HEAD}@@\n-three\n+THREE\n"


@pytest.fixture
def project(tmp_path):
    with empty_project(tmp_path / "project") as made:
        yield made


def test_what_git_writes_gives_the_tree_it_was_written_from(project):
    repo, long = project.repo, "".join(f"line {n}\n" for n in range(30))
    odd = ["with space", "café", 'q"\\\t', "a/x", "b/x", "x b/y", "end ", os.fsdecode(b"\xff")]
    files = {"gone": "x\n", "gone empty": "", "mo de": "m\n", "old name": long, "link": "l\n"}
    files |= {"bin": b"\0\1" * 99, "gone.bin": b"\0\2", "latin": b"caf\xe9\n", "emptied": "e\n"}
    files |= {"source": long.upper(), "a/moved": "m\no\nv\ne\n", "list": "- \nx\n"}
    old = repo.commit(files=files | dict.fromkeys(odd, FIVE))
    for name in ("gone", "gone empty", "old name", "link", "gone.bin", "a/moved"):
        (repo.path / name).unlink()
    (repo.path / "mo de").chmod(0o755)
    (repo.path / "link").symlink_to("source")
    files = {"new é": long + "more\n", "b/empty file": "", "bin": b"\0\3" * 99, "new.bin": b"\0"}
    files |= {"latin": b"th\xe9\n", "emptied": "", "copy": long.upper(), "list": "x\n"}
    files |= {"b/moved": "m\no\nv\ne\n", "b/new": "n"}
    message = "Fix\n\n- did x\n+1\n```\n" + indented(FIX)
    repo.commit(message, files | dict.fromkeys(odd, FIXED))
    base, wanted = repo.git("rev-parse", f"{old}^{{tree}}", "HEAD^{tree}").split()
    for command in (
        ["diff", "-C", "-C", old],
        ["diff", "--no-prefix", old],
        ["diff", "--no-renames", "-U0", old],
        ["-c", "core.quotePath=false", "-c", "diff.mnemonicPrefix", "diff", old],
        ["format-patch", "--stdout", old],
        ["show"],
    ):
        patch = repo.must("git", *command, "--binary").bytes
        assert project.apply(base, patch) == wanted, command
    reply = b"So:\n\n```diff\n%s```\n" % repo.must("git", "diff", "--binary", old).bytes
    assert project.apply(base, reply.replace(b"\n", b"\r\n")) == wanted


def test_a_series_of_commits_may_change_a_file_twice(project):
    for text in (FIVE, FIXED, FIXED.replace("THREE", "3")):
        project.repo.commit("Change\n\n-x\n+y", {"f": text})
    patch = project.repo.must("git", "format-patch", "--stdout", "-2").bytes
    project.gives({"f": FIVE}, patch, {"f": text})


def test_what_diff_writes_is_read(project):
    before, after = {"d/f g": FIVE, "gone": "x\n"}, {"d/f g": FIXED, "new": "y\n"}
    for folder, files in (("old", before), ("new", after)):
        for path, text in files.items():
            project.repo.write(f"{folder}/{path}", text)
    patch = project.repo.call("diff", "-ruN", "old", "new", env={"TZ": "EST5"}).bytes
    project.gives(before, patch, after)


SAYS_THE_SAME = {
    "fence": f"Here:\n\n```diff\n{FIX}```\n\n- did x\n+ and y\n",
    "tildes": f"~~~\n{BARE}~~~\nDone.",
    "long fence": f"`````patch title\n{BARE}\n\n`````\n",
    "nested fence": f"````markdown\n```diff\n{FIX}```\n````\n",
    "in a list": "1. Apply:\n\n" + indented(f"```diff\n{BARE}```\n") + "2. Run\n",
    "on a bullet": "- ```diff\n" + indented(f"{BARE}```\n", "  ") + "- Run\n",
    "crooked fence": f"```diff\n{BARE}  ```\n",
    "unclosed": f"```diff\n{BARE}\nThat is all.\n- did x\n",
    "other fences": f"```yaml\n- two\n```\n```\n{FIX}```\n```sh\n+ ls\n-rw-r--r-- f\n```\n",
    "bullet": f"- first\n{FIX}- did x\n- did y\n",
    "bullet apart": f"{BARE}\n- did x\n  and more\n\n---\nBye\n",
    "indented prose": f"{FIX}\n    pytest -q\n",
    "prose": f"{BARE}Changes:\n- did x\n--verbose works\n",
    "signature": f"{BARE}-- \n2.39.5\n\n",
    "bom": b"\xef\xbb\xbf" + raw(FIX),
    "no final newline": BARE[:-1],
    "blank lines": f"{HEAD}\n@@ -2,4 +2,4 @@\n{BODY}\n\n \n",
    "spaces after": f"{FIX}   \n",
    "high counts": f"{HEAD}@@ -2,9 +2,12 @@\n{BODY}",
    "low counts": f"{HEAD}@@ -2 +2 @@\n{BODY}",
    "start at 1": f"{HEAD}@@ -1,3 +1,3 @@\n{BODY}",
    "start too far": f"{HEAD}@@ -{'9' * 5000},3 +9,3 @@\n{BODY}",
    "dots": f"{HEAD}@@ ... @@\n{BODY}",
    "no hunk header": HEAD + BODY,
    "no prefixes": f"--- f\n+++ f\n@@\n{BODY}",
    "one prefix": f"--- ./f\n+++ b/f\n@@\n{BODY}",
    "orig": f"--- f.orig\t2024-01-02 03:04:05 +0100\n+++ f 2024-01-02 03:04:06 +0100\n@@\n{BODY}",
    "new": f"--- f\n+++ f.new\n@@\n{BODY}",
    "other title": f"diff --git a/g b/g\nindex abc..xyz 100644\n{FIX}",
}


@pytest.mark.parametrize("way", SAYS_THE_SAME)
def test_a_change_is_read_however_it_is_put(way):
    assert read(SAYS_THE_SAME[way], {"f": FIVE}) == read(FIX, {"f": FIVE})


MARK = "\\ No newline at end of file\n"
HUNKS = {
    "no trailing context": (FIVE, "@@ -1,2 +1,2 @@\n two\n-three\n+THREE\n", FIXED),
    "out of order": ("a\nb\nc\n", "@@\n b\n-c\n+C\n@@\n-a\n+A\n b\n", "A\nb\nC\n"),
    "by its number": ("x\nx\nx\n", "@@ -2 +2 @@\n-x\n+y\n", "x\ny\nx\n"),
    "near its number": ("x\na\nb\nc\nd\nx\n", "@@ -5 +5 @@\n-x\n", "x\na\nb\nc\nd\n"),
    "blank context": ("a\n\nb\n\n", "@@\n a\n\n-b\n+B\n\n", "a\n\nB\n\n"),
    "dashes": ("-- a\nb\nc\n", "@@ -1 +1 @@\n--- a\n+++ z\n@@\n-c\n", "++ z\nb\n"),
    "fences": ("```\na\n```\n", "@@\n ```\n-a\n+```sh\n ```\n+~~~\n", "```\n```sh\n```\n~~~\n"),
    "other formats": ("a\n", "@@\n-a\n+<<<<<<< SEARCH\n", "<<<<<<< SEARCH\n"),
    "like a bullet": (" a\n b\n", "@@\n- a\n+ c\n", " c\n b\n"),
    "lf for crlf": ("a\r\nb\r\n", "@@\n a\n+x\n b\n", "a\r\nx\r\nb\r\n"),
    "crlf for lf": ("a\nb\n", "@@\n a\r\n+x\r\n", "a\nx\nb\n"),
    "to crlf": ("a\n", "@@ -1 +1 @@\n-a\n+a\r\n", "a\r\n"),
    "to lf": ("a\r\n", "@@ -1 +1 @@\n-a\r\n+a", "a\n"),
    "crlf stripped": ("a\r\n", "@@ -1 +1 @@\n-a\r\n+b", "b\r\n"),
    "no marker": ("a\nb", "@@\n a\n-b\n+c\n", "a\nc"),
    "no marker in context": ("a\nb", "@@\n-a\n+c\n b\n", "c\nb"),
    "no marker, appended": ("a\r\nb", "@@\n b\n+c\n", "a\r\nb\r\nc"),
    "newline added": ("a", f"@@\n-a\n{MARK}+a\n", "a\n"),
    "newline removed": ("a\n", f"@@\n-a\n+a\n{MARK}", "a"),
    "twice": (FIVE, f"@@\n{BODY}{HEAD}@@\n-THREE\n+3\n", FIVE.replace("three", "3")),
}


@pytest.mark.parametrize("case", HUNKS)
def test_a_hunk_goes_where_it_was_meant_and_keeps_the_line_endings(project, case):
    before, hunks, after = HUNKS[case]
    project.gives({"f": before}, HEAD + hunks, {"f": after})
    assert read(f"```\n{HEAD}{hunks}\n```", {"f": before}).touched == [FilePaths("f", "f")]


def test_files_are_made_moved_and_deleted_with_prose_between(project):
    patch = (
        "--- /dev/null\n+++ b/made\n@@ -0,0 +1,9 @@\n+a\n\n+b\n\n- now the next\n\n"
        "--- a/also\n+++ b/also\n@@ -0,0 +1 @@\n+c\n"
        "--- a/gone\n+++ /dev/null\n\nAnd then:\n"
        f"--- a/f\n+++ b/moved\n@@ -2,4 +2,4 @@\n{BODY}"
        "--- a/blank\n+++ /dev/null\n@@\n-a\n\n-b\n\n"
    )
    before = {"f": FIVE, "gone": "x\n", "blank": "a\n\nb\n"}
    project.gives(before, patch, {"made": "a\n\nb\n", "also": "c\n", "moved": FIXED})


@pytest.mark.parametrize(
    ("patch", "paths"),
    [
        (edit("f", "x", "y"), ["f"]),
        (edit("a/f", "x", "y"), ["a/f"]),
        (edit("a/f", "x", "y", ("", "")), ["a/f"]),
        (edit("b/f", "x", "y", ("", "")) + edit("b/new", None, "y", ("", "")), ["b/f", "b/new"]),
        (edit("a/new", None, "y", ("", "")), ["a/new"]),
        (edit("d/f", None, "y", ("", "")), ["d/f"]),
        (edit("./d//f", None, "y"), ["d/f"]),
        *(
            (edit(path, old, "y", prefixes), [path])
            for path in ("/f", "../f", ".git/f", "d/../f")
            for old in ("x", None)
            for prefixes in (("a/", "b/"), ("", ""))
        ),
    ],
)
def test_a_path_loses_its_prefix_and_nothing_else(patch, paths):
    touches = read(patch, dict.fromkeys(["f", "a/f", "b/f"], "x\n")).touched
    assert [touch.new for touch in touches] == paths


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ("", "holds no diff"),
        ("Sure!\n- did x\n```\nprint()\n```\n", "holds no diff"),
        (FIX.encode("utf-16"), "UTF-16"),
        (FIX.replace("\n", "\r"), "CR alone"),
        (f"{FIX}\n*** Begin Patch\n", "mixes a unified diff with .*Begin Patch"),
        (f"{FIX}\nf\n<<<<<<< SEARCH\na\n=======\n", "mixes .* SEARCH/REPLACE"),
        ("@@ -1 +1 @@\n-a\n+b\n", "line 1 with no file header"),
        (f"```diff\n{BODY}```\n", "line 3 with no file header"),
        ("```diff\n- a\n+ b\n```\n", "line 2 with no file header"),
        (f"In f:\n{BODY}", "line 3 with no file header"),
        (HEAD, "no change"),
        (f"{FIX}\n+ did x\n", "line 9, '\\+ did x'"),
        (f"{BARE}- did x\n", "line 6"),
        (f"{BARE}four\n-five\n", "line 7"),
        (f"{BARE}...\n+six\n", "line 7"),
        (f"{BARE}+++ b/h\n@@ -0,0 +1 @@\n+new\n", "line 6"),
        (f"{HEAD}@@ -3 +3,2 @@\n-three\n+3\nlost\n", "line 6"),
        (f"```\n{BARE}lost\n```\n", "line 7"),
        (f"```\n{FIX}```\n```diff\n+six\n```\n", "line 11"),
        (f"{HEAD}@@\n+where\n", "where the hunk at line 3"),
        ("--- g\n+++ g\n@@\n-x\n+y\n", "line 3 that fits in 2 places"),
        ("--- g\n+++ g\n@@ -40 +40 @@\n-x\n+y\n", "fits in 2 places"),
        (f"{BARE}@@\n-three\n+3\n", "overlap"),
        (FIX + FIX, "repeats"),
        (f"{FIX}--- a/f\n+++ /dev/null\n", "then moves or deletes"),
        (f"diff --git a/g b/h\nrename from g\nrename to h\n{FIX}", "different files"),
        (f"diff --git a/h b/h\nnew file mode 100644\n{FIX}", "different files"),
        (f"{FIX}Binary files a/x and b/x differ\n", "binary"),
        ('--- "a/\\000"\n+++ "b/\\000"\n@@\n+x\n', "cannot be"),
    ],
)
def test_what_is_unclear_is_refused_and_named(patch, cause):
    with pytest.raises(DiffError, match=cause):
        read(patch, {"f": FIVE, "g": "x\nx\n"})


@pytest.mark.parametrize(
    ("patch", "reason"),
    [
        (f"{BARE}@@ -5 +5 @@\n-six\n+6\n", "patch failed: f:5"),
        (f"{HEAD}@@\n-  three\n+3\n", "does not apply"),
        (edit("g", "x", "y"), "g: does not exist"),
        (edit("f", None, "y"), "f: already exists"),
        ("--- a/f\n+++ /dev/null\n@@\n-one\n", "still has contents"),
        ("diff --git a/f b/f\nindex 1..2\nBinary files a/f and b/f differ\n", "binary patch"),
    ],
)
def test_git_gives_the_reason_when_it_does_not_fit(project, patch, reason):
    with pytest.raises(GitError, match=reason):
        project.apply(project.tree({"f": FIVE}), patch)


def test_many_hunks_without_numbers_are_all_placed():
    count = 20_000
    patch = HEAD + "".join(f"@@\n same\n-{n}\n+new\n" for n in range(count))
    diff = read(patch, {"f": "".join(f"same\n{n}\n" for n in range(count))})
    assert diff.text.count(b"+new") == count


LINES = ["", "a", "b", " c", "- d", "-- e", "++ f", "```", "@@ g", "é", "\\ h", "-- a/f", "++ b/f"]
ROWS = st.lists(st.tuples(st.sampled_from("    -+"), st.sampled_from(LINES)), max_size=25)
MANGLES = {
    "counts": lambda p: re.sub(rb"(?m)^(@@ -\d+),[1-9]\d* (\S+),\d+", rb"\1,2 \2,40", p),
    "blanks": lambda p: re.sub(rb"(?m)^ (\r?)$", rb"\1", p),
    "prefixes": lambda p: p.replace(b"--- a/f\n+++ b/f\n", b"--- f\n+++ f\n", 1),
    "fence": lambda p: b"Here:\n```diff\n%s```\n- did x\n" % p,
    "indent": lambda p: b"".join(b"  " + line + b"\n" for line in p.split(b"\n")[:-1]),
    "crlf": lambda p: p.replace(b"\n", b"\r\n"),
}


def test_any_edit_survives_any_mangling(project):
    @settings(max_examples=40)
    @given(ROWS, st.sampled_from(["\n", "\r\n"]), st.sets(st.sampled_from([*"+-", *MANGLES])))
    def round_trip(rows, ending, chosen):
        old, new = (
            ending.join(text for sign, text in rows if sign != other) + ending * (other in chosen)
            for other in "+-"
        )
        base, wanted = project.tree({"f": old}), project.tree({"f": new})
        patch = project.git.run("diff", base, wanted)
        for name, mangle in MANGLES.items():
            patch = mangle(patch) if name in chosen else patch
        assert old == new or project.apply(base, patch) == wanted

    round_trip()
