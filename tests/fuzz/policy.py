"""A policy is refused with a fix, or all that it says stays inside the repository."""

import json

from git_evidence.model.pathspec import parse_pathspec
from git_evidence.model.policy_change import needs_approval, policy_differences, policy_digest
from git_evidence.model.policy_file import PolicyError, check_from_spec, parse_policy

SEEDS = [
    b'[checks.tests]\nrun = ["pytest", "-q"]\njunit = "out/**/*.xml"\nmin_tests = 2\n'
    b"timeout = 1.5\nratchet = true\n",
    b'\xef\xbb\xbf[checks."a b"]\r\nrun = "make | tail"\r\ndir = "src/../lib"\r\nsetup = ["x"]\r\n'
    b'env = { TZ = "UTC\\u00e9" }\r\noutputs = ["../dist/*", "a[1]"]\r\nrequired = false\r\n',
    b'checks.x.run = "x"\nchecks.x.inputs = ["src", ":!*.md", ":(glob,top)a/**"]\n'
    b'checks.x.witnesses = 0x2\nchecks.x.host_classes = ["CI", "laptop"]\n',
    b'[gate]\nrefs = ["refs/heads/*"]\nskip = "refs/heads/wip/[a-z]*"\ncommits = "all"\n'
    b'mode = "warn"\nflaky = "refuse"\nsigners = "./keys"\napprovers = ["a@example.com"]\n',
    b'checks.a = {run = "a", keep = ["**/b", ":/c"], dir = "d", isolate = true}\n'
    b'checks.b = {run = "b", needs = "a"}\nchecks.c = {run = "c", needs = ["b", "a"]}\n',
    b"[gate]\nmode = [[{a = 1979-05-27T07:32:00Z}], nan, '''x''']\n[[checks]]\n",
]


def check(data):
    try:
        policy = parse_policy(data)
    except PolicyError as error:
        assert error.hint
        return
    assert policy_digest(parse_policy(data + b"\n# a comment\n")) == policy_digest(policy)
    assert not needs_approval(policy, policy) and not policy_differences(policy, policy)
    policy.gate.covers("refs/heads/main")
    for one in policy.checks:
        assert one.program
        paths = [
            one.dir,
            *one.products,
            *one.kept_patterns,
            *(parse_pathspec(text, one.dir).path.decode() for text in one.inputs),
        ]
        assert not any(path.startswith("/") or ".." in path.split("/") for path in paths)
        recorded = json.loads(json.dumps(one.spec))
        assert check_from_spec(one.name, recorded).definition == one.definition


def target(folder):
    return SEEDS, check
