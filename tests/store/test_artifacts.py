"""What is stored of logs and outputs, and what is kept out of them."""

import hashlib
import json
import os
import random

import pytest
from harness import seq, writes
from hypothesis import given
from hypothesis import strategies as st

from git_evidence.runner.capture import Capture
from git_evidence.runner.redact import Redactor

SECRET = "correct-horse-battery"
FILLER = "A1b2C3d4E5f6G7h8I9j0" * 3
# Built here, so that no scanner takes this file for a leak.
TOKENS = [
    *(prefix + FILLER[:36] for prefix in ("ghp_", "ghs_", "github_pat_", "glpat-", "npm_", "hf_")),
    *(prefix + FILLER[:40] for prefix in ("xoxb-", "sk-", "sk-ant-", "sk_live_", "pypi-Ag")),
    "AKIA" + FILLER[:16].upper(),
    "AIza" + FILLER[:35],
    f"eyJ{FILLER}.eyJ{FILLER}.{FILLER}",
    "-----BEGIN OPENSSH {0}-----\n{1}\n{1}\n-----END OPENSSH {0}-----".format(
        "PRIVATE KEY", FILLER
    ),
]


def everything_stored(repo):
    objects = repo.must("git", "cat-file", "--batch-all-objects", "--batch").bytes
    files = (path for path in (repo.path / ".git/evidence").rglob("*") if path.is_file())
    return (objects + b"".join(path.read_bytes() for path in files)).decode(errors="replace")


def test_cat_prints_each_artifact_by_a_short_id(plain):
    script = "echo out; echo err >&2; echo file > 'my out.txt'; echo odd > stdout"
    options = ["--output", "my out.txt", "--output", "stdout"]
    receipt = plain.receipt(*options, "--", "sh", "-c", script)
    names = ([], ["stdout"], ["stderr"], ["my out.txt"], ["./stdout"])
    printed = [plain.evidence("cat", receipt["id"][:8], *name).stdout for name in names]
    assert printed == ["out\n", "out\n", "err\n", "file\n", "odd\n"]
    assert plain.evidence("cat", receipt["id"][:5].upper()).stdout == "out\n"


@pytest.mark.slow
def test_cat_names_what_is_wrong(plain):
    receipt = plain.receipt("--", "true")
    for arguments, said in [
        (["zz"], "is not an id"),
        (["0" * 64], "no receipt's id"),
        ([receipt["id"], "../../etc/passwd"], "it has stdout, stderr"),
    ]:
        result = plain.evidence("cat", *arguments)
        assert result.code == 2 and said in result.stderr
    plain.git("update-ref", "-d", "refs/evidence/artifacts")
    assert "is not in this repository" in plain.evidence("cat", receipt["id"]).stderr
    assert plain.evidence("verify").code == 0


def test_an_ambiguous_id_is_refused(plain):
    by_prefix = {}
    for number in range(10_000):
        line = json.dumps({"v": 1, "kind": "later", "n": number})
        prefix = hashlib.sha256(line.encode()).hexdigest()[:4]
        if by_prefix.setdefault(prefix, line) != line:
            break
    plain.add_note(f"{by_prefix[prefix]}\n{line}")
    assert "ambiguous" in plain.evidence("cat", prefix).stderr


@pytest.mark.slow
def test_a_long_log_keeps_its_head_and_tail_and_the_hash_of_all(plain):
    run = plain.passes("--", "sh", "-c", seq(1_000_000))
    (receipt,) = plain.show()["receipts"]
    assert receipt["stdout_sha256"] == hashlib.sha256(run.bytes).hexdigest()
    stored = plain.evidence("cat", receipt["id"])
    assert stored.bytes.startswith(run.bytes[:500_000]) and stored.bytes.endswith(
        run.bytes[-500_000:]
    )
    assert len(stored.bytes) < 2**20 + 100 and "capped" in stored.stderr
    assert receipt["artifacts"][0] == {
        "name": "stdout",
        "sha256": hashlib.sha256(stored.bytes).hexdigest(),
        "redacted": False,
        "capped": True,
    }


