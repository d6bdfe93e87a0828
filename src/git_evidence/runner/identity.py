"""Tells hosts apart without naming them, and takes what names this one out of a record."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

MACHINE_IDS = ("/etc/machine-id", "/var/lib/dbus/machine-id")
# The folders of a path that starts at a slash. One in a URL, or after a word, is not such a path.
FOLDERS = re.compile(
    r"""(?:(?<![\w.~/*?)}\]-])|(?<=\B-[A-Za-z])|(?<=file://))(?:/[^\s/:"'=,;]+)+/"""
)


def host_id() -> str:
    """The machine's own random id keeps anyone from trying names until one fits."""
    secret = next((path.read_bytes() for path in map(Path, MACHINE_IDS) if path.is_file()), b"")
    name = os.fsencode(os.uname().nodename)
    digest = hashlib.blake2s(name, key=secret[:32], person=b"evidence", digest_size=6)
    return f"host-{digest.hexdigest()}"


def anonymous(receipt: dict[str, Any], root: str) -> dict[str, Any]:
    places = {root: ".", os.path.expanduser("~"): "~"}
    known = [(re.compile(rf"{re.escape(p)}(?![\w-])"), s) for p, s in places.items() if p != "/"]

    def hide(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: hide(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [hide(item) for item in value]
        if not isinstance(value, str):
            return value
        for place, short in known:
            value = place.sub(short, value)
        return FOLDERS.sub(".../", value)

    hidden: dict[str, Any] = hide(receipt)
    system, host = os.uname(), hidden["host"]
    hidden["environment"]["uname"] = " ".join((system.sysname, host["id"], *system[2:]))
    return hidden | {"host": host | {"name": host["id"], "user": None}}
