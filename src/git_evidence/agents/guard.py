"""Denies an agent's shell commands that would bypass the gate.

This prevents mistakes and is no security boundary, so a false denial is worse than a miss. It runs
before every command, so it imports only the parser, and its messages are plain strings.

Each `_check_` function returns the reason for a denial, or None.
"""

import re
import shlex

from git_evidence.agents import powershell
from git_evidence.agents.argv import parse_options, shell_script_of, unwrap
from git_evidence.agents.command_line import MAX_NESTING, parse_commands

NOTES_REF = "refs/notes/evidence"
NOTES_NAMES = (NOTES_REF, "notes/evidence", "evidence")  # as `git notes --ref` expands them
NOTES_WRITE_COMMANDS = ("add", "append", "copy", "edit", "merge", "remove", "prune")

# Regular expressions, compiled on first use: the hooks folder, the pre-push hook in it, and a
# mode for chmod that takes away the permission to execute.
HOOKS_DIR_RE = r"(?:(?:(?:^|/)\.git|-dir\)|GIT_DIR\}?)(?:/evidence)?/hooks|--git-path hooks)\)?"
HOOK_RE = rf"{HOOKS_DIR_RE}/(?:pre-push(?:\.legacy|\*)?|(?:pre-)?\*)\)?$"
NO_EXECUTE_RE = r"[0-7]?[0246][0-7]{2}|(?:[au][go]*)?(?:-[rw]*x[rw]*|=[rw]*)"

ADVICE = "Use `git evidence push`, or `git evidence run` and a plain push, or ask the user."
NO_VERIFY = f"`git push --no-verify` is denied, because it skips the evidence gate. {ADVICE}"
HOOKS_PATH = f"Changing core.hooksPath is denied, because it turns the evidence gate off. {ADVICE}"
HOOK_FILE = f"Changing the pre-push hook is denied, because it holds the evidence gate. {ADVICE}"
NOTES = (
    f"Writing {NOTES_REF} directly is denied, because it can forge or lose receipts. "
    "Record them with `git evidence run`, and fetch or publish them with `git evidence sync`."
)
FOR_THE_USER = (
    "`git evidence {}` is denied, because that decision is the user's. "
    "Get the checks to pass with `git evidence run`, or ask the user to run it."
)


def denial_reason(command: str | list[str], is_powershell: bool = False) -> str | None:
    """Return why the command is denied, or None if it may run. A list is an argument vector."""
    text = (command if isinstance(command, str) else " ".join(command)).lower()
    if not any(keyword in text for keyword in ("--no-veri", "hooks", "evidence", "refs/notes/")):
        return None  # most commands are never parsed
    return _check_line(command, {}, 0, is_powershell)


def _check_line(
    line: str | list[str], notes_refs: dict[str, str], depth: int, is_powershell: bool = False
) -> str | None:
    """Check each command in a line, and the scripts that those commands run.

    `notes_refs` tracks the default notes ref as the line sets it: under "env" for GIT_NOTES_REF,
    and under "config" for core.notesRef.
    """
    if depth >= MAX_NESTING:
        return None
    is_script = is_powershell and isinstance(line, str)
    for command in powershell.parse_commands(str(line)) if is_script else parse_commands(line):
        assignments, program, arguments = unwrap(command.words)
        if program in ("export", "declare", "typeset"):
            assignments, program = assignments + arguments, ""
        elif program == "unset" and "GIT_NOTES_REF" in arguments:
            notes_refs.pop("env", None)
        command_refs = dict(notes_refs) if program and assignments else notes_refs
        for name, _, value in (assignment.partition("=") for assignment in assignments):
            if name == "GIT_NOTES_REF":
                command_refs["env"] = value
            elif _sets_hooks_path(name, value):
                return HOOKS_PATH
        overwrites_hook = any(re.search(HOOK_RE, path) for path in command.outputs)
        if overwrites_hook or _disables_hook(program, arguments):
            return HOOK_FILE
        if program == "git":
            reason = _check_git(arguments, command_refs, depth)
        elif program in ("git-evidence", "git_evidence"):
            reason = _check_evidence(arguments, command_refs, depth)
        elif script := powershell.script_of(program, arguments, command.stdin):
            reason = _check_line(script, command_refs, depth + 1, is_powershell=True)
        else:
            script = shell_script_of(program, arguments, command.stdin)
            reason = _check_line(script, command_refs, depth + 1) if script else None
        if reason:
            return reason
    return None


def _sets_hooks_path(variable: str, value: str) -> bool:
    is_git_setting = re.fullmatch(r"GIT_CONFIG_(KEY_\d+|PARAMETERS)", variable)
    return bool(is_git_setting and re.search(r"(?i)(^|')core\.hookspath\b", value))


