"""The verifier answers as ssh-keygen does, though it asks a library about most signatures."""

import random
import subprocess
import time
from types import SimpleNamespace

import pytest
from harness import need_program

from git_evidence.model.signers import parse_signers
from git_evidence.model.sshsig import (
    NAMESPACE,
    PARAMETERS,
    armour,
    from_wire,
    parse_plain,
    to_wire,
    without_armour,
)
from git_evidence.runner import ssh_keygen, verifier
from git_evidence.runner.verifier import REPEATS_BEFORE_IMPORT, Verifier

pytestmark = pytest.mark.external
pytest.importorskip("cryptography")

KEY_TYPES = ["ed25519", "rsa -b 2048", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521"]
RECORDS = [b"record %d" % number for number in range(REPEATS_BEFORE_IMPORT + 4)]
ED25519_ORDER = 2**252 + 27742317777372353535851937790883648493


class Signer:
    def __init__(self, path, key_type="ed25519"):
        self.path = path
        argv = [need_program("ssh-keygen"), "-qt", *key_type.split(), "-N", "", "-f", path]
        subprocess.run(argv, check=True)
        self.public = path.with_suffix(".pub").read_text()

    def sign(self, data, *options, namespace=NAMESPACE):
        argv = ["ssh-keygen", "-Y", "sign", "-n", namespace, "-f", self.path, *options]
        return subprocess.run(argv, input=data, capture_output=True, check=True).stdout.decode()


@pytest.fixture
def one_second(monkeypatch):
    """Stops the verifier's clock, so that it leaves to the library all that it ever would."""
    monkeypatch.setattr(verifier, "time", SimpleNamespace(time=lambda: 0))


def agrees(signers_text, cases):
    """Give one verifier each signature and its data, compare with ssh-keygen, and list answers."""
    signers = parse_signers("signers", signers_text.encode())
    verify, answers = Verifier("ssh-keygen", signers).verify, []
    for case in cases:
        answers.append(verify(*case))
        assert answers[-1] == ssh_keygen.verify("ssh-keygen", signers, *case), case
    return answers


def honest(signer):
    return [(signer.sign(record), record) for record in RECORDS]


def other_encodings(signature):
    """Yield the same signature with one part of it changed. ssh-keygen accepts a few of them."""
    raw = without_armour(signature)
    start, fields = raw[:10], list(from_wire(raw[10:]))
    algorithm, value = from_wire(fields[-1])
    yield from (f" {signature}", f"{signature}more", signature[:-1], signature[:-9], "", "\ud800")
    yield from (signature.replace("\n", end, 2) for end in ("\r\n", "\n\n", "\n-\n", "\n!", "\n\0"))
    yield from (armour(raw[:9] + version + raw[10:]) for version in (b"\0", b"\2"))
    yield from map(armour, (raw + b"\0", raw + to_wire(b""), raw[:-1], raw.lower()))
    for index, field in enumerate(fields):
        for changed in (field + b"\0", field + to_wire(b"x"), field.upper(), b""):
            yield armour(start + to_wire(*fields[:index], changed, *fields[index + 1 :]))
    values = [b"", b"\0" + value, value + b"\0", value[1:], bytes(len(value))]
    if algorithm == b"ssh-ed25519":
        unreduced = int.from_bytes(value[32:], "little") + ED25519_ORDER
        values.append(value[:32] + unreduced.to_bytes(32, "little"))
    elif algorithm.startswith(b"ecdsa"):
        r, s = from_wire(value)
        values += [to_wire(b"\0" + r, s), to_wire(bytes(3000) + r, s), to_wire(r, s, b"")]
        values += [to_wire(r.lstrip(b"\0"), s.lstrip(b"\0")), to_wire(s, r), to_wire(r)]
    last_fields = [to_wire(algorithm, other) for other in values]
    last_fields += [to_wire(other, value) for other in (b"ssh-rsa", b"rsa-sha2-256", b"ssh-dss")]
    yield from (armour(start + to_wire(*fields[:-1], last)) for last in last_fields)


def with_a_bit_flipped(signature, seeded):
    raw = bytearray(without_armour(signature))
    raw[seeded.randrange(len(raw))] ^= 1 << seeded.randrange(8)
    return armour(bytes(raw))


@pytest.mark.parametrize("key_type", KEY_TYPES)
def test_changed_signatures_get_the_answer_of_ssh_keygen(tmp_path, one_second, key_type):
    from git_evidence.runner.plain_keys import is_valid

    signer, seeded = Signer(tmp_path / "key", key_type), random.Random(key_type)
    valid = honest(signer)
    assert all(is_valid(parse_plain(signature), data) for signature, data in valid)
    signature, data = valid[0]
    changed = [
        *other_encodings(signature),
        *(with_a_bit_flipped(signature, seeded) for _ in range(12)),
        signer.sign(data, namespace="git"),
        signer.sign(data, "-O", "hashalg=sha256"),
    ]
    cases = [*valid, *((text, data) for text in changed), (signature, data + b"\n")]
    answers = agrees(f"dev {signer.public}", cases)
    assert all(answer.names == ["dev"] for answer in answers[: len(valid)])
    assert {answer.broken for answer in answers[len(valid) :]} == {True, False}


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ('a,b namespaces="git,git-evidence" {key}\nc {key}', ["a", "b", "c"]),
        ('a namespaces="git" {key}', []),
        ('a valid-before="20200101" {key}', []),
        ('a valid-after="20200101" {key}', ["a"]),
        ("a,!a {key}", []),
        ("a cert-authority {key}", []),
    ],
)
def test_only_ssh_keygen_applies_a_lines_options(tmp_path, one_second, line, names):
    signer = Signer(tmp_path / "key")
    answers = agrees(line.format(key=signer.public), honest(signer))
    assert all(answer.names == names and not answer.broken for answer in answers)


def test_a_key_never_gets_the_answer_for_another_key_or_a_forgery(tmp_path, one_second):
    listed, stranger = Signer(tmp_path / "listed"), Signer(tmp_path / "stranger")
    valid, unlisted = honest(listed), honest(stranger)
    signature, data = unlisted[0]
    *_, last_field = from_wire(without_armour(signature)[10:])
    start = without_armour(valid[0][0])
    relabelled = armour(start[:10] + to_wire(next(from_wire(start[10:])), *PARAMETERS, last_field))
    both = [(signature + valid[0][0], data), (valid[0][0] + signature, data)]
    cases = [(relabelled, data), *valid[1:], *both, *unlisted, (valid[1][0], data), valid[0]]
    answers = agrees(f"dev {listed.public}", cases)
    assert answers[0].broken and answers[-3].unlisted_keys
    assert answers[-2].broken and answers[-1].names == ["dev"]


def test_a_key_that_expires_meanwhile_is_no_longer_trusted(tmp_path):
    signer = Signer(tmp_path / "key")
    *before, after = honest(signer)
    last_second = int(time.time()) + 3
    option = time.strftime('valid-before="%Y%m%d%H%M%S"', time.localtime(last_second))
    verify = Verifier(
        "ssh-keygen", parse_signers("f", f"dev {option} {signer.public}".encode())
    ).verify
    assert all(verify(*case).names == ["dev"] for case in before)
    time.sleep(max(0, last_second + 1.1 - time.time()))
    assert verify(*after).unlisted_keys
