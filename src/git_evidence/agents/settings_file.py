"""Registers the hook in a coding agent's project settings."""

import json
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from git_evidence.agents.json_text import JsonText, Route
from git_evidence.agents.registry import AGENTS, SHELL, Agent
from git_evidence.git.repository import Repository
from git_evidence.install.detection import InstallResult
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.system.files import write_atomically


def install(repo: Repository, name: str) -> InstallResult:
    agent, path = AGENTS[name], Path(repo.root, AGENTS[name].file)
    settings = _read(path, agent)
    before = settings.text
    registered = {route[1] for route in _calls(settings, name)}
    if agent.is_flat:
        settings.ensure((), "version", 1)
    settings.ensure((), "hooks", {})
    entry = {"command": f"git evidence agent hook {name}", "timeout": agent.timeout}
    for event, kind in agent.events.items():
        if event not in registered:
            group = {"matcher": agent.shell_tool} if kind == SHELL else {}
            item = entry if agent.is_flat else {**group, "hooks": [{"type": "command", **entry}]}
            settings.ensure(("hooks",), event, [])
            settings.append(("hooks", event), item)
    if is_new := settings.text != before:
        write_atomically(path, settings.text.encode())
    done = "added the hooks to" if is_new else "the hooks are already in"
    is_off = json.loads(settings.code).get("disableAllHooks")
    warnings = [*agent.caveats, *([f'"disableAllHooks" in {agent.file} is on'] if is_off else [])]
    return InstallResult([f"{done} {agent.file}", f"  {agent.next_step}"], warnings)


def uninstall(repo: Repository, name: str) -> InstallResult:
    agent, path = AGENTS[name], Path(repo.root, AGENTS[name].file)
    settings = _read(path, agent)
    before, warnings = settings.text, []
    # From the end, so that no removal shifts an index that is still to come.
    for route, command in reversed(_calls(settings, name).items()):
        if re.search(r"[;|\n]|&&", command):
            warnings.append(f"left a {route[1]} hook that runs more than ours: {command}")
            continue
        settings.remove(route)
        while (route := route[:-1]) and settings.is_empty(route):
            if len(route) == 4:  # a group's "hooks", without which its matcher means nothing
                route = route[:-1]
            settings.remove(route)
    if settings.text == before:
        return InstallResult([f"found no hooks to take out of {agent.file}"], warnings)
    bare = ("{}", '{"version":1}') if agent.is_flat else ("{}",)
    is_bare = re.sub(r"[\s\ufeff]", "", settings.text) in bare
    if not is_bare or path.is_symlink():
        text = re.sub(r"{\s+}", "{}", settings.text) if is_bare else settings.text
        write_atomically(path, text.encode())
        return InstallResult([f"took the hooks out of {agent.file}"], warnings)
    path.unlink()
    with suppress(OSError):
        path.parent.rmdir()
    return InstallResult([f"removed {agent.file}, which held only the hooks"], warnings)


def _calls(settings: JsonText, name: str) -> dict[Route, str]:
    """The entries that call our hook, however the user has adjusted them, with their commands."""
    ours = re.compile(rf"""\bgit[ -]evidence["']? +agent +hook +(?i:{name})(?![\w-])""")
    entries: dict[Route, Any] = {}
    for event, items in json.loads(settings.code).get("hooks", {}).items():
        for number, item in enumerate(items if isinstance(items, list) else []):
            if AGENTS[name].is_flat:
                entries["hooks", event, number] = item
            elif _is_group(item):
                inner = enumerate(item["hooks"])
                entries |= {("hooks", event, number, "hooks", n): entry for n, entry in inner}
    commands = {route: str(e.get("command")) for route, e in entries.items() if isinstance(e, dict)}
    return {route: command for route, command in commands.items() if ours.search(command)}


def _is_group(item: object) -> bool:
    return isinstance(item, dict) and isinstance(item.get("hooks"), list)


def _read(path: Path, agent: Agent) -> JsonText:
    def refusal(cause: str, fix: str) -> EvidenceError:
        return EvidenceError(
            f"{agent.file} {cause}; left it as it is", Hint(advice=f"{fix}, and try again")
        )

    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise refusal(f'has the key "{key}" twice', "merge the two")
        return dict(pairs)

    def no_constant(word: str) -> None:
        raise ValueError(f"it has {word}")

    if os.path.lexists(path) and not path.is_file():
        raise refusal("is not a file, nor a link to one", "move it away")
    try:
        settings = JsonText(path.read_bytes().decode() if path.exists() else "")
        if not settings.text.lstrip("\ufeff").strip():
            settings.text = settings.text.rstrip() + "{}" + settings.newline
        top = json.loads(settings.code, object_pairs_hook=unique, parse_constant=no_constant)
    except UnicodeDecodeError:
        raise refusal("is not UTF-8", "save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise refusal(f"is not JSON ({error})", "correct it") from None
    if (
        not agent.allows_comments
        and settings.code.strip() != settings.text.lstrip("\ufeff").strip()
    ):
        raise refusal("has comments, which the agent does not allow", "take them out")
    if not isinstance(top, dict):
        raise refusal("is not a JSON object", "write it as {...}")
    if agent.is_flat and top.get("version", 1) != 1:
        raise refusal('has a "version" other than 1', "set it to 1 or upgrade git-evidence")
    if not isinstance(hooks := top.get("hooks", {}), dict):
        raise refusal('has "hooks" that are not an object', 'write them as {"EVENT": [...]}')
    for event in agent.events:
        items = hooks.get(event, [])
        if not isinstance(items, list) or not all(
            isinstance(item, dict) if agent.is_flat else _is_group(item) for item in items
        ):
            shape = '[{"command": ...}]' if agent.is_flat else '[{"hooks": [...]}]'
            raise refusal(f'has "{event}" hooks of the wrong shape', f"write them as {shape}")
    return settings
