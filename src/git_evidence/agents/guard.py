"""Which of an agent's shell commands go round the gate.

A guard rail and no security boundary: a false denial is worse than a miss. It runs before every
command, so it imports little.
"""

import re
import shlex

from git_evidence.agents.argv import parse_options, script_of, unwrap
from git_evidence.agents.command_line import DEEPEST, parse_commands

NOTES_REF = "refs/notes/evidence"
NOTES_NAMES = (NOTES_REF, "notes/evidence", "evidence")  # as `git notes --ref` expands them
NOTES_WRITERS = ("add", "append", "copy", "edit", "merge", "remove", "prune")
HOOKS = r"(?:(?:(?:^|/)\.git|-dir\)|GIT_DIR\}?)(?:/evidence)?/hooks|--git-path hooks)\)?"
HOOK = rf"{HOOKS}/(?:pre-push(?:\.legacy|\*)?|(?:pre-)?\*)\)?$"
NOT_EXECUTABLE = r"[0-7]?[0246][0-7]{2}|(?:[au][go]*)?(?:-[rw]*x[rw]*|=[rw]*)"

INSTEAD = "Run the checks with `git evidence run` and push as usual, or ask the user."
NO_VERIFY = f"`git push --no-verify` is denied, because it skips the evidence gate. {INSTEAD}"
HOOKS_PATH = f"Changing core.hooksPath is denied, because it turns the evidence gate off. {INSTEAD}"
HOOK_FILE = f"Changing the pre-push hook is denied, because it holds the evidence gate. {INSTEAD}"
NOTES = (
    f"Writing {NOTES_REF} directly is denied, because it can forge or lose receipts. "
    "Record them with `git evidence run`, and fetch or publish them with `git evidence sync`."
)
FOR_THE_USER = (
    "`git evidence {}` is denied, because that decision is the user's. "
    "Get the checks to pass with `git evidence run`, or ask the user to run it."
)


def denial_reason(command: str | list[str]) -> str | None:
    """What to tell the agent if the command is denied. A list is an argument vector."""
    text = (command if isinstance(command, str) else " ".join(command)).lower()
    if not any(sign in text for sign in ("--no-veri", "hooks", "evidence", "refs/notes/")):
        return None
    return _line(command, {}, 0)


def _line(line: str | list[str], notes: dict[str, str], depth: int) -> str | None:
    """`notes` has the default notes ref, as the line has so far set it in "env" and "config"."""
    for command in parse_commands(line) if depth < DEEPEST else []:
        assignments, program, arguments = unwrap(command.words)
        if program in ("export", "declare", "typeset"):
            assignments, program = assignments + arguments, ""
        elif program == "unset" and "GIT_NOTES_REF" in arguments:
            notes.pop("env", None)
        own = dict(notes) if program and assignments else notes
        for name, _, value in (assignment.partition("=") for assignment in assignments):
            if name == "GIT_NOTES_REF":
                own["env"] = value
            elif re.fullmatch(r"GIT_CONFIG_(KEY_\d+|PARAMETERS)", name) and re.search(
                r"(?i)(^|')core\.hookspath\b", value
            ):
                return HOOKS_PATH
        if any(re.search(HOOK, path) for path in command.outputs) or _harms(program, arguments):
            return HOOK_FILE
        if program == "git":
            found = _git(arguments, own, depth)
        elif program in ("git-evidence", "git_evidence"):
            found = _evidence(arguments, own, depth)
        else:
            script = script_of(program, arguments, command.input)
            found = _line(script, own, depth + 1) if script else None
        if found:
            return found
    return None


def _harms(program: str, arguments: list[str]) -> bool:
    """Whether it removes, overwrites or disables the installed hook."""
    paths = [word for word in arguments if not word.startswith("-")]
    if program == "chmod" and not any(re.fullmatch(NOT_EXECUTABLE, word) for word in arguments):
        return False
    if program in ("mv", "cp", "ln", "install") and paths:
        *paths, target = paths
        same_name = any(path.rpartition("/")[2] == "pre-push" for path in paths)
        if re.search(HOOK, target) or (same_name and re.search(f"{HOOKS}/?$", target)):
            return True
    removes = program in ("rm", "unlink", "mv", "chmod", "tee", "truncate")
    return removes and any(re.search(rf"{HOOK}|{HOOKS}/?$", path) for path in paths)


