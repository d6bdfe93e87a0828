"""A stored log as text that cannot steer a terminal."""

import re

from git_evidence.system.terminal import plain

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def for_terminal(data: bytes) -> str:
    text = COLOUR.sub("", data.decode(errors="backslashreplace")).replace("\r\n", "\n")
    return plain(text, keep="\n\t")
