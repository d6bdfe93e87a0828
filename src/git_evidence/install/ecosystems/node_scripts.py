"""Reads the scripts of a `package.json`: what they call, report and rewrite."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from git_evidence.install.ecosystems.node_managers import NodePackage

REPORT = "junit-npm.xml"
NODE_JUNIT_OPTIONS = (
    "--test-reporter=spec --test-reporter-destination=stdout"
    f" --test-reporter=junit --test-reporter-destination={REPORT}"
)
#: What may stand before a runner without changing what it makes of further arguments.
PREFIX = r"(?:(?:\w+=\S*|cross-env|c8|nyc|npx|yarn|pnpm(?: exec)?) +)*"
WRITE_OPTIONS = ("--write", "--fix", "--apply", "--apply-unsafe", "--unsafe")
REWRITES_FILES = re.compile(
    r"--(?:write|fix|apply|apply-unsafe)(?![\w-])|\bprettier\b[^&;]* -w\b"
    r"|\b(?:dprint fmt|deno fmt|oxfmt|nx format)(?![^&;]*check)"
)


class JunitOptions(NamedTuple):
    """What makes a test script write REPORT in its package's folder."""

    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = {}


def junit_options(script: str, dependencies: frozenset[str]) -> JunitOptions | None:
    """Return how the script can write a report. Arguments reach only its last command."""
    if re.search(r"[;|]|\bcd |[rR]eporter|--root|--outputFile", script):
        return None
    commands = [part.strip() for part in script.split("&&")]
    last = re.sub(f"^{PREFIX}", "", commands[-1]).split()
    if last[:1] == ["vitest"]:
        reporters = ("--reporter=default", "--reporter=junit")
        return JunitOptions((*reporters, f"--outputFile.junit={REPORT}"))
    if last[:1] == ["jest"] and "jest-junit" in dependencies:
        reporters = ("--reporters=default", "--reporters=jest-junit")
        return JunitOptions(reporters, {"JEST_JUNIT_OUTPUT_FILE": REPORT})
    if last[:2] == ["bun", "test"]:
        return JunitOptions(("--reporter=junit", f"--reporter-outfile={REPORT}"))
    runs = [part for part in commands if re.match(rf"{PREFIX}node (?:.* )?--test(?: |$)", part)]
    if len(runs) == 1 and "NODE_OPTIONS" not in script:
        # Node takes no options after a file's name, so they go in the environment.
        return JunitOptions(env={"NODE_OPTIONS": NODE_JUNIT_OPTIONS})
    return None


def scripts_run_by(package: NodePackage, name: str) -> set[str]:
    """Return the script, its pre and post scripts, and those that any of them calls."""
    reached: set[str] = set()
    waiting = [name]
    while waiting:
        script = waiting.pop()
        if script in reached or script not in package.scripts:
            continue
        reached.add(script)
        text = package.scripts[script]
        patterns = re.findall(r"\b(?:npm|pnpm|yarn|bun)[ :](?:run(?:-script)? )?([\w:.*-]+)", text)
        for words in re.findall(r"\b(?:run-[sp]|npm-run-all2?) ([^&;]*)", text):
            patterns += [word.strip("'\"") for word in words.split()]
        for expression in re.findall(r"""\bpnpm (?:run )?["']?/([^/\s]+)/""", text):
            with suppress(re.error):  # as in: pnpm run "/^test:.*/"
                waiting += filter(re.compile(expression).search, package.scripts)
        waiting += [f"pre{script}", f"post{script}"]
        waiting += [it for it in package.scripts if any(fnmatchcase(it, p) for p in patterns)]
    return reached


def full_text(package: NodePackage, name: str) -> str:
    """Return the commands of a script, with those of the scripts that it runs."""
    return " && ".join(package.scripts[script] for script in sorted(scripts_run_by(package, name)))


def never_ends(script: str) -> bool:
    return bool(re.search(r"--watch(?:All)?(?![\w-]|=false)|\bvitest (?:watch|dev)\b", script))


def only_checks(name: str, script: str) -> bool:
    """Return whether a linter's script ends, and changes no file. A formatter has to say so."""
    says_so = re.search(r"check|list-different|\bprettier\b.* -[cl]\b", script)
    is_formatter = name in ("format", "fmt", "prettier")
    return not (
        REWRITES_FILES.search(script) or never_ends(script) or (is_formatter and not says_so)
    )


def depends_on_history(script: str) -> bool:
    """Return whether the script takes only what has changed, so that it may well run nothing."""
    return bool(
        re.search(r"\bnx affected|--(?:affected|changed|since|onlyChanged)|filter\S*\[", script)
    )


def without_alias(package: NodePackage, name: str) -> str:
    """Return `test:unit` for `"test": "npm run test:unit"`, to which arguments would not pass."""
    alias = re.fullmatch(r"(?:npm|pnpm|yarn|bun) run (\S+)", package.scripts.get(name, ""))
    has_hooks = f"pre{name}" in package.scripts or f"post{name}" in package.scripts
    return alias[1] if alias and alias[1] in package.scripts and not has_hooks else name


def runs_in_members(script: str, name: str) -> bool:
    """Return whether the script only runs the members' script of that name, as `pnpm -r test`."""
    is_recursive = re.search(r" (?:-r|--recursive|--filter\S*|-F)(?= )", script)
    return bool(is_recursive and re.fullmatch(rf"pnpm [^&;|]* {re.escape(name)}", script))


def checking_form(script: str) -> list[str] | None:
    """Return the words of a command that checks what the script would rewrite, if one is known."""
    if re.search(r"[;&|$`<>]", script) or not script.isprintable() or never_ends(script):
        return None
    try:
        program, *words = shlex.split(re.sub(r"^(?:npx|yarn|pnpm(?: exec)?) +", "", script))
    except ValueError:
        return None
    kept = [word for word in words if word not in WRITE_OPTIONS]
    if program == "prettier":
        modes = ("-w", "-l", "--list-different", "-c", "--check")
        return [program, "--check", *(word for word in kept if word not in modes)]
    if program in ("biome", "eslint", "oxlint", "standard", "stylelint", "xo"):
        return [program, *kept]
    if program == "dprint" and words[:1] == ["fmt"]:
        return [program, "check", *words[1:]]
    return [program, "--check", *kept] if program == "oxfmt" else None
