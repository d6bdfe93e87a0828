"""Adds our hook to a coding agent's project settings, and removes it again."""

import json
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from git_evidence.agents.json_text import JsonPath, JsonText
from git_evidence.agents.registry import AGENTS, Agent, EventKind
from git_evidence.git.repository import Repository
from git_evidence.install.detection import InstallResult
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.system.files import write_atomically

RUNS_MORE = r"[;|\n]|&&"  # in a hook's command


def install(repo: Repository, name: str) -> InstallResult:
    """Register the hook for each of the agent's events and shell tools that lacks it.

    An entry that is added to earlier ones gets their command, which the user may have adjusted.
    """
    agent, file = AGENTS[name], Path(repo.root, AGENTS[name].file)
    settings = _read_settings(file, agent)
    before = settings.text
    registered = _our_entries(settings, name)
    if agent.is_flat:
        settings.ensure((), "version", 1)
    settings.ensure((), "hooks", {})
    plain = (command for command in registered.values() if not re.search(RUNS_MORE, command))
    entry = {"command": next(plain, f"git evidence agent hook {name}"), "timeout": agent.timeout}
    for event, kind in agent.events.items():
        groups = json.loads(settings.code)["hooks"].get(event, [])
        ours = [groups[path[2]] for path in registered if path[1] == event]
        item: dict[str, Any] = entry if agent.is_flat else {"hooks": [{"type": "command", **entry}]}
        if kind == EventKind.SHELL_COMMAND and not agent.is_flat:
            tools = [tool for tool in agent.shell_tools if not any(_matches(g, tool) for g in ours)]
            item, is_missing = {"matcher": "|".join(tools), **item}, bool(tools)
        else:
            is_missing = not ours
        if is_missing:
            settings.ensure(("hooks",), event, [])
            settings.append(("hooks", event), item)
    if is_changed := settings.text != before:
        write_atomically(file, settings.text.encode())
    verb = "added the hooks to" if is_changed else "the hooks are already in"
    warnings = list(agent.caveats)
    if json.loads(settings.code).get("disableAllHooks"):
        warnings.append(f'"disableAllHooks" in {agent.file} is on')
    return InstallResult([f"{verb} {agent.file}", f"  {agent.next_step}"], warnings)


def uninstall(repo: Repository, name: str) -> InstallResult:
    """Remove our entries and whatever that leaves empty, up to the file and its folder."""
    agent, file = AGENTS[name], Path(repo.root, AGENTS[name].file)
    settings = _read_settings(file, agent)
    before, warnings = settings.text, []
    # Go backwards, so that a removal does not shift the index of a later one.
    for path, command in reversed(_our_entries(settings, name).items()):
        if re.search(RUNS_MORE, command):
            warnings.append(f"left a {path[1]} hook that runs more than ours: {command}")
            continue
        settings.remove(path)
        while (path := path[:-1]) and settings.is_empty(path):
            if len(path) == 4:  # a group's "hooks", without which its matcher means nothing
                path = path[:-1]
            settings.remove(path)
    if settings.text == before:
        return InstallResult([f"found no hooks to take out of {agent.file}"], warnings)
    empty_forms = ("{}", '{"version":1}') if agent.is_flat else ("{}",)
    is_empty = re.sub(r"[\s\ufeff]", "", settings.text) in empty_forms
    if not is_empty or file.is_symlink():
        text = re.sub(r"{\s+}", "{}", settings.text) if is_empty else settings.text
        write_atomically(file, text.encode())
        return InstallResult([f"took the hooks out of {agent.file}"], warnings)
    file.unlink()
    with suppress(OSError):
        file.parent.rmdir()
    return InstallResult([f"removed {agent.file}, which held only the hooks"], warnings)


def _our_entries(settings: JsonText, name: str) -> dict[JsonPath, str]:
    """Return the command of each entry that calls our hook, even if the user has adjusted it."""
    our_command = re.compile(rf"""\bgit[ -]evidence["']? +agent +hook +(?i:{name})(?![\w-])""")
    entries: dict[JsonPath, Any] = {}
    for event, items in json.loads(settings.code).get("hooks", {}).items():
        for number, item in enumerate(items if isinstance(items, list) else []):
            if AGENTS[name].is_flat:
                entries["hooks", event, number] = item
            elif _is_group(item):
                for index, entry in enumerate(item["hooks"]):
                    entries["hooks", event, number, "hooks", index] = entry
    commands = {
        path: str(entry.get("command"))
        for path, entry in entries.items()
        if isinstance(entry, dict)
    }
    return {path: command for path, command in commands.items() if our_command.search(command)}


def _matches(group: dict[str, object], tool: str) -> bool:
    """Return whether a group's hooks run for a tool. A matcher is a regular expression, or `*`."""
    matcher = str(group.get("matcher") or "*")
    with suppress(re.error):
        return matcher == "*" or bool(re.search(matcher, tool))
    return False


def _is_group(item: object) -> bool:
    return isinstance(item, dict) and isinstance(item.get("hooks"), list)


def _read_settings(file: Path, agent: Agent) -> JsonText:
    """Read and validate the agent's settings. A missing or blank file reads as `{}`."""

    def refusal(cause: str, fix: str) -> EvidenceError:
        hint = Hint(advice=f"{fix}, and try again")
        return EvidenceError(f"{agent.file} {cause}; left it as it is", hint)

    def reject_duplicate_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise refusal(f'has the key "{key}" twice', "merge the two")
        return dict(pairs)

    def has_right_shape(item: object) -> bool:
        return isinstance(item, dict) if agent.is_flat else _is_group(item)

    def reject_constant(word: str) -> None:
        raise ValueError(f"it has {word}")

    if os.path.lexists(file) and not file.is_file():
        raise refusal("is not a file, nor a link to one", "move it away")
    try:
        settings = JsonText(file.read_bytes().decode() if file.exists() else "")
        if not settings.text.lstrip("\ufeff").strip():
            settings.text = settings.text.rstrip() + "{}" + settings.newline
        document = json.loads(
            settings.code, object_pairs_hook=reject_duplicate_keys, parse_constant=reject_constant
        )
    except UnicodeDecodeError:
        raise refusal("is not UTF-8", "save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise refusal(f"is not JSON ({error})", "correct it") from None
    has_comments = settings.code.strip() != settings.text.lstrip("\ufeff").strip()
    if has_comments and not agent.allows_comments:
        raise refusal("has comments, which the agent does not allow", "take them out")
    if not isinstance(document, dict):
        raise refusal("is not a JSON object", "write it as {...}")
    if agent.is_flat and document.get("version", 1) != 1:
        raise refusal('has a "version" other than 1', "set it to 1 or upgrade git-evidence")
    if not isinstance(hooks := document.get("hooks", {}), dict):
        raise refusal('has "hooks" that are not an object', 'write them as {"EVENT": [...]}')
    for event in agent.events:
        items = hooks.get(event, [])
        if not (isinstance(items, list) and all(map(has_right_shape, items))):
            shape = '[{"command": ...}]' if agent.is_flat else '[{"hooks": [...]}]'
            raise refusal(f'has "{event}" hooks of the wrong shape', f"write them as {shape}")
    return settings
