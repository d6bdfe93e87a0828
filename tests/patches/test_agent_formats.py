"""SEARCH/REPLACE blocks and "*** Begin Patch" give the tree that the agent meant."""

import pytest
from harness import edit
from harness.patches import FIVE, FIXED, empty_project, indented, read

from git_evidence.patches.diff import DiffError, MismatchError

FIX = edit("f", "a", "b")
TWINS = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n  def g():\n    x\n"


@pytest.fixture
def project(tmp_path):
    with empty_project(tmp_path / "project") as made:
        yield made


def block(old, new, path="f\n"):
    return f"{path}<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def envelope(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


def update(hunks):
    return envelope(f"*** Update File: f\n{hunks}")


BLOCK = block("three\n", "THREE\n", "")
UPDATE = update("@@\n two\n-three\n+THREE\n").replace(": f", ": d/f.py")
SAYS_THE_SAME = {
    "aider": f"Here:\n\nd/f.py\n```python\n{BLOCK}```\n\n- did x\n",
    "name in the fence": f"```python\nd/f.py\n{BLOCK}```\n",
    "name on the fence": f"```python d/f.py\n{BLOCK}```\n",
    "name in its own fence": f"```\nd/f.py\n```\n```\n{BLOCK}```\n",
    "tags for a fence": f"d\\f.py\n<source>python\n{BLOCK}</source>\n",
    "heading": f"### **File:** `./d/f.py`\n\n````\n{BLOCK}````",
    "sentence": f"Change `d/f.py` like this:\n{BLOCK}",
    "in a list": "1. Edit:\n" + indented(f"d/f.py\n```\n{BLOCK}```\n"),
    "short markers": "d/f.py\n<<<<< SEARCH>\nthree\n===== \nTHREE\n>>>>> REPLACE",
    "same file again": block("three\n", "3\n", "d/f.py\n") + block("3\n", "THREE\n", "Then:\n"),
    "cline": "<replace_in_file>\n<path>d/f.py</path>\n<diff>\n------- SEARCH\nthree\n=======\n"
    "THREE\n+++++++ REPLACE\n</diff>\n</replace_in_file>",
    "roo": "<apply_diff>\n<path>d/f.py</path>\n<diff>\n"
    + block(":start_line:9\n-------\nthree\n", "THREE\n", ""),
    "codex": UPDATE,
    "heredoc": f"Run:\n```sh\napply_patch <<'EOF'\n{UPDATE}EOF\n```\n- did x\n",
    "in a folder": f"cd d && apply_patch <<EOF\n{UPDATE.replace('d/', '')}EOF\n",
    "indented": indented(UPDATE),
    "padded": UPDATE.replace("*** End", "\n *** End").replace("*** Up", "  *** Up"),
    "no @@": UPDATE.replace("@@\n", ""),
    "line numbers": UPDATE.replace("@@", "@@ -7,2 +7,2 @@"),
}


@pytest.mark.parametrize("way", SAYS_THE_SAME)
def test_a_change_is_read_however_it_is_put_and_saved(way):
    reply, files = SAYS_THE_SAME[way], {"d/f.py": FIVE}
    diff = read(reply, files)
    assert diff == read(block(FIVE, FIXED, "d/f.py\n"), files) and b"\n+THREE\n" in diff.text
    assert read("\ufeff" + reply.replace("\n", "\r\n"), files) == diff


EDITS = {
    "removal": ("a\nb\n", block("a\n", ""), "b\n"),
    "append": ("a\n", block("", "b\n"), "a\nb\n"),
    "lost indent": ("if a:\n  b\n", block("b\n", "if c:\n  d\n"), "if a:\n  if c:\n    d\n"),
    "exact first": ("a\n a\n", block("a\n", "b\n"), "b\n a\n"),
    "trailing space": ("a \nb\n", block("a\nb\n", "a\nc\n"), "a \nc\n"),
    "underline": ("Top\n===\n", block("Top\n===\n", "Head\n====\n"), "Head\n====\n"),
    "start lines": (
        "x\nx\nx\n",
        block(":start_line:1\n-------\nx\n", "x\nx\n") + block(":start_line:3\nx\n", "y\n"),
        "x\nx\nx\ny\n",
    ),
    "escaped": ("=======\n", block("\\=======\n", "a\n", "<path>f</path>\n"), "a\n"),
    "quoted block": ("a\n", block("a\n", indented(BLOCK)), indented(BLOCK)),
    "quoted diff": ("a\n", block("a\n", FIX), FIX),
    "anchor": (TWINS, update("@@ class B:\n-    x\n+    y\n"), TWINS.replace("x\n  d", "y\n  d")),
    "anchors": (TWINS, update("@@ class B\n@@   def g\n-    x\n"), TWINS[:-6]),
    "anchor again": ("a\nb\nc\n", update("@@ a\n a\n-b\n@@ a\n-c\n"), "a\n"),
    "in order": ("x\na\nx\n", update("-a\n+b\n@@\n-x\n+y\n"), "x\nb\ny\n"),
    "end of file": ("x\nx\n", update("@@\n-x\n+y\n*** End of File\n"), "x\ny\n"),
    "only adds": ("a\n\nb\n", update("@@\n+c\n\n"), "a\n\nb\nc\n"),
    "blank context": ("a\n\nb\n", update(" a\n\n-b\n+c\n \n"), "a\n\nc\n"),
    "loose context": ("  a\n  b\n", update("  a\n+  c\n"), "  a\n  c\n  b\n"),
    "quoted marker": ("*** End Patch\na\n", update(" *** End Patch\n-a\n"), "*** End Patch\n"),
    "added again": ("a\n", envelope("*** Add File: f\n+b\n"), "b\n"),
}


