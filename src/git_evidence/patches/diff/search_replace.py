"""Reads SEARCH/REPLACE blocks, as aider, Cline and Roo Code ask a model to write them.

Each block edits its file as the blocks before it left that file.
"""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.patches.diff.edited_files import EditedFiles, TextFile, only_place
from git_evidence.patches.diff.formats import (
    SEARCH_MARKER,
    DiffError,
    Format,
    excerpt,
    refuse_other_format,
)
from git_evidence.patches.diff.names import MAX_PATH
from git_evidence.patches.diff.sections import FENCE

REPLACE_MARKER = re.compile(rb"(?:>{3,}+|\+{3,}+) ?(?:REPLACE|UPDATED)>?(?:\]\]>|</\w++>)*+\Z")
DIVIDER = re.compile(rb"={3,}+\s*+\Z")
START_LINE = re.compile(rb":start_line: *+(\d{1,9})\s*+\Z")
ESCAPED_MARKER = re.compile(rb"\A\\(?=<{7}|={7}|>{7}|-{7}|:(?:start|end)_line:)")
PATH_TAG = re.compile(rb'<(?:path|parameter name="path")>([^<]++)</')
# A tool call's markup, or a fence such as <source>python, which aider uses around backticks.
OTHER_TAGS = re.compile(rb"(?:</?\w[^<>]*+>|<!\[CDATA\[|\]\]>)++\w*+\Z")
WRITING_TOOL = re.compile(rb"<(?:write_to_file|insert_content|search_and_replace)>")
LABEL = re.compile(rb"\A(?:#++|//|[-*] |\d++\. )? *+\**+(?i:(?:file(?:name)?|path):\**+ ++)?")
LIKE_A_PATH = re.compile(rb"(?=.*[./])\S*\w\Z")
ADVICE = "with each block whole, below its file's path"


class Block(NamedTuple):
    line: int  # where it starts in the patch
    search: list[bytes]
    replace: list[bytes]
    start_line: int | None  # where it says that `search` is in the file
    may_append: bool  # whether an empty `search` appends, as in aider; the other tools differ


def apply_blocks(lines: Sequence[bytes], files: EditedFiles) -> None:
    """Apply each block among the lines to `files`. Raises DiffError."""
    at = prose_start = 0
    path, is_tool_call = None, False
    while at < len(lines):
        text = lines[at].strip()
        if SEARCH_MARKER.match(text):
            prose = [line.strip() for line in lines[prose_start:at] if line.strip()]
            is_tool_call = is_tool_call or any(map(PATH_TAG.search, prose))
            block, at = _read_block(lines, at, is_tool_call)
            path = _path_above(prose, block, path, files)
            _apply_block(block, path, files)
            prose_start = at
            continue
        if REPLACE_MARKER.match(text):
            raise DiffError(f"ends a block at line {at + 1} that no SEARCH line starts", ADVICE)
        if WRITING_TOOL.match(text):
            raise DiffError(f"also calls the tool {excerpt(text)} (line {at + 1})", "in one format")
        refuse_other_format(lines, at, Format.SEARCH_REPLACE)
        at += 1


def _read_block(lines: Sequence[bytes], start: int, is_tool_call: bool) -> tuple[Block, int]:
    """Return the block whose SEARCH line is at the index `start`, and the index after it."""
    where = f"a SEARCH/REPLACE block at line {start + 1}"
    indent = _indent_of(lines[start])
    markers = (at for at in range(start + 1, len(lines)) if _is_marker(lines[at], indent))
    if not REPLACE_MARKER.match(lines[end := next(markers, start)].strip()):
        raise DiffError(f"has {where} with no REPLACE line to end it", ADVICE)
    marker, body = lines[start].strip(), list(lines[start + 1 : end])
    if all(line.startswith(indent) for line in body if line.strip()):
        body = [line.removeprefix(indent) for line in body]
    # A heading's underline is content, so a line of the markers' own length is preferred.
    dividers = [at for at, line in enumerate(body) if DIVIDER.match(line.lstrip())]
    length = len(marker) - len(marker.lstrip(marker[:1]))
    dividers = [at for at in dividers if body[at].rstrip() == b"=" * length] or dividers
    if len(dividers) != 1:
        raise DiffError(f"has {where} with {len(dividers)} lines of ======= in place of one")
    search, replace = body[: dividers[0]], body[dividers[0] + 1 :]
    start_line = None
    if numbered := START_LINE.match(b"".join(search[:1])):
        start_line = int(numbered[1])
        del search[: 2 if search[1:] and search[1].startswith(b":end_line:") else 1]
    if (numbered or is_tool_call) and search and search[0].rstrip() == b"-------":
        del search[0]
    if search and search[0].startswith(BOM_UTF8):  # the file keeps its own
        search[0] = search[0].removeprefix(BOM_UTF8)
        replace[:1] = [line.removeprefix(BOM_UTF8) for line in replace[:1]]
    if numbered or is_tool_call:
        search, replace = ([ESCAPED_MARKER.sub(b"", x) for x in part] for part in (search, replace))
    may_append = marker[:1] == b"<" and not (numbered or is_tool_call)
    search = search if any(map(bytes.strip, search)) else []
    return Block(start + 1, search, replace, start_line, may_append), end + 1


