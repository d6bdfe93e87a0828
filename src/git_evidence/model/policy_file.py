"""Reads `.evidence.toml`, and says where it is wrong and how to fix it.

Each key has a reader in `_CHECK_KEYS` or `_GATE_KEYS`, which validates and normalises its value.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from git_evidence.model.errors import EvidenceError, closest_match
from git_evidence.model.hints import Hint, ShellCommand
from git_evidence.model.paths import is_valid_text
from git_evidence.model.policy import (
    ARGUMENTS_KEY,
    ARGUMENTS_MARK,
    BY_NAMES,
    EXCLUSION_MARKS,
    NEEDED_KEY,
    POLICY_FILE,
    SPEC_KEYS,
    Check,
    GateSettings,
    Policy,
    keep_problem,
    product_problem,
    without_exclusion_mark,
)
from git_evidence.model.record_parts import HostClass
from git_evidence.model.records import HOST_CLASSES, Receipt

MAX_POLICY_BYTES = 1 << 20
MAX_NEEDED = 200  # checks that one check needs, directly or not; its receipts hold their specs
MAX_TIMEOUT = 365 * 24 * 3600
STRING_OR_COMMENT = (
    r'''(?s)"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]|\\.)*+"?|'''
    r"""'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+"""
)
MAX_KEY_PARTS = 16  # tomllib's time and memory grow with the square of their number

Reader = Callable[[str, Any], Any]  # from a dotted key and its TOML value to the field's value


class PolicyError(EvidenceError):
    """The policy file, or the signers file that it names, is invalid."""

    def __init__(
        self,
        problem: str,
        advice: str,
        path: str = POLICY_FILE,
        command: ShellCommand | None = None,
    ) -> None:
        super().__init__(f"{path}: {problem}", Hint(command, advice))
        self.problem = problem


def parse_policy(data: bytes) -> Policy:
    return policy_from_document(parse_toml(data))


def policy_from_document(document: dict[str, Any]) -> Policy:
    """Return the policy. If it has a stanza, `model/stanzas.py` has yet to make its checks."""
    _reject_unknown_keys("", document, ("checks", "gate"))
    checks = _table("checks", document.get("checks", {}), "[checks.tests]")
    gate = _table("gate", document.get("gate", {}), "[gate]")
    tables = tuple(_read_check(name, table) for name, table in checks.items())
    has_stanza = any(table.each for table in tables)
    return Policy(tables if has_stanza else with_needs_attached(tables), _read_gate(gate))


def with_needs_attached(checks: Sequence[Check]) -> tuple[Check, ...]:
    """Give each check the tables of all that it needs. Raises for an unknown name or a cycle."""
    tables = {check.name: check for check in checks}
    return tuple(_with_needs(check, tables) for check in checks)


def check_policy_size(path: str, size: int) -> None:
    if size > MAX_POLICY_BYTES:
        fix = "move long commands into scripts" if path == POLICY_FILE else "list fewer keys"
        raise PolicyError("is larger than 1 MiB", fix, path)


def decode_policy_file(data: bytes, path: str) -> str:
    check_policy_size(path, len(data))
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise PolicyError(f"line {line} is not UTF-8", "save the file as UTF-8", path) from None


def parse_toml(data: bytes) -> dict[str, Any]:
    import tomllib  # slow to import, and the hook usually finds the policy in its cache

    text = decode_policy_file(data, POLICY_FILE)
    if text.count(".") >= MAX_KEY_PARTS and re.search(
        rf"(?:\.[\w \t-]*+){{{MAX_KEY_PARTS}}}", re.sub(STRING_OR_COMMENT, "", text)
    ):
        raise PolicyError(
            f"has a key of more than {MAX_KEY_PARTS} parts", "put text that holds dots in quotes"
        )
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _syntax_error(str(error), text.rstrip().split("\n")) from None


def _syntax_error(problem: str, lines: list[str]) -> PolicyError:
    """Build an error that quotes the line, so that printing it reveals invisible characters."""
    place = re.search(r"at line (\d+)", problem)
    number = min(int(place[1]), len(lines)) if place else len(lines)
    return PolicyError(
        f"not valid TOML: {problem}; line {number} is: {lines[number - 1].rstrip()[:100]}",
        'mend that line; text needs straight quotes, as in run = "make test"',
    )


