"""The fuzz targets hold on their seeds, and what they found stays mended."""

import json

import pytest
from harness import NOTES, edit, forged, sha256

from fuzz import TARGETS, load
from fuzz.tool import strict_json
from git_evidence.model.pathspec import parse_pathspec
from git_evidence.model.policy_file import PolicyError, parse_policy
from git_evidence.patches.diff import DiffError, read_diff


@pytest.mark.slow
@pytest.mark.parametrize("name", TARGETS)
def test_a_fuzz_target_holds_on_its_seeds(tmp_path, name):
    seeds, check = load(name).target(tmp_path)
    assert seeds
    for seed in seeds:
        check(seed)


def nested(depth):
    return "[" * depth + "]" * depth


@pytest.mark.slow_variants
@pytest.mark.parametrize(("depth", "readable"), [(63, True), (64, False), (975, False)])
def test_a_deep_record_is_the_same_to_every_command(repo, depth, readable):
    receipt = repo.receipt("--", "true")
    repo.git("update-ref", "-d", NOTES)
    repo.add_note(forged(receipt, spec="DEEP").replace('"DEEP"', nested(depth)))
    shown = repo.show()
    assert shown["admitted"] == readable == repo.push().admitted
    assert shown["unreadable_lines"] == (not readable)


@pytest.mark.parametrize(("value", "cause"), [("1e999", "no number"), (nested(975), "deeper")])
def test_a_document_that_could_not_be_printed_again_is_rejected(plain, value, cause):
    plain.write("RECEIPT.json", f'{{"exit_code": {value}}}')
    inspected = plain.evidence("inspect", "RECEIPT.json", "--json")
    assert inspected.code == 1 and cause in strict_json(inspected.stdout)["problems"][0]


@pytest.mark.parametrize("folder", ["\ud800", "a\0"])
def test_an_event_from_an_impossible_folder_says_so(plain, folder):
    event = json.dumps({"status": "completed", "cwd": folder}).encode()
    told = plain.evidence("agent", "hook", "cursor", stdin=event)
    assert told.code == 0 and "a folder that cannot be" in told.stderr


def test_a_hash_that_is_half_of_a_character_names_no_artifact(plain):
    receipt = plain.receipt("--", "true")
    artifacts = [{"name": "out", "sha256": "\ud800"}]
    outputs = [{"path": "out", "sha256": "\ud800"}]
    plain.add_note(line := forged(receipt, artifacts=artifacts, outputs=outputs))
    assert len(plain.show()["receipts"]) == 2
    assert "is not in this repository" in plain.evidence("cat", sha256(line), "out").stderr


def test_unfinished_and_backward_wildcards_select_what_git_selects(tmp_path):
    _, agrees_with_git = load("pathspecs").target(tmp_path)
    for text in ["[]a*", "[*", "*\\", "[a-B]", "[!a-B]", "[a-B!]", "[]-a]", ":(glob)[a/]", "[--a]"]:
        agrees_with_git(text.encode())


def test_a_patch_to_a_path_of_endless_folders_is_refused():
    with pytest.raises(DiffError, match="names a file that cannot be"):
        read_diff(edit("b/" * 100_000, None, "x").encode(), {}.get)


def test_a_pathspec_of_a_million_brackets_is_read_once():
    assert not parse_pathspec("[a" * 500_000).matches(b"a")


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "x = {{ {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", " 'a' ", '"\\""'])
def test_a_key_of_very_many_parts_is_refused_before_it_is_parsed(form, part):
    with pytest.raises(PolicyError, match="more than 16 parts"):
        parse_policy(form.format(".".join([part] * 100_000)).encode())


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_dots_in_a_string_or_a_comment_are_no_key(quote):
    dots, inner = "a." * 40, f"\n{quote[0] * 2}x" * (len(quote) == 3)
    policy = parse_policy(f"# it's {dots}\nchecks.x.run = {quote}{inner}{dots}{quote}".encode())
    assert policy.checks[0].run.endswith(dots)
