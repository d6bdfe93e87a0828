"""Signs a sample, as a run with no terminal would, and checks that the signature would count."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, Remark
from git_evidence.doctor.policy_checks import local_policy
from git_evidence.gate.default_branch import fetched_default_branch
from git_evidence.gate.signatures import signing_program
from git_evidence.git.config import settings_matching
from git_evidence.git.repository import Repository
from git_evidence.git.settings import signing_enabled
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, chain, command, git
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.sshsig import public_key_of
from git_evidence.runner import ssh_keygen
from git_evidence.team.signing import signing_key

SAMPLE = b"git evidence doctor"  # it is no record, so a signature on it proves nothing
NEEDS_PASSPHRASE = "needs a passphrase, so runs with no terminal go unsigned"
MAKE_NEW_KEY = chain(
    ShellCommand("mkdir -p ~/.ssh"),
    ShellCommand("ssh-keygen -t ed25519 -f ~/.ssh/git-evidence"),
    git("config", "user.signingKey", ShellCommand("~/.ssh/git-evidence.pub")),
)


def examine(repo: Repository) -> Iterator[Finding]:
    default_branch, local = fetched_default_branch(repo), Policy()
    with suppress(PolicyError):  # the policy's own probe reports that
        local = local_policy(repo) or local
    merged = default_branch.policy_once_merged(repo, repo.head(), local)
    if not signing_enabled(repo):
        yield Fine("off")
        if merged.gate.signers:
            yield Remark("the policy has signers, so your records count only once you sign them")
            yield from _problems_signing_by_hand(repo, merged)
        return
    signature = _sign_sample(repo, merged)
    if isinstance(signature, Problem):
        yield signature
        return

    def names_in(policy: Policy) -> list[str]:
        return ssh_keygen.verify(signing_program(repo), policy.signers, signature, SAMPLE).names

    if not (path := merged.gate.signers):
        yield Fine("the key signs")
    elif names := names_in(merged):
        yield Fine(f"the key signs, as {join_truncated(names)}")
        if (ruling := default_branch.policy) and ruling.gate.signers and not names_in(ruling):
            yield Remark(f"the key counts once the default branch's {path} lists it")
    elif names_in(local):
        cause = f"the default branch's {path} no longer lists the key, so your records do not count"
        yield Problem("key-revoked", cause, Hint(_switch_key(repo, merged) or MAKE_NEW_KEY))
    else:
        cause = f"{path} does not list the signing key, so your records do not count"
        if fix := _switch_key(repo, merged):
            yield Problem("key-unlisted", cause, Hint(fix))
        else:
            add_key = _append_to_signers(repo, path, signature)
            hint = Hint(add_key, "add it, and have a signer push that")
            yield Problem("key-unlisted", cause, hint)


def _problems_signing_by_hand(repo: Repository, policy: Policy) -> Iterator[Problem]:
    """Yield what would stop `sign`, where someone can type a passphrase or touch a token."""
    if repo.config.get("user.signingkey") or repo.config.get("gpg.ssh.defaultkeycommand"):
        with suppress(ssh_keygen.SigningTimeout):
            problem = _sign_sample(repo, policy)
            if isinstance(problem, Problem) and NEEDS_PASSPHRASE not in problem.cause:
                yield problem


def _sign_sample(repo: Repository, policy: Policy) -> str | Problem:
    """Return the signature, or the problem that prevents one."""

    def unusable(cause: str, fix: Hint | None = None) -> Problem:
        fix = fix or Hint(_switch_key(repo, policy) or MAKE_NEW_KEY)
        return Problem("key-unusable", cause, fix)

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
            add_to_agent = _add_to_agent(repo, key.removesuffix(".pub"))
            return unusable(f"{key} {NEEDS_PASSPHRASE}", add_to_agent)
        return unusable(f"cannot sign: {error.message}", _fix_for_error(repo, key, error))


def _fix_for_error(repo: Repository, key: str, error: EvidenceError) -> Hint | None:
    """Return a fix that keeps the configured key, if there is one."""
    if error.hint:  # the signing program did not start
        programs = settings_matching(repo, r"^gpg\.ssh\.program$")
        return Hint(programs[-1].unset_command) if programs else error.hint
    private = key.removesuffix(".pub")
    if ssh_keygen.is_literal(key):
        private = next((path for path, public in _users_key_pairs().items() if public in key), "")
    if not _is_private_key(private):
        return None
    if os.stat(private).st_mode & 0o077:
        return Hint(command("chmod", "600", private))
    return _add_to_agent(repo, private) if private != key else None


def _add_to_agent(repo: Repository, private: str) -> Hint:
    start = None if repo.outside_env.get("SSH_AUTH_SOCK") else ShellCommand('eval "$(ssh-agent)"')
    return Hint(chain(start, command("ssh-add", private)))


def _is_private_key(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return b"PRIVATE KEY-----" in file.readline(100)
    return False


def _users_key_pairs() -> dict[str, str]:
    """Return the public keys in ~/.ssh, each by the path of its private key."""
    pairs = {}
    for public in sorted(glob.glob(glob.escape(os.path.expanduser("~/.ssh")) + "/*.pub")):
        if _is_private_key(private := public.removesuffix(".pub")):
            with open(public, encoding="latin-1") as file:
                pairs[private] = " ".join(file.readline().split()[:2])
    return pairs


def _switch_key(repo: Repository, policy: Policy) -> ShellCommand | None:
    """Return the command that selects another of the user's keys, if one would count."""
    current = os.path.expanduser(repo.config.get("user.signingkey", "")).removesuffix(".pub")
    for private, public in _users_key_pairs().items():
        counts = not policy.gate.signers or any(line.endswith(public) for line in policy.signers)
        if counts and private != current and public not in current:
            return git("config", "user.signingKey", f"{private}.pub")
    return None


def _append_to_signers(repo: Repository, path: str, signature: str) -> ShellCommand:
    """Return the command that lists the key. It starts a new line, as the last may be unended."""
    line = f"{repo.config.get('user.email') or 'you@example.com'} {public_key_of(signature)}"
    file = os.path.relpath(os.path.join(repo.root, path)) if repo.has_worktree else path
    return command("printf", r"\n%s\n", line, ShellCommand(">>"), file)