def _read_check(name: str, value: Any) -> Check:
    key = f"checks.{name}"
    if not name.strip() or name.startswith("-") or not name.isprintable():
        raise PolicyError(f"'{name}' cannot be a check's name", "name it like [checks.tests]")
    fields = _read_keys(key, _table(key, value, "[checks.tests]"), _CHECK_KEYS)
    if "run" not in fields:
        raise PolicyError(f"{key} has no run", f'add run = ["make", "test"] under [{key}]')
    if ("min_tests" in fields or fields.get("ratchet")) and not fields.get("junit"):
        counting = "min_tests" if "min_tests" in fields else "ratchet"
        raise PolicyError(
            f"{key}.{counting} needs a report to count in", f'add junit = "junit.xml" under [{key}]'
        )
    if "each" in fields and "dir" in fields:
        raise PolicyError(
            f"{key} has both each and dir",
            "remove dir: each check runs in its own folder, which `each` names from the root",
        )
    check = Check(name, **fields)
    if not check.each:  # a stanza's paths start in folders that are not known yet
        validate_paths(check)
    return check


def validate_paths(check: Check) -> None:
    """Raise unless the check's reports, outputs, inputs and kept folders are valid in its `dir`."""
    key = f"checks.{check.name}"
    for field in ("junit", "outputs"):
        for pattern in getattr(check, field):
            _require_inside_repository(f"{key}.{field}", check.from_root([pattern])[0])
            if problem := product_problem(check.dir, pattern):
                raise PolicyError(
                    f"{key}.{field}: '{pattern}' {problem}", "name the file that the check writes"
                )
    _validate_pathspecs(f"{key}.inputs", check)
    _validate_keep(f"{key}.keep", check)


def _with_needs(check: Check, tables: Mapping[str | None, Check]) -> Check:
    seen: set[str] = set()

    def visit(needing: Check, path: list[str]) -> None:
        key = f"checks.{needing.name}.needs"
        for name in needing.needs:
            if name not in tables:
                others = [other for other in tables if other and other != needing.name]
                guess = f"did you mean '{closest_match(name, others)}'? If not, " if others else ""
                raise PolicyError(f"{key}: there is no check '{name}'", f"{guess}add that check")
            if name in path:
                cycle = " needs ".join([*path[path.index(name) :], name])
                raise PolicyError(f"{key} makes a cycle: {cycle}", "remove one of those needs")
            if name not in seen:
                seen.add(name)
                if len(seen) > MAX_NEEDED:
                    problem = f"checks.{check.name} needs more than {MAX_NEEDED} checks in all"
                    raise PolicyError(problem, "let one check call a build tool for them")
                visit(tables[name], [*path, name])

    if not check.needs:
        return check
    visit(check, [check.name or ""])
    return check.with_needs_from(tables)


def _validate_keep(key: str, check: Check) -> None:
    for entry, path in zip(check.keep, check.kept_patterns, strict=True):
        _require_inside_repository(key, path)
        if problem := keep_problem(check, entry):
            raise PolicyError(
                f"{key}: '{entry}' {problem}", 'name folders, as in keep = [".venv", ":/target"]'
            )


def check_from_spec(name: str | None, spec: object) -> Check:
    """Rebuild a check from a receipt's spec, and validate it as a policy's check would be."""
    own = dict(_table("spec", spec, ""))
    key = f"spec.{NEEDED_KEY}"
    tables: dict[str | None, Check] = {
        needed: _read_spec(f"{key}.{needed}", needed, table)
        for needed, table in _table(key, own.pop(NEEDED_KEY, {}), "").items()
    }
    if arguments := _strings(f"spec.{ARGUMENTS_KEY}", own.pop(ARGUMENTS_KEY, []), '["a.py"]'):
        name = name and name.partition(ARGUMENTS_MARK)[0]
    return _with_needs(_read_spec("spec", name, own), tables).with_arguments(arguments)


