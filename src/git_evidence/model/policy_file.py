"""Reads `.evidence.toml`, and says where and how to mend one that is wrong."""

import posixpath
import re
from collections.abc import Callable, Collection
from typing import Any

from git_evidence.model.errors import EvidenceError, closest_match
from git_evidence.model.paths import is_valid_text
from git_evidence.model.policy import (
    POLICY_FILE,
    SPEC_KEYS,
    Check,
    GateSettings,
    Policy,
    product_problem,
)
from git_evidence.model.records import HOST_CLASSES, Record

MAX_POLICY_BYTES = 1 << 20
MAX_TIMEOUT = 365 * 24 * 3600
STRING_OR_COMMENT = (
    r'''(?s)"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]|\\.)*+"?|'''
    r"""'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+"""
)
MAX_KEY_PARTS = 16  # tomllib's time and memory grow with the square of their number

Reader = Callable[[str, Any], Any]


class PolicyError(EvidenceError):
    def __init__(self, problem: str, hint: str, path: str = POLICY_FILE) -> None:
        super().__init__(f"{path}: {problem}", hint)
        self.problem = problem


def parse_policy(data: bytes) -> Policy:
    return policy_from_document(parse_toml(data))


def policy_from_document(document: dict[str, Any]) -> Policy:
    _known_keys("", document, ("checks", "gate"))
    checks = _table("checks", document.get("checks", {}), "[checks.tests]")
    gate = _table("gate", document.get("gate", {}), "[gate]")
    return Policy(tuple(_check(name, table) for name, table in checks.items()), _gate(gate))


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
    import tomllib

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
    """Quotes the line, in which a character that cannot be seen is then written out."""
    place = re.search(r"at line (\d+)", problem)
    number = min(int(place[1]), len(lines)) if place else len(lines)
    return PolicyError(
        f"not valid TOML: {problem}; line {number} is: {lines[number - 1].rstrip()[:100]}",
        'mend that line; text needs straight quotes, as in run = "make test"',
    )


def _check(name: str, value: Any) -> Check:
    key = f"checks.{name}"
    if not name.strip() or name.startswith("-") or not name.isprintable():
        raise PolicyError(f"'{name}' cannot be a check's name", "name it like [checks.tests]")
    fields = _read(key, _table(key, value, "[checks.tests]"), _CHECK_KEYS)
    if "run" not in fields:
        raise PolicyError(f"{key} has no run", f'add run = ["make", "test"] under [{key}]')
    counting = "min_tests" if "min_tests" in fields else fields.get("ratchet") and "ratchet"
    if counting and not fields.get("junit"):
        raise PolicyError(
            f"{key}.{counting} needs a report to count in", f'add junit = "junit.xml" under [{key}]'
        )
    check = Check(name, **fields)
    for field in ("junit", "outputs"):
        for pattern in fields.get(field, ()):
            _inside(f"{key}.{field}", check.from_root([pattern])[0])
            if problem := product_problem(check.dir, pattern):
                raise PolicyError(
                    f"{key}.{field}: '{pattern}' {problem}", "name the file that the check writes"
                )
    _check_pathspecs(f"{key}.inputs", check)
    return check


def check_from_spec(name: str | None, spec: object) -> Check:
    """What a receipt says that it ran, held to the same forms as a policy."""
    readers = {key: _CHECK_KEYS[key] for key in SPEC_KEYS}
    fields = _read("spec", _table("spec", spec, ""), readers)
    if "run" not in fields:
        raise _wrong("spec.run", "a command", '["make", "test"]')
    check = Check(name, **fields)
    _check_pathspecs("spec.inputs", check)
    return check


def recorded_timeout(record: Record) -> float | None:
    """Unless a policy could not have it."""
    seconds = record.number("timeout") or 0
    return seconds if 0 < seconds <= MAX_TIMEOUT else None


def _check_pathspecs(key: str, check: Check) -> None:
    for text in check.inputs:
        from git_evidence.model.pathspec import parse_pathspec

        try:
            parse_pathspec(text, check.dir)
        except ValueError as error:
            raise PolicyError(
                f"{key}: '{text}' {error}", 'write them as inputs = ["src", ":!src/*.md"]'
            ) from None


def _gate(table: dict[str, Any]) -> GateSettings:
    gate = GateSettings(**_read("gate", table, _GATE_KEYS))
    for key in ("approvers", "ci_signers"):
        if getattr(gate, key) and not gate.signers:
            raise PolicyError(
                f"gate.{key} needs a file that says which keys are theirs",
                'add signers = ".evidence-signers" under [gate]',
            )
    return gate