def _disables_hook(program: str, arguments: list[str]) -> bool:
    """Return whether the command removes, overwrites or disables the installed hook."""
    paths = [word for word in arguments if not word.startswith("-")]
    if program == "chmod" and not any(re.fullmatch(NO_EXECUTE_RE, word) for word in arguments):
        return False
    if program in ("mv", "cp", "ln", "install") and paths:
        *paths, target = paths
        same_name = any(path.rpartition("/")[2] == "pre-push" for path in paths)
        if re.search(HOOK_RE, target) or (same_name and re.search(f"{HOOKS_DIR_RE}/?$", target)):
            return True
    removes = program in ("rm", "unlink", "mv", "chmod", "tee", "truncate")
    return removes and any(re.search(rf"{HOOK_RE}|{HOOKS_DIR_RE}/?$", path) for path in paths)


def _check_git(arguments: list[str], notes_refs: dict[str, str], depth: int) -> str | None:
    options, words = parse_options(arguments, "-C -c --git-dir --work-tree --config-env")
    pairs = (value.partition("=") for name, value in options if name in ("-c", "--config-env"))
    settings = {key.lower(): value for key, _, value in pairs}
    if "core.hookspath" in settings:
        return HOOKS_PATH
    if words and (alias := settings.get(f"alias.{words[0].lower()}")):
        if alias.startswith("!"):
            return _check_line(f"{alias[1:]} {shlex.join(words[1:])}", notes_refs, depth + 1)
        words = alias.split() + words[1:]
    name, *rest = words or [""]
    if name == "evidence":
        return _check_evidence(rest, notes_refs, depth)
    if name == "config":
        return _check_config(rest, notes_refs)
    if name in ("push", "fetch", "pull"):
        return _check_push_or_fetch(name == "push", rest)
    options, operands = parse_options(rest, "--ref -m -F -c -C", interspersed=True)
    operand, ref = "".join(operands[:1]), dict(options).get("--ref")
    if name == "notes" and operand in NOTES_WRITE_COMMANDS and not _is_help_or_dry_run(options):
        default = notes_refs.get("env") or settings.get("core.notesref") or notes_refs.get("config")
        return NOTES if (ref in NOTES_NAMES if ref else default == NOTES_REF) else None
    return NOTES if name == "update-ref" and operand == NOTES_REF else None


def _is_help_or_dry_run(
    options: list[tuple[str, str]], dry_run_aliases: tuple[str, ...] = ("-n",)
) -> bool:
    return any(name in ("-h", "--help", "--dry-run", *dry_run_aliases) for name, _ in options)


def _check_config(arguments: list[str], notes_refs: dict[str, str]) -> str | None:
    """Check the arguments of `git config`, and record a change of core.notesRef in `notes_refs`."""
    value_options = "-f -t --file --type --default --comment --value"
    options, operands = parse_options(arguments, value_options, interspersed=True)
    unsets = operands[:1] == ["unset"] or any(name.startswith("--unset") for name, _ in options)
    if operands[:1] in (["set"], ["unset"]):
        operands = operands[1:]
    key, *values = operands or [""]
    if not (unsets or values) or any(name.startswith("--get") for name, _ in options):
        return None
    if key.lower() == "core.notesref":
        notes_refs["config"] = "" if unsets else values[0]
    return HOOKS_PATH if key.lower() == "core.hookspath" else None


def _check_push_or_fetch(is_push: bool, arguments: list[str]) -> str | None:
    value_options = "-o --push-option --repo --receive-pack --exec"
    options, operands = parse_options(arguments, value_options, interspersed=True)
    if _is_help_or_dry_run(options, ("-n",) if is_push else ()):
        return None
    # The last of these options wins. Git rejects shorter forms, which could mean --verbose.
    verify = [name for name, _ in options if re.fullmatch(r"--(no-)?veri(fy?)?", name)]
    if is_push and verify and verify[-1].startswith("--no-"):
        return NO_VERIFY
    refspecs = [refspec for refspec in operands[1:] if is_push or ":" in refspec]
    targets = {refspec.lstrip("+").rpartition(":")[2] for refspec in refspecs}
    # A push resolves a short name on the remote, whereas a fetch creates a branch of that name.
    named = NOTES_REF in targets or (is_push and "notes/evidence" in targets)
    matched = "refs/notes/*" in targets and f"^{NOTES_REF}" not in operands
    return NOTES if named or matched else None


def _check_evidence(arguments: list[str], notes_refs: dict[str, str], depth: int) -> str | None:
    if arguments[:1] == ["push"]:
        return _check_push_or_fetch(True, arguments[1:])
    options, operands = parse_options(arguments, "--reason", interspersed=True)
    name = " ".join(operands[: 2 if operands[:1] == ["agent"] else 1])
    if _is_help_or_dry_run(options, ()):
        return None
    if name in ("run", "freeze") and "--" in arguments:
        return _check_line(arguments[arguments.index("--") + 1 :], notes_refs, depth + 1)
    denied = name in ("approve", "waive", "uninstall", "agent uninstall")
    return FOR_THE_USER.format(name) if denied else None
