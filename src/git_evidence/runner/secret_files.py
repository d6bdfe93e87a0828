"""Files that are secret by their name alone, and the variables that they set."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.env(?:rc)?(?:[^a-z/][^/]*)?|[^/]*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials)"
    r"|credentials\.json|\.aws/credentials)(?:~|\.bak|\.old|\.orig|\.save)?\Z"
)
TEMPLATE = re.compile(r"(?i)[/._-](?:example|sample|template|dist)(?:\.env)?\Z")
SETTING = re.compile(r"""(?m)^[ \t]*(?:export )?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(\S+))""")
LARGEST = 1 << 16  # bytes of a file that are read


def is_secret_file(path: str) -> bool:
    return bool(SECRET_FILE.search(path)) and not TEMPLATE.search(f"/{path}")


def settings_in(data: bytes) -> list[tuple[str, str]]:
    """As a .env file has them, less variables and short plain words such as `postgres`."""
    found = SETTING.findall(data[:LARGEST].decode("utf-8-sig", "surrogateescape"))
    settings = ((name, "".join(values)) for name, *values in found)
    return [one for one in settings if not re.fullmatch(r"\$[{A-Z].*|[a-z]{0,9}", one[1])]


def settings_on_disk(root: str, directory: str, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Of the secret ones among these files, and of .env files at the root and in `directory`."""
    usual = (file for folder in {".", directory} for file in Path(root, folder).glob(".env*"))
    for file in {*usual, *(Path(root, path) for path in paths if is_secret_file(path))}:
        with suppress(OSError):
            if is_secret_file(file.name) and file.is_file():
                with open(file, "rb") as opened:
                    yield from settings_in(opened.read(LARGEST))