def _read(where: str, table: dict[str, Any], readers: dict[str, Reader]) -> dict[str, Any]:
    _known_keys(f"{where}.", table, readers)
    return {key: readers[key](f"{where}.{key}", value) for key, value in table.items()}


def _known_keys(prefix: str, table: dict[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise PolicyError(
                f"unknown key {prefix}{key}",
                f"did you mean '{closest_match(key, known)}'? The keys here are {', '.join(known)}",
            )


def _wrong(key: str, wanted: str, example: str) -> PolicyError:
    return PolicyError(f"{key} must be {wanted}", f"write it as {key.split('.')[-1]} = {example}")


def _table(key: str, value: Any, example: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise PolicyError(f"{key} must be a table", f"put its keys under a heading: {example}")
    return value


def _texts(key: str, value: Any, example: str) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    if not all(map(is_valid_text, items)):
        raise _wrong(key, "a string or a list of strings", example)
    return tuple(items)


def _command(key: str, value: Any) -> str | tuple[str, ...]:
    words = _texts(key, value, '["make", "test"]')
    if not words or not words[0].strip():
        raise _wrong(key, "a command", '["make", "test"]')
    return value if isinstance(value, str) else words


def _inside(key: str, path: str) -> None:
    if posixpath.isabs(path) or path.split("/")[0] == "..":
        raise PolicyError(
            f"{key} leads outside the repository: {path}", "use a relative path inside it"
        )


def _directory(key: str, value: Any) -> str:
    if not is_valid_text(value):
        raise _wrong(key, "a path from the repository's root", '"backend"')
    path: str = posixpath.normpath(value)
    _inside(key, path)
    return path


def _file(key: str, value: Any) -> str:
    if not is_valid_text(value) or not value.strip():
        raise _wrong(key, "a file's path from the repository's root", '".evidence-signers"')
    return _directory(key, value)


def _names(key: str, value: Any) -> tuple[str, ...]:
    example = '["lead@example.com"]'
    names = {name.strip() for name in _texts(key, value, example)}
    if not all(re.fullmatch(r"[^,*?]+", name) for name in names):
        raise _wrong(key, "names from the signers file, each whole and in its own quotes", example)
    return tuple(sorted(names))


def _host_classes(key: str, value: Any) -> tuple[str, ...]:
    read = _one_of(*HOST_CLASSES)
    return tuple(sorted({read(key, name) for name in _texts(key, value, '["ci"]')}))


def _paths(key: str, value: Any) -> tuple[str, ...]:
    return tuple(posixpath.normpath(path) for path in _texts(key, value, '"build/report.xml"'))


def _inputs(key: str, value: Any) -> tuple[str, ...]:
    if not (pathspecs := _texts(key, value, '["src", "tests"]')):
        raise _wrong(key, "at least one pathspec, or left out", '["src", "tests"]')
    return pathspecs


def _variables(key: str, value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise _wrong(key, "a table", '{ TZ = "UTC" }')
    for name, text in value.items():
        if not name or "=" in name or not is_valid_text(name) or not is_valid_text(text):
            raise _wrong(f"{key}.{name}", "a variable with a string in quotes", '"1"')
    return value


def _seconds(key: str, value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value <= MAX_TIMEOUT:
        raise _wrong(key, "a number of seconds, above 0 and at most a year", "600")
    return float(value)


def _at_least(least: int) -> Reader:
    def read(key: str, value: Any) -> int:
        if type(value) is not int or not least <= value < 1 << 63:
            raise _wrong(key, f"a whole number, {least} or more", str(least + 1))
        return value

    return read


def _flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise _wrong(key, "true or false, without quotes", "false")
    return value


def _refs(key: str, value: Any) -> tuple[str, ...]:
    patterns = _texts(key, value, '["refs/heads/main"]')
    for pattern in patterns:
        if not re.fullmatch(r"(?:refs/(?!head/|tag/)|\*)\S*", pattern):
            branch = re.sub(r"^refs/\w+/", "", pattern.strip())
            raise _wrong(key, "full ref names, without spaces", f'["refs/heads/{branch}"]')
    return tuple(sorted(set(patterns)))


def _one_of(*choices: str) -> Reader:
    def read(key: str, value: Any) -> str:
        word = str(value).strip().lower()
        if word not in choices:
            wanted = " or ".join(f'"{choice}"' for choice in choices)
            raise _wrong(key, wanted, f'"{closest_match(word, choices)}"')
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
    "ratchet": _flag,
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
