"""Files that are secret by their name alone, and the variables that they set."""

import re

SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.env(?:rc)?(?:[^a-z/][^/]*)?|[^/]*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials)"
    r"|credentials\.json|\.aws/credentials)(?:~|\.bak|\.old|\.orig|\.save)?\Z"
)
TEMPLATE = re.compile(r"(?i)[/._-](?:example|sample|template|dist)(?:\.env)?\Z")
SETTING = re.compile(
    r"""(?m)^[ \t]*(?:export\s+)?(\w+)[ \t]*[=:][ \t]*"""
    r"""(?:"([^"]*)"|'([^']*)'|(\S+(?: [^\s#]\S*)*))"""
)
HARMLESS = re.compile(r"\$\{?\w+\}?|[a-z_]{0,9}|development|production")
LARGEST = 1 << 16  # bytes of a file that are read


def is_secret_file(path: str) -> bool:
    return bool(SECRET_FILE.search(path)) and not TEMPLATE.search(f"/{path}")


def settings_in(data: bytes) -> list[tuple[str, str]]:
    """As a .env file has them, less variables and short plain words such as `postgres`."""
    found = SETTING.findall(data[:LARGEST].decode("utf-8-sig", "surrogateescape"))
    settings = ((name, "".join(values)) for name, *values in found)
    return [one for one in settings if not HARMLESS.fullmatch(one[1])]
