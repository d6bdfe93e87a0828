"""Showing the worktree's path in place of the copy's."""

from git_evidence.runner.path_rewriting import PathRewriter


def test_a_path_is_replaced_wherever_the_chunks_end():
    text = "at /c/my café/a.py:1, file:///c/my%20caf%C3%A9/b.js and /c/my".encode()
    for size in range(1, len(text) + 1):
        rewrite = PathRewriter("/c/my café", "/my work")
        chunks = [text[start : start + size] for start in range(0, len(text), size)]
        shown = b"".join(map(rewrite, [*chunks, b""]))
        assert shown == b"at /my work/a.py:1, file:///my%20work/b.js and /c/my"


def test_a_whole_line_is_never_held_back():
    assert PathRewriter("/copy", "/work")(b"1/2 in /cop\n") == b"1/2 in /cop\n"
