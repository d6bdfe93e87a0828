"""Reads the shell scripts in `hooks/`, and fills them in for this installation.

pre-push, pre-receive  start Python on `hook.py`
forward                runs the hook of the same name in the user's folder; see `redirect`
standby                runs the gate after a hook manager has replaced our hook; see `lefthook`
temporary              gates one push where no hook is installed; see `push.temporary_hook`

Their comments are installed too. `detection` and `standby` recognise our hooks by line 2.
"""

import os
import re
import sys
import zlib
from pathlib import Path
from shlex import quote, shlex

import git_evidence

PACKAGE = Path(git_evidence.__file__).parent


def script(name: str) -> bytes:
    # A wheel has them inside the package; a checkout has them at its top level.
    folder = PACKAGE / "hooks" if (PACKAGE / "hooks").is_dir() else PACKAGE.parents[1] / "hooks"
    return (folder / name).read_bytes()


def pre_push(note: str = "") -> bytes:
    return render("pre-push", note)


def render(hook: str, note: str = "") -> bytes:
    """Return a hook's script with its @PLACEHOLDERS@ filled in. `note` becomes a comment."""
    values = {
        b"PYTHON": quote(sys.executable),
        b"PACKAGES": quote(str(PACKAGE.parent)),
        b"NOTE": f"\n# {note}" if note else "",
    }
    return re.sub(rb"@([A-Z_]+)@", lambda name: os.fsencode(values[name[1]]), script(hook))


def installation_of(hook: Path) -> tuple[str, str]:
    """Return the Python and the packages folder that an installed hook of any release uses."""
    text = os.fsdecode(hook.read_bytes()).partition("\npython=")[2]
    words = shlex(text, posix=True)
    words.whitespace_split = True
    return words.get_token() or "", (words.get_token() or "").removeprefix("packages=")


def is_unedited(hook: Path) -> bool:
    """Return whether the checksum in the hook's last line matches, whichever release wrote it."""
    return (content := hook.read_bytes()) == with_checksum(content.rpartition(b"# checksum ")[0])


def with_checksum(content: bytes) -> bytes:
    return b"%s# checksum %08x\n" % (content, zlib.crc32(content))
