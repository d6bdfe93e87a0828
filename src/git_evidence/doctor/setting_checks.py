"""Finds mistyped or invalid `evidence.*` settings, and refspecs that overwrite our refs."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from git_evidence.doctor.diagnosis import Finding, Fine, Problem
from git_evidence.doctor.hook_checks import is_server
from git_evidence.git.config import Setting, settings_matching
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.git.settings import SETTING_READERS
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, chain, git
from git_evidence.model.phrases import pluralize
from git_evidence.model.refs import (
    ARTIFACTS_REF,
    EVIDENCE_REFS,
    NOTES_REF,
    SNAPSHOTS_REF,
    TRACKING_REFS,
)

#: The last one is a sample of the tracking refs, which hold each remote's notes as last seen.
PROTECTED_REFS = (NOTES_REF, ARTIFACTS_REF, SNAPSHOTS_REF, f"{TRACKING_REFS}0/evidence")

NAME_BY_KEY = {name.lower(): name for name in SETTING_READERS}


def examine_settings(repo: Repository) -> Iterator[Finding]:
    in_force = {setting.key: setting for setting in settings_matching(repo, r"^evidence\.")}
    for key, setting in in_force.items():
        if key not in NAME_BY_KEY:
            yield _unknown_setting(repo, setting)
            continue
        try:
            SETTING_READERS[NAME_BY_KEY[key]](repo)
        except EvidenceError as error:
            valid_value = str(error.hint or "").rpartition(" ")[2]  # see SETTING_READERS
            fix = setting.config_command(NAME_BY_KEY[key], valid_value)
            yield Problem("setting-invalid", error.message, Hint(fix))
    yield Fine(f"{pluralize(len(in_force), 'setting')} under evidence.*")


def _unknown_setting(repo: Repository, setting: Setting) -> Problem:
    cause, fix = f"the git setting {setting.key} means nothing", setting.unset_command
    short = {key.removeprefix("evidence."): key for key in NAME_BY_KEY if key not in repo.config}
    for match in get_close_matches(setting.key.removeprefix("evidence."), short, n=1):
        intended = NAME_BY_KEY[short[match]]
        cause += f"; did you mean {intended}?"
        if setting.scope != "command":
            fix = fix.then(setting.config_command(intended, setting.value))
    return Problem("setting-unknown", cause, Hint(fix))


def examine_refspecs(repo: Repository) -> Iterator[Finding]:
    """Check each remote's refspecs and mirror setting.

    On a server only fetches are checked, since it may well mirror everything to a backup.
    """
    settings, names = settings_matching(repo, r"^remote\."), remote_names(repo)
    for name in names:
        for verb in ("fetch",) if is_server(repo) else ("fetch", "push", "mirror"):
            matching = [setting for setting in settings if setting.key == f"remote.{name}.{verb}"]
            if verb != "mirror":
                yield from _harmful_refspecs(matching, pushes=verb == "push")
            elif matching and repo.flag(matching[-1].key, False):
                cause = (
                    f"{matching[-1].key} makes each push replace the remote's evidence with ours,"
                    " local-only records included"
                )
                yield Problem("refspec-mirror", cause, Hint(matching[-1].unset_command))
    yield Fine(f"of {pluralize(len(names), 'remote')}, none onto our refs")


def _harmful_refspecs(settings: list[Setting], pushes: bool) -> Iterator[Problem]:
    values = [setting.value for setting in settings]
    for setting in dict.fromkeys(settings):
        if not (written := refs_written_by(setting.value, values, pushes)):
            continue
        harm = (
            f"a push sends all of {written[0]}, local-only records too, over the remote's"
            if pushes
            else f"a fetch can overwrite or delete {written[0]}, and all that is only there"
        )
        negatives = _negative_refspecs(setting.value, written)
        additions = [git("config", "--add", setting.key, negative) for negative in negatives]
        removal = setting.config_command("--unset-all", "--fixed-value", setting.key, setting.value)
        yield Problem(
            "refspec-push" if pushes else "refspec-fetch",
            f"{setting.key} has {setting.value}, so {harm}",
            Hint(chain(*additions) if additions else removal),
        )


def refs_written_by(refspec: str, all_refspecs: Sequence[str], pushes: bool) -> list[str]:
    """Return those of our refs that a refspec writes to.

    A ref is left out if a negative refspec in `all_refspecs` excludes it.
    """
    source, colon, target = refspec.removeprefix("+").partition(":")
    if refspec.startswith("^") or not (colon or pushes):
        return []
    target = target if colon else source
    if pushes and "*" not in target and not target.startswith("refs/"):
        target = f"refs/{target}"  # git completes it
    negatives = [pattern[1:] for pattern in all_refspecs if pattern.startswith("^")]
    written = []
    named_ref = [target] if target.startswith(EVIDENCE_REFS) else []
    for ref in dict.fromkeys([*PROTECTED_REFS, *named_ref]):
        if (wildcard := _match(target, ref)) is not None:
            on_the_remote = ref if pushes else source.replace("*", wildcard)
            if all(_match(pattern, on_the_remote) is None for pattern in negatives):
                written.append(ref)
    return written


def _negative_refspecs(refspec: str, written: Sequence[str]) -> list[str]:
    """Return the negative refspecs that keep a pattern away from the `written` refs.

    The list is empty unless the pattern maps refs to their own names and matches other refs too.
    """
    source, _, target = refspec.removeprefix("+").partition(":")
    if "*" not in source or target not in ("", source) or source.startswith(EVIDENCE_REFS):
        return []
    negatives = (f"^{ref}" if ref == NOTES_REF else f"^{EVIDENCE_REFS}*" for ref in written)
    return list(dict.fromkeys(negatives))


def _match(pattern: str, ref: str) -> str | None:
    """Return the text that the pattern's `*` matches, or None if the ref does not match."""
    start, star, end = pattern.partition("*")
    if not star:
        return "" if pattern == ref else None
    rest = ref.removeprefix(start)
    return rest.removesuffix(end) if ref.startswith(start) and rest.endswith(end) else None
