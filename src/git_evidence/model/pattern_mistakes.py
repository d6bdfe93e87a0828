"""Finds the patterns of a policy that are written as other tools read them, and not as git does.

They only cause warnings: reading them otherwise would change which receipts count.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from git_evidence.model.pathspec import parse_pathspec, selects, split_magic
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Check, GateSettings, Policy

ANY_FOLDERS = re.compile(r"(?<![^/])\*\*/")  # elsewhere, this also stands for no folder at all
ALTERNATIVES = re.compile(r"\{[^{}]*,[^{}]*\}")
LIST_EACH = "braces match only themselves, so write a pattern for each alternative"


class PatternMistake(NamedTuple):
    problem: str
    advice: str


def find_pattern_mistakes(
    policy: Policy, list_files: Callable[[], Sequence[str]]
) -> Iterator[PatternMistake]:
    """Yield the mistakes. `list_files` lists the tree, and is called only if that is needed."""
    for check in policy.checks:
        for key in ("inputs", "junit", "outputs", "keep"):
            yield from _braces(f"checks.{check.name}.{key}", getattr(check, key))
        for text in check.inputs:
            if as_glob := _with_glob_magic(text):
                yield from _missed_files(check, text, as_glob, list_files())
    yield from _ref_mistakes(policy.gate)


def unmatched_pathspec_advice(text: str) -> str | None:
    """Return what was probably meant by a pathspec that matches no file."""
    if text.startswith("!"):
        return f"to exclude files, write ':{text}'"
    if ALTERNATIVES.search(text):
        return LIST_EACH
    if as_glob := _with_glob_magic(text):
        return f"if **/ may stand for no folder, write '{as_glob}'"
    return None


def _braces(key: str, patterns: Sequence[str]) -> Iterator[PatternMistake]:
    for pattern in patterns:
        if (braces := ALTERNATIVES.search(pattern)) and "literal" not in split_magic(pattern)[0]:
            yield PatternMistake(f"{key}: '{pattern}' does not expand {braces[0]}", LIST_EACH)


def _with_glob_magic(text: str) -> str | None:
    """Rewrite a pathspec so that `**/` may stand for no folder. Return None if it has no need."""
    magic, path = split_magic(text)
    if magic & {"glob", "literal"} or not ANY_FOLDERS.search(path):
        return None
    return f":({','.join(sorted({*magic, 'glob'}))}){path}"


def _missed_files(
    check: Check, text: str, as_glob: str, files: Sequence[str]
) -> Iterator[PatternMistake]:
    """Name the files for which adding the pathspec `as_glob` would make a difference."""
    written = tuple(parse_pathspec(one, check.dir) for one in check.inputs)
    plain, glob = parse_pathspec(text, check.dir), parse_pathspec(as_glob, check.dir)
    paths = list(map(os.fsencode, files))
    missed = [
        os.fsdecode(path)
        for path in paths
        if not plain.matches(path)
        and glob.matches(path)
        and selects(written, path) != selects((*written, glob), path)
    ]
    if not missed:
        return
    # With that magic a single * stops at a slash, so the new pathspec may lose other files.
    loses_files = any(plain.matches(path) and not glob.matches(path) for path in paths)
    effect = "does not exclude" if plain.excludes else "leaves out"
    yield PatternMistake(
        f"checks.{check.name}.inputs: '{text}' {effect} {join_truncated(missed)},"
        " because git takes **/ for at least one folder",
        f"add '{as_glob}' to it" if loses_files else f"write '{as_glob}' in its place",
    )


def _ref_mistakes(gate: GateSettings) -> Iterator[PatternMistake]:
    for key, patterns in (("gate.refs", gate.refs), ("gate.skip", gate.skip)):
        yield from _braces(key, patterns)
        for pattern in patterns:
            direct = ANY_FOLDERS.sub("", pattern)
            if direct != pattern and not any(fnmatchcase(direct, other) for other in patterns):
                yield PatternMistake(
                    f"{key}: '{pattern}' leaves out {direct.replace('*', 'NAME')},"
                    " because **/ needs a slash of its own",
                    f"add '{direct}' to it",
                )