def _read_spec(where: str, name: str | None, spec: object) -> Check:
    readers = {key: _CHECK_KEYS[key] for key in SPEC_KEYS}
    fields = _read_keys(where, _table(where, spec, ""), readers)
    if "run" not in fields:
        raise _wrong_value(f"{where}.run", "a command", '["make", "test"]')
    check = Check(name, **fields)
    _validate_pathspecs(f"{where}.inputs", check)
    _validate_keep(f"{where}.keep", check)
    return check


def recorded_timeout(receipt: Receipt) -> float | None:
    """Return the receipt's timeout, or None if it has none that a policy would allow."""
    seconds = receipt.timeout or 0
    return seconds if 0 < seconds <= MAX_TIMEOUT else None


def _validate_pathspecs(key: str, check: Check) -> None:
    for text in check.inputs:
        from git_evidence.model.pathspec import parse_pathspec  # spares the hook without `inputs`

        try:
            parse_pathspec(text, check.dir)
        except ValueError as error:
            raise PolicyError(
                f"{key}: '{text}' {error}", 'write them as inputs = ["src", ":!src/*.md"]'
            ) from None


def _read_gate(table: dict[str, Any]) -> GateSettings:
    gate = GateSettings(**_read_keys("gate", table, _GATE_KEYS))
    for key in ("approvers", "ci_signers"):
        if getattr(gate, key) and not gate.signers:
            raise PolicyError(
                f"gate.{key} needs a file that says which keys are theirs",
                'add signers = ".evidence-signers" under [gate]',
            )
    return gate


def _read_keys(where: str, table: dict[str, Any], readers: dict[str, Reader]) -> dict[str, Any]:
    _reject_unknown_keys(f"{where}.", table, readers)
    return {key: readers[key](f"{where}.{key}", value) for key, value in table.items()}


