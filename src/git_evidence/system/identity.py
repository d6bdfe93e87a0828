"""Who and where this process is: the machine, its anonymous id, and the user."""

import hashlib
import os
import pwd
from pathlib import Path
from typing import NamedTuple

MACHINE_IDS = ("/etc/machine-id", "/var/lib/dbus/machine-id")


def host_id() -> str:
    secret = next((path.read_bytes() for path in map(Path, MACHINE_IDS) if path.is_file()), b"")
    return id_of_host(os.uname().nodename, secret)


def id_of_host(name: str, machine_id: bytes) -> str:
    """The machine's own random id keeps anyone from trying names until one fits."""
    key = machine_id[:32]
    digest = hashlib.blake2s(os.fsencode(name), key=key, person=b"evidence", digest_size=6)
    return f"host-{digest.hexdigest()}"


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # containers often run under an id that has no name
        return str(os.getuid())


class Machine(NamedTuple):
    uname: tuple[str, ...]  # system, name, release, version, processor
    id: str
    user: str


def this_machine() -> Machine:
    return Machine(tuple(os.uname()), host_id(), user_name())
