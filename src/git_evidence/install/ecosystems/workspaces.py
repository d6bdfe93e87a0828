"""Turns the globs of a workspace into the `each` of a stanza for its tests."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from git_evidence.install.ecosystems.project import Project
from git_evidence.model.paths import as_glob
from git_evidence.model.policy import FROM_ROOT_MARK, Check, Policy
from git_evidence.model.stanzas import MAX_FOLDERS, match_stanzas

FOR_EACH_PACKAGE = "A check for each package, which runs again if a file that it read has changed."
EXCLUDED_FOLDERS = "When a folder after ! gets tests, take it off the list."


def each_for(project: Project, globs: Iterable[str], tested: Collection[str]) -> tuple[str, ...]:
    """Return patterns that match just the tested folders, and new folders beside them.

    The result is empty if there are no such patterns.
    """
    children: dict[str, set[str]] = defaultdict(set)
    for folder in {posixpath.dirname(path) for path in project.files} - {""}:
        parent = ""
        for name in folder.split("/"):
            children[parent].add(name)
            parent += f"{name}/"

    def matches(*patterns: str) -> set[str]:
        policy = Policy((Check(None, (), each=patterns),))
        return set(match_stanzas(policy, lambda folder: list(children[folder]))[0])

    wanted = set(tested)
    patterns: list[str] = []
    for glob in (posixpath.normpath(glob) for glob in globs if not glob.startswith("!")):
        if not glob.isprintable() or re.search(r"^/|[{\\]|(?:^|/)\.\.?(?:/|$)", glob):
            continue
        if "**" in glob:  # it would also match every folder inside a package
            parents = sorted({posixpath.dirname(folder) for folder in matches(glob) & wanted})
            patterns += (posixpath.join(as_glob(parent), "*") for parent in parents)
        elif "*" in glob or glob in wanted:
            patterns.append(glob)

    each: list[str] = []
    for pattern in patterns:
        untested = tuple(f"{folder}/" for folder in matches(pattern) - wanted)
        if any(folder.startswith(untested) for folder in wanted):
            # An exclusion would also leave out the packages below its folder.
            each += map(as_glob, sorted(matches(pattern) & wanted))
        else:
            each.append(pattern)
    globbed = matches(*(pattern for pattern in each if pattern not in wanted))
    each = [pattern for pattern in each if pattern not in globbed]
    each += [f"!{as_glob(folder)}" for folder in sorted(matches(*each) - wanted)]
    is_exact = 0 < len(wanted) <= MAX_FOLDERS and matches(*each) == wanted
    return tuple(dict.fromkeys(each)) if is_exact else ()


def stanza_comment(each: Iterable[str]) -> str:
    has_exclusions = any(pattern.startswith("!") for pattern in each)
    return FOR_EACH_PACKAGE + f" {EXCLUDED_FOLDERS}" * has_exclusions


def stanza_moved_to(folder: str, stanza: Check) -> Check:
    """Return the stanza of a workspace that lies in this folder, with paths from the root."""
    prefix = f"{as_glob(folder)}/"
    each = (f"!{prefix}{it[1:]}" if it.startswith("!") else prefix + it for it in stanza.each)
    keep = (it.replace(FROM_ROOT_MARK, FROM_ROOT_MARK + prefix, 1) for it in stanza.keep)
    return stanza._replace(each=tuple(each), keep=tuple(keep))
