"""Waits for file descriptors with `poll`, since `select` takes none numbered above 1,023."""

import select
from collections.abc import Iterable


def wait_until_ready(
    *, to_read: Iterable[int] = (), to_write: Iterable[int] = (), timeout: float | None = None
) -> set[int]:
    """Return the descriptors that would not block, or none after `timeout` seconds.

    A pipe whose other end is closed counts as ready: the read or write then finds that out.
    """
    poll = select.poll()
    for descriptor in to_read:
        poll.register(descriptor, select.POLLIN)
    for descriptor in to_write:
        poll.register(descriptor, select.POLLOUT)
    return {descriptor for descriptor, _ in poll.poll(None if timeout is None else 1000 * timeout)}
