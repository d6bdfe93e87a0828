"""Really signs something, as a run with no terminal would, and asks whether that would count."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from shlex import join, quote

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, Remark
from git_evidence.doctor.policy_checks import own_policy
from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.signatures import signing_program
from git_evidence.git.config import settings_matching
from git_evidence.git.repository import Repository
from git_evidence.git.settings import signing_enabled
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.signers import public_key_of
from git_evidence.runner import ssh_keygen
from git_evidence.store.notes import Notes
from git_evidence.team.signing import signing_key

SAMPLE = b"git evidence doctor"  # it is no record, so a signature on it proves nothing
LOCKED = "needs a passphrase, so runs with no terminal go unsigned"
NEW_KEY = (
    "mkdir -p ~/.ssh && ssh-keygen -t ed25519 -f ~/.ssh/git-evidence"
    " && git config user.signingKey ~/.ssh/git-evidence.pub"
)


def examine(repo: Repository) -> Iterator[Finding]:
    authority, own = DefaultBranch.as_fetched(repo, Notes(repo.objects, None)), Policy()
    with suppress(PolicyError):  # which is found by itself
        own = own_policy(repo) or own
    merged = authority.once_merged(repo.head(), own)
    if not signing_enabled(repo):
        yield Fine("off")
        if merged.gate.signers:
            yield Remark("the policy has signers, so your records count only once you sign them")
            yield from _for_signing_by_hand(repo, merged)
        return
    signature = _sign(repo, merged)
    if isinstance(signature, Problem):
        yield signature
        return

    def names_in(policy: Policy) -> list[str]:
        return ssh_keygen.verify(signing_program(repo), policy.signers, signature, SAMPLE).names

    if not (path := merged.gate.signers):
        yield Fine("the key signs")
    elif names := names_in(merged):
        yield Fine(f"the key signs, as {join_truncated(names)}")
        if (theirs := authority.policy) and theirs.gate.signers and not names_in(theirs):
            yield Remark(f"the key counts once the default branch's {path} lists it")
    elif names_in(own):
        cause = f"the default branch's {path} no longer lists the key, so your records do not count"
        yield Problem("key-revoked", cause, _another_key(repo, merged) or NEW_KEY)
    else:
        cause = f"{path} does not list the signing key, so your records do not count"
        if fix := _another_key(repo, merged):
            yield Problem("key-unlisted", cause, fix)
        else:
            fix = _listing(repo, path, signature)
            yield Problem("key-unlisted", cause, fix, "add it, and have a signer push that")


def _for_signing_by_hand(repo: Repository, policy: Policy) -> Iterator[Problem]:
    """`sign` has someone there to type a passphrase, or to touch a token."""
    if repo.config.get("user.signingkey") or repo.config.get("gpg.ssh.defaultkeycommand"):
        with suppress(ssh_keygen.SigningTimeout):
            if isinstance(found := _sign(repo, policy), Problem) and LOCKED not in found.cause:
                yield found


def _sign(repo: Repository, policy: Policy) -> str | Problem:
    def unusable(cause: str, fix: str | None = None) -> Problem:
        return Problem("key-unusable", cause, fix or _another_key(repo, policy) or NEW_KEY)

    try:
        key = signing_key(repo)
    except EvidenceError as error:
        return unusable(error.message)
    try:
        return ssh_keygen.sign(signing_program(repo), key, SAMPLE, unattended=True)
    except ssh_keygen.SigningTimeout:
        raise
    except EvidenceError as error:
        if "incorrect passphrase" in error.message:
            cause = f"{key} {LOCKED}"
            return unusable(cause, _loading(repo, key.removesuffix(".pub")))
        return unusable(f"cannot sign: {error.message}", _mend(repo, key, error))


def _mend(repo: Repository, key: str, error: EvidenceError) -> str | None:
    if error.hint:  # the program did not start
        programs = settings_matching(repo, r"^gpg\.ssh\.program$")
        return programs[-1].unset_command if programs else error.hint
    private = key.removesuffix(".pub")
    if ssh_keygen.is_literal(key):
        private = next((path for path, public in _own_keys().items() if public in key), "")
    if not _is_private(private):
        return None
    if os.stat(private).st_mode & 0o077:
        return join(["chmod", "600", private])
    return _loading(repo, private) if private != key else None


def _loading(repo: Repository, private: str) -> str:
    start = "" if repo.outside_env.get("SSH_AUTH_SOCK") else 'eval "$(ssh-agent)" && '
    return start + join(["ssh-add", private])


def _is_private(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return b"PRIVATE KEY-----" in file.readline(100)
    return False


def _own_keys() -> dict[str, str]:
    """The public halves of the pairs in ~/.ssh, by the path of the private one."""
    pairs = {}
    for public in sorted(glob.glob(glob.escape(os.path.expanduser("~/.ssh")) + "/*.pub")):
        if _is_private(private := public.removesuffix(".pub")):
            with open(public, encoding="latin-1") as file:
                pairs[private] = " ".join(file.readline().split()[:2])
    return pairs


def _another_key(repo: Repository, policy: Policy) -> str | None:
    """The command that names another of the user's keys, if one would count."""
    now = os.path.expanduser(repo.config.get("user.signingkey", "")).removesuffix(".pub")
    for private, public in _own_keys().items():
        counts = not policy.gate.signers or any(line.endswith(public) for line in policy.signers)
        if counts and private != now and public not in now:
            return join(["git", "config", "user.signingKey", f"{private}.pub"])
    return None


def _listing(repo: Repository, path: str, signature: str) -> str:
    """It starts a new line, since the file may lack its last newline."""
    line = f"{repo.config.get('user.email') or 'you@example.com'} {public_key_of(signature)}"
    file = os.path.relpath(os.path.join(repo.root, path)) if repo.has_worktree else path
    return f"printf '\\n%s\\n' {quote(line)} >> {quote(file)}"