def _git(arguments: list[str], notes: dict[str, str], depth: int) -> str | None:
    options, words = parse_options(arguments, "-C -c --git-dir --work-tree --config-env")
    pairs = (value.partition("=") for name, value in options if name in ("-c", "--config-env"))
    settings = {key.lower(): value for key, _, value in pairs}
    if "core.hookspath" in settings:
        return HOOKS_PATH
    if words and (alias := settings.get(f"alias.{words[0].lower()}")):
        if alias.startswith("!"):
            return _line(f"{alias[1:]} {shlex.join(words[1:])}", notes, depth + 1)
        words = alias.split() + words[1:]
    name, *rest = words or [""]
    if name == "evidence":
        return _evidence(rest, notes, depth)
    if name == "config":
        return _config(rest, notes)
    if name in ("push", "fetch", "pull"):
        return _transfer(name == "push", rest)
    options, operands = parse_options(rest, "--ref -m -F -c -C", anywhere=True)
    first, ref = "".join(operands[:1]), dict(options).get("--ref")
    if name == "notes" and first in NOTES_WRITERS and not _is_idle(options):
        default = notes.get("env") or settings.get("core.notesref") or notes.get("config")
        return NOTES if (ref in NOTES_NAMES if ref else default == NOTES_REF) else None
    return NOTES if name == "update-ref" and first == NOTES_REF else None


def _is_idle(options: list[tuple[str, str]], dry_run: tuple[str, ...] = ("-n",)) -> bool:
    return any(name in ("-h", "--help", "--dry-run", *dry_run) for name, _ in options)


def _config(arguments: list[str], notes: dict[str, str]) -> str | None:
    valued = "-f -t --file --type --default --comment --value"
    options, operands = parse_options(arguments, valued, anywhere=True)
    unsets = operands[:1] == ["unset"] or any(name.startswith("--unset") for name, _ in options)
    key, *values = operands[operands[:1] in (["set"], ["unset"]) :] or [""]
    if not (unsets or values) or any(name.startswith("--get") for name, _ in options):
        return None
    if key.lower() == "core.notesref":
        notes["config"] = "" if unsets else values[0]
    return HOOKS_PATH if key.lower() == "core.hookspath" else None


def _transfer(pushes: bool, arguments: list[str]) -> str | None:
    valued = "-o --push-option --repo --receive-pack --exec"
    options, operands = parse_options(arguments, valued, anywhere=True)
    if _is_idle(options, ("-n",) if pushes else ()):
        return None
    # The last one wins. Any shorter, and git cannot tell them from --verbose.
    verify = [name for name, _ in options if re.fullmatch(r"--(no-)?veri(fy?)?", name)]
    if pushes and verify and verify[-1].startswith("--no-"):
        return NO_VERIFY
    targets = {one.lstrip("+").rpartition(":")[2] for one in operands[1:] if pushes or ":" in one}
    # A push looks a short name up on the remote; a fetch makes a branch of it.
    named = NOTES_REF in targets or (pushes and "notes/evidence" in targets)
    matched = "refs/notes/*" in targets and f"^{NOTES_REF}" not in operands
    return NOTES if named or matched else None


def _evidence(arguments: list[str], notes: dict[str, str], depth: int) -> str | None:
    options, operands = parse_options(arguments, "--reason", anywhere=True)
    name = " ".join(operands[: 2 if operands[:1] == ["agent"] else 1])
    if _is_idle(options, ()):
        return None
    if name in ("run", "freeze") and "--" in arguments:
        return _line(arguments[arguments.index("--") + 1 :], notes, depth + 1)
    denied = name in ("approve", "waive", "uninstall", "agent uninstall")
    return FOR_THE_USER.format(name) if denied else None
