import hashlib
import json

import pytest

from git_evidence.model.policy_change import needs_approval, policy_differences
from git_evidence.model.policy_file import PolicyError, check_from_spec, parse_policy

CHECK = '[checks.tests]\nrun = "true"\n'
BUILD = '[checks.build]\nrun = "make"\n'


def chain(length):
    """Return a policy in which each check needs the two after it."""
    names = [f"c{number}" for number in range(length)]
    tables = (
        f'[checks.{name}]\nrun = "true"\nneeds = {names[place + 1 : place + 3]}\n'
        for place, name in enumerate(names)
    )
    return "".join(tables)


def definition(text):
    return parse_policy(text.encode()).checks[0].definition


@pytest.mark.parametrize(
    ("text", "where", "fix"),
    [
        ("[checks.tests]\nrun = pytest\n", "line 2", "quotes"),
        ('[checks.tests]\nrun = ["a",\n', "line 2", "mend that line"),
        (
            "[checks.tests]\nrun = \u201cpytest\u201d\n",
            "line 2 is: run = \u201c",
            "straight quotes",
        ),
        ('[check.tests]\nrun = "x"', "unknown key check", "'checks'"),
        ('[checks.tests]\nRun = "x"', "checks.tests.Run", "'run'"),
        ('[checks]\ntests = "x"', "checks.tests must be a table", "[checks.tests]"),
        ('[[checks]]\nrun = "x"', "checks must be a table", "[checks.tests]"),
        ("[checks.tests]\ntimeout = 5", "checks.tests has no run", "run = ["),
        ('[checks."-x"]\nrun = "x"', "cannot be a check's name", "[checks.tests]"),
        ("[checks.tests]\nrun = []", "checks.tests.run", "run = ["),
        ('[checks.tests]\nrun = ["sleep", 1]', "checks.tests.run", "run = ["),
        ('[checks.tests]\nrun = "a\\u0000"', "checks.tests.run", "run = ["),
        (CHECK + 'timeout = "10m"', "checks.tests.timeout", "timeout = 600"),
        (CHECK + "timeout = true", "checks.tests.timeout", "timeout = 600"),
        (CHECK + "timeout = inf", "checks.tests.timeout", "timeout = 600"),
        (CHECK + 'required = "no"', "checks.tests.required", "required = false"),
        (CHECK + "env = { N = 1 }", "checks.tests.env.N", 'N = "1"'),
        (CHECK + 'dir = "../other"', "checks.tests.dir leads outside", "relative"),
        (CHECK + 'junit = "/tmp/r.xml"', "checks.tests.junit leads outside", "relative"),
        (CHECK + 'junit = "**.xml"', "checks.tests.junit", "name the file"),
        (CHECK + 'outputs = ["**/*"]', "would hide new files", "name the file"),
        (CHECK + 'outputs = [""]', "would hide new files", "name the file"),
        (CHECK + "min_tests = 5", "checks.tests.min_tests", "junit ="),
        ('[gate]\nrefs = ["main"]', "gate.refs", "refs/heads/main"),
        ('[gate]\nrefs = ["refs/head/*"]', "gate.refs", "refs/heads/*"),
        ('[gate]\nmode = "warning"', "gate.mode", 'mode = "warn"'),
        ('[gate]\nsigner = "keys"', "unknown key gate.signer", "'signers'"),
        ('[gate]\nsigners = ["a@example.com"]', "gate.signers", '".evidence-signers"'),
        ('[gate]\nsigners = "../keys"', "gate.signers leads outside", "relative"),
        ('[gate]\napprovers = ["a@example.com"]', "gate.approvers needs", "add signers"),
        ('[gate]\nsigners = "k"\nci_signers = "a@x, b@x"', "gate.ci_signers", "lead@example.com"),
        (CHECK + "witnesses = 0", "checks.tests.witnesses", "witnesses = 2"),
        (CHECK + 'host_classes = ["server"]', "checks.tests.host_classes", "free-server"),
        (CHECK + 'isolate = "yes"', "checks.tests.isolate", "isolate = false"),
        (CHECK + "needs = [1]", "checks.tests.needs", 'needs = ["build"]'),
        (CHECK + 'needs = "biuld"\n' + BUILD, "there is no check 'biuld'", "'build'"),
        (CHECK + 'needs = "build"', "there is no check 'build'", "add that check"),
        (CHECK + 'needs = "tests"', "a cycle: tests needs tests", "remove one"),
        (
            CHECK + 'needs = "build"\n' + BUILD + 'needs = "tests"',
            "a cycle: tests needs build needs tests",
            "remove one",
        ),
        (chain(300), "needs more than 200 checks", "build tool"),
        (CHECK + 'keep = "../cache"', "checks.tests.keep leads outside", "relative"),
        (CHECK + 'keep = ":/../cache"', "checks.tests.keep leads outside", "relative"),
        (CHECK + 'keep = "/opt/cache"', "checks.tests.keep leads outside", "relative"),
        (CHECK + 'keep = "**/.git"', "lies in .git", "name folders"),
        (CHECK + 'keep = "!dist"', "has an exclusion", "name folders"),
        (CHECK + 'keep = ":/"', "no folder in particular", "name folders"),
        (CHECK + 'dir = "a"\nkeep = "**/"', "no folder in particular", "name folders"),
        ("#" * 2**21, "larger than 1 MiB", "scripts"),
        ("a = " + "[" * 5000, "not valid TOML", "mend"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_broken_policy_says_where_and_how_to_mend_it(text, where, fix):
    with pytest.raises(PolicyError) as caught:
        parse_policy(text.encode())
    assert caught.value.message.startswith(".evidence.toml: ") and where in caught.value.message
    assert fix in str(caught.value.hint)


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_a_policy_in_another_encoding_is_named_as_such(encoding):
    with pytest.raises(PolicyError, match="is not UTF-8"):
        parse_policy(f"{CHECK}# café".encode(encoding))


def test_a_policy_reads_the_same_however_it_was_saved():
    text = '[checks.tests]\nrun = """\nmake\ncafé"""\n[gate]\nmode = "warn"\n'
    saved = "\n\n" + text.replace("warn", "Warn")
    assert parse_policy(saved.replace("\n", "\r\n").encode("utf-8-sig")) == parse_policy(
        text.encode()
    )


def test_the_definition_is_the_hash_of_the_sorted_compact_spec():
    spec = b'{"env":{"A":"1","B":"\\u00e9"},"junit":["r.xml"],"run":"true"}'
    text = CHECK + 'junit = "./r.xml"\nenv = { B = "é", A = "1" }'
    assert definition(text) == hashlib.sha256(spec).hexdigest()


def test_defaults_and_keys_that_decide_nothing_leave_the_definition_alone():
    same = 'dir = "."\nenv = {}\noutputs = []\ntimeout = 5\nrequired = false'
    same += "\nisolate = true\nkeep = []\nneeds = []"
    assert definition(CHECK + same) == definition(CHECK)


def test_each_key_that_decides_the_outcome_changes_the_definition():
    keys = [
        "",
        'dir = "a"',
        'env.A = "1"',
        'junit = "r"',
        'junit = "r"\nmin_tests = 2',
        'outputs = "r"',
        'keep = "r"',
        'needs = "build"\n' + BUILD,
        'needs = "build"\n' + BUILD + 'env.A = "1"',
    ]
    assert len({definition(CHECK + key) for key in keys}) == len(keys)


def test_kept_folders_start_in_the_checks_folder_or_at_the_root():
    text = CHECK + 'dir = "web"\nkeep = [".venv/", "**/node_modules", ":/target", "../cache"]'
    (check,) = parse_policy(text.encode()).checks
    assert check.kept_patterns == ["web/.venv", "web/**/node_modules", "target", "cache"]


def test_needed_checks_come_once_each_after_their_own_needs_and_survive_a_receipt():
    policy = parse_policy(chain(60).encode())
    first, *rest = policy.checks
    assert first.needed == rest[::-1] and policy == parse_policy(chain(60).encode())
    assert check_from_spec(first.name, json.loads(json.dumps(first.spec))) == first


@pytest.mark.parametrize("key", ["isolate = true", 'keep = "cache"', 'needs = "build"'])
def test_adding_or_removing_one_of_the_keys_for_copies_needs_an_approval(key):
    old, new = (parse_policy((BUILD + CHECK + line).encode()) for line in ("", key))
    assert needs_approval(old, new) and needs_approval(new, old)
    assert len(policy_differences(old, new)) == 1