def test_an_edit_goes_where_it_was_meant_and_the_file_stays_as_it_was_saved(project):
    styles = [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text[:-1]]
    before, reply, after = {}, {True: "", False: ""}, {}
    for case, (old, patch, new) in EDITS.items():
        for number, saved in enumerate(styles):
            path = f"{case.replace(' ', '-')}.{number}"
            before[path], after[path] = saved(old), saved(new)
            named = patch.replace("f\n<", f"{path}\n<").replace("File: f", f"File: {path}")
            reply["Begin" in patch] += named.replace(">f<", f">{path}<")
    tree = project.apply(project.apply(project.tree(before), reply[True]), reply[False])
    assert {path: project.content(tree, path).decode() for path in after} == after


def test_a_sentence_that_names_two_files_chooses_neither():
    reply = block("a\n", "b\n", "n.py\n") + block("c\n", "d\n", "Now m.py, which n.py imports:\n")
    with pytest.raises(DiffError, match="no file named alone"):
        read(reply, {"n.py": "a\nc\n", "m.py": "c\n"})


def test_files_are_made_moved_and_deleted(project):
    patch = envelope(
        "*** Add File: d/new é\n+a\n\n+b\n\n*** Add File: empty\n*** Delete File: gone\n"
        "*** Update File: f\n*** Move to: g\n@@\n-three\n+THREE\n"
        "*** Update File: x\n*** Move to: y\n*** Delete File: same\n*** Add File: same\n+new\n"
    )
    before = {"f": FIVE, "gone": "", "x": "x\n", "y": "y\n", "same": "old\n"}
    after = {"d/new é": "a\n\nb\n", "empty": "", "g": FIXED, "y": "x\n", "same": "new\n"}
    project.gives(before, patch, after)
    blocks = block("", "a\n", "Makefile\n") + block("\n", "b\n", "d/\\_\\_init\\_\\_.py\n")
    project.gives(after, blocks, after | {"Makefile": "a\n", "d/__init__.py": "b\n"})


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (block("    x\n", "y\n"), r"line 2 \('x'\) that matches 3 places in f, .* 3 and 6"),
        (block(":start_line:4\n-------\nx\n", "y\n"), "matches 3 places"),
        (update("@@\n-    x\n"), r"hunk at line 3 \('x'\) that matches 3 places in f"),
        (update("@@ def f():\n-    x\n"), "matches 2 places"),
        (update("@@ class A:\n+  y\n"), "where in f the hunk at line 3 goes"),
        (BLOCK, "line 1 with no file named"),
        (block("class A:\n", "") + block("", "y\n", "And a new file:\n"), "line 7 with no file"),
        (block("", "y\n", "<path>f</path>\n"), "empty, although f is not"),
        (block("a\n=======\n", "b\n"), "2 lines of ======="),
        (block("a\n", "b\n")[:-16] + BLOCK, "line 2 with no REPLACE"),
        (block("class A:\n", "") + BLOCK[6:], "line 10 that no SEARCH"),
        (block("class A:\n", "") + FIX, r"mixes .* unified diff \(line 6"),
        (block("class A:\n", "") + "<write_to_file>\n", "write_to_file"),
        (update("-class A:\n") + BLOCK, "mixes"),
        (update("-class A:\n")[:-14], "no ... End Patch"),
        (update("-class A:\n")[16:], "no ... Begin Patch"),
        (envelope("@@\n-a\n"), "no file header"),
        (update(""), "no change"),
        (update("-class A:\nlost\n"), "line 4, 'lost'"),
        (envelope("*** Add File: g\n+a\nlost\n"), "line 4, 'lost'"),
        (envelope("*** Add File: \n+a\n"), "cannot be"),
    ],
)
def test_what_is_unclear_is_refused_and_named(patch, cause):
    with pytest.raises(DiffError, match=cause):
        read(patch, {"f": TWINS})


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (block("class C:\n", "y\n"), r"line 2 \('class C:'\) that matches nowhere in f"),
        (block("class\n", "y\n"), "nowhere"),
        (block("class A:\ndef f():\n", "y\n"), "nowhere"),
        (block("a\n", "b\n", "g.py\n"), "g.py at line 2, and there is no such file"),
        (update("@@ class C\n-    x\n"), "anchor 'class C'"),
        (update("-class A:\n*** End of File\n"), "nowhere"),
        (envelope("*** Delete File: g\n"), "no such file"),
    ],
)
def test_what_the_file_lacks_is_named(patch, cause):
    with pytest.raises(MismatchError, match=cause):
        read(patch, {"f": TWINS})
