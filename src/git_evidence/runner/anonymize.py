"""Tells hosts apart without naming them, and takes what names this one out of a record."""

import os
import re
from typing import Any

from git_evidence.model.fields import map_strings

# Where an absolute path can start: not in a URL, nor after a word, unless that is an option.
START = r"(?:(?<![\w.~/*?)}\]-])|(?<=\B-[A-Za-z])|(?<=\w\.)|(?<=file://))"
# Its folders. In running text, a space belongs to one only as it does in "Program Files (x86)".
FOLDERS = re.compile(rf"""{START}(?:/(?:[^\s/:"'=,;]| (?=[A-Z(]))++)+/""")


def without_paths(fields: dict[str, Any], root: str) -> dict[str, Any]:
    places = {root: ".", os.path.expanduser("~"): "~"}
    known = [
        (re.compile(rf"{START}{re.escape(p)}(?![\w-]|\.\w)"), s)
        for p, s in places.items()
        if p.strip("/")
    ]

    def hide(value: str) -> str:
        for place, short in known:
            value = place.sub(short, value)
        if value.startswith("/") and os.path.isdir(folder := os.path.dirname(value)):
            value = f"...{value.removeprefix(folder.rstrip('/'))}"
        return FOLDERS.sub(".../", value)

    hidden: dict[str, Any] = map_strings(hide, fields)
    return hidden


def anonymize_receipt(receipt: dict[str, Any], root: str) -> dict[str, Any]:
    hidden = without_paths(receipt, root)
    host = {key: value for key, value in hidden["host"].items() if key != "alias"}
    uname = hidden["environment"]["uname"]
    hidden["environment"]["uname"] = uname.replace(f" {host['name']} ", f" {host['id']} ", 1)
    return hidden | {"host": host | {"name": host["id"], "user": None}}
