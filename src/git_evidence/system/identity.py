"""The name of this machine and of its user, and an anonymous id for the machine."""

import hashlib
import os
import pwd
from typing import NamedTuple

MACHINE_ID_FILES = ("/etc/machine-id", "/var/lib/dbus/machine-id")


class Machine(NamedTuple):
    uname: tuple[str, ...]  # system, name, release, version, processor
    id: str  # see `id_of_host`
    user: str


def this_machine() -> Machine:
    return Machine(tuple(os.uname()), host_id(), user_name())


def host_id() -> str:
    """Return this machine's anonymous id."""
    return id_of_host(os.uname().nodename, _read_machine_id())


def id_of_host(name: str, machine_id: bytes) -> str:
    """Return an id, such as `host-3f2a9c1d5e7b`, that tells hosts apart without naming them.

    The hash is keyed with the machine's random id, so nobody can try names until one fits.
    """
    key = machine_id[:32]
    digest = hashlib.blake2s(os.fsencode(name), key=key, person=b"evidence", digest_size=6)
    return f"host-{digest.hexdigest()}"


def _read_machine_id() -> bytes:
    for path in filter(os.path.isfile, MACHINE_ID_FILES):
        with open(path, "rb") as file:
            return file.read()
    return b""


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # containers often run under an id that has no name
        return str(os.getuid())
