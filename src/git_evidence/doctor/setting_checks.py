"""Git settings that do not mean what their user thinks, or that move our refs."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from git_evidence.doctor.diagnosis import Finding, Fine, Problem
from git_evidence.doctor.hook_checks import is_server
from git_evidence.git.config import Setting, settings_matching
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.git.settings import SETTING_READERS
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, git
from git_evidence.model.phrases import pluralize
from git_evidence.model.refs import (
    ARTIFACTS_REF,
    EVIDENCE_REFS,
    NOTES_REF,
    SNAPSHOTS_REF,
    TRACKING_REFS,
)

#: The last stands for any remote's notes as last seen.
GUARDED = (NOTES_REF, ARTIFACTS_REF, SNAPSHOTS_REF, f"{TRACKING_REFS}0/evidence")

NAMES = {name.lower(): name for name in SETTING_READERS}


def own_settings(repo: Repository) -> Iterator[Finding]:
    in_force = {setting.key: setting for setting in settings_matching(repo, r"^evidence\.")}
    for key, setting in in_force.items():
        if key not in NAMES:
            yield _unknown(repo, setting)
            continue
        try:
            SETTING_READERS[NAMES[key]](repo)
        except EvidenceError as error:
            likely = str(error.hint or "").rpartition(" ")[2]
            yield Problem(
                "setting-invalid", error.message, Hint(setting.config_command(NAMES[key], likely))
            )
    yield Fine(f"{pluralize(len(in_force), 'setting')} under evidence.*")


def _unknown(repo: Repository, setting: Setting) -> Problem:
    cause, fix = f"the git setting {setting.key} means nothing", setting.unset_command
    short = {key.removeprefix("evidence."): key for key in NAMES if key not in repo.config}
    for near in get_close_matches(setting.key.removeprefix("evidence."), short, n=1):
        meant = NAMES[short[near]]
        cause += f"; did you mean {meant}?"
        if setting.scope != "command":
            fix = fix.then(setting.config_command(meant, setting.value))
    return Problem("setting-unknown", cause, Hint(fix))


def refspecs(repo: Repository) -> Iterator[Finding]:
    """A server may well mirror all that it has to a backup."""
    settings, names = settings_matching(repo, r"^remote\."), remote_names(repo)
    for name in names:
        for verb in ("fetch",) if is_server(repo) else ("fetch", "push", "mirror"):
            own = [one for one in settings if one.key == f"remote.{name}.{verb}"]
            if verb != "mirror":
                yield from _onto_our_refs(own, pushes=verb == "push")
            elif own and repo.flag(own[-1].key, False):
                cause = (
                    f"{own[-1].key} makes each push replace the remote's evidence with ours,"
                    " local-only records included"
                )
                yield Problem("refspec-mirror", cause, Hint(own[-1].unset_command))
    yield Fine(f"of {pluralize(len(names), 'remote')}, none onto our refs")


def _onto_our_refs(settings: list[Setting], pushes: bool) -> Iterator[Problem]:
    values = [setting.value for setting in settings]
    for setting in dict.fromkeys(settings):
        if not (written := refs_written_by(setting.value, values, pushes)):
            continue
        harm = (
            f"a push sends all of {written[0]}, local-only records too, over the remote's"
            if pushes
            else f"a fetch can overwrite or delete {written[0]}, and all that is only there"
        )
        spared = exceptions_to(setting.value, written)
        additions = [git("config", "--add", setting.key, negative) for negative in spared]
        removal = setting.config_command("--unset-all", "--fixed-value", setting.key, setting.value)
        yield Problem(
            "refspec-push" if pushes else "refspec-fetch",
            f"{setting.key} has {setting.value}, so {harm}",
            Hint(ShellCommand.then(*additions) if additions else removal),
        )


def refs_written_by(refspec: str, beside: Sequence[str], pushes: bool) -> list[str]:
    """Those of our refs that it writes to, less those that a negative one beside it spares."""
    source, colon, target = refspec.removeprefix("+").partition(":")
    if refspec.startswith("^") or not (colon or pushes):
        return []
    target = target if colon else source
    if pushes and "*" not in target and not target.startswith("refs/"):
        target = f"refs/{target}"  # git completes it
    spared = [one[1:] for one in beside if one.startswith("^")]
    written = []
    for ref in dict.fromkeys([*GUARDED, *([target] if target.startswith(EVIDENCE_REFS) else [])]):
        if (middle := _match(target, ref)) is not None:
            on_the_remote = ref if pushes else source.replace("*", middle)
            if all(_match(one, on_the_remote) is None for one in spared):
                written.append(ref)
    return written


def exceptions_to(refspec: str, written: Sequence[str]) -> list[str]:
    """The negative refspecs that keep a pattern off these refs, if it is about others too."""
    source, _, target = refspec.removeprefix("+").partition(":")
    if "*" not in source or target not in ("", source) or source.startswith(EVIDENCE_REFS):
        return []
    return list(dict.fromkeys(f"^{r}" if r == NOTES_REF else f"^{EVIDENCE_REFS}*" for r in written))


def _match(pattern: str, ref: str) -> str | None:
    """What its `*` stands for, if it matches."""
    start, star, end = pattern.partition("*")
    if not star:
        return "" if pattern == ref else None
    rest = ref.removeprefix(start)
    return rest.removesuffix(end) if ref.startswith(start) and rest.endswith(end) else None
