"""The name of this machine and of its user, and an anonymous id for the machine."""

import hashlib
import os
import pwd
import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from git_evidence.system.programs import run_program

MACHINE_ID_FILES = ("/etc/machine-id", "/var/lib/dbus/machine-id")
# macOS has no such file. This command, which host.sh repeats, prints the hardware's UUID.
IOREG_COMMAND = ("ioreg", "-rd1", "-c", "IOPlatformExpertDevice")
IOREG_TIMEOUT = 10  # seconds
HARDWARE_UUID = rb'"IOPlatformUUID" = "([0-9A-Fa-f-]{36})"'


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
    `machine_id` is the content of its file or, for a Mac, what `ioreg` prints. The name counts on
    Linux, where containers of one image share that file. A Mac's name changes with the network,
    and is left out.
    """
    key = machine_id[:32]
    if uuid := re.search(HARDWARE_UUID, machine_id):
        name, key = "", uuid[1].replace(b"-", b"")[:32]
    digest = hashlib.blake2s(os.fsencode(name), key=key, person=b"evidence", digest_size=6)
    return f"host-{digest.hexdigest()}"


@cache
def _read_machine_id() -> bytes:
    if os.uname().sysname == "Darwin":
        return _ask_ioreg()
    for path in filter(os.path.isfile, MACHINE_ID_FILES):
        with open(path, "rb") as file:
            return file.read()
    return b""


def _ask_ioreg() -> bytes:
    """Return the line of `ioreg` that has the hardware's UUID, or nothing."""
    env = {**os.environ, "PATH": os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])}
    with suppress(OSError):
        output = run_program(IOREG_COMMAND, env=env, timeout=IOREG_TIMEOUT).stdout
        if line := re.search(HARDWARE_UUID, output):
            return line[0]
    return b""


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # containers often run under an id that has no name
        return str(os.getuid())
