"""The one spelling of a signers file reads back as itself."""

from git_evidence.model.policy import GateSettings, Policy
from git_evidence.model.policy_change import abbreviate_signer
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.signers import (
    lockout_problem,
    parse_signers,
    signer_lines_for,
    signer_names,
)

KEY = b"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + b"A" * 43
SEEDS = [
    b"a@example.com %s a comment\n# another\n\nb@example.com,!c@example.com %s\n" % (KEY, KEY),
    b'\xef\xbb\xbf"a b, c" namespaces="git,git-evidence",valid-after="20200101" %s\r\n' % KEY,
    b"*@example.com cert-authority sk-ssh-ed25519@openssh.com AAAAGnNr==\n",
]


def check(data):
    try:
        lines = parse_signers("signers", data)
    except PolicyError as error:
        assert error.hint
        return
    assert parse_signers("signers", "\n".join(lines).encode()) == lines
    for line in lines:
        assert "\n" not in line and abbreviate_signer(line)
        assert all('"' not in name for name in signer_names(line))
    assert set(signer_lines_for(lines, data.decode())) <= set(lines)
    lockout_problem(Policy(gate=GateSettings(signers="signers"), signers=lines))


def target(folder):
    return SEEDS, check
