"""The last lines of a terminal, redrawn in place as their content changes."""

import os
from collections.abc import Sequence
from typing import TextIO

from git_evidence.system.terminal import Line, print_lines

# While wrapping is off, the terminal cuts a long line, so each takes one row whatever its script.
WRAPPING_OFF, WRAPPING_ON = "\x1b[?7l", "\x1b[?7h"
USUAL_HEIGHT = 24


def can_redraw(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


class LiveArea:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._drawn: Sequence[str] = ()

    @property
    def height(self) -> int:
        """How many lines fit, leaving a row for the cursor."""
        return (os.get_terminal_size(self._stream.fileno()).lines or USUAL_HEIGHT) - 1

    def draw(self, lines: Sequence[str]) -> None:
        """Replace the area's lines. Their control characters must be escaped already."""
        if lines != self._drawn:
            erase = f"\r\x1b[{len(self._drawn)}A\x1b[J" if self._drawn else ""
            text = "".join(f"{line}\n" for line in lines)
            self._stream.write(f"{erase}{WRAPPING_OFF}{text}{WRAPPING_ON}")
            self._stream.flush()
            self._drawn = lines

    def print_above(self, lines: Sequence[Line]) -> None:
        """Print lines that stay, and scroll away like any output."""
        drawn = self._drawn
        self.draw(())
        print_lines(lines, self._stream)
        self.draw(drawn)