def _reject_unknown_keys(prefix: str, table: dict[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise PolicyError(
                f"unknown key {prefix}{key}",
                f"did you mean '{closest_match(key, known)}'? The keys here are {', '.join(known)}",
            )


def _wrong_value(key: str, wanted: str, example: str) -> PolicyError:
    return PolicyError(f"{key} must be {wanted}", f"write it as {key.split('.')[-1]} = {example}")


def _table(key: str, value: Any, example: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise PolicyError(f"{key} must be a table", f"put its keys under a heading: {example}")
    return value


def _strings(key: str, value: Any, example: str) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    if not all(map(is_valid_text, items)):
        raise _wrong_value(key, "a string or a list of strings", example)
    return tuple(items)


def _command(key: str, value: Any) -> str | tuple[str, ...]:
    words = _strings(key, value, '["make", "test"]')
    if not words or not words[0].strip():
        raise _wrong_value(key, "a command", '["make", "test"]')
    return value if isinstance(value, str) else words


def _require_inside_repository(key: str, path: str) -> None:
    if posixpath.isabs(path) or path.split("/")[0] == "..":
        raise PolicyError(
            f"{key} leads outside the repository: {path}", "use a relative path inside it"
        )


def _directory(key: str, value: Any) -> str:
    if not is_valid_text(value):
        raise _wrong_value(key, "a path from the repository's root", '"backend"')
    path: str = posixpath.normpath(value)
    _require_inside_repository(key, path)
    return path


def _file(key: str, value: Any) -> str:
    if not is_valid_text(value) or not value.strip():
        raise _wrong_value(key, "a file's path from the repository's root", '".evidence-signers"')
    return _directory(key, value)


def _names(key: str, value: Any) -> tuple[str, ...]:
    example = '["lead@example.com"]'
    names = {name.strip() for name in _strings(key, value, example)}
    if not all(re.fullmatch(r"[^,*?]+", name) for name in names):
        raise _wrong_value(
            key, "names from the signers file, each whole and in its own quotes", example
        )
    return tuple(sorted(names))


def _host_classes(key: str, value: Any) -> tuple[HostClass, ...]:
    read = _one_of(*HOST_CLASSES)
    return tuple(sorted({HostClass(read(key, name)) for name in _strings(key, value, '["ci"]')}))


def _paths(key: str, value: Any) -> tuple[str, ...]:
    return tuple(posixpath.normpath(path) for path in _strings(key, value, '"build/report.xml"'))


def _inputs(key: str, value: Any) -> tuple[str, ...]:
    if not (pathspecs := _strings(key, value, '["src", "tests"]')):
        raise _wrong_value(key, "at least one pathspec, or left out", '["src", "tests"]')
    return pathspecs


def _kept_folders(key: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_strings(key, value, '[".venv", "**/node_modules"]')))


def _check_names(key: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_strings(key, value, '["build"]')))


def _folder_patterns(key: str, value: Any) -> tuple[str, ...]:
    example, patterns = '["packages/*", "!packages/old"]', []
    for entry in _strings(key, value, example):
        mark = "!" if entry.startswith(EXCLUSION_MARKS) else ""
        path = posixpath.normpath(without_exclusion_mark(entry))
        _require_inside_repository(key, path)
        if not entry.strip() or path == ".":
            raise _wrong_value(key, "folders below the root", example)
        patterns.append(mark + path)
    if all(pattern.startswith("!") for pattern in patterns):
        raise _wrong_value(key, "at least one folder or glob that is no exclusion", example)
    return tuple(sorted(set(patterns)))


def _variables(key: str, value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise _wrong_value(key, "a table", '{ TZ = "UTC" }')
    for name, text in value.items():
        if not name or "=" in name or not is_valid_text(name) or not is_valid_text(text):
            raise _wrong_value(f"{key}.{name}", "a variable with a string in quotes", '"1"')
    return value


def _seconds(key: str, value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value <= MAX_TIMEOUT:
        raise _wrong_value(key, "a number of seconds, above 0 and at most a year", "600")
    return float(value)


def _at_least(least: int) -> Reader:
    def read(key: str, value: Any) -> int:
        if type(value) is not int or not least <= value < 1 << 63:
            raise _wrong_value(key, f"a whole number, {least} or more", str(least + 1))
        return value

    return read


def _flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise _wrong_value(key, "true or false, without quotes", "false")
    return value


def _ratchet(key: str, value: Any) -> bool | str:
    if isinstance(value, bool):
        return value
    if value != BY_NAMES:
        raise _wrong_value(key, f'true, false or "{BY_NAMES}"', f'"{BY_NAMES}"')
    return BY_NAMES


def _refs(key: str, value: Any) -> tuple[str, ...]:
    patterns = _strings(key, value, '["refs/heads/main"]')
    for pattern in patterns:
        if not re.fullmatch(r"(?:refs/(?!head/|tag/)|\*)\S*", pattern):
            branch = re.sub(r"^refs/\w+/", "", pattern.strip())
            raise _wrong_value(key, "full ref names, without spaces", f'["refs/heads/{branch}"]')
    return tuple(sorted(set(patterns)))


def _one_of(*choices: str) -> Reader:
    def read(key: str, value: Any) -> str:
        word = str(value).strip().lower()
        if word not in choices:
            wanted = " or ".join(f'"{choice}"' for choice in choices)
            raise _wrong_value(key, wanted, f'"{closest_match(word, choices)}"')
        return word

    return read


_CHECK_KEYS: dict[str, Reader] = {
    "run": _command,
    "dir": _directory,
    "env": _variables,
    "timeout": _seconds,
    "junit": _paths,
    "min_tests": _at_least(0),
    "outputs": _paths,
    "required": _flag,
    "witnesses": _at_least(1),
    "host_classes": _host_classes,
    "setup": _command,
    "inputs": _inputs,
    "ratchet": _ratchet,
    "keep": _kept_folders,
    "isolate": _flag,
    "needs": _check_names,
    "each": _folder_patterns,
}
_GATE_KEYS: dict[str, Reader] = {
    "refs": _refs,
    "skip": _refs,
    "commits": _one_of("tip", "all"),
    "mode": _one_of("refuse", "warn"),
    "flaky": _one_of("warn", "refuse"),
    "signers": _file,
    "approvers": _names,
    "ci_signers": _names,
}
