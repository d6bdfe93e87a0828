"""Keeps a report within its size."""

from collections.abc import Iterable
from itertools import takewhile


class Room:
    """Hands out bytes to what asks first."""

    def __init__(self, size: int) -> None:
        self._left = size
        self.is_short = False  # whether anything was turned away

    def takes(self, *pieces: str) -> bool:
        size = sum(len(piece.encode()) + 1 for piece in pieces)
        if size > self._left:
            self.is_short = True
            return False
        self._left -= size
        return True

    def close(self) -> None:
        self._left = 0

    def fill(self, pieces: Iterable[str]) -> list[str]:
        """Up to the first that does not fit. Later ones are never made."""
        return list(takewhile(self.takes, pieces))