def test_no_secret_is_stored_anywhere(plain):
    env = {"DEPLOY_TOKEN": SECRET, "DB_PASSWORD": "a<b&c-xyz", "PYTEST_ADDOPTS": f"--x={SECRET}"}
    text = (
        '<testsuite><properties><property name="ANY" value="in-a > property"/></properties>'
        '<testcase name="t[$DEPLOY_TOKEN]"><failure>a&lt;b&amp;c-xyz</failure>'
        "</testcase></testsuite>"
    )
    plain.write("../template", text)
    script = (
        'echo "$DEPLOY_TOKEN $*"; echo "$DB_PASSWORD" >&2; echo "$DEPLOY_TOKEN" > out;'
        'sed "s/[$]DEPLOY_TOKEN/$DEPLOY_TOKEN/" ../template > r.xml'
    )
    arguments = [SECRET, TOKENS[0], "https://me:url-pass@example.com/", "--api-key", "flag-value"]
    command = ["--output", "out", "--junit", "r.xml", "--", "sh", "-c", script, "-", *arguments]
    receipt = plain.receipt(*command, env=env)
    plain.evidence("waive", "--reason", f"{SECRET} expired", env=env)
    stored = everything_stored(plain)
    for secret in (SECRET, "c-xyz", TOKENS[0], "url-pass", "flag-value", "in-a"):
        assert secret not in stored
    assert receipt["tests"]["failing"] == ["t[[redacted]]"]
    assert all(artifact["redacted"] for artifact in receipt["artifacts"])
    assert receipt["outputs"][0]["sha256"] == hashlib.sha256(f"{SECRET}\n".encode()).hexdigest()


def test_a_redacted_check_still_matches_its_policy(plain):
    plain.policy(tests={"run": ["true", TOKENS[0]], "env.API_TOKEN": SECRET})
    receipt = plain.receipt()
    assert receipt["spec"] == {"run": ["true", "[redacted]"], "env": {"API_TOKEN": "[redacted]"}}
    assert plain.evidence("verify").code == 0


def test_an_ordinary_output_is_stored_exactly(plain):
    receipt = plain.receipt("--output", "o", "--", *writes("o", "line\r\n"))
    assert receipt["artifacts"][2]["sha256"] == receipt["outputs"][0]["sha256"]


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_well_known_token_shapes_are_redacted(token):
    assert Redactor([]).redact_text(f"use \x1b[31m{token}, then") == "use \x1b[31m[redacted], then"


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("postgres://app:p@ss@db/x", "postgres://[redacted]@db/x"),
        ("redis://:pw@db", "redis://[redacted]@db"),
        ("https://abc123@example.com/r.git", "https://[redacted]@example.com/r.git"),
        ("Authorization: Bearer abc.def", "Authorization: Bearer [redacted]"),
        ("API_TOKEN=abcdefgh make", "API_TOKEN=[redacted] make"),
        ("login --password 'two words' now", "login --password '[redacted]' now"),
        ("postgres://u:p@ss/w0rd@db/x", "postgres://[redacted]@db/x"),
        ("https://x/y?a=1&access_token=abcdefgh&b", "https://x/y?a=1&access_token=[redacted]&b"),
        ("curl -u me:abcdefgh x", "curl -u me:[redacted] x"),
        ("--opts=--secret=abcdefgh", "--opts=--secret=[redacted]"),
    ],
)
def test_credentials_in_urls_and_commands_are_redacted(text, stored):
    assert Redactor([], ["sh", "-c", text]).redact_text(text) == stored


@pytest.mark.parametrize("value", ["ab&cdefgh", "two words; more", "$ecret123", "-abcdefgh"])
def test_a_secret_argument_is_redacted_whole(value):
    for command in ([f"--password={value}"], ["--api-key", value], ["env", f"TOKEN={value}"]):
        stored = Redactor([], command).redact_value(command)
        assert stored == [word.replace(value, "[redacted]") for word in command]


def test_what_only_resembles_a_secret_stays():
    variables = {
        "TOKENIZERS_PARALLELISM": "enabled",
        "SSH_AUTH_SOCK": "/tmp/agent",
        "PWD": "/srv/app",
        "TOKEN_FILE": "/run/token",
        "GIT_AUTHOR_NAME": "Tester",
        "DB_PASSWORD": "test",
    }
    text = f"{' '.join(variables.values())} ssh://git@example.com http://x:80/@a task-{FILLER}"
    assert Redactor(variables.items()).redact_text(text) == text


@given(offset=st.integers(0, 400), size=st.sampled_from([0, 200, 300_000]), seed=st.integers())
def test_no_piece_of_a_secret_survives_a_read_boundary_or_the_cap(offset, size, seed):
    secret, chooser = "".join(map(chr, range(ord("A"), ord("Z") + 1))), random.Random(seed)
    data = b"." * offset + secret.encode() + b"." * size + secret.encode() + b"." * offset
    capture = Capture(400, Redactor([("MY_SECRET", secret)]))
    rest = memoryview(data)
    while rest:
        length = chooser.choice([1, 7, 5000])
        capture.feed(bytes(rest[:length]))
        rest = rest[length:]
    kept = capture.to_store()
    assert not set(os.fsdecode(kept.data)) & set(secret)
    assert kept.capped == (len(data) > 400)
    assert capture.sha256 == hashlib.sha256(data).hexdigest()
