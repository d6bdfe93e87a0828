"""Removes what identifies the user or the machine from a record: names and absolute paths."""

import os
import re
from collections.abc import Callable
from typing import TypeVar

from git_evidence.model.fields import map_strings
from git_evidence.model.record_parts import Environment, Host
from git_evidence.model.records import Receipt

Value = TypeVar("Value")

# Where an absolute path can start: not in a URL, nor after a word, unless the word is an option.
PATH_START = r"(?:(?<![\w.~/*?)}\]-])|(?<=\B-[A-Za-z])|(?<=\w\.)|(?<=file://))"
# The folders of such a path. In running text, a space is part of a folder's name only before a
# capital or a bracket, as in "Program Files (x86)".
FOLDERS = re.compile(rf"""{PATH_START}(?:/(?:[^\s/:"'=,;]| (?=[A-Z(]))++)+/""")


def anonymize_receipt(receipt: Receipt, root: str) -> Receipt:
    """Return a copy with no user name, no absolute paths, and the host's id for its name."""
    host, environment = receipt.host, receipt.environment
    anonymous_host = Host(
        name=host.id,
        id=host.id,
        user=None,
        host_class=host.host_class,
        os=host.os,
        executable=host.executable,
    )
    uname = environment.uname.replace(f" {host.name} ", f" {host.id} ", 1)
    replaced = {
        "host": anonymous_host.json,
        "environment": environment.json | Environment(uname=uname).json,
    }
    hidden = map_strings(path_hider(root), receipt.json | replaced)
    # These paths are the tree's own, and must stay as they are, even `c++/a/b`.
    reads = {"reads": receipt.reads.json} if receipt.reads else {}
    return Receipt.from_json(hidden | reads).with_strings_changed(str)


def without_paths(value: Value, root: str) -> Value:
    """Return a copy of a JSON value, or of a record's part, with its absolute paths hidden."""
    hidden: Value = map_strings(path_hider(root), value)
    return hidden


def path_hider(root: str) -> Callable[[str], str]:
    """Return a function that hides the absolute paths in a text.

    The worktree's root becomes `.`, the home folder `~`, and any other folder `...`.
    """
    abbreviations = [
        (re.compile(rf"{PATH_START}{re.escape(folder)}(?![\w-]|\.\w)"), abbreviation)
        for folder, abbreviation in {root: ".", os.path.expanduser("~"): "~"}.items()
        if folder.strip("/")
    ]

    def hide_paths(text: str) -> str:
        for pattern, abbreviation in abbreviations:
            text = pattern.sub(abbreviation, text)
        if text.startswith("/") and os.path.isdir(folder := os.path.dirname(text)):
            text = f"...{text.removeprefix(folder.rstrip('/'))}"
        return FOLDERS.sub(".../", text)

    return hide_paths
