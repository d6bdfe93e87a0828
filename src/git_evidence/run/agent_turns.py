"""Passes what an agent's hook saw of a turn to the runs that the agent starts during that turn.

Each turn in progress has a file, which is removed when the turn ends. A run belongs to a turn only
if its environment names the conversation, or if it descends from the agent's process. So a run in
the user's own terminal belongs to none, even during a turn.
"""

import json
import os
from contextlib import suppress
from typing import TypedDict

from git_evidence.git.repository import Repository
from git_evidence.model.digest import sha256_of
from git_evidence.model.record_parts import Provenance
from git_evidence.system.old_files import remove_files_older_than

#: Agents set these in their shell to the id that their hooks get. Gemini CLI sets none.
CONVERSATION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CURSOR_CONVERSATION_ID")
MAX_MODEL_LENGTH = 200
STATE_LIFETIME = 30 * 24 * 3600  # seconds
UNNAMED_MODELS = ("default", "auto", "unknown")  # Cursor's words for a model that it picks itself


class TurnFile(TypedDict):
    turn: str  # random; the turn's runs and replies have it in their provenance
    prompt_sha256: str | None
    process: str | None  # the agent's
    models: dict[str, str | None]  # by running subagent, with "" for the main agent


class RunningTurn:
    """The file of a conversation's turn in progress. All the repository's worktrees share it."""

    def __init__(self, repo: Repository, conversation: str) -> None:
        self._repo = repo
        self._folder = turns_folder(repo)
        self._path = os.path.join(self._folder, sha256_of(ascii(conversation).encode())[:32])

    def begin(self, prompt: str) -> None:
        """Start a turn. Only the prompt's hash is kept."""
        from git_evidence.system.ancestors import calling_program  # spares most runs

        digest = sha256_of(prompt.encode(errors="backslashreplace")) if prompt else None
        process = calling_program()
        remove_files_older_than(self._folder, STATE_LIFETIME)  # an interrupted turn has no end
        self._write(
            TurnFile(turn=os.urandom(8).hex(), prompt_sha256=digest, process=process, models={})
        )

    def note_model(self, subagent: str, model: str) -> None:
        """Note that an agent is at work with this model, which is empty if it was not reported."""
        if (model or subagent) and (turn := _read(self._path)):
            turn["models"][subagent] = _model_name(model)
            self._write(turn)

    def end(self, subagent: str) -> None:
        """End a subagent's part in the turn or, for "", the turn."""
        if not subagent:
            with suppress(FileNotFoundError):
                os.unlink(self._path)
        elif turn := _read(self._path):
            turn["models"].pop(subagent, None)
            self._write(turn)

    def provenance(self, model: str = "") -> Provenance | None:
        """Return what is known of the turn. `model` is that of the event at hand, if it has one."""
        if (turn := _read(self._path)) and model:
            turn["models"] = {"": _model_name(model)}
        return _provenance(turn) if turn else None

    def _write(self, turn: TurnFile) -> None:
        from pathlib import Path  # spares the end of a turn, and every run

        from git_evidence.system.files import write_atomically  # spares them too

        write_atomically(Path(self._path), json.dumps(turn).encode())
        for path in (self._folder, self._path):
            self._repo.set_permissions(path)


def turns_folder(repo: Repository) -> str:
    """Return the folder in the real `.git`, which a sandbox with an outbox can still read."""
    return os.path.join(repo.common_dir, "evidence", "running-turns")


def provenance_of_turn(repo: Repository) -> Provenance | None:
    """Return the provenance of the turn that started this process, if there is exactly one."""
    turns = []
    with suppress(OSError), os.scandir(turns_folder(repo)) as entries:
        turns = [turn for entry in entries if (turn := _read(entry.path))]
    if not turns:
        return None
    conversations = filter(None, map(repo.outside_env.get, CONVERSATION_VARIABLES))
    found = list(filter(None, (RunningTurn(repo, name).provenance() for name in conversations)))
    if not found:
        from git_evidence.system.ancestors import ancestors  # spares most runs

        ours = ancestors()
        found = [_provenance(turn) for turn in turns if turn["process"] in ours]
    return found[0] if len(found) == 1 else None


def _provenance(turn: TurnFile) -> Provenance:
    """While agents with different models are at work, it is unknown which one started a run."""
    models = set(turn["models"].values())
    model = models.pop() if len(models) == 1 else None
    return Provenance(
        prompt_sha256=turn["prompt_sha256"], model_id_reported=model, turn=turn["turn"]
    )


def _model_name(reported: str) -> str | None:
    return None if reported.lower() in ("", *UNNAMED_MODELS) else reported[:MAX_MODEL_LENGTH]


def _read(path: str) -> TurnFile | None:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        turn: TurnFile = json.load(file)
        if isinstance(turn, dict) and turn.keys() >= TurnFile.__required_keys__:
            return turn
    return None
