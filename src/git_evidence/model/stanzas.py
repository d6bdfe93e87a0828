"""Makes a check of a stanza, which is a table with `each`, for every folder that it matches."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from git_evidence.model.policy import Check, Policy, checks_by_name
from git_evidence.model.policy_file import PolicyError, validate_paths, with_needs_attached

MAX_FOLDERS = 2000  # of one stanza

#: Returns the names of the folders in a folder, whose path is empty or ends in a slash.
FolderLister = Callable[[str], Sequence[str]]
FoldersByTable = tuple[tuple[str, ...], ...]  # empty for a table that is no stanza


def match_stanzas(policy: Policy, list_folders: FolderLister) -> FoldersByTable:
    """Return the folders that each table's `each` matches."""
    return tuple(_matching_folders(table.each, list_folders) for table in policy.checks)


def require_matches(policy: Policy, folders: FoldersByTable) -> None:
    for table, matched in zip(policy.checks, folders, strict=True):
        if table.each and not matched:
            has_braces = any("{" in pattern for pattern in table.each)
            advice = (
                'name folders from the root that git does not ignore, as in each = "packages/*"'
            )
            raise PolicyError(
                f"checks.{table.name}.each: '{' '.join(table.each)}' matches no folder in the tree",
                advice + "; braces match only themselves, so write a list" * has_braces,
            )


def expand_stanzas(policy: Policy, folders: FoldersByTable) -> Policy:
    """Return the policy with a check for each of a stanza's folders, in place of the stanza."""
    checks = [
        check
        for table, matched in zip(policy.checks, folders, strict=True)
        for check in (_checks_of(table, matched) if table.each else [table])
    ]
    by_name = checks_by_name(checks)
    if twice := next((check for check in checks if len(by_name[str(check.name)]) > 1), None):
        raise PolicyError(
            f"two checks are named '{twice.name}'",
            "rename the table, or leave that folder out of the stanza's `each` with !",
        )

    def needed_names(check: Check) -> Iterator[str]:
        for name in check.needs:
            # All of a stanza's checks may need one of them, which does not need itself for that.
            if not (check.stanza and name == check.name):
                yield from [str(needed.name) for needed in by_name.get(name, ())] or [name]

    checks = [check._replace(needs=tuple(dict.fromkeys(needed_names(check)))) for check in checks]
    return policy._replace(checks=with_needs_attached(checks), written=policy.checks)


def _checks_of(stanza: Check, folders: Sequence[str]) -> Iterator[Check]:
    key = f"checks.{stanza.name}.each"
    if len(folders) > MAX_FOLDERS:
        raise PolicyError(f"{key} matches more than {MAX_FOLDERS} folders", "name fewer of them")
    for folder in folders:
        if not folder.isprintable():
            problem = f"{key} matches {folder!a}, which cannot be part of a check's name"
            raise PolicyError(problem, "rename that folder, or leave it out with !")
        check = stanza._replace(
            name=f"{stanza.name}:{folder}",
            dir=folder,
            inputs=stanza.inputs or (".",),
            each=(),
            stanza=stanza.name,
        )
        validate_paths(check)
        yield check


def _matching_folders(patterns: Sequence[str], list_folders: FolderLister) -> tuple[str, ...]:
    """Return the matches in order. An exclusion also leaves out all below what it matches."""
    included: set[str] = set()
    excluded: set[str] = set()
    for pattern in patterns:
        found = excluded if pattern.startswith("!") else included
        found.update(_glob(pattern.removeprefix("!"), list_folders))
    prefixes = tuple(excluded - {""})
    return tuple(sorted(path[:-1] for path in included if path and not path.startswith(prefixes)))


def _glob(pattern: str, list_folders: FolderLister) -> set[str]:
    """Return the folders that the pattern matches, each with a final slash."""
    reached, parts = {""}, pattern.split("/")
    for number, part in enumerate(parts, 1):
        below = {
            f"{folder}{name}/"
            for folder in reached
            for name in list_folders(folder)
            if name == part or fnmatchcase(name, part)
        }
        if part != "**":
            reached = below
            continue
        reached = set() if number == len(parts) else reached  # a/** does not match a itself
        while below := below - reached:
            reached |= below
            below = {f"{folder}{name}/" for folder in below for name in list_folders(folder)}
    return reached
