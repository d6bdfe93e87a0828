"""Patterns that other tools read differently get a warning, and keep their meaning."""

import json

import pytest
from harness.doctor import assert_finds, assert_healthy

from git_evidence.model.pattern_mistakes import find_pattern_mistakes
from git_evidence.model.policy_file import parse_policy

FILES = [
    "README.md",
    "docs/a.md",
    "src/index.ts",
    "src/lib/a.ts",
    "src/lib/test/b.js",
    "src/test.js",
]


def mistakes(gate="", **keys):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    policy = parse_policy(f'[checks.a]\nrun = "true"\n{lines}[gate]\n{gate}'.encode())
    return ["; ".join(mistake) for mistake in find_pattern_mistakes(policy, lambda: FILES)]


def test_run_and_doctor_name_the_files_that_inputs_leave_out_and_the_fix_works(repo):
    repo.commit(files=dict.fromkeys(FILES, "text\n"))
    repo.policy(tests={"run": "true", "inputs": ["src/**/*.ts"]})
    ran, skipped = repo.passes(), repo.at("docs").passes()
    for result in (ran, skipped, assert_finds(repo, "policy-pattern")):
        assert "leaves out src/index.ts" in result.output
        assert "':(glob)src/**/*.ts'" in result.output
    repo.commit(files={"src/index.ts": "changed\n"})
    assert repo.states() == {"tests": "pass"}
    repo.policy(tests={"run": "true", "inputs": [":(glob)src/**/*.ts"]})
    assert "warning" not in repo.passes().stderr
    assert_healthy(repo)
    repo.commit(files={"src/index.ts": "changed again\n"})
    assert repo.push().refused


@pytest.mark.parametrize(
    ("keys", "problem", "advice"),
    [
        ({"inputs": ["**/*.md"]}, "leaves out README.md", "write ':(glob)**/*.md'"),
        ({"inputs": ["**/*.ts"], "dir": "src"}, "out src/index.ts", "write ':(glob)**/*.ts'"),
        ({"inputs": [":/src/**/*.ts"], "dir": "docs"}, "index.ts", "':(glob,top)src/**/*.ts'"),
        ({"inputs": [":!**/*.md"]}, "not exclude README.md", "':(exclude,glob)**/*.md'"),
        ({"inputs": ["src/**/test*"]}, "leaves out src/test.js", "add ':(glob)src/**/test*'"),
        ({"inputs": [":!*.{md,txt}"]}, "does not expand {md,txt}", "each alternative"),
        ({"outputs": ["dist/*.{js,css}"]}, "outputs: 'dist/*.{js,css}'", "each alternative"),
        ({"gate": 'refs = ["refs/heads/{main,dev}"]'}, "gate.refs", "each alternative"),
        ({"gate": 'refs = ["refs/heads/**/*"]'}, "out refs/heads/NAME", "add 'refs/heads/*'"),
        ({"gate": 'skip = ["refs/heads/**/wip"]'}, "out refs/heads/wip", "add 'refs/heads/wip'"),
    ],
)
def test_a_mistake_comes_with_its_fix(keys, problem, advice):
    (found,) = mistakes(**keys)
    assert problem in found and advice in found


@pytest.mark.parametrize(
    "keys",
    [
        {"inputs": ["src/**/*.ts", "src/index.ts"]},
        {"inputs": ["src/**/*.ts", ":!src/index.ts"]},
        {"inputs": ["src/**/a.ts", "docs/**"]},
        {"inputs": ["src", ":!**/*.md"]},
        {"inputs": ["{{name}}/*", ":(literal){a,b}"]},
        {"outputs": ["dist/**/*.js"]},
        {"gate": 'refs = ["refs/heads/**", "refs/tags/**/v*", "refs/tags/v*"]'},
    ],
)
def test_a_pattern_that_misses_nothing_gets_no_warning(keys):
    assert mistakes(**keys) == []


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("pathspec", "advice"),
    [("!docs", "':!docs'"), ("**/app.txt", "':(glob)**/app.txt'"), ("*.{txt,md}", "braces")],
)
def test_a_pathspec_that_matches_nothing_is_told_what_was_probably_meant(plain, pathspec, advice):
    plain.policy(tests={"run": "true", "inputs": ["app.txt", pathspec]})
    run = plain.evidence("run")
    assert run.code == 2 and advice in run.stderr