def _is_marker(line: bytes, indent: bytes) -> bool:
    """Return whether the line starts or ends a block. If it is indented further, it is content."""
    text = line.removeprefix(indent).rstrip()
    return bool(SEARCH_MARKER.match(text) or REPLACE_MARKER.match(text))


def _path_above(prose: list[bytes], block: Block, previous: str | None, files: EditedFiles) -> str:
    """Return the file that the prose above a block names, or else the previous block's file."""
    if tags := [tag[1] for line in prose for tag in PATH_TAG.finditer(line)]:
        return files.path_of(tags[-1].strip())
    for line in reversed(prose):
        fence = FENCE.match(line)
        if fence:  # as in ```python src/a.py
            info = re.split(rb"[ :=]", fence[2])[-1].strip(b'"')
            if len(info) < MAX_PATH and LIKE_A_PATH.match(info):
                return files.path_of(info)
        elif not OTHER_TAGS.match(line):
            named = _paths_in(line[:MAX_PATH], not block.search, files)
            if len(named) == 1:
                return named[0]
            if named or not block.search:  # nothing might show a wrong guess
                previous = None
            break
    if previous is None:
        where = f"a SEARCH/REPLACE block at line {block.line}"
        raise DiffError(f"has {where} with no file named alone above it", ADVICE)
    return previous


def _paths_in(line: bytes, may_create: bool, files: EditedFiles) -> list[str]:
    """Return the path that a line consists of, or the existing files that a sentence names."""
    name = LABEL.sub(b"", line).rstrip(b":*").strip(b"`* ").replace(b"\\_", b"_")
    is_word = may_create and line[-1:] != b":" and re.fullmatch(rb"[\w-]++", name)  # as Makefile
    if is_word or LIKE_A_PATH.match(name) or files.exists(os.fsdecode(name)):
        return [files.path_of(name)]
    words = {word.rstrip(b".") for word in re.split(rb"[\s`*:,()'\"]++", line)}
    named = [path for path in map(os.fsdecode, words) if "." in path and files.exists(path)]
    return [] if may_create else named


def _apply_block(block: Block, path: str, files: EditedFiles) -> None:
    what = f"a SEARCH block at line {block.line}"
    if not block.search:
        file = files.open_or_create(path)
        if file.lines and not block.may_append:
            message = f"has {what} that is empty, although {path} is not"
            raise DiffError(message, "with the lines to replace in each SEARCH block")
        file.apply(len(file.lines), [b"+" + line for line in block.replace])
        return
    file = files.open(path, block.line)
    places = (
        files.places(file, block.search, bytes)
        or files.places(file, block.search, bytes.rstrip)
        or [
            at
            for at in files.places(file, block.search, bytes.strip)
            if _missing_indent(block, file, at) is not None
        ]
    )
    places = [at for at in places if file.numbers[at] == block.start_line] or places
    first_line = excerpt(next(filter(bytes.strip, block.search)))
    at = only_place(places, file, path, f"{what} ({first_line})")
    file.apply(at, _signed_lines(block, _missing_indent(block, file, at) or b""))


def _indent_of(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip())]


def _missing_indent(block: Block, file: TextFile, at: int) -> bytes | None:
    """Return the indentation that each line of the block lacks, or None if that varies."""
    pairs = zip(block.search, file.lines[at : at + len(block.search)], strict=True)
    indents = [(_indent_of(ours), _indent_of(theirs)) for ours, theirs in pairs if ours.strip()]
    missing = indents[0][1].removesuffix(indents[0][0])
    return missing if all(missing + ours == theirs for ours, theirs in indents) else None


def _signed_lines(block: Block, indent: bytes) -> list[bytes]:
    """Return the block as a hunk's lines. Those at either end that it repeats are context."""
    search, replace = block.search, block.replace
    head = _common_length(search, replace)
    tail = _common_length(search[head:][::-1], replace[head:][::-1])
    added = (indent + line if line else line for line in replace[head : len(replace) - tail])
    removed = [b"-"] * (len(search) - head - tail)
    return [*[b" "] * head, *removed, *(b"+" + line for line in added), *[b" "] * tail]


def _common_length(first: list[bytes], second: list[bytes]) -> int:
    """Return how many lines both lists start with."""
    differing = (at for at, pair in enumerate(zip(first, second, strict=False)) if len({*pair}) > 1)
    return next(differing, min(len(first), len(second)))
