"""Extracts the writer's own sentences from Markdown, without code blocks and quotations."""

import re
from collections.abc import Iterator

TERMINAL_ESCAPE = r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\(?[0-~])"
TO_PLAIN_TEXT = {
    **dict.fromkeys([0xAD, 0x200B, 0x200C, 0x200D, 0x2060, 0xFE0F, 0xFEFF], ""),
    **dict.fromkeys([0xA0, 0x2007, 0x2009, 0x202F], " "),
    **dict.fromkeys([0x2018, 0x2019], "'"),
    **dict.fromkeys([0xAB, 0xBB, 0x201C, 0x201D, 0x201E], '"'),
    **dict.fromkeys([0x2010, 0x2011, 0x2022], "-"),
    0x2013: "—",
    0x130: "I",  # the one letter that is longer in lower case
    **dict.fromkeys([*range(9), *range(14, 32), *range(127, 160)], " "),
}
LIST_ITEM = re.compile(r"(?:[-*+]|\d{1,3}[.)])\s+(\[[ xX]\])?")
COMMAND = re.compile(r"`[^`]+`")
LABEL = re.compile(r"[^\w\s`\"'(]|[\w`][\w` ]{0,24}:\s")
# A code span comes first, so that a quotation mark in a command opens nothing.
QUOTED = re.compile(
    r"""(`[^`]*+`)|"[^"]*+"?|~~[^~]*+~~|(?<!\w)'(?:[^']|\b'\b)*+'|(\*+|(?<!\w)_++|_(?<!__)_?\b)"""
)
# A command's result, cited after it: `ruff check` → `All checks passed!`
CITED_RESULT = (
    r"""(?i)([`)][* ]{0,3}(?:[-:(→—]|->)[* ]{0,3})[`"]((?:\d|all |no |succ)[^`"]*+)[`"]"""
)
SENTENCE = re.compile(r"(?:`[^`]*+`|[^.!?]|[.!?](?![\s)]|$)|(?:(?<=\.g)|(?<=/\.\.))\.)++[.!?]?")
CONTINUING_WORDS = {
    *("the", "a", "an", "all", "of", "and", "that", "if", "not", "no", "are", "is", "new")
}
WRAPPED_LENGTH = 50  # a line this long may have been broken only to fit
MAX_HEADING_WORDS = 4  # a longer heading is a title, and does not say how to read its section


def plain_text(text: str) -> str:
    """Return the text without terminal escapes, typographic marks and escaped backticks."""
    text = re.sub(TERMINAL_ESCAPE, "", text) if "\x1b" in text else text
    return text.translate(TO_PLAIN_TEXT).replace("\\`", "`")


def sentences(text: str) -> Iterator[tuple[str, str]]:
    """Yield a plain text's `(lead, sentence)` pairs. A quotation becomes two quote marks.

    The lead is the heading, table header or line that introduces the sentence.
    """
    heading = lead = last = ""
    for kind, block in _blocks(_prose_lines(text)):
        block = re.sub(CITED_RESULT, r"\1\2", block) if "`" in block else block
        block = QUOTED.sub(lambda match: match[1] or ("" if match[2] else '""'), block)
        if kind == "heading":
            words = block.lower().split()
            heading, lead = block if len(words) <= MAX_HEADING_WORDS or "must" in words else "", ""
        elif kind == "bold":
            heading = lead = ""
        elif kind == "rule":
            lead = last
        elif kind == "text" and not last.endswith(":"):
            lead = ""
        last = ""
        for match in SENTENCE.finditer(block) if kind not in ("unticked", "rule") else ():
            last = match[0].strip()
            yield "" if kind == "ticked" else lead or heading, last
        caption = kind == "text" and last[-1:].isalpha() and len(block.split()) <= MAX_HEADING_WORDS
        if caption or (last.endswith(":") and (kind == "text" or not lead)):
            lead = last


def _prose_lines(text: str) -> Iterator[str]:
    """Yield each line, but blank if it is in a fence, comment, block quote or indented code."""
    closer, quoting, previous = "", False, ""
    for raw in text.splitlines():
        line = raw.strip()
        item = LIST_ITEM.match(line)
        body = line[item.end() :] if item else line
        fence = body[: len(body) - len(body.lstrip(body[:1]))]
        # A block quote runs on to the end of its paragraph.
        quoting = body.startswith(">") or (quoting and bool(line) and not item)
        if closer:
            closed = closer in line if closer == "-->" else line.startswith(closer)
            closer, line = "" if closed else closer, ""
        elif fence.startswith(("```", "~~~")):
            closer, line = "" if fence in body[len(fence) :] else fence, ""
        elif "<!--" in line and "`<!--" not in line:
            closer, line = "" if "-->" in line else "-->", line.partition("<!--")[0]
        elif quoting or (raw.startswith(("    ", "\t")) and not item and not previous):
            line = ""
        yield (previous := line)


def _blocks(lines: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Yield the kind and the text of each paragraph, list item and table row, as one line."""
    kind, parts = "", [""]
    for line in lines:
        new_kind, body = _classify_line(line)
        if kind == new_kind == "item" and COMMAND.fullmatch(body) and COMMAND.fullmatch(parts[-1]):
            parts += [", ", body]  # one list, for "all of these pass" before or after it
            continue
        if line and new_kind == "text" and kind in ("text", "item", "ticked", "unticked"):
            before = parts[-1]
            if not (LABEL.match(line) or before.endswith(":")):
                wrapped = len(before) >= WRAPPED_LENGTH and not line.lower().startswith("all ")
                runs_on = wrapped or CONTINUING_WORDS.intersection(before.lower().split()[-2:])
                parts += [" " if runs_on or before[-1:] in ".!?," else ", ", body]
                continue
        if kind:
            yield kind, "".join(parts)
        kind, parts = new_kind if line else "", [body]
    if kind:
        yield kind, "".join(parts)


def _classify_line(line: str) -> tuple[str, str]:
    """Return a line's kind, such as heading, item or row, and its text without that markup."""
    if item := LIST_ITEM.match(line):
        box = item[1] and ("unticked" if item[1] == "[ ]" else "ticked")
        return box or "item", line[item.end() :]
    if line.startswith("|"):
        cells = filter(None, map(str.strip, line.split("|")))
        return ("row", ": ".join(cells)) if line.strip("|-: ") else ("rule", "")
    if line.startswith("#"):
        return "heading", line.lstrip("# ")
    if line.startswith("**") and line.endswith("**"):  # introduces only what comes next
        return "bold", line.rstrip("*:") + ":"
    return "text", line
