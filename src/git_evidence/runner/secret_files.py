"""Files that are secret by their name alone."""

import re

SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.env(?:rc|[._-][^/]*)?|[^/]*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials)"
    r"|credentials\.json|\.aws/credentials)\Z"
)
TEMPLATE = re.compile(r"(?i)[/._-](?:example|sample|template|dist)(?:\.env)?\Z")


def is_secret_file(path: str) -> bool:
    return bool(SECRET_FILE.search(path)) and not TEMPLATE.search(f"/{path}")
