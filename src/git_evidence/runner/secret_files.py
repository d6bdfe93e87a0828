"""Recognises files such as `.env` or `id_rsa` by name, and reads the variables that they set."""

import re

SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.env(?:rc)?(?:[^a-z/][^/]*)?|[^/]*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials)"
    r"|credentials\.json|\.aws/credentials)(?:~|\.bak|\.old|\.orig|\.save)?\Z"
)
EXAMPLE_FILE = re.compile(r"(?i)[/._-](?:example|sample|template|dist)(?:\.env)?\Z")
ENV_ASSIGNMENT = re.compile(
    r"""(?m)^[ \t]*(?:export\s+)?(\w+)[ \t]*[=:][ \t]*"""
    r"""(?:"([^"]*)"|'([^']*)'|(\S+(?: [^\s#]\S*)*))"""
)
HARMLESS_VALUE = re.compile(r"\$\{?\w+\}?|[a-z_]{0,9}|development|production")
MAX_ENV_FILE_BYTES = 1 << 16  # the rest of a larger file is not read


def is_secret_file(path: str) -> bool:
    return bool(SECRET_FILE.search(path)) and not EXAMPLE_FILE.search(f"/{path}")


def parse_env_file(data: bytes) -> list[tuple[str, str]]:
    """Return the names and values that a file in the format of `.env` sets.

    A value that only refers to a variable, or is a short plain word such as `postgres`, is omitted.
    """
    text = data[:MAX_ENV_FILE_BYTES].decode("utf-8-sig", "surrogateescape")
    variables = ((name, "".join(values)) for name, *values in ENV_ASSIGNMENT.findall(text))
    return [(name, value) for name, value in variables if not HARMLESS_VALUE.fullmatch(value)]
